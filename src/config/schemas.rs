//! `[[schemas]]`: files that decode the payloads of topics without a registry.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::keys::{SCHEMA_CLUSTER, SCHEMA_IMPORTS, SCHEMA_KEY, SCHEMA_MESSAGE, SCHEMA_TOPICS, SCHEMA_VALUE};
use super::layer::Scope;
use super::value::{Value, refuse};
use super::{ClusterSettings, Sources};
use crate::decode::{Schema, SchemaFile, SchemaKind, SchemaSource};
use crate::domain::error::Result;
use crate::domain::patterns::Patterns;
use crate::encode::Side;

/// Gives each cluster those that are for it.
pub fn read(sources: &Sources, clusters: &mut [ClusterSettings], warnings: &mut Vec<String>) -> Result<()> {
    for (place, layer) in &sources.file.schemas {
        let scope = sources.scope(vec![layer]);
        let (file, named) = (one(place, &scope, warnings)?, scope.optional(SCHEMA_CLUSTER)?);
        let is_its =
            |cluster: &ClusterSettings| named.as_ref().is_none_or(|name| name.text() == cluster.name);
        if let Some(name) = named.as_ref().filter(|_| !clusters.iter().any(is_its)) {
            return Err(name.refuse("is none of the clusters. Check its name."));
        }
        clusters
            .iter_mut()
            .filter(|cluster| is_its(cluster))
            .for_each(|cluster| cluster.schemas.push(file.clone()));
    }
    Ok(())
}

fn one(place: &str, scope: &Scope, warnings: &mut Vec<String>) -> Result<SchemaFile> {
    let lacks = |what: &str| refuse(format!("The schema at {place} needs {what}."));
    let topics: Vec<_> = scope.list(SCHEMA_TOPICS)?.iter().map(|topic| topic.text().to_owned()).collect();
    let (side, file) = match (scope.optional(SCHEMA_KEY)?, scope.optional(SCHEMA_VALUE)?) {
        _ if topics.is_empty() => return Err(lacks("`topics`, such as `[\"orders*\"]`")),
        (Some(file), None) => (Side::Key, file),
        (None, Some(file)) => (Side::Value, file),
        _ => {
            return Err(lacks(
                "either `key` or `value`, the path of its file. For both, write two `[[schemas]]`",
            ));
        }
    };
    let unusable = |reason: String| {
        file.refuse(format!("names {}, which cannot be used: {reason}.", file.text()).replace("?.", "?"))
    };
    let schema = compile(&file, &scope.list(SCHEMA_IMPORTS)?)?.map_err(unusable)?;
    let root =
        schema.type_named(scope.optional(SCHEMA_MESSAGE)?.as_ref().map(Value::text)).map_err(unusable)?;
    if let Some(gap) = schema.gap() {
        warnings.push(format!(
            "In {}, {gap}, so records that hold it are not decoded. List the file that has it under `imports`.",
            file.text()
        ));
    }
    Ok(SchemaFile { topics: Patterns::new(topics), side, schema: Arc::new(schema), root })
}

/// The inner error is the schema's own fault.
fn compile(file: &Value, imports: &[Value]) -> Result<Result<Schema, String>> {
    let extension = Path::new(file.path()?).extension().unwrap_or_default().to_ascii_lowercase();
    let kind = match extension.to_str() {
        Some("proto") => SchemaKind::Protobuf,
        Some("avsc" | "json") => SchemaKind::Avro,
        _ => {
            let mend = "; text needs a name that ends in `.proto` or `.avsc`";
            return Ok(Schema::of_descriptor_set(&file.file_bytes()?).map_err(|reason| reason + mend));
        }
    };
    let source =
        |name: &str, file: &Value| Ok(SchemaSource { name: name.to_owned(), text: file.file_text()? });
    let mut sources =
        imports.iter().chain([file]).map(|it| source(it.text(), it)).collect::<Result<Vec<_>>>()?;
    // An import's path starts at some folder above a file, unless all lie in one, as in a ConfigMap.
    let paths = [file].into_iter().chain(imports).filter_map(|it| std::path::absolute(it.text()).ok());
    let folders: Vec<_> = paths.filter_map(|path| Some(path.parent()?.to_owned())).collect();
    let imports_of = |source: &SchemaSource| {
        if kind == SchemaKind::Protobuf { Schema::imports_of(&source.text) } else { Vec::new() }
    };
    let (mut open, mut seen): (Vec<_>, _) = (sources.iter().flat_map(imports_of).collect(), HashSet::new());
    while let Some(import) = open.pop() {
        let above = folders.iter().flat_map(|folder| folder.ancestors()).map(|above| above.join(&import));
        let beside = folders.iter().filter_map(|folder| Some(folder.join(Path::new(&import).file_name()?)));
        let found = above.chain(beside).find(|path| path.is_file());
        if let Some(path) = found.filter(|_| seen.insert(import.clone())) {
            sources.insert(0, source(&import, &file.with_text(&path.to_string_lossy()))?);
            open.extend(imports_of(&sources[0]));
        }
    }
    Ok(Schema::compile(kind, &sources))
}
