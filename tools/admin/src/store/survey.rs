//! Which node has which store. Each keeps a list of its own, and they can disagree.

use std::collections::BTreeSet;

use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::admin::{Admin, AdminError, Cause, Hazard};
use voldemort_proto::{ServerState, StoreDefinition, Stores};

pub struct Survey {
    pub answers: Vec<(u16, Stores)>,
    pub failures: Vec<AdminError>,
}

impl Survey {
    pub async fn take(admin: &Admin) -> Self {
        let mut survey = Self { answers: Vec::new(), failures: Vec::new() };
        for report in admin.stores().await {
            match report.outcome {
                Ok(stores) => survey.answers.push((report.node, stores)),
                Err(error) => survey.failures.push(error),
            }
        }
        survey
    }

    /// The nodes that list `name`, even with a definition that cannot be read.
    pub fn holders(&self, name: &str) -> Vec<u16> {
        let holders = self.answers.iter().filter(|(_, stores)| names(stores).any(|it| it == name));
        holders.map(|(node, _)| *node).collect()
    }

    /// The nodes that answered and do not list `name`.
    pub fn lacking(&self, name: &str) -> Vec<u16> {
        let holders = self.holders(name);
        self.answers.iter().map(|(node, _)| *node).filter(|node| !holders.contains(node)).collect()
    }

    /// Each definition of `name`, with the nodes that give it.
    pub fn definitions(&self, name: &str) -> Vec<(&StoreDefinition, Vec<u16>)> {
        let mut groups: Vec<(&StoreDefinition, Vec<u16>)> = Vec::new();
        for (node, stores) in &self.answers {
            let Some(store) = stores.get(name) else { continue };
            match groups.iter_mut().find(|(known, _)| *known == store) {
                Some((_, nodes)) => nodes.push(*node),
                None => groups.push((store, vec![*node])),
            }
        }
        groups
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.answers.iter().flat_map(|(_, stores)| names(stores)).collect()
    }

    /// Fails unless every node answered.
    pub fn require_all(&self) -> Outcome<()> {
        if self.failures.is_empty() { Ok(()) } else { Err(failure(&self.failures)) }
    }

    /// The definition of a store whose data is to be read or written on every node.
    pub fn store_with_data(&self, name: &str) -> Outcome<&StoreDefinition> {
        self.require_all()?;
        self.require_store(name)?;
        let Some(&(store, _)) = self.definitions(name).first() else {
            return Err(Failure::failed(format!(
                "the definition of store {name:?} cannot be read"
            )));
        };
        match store.view_of().map(str::to_owned) {
            Some(target) => Err(Failure::bad_input(Hazard::View { view: name.to_owned(), target })),
            None => Ok(store),
        }
    }

    /// Fails unless some node has the store.
    pub fn require_store(&self, name: &str) -> Outcome<()> {
        let names = self.names();
        if names.contains(name) {
            return Ok(());
        }
        self.require_all()?;
        let known = if names.is_empty() { "none".to_owned() } else { listed(names) };
        Err(Failure::bad_input(format!("there is no store {name:?}; the stores are: {known}")))
    }
}

/// A node that does not answer is left for the command itself to report.
pub async fn refuse_rebalance(admin: &Admin) -> Outcome<()> {
    let states = admin.states().await;
    match states.iter().find(|report| matches!(report.outcome, Ok(ServerState::Rebalancing))) {
        Some(report) => {
            Err(Failure::failed(format!("node {}: {}", report.node, Cause::Rebalancing)))
        }
        None => Ok(()),
    }
}

fn names(stores: &Stores) -> impl Iterator<Item = &str> {
    let unreadable = stores.unreadable().iter().map(|(name, _)| name);
    stores.iter().map(|store| &store.name).chain(unreadable).map(String::as_str)
}

pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The nodes' errors on one line, with the flags that get round an unreachable node.
pub fn failure(errors: &[AdminError]) -> Failure {
    let mut text = errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ");
    if errors.iter().any(|error| matches!(error.cause, Cause::Unreachable(_))) {
        text += ". Give a node's real address with --node-addr ID=HOST[:PORT], \
                 or name the nodes to act on with --node";
    }
    Failure::failed(text)
}
