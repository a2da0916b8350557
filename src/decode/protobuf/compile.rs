//! From files to the tables that decoding needs. A type that cannot be found costs only the records that hold one.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message as _;

use super::descriptor::{self, EnumType, Features, File, FileSet, LABEL_REPEATED, MessageType, TYPE_GROUP};
use super::names::{Declaration, Names, within};
use super::parse::parse;
use super::{Enum, Field, Kind, Message, Protobuf, Shape, Wire, builtin, well_known};
use crate::decode::SchemaSource;
use crate::encode::text::Snippet;

impl Protobuf {
    /// The last of `sources` is the schema, and the others are its imports.
    pub fn compile(sources: &[SchemaSource]) -> Result<Self, String> {
        let (root, imports) = sources.split_last().ok_or("it is empty")?;
        let (mut files, mut gap) = (vec![file(root)?], None);
        for import in imports {
            match file(import) {
                Ok(import) => files.push(import),
                Err(reason) => gap = Some(format!("in `{}`, {reason}", import.name)),
            }
        }
        let compiled = Self::of_files(&files)?;
        Ok(Self { gap: compiled.gap.map(|undefined| gap.unwrap_or(undefined)), ..compiled })
    }

    /// As `protoc --descriptor_set_out` writes it, with the file that it was asked for last.
    pub fn of_descriptor_set(bytes: &[u8]) -> Result<Self, String> {
        let files = FileSet::decode(bytes).ok().map(|set| set.files).filter(|files| !files.is_empty());
        let mut files = files.ok_or("it is no descriptor set")?;
        files.reverse();
        let mut set = Self::of_files(&files)?;
        // `protoc` may have been given several files.
        let given =
            files[1..].iter().filter(|file| !files.iter().any(|other| other.imports.contains(&file.name)));
        let names =
            given.flat_map(|file| file.messages.iter().map(|it| format!("{}.{}", file.package, it.name)));
        set.top_level.extend(names.filter_map(|name| set.by_name.get(name.trim_start_matches('.'))));
        Ok(set)
    }

    /// The paths that a `.proto` text imports, less those that are built in.
    pub fn imports(text: &str) -> Vec<String> {
        let imports = parse(text).map(|file| file.imports).unwrap_or_default().into_iter();
        imports.filter(|path| builtin::files().iter().all(|file| file.name != *path)).collect()
    }

    /// The first is the schema.
    fn of_files(given: &[File]) -> Result<Self, String> {
        let files: Vec<_> = given.iter().chain(builtin::files()).collect();
        let names = Names::new(&files)?;
        let mut tables = Tables::new(&files, &names);
        // A file of nothing but a public import stands for that file.
        let is_its = |symbols: &&Vec<usize>| symbols.first().is_some_and(|&first| names.is_visible(first, 0));
        let top_level = names
            .top_level
            .iter()
            .find(is_its)
            .into_iter()
            .flatten()
            .map(|&symbol| tables.number(symbol))
            .collect();
        // An `Any` may hold whatever the schema imports.
        for (symbol, it) in names.symbols.iter().enumerate() {
            let is_built_in = it.file >= given.len();
            if matches!(it.declaration, Declaration::Message(_))
                && (!is_built_in
                    || (names.is_visible(symbol, 0) && !files[it.file].name.ends_with("/descriptor.proto")))
            {
                tables.number(symbol);
            }
        }
        let mut messages = Vec::new();
        while let Some(&(symbol, message)) = tables.messages.get(messages.len()) {
            messages.push(tables.message(symbol, message)?);
        }
        let by_name =
            messages.iter().enumerate().rev().map(|(index, message)| (message.name.clone(), index)).collect();
        Ok(Self { messages, enums: tables.enums, by_name, top_level, gap: tables.gap })
    }
}

/// Source text or, as Confluent's Python client registers it, a descriptor in base64.
fn file(SchemaSource { name, text }: &SchemaSource) -> Result<File, String> {
    let descriptor = BASE64_STANDARD.decode(text).ok().and_then(|bytes| File::decode(&*bytes).ok());
    Ok(File { name: name.clone(), ..descriptor.map_or_else(|| parse(text), Ok)? })
}

struct Tables<'a> {
    files: &'a [&'a File],
    names: &'a Names<'a>,
    /// By the symbol that they extend, their places in `Names`.
    extensions: HashMap<usize, Vec<usize>>,
    /// By symbol, its place among the messages or the enums.
    numbers: HashMap<usize, usize>,
    messages: Vec<(usize, &'a MessageType)>,
    enums: Vec<Enum>,
    gap: Option<String>,
}

impl<'a> Tables<'a> {
    fn new(files: &'a [&'a File], names: &'a Names<'a>) -> Self {
        let mut extensions: HashMap<_, Vec<_>> = HashMap::new();
        for (index, it) in names.extensions.iter().enumerate() {
            if let Some(extended) = names.resolve(&it.field.extendee, it.file, &it.scope) {
                extensions.entry(extended).or_default().push(index);
            }
        }
        Self {
            files,
            names,
            extensions,
            numbers: HashMap::new(),
            messages: Vec::new(),
            enums: Vec::new(),
            gap: None,
        }
    }

    /// Gives a symbol its place, if it has none yet.
    fn number(&mut self, symbol: usize) -> usize {
        *self.numbers.entry(symbol).or_insert_with(|| match self.names.symbols[symbol].declaration {
            Declaration::Message(message) => {
                self.messages.push((symbol, message));
                self.messages.len() - 1
            }
            Declaration::Enum(values) => {
                self.enums.push(enum_values(values));
                self.enums.len() - 1
            }
        })
    }

    fn message(&mut self, number: usize, message: &MessageType) -> Result<Message, String> {
        let (names, mut fields, mut oneofs) = (self.names, Vec::new(), HashMap::new());
        let (symbol, is_entry) = (&names.symbols[number], is_map_entry(message));
        for declared in &message.fields {
            // The oneof of an `optional` field has no other member.
            let oneof = declared.oneof.filter(|_| !declared.is_proto3_optional).map(|oneof| {
                let next = oneofs.len();
                *oneofs.entry(oneof).or_insert(next)
            });
            fields.push(Field {
                oneof,
                ..self.field(&declared.name, declared, symbol.file, &symbol.name, is_entry)
            });
        }
        fields.sort_by_key(|field| field.number);
        for twins in fields.chunk_by_mut(|one, next| one.number == next.number).filter(|same| same.len() > 1)
        {
            self.gap.get_or_insert(format!("`{}` has two fields numbered {}", symbol.name, twins[0].number));
            twins.iter_mut().for_each(|field| (field.kind, field.wire, field.shape) = UNDEFINED);
        }
        for index in self.extensions.remove(&number).unwrap_or_default() {
            let it = &names.extensions[index];
            fields.push(self.field(
                &format!("[{}]", within(&it.scope, &it.field.name)?),
                it.field,
                it.file,
                &it.scope,
                false,
            ));
        }
        fields.sort_by_key(|field| field.number);
        fields.dedup_by_key(|field| field.number);
        let (form, nested) = (
            well_known::form_of(&symbol.name, &fields),
            symbol.countable.iter().map(|&it| self.number(it)).collect(),
        );
        Ok(Message { name: symbol.name.as_str().into(), fields, oneofs: oneofs.len(), form, nested })
    }

    fn field(
        &mut self,
        name: &str,
        declared: &descriptor::Field,
        file: usize,
        scope: &str,
        is_of_entry: bool,
    ) -> Field {
        let features =
            self.files[file].features().under(declared.options.as_ref().and_then(|it| it.features));
        let has_presence = features.field_presence != Features::IMPLICIT
            || declared.is_proto3_optional
            || declared.oneof.is_some()
            || !declared.extendee.is_empty();
        let shape = match declared.label {
            LABEL_REPEATED => Shape::List,
            _ if has_presence => Shape::Optional,
            _ => Shape::Implicit,
        };
        let scalar = scalar(declared.scalar(), features);
        let named =
            || self.names.resolve(&declared.type_name, file, scope).map(|it| (it, &self.names.symbols[it]));
        let (kind, wire, shape) = match scalar.ok_or_else(named) {
            Ok((kind, wire)) => (kind, wire, shape),
            Err(Some((_, symbol))) if symbol.name == "google.protobuf.NullValue" => {
                (Kind::Null, Wire::Varint, shape)
            }
            Err(Some((number, symbol))) => match symbol.declaration {
                Declaration::Enum(_) => (Kind::Enum(self.number(number)), Wire::Varint, shape),
                Declaration::Message(message) => {
                    let is_map = shape == Shape::List && is_map_entry(message);
                    let is_delimited =
                        features.message_encoding == Features::DELIMITED && !is_map && !is_of_entry;
                    let wire = if is_delimited || declared.kind == TYPE_GROUP {
                        Wire::Group
                    } else {
                        Wire::Delimited
                    };
                    let shape = match shape {
                        Shape::List if is_map && is_pair(message) => Shape::Map,
                        Shape::List => Shape::List,
                        _ => Shape::Optional,
                    };
                    (Kind::Message(self.number(number)), wire, shape)
                }
            },
            Err(None) => {
                self.gap
                    .get_or_insert_with(|| format!("the type `{:.200}` is not defined", declared.type_name));
                UNDEFINED
            }
        };
        Field { number: declared.number, name: Snippet::new(name, ":"), kind, wire, shape, oneof: None }
    }
}

/// No field in a payload has this wire type, so one that does occur is noticed.
const UNDEFINED: (Kind, Wire, Shape) = (Kind::Undefined, Wire::GroupEnd, Shape::Optional);

fn scalar(name: &str, features: Features) -> Option<(Kind, Wire)> {
    Some(match name {
        "double" => (Kind::Double, Wire::Fixed64),
        "float" => (Kind::Float, Wire::Fixed32),
        "int32" => (Kind::Int32, Wire::Varint),
        "int64" => (Kind::Int64, Wire::Varint),
        "uint32" => (Kind::Unsigned32, Wire::Varint),
        "uint64" => (Kind::Unsigned64, Wire::Varint),
        "sint32" => (Kind::Zigzag32, Wire::Varint),
        "sint64" => (Kind::Zigzag64, Wire::Varint),
        "fixed32" => (Kind::Unsigned32, Wire::Fixed32),
        "fixed64" => (Kind::Unsigned64, Wire::Fixed64),
        "sfixed32" => (Kind::Int32, Wire::Fixed32),
        "sfixed64" => (Kind::Int64, Wire::Fixed64),
        "bool" => (Kind::Bool, Wire::Varint),
        "string" if features.utf8_validation == Features::VERIFY => (Kind::String, Wire::Delimited),
        "string" => (Kind::UnverifiedString, Wire::Delimited),
        "bytes" => (Kind::Bytes, Wire::Delimited),
        _ => return None,
    })
}

fn is_map_entry(message: &MessageType) -> bool {
    message.options.as_ref().is_some_and(|options| options.is_map_entry)
}

/// Whether a type that claims to be a map's entry can be written as a name and a value.
fn is_pair(entry: &MessageType) -> bool {
    let is_name = |key: &descriptor::Field| !["", "bytes", "double", "float"].contains(&key.scalar());
    matches!(&entry.fields[..], [key, value] | [value, key] if (key.number, value.number) == (1, 2) && is_name(key))
        && entry.fields.iter().all(|field| field.label != LABEL_REPEATED)
}

/// Of several names for one number, the first.
fn enum_values(declared: &EnumType) -> Enum {
    let mut values: Enum =
        declared.values.iter().map(|value| (value.number, Snippet::new(&value.name, ""))).collect();
    values.sort_by_key(|(number, _)| *number);
    values.dedup_by_key(|(number, _)| *number);
    values
}
