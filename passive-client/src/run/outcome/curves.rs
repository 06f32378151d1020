//! Throughput and enabled nodes over time, replayed from the clients' journals.

use std::time::Duration;

use crate::rules::{Rules, Value};
use crate::run::Run;
use crate::run::client::{Move, Sample, nanos};
use crate::{Graph, NodeId};

const THROUGHPUT_STEPS: u64 = 50;
const ENABLED_STEPS: u64 = 200;

fn part_of(end: Duration, step: u64, steps: u64) -> u64 {
    (u128::from(nanos(end)) * u128::from(step) / u128::from(steps)) as u64
}

/// The gets and puts a second of all clients, in equal windows up to `end`, each at its middle.
pub fn throughput(clients: &[Vec<Sample>], end: Duration) -> Vec<(Duration, f64)> {
    if nanos(end) < THROUGHPUT_STEPS {
        return Vec::new();
    }
    let done_by = |time| clients.iter().map(|samples| operations_at(samples, time)).sum::<f64>();
    let window = |step| {
        let (from, to) =
            (part_of(end, step, THROUGHPUT_STEPS), part_of(end, step + 1, THROUGHPUT_STEPS));
        let rate = (done_by(to) - done_by(from)) / Duration::from_nanos(to - from).as_secs_f64();
        (Duration::from_nanos(from.midpoint(to)), rate)
    };
    (0..THROUGHPUT_STEPS).map(window).collect()
}

fn operations_at(samples: &[Sample], time: u64) -> f64 {
    let next = samples.partition_point(|sample| sample.nanos <= time);
    let before = next.checked_sub(1).map_or(Sample::default(), |index| samples[index]);
    let since = samples.get(next).map_or(0.0, |after| {
        let share = (time - before.nanos) as f64 / (after.nanos - before.nanos) as f64;
        share * after.operations.saturating_sub(before.operations) as f64
    });
    before.operations as f64 + since
}

/// How many nodes were enabled at equal steps from 0 to `end`, going by acknowledged writes.
pub fn enabled(
    run: &Run,
    rules: &dyn Rules,
    graph: &Graph,
    moves: &[Move],
    end: Duration,
) -> Vec<(Duration, usize)> {
    let mut states: Vec<Value> =
        graph.nodes().map(|node| run.first_state(rules, graph, node)).collect();
    let mut in_order: Vec<_> = moves.iter().collect();
    in_order.sort_by_key(|write| (write.nanos, write.version));
    let mut in_order = in_order.into_iter().peekable();

    let (mut is_enabled, mut count) = (vec![false; states.len()], 0);
    let mut touched: Vec<NodeId> = graph.nodes().collect();
    let steps = if end.is_zero() { 0 } else { ENABLED_STEPS };
    let point = |step| {
        let time = part_of(end, step, ENABLED_STEPS);
        while let Some(write) = in_order.next_if(|write| write.nanos <= time) {
            states[write.node as usize] = Value::from_slice(&write.value);
            touched.push(write.node);
            touched.extend(graph.neighbours(write.node));
        }
        touched.sort_unstable();
        touched.dedup();
        for node in touched.drain(..) {
            let (neighbours, own) = (graph.neighbours(node), Some(&states[node as usize][..]));
            let around = &mut neighbours.iter().map(|&other| Some(&states[other as usize][..]));
            let now = rules.is_enabled(run.place(node, neighbours), own, around);
            count = count + usize::from(now)
                - usize::from(std::mem::replace(&mut is_enabled[node as usize], now));
        }
        (Duration::from_nanos(time), count)
    };
    (0..=steps).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn throughput_adds_clients_up_and_drops_when_one_stops() {
        let sample =
            |seconds: u64, operations| Sample { nanos: seconds * 1_000_000_000, operations };
        let clients = [vec![sample(50, 500)], vec![sample(10, 30), sample(25, 75)]];
        let curve = throughput(&clients, Duration::from_secs(50));
        assert_eq!(curve[0].0, Duration::from_millis(500));
        assert!(
            (curve[24].1 - 13.0).abs() < 1e-9 && (curve[25].1 - 10.0).abs() < 1e-9,
            "{curve:?}"
        );
    }
}
