//! Internal to `swimlane-merge`: the Perfetto writer.
