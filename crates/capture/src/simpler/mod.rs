//! The Ascend runtime `simpler` and its front end `pypto`.

mod content;

use crate::discover::Search;
use crate::{Inventory, ReadError};

pub(crate) fn find(_search: &Search<'_>) -> Result<Inventory, ReadError> {
    Ok(Inventory::default())
}
