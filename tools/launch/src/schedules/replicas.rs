//! The nodes' states as each replica holds them. It shares no code with the layouts.

use passive_client::NodeId;
use voldemort_proto::standin::StandInNode;
use voldemort_proto::{VectorClock, Versioned};

/// A node's value on each replica.
pub type Copies = Vec<String>;

pub struct Replicas {
    pub run: String,
    pub nodes: Vec<StandInNode>,
    /// In the packed layout, each node's page and its place there.
    pub places: Option<Vec<(usize, usize)>>,
}

/// Each client that has nodes has one page, as long as the graph is small.
pub fn places_in_pages(owners: &[u32]) -> Vec<(usize, usize)> {
    let place = |(node, owner): (usize, &u32)| {
        let page = (0..*owner).filter(|client| owners.contains(client)).count();
        (page, owners[..node].iter().filter(|other| *other == owner).count())
    };
    owners.iter().enumerate().map(place).collect()
}

fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

fn state_in_page(mut page: &[u8], place: usize) -> Option<&[u8]> {
    let mut next_state = || {
        let [_counter, _outside, length] = [(); 3].map(|()| take_number(&mut page));
        page.split_off(..length?.saturating_sub(1) as usize)
    };
    (0..=place).map(|_| next_state()).last()?
}

impl Replicas {
    pub fn copies(&self, node: NodeId) -> Copies {
        let place = self.places.as_ref().map(|places| places[node as usize]);
        let key = match place {
            Some((page, _)) => format!("vlab/{}/page/{page}", self.run),
            None => format!("vlab/{}/node/{node}", self.run),
        };
        let rank = |one: &Versioned| one.clock.entries().iter().rev().copied().collect::<Vec<_>>();
        let state = |replica: &StandInNode| {
            let value = replica.get("vlab", &key).into_iter().max_by_key(rank)?.value;
            let state = place.map_or(Some(&value[..]), |(_, at)| state_in_page(&value, at))?;
            Some(String::from_utf8_lossy(state).into_owned())
        };
        self.nodes.iter().map(|replica| state(replica).unwrap_or_default()).collect()
    }

    /// Whether no replica has had the write of `key` under `clock` yet.
    pub fn is_news(&self, key: &[u8], clock: &VectorClock) -> bool {
        let mut held = self.nodes.iter().flat_map(|replica| replica.get("vlab", key));
        !held.any(|version| version.clock.covers(clock))
    }

    /// Puts garbage over one page or block on one replica. `choice` decides which.
    pub fn scribble(&self, choice: usize) {
        let replica = &self.nodes[choice % self.nodes.len()];
        let mut keys = replica.keys("vlab");
        keys.retain(|key| is_packed_key(key));
        let Some(key) = keys.get(choice % keys.len().max(1)) else { return };
        let held = replica.get("vlab", key);
        let clock = held.iter().fold(VectorClock::new(), |all, one| all.merged(&one.clock));
        replica.put("vlab", key, &Versioned::new("garbage", clock.incremented(0).unwrap()));
    }
}

pub fn is_packed_key(key: &[u8]) -> bool {
    matches!(key.split(|&byte| byte == b'/').nth(2), Some(b"page" | b"block"))
}
