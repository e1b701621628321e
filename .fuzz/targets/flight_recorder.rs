//! Flight Recorder dumps, pickled and as JSON.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_CAPTURES, ["trace_"]);
