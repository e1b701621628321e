//! The names of a program's kernels.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::ReadError;
use crate::input::read_text;
use crate::json::parse_json;
use crate::simpler::content::number::Number;

/// The level of one chip. A higher level's map numbers whole chip programs, not kernels.
const CHIP_LEVEL: u64 = 2;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Names {
    pub(super) kernels: BTreeMap<u32, String>,
    pub(super) orchestrator: Option<String>,
}

#[derive(Deserialize)]
struct NameMap {
    level: Option<Number>,
    orchestrator_name: Option<String>,
    callable_id_to_name: Option<BTreeMap<String, Option<String>>>,
}

impl Names {
    /// Reads a `name_map.json`, unless its numbers are not those of kernels.
    pub(super) fn from_map(path: &Path) -> Result<Option<Self>, ReadError> {
        let map: NameMap = parse_json(path, &read_text(path)?, "a name map")?;
        if map.level.is_none() && map.callable_id_to_name.is_none() {
            let cause = "not a name map: it has no `callable_id_to_name`";
            return Err(ReadError::new(path, cause, "Pass the run's name_map*.json"));
        }
        let entries = map.callable_id_to_name.into_iter().flatten();
        let kernels = entries.filter_map(|(id, name)| Some((id.parse().ok()?, name?))).collect();
        let names = Self { kernels, orchestrator: map.orchestrator_name };
        Ok(map.level.is_none_or(|level| level.0 <= CHIP_LEVEL).then_some(names))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.kernels.is_empty() && self.orchestrator.is_none()
    }

    pub(crate) fn has_no_kernels(&self) -> bool {
        self.kernels.is_empty()
    }

    /// The kernel's name, or the stand-in that simpler's tools use: `func_3_d`, or `task`.
    pub(crate) fn of(&self, func_id: Option<u32>) -> Cow<'_, str> {
        let Some(id) = func_id else { return "task".into() };
        match self.kernels.get(&id).filter(|name| !name.is_empty()) {
            Some(name) => name.into(),
            None => format!("func_{id}_{}", letters(id)).into(),
        }
    }
}

/// Counts as a spreadsheet's columns do: a to z, then aa.
fn letters(number: u32) -> String {
    let places = std::iter::successors(Some(number), |rest| (rest / 26).checked_sub(1));
    let digits: Vec<_> = places.filter_map(|rest| char::from_digit(10 + rest % 26, 36)).collect();
    digits.iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unnamed_kernels_get_stand_ins() {
        let names = Names::default();
        let stand_ins = [None, Some(0), Some(25), Some(26), Some(702)].map(|id| names.of(id));
        assert_eq!(stand_ins, ["task", "func_0_a", "func_25_z", "func_26_aa", "func_702_aaa"]);
    }
}
