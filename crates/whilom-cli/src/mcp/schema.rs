//! The `schema` tool: a page of the verb's reply, with what a newcomer needs to tell what each relation holds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use whilom::output::{Json, to_line};
use whilom::{Database, Name, Options, Result, SampleRow, Schema, Value};
use whilom_core::SourceText;

use super::numbers;
use super::paging::Page;

/// The lists of a schema. Pages run through them as through one.
const LISTS: [&str; 3] = ["relations", "programs", "constraints"];

const SAMPLE_ROWS: usize = 3;

/// The most characters of a value in a sample, which is there to show spellings and not to be read.
const SAMPLE_WIDTH: usize = 80;

pub fn page(db: &Database, options: &Options, page: Page) -> Result<Json> {
    let mut schema = db.schema(options)?;
    let docs = docs(&schema);
    let total = schema.relations.len() + schema.programs.len() + schema.constraints.len();
    let mut wanted = page.offset..page.offset.saturating_add(page.rows());
    keep(&mut schema.relations, &mut wanted);
    keep(&mut schema.programs, &mut wanted);
    keep(&mut schema.constraints, &mut wanted);

    let mut document = numbers::tree(to_line(&schema).as_bytes())?;
    let samples = db.samples(&schema.relations, &options.clone().as_of(schema.tx).limit(SAMPLE_ROWS))?;
    for (at, (relation, mut sample)) in schema.relations.iter().zip(samples).enumerate() {
        let entry = &mut document["relations"][at];
        if let Some(doc) = docs.get(&relation.name) {
            entry["doc"] = doc.as_str().into();
        }
        if !sample.is_empty() {
            sample.iter_mut().for_each(shorten);
            entry["sample"] = numbers::tree(to_line(&sample).as_bytes())?;
        }
    }

    let kept = page.fitting(LISTS.iter().filter_map(|key| document[key].as_array()).flatten());
    let mut wanted = 0..kept;
    for key in LISTS {
        if let Some(entries) = document[key].as_array_mut() {
            keep(entries, &mut wanted);
        }
    }
    if page.offset.saturating_add(kept) < total {
        page.mark_cut(&mut document, kept, Some(total as u64), "call again");
    }
    Ok(document)
}

/// Keeps the entries at the `wanted` positions, and moves those positions on to the next list.
fn keep<T>(entries: &mut Vec<T>, wanted: &mut Range<usize>) {
    let length = entries.len();
    entries.truncate(wanted.end);
    entries.drain(..wanted.start.min(length));
    *wanted = wanted.start.saturating_sub(length)..wanted.end.saturating_sub(length);
}

/// The comment above each relation's declaration in a stored program, or else above its first rule or fact with one.
fn docs(schema: &Schema) -> BTreeMap<Name, String> {
    let mut found = Vec::new();
    for program in &schema.programs {
        let source = Arc::new(SourceText { name: program.name.to_string(), text: program.text.clone() });
        for definition in whilom_lang::definitions(&source) {
            found.extend(definition.comment(&source.text).map(|doc| (definition.kind, definition.relation, doc)));
        }
    }
    found.sort_by_key(|(kind, ..)| *kind);
    let mut docs = BTreeMap::new();
    for (_, relation, doc) in found {
        docs.entry(relation).or_insert(doc);
    }
    docs
}

fn shorten(row: &mut SampleRow) {
    for value in &mut row.values {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if let Some((end, _)) = text.char_indices().nth(SAMPLE_WIDTH) {
            *value = Value::from(format!("{}…", &text[..end]).as_str());
        }
    }
}
