//! Adding up the roles' last reports.

use std::time::Duration;

use serde::Deserialize;

use super::figures::{Counts, Figures};
use crate::membership::{Liveness, Members};
use crate::records::{Counters, Incident, Report};
use crate::spec::{Role, RunSpec};

pub fn add_up(spec: &RunSpec, members: &Members) -> Figures {
    let mut outcome = Figures::default();
    let mut counters = Counters::default();
    let mut start_skew = Duration::ZERO;
    let mut last_change = Duration::ZERO;
    let mut restarted = Vec::new();
    let mut monitors = monitor::Stats::default();
    let mut incidents = Vec::new();
    for (role, status) in members.statuses() {
        outcome.control_requests += status.control_requests;
        if status.incarnation > 1 {
            restarted.push(role);
        }
        match &status.report {
            Report::Client(client) => {
                counters += client.counters;
                start_skew = start_skew.max(client.clock_lag);
                last_change = last_change.max(client.last_change.unwrap_or_default());
                outcome.switch_times_s.extend(client.switched_at.map(|at| at.as_secs_f64()));
                if let Some(links) = &client.monitors {
                    outcome
                        .lost_monitors
                        .extend(links.unreachable().into_iter().chain(links.lost()));
                }
            }
            // A proxy in virtual time has no counters.
            Report::Proxy(proxy) => match Option::deserialize(&proxy.counters) {
                Ok(stats) => outcome.proxies.extend::<Option<delay_proxy::Stats>>(stats),
                Err(error) => {
                    outcome.warnings.push(format!("{role} left unreadable counters: {error}"))
                }
            },
            Report::Monitor(monitor) => monitors.merge(&monitor.stats),
            Report::Detector(detector) => {
                outcome.detector_readings = detector.readings;
                outcome.detector_repairs = detector.repairs;
                outcome.livelock = detector.progress.livelock;
                start_skew += detector.start_write;
                incidents.extend(&detector.incidents);
                if detector.used_wall_clock {
                    let warning = "every role restarted at once, so the times rest on a wall clock across that gap";
                    outcome.warnings.push(warning.to_owned());
                }
            }
            Report::Owner => {}
        }
    }
    outcome.whole_run = Counts::of_clients(&counters);
    outcome.switch_times_s.sort_by(f64::total_cmp);
    outcome.first_switch_s = outcome.switch_times_s.first().copied();
    outcome.start_skew_s = start_skew.as_secs_f64();
    outcome.last_change_s = Some(last_change.as_secs_f64());
    outcome.restarted = restarted.iter().map(Role::to_string).collect();

    // Under `watch` the roles are still up, and reported at the barrier.
    let is_watched =
        spec.watch && members.command().is_some_and(|command| command.termination.is_some());
    let saw_the_end = |role| match members.liveness(role) {
        Liveness::Left => true,
        Liveness::Live => is_watched,
        _ => false,
    };
    let rejoined: Vec<_> =
        members.clients().filter(|(_, c)| c.has_rejoined).map(|(id, _)| id.to_string()).collect();
    outcome.counters_complete =
        rejoined.is_empty() && (0..spec.clients).map(Role::Client).all(saw_the_end);
    if !rejoined.is_empty() {
        outcome.warnings.push(format!(
            "restarted in mid-run: client {}. A rejoining counts as a change, and the counters lack what was not yet reported",
            rejoined.join(", ")
        ));
    }
    let is_explained = |role: &&Role| matches!(role, Role::Client(_) | Role::Monitor(_));
    for role in restarted.iter().filter(|role| !is_explained(role)) {
        outcome.warnings.push(format!("{role} was restarted"));
    }
    let outages: u64 = members.clients().map(|(_, client)| client.server_outages).sum();
    let retries = counters.retries;
    if outages + retries > 0 {
        outcome.warnings.push(format!(
            "the clients lost a server {outages} times, and repeated {retries} requests; the run's times include that, so repeat it unless you meant this"
        ));
    }
    if spec.plan().is_monitored() {
        let has_gap =
            |&id: &u32| !saw_the_end(Role::Monitor(id)) || restarted.contains(&Role::Monitor(id));
        let with_gaps: Vec<_> = (0..spec.monitors).filter(has_gap).collect();
        outcome.lost_monitors.extend(with_gaps);
        outcome.lost_monitors.sort_unstable();
        outcome.lost_monitors.dedup();
        for &id in &outcome.lost_monitors {
            let silence = Incident::silence_of(Role::Monitor(id));
            let when = incidents.extract_if(.., |seen| seen.what == silence).next().map(period);
            outcome.warnings.push(format!(
                "monitor {id} was lost{}, so overlaps were not all counted; repeat the run if you need them",
                when.map(|when| format!(" {when}")).unwrap_or_default()
            ));
        }
        add_monitors(spec, &monitors, &mut outcome);
    }
    let described = incidents.into_iter().map(|seen| format!("{} {}", seen.what, period(seen)));
    outcome.warnings.splice(..0, described);
    outcome
}

/// Whether the mode has monitors, and no client ever connected to one. A restarted client has
/// forgotten the connections of its predecessor.
pub fn was_unmonitored(members: &Members) -> bool {
    let mut clients = members.clients().peekable();
    clients.peek().is_some()
        && clients.all(|(_, client)| {
            let links = client.monitors.as_ref();
            !client.has_rejoined
                && links.is_some_and(|it| it.unreachable().len() == it.monitors.len())
        })
}

fn add_monitors(spec: &RunSpec, stats: &monitor::Stats, outcome: &mut Figures) {
    let detection_ms = |share| Some(stats.detection.quantile(share)?.as_secs_f64() * 1e3);
    outcome.detection_p50_ms = detection_ms(0.5);
    outcome.detection_p99_ms = detection_ms(0.99);
    outcome.whole_run.notices = Some(stats.notices);
    outcome.whole_run.refusals = Some(stats.refusals);
    if !outcome.lost_monitors.is_empty() {
        return;
    }
    if stats.uncertain == 0 {
        outcome.whole_run.set_alarms(spec, stats.overlaps, stats.false_alarms);
    } else {
        outcome.warnings.push(format!(
            "reports came too late for the monitors to count every overlap; they saw {}",
            stats.overlaps
        ));
    }
}

fn period(Incident { first, last, .. }: &Incident) -> String {
    let [first, last] = [first, last].map(|time| format!("{:.1} s", time.as_secs_f64()));
    if first == last {
        format!("at {first} of the run")
    } else {
        format!("between {first} and {last} of the run")
    }
}

/// The counts up to `last_change`, if every client has reported them. `totals` are the whole run's.
pub fn up_to(
    last_change: Duration,
    spec: &RunSpec,
    members: &Members,
    totals: &Figures,
) -> Option<Counts> {
    let report = |role| {
        let report = &members.status(role)?.report;
        (report.snapshot_time() == Some(last_change)).then_some(report)
    };
    let mut counters = Counters::default();
    for id in 0..spec.clients {
        let Report::Client(client) = report(Role::Client(id))? else { return None };
        counters += client.at_last_change?.counts;
    }
    let of_monitors = |index: usize| {
        // Without monitors, nothing counts notices.
        totals.whole_run.notices?;
        let count = |id| match report(Role::Monitor(id))? {
            Report::Monitor(monitor) => {
                let [overlaps, notices, refusals] = monitor.at_last_change?.counts;
                Some([overlaps, notices, refusals, monitor.false_alarms_at_last_change][index])
            }
            _ => None,
        };
        (0..spec.monitors).map(count).sum::<Option<u64>>()
    };
    let [overlaps, notices, refusals, false_alarms] = [0, 1, 2, 3].map(of_monitors);
    let mut counts = Counts { notices, refusals, ..Counts::of_clients(&counters) };
    if totals.whole_run.overlaps.is_some()
        && let Some((overlaps, false_alarms)) = overlaps.zip(false_alarms)
    {
        counts.set_alarms(spec, overlaps, false_alarms);
    }
    Some(counts)
}
