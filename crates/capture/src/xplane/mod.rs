//! XSpace files (`*.xplane.pb`) from JAX, TensorFlow and XProf.

use crate::discover::Search;
use crate::{Inventory, ReadError};

pub(crate) fn find(_search: &Search<'_>) -> Result<Inventory, ReadError> {
    Ok(Inventory::default())
}
