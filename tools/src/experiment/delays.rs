//! The round trips that a run adds between its machines and the servers.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use delay_proxy::model::{Conditions, Delay};
use serde::{Deserialize, Serialize};

/// `FAR` or `NEAR/FAR`, as typed and as understood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rtt {
    text: String,
    near: Delay,
    far: Delay,
}

impl FromStr for Rtt {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |near: &str, far: &str| -> Result<Self, String> {
            let delay = |text: &str| text.parse::<Delay>().map_err(|error| error.to_string());
            Ok(Self { text: text.to_owned(), near: delay(near)?, far: delay(far)? })
        };
        // A slash may also belong to the path of a file of samples.
        let mut splits = text.match_indices('/').map(|(at, _)| parse(&text[..at], &text[at + 1..]));
        match splits.next() {
            Some(first) if !text.contains("file:") => first,
            first => first
                .into_iter()
                .chain(splits)
                .find(Result::is_ok)
                .unwrap_or_else(|| parse(text, text)),
        }
    }
}

impl fmt::Display for Rtt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delays {
    pub rtt: Option<Rtt>,
    pub monitor_rtt: Option<Delay>,
}

impl Delays {
    /// The shorter and the longer mean round trip to a node.
    pub fn mean_range(&self) -> (Duration, Duration) {
        let (near, far) =
            self.rtt.as_ref().map(|rtt| (rtt.near.mean(), rtt.far.mean())).unwrap_or_default();
        (near.min(far), near.max(far))
    }

    /// `nodes` are the cluster's node ids, in ascending order.
    pub fn to_node(&self, machine: u32, node: u16, nodes: &[u16]) -> Conditions {
        let is_near = nodes.get(machine as usize % nodes.len().max(1)) == Some(&node);
        let rtt = self.rtt.as_ref().map(|rtt| if is_near { &rtt.near } else { &rtt.far });
        Conditions::with_rtt(rtt.cloned().unwrap_or_default())
    }

    pub fn to_monitor(&self) -> Conditions {
        let far = self.rtt.as_ref().map(|rtt| &rtt.far);
        Conditions::with_rtt(self.monitor_rtt.as_ref().or(far).cloned().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_machine_is_near_one_node_in_turn() {
        let delays = Delays { rtt: Some("250us/50ms".parse().unwrap()), monitor_rtt: None };
        let nodes = [3, 10, 11];
        let micros = |machine| {
            nodes.map(|node| delays.to_node(machine, node, &nodes).rtt.mean().as_micros())
        };
        assert_eq!(micros(0), [250, 50_000, 50_000]);
        assert_eq!(micros(5), [50_000, 50_000, 250]);
        assert_eq!(delays.to_monitor().rtt.mean(), Duration::from_millis(50));
    }

    #[test]
    fn a_bad_half_is_named() {
        assert!("2ms/50".parse::<Rtt>().unwrap_err().contains("50"));
        assert!("1ms/2ms/3ms".parse::<Rtt>().is_err());
    }
}
