//! The terminal. Results go to stdout; everything else goes to stderr.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use swimlane_model::Rank;
use swimlane_report::{Dispatch, Report, Rows, plain};
use swimlane_timeline::wording;

use crate::failure::Failure;

/// Without `--verbose`, this many messages of one kind are printed, and the rest are counted.
const SHOWN_OF_A_KIND: usize = 4;

/// Prints a result. A reader that has gone away, as `head` does, is no error.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    match writeln!(io::stdout().lock(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::Write {
            path: Path::new("the standard output").to_owned(),
            cause: error.to_string(),
            remedy: "Check where it is redirected to",
        }),
        _ => Ok(()),
    }
}

/// Prints a message to stderr as one line, after a label such as `warning`.
pub(super) fn tell(label: &str, message: &str) {
    tell_lines(label, &plain(message));
}

/// Prints a message whose line breaks are all our own, as those of a note or a refusal are.
pub(super) fn tell_lines(label: &str, message: &str) {
    let lines = Vec::from_iter(message.lines().map(plain));
    // There is nowhere left to report a failure to print.
    let _ = writeln!(io::stderr().lock(), "{label}: {}", lines.join("\n  "));
}

/// Prints what was not used, the warnings, and why dispatches were not merged.
pub(super) fn diagnose(report: &Report, verbose: bool) {
    let mut messages = Messages::default();
    for unused in &report.unused {
        messages.add("note", "", format!("not used: {}: {}", unused.path, unused.reason), None);
    }
    let several_runs = report.dispatches.windows(2).any(|pair| pair[0].run != pair[1].run);
    for dispatch in &report.dispatches {
        let name = match &dispatch.run {
            Some(run) if several_runs => format!("{run} {}", dispatch.name),
            _ => dispatch.name.clone(),
        };
        if verbose {
            describe(&name, dispatch);
        }
        for hint in hints(dispatch) {
            messages.add("note", "", hint, Some(&name));
        }
        for warning in &dispatch.warnings {
            messages.add("warning", &warning.code, warning.message.clone(), Some(&name));
        }
        if let Some(refusal) = &dispatch.refusal {
            messages.add("refused", &refusal.code, refusal.message.clone(), Some(&name));
        }
        if let Some(error) = &dispatch.error {
            messages.add("error", "", error.clone(), Some(&name));
        }
    }
    messages.print(if verbose { usize::MAX } else { SHOWN_OF_A_KIND });
}

/// Each hint once, after the ranks that it is for.
fn hints(dispatch: &Dispatch) -> impl Iterator<Item = String> {
    let mut ranks = BTreeMap::<_, Vec<_>>::new();
    for rank in &dispatch.ranks {
        if let Some(hint) = &rank.hint {
            ranks.entry(hint).or_default().push(Rank::from(rank.id));
        }
    }
    ranks.into_iter().map(|(hint, ranks)| match dispatch.ranks.len() {
        1 => hint.clone(),
        _ => format!("{}: {hint}", wording::ranks(&ranks)),
    })
}

/// Prints what placed each rank, and what became of its records.
fn describe(name: &str, dispatch: &Dispatch) {
    for rank in &dispatch.ranks {
        let Rows { read, drawn, left_out } = &rank.records;
        let left_out: String =
            left_out.iter().map(|(why, count)| format!(", {count} {why}")).collect();
        let evidence =
            if rank.evidence.is_empty() { "nothing".to_owned() } else { rank.evidence.join(", ") };
        let counts = format!("{read} records read, {drawn} used{left_out}");
        tell("note", &format!("{name} {}: {}: {counts}; placed by {evidence}", rank.id, rank.file));
    }
}

/// Messages by kind. One that several dispatches share is printed once.
#[derive(Default)]
struct Messages<'a> {
    /// By (severity, label, code), so that what stopped the work comes last, where it is seen.
    kinds: BTreeMap<(usize, &'static str, &'a str), MessagesOfCode>,
}

/// For each message, its place in the order of arrival and the dispatches that gave it.
type MessagesOfCode = BTreeMap<String, (usize, Vec<String>)>;

impl<'a> Messages<'a> {
    fn add(&mut self, label: &'static str, code: &'a str, message: String, dispatch: Option<&str>) {
        let severity = ["note", "warning", "refused"].iter().position(|&known| known == label);
        let of_kind = self.kinds.entry((severity.unwrap_or(usize::MAX), label, code)).or_default();
        let order = of_kind.len();
        of_kind.entry(message).or_insert((order, Vec::new())).1.extend(dispatch.map(str::to_owned));
    }

    fn print(self, most: usize) {
        for ((_, label, code), of_kind) in self.kinds {
            let label = if code.is_empty() { label.to_owned() } else { format!("{label}[{code}]") };
            // Only warnings and refusals have a code, and only they may have several lines.
            let tell = if code.is_empty() { tell } else { tell_lines };
            let mut of_kind: Vec<_> = of_kind.into_iter().collect();
            of_kind.sort_by_key(|&(_, (order, _))| order);
            let hidden = of_kind.len().saturating_sub(most);
            for (message, (_, dispatches)) in of_kind.into_iter().take(most) {
                match wording::list(dispatches, ", ") {
                    names if names.is_empty() => tell(&label, &message),
                    names => tell(&label, &format!("{names}: {message}")),
                }
            }
            if hidden > 0 {
                tell(&label, &format!("and {hidden} more; `-v` prints them all"));
            }
        }
    }
}
