//! `--vary`: one set of flags for each combination of the values that it lists.
//!
//! Each set is parsed as a command line of its own, so any flag of a run can vary, with the checks
//! and the messages that it always has.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use vlab_console::connect::{ClusterArgs, StoreArg};
use vlab_console::exit::{Failure, Outcome};
use vlab_experiment::spec::RunFlags;
use vlab_launch::sweep::Plan;

/// They say where or how the runs are made, and hold for all of them.
const FIXED: &[&str] = &["bootstrap", "node-addr", "keep", "watch"];

const HELP: &str = "Run with each of these values of a flag, named without its dashes: \
    --vary rtt 2ms/5ms 2ms/50ms. Repeat it for all combinations. A switch takes on and off, and \
    the value `default` leaves a flag out";

/// The flags that can differ from case to case.
#[derive(Clone, Args)]
#[command(about = None, long_about = None)]
pub struct CaseFlags {
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten, next_help_heading = "The cluster (without --bootstrap, a stand-in)")]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub store: StoreArg,
}

impl CaseFlags {
    /// A command of these flags alone. Settings on the struct would reach `vlab run` too.
    fn command() -> Command {
        Self::augment_args(Command::new("run").no_binary_name(true).disable_help_flag(true))
    }
}

/// A flag without its dashes, and its value unless it is a switch.
pub type Typed = (String, Option<String>);

/// The lists of `--vary`, and the other flags of a case as they were typed.
pub struct Vary {
    lists: Vec<Vec<String>>,
    given: Vec<Typed>,
}

pub struct Combination {
    /// Each varied flag and its value, as `--vary` lists them.
    pub varied: Vec<(String, String)>,
    pub typed: Vec<Typed>,
    pub flags: CaseFlags,
}

/// One value of one `--vary`.
#[derive(Clone)]
struct Choice {
    listed: (String, String),
    /// `None` if the flag is left out.
    typed: Option<Typed>,
}

impl Vary {
    pub fn is_given(&self) -> bool {
        !self.lists.is_empty()
    }

    /// The last list varies fastest. `given` are the flags as the command line itself has them.
    pub fn combinations(&self, given: &CaseFlags) -> Outcome<Vec<Combination>> {
        if !self.is_given() {
            return Ok(vec![Combination {
                varied: Vec::new(),
                typed: self.given.clone(),
                flags: given.clone(),
            }]);
        }
        let mut command = CaseFlags::command();
        let mut combinations: Vec<Vec<Choice>> = vec![Vec::new()];
        for list in &self.lists {
            let choices = self
                .choices(&command, list)
                .map_err(|why| Failure::bad_input(format_args!("--vary {}: {why}", list[0])))?;
            Plan::check_size((combinations.len() * choices.len()) as u64)?;
            let extend = |chosen: &Vec<Choice>| -> Vec<Vec<Choice>> {
                choices
                    .iter()
                    .map(|choice| [&chosen[..], std::slice::from_ref(choice)].concat())
                    .collect()
            };
            combinations = combinations.iter().flat_map(extend).collect();
        }
        combinations.into_iter().map(|chosen| self.parse(&mut command, chosen)).collect()
    }

    fn choices(&self, command: &Command, list: &[String]) -> Result<Vec<Choice>, String> {
        let (flag, values) = list.split_first().ok_or("name a flag")?;
        let can_vary = |arg: &&Arg| arg.get_long().is_some_and(|long| !FIXED.contains(&long));
        let variable = || command.get_arguments().filter(can_vary);
        let Some(arg) = variable().find(|arg| arg.get_long() == Some(flag)) else {
            let names: Vec<_> = variable().filter_map(Arg::get_long).collect();
            return Err(format!(
                "that is not a flag that describes a run; these are: {}",
                names.join(", ")
            ));
        };
        if values.is_empty() {
            return Err("list its values after the flag's name".to_owned());
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(value) = values.iter().find(|&value| !seen.insert(value)) {
            return Err(format!("it lists `{value}` twice"));
        }
        let is_repeatable = matches!(arg.get_action(), ArgAction::Append);
        let mentions = self.lists.iter().filter(|list| list[0] == *flag).count()
            + self.given.iter().filter(|(given, _)| given == flag).count();
        if mentions > 1 && !is_repeatable {
            return Err(format!(
                "--{flag} is given or varied a second time; list all its values in one --vary"
            ));
        }

        let is_switch = !arg.get_action().takes_values();
        let choice = |value: &String| {
            let typed = match value.to_lowercase().as_str() {
                "default" => None,
                "none" if is_repeatable => None,
                "off" | "false" | "no" if is_switch => None,
                "on" | "true" | "yes" if is_switch => Some((flag.clone(), None)),
                _ if is_switch => return Err(format!("a switch is on or off, not `{value}`")),
                _ => Some((flag.clone(), Some(value.clone()))),
            };
            Ok(Choice { listed: (flag.clone(), value.clone()), typed })
        };
        values.iter().map(choice).collect()
    }

    fn parse(&self, command: &mut Command, chosen: Vec<Choice>) -> Outcome<Combination> {
        let mut varied = Vec::new();
        let mut typed = self.given.clone();
        for choice in chosen {
            varied.push(choice.listed);
            typed.extend(choice.typed);
        }
        let words = typed.iter().map(|(flag, value)| match value {
            Some(value) => format!("--{flag}={value}"),
            None => format!("--{flag}"),
        });
        let matches = command.try_get_matches_from_mut(words);
        let flags =
            matches.and_then(|matches| CaseFlags::from_arg_matches(&matches)).map_err(|error| {
                let text = error.to_string();
                let cause = text.split("\nUsage:").next().unwrap_or_default();
                let cause: Vec<_> = cause.split_whitespace().skip(1).collect();
                Failure::bad_input(format_args!("--vary: {}", cause.join(" ")))
            })?;
        Ok(Combination { varied, typed, flags })
    }
}

impl Args for Vary {
    fn augment_args(command: Command) -> Command {
        let vary = Arg::new("vary").long("vary").help(HELP).help_heading(super::SWEEPS);
        command.arg(vary.value_names(["FLAG", "VALUE"]).num_args(1..).action(ArgAction::Append))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Vary {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let lists = matches.get_occurrences::<String>("vary").into_iter().flatten();
        let mut given = Vec::new();
        for arg in CaseFlags::command().get_arguments() {
            let id = arg.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            for value in matches.get_raw(id).into_iter().flatten() {
                let value =
                    arg.get_action().takes_values().then(|| value.to_string_lossy().into_owned());
                given.push((arg.get_long().unwrap_or(id).to_owned(), value));
            }
        }
        Ok(Self { lists: lists.map(|list| list.cloned().collect()).collect(), given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
