//! Flat arrays with four-byte typed indexes.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use derive_where::derive_where;
use rayon::prelude::*;

/// Fewer rows than this are not worth a second thread.
pub const PARALLEL_ROWS: usize = 1 << 15;

/// The index of a `T` in its [`Table`]. It counts from one, so that an `Option` of it is no larger.
// A plain `derive` would ask the same of `T`.
#[derive_where(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    /// Memory ends long before four billion rows, so saturating loses nothing.
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index.try_into().unwrap_or(u32::MAX)), PhantomData)
    }

    /// The position, for indexing an array that runs parallel to the table.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.index())
    }
}

/// Rows that only grow, so that an [`Id`] stays valid.
#[derive(Clone, Debug)]
#[derive_where(Default)]
pub struct Table<T>(Vec<T>);

impl<T> Table<T> {
    /// Appends a row.
    #[inline]
    pub fn push(&mut self, row: T) -> Id<T> {
        self.0.push(row);
        Id::new(self.0.len() - 1)
    }

    /// Appends rows that are made in parallel, in their order.
    pub fn par_extend(&mut self, rows: impl IndexedParallelIterator<Item = T>)
    where
        T: Send,
    {
        self.0.par_extend(rows.with_min_len(PARALLEL_ROWS));
    }

    /// The id of every row, for working on them in parallel.
    pub fn par_ids(&self) -> impl IndexedParallelIterator<Item = Id<T>> + use<T> {
        (0..self.0.len()).into_par_iter().map(Id::new).with_min_len(PARALLEL_ROWS)
    }

    /// Makes room for `additional` rows.
    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve_exact(additional);
    }

    /// The id of the row at `index`, if there is one.
    pub fn id(&self, index: usize) -> Option<Id<T>> {
        (index < self.0.len()).then(|| Id::new(index))
    }

    /// The id of every row.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id<T>> + ExactSizeIterator + use<T> {
        (0..self.0.len()).map(Id::new)
    }

    /// Every row with its id.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Id<T>, &T)> + ExactSizeIterator {
        self.ids().zip(&self.0)
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> Index<Id<T>> for Table<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.index()]
    }
}

impl<T> IndexMut<Id<T>> for Table<T> {
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        &mut self.0[id.index()]
    }
}
