//! One struct of options from a query string and a JSON object together.

use std::borrow::Cow;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::domain::error::{Code, Error, Result};

/// An option may be in either, but not in both. An empty `json` is no body.
pub fn parse<T: DeserializeOwned>(query: Option<&str>, json: &str) -> Result<T> {
    let from_query = form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let from_query = from_query.map(|(name, text)| (name.into_owned(), Parameter::Text(text)));
    let Members(members) = match json.trim() {
        "" => Members(Vec::new()),
        _ => serde_json::from_str(json).map_err(|error| {
            Code::InvalidRequest.because(format!(
                "The body is no JSON object: {error}. Check its quotes and commas; in cmd.exe, send a file with -d @FILE."
            ))
        })?,
    };
    let parameters =
        from_query.chain(members.into_iter().map(|(name, value)| (name, Parameter::Json(value))));
    serde_path_to_error::deserialize(MapDeserializer::new(parameters)).map_err(explain)
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let (path, message) = (error.path().to_string(), error.inner().to_string());
    // A place within one value would be taken for a place in the body.
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    let mut quoted = message.split('`').skip(1).step_by(2);
    let first = quoted.next().unwrap_or_default();
    let detail = if message.starts_with("unknown field") {
        let known: Vec<_> = quoted.collect();
        let choices = if known.is_empty() { "none".into() } else { known.join(", ") };
        let detail = format!("There is no option `{first}`; this takes {choices}.");
        return Code::InvalidRequest.because(detail).suggesting(first, known);
    } else if message.starts_with("duplicate field") {
        format!("`{first}` is given twice. Give it once.")
    } else if message.starts_with("missing field") && path == "." {
        format!("`{first}` is required.")
    } else {
        format!("`{path}` is not valid: {}.", message.trim_end_matches('.'))
    };
    Code::InvalidRequest.because(detail)
}

/// A JSON object's members with any repeats, which a map would silently merge.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> de::Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object of options")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Text becomes whatever type its option has.
enum Parameter<'a> {
    Text(Cow<'a, str>),
    Json(&'a RawValue),
}

impl<'de> IntoDeserializer<'de, serde_json::Error> for Parameter<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Defines a method that passes JSON on, and treats text by the given expression.
macro_rules! method {
    ($name:ident($($argument:ident: $type:ty),*), |$text:ident, $visitor:ident| $from_text:expr) => {
        fn $name<V: Visitor<'de>>(self, $($argument: $type,)* $visitor: V) -> Result<V::Value, Self::Error> {
            match self {
                Self::Text($text) => $from_text,
                Self::Json(json) => json.$name($($argument,)* $visitor),
            }
        }
    };
}

fn whole_number<'de, V: Visitor<'de>>(text: &str, visitor: V) -> serde_json::Result<V::Value> {
    match (text.trim().parse(), text.trim().parse()) {
        (Ok(number), _) => visitor.visit_u64(number),
        (_, Ok(number)) => visitor.visit_i64(number),
        _ => Err(de::Error::invalid_value(de::Unexpected::Str(text), &"a whole number")),
    }
}

impl<'de> Deserializer<'de> for Parameter<'de> {
    type Error = serde_json::Error;

    method!(deserialize_any(), |text, visitor| visitor.visit_str(&text));
    method!(deserialize_option(), |text, visitor| visitor.visit_some(Self::Text(text)));
    method!(deserialize_newtype_struct(name: &'static str), |text, visitor| visitor.visit_newtype_struct(Self::Text(text)));
    method!(deserialize_i32(), |text, visitor| whole_number(&text, visitor));
    method!(deserialize_i64(), |text, visitor| whole_number(&text, visitor));
    method!(deserialize_u32(), |text, visitor| whole_number(&text, visitor));
    method!(deserialize_u64(), |text, visitor| whole_number(&text, visitor));
    // Python writes `True`.
    method!(deserialize_bool(), |text, visitor| match text.to_lowercase().parse() {
        Ok(switch) => visitor.visit_bool(switch),
        Err(_) => Err(de::Error::invalid_value(de::Unexpected::Str(&text), &"true or false")),
    });
    method!(deserialize_enum(name: &'static str, variants: &'static [&'static str]), |text, visitor| {
        visitor.visit_enum(text.into_deserializer())
    });
    method!(deserialize_seq(), |text, visitor| {
        visitor
            .visit_seq(SeqDeserializer::new(text.split(',').map(|item| Self::Text(item.to_owned().into()))))
    });

    serde::forward_to_deserialize_any! {
        i8 i16 u8 u16 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct
        identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::read_options::ReadOptions;

    fn refusal(query: &str, json: &str) -> String {
        parse::<ReadOptions>(Some(query), json).unwrap_err().detail
    }

    #[test]
    fn a_query_and_a_body_give_the_same_options() {
        let from_query: ReadOptions =
            parse(Some("limit=5&events=True&isolation=read_uncommitted&key=12"), "").unwrap();
        let body = r#"{"limit":5,"events":true,"isolation":"read_uncommitted","key":"12"}"#;
        assert_eq!(from_query.to_body(), parse::<ReadOptions>(None, body).unwrap().to_body());
    }

    #[test]
    fn refusals_name_the_option() {
        assert!(refusal("limt=5", "").ends_with("Did you mean `limit`?"));
        assert!(refusal("limit=-1", "").starts_with("`limit` is not valid"));
        assert_eq!(refusal("limit=1", r#"{"limit":2}"#), "`limit` is given twice. Give it once.");
        assert_eq!(refusal("", r#"{"limit":1,"limit":2}"#), "`limit` is given twice. Give it once.");
        assert!(refusal("", "[]").starts_with("The body is no JSON object"));
    }
}
