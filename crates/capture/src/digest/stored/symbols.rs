//! The names that a digest's rows refer to by number.

use itertools::Itertools;
use swimlane_model::{Capture, Strings, Sym};

use super::{Checked, Invalid};

/// The symbols in use, in their order. Most of a capture's strings are only drawn.
pub(super) struct Symbols(Vec<Sym>);

impl Symbols {
    pub(super) fn used_in(capture: &Capture) -> Self {
        let logged = capture.call_log.iter().flat_map(|log| &log.entries);
        let used = (capture.tasks.iter().flat_map(|task| [task.label, task.name]))
            .chain(capture.kernels.iter().map(|kernel| kernel.name))
            .chain(capture.host_events.iter().map(|event| event.name))
            .chain(capture.calls.iter().map(|call| call.name))
            .chain(logged.filter_map(|entry| entry.data))
            .chain(capture.launch_phases.iter().map(|&(name, _)| name));
        Self(used.sorted_unstable().dedup().collect())
    }

    pub(super) fn restore(names: &[String], strings: &mut Strings) -> Self {
        Self(names.iter().map(|name| strings.intern(name)).collect())
    }

    pub(super) fn names(&self, strings: &Strings) -> Vec<String> {
        self.0.iter().map(|&sym| strings[sym].to_owned()).collect()
    }

    /// The number of `sym`. One that [`Self::used_in`] overlooked gets a number that no reader takes.
    pub(super) fn number(&self, sym: Sym) -> i64 {
        self.0.binary_search(&sym).ok().and_then(|at| at.try_into().ok()).unwrap_or(-1)
    }

    pub(super) fn get(&self, number: i64) -> Checked<Sym> {
        let sym = usize::try_from(number).ok().and_then(|at| self.0.get(at));
        sym.copied().ok_or(Invalid("it refers to a name that it does not hold"))
    }
}
