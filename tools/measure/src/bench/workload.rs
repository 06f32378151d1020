//! What the callers ask for, and who they are.

use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;

use crate::load::Pace;

pub const PREFIX_VARIABLE: &str = "VLAB_BENCH_PREFIX";
/// A contender keeps its keys in memory.
pub const MOST_KEYS: u64 = 10_000_000;

#[derive(clap::Args)]
pub struct Workload {
    /// Send this many requests a second, however late the answers are, and count each one's
    /// latency from when it was due [default: a closed loop, as fast as the answers come].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub rate: Option<u32>,
    /// Mix gets and puts, with this share of gets, such as 95%.
    #[arg(long, value_name = "SHARE", value_parser = parse_share, conflicts_with = "op")]
    pub reads: Option<f64>,
    /// Let all callers share all keys, and draw them: uniform, or zipf:EXPONENT such as zipf:0.99.
    /// A put then reads the version first [default: each caller goes round its own keys].
    #[arg(long)]
    pub skew: Option<Skew>,
    /// Have each put read the key's version first, as an application's put does.
    #[arg(long)]
    read_version: bool,
    /// Callers, each with one request open at a time.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub callers: u32,
    /// Keys for each caller.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub keys: u32,
    /// Bytes in a value.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=16 << 20))]
    pub value_size: u32,
    /// Decides which requests are gets, and which keys are drawn.
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

/// The chance of the k-th key falls as k to the power of minus this.
#[derive(Clone, Copy)]
pub struct Skew(pub f64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Operation {
    /// Read a value.
    Get,
    /// Write a value.
    Put,
    /// Either, by the share of --reads.
    #[value(hide = true)]
    Mix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// This client.
    Client,
    /// This client with gets coalesced.
    Coalesced,
    /// The limit: R=1, W=1 requests on bare sockets, with no pool, timeout or decoding.
    Bare,
}

pub fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// No `kind` stands for the peer.
pub fn label(kind: Option<Kind>) -> String {
    kind.map_or("peer".to_owned(), |kind| name_of(&kind))
}

impl Workload {
    pub fn pace(&self) -> Pace {
        match self.rate {
            Some(rate) => Pace::Open { rate: rate.into() },
            None => Pace::Closed { pause: Duration::ZERO },
        }
    }

    /// A caller cannot know the version of a key that others write too.
    pub fn put_reads_version(&self) -> bool {
        self.read_version || self.skew.is_some()
    }

    /// What a peer is told, each in a variable `VLAB_BENCH_NAME`. One that does not apply is empty.
    pub fn variables(&self) -> [(&'static str, String); 7] {
        let text = |number: Option<f64>| number.map(|it| it.to_string()).unwrap_or_default();
        [
            ("CALLERS", self.callers.to_string()),
            ("KEYS", self.keys.to_string()),
            ("VALUE_SIZE", self.value_size.to_string()),
            ("RATE", text(self.rate.map(f64::from))),
            ("READS", text(self.reads)),
            ("SKEW", text(self.skew.map(|Skew(exponent)| exponent))),
            ("READ_VERSION", if self.put_reads_version() { "1" } else { "" }.to_owned()),
        ]
    }
}

fn parse_share(text: &str) -> Result<f64, String> {
    match text.trim().strip_suffix('%').map(|percent| percent.trim().parse::<f64>()) {
        Some(Ok(percent @ 0.0..=100.0)) => Ok(percent / 100.0),
        _ => Err("write a share from 0% to 100%, with its percent sign".to_owned()),
    }
}

impl FromStr for Skew {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        match text.strip_prefix("zipf:").map(str::parse) {
            Some(Ok(exponent @ 0.0..=10.0)) => Ok(Self(exponent)),
            None if text == "uniform" => Ok(Self(0.0)),
            _ => Err("write uniform, or zipf:EXPONENT with an exponent from 0 to 10".to_owned()),
        }
    }
}
