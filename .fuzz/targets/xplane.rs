//! XSpace files, and the HLO inside them.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_CAPTURES, [".pb"]);
