//! Avro schemas, read only as far as they shape a payload. The registry has judged the rest, such as defaults.

use std::collections::HashMap;
use std::io::BufReader;

use json_comments::StripComments;
use serde_json::Value;

use super::{Avro, Meaning, Type};
use crate::decode::logical::Clock;
use crate::encode::text::Snippet;

/// Each name holds its namespace, so without a limit memory could grow with the square of a schema's size.
const LONGEST_NAME: usize = 1024;

impl Avro {
    /// The last of `texts` is the schema. Those before it define the names that it refers to.
    pub fn parse<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        // Avro's own parser takes comments.
        let json = |text: &str| serde_json::from_reader(BufReader::new(StripComments::new(text.as_bytes())));
        let schemas = texts
            .map(json)
            .collect::<Result<Vec<Value>, _>>()
            .map_err(|error| format!("it is not JSON: {error}"))?;
        let pass = |later| {
            let mut parser = Parser { types: vec![Type::Undefined], later, ..Parser::default() };
            let root = schemas.iter().try_fold(UNDEFINED, |_, schema| parser.any(schema, ""))?;
            Ok::<_, String>((parser, root))
        };
        // A name may be used before it is defined. Both passes number the types alike.
        let (Parser { types, names, gap, .. }, root) = match pass(HashMap::new())? {
            (first, _) if first.gap.is_some() => pass(first.named)?,
            only => only,
        };
        Ok(Self { types, root, names, gap })
    }
}

/// The type of every name that has no definition.
const UNDEFINED: usize = 0;

#[derive(Default)]
struct Parser {
    types: Vec<Type>,
    named: HashMap<String, usize>,
    /// All that the whole schema defines.
    later: HashMap<String, usize>,
    names: HashMap<usize, String>,
    gap: Option<String>,
}

impl Parser {
    fn any(&mut self, schema: &Value, namespace: &str) -> Result<usize, String> {
        if let Value::Array(branches) = schema {
            let branches =
                branches.iter().map(|branch| self.any(branch, namespace)).collect::<Result<_, _>>()?;
            return Ok(self.add(Type::Union(branches)));
        }
        let name = match (schema, &schema["type"]) {
            (Value::String(name), _) | (_, Value::String(name)) => name.as_str(),
            (_, Value::Null) => return Err("a `type` is missing".into()),
            (_, inner) => return self.any(inner, namespace),
        };
        let kind = match name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" | "long" => integer(name, schema),
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => binary(None, schema),
            "array" if schema.is_object() => Type::Array(self.any(&schema["items"], namespace)?),
            "map" if schema.is_object() => Type::Map(self.any(&schema["values"], namespace)?),
            "record" | "error" | "enum" | "fixed" if schema.is_object() => {
                return self.define(name, schema, namespace);
            }
            _ => {
                let full = full_name(name, namespace)?;
                let mut known =
                    [&self.named, &self.later].into_iter().flat_map(|it| [it.get(&full), it.get(name)]);
                return Ok(known.find_map(|index| index.copied()).unwrap_or_else(|| {
                    self.gap.get_or_insert(format!("the type `{name}` is not defined"));
                    UNDEFINED
                }));
            }
        };
        Ok(self.add(kind))
    }

    fn define(&mut self, kind: &str, schema: &Value, outer: &str) -> Result<usize, String> {
        let name = full_name(name_of(schema)?, schema["namespace"].as_str().unwrap_or(outer))?;
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let list = |key| schema[key].as_array().ok_or_else(|| format!("`{name}` has no `{key}`"));
        // The name is known before the fields are read, since they may refer to it.
        let index = self.add(Type::Null);
        self.named.insert(name.clone(), index);
        self.types[index] = match kind {
            "fixed" => binary(Some(whole(&schema["size"]).ok_or("a `fixed` has no size")?), schema),
            "enum" => {
                let symbols = list("symbols")?.iter().map(|symbol| Some(Snippet::new(symbol.as_str()?, "")));
                Type::Enum(symbols.collect::<Option<_>>().ok_or("a symbol is not a string")?)
            }
            _ => {
                self.names.insert(index, name.clone());
                let field =
                    |field| Ok((Snippet::new(name_of(field)?, ":"), self.any(&field["type"], namespace)?));
                Type::Record(list("fields")?.iter().map(field).collect::<Result<_, String>>()?)
            }
        };
        Ok(index)
    }

    fn add(&mut self, kind: Type) -> usize {
        self.types.push(kind);
        self.types.len() - 1
    }
}

fn name_of(schema: &Value) -> Result<&str, String> {
    Ok(schema["name"].as_str().ok_or("a `name` is missing")?)
}

fn full_name(name: &str, namespace: &str) -> Result<String, String> {
    if name.len() + namespace.len() > LONGEST_NAME {
        return Err(format!("a name has more than {LONGEST_NAME} bytes"));
    }
    let is_full = name.contains('.') || namespace.is_empty();
    Ok(if is_full { name.trim_start_matches('.').to_owned() } else { format!("{namespace}.{name}") })
}

/// Some tools write a number in a schema as a string.
fn whole(number: &Value) -> Option<u64> {
    number.as_u64().or_else(|| number.as_str()?.parse().ok())
}

// As the specification asks, a logical type that is unknown or does not fit its base type is ignored.

fn integer(base: &str, schema: &Value) -> Type {
    match (base, schema["logicalType"].as_str().unwrap_or_default()) {
        ("int", "date") => Type::Time(Clock::Date, 0),
        ("int", "time-millis") => Type::Time(Clock::TimeOfDay, 3),
        ("long", "time-micros") => Type::Time(Clock::TimeOfDay, 6),
        ("long", "timestamp-millis") => Type::Time(Clock::Utc, 3),
        ("long", "timestamp-micros") => Type::Time(Clock::Utc, 6),
        ("long", "timestamp-nanos") => Type::Time(Clock::Utc, 9),
        ("long", "local-timestamp-millis") => Type::Time(Clock::Local, 3),
        ("long", "local-timestamp-micros") => Type::Time(Clock::Local, 6),
        ("long", "local-timestamp-nanos") => Type::Time(Clock::Local, 9),
        _ => Type::Integer,
    }
}

fn binary(size: Option<u64>, schema: &Value) -> Type {
    // Connect writes a negative one for numbers that are rounded to tens or more.
    let scale =
        schema.get("scale").map_or(Some(0), |scale| scale.as_i64().or_else(|| whole(scale)?.try_into().ok()));
    let meaning = match (schema["logicalType"].as_str(), size, scale) {
        (Some("decimal"), _, Some(scale)) => Meaning::Decimal { scale },
        (Some("big-decimal"), None, _) => Meaning::BigDecimal,
        (Some("uuid"), Some(16), _) => Meaning::Uuid,
        (Some("duration"), Some(12), _) => Meaning::Duration,
        _ => Meaning::Opaque,
    };
    Type::Binary(size, meaning)
}
