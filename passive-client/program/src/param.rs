//! A program's parameters.

use std::collections::BTreeMap;

use super::ProgramError;

/// Parameters by their names.
pub type Params = BTreeMap<String, Param>;

/// The value of one parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Param {
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A finite number.
    Float(f64),
    /// Any text.
    Text(String),
}

impl Param {
    /// Reads `text` as a value of this one's type, or names that type.
    fn parse_like(&self, text: &str) -> Result<Self, &'static str> {
        let word = text.trim().to_ascii_lowercase();
        match self {
            Self::Bool(_) => word.parse().map(Self::Bool).or(Err("true or false")),
            Self::Int(_) => word.parse().map(Self::Int).or(Err("a whole number of 64 bits")),
            Self::Float(_) => {
                word.parse().ok().filter(|n: &f64| n.is_finite()).map(Self::Float).ok_or("a number")
            }
            Self::Text(_) => Ok(Self::Text(text.to_owned())),
        }
    }
}

impl std::fmt::Display for Param {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// The defaults of `program`, with the `given` values in their place.
pub fn settle(
    program: &str,
    mut params: Params,
    given: &BTreeMap<String, String>,
) -> Result<Params, ProgramError> {
    for (name, text) in given {
        let Some(param) = params.get_mut(name) else {
            let known: Vec<_> = params.into_keys().collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let reason = format!("{program} has no parameter {name:?}; it has {known}");
            return Err(ProgramError::new(reason));
        };
        *param = param.parse_like(text).map_err(|wanted| {
            ProgramError::new(format!("{program}'s parameter {name} takes {wanted}, not {text:?}"))
        })?;
    }
    Ok(params)
}
