//! Wakes the poll at a deadline. Its own timeout counts in whole milliseconds.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use mio::{Registry, Token, Waker};

/// What wakes the relay at a deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum TimerKind {
    /// timerfd on Linux; the portable timer elsewhere
    Native,
    /// A second thread that sleeps until the deadline
    Portable,
}

pub(super) enum Timer {
    #[cfg(target_os = "linux")]
    Descriptor(linux::TimerFd),
    Thread(mpsc::Sender<Duration>),
}

impl Timer {
    /// Deadlines count from `origin`.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub fn new(
        kind: TimerKind,
        origin: Instant,
        registry: &Registry,
        token: Token,
        waker: &Arc<Waker>,
    ) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if kind == TimerKind::Native {
            return linux::TimerFd::new(origin, registry, token).map(Self::Descriptor);
        }
        let (deadlines, inbox) = mpsc::channel();
        let waker = Arc::clone(waker);
        let thread = thread::Builder::new().name("delay-timer".into());
        thread.spawn(move || wake_at_deadlines(&inbox, origin, &waker))?;
        Ok(Self::Thread(deadlines))
    }

    /// Replaces the deadline.
    pub fn set(&self, deadline: Duration) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Descriptor(timer) => timer.set(deadline),
            Self::Thread(deadlines) => deadlines.send(deadline).map_err(io::Error::other),
        }
    }
}

fn wake_at_deadlines(deadlines: &mpsc::Receiver<Duration>, origin: Instant, waker: &Waker) {
    while let Ok(mut deadline) = deadlines.recv() {
        while let Ok(newer) = deadlines.recv_timeout(deadline.saturating_sub(origin.elapsed())) {
            deadline = newer;
        }
        if waker.wake().is_err() {
            return;
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::time::{Duration, Instant};

    use mio::unix::SourceFd;
    use mio::{Interest, Registry, Token};
    use rustix::time::{
        ClockId, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec,
        clock_gettime, timerfd_create, timerfd_settime,
    };

    pub struct TimerFd {
        descriptor: OwnedFd,
        /// The origin on the kernel's clock, rounded up so that the timer is never early.
        origin: Duration,
    }

    impl TimerFd {
        pub fn new(origin: Instant, registry: &Registry, token: Token) -> io::Result<Self> {
            let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
            let descriptor = timerfd_create(TimerfdClockId::Monotonic, flags)?;
            // The poll is edge-triggered and reports each expiry, so it is never read.
            registry.register(&mut SourceFd(&descriptor.as_raw_fd()), token, Interest::READABLE)?;
            let estimate = || {
                let elapsed = origin.elapsed();
                let now = clock_gettime(ClockId::Monotonic);
                Duration::new(now.tv_sec as u64, now.tv_nsec as u32).saturating_sub(elapsed)
            };
            // A pause inside one estimate would otherwise make every deadline late.
            Ok(Self { descriptor, origin: estimate().min(estimate()).min(estimate()) })
        }

        pub fn set(&self, deadline: Duration) -> io::Result<()> {
            let it_value =
                self.origin.saturating_add(deadline).try_into().map_err(io::Error::other)?;
            let once = Itimerspec { it_interval: Timespec::default(), it_value };
            timerfd_settime(&self.descriptor, TimerfdTimerFlags::ABSTIME, &once)?;
            Ok(())
        }
    }
}
