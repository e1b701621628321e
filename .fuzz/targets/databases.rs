//! The databases of Nsight Systems and Ascend.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_CAPTURES, [".sqlite", ".db"]);
