//! The parts of a record that an expression can reach, so that no others are turned into values.

use cel::IdedExpr;
use cel::common::ast::Expr;

use super::VARIABLES;
use super::tree::{children, is_index, literal_text};

/// What is needed of one JSON value. A scalar is always needed whole. At the root, the fields are the variables.
#[derive(Debug, Default)]
pub struct Needs {
    whole: bool,
    fields: Vec<(String, Needs)>,
    items: Option<Box<Needs>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Item,
}

type Path<'a> = Vec<Step<'a>>;

impl Needs {
    pub fn of(expression: &IdedExpr) -> Self {
        let mut finder = Finder { root: Self::default(), loops: Vec::new() };
        finder.used_whole(expression);
        finder.root
    }

    /// `None` if the member is not needed. Going through an object, or indexing it with a computed name,
    /// needs all of it.
    pub fn field(&self, name: &[u8]) -> Option<&Self> {
        static WHOLE: Needs = Needs { whole: true, fields: Vec::new(), items: None };
        if self.whole || self.items.is_some() {
            return Some(&WHOLE);
        }
        self.fields.iter().find(|(field, _)| field.as_bytes() == name).map(|(_, needs)| needs)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.fields.iter().map(|(name, needs)| (name.as_str(), needs))
    }

    /// `None` if an array's items are not needed.
    pub fn items(&self) -> Option<&Self> {
        if self.whole { Some(self) } else { self.items.as_deref() }
    }

    fn at(&mut self, path: &[Step]) -> &mut Self {
        path.iter().fold(self, |needs, step| match *step {
            Step::Item => needs.items.get_or_insert_default(),
            Step::Field(name) => {
                let index = needs.fields.iter().position(|(field, _)| field == name).unwrap_or_else(|| {
                    needs.fields.push((name.to_owned(), Self::default()));
                    needs.fields.len() - 1
                });
                &mut needs.fields[index].1
            }
        })
    }
}

struct Finder<'a> {
    root: Needs,
    /// The variable of each enclosing loop, and its place in the record if it has one.
    loops: Vec<(&'a str, Option<Path<'a>>)>,
}

impl<'a> Finder<'a> {
    fn used_whole(&mut self, expression: &'a IdedExpr) {
        if let Some(path) = self.place(expression) {
            self.root.at(&path).whole = true;
        }
    }

    /// Notes that `path` has to be there, and returns it.
    fn reach(&mut self, path: Option<Path<'a>>, step: Step<'a>) -> Option<Path<'a>> {
        let path = [&path?[..], &[step]].concat();
        self.root.at(&path);
        Some(path)
    }

    /// The place in the record that the expression stands for. If it computes something instead, notes what
    /// that needs.
    fn place(&mut self, expression: &'a IdedExpr) -> Option<Path<'a>> {
        match &expression.expr {
            Expr::Ident(name) => match self.loops.iter().rfind(|(variable, _)| variable == name) {
                Some((_, path)) => path.clone(),
                None => self.reach(VARIABLES.contains(&&**name).then(Vec::new), Step::Field(name)),
            },
            Expr::Select(select) => {
                let operand = self.place(&select.operand);
                self.reach(operand, Step::Field(&select.field)).filter(|_| !select.test)
            }
            Expr::Call(call) if is_index(&call.func_name) => {
                self.used_whole(&call.args[1]);
                let operand = self.place(&call.args[0]);
                self.reach(operand, literal_text(&call.args[1]).map_or(Step::Item, Step::Field))
            }
            Expr::Call(call) if call.func_name == "size" => {
                for operand in children(expression) {
                    let operand = self.place(operand);
                    self.reach(operand, Step::Item);
                }
                None
            }
            Expr::Comprehension(body) => {
                let range = self.place(&body.iter_range);
                let item = self.reach(range, Step::Item);
                self.loops.push((&body.iter_var, item));
                self.used_whole(&body.loop_step);
                self.loops.pop();
                None
            }
            _ => {
                children(expression).into_iter().for_each(|child| self.used_whole(child));
                None
            }
        }
    }
}
