//! Measures this proxy beside Toxiproxy and beside no proxy at all, taking turns within one run.
//!
//! With no proxy, the echo server waits out the delay. That error is the floor which the machine
//! and the benchmark's own load set.
//!
//!     cargo bench -p delay-proxy --bench compare -- --toxiproxy PATH/toxiproxy-server

mod echo;
mod load;
mod subject;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use load::Clients;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use subject::Subject;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
struct Args {
    /// The toxiproxy-server binary.
    #[arg(long, value_name = "PATH")]
    toxiproxy: Option<PathBuf>,
    /// The API of a Toxiproxy that already runs on this host; its memory is not measured.
    #[arg(long, value_name = "IP:PORT", conflicts_with = "toxiproxy")]
    toxiproxy_api: Option<SocketAddr>,
    /// This proxy's timer.
    #[arg(long, default_value = "native")]
    timer: String,
    /// How long one turn lasts.
    #[arg(long, default_value = "1500ms", value_parser = delay_proxy::model::parse_duration)]
    turn: Duration,
    /// How many turns each proxy gets in each trial.
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u16).range(1..))]
    turns: u16,
    /// The trials to run.
    #[arg(long, value_delimiter = ',', default_value = "error,rate,bulk,hold")]
    only: Vec<Trial>,
    /// The numbers of connections in the error and rate trials.
    #[arg(long, value_delimiter = ',', default_value = "90,1")]
    connections: Vec<usize>,
    /// The delays in the error trials.
    #[arg(long, value_delimiter = ',', default_value = "5,20")]
    one_way_ms: Vec<u32>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Trial {
    Error,
    Rate,
    Bulk,
    Hold,
}

struct Bench {
    args: Args,
    /// This proxy first, and the floor last.
    subjects: Vec<Subject>,
    echo: SocketAddr,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if !args.bench {
        // `cargo test --all-targets` runs benchmarks too.
        return Ok(());
    }
    let limit = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: limit.or(Some(10_240)), maximum: limit })?;
    let mut subjects = vec![Subject::Ours { timer: args.timer.clone() }];
    subjects.extend(args.toxiproxy.clone().map(Subject::ToxiproxyBinary));
    subjects.extend(args.toxiproxy_api.map(Subject::ToxiproxyApi));
    subjects.push(Subject::Floor);
    let bench = Bench { args, subjects, echo: echo::echo_server(Duration::ZERO)? };

    let names = bench.subjects.iter().map(|subject| Ok(format!("{:>18}", subject.name()?)));
    println!("{:52}{}{:>8}", "", names.collect::<Result<String>>()?, "1st/2nd");
    let before = cpu_ticks();
    for trial in &bench.args.only {
        match trial {
            Trial::Error => {
                for &connections in &bench.args.connections {
                    bench
                        .args
                        .one_way_ms
                        .iter()
                        .try_for_each(|&millis| bench.error(connections, millis))?;
                }
            }
            Trial::Rate => {
                bench.args.connections.iter().try_for_each(|&count| bench.rate(count))?
            }
            Trial::Bulk => bench.bulk(20)?,
            Trial::Hold => bench.hold(2000, 20)?,
        }
    }
    if let Some(((stolen, all), (stolen_before, all_before))) = cpu_ticks().zip(before) {
        let share = 100.0 * (stolen - stolen_before) / (all - all_before);
        println!("A hypervisor took {share:.1}% of the CPU time; that shows in both tails.");
    }
    Ok(())
}

impl Bench {
    /// For each subject, what each of its turns gave.
    fn take_turns<T>(&self, turn: impl Fn(&Subject) -> Result<T>) -> Result<Vec<Vec<T>>> {
        let mut outcomes: Vec<Vec<T>> = self.subjects.iter().map(|_| Vec::new()).collect();
        for _ in 0..self.args.turns {
            for (subject, outcomes) in self.subjects.iter().zip(&mut outcomes) {
                outcomes.push(turn(subject)?);
            }
        }
        Ok(outcomes)
    }

    fn error(&self, connections: usize, millis: u32) -> Result<()> {
        let turns = self.take_turns(|subject| {
            let proxy = subject.start(self.echo, millis)?;
            let trips = Clients::dial(proxy.address, connections)?.run(self.args.turn)?;
            Ok((errors(&trips, millis), proxy.resident_mib()))
        })?;
        let pooled: Vec<Vec<f64>> = turns
            .iter()
            .map(|turns| turns.iter().flat_map(|(errors, _)| errors).copied().collect())
            .collect();
        let label = format!("{connections} x {millis} ms each way");
        row(&format!("{label}: error p50, ms"), 3, pooled.iter().map(|all| quantile(all, 0.5)));
        row(&format!("{label}: error p99, ms"), 3, pooled.iter().map(|all| quantile(all, 0.99)));
        row(&format!("{label}: early replies"), 0, pooled.iter().map(|all| count_early(all)));
        let resident =
            turns.iter().map(|turns| turns.iter().filter_map(|turn| turn.1).reduce(f64::max));
        row(&format!("{label}: peak resident, MiB"), 1, resident);
        Ok(())
    }

    fn rate(&self, connections: usize) -> Result<()> {
        let turns = self.take_turns(|subject| {
            let proxy = subject.start(self.echo, 0)?;
            let mut clients = Clients::dial(proxy.address, connections)?;
            let before = proxy.cpu_millis();
            let rate = clients.run(self.args.turn)?.len() as f64 / self.args.turn.as_secs_f64();
            // The CPU time covers the warm-up too.
            let requests = rate * (load::WARM_UP + self.args.turn).as_secs_f64();
            let cpu = proxy.cpu_millis().zip(before).map(|(after, before)| after - before);
            Ok([Some(rate), cpu.map(|millis| 1e3 * millis / requests)])
        })?;
        for (index, (figure, decimals)) in
            [("requests a second", 0), ("CPU per request, us", 1)].into_iter().enumerate()
        {
            let medians = turns.iter().map(|turns| {
                quantile(&turns.iter().filter_map(|turn| turn[index]).collect::<Vec<_>>(), 0.5)
            });
            row(&format!("{connections} x no delay: {figure}"), decimals, medians);
        }
        Ok(())
    }

    fn bulk(&self, millis: u32) -> Result<()> {
        let turns = self.take_turns(|subject| {
            if let Subject::Floor = subject {
                return Ok(None);
            }
            let sink = std::net::TcpListener::bind("127.0.0.1:0")?;
            let proxy = subject.start(sink.local_addr()?, millis)?;
            Ok(Some(load::stream(proxy.address, &sink, self.args.turn)? / 1e6))
        })?;
        let medians = turns
            .into_iter()
            .map(|rates| quantile(&Vec::from_iter(rates.into_iter().flatten()), 0.5));
        row(&format!("1 x {millis} ms each way: bulk, MB a second"), 0, medians);
        Ok(())
    }

    fn hold(&self, connections: usize, millis: u32) -> Result<()> {
        let mut held = Vec::new();
        let mut resident = Vec::new();
        let mut idle = Vec::new();
        for subject in &self.subjects {
            let proxy = subject.start(self.echo, millis)?;
            let mut clients = Clients::dial(proxy.address, connections)?;
            std::thread::sleep(load::WARM_UP);
            let before = proxy.cpu_millis();
            std::thread::sleep(self.args.turn);
            idle.push(proxy.cpu_millis().zip(before).map(|(after, before)| after - before));
            held.push(Some(clients.ask_once()? as f64));
            resident.push(proxy.resident_mib());
        }
        let label = format!("{connections} x {millis} ms each way");
        row(&format!("{label}: answer after idling"), 0, held);
        row(&format!("{label}: CPU while idle, ms"), 3, idle);
        row(&format!("{label}: peak resident, MiB"), 1, resident);
        Ok(())
    }
}

/// Stolen and total CPU time so far, on Linux.
fn cpu_ticks() -> Option<(f64, f64)> {
    let stat = std::fs::read_to_string("/proc/stat").ok()?;
    let ticks: Vec<f64> = stat.split_whitespace().skip(1).take(8).flat_map(str::parse).collect();
    Some((*ticks.get(7)?, ticks.iter().sum()))
}

/// Round trips less the asked delay, in milliseconds.
fn errors(trips: &[Duration], one_way_millis: u32) -> Vec<f64> {
    trips.iter().map(|trip| trip.as_secs_f64() * 1e3 - f64::from(2 * one_way_millis)).collect()
}

fn count_early(errors: &[f64]) -> Option<f64> {
    (!errors.is_empty()).then(|| errors.iter().filter(|&&error| error < 0.0).count() as f64)
}

fn quantile(values: &[f64], q: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get((q * sorted.len() as f64) as usize).copied()
}

fn row(label: &str, decimals: usize, values: impl IntoIterator<Item = Option<f64>>) {
    let values: Vec<_> = values.into_iter().collect();
    let cell =
        |value: &Option<f64>| value.map_or(format!("{:>18}", "-"), |v| format!("{v:18.decimals$}"));
    let ratio = match values[..] {
        [Some(ours), Some(peer), ..] if peer > 0.0 => format!("{:8.2}", ours / peer),
        _ => String::new(),
    };
    println!("{label:52}{}{ratio}", values.iter().map(cell).collect::<String>());
}
