//! As much of `descriptor.proto` as shapes a payload. `prost-types` lacks the features of editions.

use prost::Message;

pub const LABEL_REPEATED: i32 = 3;
pub const TYPE_GROUP: i32 = 10;
/// The names of `Field::kind`, from 1. A named type has its `type_name` instead.
#[rustfmt::skip]
pub const TYPES: [&str; 18] = [
    "double", "float", "int64", "uint64", "int32", "fixed64", "fixed32", "bool", "string", "", "", "bytes", "uint32", "",
    "sfixed32", "sfixed64", "sint32", "sint64",
];

#[derive(Clone, Message)]
pub struct FileSet {
    #[prost(message, repeated, tag = "1")]
    pub files: Vec<File>,
}

#[derive(Clone, Message)]
pub struct File {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub package: String,
    #[prost(string, repeated, tag = "3")]
    pub imports: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    pub messages: Vec<MessageType>,
    #[prost(message, repeated, tag = "5")]
    pub enums: Vec<EnumType>,
    #[prost(message, repeated, tag = "7")]
    pub extensions: Vec<Field>,
    #[prost(message, optional, tag = "8")]
    pub options: Option<FileOptions>,
    /// Indexes into `imports`.
    #[prost(uint32, repeated, tag = "10")]
    pub public_imports: Vec<u32>,
    /// `proto3`, `editions`, or else it is proto2.
    #[prost(string, tag = "12")]
    pub syntax: String,
}

#[derive(Clone, Message)]
pub struct MessageType {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub fields: Vec<Field>,
    #[prost(message, repeated, tag = "3")]
    pub messages: Vec<MessageType>,
    #[prost(message, repeated, tag = "4")]
    pub enums: Vec<EnumType>,
    #[prost(message, repeated, tag = "6")]
    pub extensions: Vec<Field>,
    #[prost(message, optional, tag = "7")]
    pub options: Option<MessageOptions>,
    /// Made for a `map<…>` field or a group of a source text. No real descriptor has this tag.
    #[prost(bool, tag = "536870911")]
    pub is_implied: bool,
}

#[derive(Clone, Message)]
pub struct Field {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub extendee: String,
    #[prost(uint32, tag = "3")]
    pub number: u32,
    #[prost(int32, tag = "4")]
    pub label: i32,
    #[prost(int32, tag = "5")]
    pub kind: i32,
    #[prost(string, tag = "6")]
    pub type_name: String,
    #[prost(message, optional, tag = "8")]
    pub options: Option<FieldOptions>,
    #[prost(uint32, optional, tag = "9")]
    pub oneof: Option<u32>,
    #[prost(bool, tag = "17")]
    pub is_proto3_optional: bool,
}

#[derive(Clone, Message)]
pub struct EnumType {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<EnumValue>,
}

#[derive(Clone, Message)]
pub struct EnumValue {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub number: i32,
}

#[derive(Clone, Message)]
pub struct FileOptions {
    #[prost(message, optional, tag = "50")]
    pub features: Option<Features>,
}

#[derive(Clone, Message)]
pub struct MessageOptions {
    #[prost(bool, tag = "7")]
    pub is_map_entry: bool,
}

#[derive(Clone, Message)]
pub struct FieldOptions {
    #[prost(message, optional, tag = "21")]
    pub features: Option<Features>,
}

/// Each is 0 where it is inherited.
#[derive(Clone, Copy, Message)]
pub struct Features {
    #[prost(int32, tag = "1")]
    pub field_presence: i32,
    #[prost(int32, tag = "4")]
    pub utf8_validation: i32,
    #[prost(int32, tag = "5")]
    pub message_encoding: i32,
}

impl Features {
    pub const EXPLICIT: i32 = 1;
    pub const IMPLICIT: i32 = 2;
    pub const VERIFY: i32 = 2;
    pub const UNVERIFIED: i32 = 3;
    pub const LENGTH_PREFIXED: i32 = 1;
    pub const DELIMITED: i32 = 2;

    /// With what `inner` sets in their place.
    pub fn under(self, inner: Option<Self>) -> Self {
        let (inner, pick) =
            (inner.unwrap_or_default(), |outer, inner| if inner == 0 { outer } else { inner });
        Self {
            field_presence: pick(self.field_presence, inner.field_presence),
            utf8_validation: pick(self.utf8_validation, inner.utf8_validation),
            message_encoding: pick(self.message_encoding, inner.message_encoding),
        }
    }
}

impl Field {
    /// The name of its type, or nothing if that is no scalar.
    pub fn scalar(&self) -> &'static str {
        (1..).zip(TYPES).find(|(kind, _)| *kind == self.kind).map_or("", |(_, name)| name)
    }
}

impl File {
    pub fn features(&self) -> Features {
        let (field_presence, utf8_validation) = match self.syntax.as_str() {
            "proto3" => (Features::IMPLICIT, Features::VERIFY),
            "editions" => (Features::EXPLICIT, Features::VERIFY),
            _ => (Features::EXPLICIT, Features::UNVERIFIED),
        };
        let defaults =
            Features { field_presence, utf8_validation, message_encoding: Features::LENGTH_PREFIXED };
        defaults.under(self.options.as_ref().and_then(|options| options.features))
    }

    pub fn publicly_imported(&self) -> impl Iterator<Item = &String> {
        self.public_imports.iter().filter_map(|&index| self.imports.get(index as usize))
    }
}
