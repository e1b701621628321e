//! Puts the per-rank traces of a multi-card job on one clock.
