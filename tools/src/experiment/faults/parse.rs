//! Reading one line of the timetable, such as `at 30s crash client 4 for 10s`.

use std::str::FromStr;
use std::time::Duration;

use delay_proxy::model;

use super::{Fault, Kind, Target};

const VERBS: &str = "corrupt, lose, hold, freeze, cut, stall, blackhole, reset, skew or crash";
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// The words after the verb. Each is taken out as it is understood, so that none is ignored.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn flag(&mut self, name: &str) -> bool {
        self.0.iter().position(|&word| word == name).map(|at| self.0.remove(at)).is_some()
    }

    fn value(&mut self, name: &str) -> Result<Option<&'a str>, String> {
        let Some(at) = self.0.iter().position(|&word| word == name) else { return Ok(None) };
        let value = *self.0.get(at + 1).ok_or_else(|| format!("`{name}` needs a value"))?;
        self.0.drain(at..=at + 1);
        Ok(Some(value))
    }

    fn id<T: FromStr>(&mut self, name: &str) -> Result<Option<T>, String> {
        let parse =
            |text: &str| text.parse().map_err(|_| format!("`{text}` is no {name}'s number"));
        self.value(name)?.map(parse).transpose()
    }

    fn share(&mut self) -> Result<f64, String> {
        let at = self.0.iter().position(|word| word.ends_with('%'));
        let percent = at.and_then(|at| self.0.remove(at).strip_suffix('%')?.parse::<f64>().ok());
        let percent = percent.filter(|&percent| percent > 0.0 && percent <= 100.0);
        Ok(percent.ok_or("give a share above 0% and up to 100%, such as 5%")? / 100.0)
    }

    fn server(&mut self) -> Result<Option<Target>, String> {
        match self.id("node")? {
            Some(node) => Ok(Some(Target::Node(node))),
            None => Ok(self.id("monitor")?.map(Target::Monitor)),
        }
    }

    fn process(&mut self) -> Result<Target, String> {
        let targets = [Target::Client, Target::Machine, Target::Proxy];
        for (name, target) in ["client", "machine", "proxy"].into_iter().zip(targets) {
            if let Some(id) = self.id(name)? {
                return Ok(target(id));
            }
        }
        let found = self.server()?.or_else(|| self.flag("detector").then_some(Target::Detector));
        Ok(found.ok_or("name a client, machine, proxy, monitor or node, or the detector")?)
    }

    fn kind(&mut self, verb: &str) -> Result<Kind, String> {
        Ok(match verb {
            "corrupt" => Kind::Corrupt { share: self.share()? },
            "lose" => Kind::Writes { share: self.share()?, held_by: None, node: self.id("node")? },
            "hold" => {
                let by = self.value("by")?.ok_or("say how late, such as `by 2s`")?;
                let held_by = Some(duration(by)?);
                Kind::Writes { share: self.share()?, held_by, node: self.id("node")? }
            }
            "freeze" => Kind::Freeze { node: self.id("node")?.ok_or("name a node")? },
            "cut" | "stall" | "blackhole" | "reset" => Kind::Link {
                fault: verb.parse().map_err(|error: model::ParseError| error.to_string())?,
                to: self.server()?,
                machine: self.id("machine")?,
            },
            "skew" => {
                let by = self.value("by")?.ok_or("say how far, such as `by -2s`")?;
                let (sign, size) = by.strip_prefix('-').map_or((1, by), |size| (-1, size));
                let micros = sign * duration(size)?.as_micros() as i64;
                Kind::Skew { machine: self.id("machine")?.ok_or("name a machine")?, micros }
            }
            "crash" => {
                let target = self.process()?;
                Kind::Crash {
                    target,
                    empty: matches!(target, Target::Node(_)) && self.flag("empty"),
                }
            }
            _ => return Err(format!("after the time comes {VERBS}")),
        })
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(time) if time <= LONGEST => Ok(time),
        Ok(_) => Err(format!("`{text}` is more than a year")),
        Err(error) => Err(format!("`{text}` is no duration such as 30s: {error}")),
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let all: Vec<_> = text.split_whitespace().collect();
        let [time, verb, rest @ ..] = all.strip_prefix(&["at"]).unwrap_or(&all) else {
            return Err(format!("give a time and then {VERBS}"));
        };
        let (at, mut words) = (duration(time)?, Words(rest.to_vec()));
        let kind = words.kind(verb)?;
        let lasting = match kind {
            Kind::Corrupt { .. } | Kind::Link { fault: model::Fault::Reset, .. } => Duration::ZERO,
            _ => {
                let lasting = words.value("for")?.map(duration).transpose()?;
                lasting.filter(|time| !time.is_zero()).ok_or("say how long, such as `for 10s`")?
            }
        };
        match words.0.first() {
            Some(word) => Err(format!("`{word}` has no place in this `{verb}`")),
            None => Ok(Self { text: all.join(" "), at, lasting, kind }),
        }
    }
}

impl TryFrom<String> for Fault {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn words_come_in_any_order() {
        let fault: Fault = "at 1.5s hold for 3s node 2 by 250ms 5%".parse().unwrap();
        let held_by = Some(Duration::from_millis(250));
        assert_eq!(fault.kind, Kind::Writes { share: 0.05, held_by, node: Some(2) });
        assert_eq!(fault.end(), Duration::from_millis(4500));
        let fault: Fault = "0s skew machine 1 by -2s for 1m".parse().unwrap();
        assert_eq!(fault.kind, Kind::Skew { machine: 1, micros: -2_000_000 });
    }

    #[test]
    fn each_mistake_is_named() {
        let mistakes = [
            ("at 5s", "give a time"),
            ("at 5 corrupt 1%", "`5` is no duration"),
            ("at 5s explode", "corrupt, lose"),
            ("at 5s corrupt 101%", "share"),
            ("at 5s corrupt NaN%", "share"),
            ("at 5s corrupt 1% for 2s", "`for` has no place"),
            ("at 5s crash client 1", "how long"),
            ("at 5s crash client -1 for 1s", "`-1` is no client"),
            ("at 5s crash client 1 empty for 1s", "`empty` has no place"),
            ("at 5s cut node 1 node 2 for 1s", "`node` has no place"),
            ("at 500y cut for 1s", "more than a year"),
        ];
        for (text, complaint) in mistakes {
            let error = text.parse::<Fault>().unwrap_err();
            assert!(error.contains(complaint), "{text}: {error}");
        }
    }

    proptest! {
        #[test]
        fn what_is_accepted_reads_back_the_same(
            text in "(at )?[0-9]s (corrupt|lose|hold|cut|skew|crash|freeze)( (for 2s|by -?1s|node [0-9]|machine 0|5%|empty|detector|for|%)){0,4}",
        ) {
            if let Ok(fault) = text.parse::<Fault>() {
                prop_assert_eq!(fault.to_string().parse::<Fault>(), Ok(fault));
            }
        }
    }
}
