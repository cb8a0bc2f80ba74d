//! A statement's text: its relation's name and all of its strings.

use foldhash::HashMap;
use whilom_core::{Guard, Interval, Name, Result, Type, Value};

use crate::codes::check_guard;
use crate::layout::{Lookup, Version, cell};
use crate::relation::PROGRAMS;
use crate::table::Finder;
use crate::{Statement, View};

/// Takes a statement's id and its text.
pub type Visit<'a> = &'a mut dyn FnMut(u64, &str) -> Result<()>;

impl Statement {
    /// What a search reads of it: its relation's name, and then each of its strings on a line of its own.
    pub fn text(&self) -> String {
        let mut text = self.relation.to_string();
        self.values.iter().for_each(|value| push_strings(value, &mut text));
        text
    }
}

fn push_line(line: &str, text: &mut String) {
    text.push('\n');
    text.push_str(line);
}

fn push_strings(value: &Value, text: &mut String) {
    match value {
        Value::String(own) => push_line(own, text),
        Value::List(items) => items.iter().for_each(|item| push_strings(item, text)),
        _ => {}
    }
}

/// Reads the texts of statements from their cells.
pub struct Texts<'a> {
    lookup: Lookup<'a>,
    /// The relation of each table that it has met.
    relations: HashMap<u64, Name>,
    text: String,
}

impl<'a> Texts<'a> {
    pub fn new(lookup: Lookup<'a>) -> Self {
        Self { lookup, relations: HashMap::default(), text: String::new() }
    }

    /// The text of a version, if its relation `is_wanted`. A program has none.
    pub fn of_version(&mut self, version: &Version, is_wanted: impl Fn(&str) -> bool) -> Result<Option<&str>> {
        let relation = match self.relations.get(&version.table) {
            Some(known) => known.clone(),
            None => self.relations.entry(version.table).or_insert(self.lookup.table_name(version.table)?).clone(),
        };
        let is_wanted = *relation != *PROGRAMS && is_wanted(&relation);
        is_wanted.then(|| self.of_cells(&relation, cell::each(&version.tuple))).transpose()
    }

    fn of_cells<'c>(&mut self, relation: &str, cells: impl Iterator<Item = &'c [u8]>) -> Result<&str> {
        relation.clone_into(&mut self.text);
        for own in cells.filter(|own| matches!(cell::kind(own), Type::String | Type::List)) {
            match cell::read(own)? {
                cell::Decoded::Text(line) => push_line(line, &mut self.text),
                _ => push_strings(&self.lookup.value(own)?, &mut self.text),
            }
        }
        Ok(&self.text)
    }
}

impl View {
    /// Visits the id and the [text](Statement::text) of each live statement whose relation `is_wanted`, in no order.
    pub(crate) fn each_text(&self, is_wanted: impl Fn(&str) -> bool, guard: &Guard, visit: Visit) -> Result<()> {
        let (mut texts, mut seen) = (Texts::new(self.lookup()), 0);
        for schema in self.layouts(is_wanted)? {
            Finder::new(self.lookup(), schema.table(), &[], self.tx()).find(&[], Interval::ALWAYS, |hit| {
                seen += 1;
                check_guard(guard, seen)?;
                visit(hit.id, texts.of_cells(&schema.relation.name, hit.cells())?)
            })?;
        }
        Ok(())
    }
}
