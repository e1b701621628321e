//! The system's allocator, but for what happens when it fails.
#![expect(unsafe_code, reason = "stable Rust has no other way to learn that an allocation failed")]

use std::alloc::{GlobalAlloc, Layout, System};

/// An allocator that ends the process with a message when the system has no more memory to give.
pub struct Allocator;

fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { crate::give_up() } else { memory }
}

// SAFETY: every call goes to `System` with the caller's own arguments, and `give_up` neither
// allocates nor unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Has glibc reuse blocks of up to 16 MiB, and give larger ones back at once. Left alone it moves
/// that limit as it goes, which costs a report on large traces about a tenth of its time and memory.
pub fn tune_allocator() {
    // SAFETY: `mallopt` takes only numbers, and holds the allocator's lock.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}
