//! The relations that a script can name: its own, and the store's.

use std::collections::BTreeMap;
use std::ops::Range;

use whilom::{Name, RelationSchema};
use whilom_lang::{Definition, DefinitionKind};

use super::document::{Document, Mention};

pub type Relations<'a> = BTreeMap<Name, Known<'a>>;

/// What is known of one relation.
#[derive(Default)]
pub struct Known<'a> {
    /// Declarations first, then rules, then facts.
    pub definitions: Vec<&'a Definition>,
    pub stored: Option<RelationSchema>,
}

pub fn known(document: &Document, stored: Vec<RelationSchema>) -> Relations<'_> {
    let stored = stored.into_iter().map(|own| (own.name.clone(), Known { stored: Some(own), ..Known::default() }));
    let mut all = Relations::from_iter(stored);
    for definition in document.definitions() {
        all.entry(definition.relation.clone()).or_default().definitions.push(definition);
    }
    all.values_mut().for_each(|known| known.definitions.sort_by_key(|definition| definition.kind));
    all
}

impl Known<'_> {
    /// Whether a word with its name means it, and not a function, a keyword or a string.
    pub fn fits(&self, name: &Mention) -> bool {
        !name.is_term && (name.has_arguments || name.is_listed || self.variables().is_empty())
    }

    /// Where its name stands in each declaration and rule, or else in its first fact.
    pub fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let before_facts = self.definitions.partition_point(|definition| definition.kind != DefinitionKind::Fact);
        self.definitions.iter().take(before_facts.max(1)).map(|definition| definition.name.clone())
    }

    /// A distinct variable for each column.
    pub fn variables(&self) -> Vec<String> {
        let stored = self.stored.as_ref().map_or(&[][..], |stored| &stored.columns);
        let mut variables = Vec::new();
        for position in 0..self.definitions.first().map_or(stored.len(), |first| first.columns.len()) {
            let written = self.definitions.iter().find_map(|own| own.columns.get(position)?.as_ref());
            let name = stored.get(position).and_then(|column| column.name.as_ref()).or(written);
            let mut variable = name.map_or_else(String::new, |name| capitalised(name));
            if !variable.starts_with(char::is_uppercase) {
                variable = format!("X{}", position + 1);
            }
            while variables.contains(&variable) {
                variable += &(position + 1).to_string();
            }
            variables.push(variable);
        }
        variables
    }
}

/// `first_name` becomes `FirstName`.
fn capitalised(name: &str) -> String {
    let word = |word: &str| {
        let mut letters = word.chars();
        String::from_iter(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters))
    };
    name.split(|c: char| !c.is_alphanumeric()).map(word).collect()
}

pub fn atom(name: &str, arguments: &[String]) -> String {
    if arguments.is_empty() && name.starts_with(char::is_lowercase) {
        return name.into();
    }
    format!("{name}({})", arguments.join(", "))
}
