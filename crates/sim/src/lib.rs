//! Internal to `swimlane-merge`: simulated jobs with known true times.
