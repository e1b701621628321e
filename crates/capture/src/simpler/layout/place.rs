//! Where a capture's folder lies in its run.

use std::path::{Component, Path, PathBuf};

use crate::discover::path_hints::{name, numbered, parent, real};

/// What the path of a capture's folder says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    /// The capture's folder.
    pub(super) dir: PathBuf,
    /// The folder of its host's rank folders, or `dir` if it lies in none.
    pub(super) root: PathBuf,
    /// Its `rankN` or `rank_local` folder.
    pub(super) rank_dir: Option<PathBuf>,
    pub(super) rank: Option<u32>,
    /// The `K` of `dK`.
    pub(super) index: Option<u32>,
    /// The rank as the runtime knew it, which its sidecar repeats.
    pub(super) worker: Option<u32>,
}

impl Place {
    /// The place of `dir`. The path as written wins, so a run can be put together from links; the
    /// real one serves when the user stands inside the run or has linked to one capture.
    pub(super) fn of(dir: &Path) -> Self {
        let written = Self::as_written(dir);
        let nested = numbered(&written.root, "d").is_some();
        if written.rank_dir.is_some() && !nested && !matches!(name(&written.root), "" | "." | "..")
        {
            return written;
        }
        let real = dir.canonicalize().map(|real| Self::as_written(&real));
        real.ok().filter(|real| real.depth() > written.depth()).unwrap_or(written)
    }

    fn as_written(dir: &Path) -> Self {
        let index = numbered(dir, "d");
        let rank_dir = if index.is_some() { parent(dir) } else { dir.to_owned() };
        let rank = numbered(&rank_dir, "rank");
        let dir = dir.to_owned();
        if rank.is_none() && name(&rank_dir) != "rank_local" {
            return Self { root: dir.clone(), dir, rank_dir: None, rank, index, worker: None };
        }
        let root = parent(&rank_dir);
        // An old pypto makes rankN/dK, and a new runtime makes its own below that.
        let outer = numbered(&root, "d").map(|_| Self::as_written(&root));
        match outer.filter(|outer| outer.rank_dir.is_some()) {
            Some(outer) => Self { dir, worker: rank, ..outer },
            None => Self { dir, root, rank_dir: Some(rank_dir), rank, index, worker: rank },
        }
    }

    /// The capture's folder and those above it, up to and including the root.
    pub(super) fn around(&self) -> impl Iterator<Item = &Path> {
        let below_root = self.dir.ancestors().take(self.depth());
        below_root.chain([self.root.as_path()])
    }

    /// How many folders below the root the capture lies.
    fn depth(&self) -> usize {
        let parts = |path: &Path| path.components().filter(|c| *c != Component::CurDir).count();
        parts(&self.dir).saturating_sub(parts(&self.root))
    }
}

/// Whether `path` exists and, with links resolved, lies inside `folder`.
pub(super) fn stays_inside(path: &Path, folder: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with(real(folder)))
}
