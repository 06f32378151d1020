//! One Avro schema, read as Voldemort's Avro 1.4 reads it. That version has no logical types.

use std::collections::HashMap;
use std::ops::Index;

use serde_json::{Deserializer, Map, Value};

type Parsed<T> = Result<T, String>;

/// A type's place in its schema.
#[derive(Clone, Copy, Debug)]
pub struct TypeId(usize);

#[derive(Debug)]
pub enum Type {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
    /// These three have a full name, with its namespace.
    Record(String, Vec<Field>),
    Enum(String, Vec<String>),
    Fixed(String, usize),
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub type_id: TypeId,
    pub default: Option<Value>,
    pub aliases: Vec<String>,
}

#[derive(Debug)]
pub struct Schema {
    types: Vec<Type>,
    root: TypeId,
    /// The named types, by their full names and by their aliases.
    names: HashMap<String, TypeId>,
    aliases: HashMap<String, TypeId>,
}

impl Type {
    /// What stands for it as a branch of a union.
    pub fn name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bytes => "bytes",
            Self::String => "string",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Record(name, _) | Self::Enum(name, _) | Self::Fixed(name, _) => name,
        }
    }

    /// The name without its namespace.
    pub fn short_name(&self) -> &str {
        self.name().rsplit('.').next().unwrap_or_default()
    }

    fn primitive(name: &str) -> Option<Self> {
        use Type::*;
        let all = [Null, Boolean, Int, Long, Float, Double, Bytes, String];
        all.into_iter().find(|primitive| primitive.name() == name)
    }
}

impl Schema {
    pub fn parse(text: &str) -> Parsed<Self> {
        let text = without_comments(text);
        // Java stops at the end of the first value.
        let first = Deserializer::from_str(&text).into_iter().next().ok_or("it is empty")?;
        let json: Value = first.map_err(|error| error.to_string())?;
        let (names, aliases) = Default::default();
        let schema = Self { types: Vec::new(), root: TypeId(0), names, aliases };
        let mut parser = Parser { schema, namespace: String::new() };
        parser.schema.root = parser.parse(&json)?;
        Ok(parser.schema)
    }

    pub fn root(&self) -> TypeId {
        self.root
    }

    pub fn has_map(&self) -> bool {
        self.types.iter().any(|kind| matches!(kind, Type::Map(_)))
    }

    /// The type that has taken over the name of `older`, a type of an older schema.
    pub fn successor_of(&self, older: &Type) -> Option<&Type> {
        let found = self.aliases.get(older.name()).or_else(|| self.names.get(older.name()));
        found.map(|&id| &self[id])
    }
}

impl Index<TypeId> for Schema {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0]
    }
}

struct Parser {
    schema: Schema,
    namespace: String,
}

impl Parser {
    fn add(&mut self, kind: Type) -> TypeId {
        self.schema.types.push(kind);
        TypeId(self.schema.types.len() - 1)
    }

    fn parse(&mut self, json: &Value) -> Parsed<TypeId> {
        let kind = match json {
            Value::String(name) => return self.look_up(name),
            Value::Array(branches) => self.union(branches)?,
            Value::Object(object) => match text(object, "type")? {
                "array" => Type::Array(self.parse(member(object, "items")?)?),
                "map" => Type::Map(self.parse(member(object, "values")?)?),
                "record" | "error" | "enum" | "fixed" => return self.define(object),
                name => return self.look_up(name),
            },
            _ => return Err(format!("{json} is not a type")),
        };
        Ok(self.add(kind))
    }

    fn look_up(&mut self, name: &str) -> Parsed<TypeId> {
        if let Some(primitive) = Type::primitive(name) {
            return Ok(self.add(primitive));
        }
        let names = &self.schema.names;
        let found = names.get(&full_name(name, &self.namespace)).or_else(|| names.get(name));
        found.copied().ok_or_else(|| format!("there is no type {name:?}"))
    }

    fn union(&mut self, branches: &[Value]) -> Parsed<Type> {
        let mut ids: Vec<TypeId> = Vec::new();
        for branch in branches {
            let id = self.parse(branch)?;
            let kind = &self.schema[id];
            if matches!(kind, Type::Union(_)) {
                return Err("a union holds another union".to_owned());
            }
            if ids.iter().any(|&earlier| self.schema[earlier].name() == kind.name()) {
                return Err(format!("a union holds {} twice", kind.name()));
            }
            ids.push(id);
        }
        Ok(Type::Union(ids))
    }

    fn define(&mut self, object: &Map<String, Value>) -> Parsed<TypeId> {
        let namespace = text(object, "namespace").unwrap_or(&self.namespace);
        let name = full_name(text(object, "name")?, namespace);
        let own_namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        // It gets its place first, since its fields may refer to it.
        let id = self.add(Type::Record(name.clone(), Vec::new()));
        if self.schema.names.insert(name.clone(), id).is_some() {
            return Err(format!("{name} is defined twice"));
        }
        for alias in texts(object, "aliases")? {
            self.schema.aliases.insert(full_name(&alias, own_namespace), id);
        }
        let outer_namespace = std::mem::replace(&mut self.namespace, own_namespace.to_owned());
        self.schema.types[id.0] = match text(object, "type")? {
            "enum" => {
                member(object, "symbols")?;
                Type::Enum(name, texts(object, "symbols")?)
            }
            "fixed" => {
                let size = member(object, "size")?.as_u64().and_then(|size| size.try_into().ok());
                Type::Fixed(name, size.ok_or("a size must be a whole number")?)
            }
            _ => Type::Record(name, self.fields(member(object, "fields")?)?),
        };
        // Where there was no namespace before, Java goes on in this one.
        if !outer_namespace.is_empty() {
            self.namespace = outer_namespace;
        }
        Ok(id)
    }

    fn fields(&mut self, json: &Value) -> Parsed<Vec<Field>> {
        let mut fields: Vec<Field> = Vec::new();
        for field in json.as_array().ok_or("\"fields\" must be a list")? {
            let field = field.as_object().ok_or("a field must be an object")?;
            let name = text(field, "name")?.to_owned();
            if fields.iter().any(|earlier| earlier.name == name) {
                return Err(format!("there are two fields {name:?}"));
            }
            let type_id = member(field, "type").and_then(|kind| self.parse(kind));
            let type_id = type_id.map_err(|why| format!("field {name:?}: {why}"))?;
            let default = field.get("default").cloned();
            fields.push(Field { name, type_id, default, aliases: texts(field, "aliases")? });
        }
        Ok(fields)
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    if namespace.is_empty() || name.contains('.') {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn member<'a>(object: &'a Map<String, Value>, key: &str) -> Parsed<&'a Value> {
    object.get(key).ok_or_else(|| format!("{key:?} is missing"))
}

fn text<'a>(object: &'a Map<String, Value>, key: &str) -> Parsed<&'a str> {
    member(object, key)?.as_str().ok_or_else(|| format!("{key:?} must be a string"))
}

/// A list that is left out is empty.
fn texts(object: &Map<String, Value>, key: &str) -> Parsed<Vec<String>> {
    let Some(list) = object.get(key) else { return Ok(Vec::new()) };
    serde_json::from_value(list.clone()).map_err(|_| format!("{key:?} must be a list of strings"))
}

/// Java takes `/* ... */` and `// ...` in a schema.
fn without_comments(text: &str) -> String {
    let mut json = String::with_capacity(text.len());
    let mut in_string = false;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        if in_string && c == '\\' {
            json.push(c);
            json.extend(chars.next());
        } else if !in_string && c == '/' && rest.starts_with('/') {
            chars = rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..].chars();
        } else if !in_string
            && c == '/'
            && let Some((_, after)) = rest.strip_prefix('*').and_then(|it| it.split_once("*/"))
        {
            json.push(' ');
            chars = after.chars();
        } else {
            in_string ^= c == '"';
            json.push(c);
        }
    }
    json
}
