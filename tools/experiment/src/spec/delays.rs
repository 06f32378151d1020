//! The round trips that a run adds between its machines and the servers.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use delay_proxy::model::{Conditions, Delay};
use serde::{Deserialize, Serialize};
use serde_json::json;

const FILE: &str = "file:";

/// `FAR` or `NEAR/FAR`, as typed and as understood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rtt {
    text: String,
    near: Delay,
    far: Delay,
    #[serde(skip)]
    is_unknown: bool,
}

impl Rtt {
    /// As a result records it. It reads no file: `samples` stand for those that `text` names, and
    /// without them the delays are unknown.
    pub fn recorded(text: &str, samples: Option<&str>) -> Result<Self, String> {
        let spelled_out = samples.unwrap_or(text);
        let is_unknown = spelled_out.contains(FILE);
        let known = if is_unknown { "none" } else { spelled_out };
        let (near, far) = known.split_once('/').unwrap_or((known, known));
        let [near, far] = [near, far].map(|it| Delay::recorded(it).map_err(|why| why.to_string()));
        Ok(Self { text: text.to_owned(), near: near?, far: far?, is_unknown })
    }

    /// Both delays, with a file's samples in place of its name.
    pub fn contents(&self) -> Option<String> {
        let spell = |delay| Some(serde_json::to_value(delay).ok()?.as_str()?.to_owned());
        let [near, far] = [&self.near, &self.far].map(spell);
        let contents = if near == far { far? } else { format!("{}/{}", near?, far?) };
        (!self.is_unknown).then_some(contents)
    }

    /// The same, if the text names a file.
    pub fn samples(&self) -> Option<String> {
        self.text.contains(FILE).then(|| self.contents())?
    }
}

impl FromStr for Rtt {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let delay = |text: &str| text.parse::<Delay>().map_err(|error| error.to_string());
        let split_at = |slash: usize| Ok((delay(&text[..slash])?, delay(&text[slash + 1..])?));
        let whole = || delay(text).map(|both| (both.clone(), both));
        let mut splits = text.match_indices('/').map(|(slash, _)| split_at(slash));
        // A slash may also belong to the path of a file of samples.
        let split = if text.contains(FILE) { splits.find(Result::is_ok) } else { splits.next() };
        let (near, far) = split.unwrap_or_else(whole)?;
        Ok(Self { text: text.to_owned(), near, far, is_unknown: false })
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
    pub fn adds_any(&self) -> bool {
        self.rtt.is_some() || self.monitor_rtt.is_some()
    }

    /// The mean round trip added to the far nodes, if it is known.
    pub fn far_mean(&self) -> Option<Duration> {
        self.rtt
            .as_ref()
            .map_or(Some(Duration::ZERO), |rtt| (!rtt.is_unknown).then(|| rtt.far.mean()))
    }

    /// The round trip to the monitors, unless it is the far one.
    pub fn departing_monitor_rtt(&self) -> Option<&Delay> {
        let far = self.rtt.as_ref().map(|rtt| rtt.far.clone()).unwrap_or_default();
        // Serde spells out a file's samples, and leaves its name aside.
        self.monitor_rtt.as_ref().filter(|&delay| json!(delay) != json!(far))
    }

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
    fn an_old_result_may_hold_a_normal_that_is_now_refused() {
        let text = "2ms/normal:10ms:20ms";
        assert!(text.parse::<Rtt>().unwrap_err().contains("lognormal"));
        assert_eq!(Rtt::recorded(text, None).unwrap().contents().unwrap(), text);
    }

    #[test]
    fn a_bad_half_is_named() {
        assert!("2ms/50".parse::<Rtt>().unwrap_err().contains("50"));
        assert!("1ms/2ms/3ms".parse::<Rtt>().is_err());
    }
}
