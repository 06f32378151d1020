//! Delays, faults and the timetable, from the TOML file and the flags.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::{Args, Failure};
use crate::Error;
use crate::model::{Bandwidth, Change, Conditions, Delay, Event, Fault, ParseError};

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Settings {
    pub seed: Option<u64>,
    pub events: Vec<Event>,
    /// Later changes win, and those for one node win over those for all.
    every_node: Vec<Change>,
    per_node: Vec<(String, Change)>,
}

impl Settings {
    pub fn gather(args: &Args) -> Result<Self, Failure> {
        let file = args.config.as_deref().map(|path| {
            Self::read(path)
                .map_err(|why| Failure::bad_input(format_args!("{}: {why}", path.display())))
        });
        let mut settings = file.transpose()?.unwrap_or_default();
        settings.seed = args.seed.or(settings.seed);
        settings.events.extend(args.at.iter().cloned());
        settings.every_node.push(args.every_node.change());
        settings.per_node.extend(args.per_node().map(|(node, change)| (node.to_owned(), change)));

        let mut changes =
            settings.every_node.iter().chain(settings.per_node.iter().map(|(_, c)| c));
        if changes.any(|change| change.fault == Some(Fault::Reset)) {
            let why = "a reset needs a moment: plan it, like --at '30s reset', or use `ctl reset`";
            return Err(Failure::bad_input(why));
        }
        Ok(settings)
    }

    /// Refuses a setting for a link that is not among `known`.
    pub fn check_names(&self, known: &[String]) -> Result<(), Error> {
        let planned = self.events.iter().filter_map(|event| event.link.as_ref());
        let mut named = self.per_node.iter().map(|(name, _)| name).chain(planned);
        match named.find(|name| !known.contains(name)) {
            Some(name) => Err(Error::UnknownLink { name: name.clone(), known: known.to_vec() }),
            None => Ok(()),
        }
    }

    pub fn conditions(&self, link: &str) -> Conditions {
        let own = self.per_node.iter().filter(|(name, _)| name == link).map(|(_, change)| change);
        let mut conditions = Conditions::default();
        self.every_node.iter().chain(own).for_each(|change| conditions.apply(change));
        conditions
    }

    fn read(path: &Path) -> Result<Self, String> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_string(&mut text))
            .map_err(|error| error.to_string())?;
        if text.len() as u64 > LARGEST_FILE {
            return Err(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
        }
        let file: TopLevel =
            toml::from_str(&text).map_err(|error| error.to_string().trim_end().to_owned())?;
        let source = Source { text: &text, folder: path.parent().unwrap_or(Path::new("")) };
        let TopLevel { seed, timetable, node, rtt, up, down, bandwidth, fault } = file;
        let per_node = node.into_iter().map(|(name, table)| Ok((name, source.change(table)?)));
        let events = timetable.iter().map(|event| source.parse("timetable", event, Event::parse));
        Ok(Self {
            seed,
            events: events.collect::<Result<_, _>>()?,
            every_node: vec![source.change(Table { rtt, up, down, bandwidth, fault })?],
            per_node: per_node.collect::<Result<_, String>>()?,
        })
    }
}

/// It repeats the fields of [`Table`], since serde cannot both flatten and refuse unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopLevel {
    seed: Option<u64>,
    rtt: Option<Spanned<String>>,
    up: Option<Spanned<String>>,
    down: Option<Spanned<String>>,
    bandwidth: Option<Bandwidth>,
    fault: Option<Fault>,
    #[serde(default)]
    timetable: Vec<Spanned<String>>,
    #[serde(default)]
    node: BTreeMap<String, Table>,
}

/// Delays stay text at first: a file that one names is looked for beside the TOML file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    rtt: Option<Spanned<String>>,
    up: Option<Spanned<String>>,
    down: Option<Spanned<String>>,
    bandwidth: Option<Bandwidth>,
    fault: Option<Fault>,
}

struct Source<'a> {
    text: &'a str,
    folder: &'a Path,
}

impl Source<'_> {
    fn parse<T>(
        &self,
        key: &str,
        value: &Spanned<String>,
        parse: fn(&str, &Path) -> Result<T, ParseError>,
    ) -> Result<T, String> {
        parse(value.get_ref(), self.folder).map_err(|why| {
            let line = 1 + self.text[..value.span().start].matches('\n').count();
            format!("line {line}: {key}: {why}")
        })
    }

    fn change(&self, table: Table) -> Result<Change, String> {
        let delay = |key, value: Option<Spanned<String>>| {
            value.map(|value| self.parse(key, &value, Delay::parse)).transpose()
        };
        Ok(Change {
            rtt: delay("rtt", table.rtt)?,
            up: delay("up", table.up)?,
            down: delay("down", table.down)?,
            bandwidth: table.bandwidth,
            fault: table.fault,
        })
    }
}
