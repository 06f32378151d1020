//! `vlab store add`, `delete` and `truncate`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use serde_json::json;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use voldemort_proto::admin::{
    Admin, AdminError, Hazard, NodeReport, check_delete, check_store, check_truncate,
};
use voldemort_proto::{Cluster, StoreDefinition, Stores};

use super::Settings;
use super::survey::{Survey, failure, listed};
use crate::serve::read_xml;

#[derive(clap::Args)]
pub struct AddArgs {
    /// The store's name.
    name: String,
    #[command(flatten)]
    settings: Settings,
    /// Take the settings from a file that holds one <store> element of the same name.
    #[arg(long, value_name = "FILE", conflicts_with = "settings")]
    definition: Option<PathBuf>,
    /// Leave alone the nodes that have the store already.
    #[arg(long)]
    if_missing: bool,
}

#[derive(clap::Args)]
pub struct DestroyArgs {
    /// The store's name.
    name: String,
    /// Do not ask first.
    #[arg(long, short)]
    yes: bool,
}

impl AddArgs {
    fn store(&self, cluster: &Cluster) -> Outcome<StoreDefinition> {
        let Some(path) = &self.definition else {
            return self.settings.definition(&self.name, cluster);
        };
        let store = read_xml(path, StoreDefinition::from_xml)?;
        if store.name != self.name {
            let path = path.display();
            let found = &store.name;
            let name = &self.name;
            return Err(Failure::bad_input(format!("{path} defines {found:?}, not {name:?}")));
        }
        check_store(&store, cluster).or_bad_input()?;
        Ok(store)
    }
}

/// A node that is down does not hold up the others: `--if-missing` completes the job later.
pub async fn add(admin: &Admin, cluster: &Cluster, args: AddArgs, json: bool) -> Outcome {
    let store = args.store(cluster)?;
    let name = &args.name;
    let survey = Survey::take(admin).await;
    let holders = survey.holders(name);
    let lacking = survey.lacking(name);
    if !holders.is_empty() && !args.if_missing {
        return Err(Failure::bad_input(format!(
            "store {name:?} exists on node {}; --if-missing accepts that",
            listed(holders)
        )));
    }
    let mut definitions = survey.definitions(name).into_iter();
    let other = definitions.find_map(|(theirs, nodes)| Some((differences(theirs, &store)?, nodes)));
    if let Some((differences, nodes)) = other {
        let problem = format!(
            "store {name:?} exists on node {} with other settings ({differences})",
            listed(nodes),
        );
        if !lacking.is_empty() {
            return Err(Failure::bad_input(format!(
                "{problem}; give the same, or delete it first"
            )));
        }
        tracing::warn!("{problem}; it is left as it is");
    }

    let mut results = Results::new(&holders, "exists");
    results.record(admin.only(&lacking)?.add_store(&store).await?, "added");
    if args.if_missing && !results.failures.is_empty() {
        // Another `add` may have got there between our look and our request.
        let failed: Vec<_> = results.failures.iter().map(|error| error.node).collect();
        let holders = Survey::take(&admin.only(&failed)?).await.holders(name);
        results.failures.retain(|error| !holders.contains(&error.node));
        results.done.extend(holders.iter().map(|&node| (node, "exists")));
    }
    results.failures.extend(survey.failures);
    results.print(name, json).inspect_err(|_| {
        output::note("To finish later, repeat the command with --if-missing.");
    })
}

/// The lines of XML that only one of two definitions has, once a server has tidied both.
fn differences(theirs: &StoreDefinition, ours: &StoreDefinition) -> Option<String> {
    let theirs = theirs.normalized().to_xml();
    let ours = ours.normalized().to_xml();
    let only = |one: &str, other: &str| {
        let mut unmatched: Vec<_> = other.lines().map(str::trim).collect();
        let mut own = Vec::new();
        for line in one.lines().map(str::trim) {
            match unmatched.iter().position(|&other| other == line) {
                Some(index) => drop(unmatched.remove(index)),
                None => own.push(line),
            }
        }
        if own.is_empty() { "nothing more".to_owned() } else { own.join(" ") }
    };
    (theirs != ours)
        .then(|| format!("it has {}, and this has {}", only(&theirs, &ours), only(&ours, &theirs)))
}

pub async fn delete(admin: &Admin, args: DestroyArgs, json: bool) -> Outcome {
    let (holders, mut results) = prepare(admin, &args, "Delete", check_delete).await?;
    results.record(holders.delete_store(&args.name).await, "deleted");
    results.print(&args.name, json).inspect_err(|_| output::note("To finish, repeat the command."))
}

pub async fn truncate(admin: &Admin, args: DestroyArgs, json: bool) -> Outcome {
    let (holders, mut results) =
        prepare(admin, &args, "Remove every key of", check_truncate).await?;
    results.record(holders.truncate(&args.name).await, "truncated");
    results.print(&args.name, json)
}

/// Every node must answer first, since one that kept its data would bring keys back.
async fn prepare(
    admin: &Admin,
    args: &DestroyArgs,
    verb: &str,
    check: fn(&Stores, &str) -> Result<(), Hazard>,
) -> Outcome<(Admin, Results)> {
    let name = &args.name;
    let survey = Survey::take(admin).await;
    survey.require_all().inspect_err(|_| output::note("Nothing was changed."))?;
    survey.require_store(name)?;
    survey.answers.iter().try_for_each(|(_, stores)| check(stores, name)).or_bad_input()?;
    let holders = admin.only(&survey.holders(name))?;
    if !args.yes {
        let nodes = listed(holders.nodes().iter().map(|node| node.address()));
        confirm(&format!("{verb} store {name:?} on {nodes}?"))?;
    }
    Ok((holders, Results::new(&survey.lacking(name), "absent")))
}

fn confirm(question: &str) -> Outcome<()> {
    if !io::stdin().is_terminal() {
        return Err(Failure::bad_input("this destroys data: pass --yes, or run it in a terminal"));
    }
    output::note(format_args!("{question} This cannot be undone. [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::bad_input("not confirmed; nothing was changed")),
    }
}

/// What became of a change on each node.
struct Results {
    done: BTreeMap<u16, &'static str>,
    failures: Vec<AdminError>,
}

impl Results {
    fn new(left_alone: &[u16], why: &'static str) -> Self {
        Self { done: left_alone.iter().map(|&node| (node, why)).collect(), failures: Vec::new() }
    }

    fn record(&mut self, reports: Vec<NodeReport>, success: &'static str) {
        for report in reports {
            match report.outcome {
                Ok(()) => drop(self.done.insert(report.node, success)),
                Err(error) => self.failures.push(error),
            }
        }
    }

    fn print(self, store: &str, json: bool) -> Outcome {
        let mut lines: BTreeMap<_, _> =
            self.done.into_iter().map(|(node, result)| (node, (result, None))).collect();
        for error in &self.failures {
            let result = if error.may_have_applied() { "unknown" } else { "failed" };
            lines.insert(error.node, (result, Some(error.cause.to_string())));
        }
        let printed = lines.into_iter().try_for_each(|(node, (result, error))| {
            if json {
                output::json(
                    &json!({"node": node, "store": store, "result": result, "error": error}),
                )
            } else {
                output::line(format_args!("node {node}: {result}"))
            }
        });
        if !self.failures.is_empty() {
            return Err(failure(&self.failures));
        }
        printed?;
        Ok(Exit::Done)
    }
}
