//! Rules files, gate files, saved reports and the values of flags.

#![no_main]

swimlane_fuzz::target!(swimlane_fuzz::ON_SETTINGS, [".toml", "saved.json", "flags"]);
