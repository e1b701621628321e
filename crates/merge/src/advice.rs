//! The flags that would merge a refused dispatch, or decide an undecided one.
//!
//! Each is tried first, so the user is never sent to a second refusal.

use std::collections::BTreeSet;

use itertools::Itertools;
use swimlane_analysis::{Analysis, Answer};
use swimlane_clock::words::{at_most, duration};
use swimlane_model::{DispatchCaptures, Note};

use crate::align::{Alignment, align};
use crate::dispatch::Roster;
use crate::matching::{Align, Rule, match_links};
use crate::options::Options;
use crate::timeline::{Advice, SuspectedWait};

/// How many suspected waits are tried as rules. Each trial solves the clocks again.
const TRIED_WAITS: usize = 3;

pub(crate) struct Trials<'a> {
    pub(crate) loaded: &'a DispatchCaptures,
    pub(crate) roster: Roster,
    pub(crate) options: &'a Options,
    /// The assumptions and warnings that hold whatever the flags.
    pub(crate) notes: &'a [Vec<Note>],
}

impl Trials<'_> {
    /// The rule that would decide a dispatch that merged as `alignment` with a suspected wait.
    pub(crate) fn to_decide(&self, alignment: &Alignment) -> Option<Advice> {
        let (alignment, advice) = self.with_a_rule(self.options, &alignment.suspected)?;
        Some(self.allowing(&alignment, advice))
    }

    /// The flags that would place ranks that share no clock.
    pub(crate) fn to_place(&self) -> Option<Advice> {
        let mut options = self.options.clone();
        let is_new = options.rules.align.is_none_or(|align| align == Align::Host);
        if is_new {
            options.rules.align = Some(Align::Auto);
        }
        let by_links = is_new.then(|| align(self.loaded, self.roster, &options).ok()).flatten();
        let suspected = match &by_links {
            Some(alignment) => alignment.suspected.clone(),
            None => match_links(self.loaded.ranks(), self.roster, &options.rules).suspected,
        };
        let as_it_is = || by_links.map(|alignment| (alignment, Advice::default()));
        let (alignment, mut advice) = self.with_a_rule(&options, &suspected).or_else(as_it_is)?;
        let within = alignment.uncertainty.with_links_ns.or(alignment.uncertainty.proven_ns);
        let within = within.map(|ns| format!(", within {}", at_most(ns))).unwrap_or_default();
        let like = if is_new { " as `--align causal` does" } else { "" };
        advice.finds.push(format!("That places the ranks by their communication{like}{within}."));
        if is_new {
            advice.flags.splice(..0, ["--align", "auto"].map(str::to_owned));
        }
        Some(self.allowing(&alignment, advice))
    }

    /// The first of `suspected` that the captures do not disprove as a rule.
    fn with_a_rule(
        &self,
        options: &Options,
        suspected: &[SuspectedWait],
    ) -> Option<(Alignment, Advice)> {
        suspected.iter().take(TRIED_WAITS).find_map(|wait| {
            let (flags, rule, premise) = as_a_rule(wait)?;
            let mut options = options.clone();
            if options.rules.declared.iter().any(|given| given.title == rule.title) {
                return None;
            }
            options.rules.declared.push(rule);
            let alignment = align(self.loaded, self.roster, &options).ok()?;
            let analysis = alignment.analyse(&self.loaded.captures, self.roster);
            let finds = format!("If {premise}, {}.", self.outcome(wait, &alignment, &analysis)?);
            Some((alignment, Advice { flags, finds: vec![finds] }))
        })
    }

    /// Who came last to `wait` where that cost most, if the trial made it a link.
    fn outcome(
        &self,
        wait: &SuspectedWait,
        alignment: &Alignment,
        analysis: &Analysis,
    ) -> Option<String> {
        let tasks = BTreeSet::from_iter(wait.tasks.iter().map(|&(rank, task, _)| (rank, task)));
        let links = alignment.links.iter().zip(&analysis.outcomes);
        let its_own = links.filter(|(link, _)| link.tasks().any(|task| tasks.contains(&task)));
        let (_, outcome) = its_own.max_by_key(|(_, outcome)| outcome.cost_ns)?;
        let last = self.loaded.captures[outcome.last].rank?;
        Some(match analysis.answer {
            Answer::Balanced => "no rank holds the others up".to_owned(),
            _ => format!("{last} came last by about {}", duration(outcome.lead.estimate_ns)),
        })
    }

    /// `advice` with what `--strict` would need as well.
    fn allowing(&self, alignment: &Alignment, mut advice: Advice) -> Advice {
        let Some(allowed) = &self.options.strict else { return advice };
        let codes = self.notes.iter().flatten().chain(&alignment.notes).map(|note| note.code);
        let codes = codes.filter(|it| !allowed.contains(it)).map(|it| it.name());
        let codes = codes.sorted().dedup().join(",");
        if !codes.is_empty() {
            advice.flags.extend(["--allow".to_owned(), codes]);
        }
        advice
    }
}

/// The flag that declares `wait`, the rule that it gives, and what it asserts.
fn as_a_rule(wait: &SuspectedWait) -> Option<(Vec<String>, Rule, String)> {
    let (name, glob) = (&wait.name, globset::escape(&wait.name));
    let (flag, value, premise) = match &wait.sender {
        None => ("--barrier", glob, format!("{name:.80} is a barrier")),
        Some(sender) => (
            "--signal",
            format!("{}={glob}", globset::escape(sender)),
            format!("{name:.80} waits for every rank's {sender:.80}"),
        ),
    };
    let rule =
        if wait.sender.is_some() { Rule::signal(&value) } else { Rule::barrier(&value) }.ok()?;
    // A value that begins with a dash would be taken for a flag.
    let flags = match value.starts_with('-') {
        true => vec![format!("{flag}={value}")],
        false => vec![flag.to_owned(), value],
    };
    Some((flags, rule, premise))
}
