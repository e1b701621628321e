//! simpler's records files and their sidecars.

#![no_main]

swimlane_fuzz::target!(
    swimlane_fuzz::ON_CAPTURES,
    ["records", "perf_swimlane", "dispatch_identity"]
);
