//! Which elements a `<store>` may hold. A server passes over any other, so a typo goes unnoticed.

use super::MetadataError;
use super::xml::Element;

/// Settings that only servers act on. They are kept so that a definition can be written back.
pub const SERVER_SETTINGS: [&str; 7] = [
    "description",
    "owners",
    "hint-preflist-size",
    "retention-days",
    "retention-frequency",
    "retention-scan-throttle-rate",
    "memory-footprint",
];

const CLIENT_SETTINGS: [&str; 16] = [
    "name",
    "persistence",
    "routing",
    "routing-strategy",
    "replication-factor",
    "zone-replication-factor",
    "required-reads",
    "preferred-reads",
    "required-writes",
    "preferred-writes",
    "zone-count-reads",
    "zone-count-writes",
    "enable-hinted-handoff",
    "hinted-handoff-strategy",
    "key-serializer",
    "value-serializer",
];

pub fn check(element: Element) -> Result<(), MetadataError> {
    let known = children_of(element.name());
    if !known.is_empty() && !element.text().is_empty() {
        return Err(element.error("holds text outside its elements"));
    }
    let mut seen = Vec::new();
    for child in element.elements() {
        if !known.contains(&child.name()) {
            let choice = if known.is_empty() { "only text".to_owned() } else { known.join(", ") };
            let parent = element.name();
            return Err(child.error(format_args!("is unknown; <{parent}> takes {choice}")));
        }
        // Only the elements that have an attribute to tell them apart may repeat.
        let attribute = match (element.name(), child.name()) {
            (_, "schema-info") => Some("version"),
            ("zone-replication-factor", _) => Some("zone-id"),
            _ if seen.contains(&child.name()) => return Err(child.error("is given twice")),
            _ => {
                seen.push(child.name());
                None
            }
        };
        if let Some(name) = child.attribute_names().find(|&name| Some(name) != attribute) {
            return Err(child.error(format_args!("takes no attribute {name:?}")));
        }
        check(child)?;
    }
    Ok(())
}

fn children_of(element: &str) -> Vec<&'static str> {
    match element {
        "store" => [&CLIENT_SETTINGS[..], &SERVER_SETTINGS].concat(),
        "key-serializer" | "value-serializer" => vec!["type", "schema-info", "compression"],
        "compression" => vec!["type", "options"],
        "zone-replication-factor" => vec!["replication-factor"],
        _ => Vec::new(),
    }
}
