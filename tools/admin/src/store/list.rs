//! `vlab store list`.

use serde_json::{Value, json};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::admin::Admin;
use voldemort_proto::{SerializerDefinition, StoreDefinition};

use super::survey::{Survey, listed};

pub async fn run(admin: &Admin, json: bool) -> Outcome {
    let survey = Survey::take(admin).await;
    let stores: Vec<_> = survey.names().iter().flat_map(|name| survey.definitions(name)).collect();
    if json {
        for (store, nodes) in &stores {
            let mut line = store_json(store);
            line["nodes"] = json!(nodes);
            output::json(&line)?;
        }
    } else if !survey.answers.is_empty() {
        let mut rows = describe_stores(stores.iter().map(|(store, _)| *store));
        let nodes = stores.iter().map(|(_, nodes)| listed(nodes));
        for (row, nodes) in rows.iter_mut().zip(["nodes".to_owned()].into_iter().chain(nodes)) {
            row.push(nodes);
        }
        output::line(output::table(&rows))?;
    }
    warn_of_disagreement(&survey);
    survey.require_all()?;
    Ok(Exit::Done)
}

fn warn_of_disagreement(survey: &Survey) {
    for name in survey.names() {
        let lacking = survey.lacking(name);
        if !lacking.is_empty() {
            tracing::warn!("store {name:?} is missing on node {}", listed(lacking));
        }
        if survey.definitions(name).len() > 1 {
            tracing::warn!("the nodes define store {name:?} in different ways");
        }
    }
    for (node, stores) in &survey.answers {
        for (name, error) in stores.unreadable() {
            tracing::warn!("node {node} has a store {name:?} that cannot be read: {error}");
        }
    }
}

/// A heading, and then a row for each store.
pub fn describe_stores<'a>(stores: impl Iterator<Item = &'a StoreDefinition>) -> Vec<Vec<String>> {
    let heading = ["store", "engine", "N", "R", "W", "routing", "keys", "values"].map(String::from);
    let rows = stores.map(|store| {
        [
            store.name.clone(),
            store.persistence.clone(),
            store.replication_factor.to_string(),
            store.required_reads.to_string(),
            store.required_writes.to_string(),
            store.strategy.to_string(),
            serializer(&store.key_serializer),
            serializer(&store.value_serializer),
        ]
    });
    [heading].into_iter().chain(rows).map(Vec::from).collect()
}

pub fn store_json(store: &StoreDefinition) -> Value {
    json!({
        "name": store.name,
        "persistence": store.persistence,
        "replicas": store.replication_factor,
        "reads": store.required_reads,
        "writes": store.required_writes,
        "routing": store.strategy.to_string(),
        "key_serializer": serializer(&store.key_serializer),
        "value_serializer": serializer(&store.value_serializer),
    })
}

fn serializer(definition: &SerializerDefinition) -> String {
    match &definition.compression {
        Some(compression) => format!("{}+{compression}", definition.kind),
        None => definition.kind.clone(),
    }
}
