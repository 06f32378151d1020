//! Emptying and deleting a store.

use futures_util::future::join_all;

use super::connection::Connection;
use super::messages::{Request, Text, kind};
use super::{Admin, AdminError, Cause, NodeReport, check_delete, check_truncate};
use crate::{ErrorCode, Node, Stores};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Truncate,
    Delete,
}

impl Admin {
    /// Deletes a store, its data and its pending hints. A node without it answers error 3.
    ///
    /// No node is changed unless all pass [`check_delete`] and none is rebalancing.
    pub async fn delete_store(&self, name: &str) -> Vec<NodeReport> {
        self.destroy(name, Goal::Delete).await
    }

    /// Removes every key of a store, and its pending hints. A node without it answers error 1.
    ///
    /// No node is changed unless all pass [`check_truncate`] and none is rebalancing.
    pub async fn truncate(&self, name: &str) -> Vec<NodeReport> {
        self.destroy(name, Goal::Truncate).await
    }

    /// Acts on the nodes that list their stores.
    async fn destroy(&self, name: &str, goal: Goal) -> Vec<NodeReport> {
        let look = async |mut connection: Connection| {
            connection.require_settled(&self.advertised).await?;
            connection.stores().await
        };
        let mut reports = Vec::new();
        let mut lists = Vec::new();
        for report in join_all(self.nodes.iter().map(|node| self.ask(node, look))).await {
            match report.outcome {
                Ok(stores) => lists.push((report.node, stores)),
                Err(error) => reports.push(NodeReport { node: report.node, outcome: Err(error) }),
            }
        }
        let list_of = |id| lists.iter().find(|(node, _)| *node == id).map(|(_, stores)| stores);
        let answered = self.nodes.iter().filter(|node| list_of(node.id()).is_some());
        let answered: Vec<Node> = answered.cloned().collect();

        let check = if goal == Goal::Delete { check_delete } else { check_truncate };
        if let Some(hazard) = lists.iter().find_map(|(_, stores)| check(stores, name).err()) {
            let refuse = |node| self.unsent(node, Cause::Unsafe(hazard.clone()));
            reports.extend(answered.iter().map(refuse));
        } else if reports.iter().any(is_rebalancing) {
            reports.extend(answered.iter().map(|node| self.unsent(node, Cause::Rebalancing)));
        } else if lists.iter().any(|(_, stores)| has_hints(stores, name))
            && let Err(error) = self.purge_hints(&answered, name).await
        {
            let others = answered.iter().filter(|node| node.id() != error.node);
            reports.extend(others.map(|it| self.unsent(it, Cause::Spared { after: error.node })));
            reports.push(NodeReport { node: error.node, outcome: Err(error) });
        } else {
            let holds = |id| list_of(id).filter(|stores| stores.lists(name));
            let destroy = |node| self.destroy_on(node, holds(node.id()), name, goal);
            let lacks_it = |error: &AdminError| holds(error.node).is_none();
            reports.extend(self.change(&answered, destroy, lacks_it).await);
        }
        reports.sort_by_key(|report| report.node);
        reports
    }

    /// A hint that any node delivers later would bring its key back, so all go before any data.
    async fn purge_hints(&self, nodes: &[Node], name: &str) -> Result<(), AdminError> {
        let purge = async |mut connection: Connection| connection.purge_hints(name).await;
        let reports = join_all(nodes.iter().map(|node| self.ask(node, purge))).await;
        reports.into_iter().try_for_each(|report| report.outcome)
    }

    /// `stores` is the node's list, if that has the store.
    async fn destroy_on(
        &self,
        node: &Node,
        stores: Option<&Stores>,
        name: &str,
        goal: Goal,
    ) -> NodeReport {
        // A scan makes `bdb` fail in the middle of a delete, and leaves the node with half a store.
        // A truncate fails without harm and ends the scan, so it goes first.
        let is_bdb = stores.and_then(|it| it.get(name)).is_some_and(|it| it.persistence == "bdb");
        let mut outcome = Ok(());
        if goal == Goal::Truncate || is_bdb {
            outcome = self.truncate_on(node, name).await;
        }
        if goal == Goal::Delete && outcome.is_ok() {
            let delete_store = Some(Text { text: name.to_owned() });
            let request = Request { kind: kind::DELETE_STORE, delete_store, ..Request::default() };
            outcome = self.send(node, &request).await.outcome;
        }
        if let (Some(_), Err(error)) = (stores, &mut outcome)
            && denies_the_store(&error.cause)
        {
            error.cause = Cause::HalfDeleted;
        }
        NodeReport { node: node.id(), outcome }
    }

    async fn truncate_on(&self, node: &Node, name: &str) -> Result<(), AdminError> {
        let truncate = Some(Text { text: name.to_owned() });
        let request = Request { kind: kind::TRUNCATE, truncate, ..Request::default() };
        match self.send(node, &request).await.outcome {
            // This is how it fails during a scan, which it has thereby ended.
            Err(AdminError { cause: Cause::Closed, .. }) => self.send(node, &request).await.outcome,
            outcome => outcome,
        }
    }
}

fn is_rebalancing(report: &NodeReport) -> bool {
    matches!(report.outcome, Err(AdminError { cause: Cause::Rebalancing, .. }))
}

fn has_hints(stores: &Stores, name: &str) -> bool {
    stores
        .get(name)
        .is_some_and(|store| store.hinted_handoff.is_some() && store.view_of().is_none())
}

fn denies_the_store(cause: &Cause) -> bool {
    match cause {
        Cause::Refused { code: ErrorCode::OPERATION_FAILED, .. } => true,
        // This code stands for much else.
        Cause::Refused { code: ErrorCode::GENERAL, message } => {
            message.starts_with("No store named")
        }
        _ => false,
    }
}
