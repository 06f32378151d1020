//! The attributes that matter here.

use crate::read::args::ReadArgs;
use crate::read::listing::numeral::is_number;

/// Whether an attribute is the one that `--weights` names.
pub fn is_weight(attribute: &str, args: &ReadArgs) -> bool {
    args.weight_column().is_some_and(|wanted| wanted.eq_ignore_ascii_case(attribute))
}

/// Whether an attribute may hold a node's name.
pub fn is_label(attribute: &str) -> bool {
    ["name", "label"].iter().any(|known| known.eq_ignore_ascii_case(attribute))
}

/// Whether an edge's attribute could be its weight under another name.
pub fn may_be_weight(attribute: &str, value: &str) -> bool {
    let others = ["id", "key", "index", "weight", "source", "target"];
    is_number(value) && !others.iter().any(|other| other.eq_ignore_ascii_case(attribute))
}
