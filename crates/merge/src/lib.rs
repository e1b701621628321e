//! Internal to `swimlane-merge`: grouping, placing and analysing captures.
