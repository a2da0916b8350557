//! `.proto` text, read only as far as it shapes a payload.
//!
//! A registry takes much that `protoc` would not, and the parsers that Rust has are as strict as `protoc` and lack
//! editions. So options, services, reservations and every lint are passed over here.

use std::sync::LazyLock;

use regex::Regex;

use super::descriptor::{
    EnumType, EnumValue, Features, Field, FieldOptions, File, FileOptions, LABEL_REPEATED, MessageOptions,
    MessageType, TYPE_GROUP, TYPES,
};

const DEEPEST: usize = 32;

/// Its tokens up to a `;`, or up to the `{` of its body.
struct Statement<'a> {
    head: Vec<&'a str>,
    body: Option<Vec<Statement<'a>>>,
}

pub fn parse(text: &str) -> Result<File, String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"//[^\r\n]*|/\*(?s:.*?)(\*/|$)|"(?s:\\.|[^"\\])*"|'(?s:\\.|[^'\\])*'|[\w.]+|[^\s\u{feff}]"#,
        )
        .expect("valid")
    });
    let tokens = TOKEN.find_iter(text).map(|token| token.as_str());
    let statements =
        block(&mut tokens.filter(|token| !token.starts_with("//") && !token.starts_with("/*")), 0)?;

    let (mut file, mut features, mut top) = (File::default(), Features::default(), MessageType::default());
    for statement in &statements {
        match (&statement.head[..], &statement.body) {
            (["syntax", "=", syntax], None) => file.syntax = unquoted(syntax),
            (["edition", "=", _], None) => file.syntax = "editions".into(),
            (["package", name @ ..], None) => file.package = name.concat(),
            (["import", manner @ .., path], None) => {
                file.public_imports.extend((manner == ["public"]).then_some(file.imports.len() as u32));
                file.imports.push(unquoted(path));
            }
            (["option", option @ ..], None) => features = features.under(Some(features_in(option))),
            (["service", ..], Some(_)) => {}
            (_, Some(_)) => declare(statement, &mut top, &|field| field)?,
            (_, None) => return Err(not_understood(statement)),
        }
    }
    let MessageType { messages, enums, extensions, .. } = top;
    Ok(File { messages, enums, extensions, options: Some(FileOptions { features: Some(features) }), ..file })
}

/// Up to the `}` that closes it, or at the top to the end.
fn block<'a>(tokens: &mut impl Iterator<Item = &'a str>, depth: usize) -> Result<Vec<Statement<'a>>, String> {
    if depth > DEEPEST {
        return Err(format!("it is nested more than {DEEPEST} deep"));
    }
    // Within an option's brackets or value, braces and semicolons are its own.
    let (mut statements, mut head, mut open) = (Vec::new(), Vec::new(), 0_usize);
    while let Some(token) = tokens.next() {
        let body = match token {
            ";" | "}" if open == 0 => None,
            "{" if open == 0 && head.last() != Some(&"=") => Some(block(tokens, depth + 1)?),
            _ => {
                open = (open + usize::from(matches!(token, "[" | "{")))
                    .saturating_sub(matches!(token, "]" | "}").into());
                head.push(token);
                continue;
            }
        };
        statements.extend((!head.is_empty()).then(|| Statement { head: std::mem::take(&mut head), body }));
        if token == "}" {
            return if depth > 0 { Ok(statements) } else { Err("it has a `}` too many".into()) };
        }
    }
    if depth == 0 && head.is_empty() { Ok(statements) } else { Err("it ends too early".into()) }
}

/// Adds what a statement declares to `parent`. `place` puts a field into its oneof, or on the message that it extends.
fn declare(
    statement: &Statement,
    parent: &mut MessageType,
    place: &dyn Fn(Field) -> Field,
) -> Result<(), String> {
    let head = match &statement.head[..] {
        ["export" | "local", head @ ..] if statement.body.is_some() => head,
        head => head,
    };
    match (head, &statement.body) {
        (["message", name], Some(body)) => parent.messages.push(message(name, body)?),
        (["enum", name], Some(body)) => parent.enums.push(enumeration(name, body)?),
        (["oneof", _], Some(body)) => {
            let oneof = Some(parent.fields.len() as u32);
            body.iter().try_for_each(|member| declare(member, parent, &|field| Field { oneof, ..field }))?;
        }
        (["extend", name @ ..], Some(body)) => {
            body.iter().try_for_each(|member| {
                declare(member, parent, &|it| Field { extendee: name.concat(), ..it })
            })?;
        }
        (["option", "map_entry", "=", "true"], None) => {
            parent.options = Some(MessageOptions { is_map_entry: true })
        }
        (["option" | "reserved" | "extensions", ..], None) => {}
        _ => {
            let field = place(field(statement, &mut parent.messages)?);
            if field.extendee.is_empty() { &mut parent.fields } else { &mut parent.extensions }.push(field);
        }
    }
    Ok(())
}

fn message(name: &str, body: &[Statement]) -> Result<MessageType, String> {
    let mut message = MessageType { name: name.into(), ..MessageType::default() };
    body.iter().try_for_each(|statement| declare(statement, &mut message, &|field| field))?;
    Ok(message)
}

/// A map or a group also declares a type, which goes to `nested`.
fn field(statement: &Statement, nested: &mut Vec<MessageType>) -> Result<Field, String> {
    let odd = || not_understood(statement);
    let (left, right) =
        statement.head.split_at(statement.head.iter().position(|token| *token == "=").ok_or_else(odd)?);
    let (label, kind, name) = match left {
        [label @ ("optional" | "required" | "repeated"), kind @ .., name] if !kind.is_empty() => {
            (*label, kind, *name)
        }
        [kind @ .., name] if !kind.is_empty() => ("", kind, *name),
        _ => return Err(odd()),
    };
    let mut field = Field {
        label: if label == "repeated" { LABEL_REPEATED } else { 0 },
        is_proto3_optional: label == "optional",
        options: Some(FieldOptions { features: Some(features_in(right)) }),
        ..typed(name, right.get(1).and_then(|it| integer(it)?.try_into().ok()).ok_or_else(odd)?, kind)
    };
    let implied = match (kind, &statement.body) {
        (["group"], Some(body)) => {
            (field.name, field.kind) = (name.to_lowercase(), TYPE_GROUP);
            message(name, body)?
        }
        (["map", "<", key, ",", value @ .., ">"], None) => {
            field.label = LABEL_REPEATED;
            let fields = vec![typed("key", 1, &[key]), typed("value", 2, value)];
            let options = Some(MessageOptions { is_map_entry: true });
            // No declared type can have this name.
            MessageType { name: format!("{name} entry"), fields, options, ..MessageType::default() }
        }
        (_, None) => return Ok(field),
        (_, Some(_)) => return Err(odd()),
    };
    field.type_name.clone_from(&implied.name);
    nested.push(MessageType { is_implied: true, ..implied });
    Ok(field)
}

fn typed(name: &str, number: u32, kind: &[&str]) -> Field {
    let type_name = kind.concat();
    let kind = TYPES.iter().position(|scalar| *scalar == type_name).map_or(0, |index| index as i32 + 1);
    Field { name: name.into(), number, kind, type_name, ..Field::default() }
}

fn enumeration(name: &str, body: &[Statement]) -> Result<EnumType, String> {
    let mut values = Vec::new();
    for statement in body {
        let (name, number) = match statement.head[..] {
            [name, "=", "-", number, ..] => (name, integer(number).map(|number| -number)),
            [name, "=", number, ..] => (name, integer(number)),
            ["option" | "reserved", ..] => continue,
            _ => ("", None),
        };
        values.push(EnumValue {
            name: name.into(),
            number: number.ok_or_else(|| not_understood(statement))? as i32,
        });
    }
    Ok(EnumType { name: name.into(), values })
}

/// From `features.field_presence = IMPLICIT`, or from `features = { field_presence: IMPLICIT }`.
fn features_in(options: &[&str]) -> Features {
    let (mut features, is_spelt_as_a_value) = (Features::default(), options.contains(&"features"));
    for option in options.windows(3) {
        match (option[0].strip_prefix("features.").or(is_spelt_as_a_value.then_some(option[0])), option[2]) {
            (Some("field_presence"), "IMPLICIT") => features.field_presence = Features::IMPLICIT,
            (Some("field_presence"), _) => features.field_presence = Features::EXPLICIT,
            (Some("utf8_validation"), "NONE") => features.utf8_validation = Features::UNVERIFIED,
            (Some("utf8_validation"), _) => features.utf8_validation = Features::VERIFY,
            (Some("message_encoding"), "DELIMITED") => features.message_encoding = Features::DELIMITED,
            (Some("message_encoding"), _) => features.message_encoding = Features::LENGTH_PREFIXED,
            _ => {}
        }
    }
    features
}

fn integer(text: &str) -> Option<i64> {
    match text.strip_prefix('0') {
        Some(rest) if rest.starts_with(['x', 'X']) => i64::from_str_radix(&rest[1..], 16),
        Some(_) => i64::from_str_radix(text, 8),
        None => text.parse(),
    }
    .ok()
}

fn unquoted(string: &str) -> String {
    string.trim_matches(['"', '\'']).to_owned()
}

fn not_understood(statement: &Statement) -> String {
    format!("`{:.80}` is not understood", statement.head.join(" "))
}
