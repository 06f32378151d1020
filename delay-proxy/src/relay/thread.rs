//! Keeping the kernel from holding up the relay's thread.

use std::os::fd::AsFd;

/// Linux halts a threaded process for milliseconds each time its descriptor table doubles. One
/// high descriptor gets that over with before any delay is being timed.
pub(super) fn grow_descriptor_table(any: impl AsFd) {
    const ROOM: u64 = 16_384;
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let highest = limit.unwrap_or(ROOM).min(ROOM).saturating_sub(1);
    let _ = rustix::io::fcntl_dupfd_cloexec(any, highest as i32);
}

/// Asks for the shortest time slice, which needs no privilege. From Linux 6.12 on, the thread then
/// tends to run as it wakes, not after a busy neighbour's slice. Its share stays the same.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "neither std nor rustix offers this call")]
pub(super) fn wake_promptly() {
    const SHORTEST_SLICE_NANOS: u64 = 100_000;

    // SAFETY: all zeros is a valid `sched_attr`, and each call is given its true size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        let known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0;
        // Any other policy is the user's choice.
        if known && attributes.sched_policy == libc::SCHED_OTHER as u32 {
            attributes.sched_runtime = SHORTEST_SLICE_NANOS;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn wake_promptly() {}
