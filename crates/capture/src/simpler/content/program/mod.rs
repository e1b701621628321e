//! The files that describe the program: its task graph and the names of its kernels.

mod graph;
mod kernel_config;
mod names;

use std::path::Path;

pub(crate) use graph::Graph;
pub(super) use graph::Node;
pub(super) use names::Names;

use swimlane_model::{Code, Note};

use super::ProgramFiles;
use crate::{ReadError, ReadOptions};

#[derive(Default)]
pub(crate) struct Program {
    /// The number of the rank that ran it.
    pub(super) rank: u32,
    pub(crate) graph: Option<Graph>,
    pub(super) names: Names,
    pub(super) facts: Vec<(&'static str, String)>,
    pub(super) notes: Vec<Note>,
}

impl Program {
    /// Reads the files that the user named, and failing those the ones that were found. Only the
    /// first kind must be sound: the records are worth seeing without the others.
    pub(super) fn read(context: &ProgramFiles, options: &ReadOptions) -> Result<Self, ReadError> {
        let mut program = Self { rank: context.rank, ..Self::default() };
        program.read_names(context, options)?;
        let orchestrator = program.names.orchestrator.clone();
        program.facts.extend(orchestrator.map(|name| ("orchestrator", name)));
        if let Some(path) = options.deps_json.as_ref().or(context.deps.as_ref()) {
            match Graph::read(path) {
                Ok(graph) => {
                    program.graph = Some(graph);
                    program.facts.push(("task graph", path.display().to_string()));
                }
                Err(error) if options.deps_json.is_some() => return Err(error),
                Err(error) => program.pass_over(Code::UnreadableGraph, &error),
            }
        }
        Ok(program)
    }

    fn read_names(
        &mut self,
        context: &ProgramFiles,
        options: &ReadOptions,
    ) -> Result<(), ReadError> {
        if let Some(path) = &options.func_names {
            if let Some(names) = Names::from_map(path)? {
                self.take_names(path, names);
                return Ok(());
            }
            let message =
                format!("{} names chip programs, not kernels, and is not used", path.display());
            self.notes.push(Note::warning(Code::UnusableNames, message));
        }
        if let Some(path) = &options.kernel_config {
            self.take_names(path, kernel_config::read(path)?);
        } else if let Some((path, names)) = self.sibling_map(context) {
            self.take_names(path, names);
        } else if let Some(path) = &context.kernel_config {
            match kernel_config::read(path) {
                Ok(names) => self.take_names(path, names),
                Err(error) => self.pass_over(Code::UnusableNames, &error),
            }
        }
        Ok(())
    }

    /// The kernels' name map, if there is just one or all of them agree.
    fn sibling_map<'a>(&mut self, context: &'a ProgramFiles) -> Option<(&'a Path, Names)> {
        let mut maps = Vec::new();
        for path in &context.name_maps {
            match Names::from_map(path) {
                Ok(Some(names)) if !names.is_empty() => maps.push((path.as_path(), names)),
                Ok(_) => self.facts.push(("names no kernels", path.display().to_string())),
                Err(error) => self.pass_over(Code::UnusableNames, &error),
            }
        }
        if let Some([(one, _), (other, _)]) = maps.windows(2).find(|pair| pair[0].1 != pair[1].1) {
            let (one, other) = (one.display(), other.display());
            let message = format!(
                "the name maps {one} and {other} differ, so neither is used; choose with --func-names"
            );
            self.notes.push(Note::warning(Code::UnusableNames, message));
            return None;
        }
        maps.into_iter().next()
    }

    fn take_names(&mut self, path: &Path, names: Names) {
        self.names = names;
        self.facts.push(("kernel names", path.display().to_string()));
    }

    fn pass_over(&mut self, code: Code, error: &ReadError) {
        let message = format!("{} is not used: {}", error.path.display(), error.cause);
        self.notes.push(Note::warning(code, message));
    }
}
