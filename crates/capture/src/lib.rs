//! Internal to `swimlane-merge`: finding and reading inputs.
