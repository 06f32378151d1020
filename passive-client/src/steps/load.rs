//! Writing a run into the store.

use std::sync::Arc;

use bytes::Bytes;
use passive_program::Value;
use prost::Message;

use crate::error::RunError;
use crate::records::packed::{Packing, Paging, fitting};
use crate::records::{
    CHUNK_BYTES, Command, Condition, Journal, Manifest, RUN_LIST, Share, Slot, Version, Writer,
    check_id, encode_instance, list_entry, to_json,
};
use crate::spec::{RunSpec, Start};
use crate::store::{ControlStore, Lab, Need, in_parallel};
use crate::{Graph, NodeId, ProgramError, Registry};

pub async fn create(
    lab: &Lab,
    registry: &Registry,
    id: &str,
    spec: RunSpec,
    graph: &Graph,
    owners: &[u32],
    labels: &[u8],
) -> Result<ControlStore, RunError> {
    let program = &spec.prepare(registry)?;
    spec.validate(lab.replica_count())?;
    check_id(id)?;
    if owners.len() != graph.node_count() || owners.iter().any(|&c| c >= spec.clients) {
        let reason = format!("each node needs one of the {} clients", spec.clients);
        return Err(RunError::Settings(reason));
    }
    let conditions = Condition::all_of(&spec, program, graph).map_err(RunError::GraphRefused)?;
    let mut manifest = Manifest::new(spec, program, graph, owners, labels, lab.env.unix_time());
    manifest.conditions = conditions;
    let control = ControlStore::new(lab, id, manifest);
    let key = control.keys.manifest();
    // Asking all replicas finds a node that is down while there is nothing to clean up.
    if lab.replicas.read(key.clone(), Need::All).await?.newest().is_some() {
        return Err(RunError::RunExists(id.to_owned()));
    }
    lab.replicas.write(&RUN_LIST, &list_entry(id)?, Need::All).await?;
    let manifest = to_json(&key, &*control.manifest)?;
    claim_id(&control, &manifest).await?;
    write(&control, key, manifest).await?;
    Ok(control)
}

/// Rivals write the same version of the manifest, and the key's first replica takes only one.
async fn claim_id(control: &ControlStore, manifest: &Bytes) -> Result<(), RunError> {
    let key = control.keys.manifest();
    let version = Writer::new(0).fresh(&key, manifest.clone())?;
    let store = control.replicas().store();
    let first = store.replica(store.replicas(&key)[0]);
    let mut retry = control.lab.brief_retry();
    let mut may_be_ours = false;
    loop {
        match first.put(key.clone(), version.clone()).await {
            Ok(()) => return Ok(()),
            Err(error) if error.is_obsolete() => break,
            Err(error) => retry.endure(error.into()).await?,
        }
        // A put that failed may have landed all the same.
        may_be_ours = true;
    }
    if may_be_ours && first.get(key).await?.iter().any(|held| held.value == manifest) {
        return Ok(());
    }
    Err(RunError::RunExists(control.id.to_string()))
}

/// Takes back what [`create`] wrote, so that bad input leaves nothing behind.
async fn refuse(control: &ControlStore, error: RunError) -> RunError {
    if let Err(error) = super::clean::clean(&control.lab, &control.id).await {
        tracing::warn!("run {} stays in the store: {error}", control.id);
    }
    error
}

pub async fn load(
    control: &ControlStore,
    registry: &Registry,
    graph: &Graph,
    owners: &[u32],
    labels: &[u8],
    states: Option<&[String]>,
) -> Result<(), RunError> {
    let wanted = (control.spec().start == Start::File).then_some(graph.node_count());
    if states.map(<[_]>::len) != wanted {
        let reason =
            "a run that starts from a file needs a state for each node, and no other run takes any";
        return Err(refuse(control, RunError::Settings(reason.to_owned())).await);
    }
    let program = control.program(registry)?;
    let admitted = match &program.local_rules {
        Some(rules) => rules.admit(graph).map(|()| Arc::clone(rules)),
        None => program.on(graph.clone(), control.spec().root.as_deref()),
    };
    let rules = match admitted {
        Ok(rules) => rules,
        Err(refusal) => return Err(refuse(control, RunError::GraphRefused(refusal)).await),
    };
    let keys = &control.keys;
    if control.manifest.instance_chunks.is_some() {
        write_chunks(control, &encode_instance(graph), |chunk| keys.instance(chunk)).await?;
    }
    let graph = &*graph.reach(program.radius);
    for (client, share) in (0..).zip(Share::split(graph, owners, control.spec().clients)) {
        write_chunks(control, &share.encode_to_vec(), |chunk| keys.share(client, chunk)).await?;
    }
    if control.manifest.instance_chunks.is_none() {
        control.loaded.get_or_init(|| graph.bare());
    }
    write_chunks(control, labels, |chunk| keys.labels(chunk)).await?;
    let mut journal = Journal::default();
    states.into_iter().flatten().for_each(|state| journal.add_first_state(state.clone().into()));
    control.store_fault_journal(journal, &mut 0).await?;
    let first_state = |node: NodeId| match states {
        Some(states) => Ok(states[node as usize].as_bytes().into()),
        None => control.manifest.first_state(&*rules, graph, node),
    };
    if let Some(packing) = &control.manifest.packing {
        write_packed(control, packing, graph, owners, first_state).await?;
    } else {
        let write_node = |node| async move {
            let state = Bytes::copy_from_slice(&first_state(node)?);
            write(control, keys.slot(Slot::Node(node)), state).await
        };
        in_parallel(graph.nodes().map(write_node)).await?;
    }
    write(control, keys.command(), to_json(&keys.command(), &Command::default())?).await
}

async fn write_packed(
    control: &ControlStore,
    packing: &Packing,
    reach: &Graph,
    owners: &[u32],
    first_state: impl Fn(NodeId) -> Result<Value, ProgramError>,
) -> Result<(), RunError> {
    write_chunks(control, &Paging::encode(owners), |chunk| control.keys.owners(chunk)).await?;
    let other_owners = || RunError::Settings("the run was created with other owners".to_owned());
    let paging = Paging::new(packing, owners.iter().copied()).ok_or_else(other_owners)?;
    for (page, nodes) in (0..).zip(paging.nodes_by_page(packing)) {
        let states: Vec<_> =
            nodes.iter().map(|&node| first_state(node)).collect::<Result<_, _>>()?;
        let entry = |place: usize| (Version::LOADED, Some(&states[place][..]));
        let values = packing.encode_with_blocks(&paging, reach, &nodes, entry);
        let values: Vec<_> = values.into_iter().map(fitting).collect::<Result<_, _>>()?;
        let records = packing.slots_of(page).zip(values);
        in_parallel(records.map(|(slot, value)| write(control, control.keys.slot(slot), value)))
            .await?;
    }
    Ok(())
}

async fn write_chunks(
    control: &ControlStore,
    bytes: &[u8],
    key: impl Fn(u32) -> Bytes,
) -> Result<(), RunError> {
    for (index, chunk) in (0..).zip(bytes.chunks(CHUNK_BYTES)) {
        write(control, key(index), Bytes::copy_from_slice(chunk)).await?;
    }
    Ok(())
}

async fn write(control: &ControlStore, key: Bytes, value: Bytes) -> Result<(), RunError> {
    control
        .lab
        .brief_retry()
        .run(|| control.write_once(key.clone(), value.clone(), Need::All))
        .await
}
