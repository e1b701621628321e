//! simpler's task graphs, name maps and `kernel_config.py`.

#![no_main]

swimlane_fuzz::target!(
    swimlane_fuzz::ON_CAPTURES,
    ["deps.json", "name_map", "kernel_config", "dispatch_program"]
);
