//! From `.proto` files to the tables that decoding needs.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::Message as _;
use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{DescriptorPool, EnumDescriptor, Kind as Declared, MessageDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};
use regex::Regex;

use super::{Enum, Field, Kind, Message, Protobuf, Shape, Wire, builtin, well_known};
use crate::decode::SchemaSource;
use crate::encode::text::Snippet;

/// The parser recurses, and sets no limit of its own.
const DEEPEST_SOURCE: usize = 32;
const COMPILER_STACK: usize = 32 << 20;

/// The parser's path for the schema itself, which has no name in the registry.
const ROOT: &str = "registered-schema.proto";

impl Protobuf {
    /// The last of `sources` is the schema, and the others are its imports.
    pub fn compile(mut sources: Vec<SchemaSource>) -> Result<Self, String> {
        let root = sources.pop().ok_or("it is empty")?.text;
        let mut texts: HashMap<_, _> = sources.into_iter().map(|source| (source.name, source.text)).collect();
        texts.insert(ROOT.to_owned(), root.clone());
        if texts.values().any(|text| depth(text) > DEEPEST_SOURCE) {
            return Err(format!("it is nested more than {DEEPEST_SOURCE} deep"));
        }
        let compile = move || {
            let mut compiler = protox::Compiler::with_file_resolver(Imports(texts));
            compiler.open_file(ROOT).map_err(|error| error.to_string())?;
            Ok(Tables::new(&compiler.descriptor_pool(), &root).build())
        };
        // On a thread of its own, long chains of imports have the stack that they need, and a descriptor
        // that makes the library panic costs only its own records.
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn(compile);
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "it is not a valid descriptor")?
    }
}

fn depth(source: &str) -> usize {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"[{}<>]|//.*|#.*|/\*(?s:.*?)(\*/|$)|"(\\.|[^"\\\n])*"?|'(\\.|[^'\\\n])*'?"#)
            .expect("valid")
    });
    let depths = TOKENS.find_iter(source).scan(0_usize, |depth, token| {
        match token.as_str() {
            "{" | "<" => *depth += 1,
            "}" | ">" => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// Each file is source text or, as Confluent's Python client registers it, a descriptor in base64.
struct Imports(HashMap<String, String>);

impl FileResolver for Imports {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        GoogleFileResolver::new().open_file(name).or_else(|not_found| {
            let text = self.0.get(name).cloned().or_else(|| builtin::source(name)).ok_or(not_found)?;
            match descriptor(&text) {
                Some(file) => Ok(FileDescriptorProto { name: Some(name.to_owned()), ..file }.into()),
                None => File::from_source(name, &text),
            }
        })
    }
}

fn descriptor(text: &str) -> Option<FileDescriptorProto> {
    FileDescriptorProto::decode(&*BASE64_STANDARD.decode(text).ok()?).ok()
}

struct Tables<'a> {
    pool: &'a DescriptorPool,
    messages: HashMap<String, usize>,
    enums: HashMap<String, usize>,
    /// The messages that the schema spells out, if it is source text.
    spelt_out: Option<HashSet<&'a str>>,
}

impl<'a> Tables<'a> {
    fn new(pool: &'a DescriptorPool, root: &'a str) -> Self {
        static DECLARATION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"message\s+(\w+)").expect("valid"));
        let names = DECLARATION.captures_iter(root).map(|found| found.extract::<1>().1[0]);
        Self {
            pool,
            messages: pool.all_messages().map(|message| message.full_name().to_owned()).zip(0..).collect(),
            enums: pool.all_enums().map(|values| values.full_name().to_owned()).zip(0..).collect(),
            spelt_out: descriptor(root).is_none().then(|| names.collect()),
        }
    }

    fn build(self) -> Protobuf {
        let root = self.pool.get_file_by_name(ROOT).expect("it was compiled");
        Protobuf {
            messages: self.pool.all_messages().map(|message| self.message(&message)).collect(),
            enums: self.pool.all_enums().map(|values| enum_values(&values)).collect(),
            top_level: self.countable(root.messages()),
            by_name: self.messages,
        }
    }

    /// A `map<…>` field adds a nested type to the descriptor. Confluent's Java client counts the types of the
    /// registered text, where that one does not appear.
    fn countable(&self, types: impl Iterator<Item = MessageDescriptor>) -> Vec<usize> {
        let is_implied = |message: &MessageDescriptor| {
            message.is_map_entry()
                && self.spelt_out.as_ref().is_some_and(|names| !names.contains(message.name()))
        };
        types
            .filter(|message| !is_implied(message))
            .map(|message| self.messages[message.full_name()])
            .collect()
    }

    fn message(&self, message: &MessageDescriptor) -> Message {
        let oneofs: HashMap<String, usize> = message
            .oneofs()
            .filter(|oneof| oneof.fields().len() > 1)
            .map(|oneof| oneof.name().to_owned())
            .zip(0..)
            .collect();
        let declared = message.fields().map(|field| {
            let shape = match () {
                () if field.is_map() && field.kind().as_message().is_some_and(is_pair) => Shape::Map,
                () if field.is_map() || field.is_list() => Shape::List,
                () if field.supports_presence() => Shape::Optional,
                () => Shape::Implicit,
            };
            let oneof = field.containing_oneof().and_then(|oneof| oneofs.get(oneof.name()).copied());
            Field { oneof, ..self.field(field.number(), field.name(), field.kind(), field.is_group(), shape) }
        });
        let extensions = message.extensions().map(|field| {
            let shape = if field.is_list() { Shape::List } else { Shape::Optional };
            self.field(field.number(), field.json_name(), field.kind(), field.is_group(), shape)
        });
        let mut fields: Vec<Field> = declared.chain(extensions).collect();
        fields.sort_by_key(|field| field.number);
        let form = well_known::form_of(message.full_name(), &fields);
        Message { fields, oneofs: oneofs.len(), form, nested: self.countable(message.child_messages()) }
    }

    fn field(&self, number: u32, name: &str, declared: Declared, is_group: bool, shape: Shape) -> Field {
        let (kind, wire) = match declared {
            Declared::Double => (Kind::Double, Wire::Fixed64),
            Declared::Float => (Kind::Float, Wire::Fixed32),
            Declared::Int32 => (Kind::Int32, Wire::Varint),
            Declared::Int64 => (Kind::Int64, Wire::Varint),
            Declared::Uint32 => (Kind::Unsigned32, Wire::Varint),
            Declared::Uint64 => (Kind::Unsigned64, Wire::Varint),
            Declared::Sint32 => (Kind::Zigzag32, Wire::Varint),
            Declared::Sint64 => (Kind::Zigzag64, Wire::Varint),
            Declared::Fixed32 => (Kind::Unsigned32, Wire::Fixed32),
            Declared::Fixed64 => (Kind::Unsigned64, Wire::Fixed64),
            Declared::Sfixed32 => (Kind::Int32, Wire::Fixed32),
            Declared::Sfixed64 => (Kind::Int64, Wire::Fixed64),
            Declared::Bool => (Kind::Bool, Wire::Varint),
            Declared::String => (Kind::String, Wire::Delimited),
            Declared::Bytes => (Kind::Bytes, Wire::Delimited),
            Declared::Enum(values) if values.full_name() == "google.protobuf.NullValue" => {
                (Kind::Null, Wire::Varint)
            }
            Declared::Enum(values) => (Kind::Enum(self.enums[values.full_name()]), Wire::Varint),
            Declared::Message(message) => {
                let wire = if is_group { Wire::Group } else { Wire::Delimited };
                (Kind::Message(self.messages[message.full_name()]), wire)
            }
        };
        Field { number, name: Snippet::new(name, ":"), kind, wire, shape, oneof: None }
    }
}

/// Whether a type that claims to be a map's entry can be written as a name and a value.
fn is_pair(entry: &MessageDescriptor) -> bool {
    use Declared::{Bytes, Double, Enum, Float, Message};
    let is_name = |kind| !matches!(kind, Bytes | Double | Float | Enum(_) | Message(_));
    entry.fields().len() == 2
        && entry.fields().all(|field| !field.is_list())
        && entry.get_field(1).is_some_and(|key| is_name(key.kind()))
}

/// Of several names for one number, the first.
fn enum_values(values: &EnumDescriptor) -> Enum {
    let declared = &values.enum_descriptor_proto().value;
    let mut values: Enum =
        declared.iter().map(|value| (value.number(), Snippet::new(value.name(), ""))).collect();
    values.sort_by_key(|(number, _)| *number);
    values.dedup_by_key(|(number, _)| *number);
    values
}
