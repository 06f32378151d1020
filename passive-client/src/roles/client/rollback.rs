//! A client's dealings with the monitors.

use std::time::Duration;

use monitor::{Answer, Intent, OwnNode, Refusal, Reporter, ReporterSettings, Section};

use super::lock::EdgeLock;
use super::session::Session;
use crate::planted::{self, Bug};
use crate::records::{Links, Record, nanos};
use crate::{Dice, NodeId};

/// Aborts of one visit after which it is redone on every reachable replica.
pub const ABORTS_BEFORE_ESCALATION: u32 = 3;
/// Aborts of one visit after which a lost write is the likelier cause.
pub const ABORTS_BEFORE_RESENDING: u32 = 12;
const LONGEST_BACKOFF_EXPONENT: u32 = 5;

/// Why a visit must be redone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// Another client was in the way.
    Conflict,
    /// A monitor was away, or had not heard from the other side. Stronger reads would not help.
    Unanswered,
}

pub fn new_reporter(run_id: &str, session: &Session) -> Reporter {
    let mut settings = ReporterSettings::new(run_id, session.id);
    settings.incarnation = session.incarnation;
    settings.shards = session.spec().monitors;
    settings.patience = session.spec().request_timeout();
    settings.keeps_notices = session.spec().trace;
    Reporter::new(session.env.clone(), settings)
}

/// `reporter` talks to the first `count` monitors.
pub fn point_at_monitors(reporter: &Reporter, links: &Links, count: u32) {
    for (&id, address) in links.monitors.range(..count) {
        match address.parse() {
            Ok(address) => reporter.set_address(id, address),
            Err(error) => tracing::warn!("monitor {id} has registered no usable address: {error}"),
        }
    }
}

/// Tells the monitors the version of each own node, without which they grant nothing.
pub fn announce(reporter: &Reporter, session: &Session, own: &[Record]) {
    let part = session.part();
    let share = &part.share;
    reporter.announce(share.nodes.iter().zip(own).enumerate().map(|(index, (&id, record))| {
        let neighbours = share.neighbours_of(index).iter().copied();
        let foreign_neighbours =
            neighbours.filter(|&node| share.index_of(node).is_none()).collect();
        OwnNode { id, version: record.version.counter, foreign_neighbours }
    }));
}

fn edge_and_side(own: NodeId, other: NodeId) -> ((NodeId, NodeId), u8) {
    ((own.min(other), own.max(other)), u8::from(own > other))
}

pub fn sections(locks: &[EdgeLock]) -> Vec<Section> {
    let section = |lock: &EdgeLock| {
        let (edge, side) = edge_and_side(lock.own, lock.other);
        Section { edge, side, n: lock.done + 1, seen: lock.seen }
    };
    locks.iter().map(section).collect()
}

/// Asks whether the `index`-th node may be written under the version `write`, having read `around`.
pub async fn request_grant(
    reporter: &Reporter,
    session: &Session,
    index: usize,
    write: u64,
    around: &[Record],
) -> Result<(), Abort> {
    let part = session.part();
    let share = &part.share;
    let node = session.nodes[index];
    let read = share.neighbours_of(index).iter().zip(around);
    let intents =
        read.filter(|&(&other, _)| share.index_of(other).is_none()).map(|(&other, record)| {
            let (edge, side) = edge_and_side(node, other);
            let read = if planted::is(Bug::BlindGrant) { u64::MAX } else { record.version.counter };
            Intent { edge, side, write, read }
        });
    match reporter
        .request_grant(&intents.collect::<Vec<_>>(), session.spec().request_timeout())
        .await
    {
        Answer::Granted => Ok(()),
        Answer::Refused(Refusal::Stale { .. }) => Err(Abort::Conflict),
        _ => Err(Abort::Unanswered),
    }
}

/// Waits a random time, up to 2^tries far round trips. In strict mode nothing can be written
/// while a monitor is away, so `needs_monitors` waits for them too.
pub async fn back_off(
    reporter: &Reporter,
    session: &Session,
    tries: u32,
    needs_monitors: bool,
    dice: &mut Dice,
) {
    let _backing_off = session.timing(|counters| &mut counters.backoff_ns);
    let settings = session.spec();
    let longest =
        settings.far_rtt.max(Duration::from_millis(1)) * (1 << tries.min(LONGEST_BACKOFF_EXPONENT));
    session.env.sleep(Duration::from_nanos(dice.below(nanos(longest)))).await;
    if needs_monitors && !reporter.is_connected() {
        while !reporter.wait_connected(settings.heartbeat).await {
            session.announce(|report| report.waiting_for = Some(missing_monitors(reporter)));
        }
        session.announce(|report| report.waiting_for = None);
    }
}

fn missing_monitors(reporter: &Reporter) -> String {
    let links = reporter.stats().monitors.into_iter().enumerate();
    let missing = links.filter(|(_, link)| !link.connected).map(|(id, link)| {
        format!("monitor {id}: {}", link.last_error.as_deref().unwrap_or("not connected"))
    });
    missing.collect::<Vec<_>>().join("; ")
}
