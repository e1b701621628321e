//! What the targets that read files share.
//!
//! An input is a whole run in one [`Bundle`]. It is unpacked and given to the real command line, so
//! that a value which gets past a parser also meets the solver, the report and the writers.

mod bundle;
mod command;
mod mutate;

pub use bundle::Bundle;
pub use command::{ON_CAPTURES, ON_SETTINGS, execute};
pub use mutate::{cross, mutate};

/// A target that runs one of `$commands`, and mutates the files whose paths hold one of `$files`.
#[macro_export]
macro_rules! target {
    ($commands:expr, $files:expr) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            $crate::execute(&$crate::Bundle::parse(input), $commands);
        });

        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, most: usize, seed: u32| {
            let mut bundle = $crate::Bundle::parse(&buffer[..size]);
            $crate::mutate(&mut bundle, &$files, seed);
            bundle.store(&mut buffer[..most])
        });

        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            let mut bundle = $crate::Bundle::parse(input);
            $crate::cross(&mut bundle, &$crate::Bundle::parse(donor), &$files, seed);
            bundle.store(out)
        });
    };
}
