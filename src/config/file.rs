//! The TOML file. It is walked by hand, since the parser's own errors quote lines, and so secrets.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::{self, Key, Shape};
use super::layer::{Entry, Layer};
use super::value::{Pair, Value, refuse};
use crate::domain::error::{Error, Result};

const CLUSTERS: &str = "clusters";
const CALLERS: &str = "callers";
const SCHEMAS: &str = "schemas";

#[derive(Debug, Default)]
pub struct File {
    pub top: Layer,
    /// Each with its name, in the file's order.
    pub clusters: Vec<(Value, Layer)>,
    /// Each with the place where it starts.
    pub callers: Vec<(String, Layer)>,
    pub schemas: Vec<(String, Layer)>,
}

type Node<'i> = Spanned<DeValue<'i>>;

/// A key as it was typed, where it stands, and its value.
struct Field<'t, 'i> {
    name: &'t str,
    place: String,
    node: &'t Node<'i>,
}

impl Field<'_, '_> {
    fn origin(&self) -> String {
        format!("`{}` ({})", self.name, self.place)
    }

    fn refuse(&self, complaint: &str) -> Error {
        refuse(format!("{} {complaint}", self.origin()))
    }

    /// `max-reads` and `Max_Reads` can only mean `max_reads`.
    fn setting(&self) -> String {
        self.name.to_lowercase().replace('-', "_")
    }
}

impl File {
    pub fn read(file: &Value) -> Result<Self> {
        let text = file.file_text()?;
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Reader { text: &text, path: file.text(), line_ends }.file()
    }
}

struct Reader<'a> {
    text: &'a str,
    path: &'a str,
    line_ends: Vec<usize>,
}

impl Reader<'_> {
    fn file(&self) -> Result<File> {
        let root = DeTable::parse(self.text).map_err(|error| {
            refuse(format!(
                "{} is not valid TOML: {}. Text needs straight quotes, and single ones if it holds a backslash.",
                self.place(error.span().map_or(0, |span| span.start)),
                error.message().trim()
            ))
        })?;
        let mut file = File::default();
        let mut settings = keys::top_level();
        settings.retain(|key| key.name != keys::CONFIG.name);
        for field in self.fields(root.get_ref()) {
            match (field.setting().as_str(), field.node.get_ref()) {
                (CLUSTERS, DeValue::Table(clusters)) => {
                    for cluster in self.fields(clusters) {
                        let layer =
                            self.table(&cluster, cluster.node, keys::OF_CLUSTER, "[clusters.NAME]")?;
                        file.clusters.push((Value::new(cluster.name, cluster.origin()), layer));
                    }
                }
                (list @ (CALLERS | SCHEMAS), items) => {
                    let (tables, known) = match list {
                        CALLERS => (&mut file.callers, keys::OF_CALLER),
                        _ => (&mut file.schemas, keys::OF_SCHEMA),
                    };
                    let heading = format!("[[{list}]]");
                    let DeValue::Array(items) = items else {
                        return Err(field.refuse(&format!("is misshapen. Start each with `{heading}`.")));
                    };
                    for item in items.iter() {
                        tables.push((
                            self.place(item.span().start),
                            self.table(&field, item, known, &heading)?,
                        ));
                    }
                }
                (CLUSTERS, _) => return Err(field.refuse("is misshapen. Start each with `[clusters.NAME]`.")),
                _ => self.add(&mut file.top, &field, &settings, None)?,
            }
        }
        Ok(file)
    }

    fn place(&self, offset: usize) -> String {
        format!("{}, line {}", self.path, self.line_ends.partition_point(|end| *end < offset) + 1)
    }

    fn fields<'t, 'i>(&self, table: &'t DeTable<'i>) -> Vec<Field<'t, 'i>> {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        let fields = entries.into_iter();
        fields
            .map(|(name, node)| Field { name: name.get_ref(), place: self.place(name.span().start), node })
            .collect()
    }

    fn table(&self, parent: &Field, node: &Node, known: &[&'static Key], heading: &str) -> Result<Layer> {
        let DeValue::Table(table) = node.get_ref() else {
            return Err(parent.refuse(&format!("must be a table. Start it with `{heading}`.")));
        };
        let mut layer = Layer::default();
        for field in self.fields(table) {
            self.add(&mut layer, &field, known, Some(heading))?;
        }
        Ok(layer)
    }

    fn add(
        &self,
        layer: &mut Layer,
        field: &Field,
        known: &[&'static Key],
        heading: Option<&str>,
    ) -> Result<()> {
        let setting = field.setting();
        let key =
            known.iter().find(|key| key.name == setting).ok_or_else(|| unknown(field, known, heading))?;
        let value = |node| Ok(Value::new(self.scalar(field, node)?, field.origin()));
        let entry = match (key.shape, field.node.get_ref()) {
            (Shape::Pairs, DeValue::Table(table)) => return self.flatten(table, "", &mut layer.pairs),
            (Shape::Pairs, _) => {
                return Err(field.refuse("must be a table, such as `{ \"name\" = \"value\" }`."));
            }
            (Shape::List(_), DeValue::Array(items)) => {
                Entry { values: items.iter().map(value).collect::<Result<_>>()?, is_array: true }
            }
            _ => Entry { values: vec![value(field.node)?], is_array: false },
        };
        match layer.entries.insert(key.name, entry) {
            Some(_) => Err(field.refuse("is set twice, in two spellings. Remove one.")),
            None => Ok(()),
        }
    }

    /// TOML reads an unquoted `sasl.password` as a table in a table.
    fn flatten(&self, table: &DeTable, prefix: &str, pairs: &mut Vec<Pair>) -> Result<()> {
        for field in self.fields(table) {
            let name = format!("{prefix}{}", field.name);
            match field.node.get_ref() {
                DeValue::Table(inner) => self.flatten(inner, &format!("{name}."), pairs)?,
                _ => pairs.push(Pair::new(&name, self.scalar(&field, field.node)?, &field.place)),
            }
        }
        Ok(())
    }

    /// A number keeps its spelling: it may be a password.
    fn scalar<'s>(&'s self, field: &Field, node: &'s Node) -> Result<&'s str> {
        match node.get_ref() {
            DeValue::String(text) => Ok(text),
            DeValue::Array(_) | DeValue::Table(_) => {
                Err(field.refuse("must be one value, not a list or table."))
            }
            _ => Ok(&self.text[node.span()]),
        }
    }
}

fn unknown(field: &Field, known: &[&Key], heading: Option<&str>) -> Error {
    let setting = field.setting();
    let names = known.iter().map(|key| key.name);
    match heading {
        Some(heading) if keys::top_level().iter().any(|key| key.name == setting) => {
            field.refuse(&format!("does not belong under `{heading}`. Move it above the first table."))
        }
        Some(heading) => {
            let complaint = format!(
                "is not a key of `{heading}`, which has {}.",
                names.clone().collect::<Vec<_>>().join(", ")
            );
            field.refuse(&complaint).suggesting(&setting, names)
        }
        None => field
            .refuse("is not a setting; `kafspan serve --help` lists them.")
            .suggesting(&setting, names.chain([CLUSTERS, CALLERS, SCHEMAS])),
    }
}
