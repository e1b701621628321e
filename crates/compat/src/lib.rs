//! Internal to `swimlane-merge`: the Chrome JSON and the table of simpler's converter.
