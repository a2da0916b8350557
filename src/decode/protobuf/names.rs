//! Which type a name stands for.

use std::collections::{HashMap, HashSet};

use super::descriptor::{EnumType, Field, File, MessageType};

/// Each full name holds its package, so without a limit memory could grow with the square of a schema's size.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Message(&'a MessageType),
    Enum(&'a EnumType),
}

pub struct Symbol<'a> {
    pub name: String,
    pub file: usize,
    pub declaration: Declaration<'a>,
    /// The messages within a message that a record's path counts.
    pub countable: Vec<usize>,
}

/// A field, and where its type is looked for.
pub struct Scoped<'a> {
    pub field: &'a Field,
    pub file: usize,
    pub scope: String,
}

#[derive(Default)]
pub struct Names<'a> {
    pub symbols: Vec<Symbol<'a>>,
    /// For each file, its top-level messages.
    pub top_level: Vec<Vec<usize>>,
    pub extensions: Vec<Scoped<'a>>,
    by_name: HashMap<String, Vec<usize>>,
    /// For each file, itself and those whose types it imports.
    visible: Vec<HashSet<usize>>,
}

impl<'a> Names<'a> {
    /// Of several files with one path, the first counts.
    pub fn new(files: &[&'a File]) -> Result<Self, String> {
        let by_path: HashMap<_, _> =
            files.iter().enumerate().rev().map(|(index, file)| (&file.name, index)).collect();
        let mut names = Self::default();
        for (index, file) in files.iter().enumerate() {
            let top_level =
                names.declare(index, &file.package, &file.messages, &file.enums, &file.extensions)?;
            names.top_level.push(top_level);
            let (mut visible, mut open) = (HashSet::from([index]), Vec::from_iter(&file.imports));
            while let Some(path) = open.pop() {
                if let Some(&imported) = by_path.get(path).filter(|&&imported| visible.insert(imported)) {
                    open.extend(files[imported].publicly_imported());
                }
            }
            names.visible.push(visible);
        }
        Ok(names)
    }

    /// Returns the countable ones of `messages`. Confluent's reader counts those that the registered text spells out.
    fn declare(
        &mut self,
        file: usize,
        scope: &str,
        messages: &'a [MessageType],
        enums: &'a [EnumType],
        extensions: &'a [Field],
    ) -> Result<Vec<usize>, String> {
        let mut countable = Vec::new();
        for message in messages {
            let symbol = self.add(file, scope, &message.name, Declaration::Message(message))?;
            let scope = self.symbols[symbol].name.clone();
            self.symbols[symbol].countable =
                self.declare(file, &scope, &message.messages, &message.enums, &message.extensions)?;
            countable.extend((!message.is_implied).then_some(symbol));
        }
        for values in enums {
            self.add(file, scope, &values.name, Declaration::Enum(values))?;
        }
        for field in extensions {
            within(scope, &field.name)?;
            self.extensions.push(Scoped { field, file, scope: scope.to_owned() });
        }
        Ok(countable)
    }

    fn add(
        &mut self,
        file: usize,
        scope: &str,
        name: &str,
        declaration: Declaration<'a>,
    ) -> Result<usize, String> {
        let name = within(scope, name)?;
        let same = self.by_name.entry(name.clone()).or_default();
        // Of two in one file, the first counts.
        if same.last().is_none_or(|&last| self.symbols[last].file != file) {
            same.push(self.symbols.len());
        }
        self.symbols.push(Symbol { name, file, declaration, countable: Vec::new() });
        Ok(self.symbols.len() - 1)
    }

    pub fn is_visible(&self, symbol: usize, from: usize) -> bool {
        self.visible[from].contains(&self.symbols[symbol].file)
    }

    /// From the innermost scope outwards, as `protoc` does. What the file does not import is the second choice.
    pub fn resolve(&self, name: &str, file: usize, scope: &str) -> Option<usize> {
        let (name, scope) = name.strip_prefix('.').map_or((name, scope), |name| (name, ""));
        let scopes = std::iter::successors(Some(scope), |scope| {
            (!scope.is_empty()).then(|| scope.rsplit_once('.').map_or("", |(outer, _)| outer))
        });
        let candidates = scopes.filter_map(|scope| self.by_name.get(&within(scope, name).ok()?));
        let nearest = |same: &Vec<usize>| {
            let own = same.iter().find(|&&symbol| self.symbols[symbol].file == file);
            own.or_else(|| same.iter().find(|&&symbol| self.is_visible(symbol, file))).copied()
        };
        candidates.clone().find_map(nearest).or_else(|| candidates.map(|same| same[0]).next())
    }
}

pub fn within(scope: &str, name: &str) -> Result<String, String> {
    if scope.len() + name.len() > LONGEST_NAME {
        return Err(format!("a name has more than {LONGEST_NAME} bytes"));
    }
    Ok(if scope.is_empty() { name.to_owned() } else { format!("{scope}.{name}") })
}
