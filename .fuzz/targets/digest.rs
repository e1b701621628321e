//! Digests.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_CAPTURES, [".swimdigest"]);
