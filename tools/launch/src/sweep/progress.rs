//! How far a sweep has come, and how long the rest may take.

use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Between two lines of progress in a log.
const LOG_SPACING: Duration = Duration::from_secs(10);

/// A bar on a terminal, and elsewhere a line now and then. A single run shows neither.
pub struct SweepProgress {
    screen: MultiProgress,
    bar: Option<ProgressBar>,
    began: Instant,
    last_logged: Instant,
    expected: usize,
    made: usize,
    reused: usize,
    has_awaited_others: bool,
}

impl SweepProgress {
    pub fn new(screen: &MultiProgress) -> Self {
        Self {
            screen: screen.clone(),
            bar: None,
            began: Instant::now(),
            last_logged: Instant::now(),
            expected: 0,
            made: 0,
            reused: 0,
            has_awaited_others: false,
        }
    }

    /// Clears the bars while `print` writes.
    pub fn say<T>(&self, print: impl FnOnce() -> T) -> T {
        self.screen.suspend(print)
    }

    pub fn expect(&mut self, runs: usize) {
        self.expected = runs;
        self.show();
    }

    pub fn count_made(&mut self) {
        self.made += 1;
        self.show();
    }

    pub fn count_reused(&mut self) {
        self.reused += 1;
        self.show();
    }

    pub fn await_others(&mut self) {
        if !std::mem::replace(&mut self.has_awaited_others, true) {
            self.say(|| tracing::info!("waiting for runs that another command is making"));
        }
    }

    fn show(&mut self) {
        if self.expected < 2 {
            return;
        }
        let done = self.made + self.reused;
        let text = summary(self.expected, self.made, self.reused, self.began.elapsed());
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:30} {msg}");
            self.screen.add(
                ProgressBar::no_length()
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            )
        });
        if !bar.is_hidden() {
            bar.set_length(self.expected as u64);
            bar.set_position(done as u64);
            bar.set_message(text);
        } else if done < self.expected && self.last_logged.elapsed() >= LOG_SPACING {
            self.last_logged = Instant::now();
            tracing::info!("{text}");
        }
    }
}

impl Drop for SweepProgress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// The estimate takes each run that is left for as long as the mean of those made so far.
fn summary(expected: usize, made: usize, reused: usize, elapsed: Duration) -> String {
    let done = made + reused;
    let count = format!("{done} of {expected} runs");
    if made == 0 {
        return count;
    }
    let seconds = (elapsed.as_secs_f64() / made as f64 * (expected - done) as f64).ceil() as u64;
    let rounded = if seconds > 120 { seconds.next_multiple_of(60) } else { seconds };
    format!("{count}, about {} left", humantime::format_duration(Duration::from_secs(rounded)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reused_results_do_not_shorten_the_estimate() {
        let elapsed = Duration::from_secs(20);
        assert_eq!(summary(100, 0, 90, elapsed), "90 of 100 runs");
        assert_eq!(summary(100, 2, 90, elapsed), "92 of 100 runs, about 1m 20s left");
    }
}
