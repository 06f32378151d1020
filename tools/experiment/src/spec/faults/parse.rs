//! Reading one line of the timetable, such as `at 30s crash client 4 for 10s`.

use std::error::Error;
use std::str::FromStr;
use std::time::Duration;

use delay_proxy::model::{self, Words, parse_duration};
use passive_client::run::FaultAction;

use super::{Fault, Kind, NamedFaultAction, Repeat, Target};

const VERBS: &str = "corrupt, add edge, remove edge, rewire, lose, hold, freeze, cut, stall, blackhole, reset, skew or crash";
const MOST_STRIKES: u32 = 10_000;

type Parsed<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn flag(words: &mut Words, name: &str) -> bool {
    words.find(|word| word == name).is_some()
}

fn id<T: FromStr>(words: &mut Words, name: &str) -> Parsed<Option<T>> {
    let parse = |text: String| text.parse().map_err(|_| format!("`{text}` is no {name}'s number"));
    Ok(words.value(name)?.map(parse).transpose()?)
}

fn share(words: &mut Words) -> Parsed<f64> {
    let word = words.find(|word| word.ends_with('%'));
    let percent = word.and_then(|word| word.strip_suffix('%')?.parse::<f64>().ok());
    let percent = percent.filter(|&percent| percent > 0.0 && percent <= 100.0);
    Ok(percent.ok_or("give a share above 0% and up to 100%, such as 5%")? / 100.0)
}

fn server(words: &mut Words) -> Parsed<Option<Target>> {
    match id(words, "node")? {
        Some(node) => Ok(Some(Target::Node(node))),
        None => Ok(id(words, "monitor")?.map(Target::Monitor)),
    }
}

fn process(words: &mut Words) -> Parsed<Target> {
    let targets = [Target::Client, Target::Machine, Target::Proxy];
    for (name, target) in ["client", "machine", "proxy"].into_iter().zip(targets) {
        if let Some(id) = id(words, name)? {
            return Ok(target(id));
        }
    }
    let found = server(words)?.or_else(|| flag(words, "detector").then_some(Target::Detector));
    Ok(found.ok_or("name a client, machine, proxy, monitor or node, or the detector")?)
}

/// Takes out the names of nodes, which may be any word, also one of ours.
fn take_names(tokens: &mut Vec<String>) -> Parsed<Vec<String>> {
    let names_after = |pair: &[String]| match (&*pair[0], &*pair[1]) {
        ("corrupt", "node") => Some(1),
        ("add" | "remove", "edge") => Some(2),
        _ => None,
    };
    let found =
        tokens.windows(2).enumerate().find_map(|(at, pair)| Some((at + 2, names_after(pair)?)));
    let Some((first, count)) = found else { return Ok(Vec::new()) };
    if first + count > tokens.len() {
        return Err(if count == 1 { "name the node" } else { "name both ends of the edge" }.into());
    }
    Ok(tokens.drain(first - 1..first + count).skip(1).collect())
}

/// Takes out a count and its `unit`, as in `20 times` or `1 node`.
fn take_count(tokens: &mut Vec<String>, unit: &str) -> Parsed<Option<u32>> {
    let is_unit = |word: &String| word.strip_suffix('s').unwrap_or(word) == unit;
    let Some(at) = tokens.iter().skip(1).position(is_unit) else { return Ok(None) };
    let count = tokens[at].parse().ok().filter(|&count| count > 0);
    let count = count.ok_or_else(|| format!("`{}` is no number of {unit}s", tokens[at]))?;
    tokens.drain(at..at + 2);
    Ok(Some(count))
}

fn action(
    words: &mut Words,
    verb: &str,
    names: &[String],
    nodes: Option<u32>,
) -> Parsed<NamedFaultAction> {
    Ok(match (verb, names, nodes) {
        ("corrupt", [], Some(count)) => {
            NamedFaultAction::Drawn(FaultAction::CorruptCount(count as usize))
        }
        ("corrupt", [], None) => NamedFaultAction::Drawn(FaultAction::CorruptShare(share(words)?)),
        ("corrupt", [name], None) => NamedFaultAction::CorruptNode(name.clone()),
        ("corrupt", ..) => return Err("name one node, or give a number of nodes".into()),
        ("rewire", ..) => NamedFaultAction::Drawn(FaultAction::Rewire(share(words)?)),
        ("remove", [a, b], _) => NamedFaultAction::RemoveEdge([a.clone(), b.clone()]),
        ("add", [a, b], _) => {
            let weight = words.value("weight")?.map_or(Some(1.0), |text| text.parse::<f64>().ok());
            let weight =
                weight.filter(|weight| weight.is_finite()).ok_or("the weight must be a number")?;
            NamedFaultAction::AddEdge([a.clone(), b.clone()], weight)
        }
        _ => return Err(format!("write `{verb} edge A B`; the set of nodes stays fixed").into()),
    })
}

fn kind(words: &mut Words, verb: &str) -> Parsed<Kind> {
    Ok(match verb {
        "lose" => Kind::Writes { share: share(words)?, held_by: None, node: id(words, "node")? },
        "hold" => {
            let held_by = Some(words.duration("by")?.ok_or("say how late, such as `by 2s`")?);
            Kind::Writes { share: share(words)?, held_by, node: id(words, "node")? }
        }
        "freeze" => Kind::Freeze { node: id(words, "node")?.ok_or("name a node")? },
        "cut" | "stall" | "blackhole" | "reset" => {
            Kind::Link { fault: verb.parse()?, to: server(words)?, machine: id(words, "machine")? }
        }
        "skew" => {
            let by = words.value("by")?.ok_or("say how far, such as `by -2s`")?;
            let (sign, size) = by.strip_prefix('-').map_or((1, by.as_str()), |size| (-1, size));
            let micros = sign * parse_duration(size)?.as_micros() as i64;
            Kind::Skew { machine: id(words, "machine")?.ok_or("name a machine")?, micros }
        }
        "crash" => {
            let target = process(words)?;
            Kind::Crash { target, empty: matches!(target, Target::Node(_)) && flag(words, "empty") }
        }
        _ => return Err(format!("after the time comes {VERBS}").into()),
    })
}

fn fault(text: &str) -> Parsed<Fault> {
    let quoted = shlex::split(text).filter(|_| text.contains(['"', '\'']));
    let plain = || text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let text = if quoted.is_some() { text.trim().to_owned() } else { plain().join(" ") };
    let mut tokens = quoted.unwrap_or_else(plain);
    let names = take_names(&mut tokens)?;
    let times = take_count(&mut tokens, "time")?;
    let corrupts = tokens.iter().any(|word| word == "corrupt");
    let nodes = if corrupts { take_count(&mut tokens, "node")? } else { None };

    let line = tokens.join(" ");
    let after_converged = line.strip_prefix("at ").unwrap_or(&line).strip_prefix("converged");
    let waits = after_converged.is_some() || line.starts_with("every");
    let mut words = Words::new(after_converged.unwrap_or(&line));
    let at = if waits { Duration::ZERO } else { words.time()? };
    let repeat = match (words.duration("every")?, times) {
        (Some(Duration::ZERO), _) => return Err("`every` needs a time above zero".into()),
        (Some(_), Some(_)) => {
            return Err(
                "with `every`, say how long, such as `for 10m`, and not how many times".into()
            );
        }
        (Some(period), None) => Repeat::Every(period),
        (None, times) => Repeat::Times(times.unwrap_or(1)),
    };
    let verb = words.first().ok_or_else(|| format!("give a time and then {VERBS}"))?;
    let kind = match &*verb {
        "corrupt" | "add" | "remove" | "rewire" => {
            Kind::OnGraph(action(&mut words, &verb, &names, nodes)?)
        }
        _ => kind(&mut words, &verb)?,
    };
    let lasts = match kind {
        Kind::OnGraph(_) => matches!(repeat, Repeat::Every(_)),
        _ if waits || repeat != Repeat::Times(1) || !names.is_empty() || nodes.is_some() => {
            return Err(format!("`{verb}` needs a time such as `at 30s`, and happens once").into());
        }
        _ => !matches!(kind, Kind::Link { fault: model::Fault::Reset, .. }),
    };
    let mut lasting = Duration::ZERO;
    if lasts {
        let given = words.duration("for")?.filter(|time| !time.is_zero());
        lasting = given.ok_or("say how long, such as `for 10s`")?;
    }
    if let Some(word) = words.first() {
        let hint = if names.is_empty() { "" } else { "; put a name with spaces in quotes" };
        return Err(format!("`{word}` has no place in this `{verb}`{hint}").into());
    }
    let fault = Fault { text, verb, waits, at, repeat, lasting, kind };
    if fault.strike_count() > MOST_STRIKES {
        return Err(format!("one fault strikes at most {MOST_STRIKES} times").into());
    }
    Ok(fault)
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fault(text).map_err(|error| error.to_string())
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
    fn a_strike_can_wait_and_repeat() {
        let read = |text: &str| {
            let fault: Fault = text.parse().unwrap();
            (fault.waits, fault.strike_count(), fault.action().unwrap().clone())
        };
        let share = NamedFaultAction::Drawn(FaultAction::CorruptShare(0.05));
        assert_eq!(read("at converged corrupt 5% 20 times"), (true, 20, share.clone()));
        assert_eq!(read("every 5s corrupt 5 % for 10m"), (true, 120, share.clone()));
        assert_eq!(read("at 1m every 4s corrupt 5% for 10s"), (false, 3, share));
        assert_eq!(
            read("at 1s corrupt 1 node"),
            (false, 1, NamedFaultAction::Drawn(FaultAction::CorruptCount(1)))
        );
    }

    #[test]
    fn any_text_can_name_a_node() {
        let names = [
            ("times", "times"),
            ("5", "5"),
            ("O'Brien", "O'Brien"),
            ("\"New  York\"", "New  York"),
        ];
        for (written, name) in names {
            let fault: Fault =
                format!("at converged add edge s {written} weight 2").parse().unwrap();
            assert_eq!(
                fault.action(),
                Some(&NamedFaultAction::AddEdge(["s".into(), name.into()], 2.0))
            );
            assert_eq!(fault.to_string().parse(), Ok(fault));
        }
    }

    #[test]
    fn each_mistake_is_named() {
        let mistakes = [
            ("at 5s", "give a time"),
            ("at 5 corrupt 1%", "`5` is not a duration"),
            ("at 5s explode", "corrupt, add edge"),
            ("at converged cut for 1s", "needs a time"),
            ("at 5s corrupt node New York", "in quotes"),
            ("at 5s remove edge a", "both ends"),
            ("at 5s remove node a", "nodes stays fixed"),
            ("at 5s add edge a b weight inf", "weight"),
            ("at 5s corrupt 1% 0 times", "no number of times"),
            ("every 5s corrupt 1%", "how long"),
            ("every 1ms corrupt 1% for 1h", "at most 10000"),
            ("at 5s corrupt 101%", "share"),
            ("at 5s corrupt NaN%", "share"),
            ("at 5s corrupt 1% for 2s", "`for` has no place"),
            ("at 5s crash client 1", "how long"),
            ("at 5s crash client -1 for 1s", "`-1` is no client"),
            ("at 5s crash client 1 empty for 1s", "`empty` has no place"),
            ("at 5s cut node 1 node 2 for 1s", "`node` has no place"),
            ("at 500y cut for 1s", "longer than ten years"),
        ];
        for (text, complaint) in mistakes {
            let error = text.parse::<Fault>().unwrap_err();
            assert!(error.contains(complaint), "{text}: {error}");
        }
    }

    proptest! {
        #[test]
        fn what_is_accepted_reads_back_the_same(
            text in "(at )?([0-9]s|converged|every 1s) (corrupt|add|remove edge|rewire|lose|hold|cut|skew|crash|freeze)( (for 2s|2 times|nodes|edge|'|by -?1s|node [0-9]|machine 0|5%|empty|detector|for|%)){0,4}",
        ) {
            if let Ok(fault) = text.parse::<Fault>() {
                prop_assert_eq!(fault.to_string().parse::<Fault>(), Ok(fault));
            }
        }
    }
}
