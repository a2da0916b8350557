//! The needed parts of a record as CEL values, which borrow its text where they can.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;

use super::budget::{Budget, NODE};
use super::needs::Needs;
use crate::decode::json::{Children, unescape};
use crate::domain::record::Header;
use crate::encode::{Content, Field, HeaderValues, Origin, Provenance};

type Value<'a> = Box<dyn Val + 'a>;

pub fn size(content: Content) -> usize {
    match content {
        Content::Null => 0,
        Content::Json(bytes) | Content::Exact(bytes) | Content::Base64(bytes) => bytes.len(),
    }
}

/// The value is cut short if `budget` runs out.
pub fn of_content<'a>(content: Content<'a>, needs: &Needs, budget: &Budget) -> Value<'a> {
    match content {
        Content::Null => Box::new(CelNull),
        Content::Json(json) => of_json(json, needs, budget),
        Content::Exact(bytes) => of_bytes(bytes),
        Content::Base64(bytes) => Box::new(CelString::from(BASE64_STANDARD.encode(bytes))),
    }
}

/// Each name with its last value.
pub fn of_headers<'a>(
    headers: &[Header<'a>],
    shown: Option<&'a HeaderValues>,
    needs: &Needs,
    budget: &Budget,
) -> Value<'a> {
    let entries = headers.iter().enumerate().filter_map(|(index, header)| {
        let needs = needs.field(header.name)?;
        let name = str::from_utf8(header.name)
            .map_or_else(|_| BASE64_STANDARD.encode(header.name).into(), Cow::from);
        let value = shown.map_or(Field::stored(header.value), |shown| shown.get(index));
        Some((CelMapKey::String(name.into()), of_content(value.content, needs, budget)))
    });
    Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
}

pub fn of_type(field: Field<'_>) -> Value<'_> {
    match field.origin {
        Origin::Schema(Provenance { type_name: Some(name), .. }) => Box::new(CelString::from(name.as_str())),
        _ => Box::new(CelNull),
    }
}

pub fn of_time(time: Option<i64>) -> Value<'static> {
    time.map_or(Box::new(CelNull), |time| Box::new(CelInt::from(time)))
}

fn of_bytes(bytes: &[u8]) -> Value<'_> {
    match simdutf8::compat::from_utf8(bytes) {
        Ok(text) => Box::new(CelString::from(text)),
        Err(_) => Box::new(CelBytes::from(bytes)),
    }
}

fn of_json<'a>(json: &'a [u8], needs: &Needs, budget: &Budget) -> Value<'a> {
    if !budget.pay(NODE) {
        return Box::new(CelNull);
    }
    match json {
        [b'{', ..] => {
            let (mut members, mut children) = (HashMap::new(), Children::of(json));
            while let (Some(name), Some(member), false) =
                (children.next(), children.next(), budget.is_spent())
            {
                let name = unescape(&name[1..name.len() - 1]);
                if let Some(needs) = needs.field(&name) {
                    members.insert(CelMapKey::String(string(name)), of_json(member, needs, budget));
                }
            }
            Box::new(CelMap::from(members))
        }
        [b'[', ..] => {
            let children = || Children::of(json).take_while(|_| !budget.is_spent());
            let items: Option<Vec<_>> =
                needs.items().map(|needs| children().map(|item| of_json(item, needs, budget)).collect());
            Box::new(CelList::from(items.unwrap_or_default()))
        }
        [b'"', text @ .., b'"'] => Box::new(string(unescape(text))),
        b"null" => Box::new(CelNull),
        b"true" | b"false" => Box::new(CelBool::from(json == b"true")),
        _ => number(str::from_utf8(json).unwrap_or_default()),
    }
}

fn string(text: Cow<'_, [u8]>) -> CelString<'_> {
    const CHECKED: &str = "the JSON was checked";
    match text {
        Cow::Borrowed(text) => str::from_utf8(text).expect(CHECKED).into(),
        Cow::Owned(text) => String::from_utf8(text).expect(CHECKED).into(),
    }
}

/// An integer stays one, so that ids past 2^53 compare exactly.
fn number(digits: &str) -> Value<'static> {
    if let Ok(integer) = digits.parse::<i64>() {
        Box::new(CelInt::from(integer))
    } else if let Ok(integer) = digits.parse::<u64>() {
        Box::new(CelUInt::from(integer))
    } else {
        Box::new(CelDouble::from(digits.parse().unwrap_or(f64::NAN)))
    }
}
