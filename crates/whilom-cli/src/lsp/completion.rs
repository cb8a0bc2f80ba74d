//! The names that may be typed at a place. The editor filters them by what has been typed.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use whilom_lang::TokenClass;

use super::document::Document;
use super::relations::{Relations, atom};
use super::vocabulary::{VOCABULARY, Word};

/// The protocol's numbers for the kinds of item, and for the format of a snippet.
const FUNCTION: u8 = 3;
const VARIABLE: u8 = 6;
const KEYWORD: u8 = 14;
const STRUCT: u8 = 22;
const SNIPPET: u8 = 2;

pub fn offer(document: &Document, at: usize, relations: &Relations, takes_snippets: bool) -> Json {
    let (text, statement) = (document.text(), document.statement_at(at));
    let current = statement.iter().find(|(_, range)| range.start < at && at <= range.end);
    if let Some((TokenClass::Comment | TokenClass::String | TokenClass::Literal, _)) = current {
        return json!([]);
    }
    // A relation gets its columns, unless arguments follow already.
    let adds_columns = takes_snippets && !matches!(current, Some((TokenClass::Relation, _)));
    let with_columns = |mut item: Json, name: &str, variables: Vec<String>| {
        if adds_columns {
            let fields = Vec::from_iter(variables.iter().zip(1..).map(|(own, number)| format!("${{{number}:{own}}}")));
            (item["insertText"], item["insertTextFormat"]) = (atom(name, &fields).into(), SNIPPET.into());
        }
        item
    };

    let mut items = Vec::from_iter(relations.iter().map(|(name, known)| {
        let variables = known.variables();
        with_columns(json!({"label": &**name, "kind": STRUCT, "detail": atom(name, &variables)}), name, variables)
    }));
    let others = statement.iter().filter(|token| token.0 == TokenClass::Variable && Some(*token) != current);
    let variables = BTreeSet::from_iter(others.map(|(_, range)| &text[range.clone()]).filter(|name| *name != "_"));
    items.extend(variables.into_iter().map(|name| json!({"label": name, "kind": VARIABLE})));
    items.extend(VOCABULARY.keywords().map(|word| described(word, KEYWORD)));
    items.extend(VOCABULARY.functions.iter().map(|word| described(word, FUNCTION)));
    let literals = VOCABULARY.literals.iter().filter(|word| !relations.contains_key(&*word.name));
    items.extend(literals.map(|word| with_columns(described(word, FUNCTION), &word.name, word.variables())));
    // The user's own names come first.
    items.iter_mut().enumerate().for_each(|(rank, item)| item["sortText"] = format!("{rank:06}").into());
    items.into()
}

fn described(Word { name, form, meaning }: &Word, kind: u8) -> Json {
    json!({"label": name, "kind": kind, "detail": form, "documentation": {"kind": "markdown", "value": meaning}})
}
