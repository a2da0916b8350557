//! One source of settings, and the look-up through several.

use std::collections::BTreeMap;

use clap::ArgMatches;

use super::keys::{self, Key, Shape};
use super::secrets::Secrets;
use super::value::{Pair, Value, refuse};
use crate::domain::error::Result;

/// The flags, the variables, or one table of the file.
#[derive(Debug, Default)]
pub struct Layer {
    pub entries: BTreeMap<&'static str, Entry>,
    /// What the layer's one setting of `Shape::Pairs` holds.
    pub pairs: Vec<Pair>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub values: Vec<Value>,
    /// The items of an array are whole, so they may hold commas.
    pub is_array: bool,
}

impl Layer {
    pub fn from_flags(matches: &ArgMatches) -> Result<Self> {
        let mut layer = Self::default();
        for key in keys::top_level() {
            if let Ok(Some(texts)) = matches.try_get_many::<String>(key.name) {
                let place =
                    if key.shape == Shape::Pairs { "-X".to_owned() } else { format!("--{}", key.flag()) };
                layer.add(key, texts.map(String::as_str), &place)?;
            }
        }
        Ok(layer)
    }

    /// An empty variable is unset, as templates leave it.
    pub fn from_variables(variables: &BTreeMap<String, String>) -> Result<Self> {
        let mut layer = Self::default();
        for key in keys::top_level() {
            match variables.get(&key.variable()).filter(|text| !text.is_empty()) {
                Some(text) if key.shape == Shape::Pairs => {
                    layer.add(key, text.lines().filter(|line| !line.trim().is_empty()), &key.variable())?;
                }
                Some(text) => layer.add(key, [text.as_str()].into_iter(), &key.variable())?,
                None => {}
            }
        }
        Ok(layer)
    }

    fn add<'a>(&mut self, key: &Key, texts: impl Iterator<Item = &'a str>, place: &str) -> Result<()> {
        if key.shape != Shape::Pairs {
            let values = texts.map(|text| Value::new(text, format!("`{place}`"))).collect();
            self.entries.insert(key.name, Entry { values, is_array: false });
            return Ok(());
        }
        for text in texts {
            let (name, text) = text.split_once('=').ok_or_else(|| {
                refuse(format!("`{place}` has a property without `=`. Write `name=value`."))
            })?;
            self.pairs.push(Pair::new(name.trim(), text, place));
        }
        Ok(())
    }
}

/// Layers, of which the last that has a setting wins. Values come out with their references resolved.
pub struct Scope<'a> {
    pub layers: Vec<&'a Layer>,
    pub secrets: &'a Secrets,
}

impl Scope<'_> {
    pub fn has(&self, key: &Key) -> bool {
        self.layers.iter().any(|layer| layer.entries.contains_key(key.name))
    }

    /// The setting as it was written, or its default.
    pub fn entry(&self, key: &Key) -> Option<Entry> {
        self.layers.iter().rev().find_map(|layer| layer.entries.get(key.name).cloned()).or_else(|| {
            let value = Value::new(key.default?, format!("the default `{}`", key.name));
            Some(Entry { values: vec![value], is_array: false })
        })
    }

    pub fn optional(&self, key: &Key) -> Result<Option<Value>> {
        let Some(value) = self.entry(key).and_then(|mut entry| entry.values.pop()) else { return Ok(None) };
        let value = self.secrets.resolve(&value)?;
        if value.text().trim().is_empty() {
            return Err(value.refuse("is empty. Give it a value, or leave it out."));
        }
        Ok(Some(value))
    }

    /// A setting that has a default.
    pub fn one(&self, key: &Key) -> Result<Value> {
        self.optional(key)?.ok_or_else(|| refuse(format!("`{}` is not set. Set it.", key.name)))
    }

    pub fn switch(&self, key: &Key) -> Result<bool> {
        self.optional(key)?.map_or(Ok(false), |value| value.switch())
    }

    pub fn list(&self, key: &Key) -> Result<Vec<Value>> {
        let Some(entry) = self.entry(key) else { return Ok(Vec::new()) };
        let mut items = Vec::new();
        for value in &entry.values {
            let value = self.secrets.resolve(value)?;
            if entry.is_array {
                items.push(value);
            } else {
                let parts = value.text().split(',').map(str::trim).filter(|part| !part.is_empty());
                items.extend(parts.map(|part| value.with_text(part)));
            }
        }
        Ok(items)
    }
}
