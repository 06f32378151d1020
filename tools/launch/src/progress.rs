//! Telling the user how a run is getting on.

use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use passive_client::run::{Progress, RunSpec};
use vlab_experiment::results::{format_seconds, livelock_advice};

/// Roles take a moment to start, which is no news.
const START_GRACE: Duration = Duration::from_secs(2);
/// Causes can change from one poll to the next.
const LOG_SPACING: Duration = Duration::from_secs(1);

/// A line that updates on a terminal. Who is missing, and a livelock, are logged in any case.
pub struct ProgressDisplay {
    bar: ProgressBar,
    label: String,
    clients: u32,
    livelock_advice: Option<&'static str>,
    missing: Vec<String>,
    next_log: Instant,
}

impl ProgressDisplay {
    pub fn new(screen: &MultiProgress, label: String, spec: &RunSpec) -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}");
        let bar = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let bar = screen.add(bar.with_message(format!("{label}: loading")));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self {
            bar,
            label,
            clients: spec.clients,
            livelock_advice: Some(livelock_advice(spec)),
            missing: Vec::new(),
            next_log: Instant::now() + START_GRACE,
        }
    }

    pub fn show(&mut self, progress: &Progress) {
        if progress.waiting_for != self.missing && Instant::now() >= self.next_log {
            self.next_log = Instant::now() + LOG_SPACING;
            self.missing.clone_from(&progress.waiting_for);
            self.bar.suspend(|| match &self.missing[..] {
                [] => tracing::info!("{}: nobody is missing now", self.label),
                missing => tracing::warn!("{}: waiting for {}", self.label, missing.join("; ")),
            });
        }
        if let Some(advice) = self.livelock_advice.take_if(|_| progress.livelock) {
            self.bar
                .suspend(|| tracing::warn!("{}: this looks like a livelock; {advice}", self.label));
        }
        if !self.bar.is_hidden() {
            self.bar.set_message(format!(
                "{}: {}",
                self.label,
                Self::summary(progress, self.clients)
            ));
        }
    }

    pub fn summary(progress: &Progress, clients: u32) -> String {
        let Some(elapsed) = progress.elapsed else {
            return "waiting for the roles to start".to_owned();
        };
        let Progress { moves, sweeps, quiet_clients, operations, .. } = progress;
        format!(
            "{}, sweep {}, {moves} moves, {operations} gets and puts, {quiet_clients} of {clients} clients quiet",
            format_seconds(elapsed.as_secs_f64()),
            sweeps + 1,
        )
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
