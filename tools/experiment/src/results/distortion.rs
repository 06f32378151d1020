//! Whether the proxies were so late that a run's times do not count.
//!
//! A client waits for one round trip after another. So lateness takes the same share of the run
//! as of one round trip, the servers' and the client's own time included.

use delay_proxy::{DirectionStats, LinkStats, Stats};
use passive_client::run::{Counts, Engine, Figures, Route};

use crate::spec::Experiment;

const MOST_LATE_SHARE: f64 = 0.1;

/// The mean delay that one machine's proxy added to a round trip.
struct RoundTrip {
    asked_ms: f64,
    late_ms: f64,
}

pub fn judge(spec: &Experiment, figures: &mut Figures) {
    // The slowest clients decide when a run ends.
    let machines = figures.proxies.iter().filter_map(RoundTrip::of);
    let Some(worst) = machines.max_by(|a, b| a.late_ms.total_cmp(&b.late_ms)) else { return };
    let idle = figures.whole_run.time_share.map_or(0.0, |share| share.backoff);
    let busy_ms = 1e3 * figures.elapsed_s * f64::from(spec.run.clients) * (1.0 - idle);
    if busy_ms <= 0.0 {
        return;
    }
    let share = (worst.late_ms * waits(spec, &figures.whole_run) / busy_ms).min(1.0);
    figures.late_share = Some(share);
    if share > MOST_LATE_SHARE {
        figures.distorted = true;
        figures.distortion = Some(format!(
            "a proxy added {:.2} ms to a round trip where {:.2} ms was asked for, which made up about {:.0}% of the time",
            worst.asked_ms + worst.late_ms,
            worst.asked_ms,
            100.0 * share
        ));
    }
}

/// The round trips that all clients have waited for, one after another.
fn waits(Experiment { run, setup }: &Experiment, counts: &Counts) -> f64 {
    let Counts { gets, puts, version_reads, sweeps, .. } = *counts;
    let (_, write_quorum) = run.quorum_for(setup.replicas);
    // On this route the other replicas are written only once the first has answered.
    let per_put = if run.route == Route::Master && write_quorum > 1 { 2.0 } else { 1.0 };
    match run.plan().engine {
        Engine::Fast => {
            let batches_of_puts = puts.min(sweeps).max(puts / run.in_flight.max(1) as u64);
            sweeps as f64 + per_put * batches_of_puts as f64
        }
        _ => gets as f64 + version_reads as f64 + per_put * puts as f64,
    }
}

impl RoundTrip {
    /// `None` if no delay was asked for, as of a proxy that is there only for faults.
    fn of(proxy: &Stats) -> Option<Self> {
        let up = Self::one_way(proxy, |link| &link.up)?;
        let down = Self::one_way(proxy, |link| &link.down)?;
        let asked_ms = up.asked_ms + down.asked_ms;
        (asked_ms > 0.0).then_some(Self { asked_ms, late_ms: up.late_ms + down.late_ms })
    }

    fn one_way(proxy: &Stats, way: fn(&LinkStats) -> &DirectionStats) -> Option<Self> {
        let chunks: f64 = proxy.links.iter().map(|link| way(link).chunks as f64).sum();
        let mut mean = Self { asked_ms: 0.0, late_ms: 0.0 };
        for direction in proxy.links.iter().map(way) {
            let weight = direction.chunks as f64 / chunks;
            mean.asked_ms += weight * direction.asked_ms.mean;
            mean.late_ms += weight * direction.late_ms.mean;
        }
        (chunks > 0.0).then_some(mean)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One client makes 1,000 reads, each of which takes its round trip and the server's time.
    fn judged(asked_ms: f64, late_ms: f64, server_ms: f64) -> Figures {
        let way = json!({
            "chunks": 1000, "asked_ms": {"mean": asked_ms / 2.0}, "late_ms": {"mean": late_ms / 2.0},
        });
        let mut figures: Figures = serde_json::from_value(json!({
            "elapsed_s": asked_ms + late_ms + server_ms,
            "proxies": [{"links": [{"up": way, "down": way}, {"name": "unused"}]}],
        }))
        .unwrap();
        figures.whole_run.gets = 1000;
        let mut spec = Experiment::default();
        spec.run.clients = 1;
        judge(&spec, &mut figures);
        figures
    }

    #[test]
    fn lateness_is_judged_by_its_share_of_the_time() {
        let late = judged(0.5, 1.7, 0.3);
        assert!(late.distorted && (late.late_share.unwrap() - 0.68).abs() < 1e-9);
        assert!(late.distortion.unwrap().contains("2.20 ms to a round trip where 0.50 ms"));
        for harmless in [judged(50.0, 1.7, 0.3), judged(0.5, 1.7, 20.0), judged(0.0, 1.7, 0.3)] {
            assert!(!harmless.distorted && harmless.distortion.is_none(), "{harmless:?}");
        }
    }
}
