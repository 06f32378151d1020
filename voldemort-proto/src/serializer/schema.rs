//! The schemas of Voldemort's `json` serializer.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schema {
    Boolean,
    /// So many bytes wide. A date is an 8-byte count of milliseconds.
    Integer(usize),
    Float32,
    Float64,
    String,
    Bytes,
    List(Box<Schema>),
    /// In the order in which the fields are stored.
    Record(Vec<(String, Schema)>),
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::from_value(&serde_json::from_str(&strict(text)).map_err(|error| error.to_string())?)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(name) => match name.as_str() {
                "boolean" => Self::Boolean,
                "int8" => Self::Integer(1),
                "int16" => Self::Integer(2),
                "int32" => Self::Integer(4),
                "int64" | "date" => Self::Integer(8),
                "float32" => Self::Float32,
                "float64" => Self::Float64,
                "string" => Self::String,
                "bytes" => Self::Bytes,
                _ => return Err(format!("there is no type {name:?}")),
            },
            Value::Array(items) if items.len() == 1 => {
                Self::List(Box::new(Self::from_value(&items[0])?))
            }
            Value::Object(fields) => {
                let fields =
                    fields.iter().map(|(name, field)| Ok((name.clone(), Self::from_value(field)?)));
                let mut fields = fields.collect::<Result<Vec<_>, String>>()?;
                // Java sorts strings by their UTF-16 units.
                fields.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
                Self::Record(fields)
            }
            _ => return Err("a type is a name, an object, or a list of one type".to_owned()),
        })
    }
}

/// Schemas in the wild have single quotes and trailing commas, which Voldemort accepts.
fn strict(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '"' | '\'') => {
                quote = Some(c);
                json.push('"');
            }
            (None, ',') if chars.as_str().trim_start().starts_with(['}', ']']) => {}
            (Some(open), _) if open == c => {
                quote = None;
                json.push('"');
            }
            (Some(_), '"') => json.push_str("\\\""),
            (Some(_), '\\') => json.extend([c].into_iter().chain(chars.next())),
            _ => json.push(c),
        }
    }
    json
}
