//! A list for each task, in two flat arrays.

use std::ops::Index;

use swimlane_model::TaskId;

pub(super) struct ByTask<T> {
    /// Task `i` has `items[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<usize>,
    items: Vec<T>,
}

impl<T> ByTask<T> {
    /// Groups `items` among `tasks` tasks. Each list keeps the order given.
    pub(super) fn new(tasks: usize, items: impl Iterator<Item = (TaskId, T)>) -> Self {
        let mut items: Vec<_> = items.collect();
        items.sort_by_key(|&(task, _)| task);
        let mut offsets = vec![0; tasks + 1];
        for (task, _) in &items {
            offsets[task.index() + 1] += 1;
        }
        for task in 0..tasks {
            offsets[task + 1] += offsets[task];
        }
        Self { offsets, items: items.into_iter().map(|(_, item)| item).collect() }
    }
}

impl<T> Index<TaskId> for ByTask<T> {
    type Output = [T];

    fn index(&self, task: TaskId) -> &[T] {
        &self.items[self.offsets[task.index()]..self.offsets[task.index() + 1]]
    }
}
