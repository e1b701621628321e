//! Chrome-style JSON from the PyTorch profiler (Kineto) and from Ascend's PyTorch profiler.

use crate::discover::Search;
use crate::{Inventory, ReadError};

pub(crate) fn find(_search: &Search<'_>) -> Result<Inventory, ReadError> {
    Ok(Inventory::default())
}
