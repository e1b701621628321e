//! Internal to `swimlane-merge`: the Chrome JSON and the table of simpler's converter, for the
//! tools that were built on them. "The converter" in this crate is always that one.

mod chrome;
mod table;

pub use chrome::write_chrome_json;
pub use table::classic_table;
