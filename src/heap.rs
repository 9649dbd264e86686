//! The C library's allocator.

/// glibc gives each thread a heap of its own, and what is freed in one is of no use to another. Commits are compiled on
/// whichever thread is free, so each of their heaps would grow to the size of a whole fleet.
pub fn share_between_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes two numbers, and sets an option under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
