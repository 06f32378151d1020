//! The flags that describe a run's own servers, and what simulated servers cost.

use std::time::Duration;

use clap::builder::TypedValueParser;
use delay_proxy::model::parse_duration;
use vlab_console::connect::parse_positive_duration;
use vlab_console::exit::{Failure, Outcome};

use super::{ClusterFacts, Setup};

/// The nodes of a run's own cluster, and the copies of each key, unless flags say otherwise.
pub const USUAL_SERVERS: usize = 3;

// A simulated server without flags. `vlab calibrate` measured these, as docs/figures.md describes.
pub const USUAL_SERVER_TIME: Duration = Duration::from_micros(310);
const USUAL_SERVER_THREADS: u32 = 2;
const USUAL_THREAD_TIME: Duration = Duration::from_micros(250);
const USUAL_KEY_TIME: Duration = Duration::from_micros(27);

const MOST_SERVERS: u64 = 256;
const MOST_THREADS: u32 = 4096;
const HEADING: &str = "The run's own servers (under --sim, or without --bootstrap)";

#[derive(Clone, Default, clap::Args)]
pub struct ServerFlags {
    /// How many servers [default: 3].
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = server_count())]
    servers: Option<usize>,
    /// How many of them keep each key [default: 3, or the number of servers if that is smaller].
    #[arg(long, help_heading = HEADING, value_name = "N", value_parser = server_count())]
    replicas: Option<usize>,
    #[arg(long, help_heading = HEADING, value_name = "DURATION", value_parser = parse_positive_duration)]
    #[arg(help = format!("Under --sim, what a request takes besides the added delay [default: {}]", show(USUAL_SERVER_TIME)))]
    server_time: Option<Duration>,
    #[arg(long, help_heading = HEADING, value_name = "N|unlimited", value_parser = parse_threads)]
    #[arg(help = format!("Under --sim, the requests that a server works on at once. Others wait [default: {USUAL_SERVER_THREADS}]"))]
    server_threads: Option<Threads>,
    #[arg(long, help_heading = HEADING, value_name = "DURATION", value_parser = parse_positive_duration)]
    #[arg(help = format!("The part of --server-time for which a request holds a thread [default: {}, or all of a given --server-time]", show(USUAL_THREAD_TIME)))]
    thread_time: Option<Duration>,
    #[arg(long, help_heading = HEADING, value_name = "DURATION", value_parser = parse_duration)]
    #[arg(help = format!("What each key after the first adds to the time of a batch [default: {}]", show(USUAL_KEY_TIME)))]
    key_time: Option<Duration>,
}

/// `None` if requests never wait.
#[derive(Clone, Copy)]
struct Threads(Option<u32>);

impl ServerFlags {
    /// The default setup, with the servers that these flags and `cluster` give.
    pub fn setup(&self, cluster: Option<&ClusterFacts>) -> Outcome<Setup> {
        let (servers, replicas) = self.servers_and_replicas(cluster)?;
        let time = self.server_time.unwrap_or(USUAL_SERVER_TIME);
        let thread_time = self.thread_time.or(self.server_time).unwrap_or(USUAL_THREAD_TIME);
        let key_time = self.key_time.unwrap_or(USUAL_KEY_TIME);
        if time.max(key_time) > Duration::from_secs(1) {
            return Err(Failure::bad_input("--server-time and --key-time must be at most 1s"));
        }
        if thread_time > time {
            return Err(Failure::bad_input(
                "--thread-time is a part of --server-time, and cannot be longer",
            ));
        }
        Ok(Setup {
            servers,
            replicas,
            server_time: Some(time),
            server_threads: self.server_threads.map_or(Some(USUAL_SERVER_THREADS), |given| given.0),
            thread_time: (thread_time != time).then_some(thread_time),
            key_time: (!key_time.is_zero()).then_some(key_time),
            ..Setup::default()
        })
    }

    fn servers_and_replicas(&self, cluster: Option<&ClusterFacts>) -> Outcome<(usize, usize)> {
        let servers = self.servers.unwrap_or(USUAL_SERVERS);
        let replicas = self.replicas.unwrap_or(servers.min(USUAL_SERVERS));
        match cluster {
            Some(_) if self.servers.or(self.replicas).is_some() => Err(Failure::bad_input(
                "--servers and --replicas describe the run's own servers; on a cluster, choose a --store",
            )),
            Some(cluster) => Ok((cluster.nodes.len(), cluster.replicas)),
            None if replicas > servers => Err(Failure::bad_input(format_args!(
                "--replicas is {replicas}, with only {servers} --servers"
            ))),
            None => Ok((servers, replicas)),
        }
    }
}

fn server_count() -> impl TypedValueParser<Value = usize> {
    clap::value_parser!(u64).range(1..=MOST_SERVERS).map(|count| count as usize)
}

fn parse_threads(text: &str) -> Result<Threads, String> {
    match text.parse() {
        Ok(count @ 1..=MOST_THREADS) => Ok(Threads(Some(count))),
        _ if text.eq_ignore_ascii_case("unlimited") => Ok(Threads(None)),
        _ => Err(format!("give a number from 1 to {MOST_THREADS}, or unlimited")),
    }
}

fn show(time: Duration) -> String {
    format!("{}us", time.as_nanos() as f64 / 1e3)
}
