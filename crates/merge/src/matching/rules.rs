//! The user's word on which tasks communicate: `--barrier`, `--signal` and the rules file.

use std::collections::BTreeSet;
use std::path::Path;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use swimlane_capture::{ReadError, read_text};

use crate::wording::toml_fault;

/// A glob becomes a regular expression, and globset panics if that is too large or too deep.
const MAX_GLOB_BYTES: usize = 16 << 10;
const MAX_BRACES: usize = 32;

/// The rules of one run.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// What the user declares.
    pub declared: Vec<Rule>,
    /// Whether to leave out the links that would be inferred.
    pub no_infer: bool,
    /// What may place a rank. If nobody says, it is [`Align::Host`].
    pub align: Option<Align>,
}

/// What may place a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Align {
    /// All ranks are on one host, and each is tied to its clock. Links then tighten that.
    Host,
    /// Links alone may do, so the ranks may be on several hosts or have no calibration.
    Causal,
    /// As `Host`, and where that refuses a rank as uncalibrated or on another host, as `Causal`.
    Auto,
}

/// A statement that certain tasks are a barrier or a signal.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The rule as the user wrote it, for messages.
    pub(crate) title: String,
    /// The sending tasks. A barrier has none apart from its waits.
    pub(super) sender: Option<Pattern>,
    pub(super) wait: Pattern,
    /// Sets of ranks that it holds within. None means all ranks.
    pub(super) groups: Option<Vec<Vec<u32>>>,
    pub(super) peers: Peers,
    /// Whether a wait's bar may end when the wait is only registered.
    pub(super) deferred: bool,
}

/// Whom each rank waits for, in the order of its group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Peers {
    #[default]
    All,
    Previous,
    Next,
    #[serde(alias = "neighbors")]
    Neighbours,
}

/// A glob on a task's kernel name or label.
#[derive(Clone, Debug)]
pub(super) struct Pattern(GlobMatcher);

impl Pattern {
    fn new(glob: &str) -> Result<Self, String> {
        match glob.trim() {
            "" => Err("a kernel name is empty".to_owned()),
            glob if glob.len() > MAX_GLOB_BYTES || glob.matches('{').count() > MAX_BRACES => {
                Err(format!(
                    "a kernel name has more than {MAX_GLOB_BYTES} bytes or {MAX_BRACES} pairs of \
                     braces; let a `*` stand for part of it"
                ))
            }
            glob => Glob::new(glob)
                .map(|glob| Self(glob.compile_matcher()))
                .map_err(|error| error.to_string()),
        }
    }

    /// C++ and XLA names are full of glob syntax, so a name also matches itself.
    pub(super) fn matches(&self, name: &str) -> bool {
        let same = without_ring_zero(self.0.glob().glob()) == without_ring_zero(name);
        !name.is_empty() && (same || self.0.is_match(name))
    }
}

/// One version of the runtime labels a task `r0t5`, and another labels it `t5`.
fn without_ring_zero(label: &str) -> &str {
    let is_label = label.strip_prefix("r0t").is_some_and(|local| local.parse::<u32>().is_ok());
    if is_label { &label[2..] } else { label }
}

impl Rule {
    /// The rule of `--barrier KERNEL`.
    pub fn barrier(kernel: &str) -> Result<Self, String> {
        Self::new(format!("--barrier '{kernel}'"), None, kernel)
    }

    /// The rule of `--signal SENDER=WAIT`.
    pub fn signal(pair: &str) -> Result<Self, String> {
        let (sender, wait) = pair.split_once('=').ok_or("expected SENDER=WAIT")?;
        Self::new(format!("--signal '{pair}'"), Some(sender), wait)
    }

    fn new(title: String, sender: Option<&str>, wait: &str) -> Result<Self, String> {
        let sender = sender.map(Pattern::new).transpose()?;
        let wait = Pattern::new(wait)?;
        Ok(Self { title, sender, wait, groups: None, peers: Peers::All, deferred: false })
    }

    fn within(mut self, groups: Option<Vec<Vec<u32>>>, peers: Peers) -> Result<Self, String> {
        let mut seen = BTreeSet::new();
        if let Some(rank) = groups.iter().flatten().flatten().find(|&&rank| !seen.insert(rank)) {
            return Err(format!("rank {rank} stands twice in the groups of {}", self.title));
        }
        (self.groups, self.peers) = (groups, peers);
        Ok(self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RulesFile {
    infer: Option<bool>,
    align: Option<Align>,
    #[serde(default)]
    barrier: Vec<BarrierEntry>,
    #[serde(default)]
    signal: Vec<SignalEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BarrierEntry {
    kernel: String,
    groups: Option<Vec<Vec<u32>>>,
    #[serde(default)]
    deferred: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignalEntry {
    sender: String,
    wait: String,
    groups: Option<Vec<Vec<u32>>>,
    #[serde(default)]
    peers: Peers,
    #[serde(default)]
    deferred: bool,
}

impl Rules {
    /// The name under which a rules file is found.
    pub const FILE_NAME: &str = "swimlane-merge.toml";

    /// Reads a rules file.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let text = read_text(path)?;
        Self::parse(&text, path).map_err(|cause| {
            let remedy = "Write each rule as [[barrier]] with `kernel`, or as [[signal]] with \
                          `sender` and `wait`. Put `align` and `infer` before the first rule";
            ReadError::new(path, cause, remedy)
        })
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let file: RulesFile = toml::from_str(text).map_err(|error| toml_fault(text, &error))?;
        let path = path.display();
        let barriers = file.barrier.into_iter().map(|BarrierEntry { kernel, groups, deferred }| {
            let rule = Rule::new(format!("barrier '{kernel}' in {path}"), None, &kernel)?;
            Rule { deferred, ..rule }.within(groups, Peers::All)
        });
        let signals = file.signal.into_iter().map(|entry| {
            let SignalEntry { sender, wait, groups, peers, deferred } = entry;
            let title = format!("signal '{sender}={wait}' in {path}");
            Rule { deferred, ..Rule::new(title, Some(&sender), &wait)? }.within(groups, peers)
        });
        let declared = barriers.chain(signals).collect::<Result<_, _>>()?;
        Ok(Self { declared, no_infer: file.infer == Some(false), align: file.align })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ring_zero_may_be_written_or_left_out() {
        let matches = |glob, label| Pattern::new(glob).unwrap().matches(label);
        assert!(matches("r0t5", "t5") && matches("t5", "r0t5"));
        assert!(!matches("t5", "r1t5") && !matches("r0top", "top"));
    }
}
