//! Internal to `swimlane-merge`: a message in place of an abort when memory runs out.
//!
//! Under `ulimit -v` an allocation fails, and Rust aborts. Under a control group's limit, as Slurm
//! and containers set it, the kernel kills the process. Neither says which file was too large. So
//! the command says beforehand what it is [`working_on`], and ends with that message in both cases.

mod allocator;
mod control_group;

use std::io::Write;
use std::sync::{Mutex, PoisonError};

pub use self::allocator::{Allocator, tune_allocator};
pub use self::control_group::watch_control_group;

/// It is worded in advance, since that takes memory too.
static LAST_WORDS: Mutex<String> = Mutex::new(String::new());

/// Sets the error that is printed if memory runs out from now on.
pub fn working_on(error: String) {
    *LAST_WORDS.lock().unwrap_or_else(PoisonError::into_inner) = error;
}

/// Ends the process as for any input that cannot be read. Outputs are whole or absent regardless.
fn give_up() -> ! {
    // The lock is never released, so of several threads that run out only one speaks.
    let words = LAST_WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let words = if words.is_empty() { "out of memory." } else { &words };
    let _ = writeln!(std::io::stderr(), "error: {words}");
    std::process::exit(1)
}
