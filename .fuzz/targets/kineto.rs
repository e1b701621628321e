//! The PyTorch profiler's traces.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_CAPTURES, [".json"]);
