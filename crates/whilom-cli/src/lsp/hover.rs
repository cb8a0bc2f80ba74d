//! What the name under the pointer means.

use serde_json::{Value as Json, json};
use whilom_lang::DefinitionKind::{Declaration, Fact, Rule};

use super::document::{Document, Mention};
use super::relations::{Known, Relations, atom};
use super::vocabulary::VOCABULARY;
use crate::commands::columns_of;
use crate::print::counted;

pub fn describe(document: &Document, at: usize, relations: &Relations) -> Option<Json> {
    let name = document.name_at(at)?;
    let (form, meaning) = match relations.get(name.text).filter(|known| known.fits(&name)) {
        Some(known) => relation(document, name.text, known),
        None => word(&name)?,
    };
    let value = format!("```whilom\n{form}\n```\n\n{meaning}");
    Some(json!({"contents": {"kind": "markdown", "value": value}, "range": document.range(name.range)}))
}

/// `min` and `replace` are each a keyword and a function.
fn word(name: &Mention) -> Option<(String, String)> {
    let called = VOCABULARY.functions.iter().chain(&VOCABULARY.literals).filter(|_| name.has_arguments);
    let word = called.chain(VOCABULARY.keywords()).find(|word| word.name == name.text)?;
    Some((word.form.clone(), word.meaning.clone()))
}

fn relation(document: &Document, name: &str, known: &Known) -> (String, String) {
    let first = known.definitions.first();
    let form = match (first, &known.stored) {
        (Some(own), _) if own.kind == Declaration => document.text()[own.statement.clone()].into(),
        (_, Some(stored)) if stored.statements > 0 || stored.declared => format!("{name}({})", columns_of(stored)),
        _ => atom(name, &known.variables()),
    };
    let count = |kind| known.definitions.iter().filter(|own| own.kind == kind).count() as u64;
    let paragraphs = [
        first.and_then(|own| own.comment(document.text())),
        tally("In this script", [(count(Rule), "rule"), (count(Fact), "fact")]),
        known
            .stored
            .as_ref()
            .and_then(|own| tally("In the store", [(own.rules as u64, "rule"), (own.statements, "statement")])),
    ];
    (form, Vec::from_iter(paragraphs.into_iter().flatten()).join("\n\n"))
}

fn tally(place: &str, counts: [(u64, &str); 2]) -> Option<String> {
    let parts = Vec::from_iter(counts.into_iter().filter(|own| own.0 > 0).map(|(count, noun)| counted(count, noun)));
    (!parts.is_empty()).then(|| format!("{place}: {}.", parts.join(" and ")))
}
