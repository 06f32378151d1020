//! What a server demands of a new store's settings, and what it keeps of them.
//!
//! A server saves a definition before it has checked all of it, and then cannot start again.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{
    Cluster, MetadataError, RoutingStrategy, SerializerDefinition, StoreDefinition, invalid,
};

const ENGINES: [&str; 7] = ["bdb", "memory", "cache", "read-only", "mysql", "rocksdb", "krati"];
const HANDOFFS: [&str; 3] = ["any-handoff", "consistent-handoff", "proximity-handoff"];

const JAVA_INT: i64 = i32::MAX as i64;
const NUMBERS: [(&str, RangeInclusive<i64>); 5] = [
    ("hint-preflist-size", 1..=JAVA_INT),
    ("retention-days", 0..=JAVA_INT),
    // The server multiplies it into hours, in an int.
    ("retention-frequency", 1..=JAVA_INT / 24),
    ("retention-scan-throttle-rate", 0..=JAVA_INT),
    ("memory-footprint", 0..=JAVA_INT),
];

impl StoreDefinition {
    /// This definition as a server lists it once it has been added.
    ///
    /// A server reformats owners and numbers, leaves out what has no effect, and never writes
    /// `retention-frequency` down. Compare two definitions in this form.
    #[must_use]
    pub fn normalized(&self) -> Self {
        let number = |text: &str| text.parse::<i64>().ok();
        let retains = self.retention_days().is_some();
        let kept = |&(name, ref text): &(&'static str, String)| {
            let text = match name {
                "description" => text.clone(),
                "owners" => {
                    let owners = text.split(',').map(str::trim).filter(|owner| !owner.is_empty());
                    Some(owners.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty())?
                }
                "retention-frequency" => return None,
                "retention-days" | "retention-scan-throttle-rate" if !retains => return None,
                "memory-footprint" if number(text) == Some(0) => return None,
                _ => number(text).map_or_else(|| text.clone(), |number| number.to_string()),
            };
            Some((name, text))
        };
        let mut store = self.clone();
        store.server_settings = self.server_settings.iter().filter_map(kept).collect();
        store.zone_replication.sort_unstable();
        store.key_serializer.schemas.sort();
        store.value_serializer.schemas.sort();
        store
    }

    /// After how many days the servers delete a value, going by its timestamp, if they do.
    pub fn retention_days(&self) -> Option<usize> {
        self.number("retention-days").filter(|&days| days > 0)
    }

    fn number(&self, setting: &str) -> Option<usize> {
        self.server_settings.iter().find(|(name, _)| *name == setting)?.1.parse().ok()
    }

    /// Checks all that the servers of `cluster` would, save the serializers' own schemas.
    pub(crate) fn check_for(&self, cluster: &Cluster) -> Result<(), MetadataError> {
        self.validate()?;
        let checked =
            self.check_choices().and(self.check_zones(cluster)).and(self.check_hints(cluster));
        checked.or_else(|problem| invalid(format!("store {:?}: {problem}", self.name)))
    }

    fn check_choices(&self) -> Result<(), String> {
        one_of("persistence", &self.persistence, &ENGINES)?;
        if let Some(handoff) = &self.hinted_handoff {
            one_of("hinted-handoff-strategy", handoff, &HANDOFFS)?;
        }
        for (name, range) in &NUMBERS {
            let given = self.server_settings.iter().find(|(setting, _)| setting == name);
            if let Some((_, text)) = given
                && !text.parse().is_ok_and(|number| range.contains(&number))
            {
                return Err(format!("{name} is {text:?}, not a whole number in {range:?}"));
            }
        }
        if self.key_serializer.schemas.len() > 1 {
            return Err("key-serializer may have only one schema-info".to_owned());
        }
        check_versions(&self.key_serializer).and(check_versions(&self.value_serializer))
    }

    /// A server takes these settings, but then no Java client can open the store.
    fn check_hints(&self, cluster: &Cluster) -> Result<(), String> {
        if self.hinted_handoff.as_deref() != Some("consistent-handoff") {
            return Ok(());
        }
        let nodes = cluster.nodes().len();
        if let Some(size) = self.number("hint-preflist-size").filter(|&size| size >= nodes) {
            return Err(format!(
                "hint-preflist-size is {size}, but Java clients need it to be below {nodes}, the node count"
            ));
        }
        if cluster.nodes().iter().any(|node| usize::from(node.id()) >= nodes) {
            return Err(format!(
                "Java clients can use consistent-handoff only if the node ids are 0 to {}",
                nodes - 1
            ));
        }
        Ok(())
    }

    fn check_zones(&self, cluster: &Cluster) -> Result<(), String> {
        let shares = &self.zone_replication;
        let counts = [("reads", self.zone_count_reads), ("writes", self.zone_count_writes)];
        if shares.is_empty() {
            return match counts.iter().find(|(_, count)| *count > Some(0)) {
                Some((what, _)) => Err(format!("zone-count-{what} needs zone-replication-factor")),
                None => Ok(()),
            };
        }
        let total = shares.iter().fold(0, |sum, (_, share)| share.saturating_add(sum));
        if total != self.replication_factor {
            let n = self.replication_factor;
            return Err(format!("zone-replication-factor adds up to {total}, not {n}"));
        }
        let replicating = shares.iter().filter(|(_, share)| *share > 0).count();
        if let Some((what, _)) = counts.iter().find(|(_, it)| it.is_none_or(|it| it >= replicating))
        {
            return Err(format!(
                "zone-count-{what} must be given, and below {replicating}, the zones with replicas"
            ));
        }
        let mut named: Vec<u16> = shares.iter().map(|(zone, _)| *zone).collect();
        named.sort_unstable();
        let listed = cluster.zones().iter().map(|zone| zone.id());
        let zones: BTreeSet<u16> =
            listed.chain(cluster.nodes().iter().map(|it| it.zone())).collect();
        if !named.iter().eq(&zones) {
            let zones = Vec::from_iter(zones);
            return Err(format!(
                "zone-replication-factor names the zones {named:?}, but the cluster has {zones:?}"
            ));
        }
        for &(zone, share) in shares.iter().filter(|_| self.strategy == RoutingStrategy::Zone) {
            let nodes = cluster.nodes().iter().filter(|node| node.zone() == zone).count();
            if share > nodes {
                return Err(format!(
                    "{share} replicas do not fit on the {nodes} nodes of zone {zone}"
                ));
            }
        }
        Ok(())
    }
}

fn check_versions(serializer: &SerializerDefinition) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for (version, _) in &serializer.schemas {
        match *version {
            None if serializer.schemas.len() > 1 => {
                return Err("a schema-info with version=\"none\" must be the only one".to_owned());
            }
            Some(number @ 128..) => return Err(format!("schema version {number} is over 127")),
            Some(number) if !seen.insert(number) => {
                return Err(format!("schema version {number} is given twice"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn one_of(setting: &str, given: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&given) {
        return Ok(());
    }
    Err(format!("{setting} is {given:?}, not one of {}", known.join(", ")))
}
