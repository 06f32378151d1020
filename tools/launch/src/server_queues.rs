//! Simulated servers with a few threads each, which take requests in the order of their arrival.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use vlab_experiment::spec::Setup;
use voldemort_proto::env::Env;

pub struct ServerQueues {
    env: Env,
    thread_time: Duration,
    key_time: Duration,
    /// For each node, when each of its threads is next free.
    free_at: Vec<BinaryHeap<Reverse<Duration>>>,
}

impl ServerQueues {
    /// `None` if requests do not wait for one another.
    pub fn of(setup: &Setup, env: &Env) -> Option<Self> {
        let threads = vec![Reverse(Duration::ZERO); setup.server_threads? as usize];
        Some(Self {
            env: env.clone(),
            thread_time: setup.thread_time.or(setup.server_time)?,
            key_time: setup.key_time.unwrap_or_default(),
            free_at: vec![threads.into(); setup.servers],
        })
    }

    pub fn thread_time(&self) -> Duration {
        self.thread_time
    }

    /// How long a request for `keys` keys, which reaches `node` now, waits and is worked on.
    pub fn admit(&mut self, node: u16, keys: usize) -> Duration {
        let now = self.env.now();
        let work = self.thread_time + self.key_time * keys.saturating_sub(1) as u32;
        let threads = &mut self.free_at[usize::from(node)];
        let began = threads.pop().map_or(now, |Reverse(free)| free.max(now));
        threads.push(Reverse(began + work));
        began + work - now
    }
}

#[cfg(test)]
mod tests {
    use voldemort_proto::env::sim::Sim;

    use super::*;

    #[test]
    fn requests_wait_for_a_thread_of_their_own_node() {
        let millis = |count| Some(Duration::from_millis(count));
        let setup = Setup {
            server_threads: Some(2),
            server_time: millis(10),
            key_time: millis(1),
            ..Setup::default()
        };
        let sim = Sim::new(1);
        let env = sim.host("servers");
        let mut queues = ServerQueues::of(&setup, &env).unwrap();
        let arrivals = [(0, 6), (0, 1), (0, 1), (0, 1), (1, 1)];
        assert_eq!(
            arrivals.map(|(node, keys)| queues.admit(node, keys).as_millis()),
            [15, 10, 20, 25, 10]
        );
        sim.block_on(env.sleep(Duration::from_millis(18)));
        assert_eq!(queues.admit(0, 1).as_millis(), 12);
    }
}
