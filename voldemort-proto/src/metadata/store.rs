//! One `<store>` or `<view>` of `stores.xml`.

use std::fmt;

use super::grammar::{self, SERVER_SETTINGS};
use super::xml::{self, Element, Writer};
use super::{MetadataError, invalid};

/// How a store picks the replicas of a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoutingStrategy {
    /// The first N nodes round the ring.
    #[default]
    Consistent,
    /// Round the ring, until each zone has its share.
    Zone,
    /// Every node.
    All,
    /// Every node; Java clients prefer the one on their own host.
    LocalPreferredAll,
}

impl RoutingStrategy {
    const NAMES: [(Self, &str); 4] = [
        (Self::Consistent, "consistent-routing"),
        (Self::Zone, "zone-routing"),
        (Self::All, "all-routing"),
        (Self::LocalPreferredAll, "local-pref-all-routing"),
    ];
}

impl fmt::Display for RoutingStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl std::str::FromStr for RoutingStrategy {
    type Err = MetadataError;

    fn from_str(text: &str) -> Result<Self, MetadataError> {
        let known = Self::NAMES.iter().find(|(_, name)| *name == text);
        let unknown = || {
            invalid(format!(
                "a routing strategy is one of {}",
                Self::NAMES.map(|it| it.1).join(", ")
            ))
        };
        known.map_or_else(unknown, |(strategy, _)| Ok(*strategy))
    }
}

/// How clients turn a store's keys or values into bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SerializerDefinition {
    /// Its `<type>`, such as `string`, `identity` or `json`.
    pub kind: String,
    /// Each `<schema-info>` with its version, which is `None` for `version="none"`.
    pub schemas: Vec<(Option<u32>, String)>,
    /// The compression's `<type>`, such as `gzip`.
    pub compression: Option<String>,
    /// The compression's `<options>`.
    pub compression_options: Option<String>,
}

impl SerializerDefinition {
    /// A serializer with no schema and no compression.
    pub fn new(kind: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            schemas: Vec::new(),
            compression: None,
            compression_options: None,
        }
    }

    fn read(element: Element) -> Result<Self, MetadataError> {
        let mut serializer = Self::new(element.required::<String>("type")?);
        for schema in element.children("schema-info") {
            let version = match schema.attribute("version") {
                None => Some(0),
                Some("none") => None,
                Some(number) => Some(schema.parse(number)?),
            };
            serializer.schemas.push((version, schema.text()));
        }
        if let Some(compression) = element.child("compression") {
            serializer.compression = Some(compression.required("type")?);
            serializer.compression_options = compression.optional("options")?;
        }
        Ok(serializer)
    }

    fn write(&self, out: &mut Writer) {
        out.leaf("type", &self.kind);
        for (version, schema) in &self.schemas {
            let version = version.map_or("none".to_owned(), |number| number.to_string());
            out.leaf_with("schema-info", ("version", &version), schema);
        }
        if let Some(compression) = &self.compression {
            out.element("compression", |out| {
                out.leaf("type", compression);
                out.optional("options", self.compression_options.as_ref());
            });
        }
    }
}

/// A store's settings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreDefinition {
    /// The store's name.
    pub name: String,
    /// The storage engine, such as `memory` or `bdb`.
    pub persistence: String,
    /// Whether `<routing>` is `server`. This client routes such a store itself, like any other.
    pub server_routed: bool,
    /// How replicas are picked.
    pub strategy: RoutingStrategy,
    /// N.
    pub replication_factor: usize,
    /// R.
    pub required_reads: usize,
    /// W.
    pub required_writes: usize,
    /// How many replicas a read asks and waits for, if more than R.
    pub preferred_reads: Option<usize>,
    /// How many replicas a write waits for, if more than W.
    pub preferred_writes: Option<usize>,
    /// Each zone's share of N, as `(zone, replicas)`.
    pub zone_replication: Vec<(u16, usize)>,
    /// How many zones beyond the first must answer a read.
    pub zone_count_reads: Option<usize>,
    /// How many zones beyond the first must acknowledge a write.
    pub zone_count_writes: Option<usize>,
    /// The hinted handoff strategy, such as `any-handoff`.
    pub hinted_handoff: Option<String>,
    /// How keys become bytes.
    pub key_serializer: SerializerDefinition,
    /// How values become bytes.
    pub value_serializer: SerializerDefinition,
    /// For a view: the store behind it, and the server's Java class.
    view: Option<(String, String)>,
    pub(super) server_settings: Vec<(&'static str, String)>,
}

impl StoreDefinition {
    /// A store in memory with consistent routing and `string` serializers.
    ///
    /// R and W are majorities, so that a read sees every write that has returned.
    pub fn new(name: impl Into<String>, replication_factor: usize) -> Self {
        let majority = replication_factor / 2 + 1;
        Self {
            name: name.into(),
            persistence: "memory".to_owned(),
            server_routed: false,
            strategy: RoutingStrategy::Consistent,
            replication_factor,
            required_reads: majority,
            required_writes: majority,
            preferred_reads: None,
            preferred_writes: None,
            zone_replication: Vec::new(),
            zone_count_reads: None,
            zone_count_writes: None,
            hinted_handoff: None,
            key_serializer: SerializerDefinition::new("string"),
            value_serializer: SerializerDefinition::new("string"),
            view: None,
            server_settings: Vec::new(),
        }
    }

    /// This definition with another R and W.
    #[must_use]
    pub fn with_quorum(self, required_reads: usize, required_writes: usize) -> Self {
        Self { required_reads, required_writes, ..self }
    }

    /// Reads one bare `<store>` element, and refuses whatever in it a server would pass over.
    pub fn from_xml(text: &str) -> Result<Self, MetadataError> {
        let document = xml::parse(text, &["store"])?;
        let store = Element::root(&document);
        grammar::check(store)?;
        Self::read(store)
    }

    /// Reads one as a server does.
    #[cfg(feature = "standin")]
    pub(crate) fn from_xml_leniently(text: &str) -> Result<Self, MetadataError> {
        Self::read(Element::root(&xml::parse(text, &["store"])?))
    }

    /// Writes one bare `<store>` element.
    pub fn to_xml(&self) -> String {
        let mut out = Writer::default();
        self.write(&mut out);
        out.finish()
    }

    /// The store behind this one, if it is a view.
    pub fn view_of(&self) -> Option<&str> {
        self.view.as_ref().map(|(target, _)| target.as_str())
    }

    /// Whether its data is built offline, so that clients cannot write it.
    pub fn is_read_only(&self) -> bool {
        self.persistence == "read-only"
    }

    /// Checks that 1 ≤ required ≤ preferred ≤ N, and that the zones' shares add up to N.
    pub fn validate(&self) -> Result<(), MetadataError> {
        let name = &self.name;
        let n = self.replication_factor;
        if name.is_empty() {
            return invalid("a store needs a name");
        }
        for (what, required, preferred) in [
            ("reads", self.required_reads, self.preferred_reads),
            ("writes", self.required_writes, self.preferred_writes),
        ] {
            if !(1..=n).contains(&required) {
                return invalid(format!(
                    "store {name:?}: required-{what} is {required}, outside 1..={n} (the replication factor)"
                ));
            }
            if let Some(count) = preferred.filter(|count| !(required..=n).contains(count)) {
                return invalid(format!(
                    "store {name:?}: preferred-{what} is {count}, outside {required}..={n}"
                ));
            }
        }
        let shares = self.zone_replication.iter().fold(0, |sum, zone| zone.1.saturating_add(sum));
        if self.strategy == RoutingStrategy::Zone && shares != n {
            return invalid(format!(
                "store {name:?}: zone-replication-factor adds up to {shares}, not {n}"
            ));
        }
        Ok(())
    }

    pub(super) fn read(store: Element) -> Result<Self, MetadataError> {
        let serializer = |name| SerializerDefinition::read(store.required_child(name)?);
        let shares = store.child("zone-replication-factor").into_iter().flat_map(Element::elements);
        let shares = shares.map(|share| {
            let zone = share.attribute("zone-id").ok_or_else(|| share.error("has no zone-id"))?;
            Ok((share.parse(zone)?, share.parse(&share.text())?))
        });
        let setting = |&name| Some((name, store.child(name)?.text()));
        let definition = Self {
            name: store.required("name")?,
            persistence: store.required("persistence")?,
            server_routed: match store.required::<String>("routing")?.as_str() {
                "client" => false,
                "server" => true,
                other => {
                    let problem = format!("holds {other:?}, which is neither client nor server");
                    return Err(store.required_child("routing")?.error(problem));
                }
            },
            strategy: store.optional("routing-strategy")?.unwrap_or_default(),
            replication_factor: store.required("replication-factor")?,
            required_reads: store.required("required-reads")?,
            required_writes: store.required("required-writes")?,
            preferred_reads: store.optional("preferred-reads")?,
            preferred_writes: store.optional("preferred-writes")?,
            zone_replication: shares.collect::<Result<_, _>>()?,
            zone_count_reads: store.optional("zone-count-reads")?,
            zone_count_writes: store.optional("zone-count-writes")?,
            hinted_handoff: store.optional("hinted-handoff-strategy")?,
            key_serializer: serializer("key-serializer")?,
            value_serializer: serializer("value-serializer")?,
            view: None,
            server_settings: SERVER_SETTINGS.iter().filter_map(setting).collect(),
        };
        definition.validate()?;
        Ok(definition)
    }

    /// A view takes whatever it does not state from its target.
    pub(super) fn read_view(view: Element, target: &Self) -> Result<Self, MetadataError> {
        let values = view.child("value-serializer").map(SerializerDefinition::read).transpose()?;
        let definition = Self {
            name: view.required("name")?,
            persistence: "view".to_owned(),
            required_reads: view.optional("required-reads")?.unwrap_or(target.required_reads),
            required_writes: view.optional("required-writes")?.unwrap_or(target.required_writes),
            preferred_reads: view.optional("preferred-reads")?,
            preferred_writes: view.optional("preferred-writes")?,
            value_serializer: values.unwrap_or_else(|| target.value_serializer.clone()),
            view: Some((target.name.clone(), view.optional("view-class")?.unwrap_or_default())),
            server_settings: Vec::new(),
            ..target.clone()
        };
        definition.validate()?;
        Ok(definition)
    }

    pub(super) fn write(&self, out: &mut Writer) {
        out.element(if self.view.is_some() { "view" } else { "store" }, |out| {
            out.leaf("name", &self.name);
            match &self.view {
                Some((target, class)) => {
                    out.leaf("view-of", target);
                    out.leaf("view-class", class);
                }
                None => self.write_placement(out),
            }
            out.optional("preferred-reads", self.preferred_reads);
            out.leaf("required-reads", self.required_reads);
            out.optional("preferred-writes", self.preferred_writes);
            out.leaf("required-writes", self.required_writes);
            if self.view.is_none() {
                out.element("key-serializer", |out| self.key_serializer.write(out));
            }
            out.element("value-serializer", |out| self.value_serializer.write(out));
            for (name, value) in &self.server_settings {
                out.leaf(name, value);
            }
        });
    }

    fn write_placement(&self, out: &mut Writer) {
        out.leaf("persistence", &self.persistence);
        out.leaf("routing-strategy", self.strategy);
        out.leaf("routing", if self.server_routed { "server" } else { "client" });
        out.leaf("replication-factor", self.replication_factor);
        if !self.zone_replication.is_empty() {
            out.element("zone-replication-factor", |out| {
                for (zone, share) in &self.zone_replication {
                    out.leaf_with("replication-factor", ("zone-id", &zone.to_string()), share);
                }
            });
        }
        out.optional("zone-count-reads", self.zone_count_reads);
        out.optional("zone-count-writes", self.zone_count_writes);
        out.optional("hinted-handoff-strategy", self.hinted_handoff.as_ref());
    }
}
