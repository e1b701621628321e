//! Internal to `swimlane-merge`: verdicts, tables, comparison and the gate.
