//! Rows that are JSON objects. An object inside one gives a column for each of its own keys.

use std::borrow::Cow;
use std::io::Read;

use foldhash::HashMap;
use whilom_core::{List, Message, Result};

use super::{SAMPLE_ROWS, Shape, Values, late, push_row, without_nan};
use crate::columns::{Columns, Header, Heading, Role, identifier, names_column, same_name};
use crate::lines::{whole_lines, whole_values};
use crate::scan::batch::Builder;
use crate::scan::chunks::Chunks;
use crate::scan::{Scanned, Syntax};
use crate::spelling::Dialect;
use crate::spelling::json::{Key, Object, TAGS};
use crate::{Expected, ImportOptions, at_cell, input_error, quoted};

/// Enough for any relation, and few enough to search one by one.
pub(super) const MAX_KEYS: usize = 1000;

/// A row's cells, each with its keys joined by points: `address.town`.
type Cells<'a> = Vec<(Cow<'a, str>, &'a str)>;

pub(super) fn scan(
    chunks: Chunks<impl Read + Send>,
    start: Values,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    let validity = [(&options.valid_from, "valid_from"), (&options.valid_to, "valid_to")];
    let validity = validity.map(|(chosen, usual)| chosen.as_deref().unwrap_or(usual));
    let declared = expected.columns.iter().flatten().filter(|_| expected.declared).filter_map(|it| it.name.as_deref());
    let (shape, mut nesting) =
        (start.shape, Nesting { whole: declared.chain(validity).collect(), untagged: Vec::new() });
    nesting.find_untagged(&sample(start.clone(), &nesting, expected)?.0, expected);
    let (mut keys, is_one_a_line) = sample(start, &nesting, expected)?;

    // A key with no value may be left out, so the first rows need not show every key.
    let shown = keys.len();
    keys.extend(unshown_columns(&keys, validity, expected));
    let unshown = shown..keys.len();
    for name in validity.into_iter().chain(options.system_end()) {
        let is_chosen_start = options.valid_from.as_deref() == Some(name);
        if !keys.is_empty() && !is_chosen_start && !keys.iter().any(|key| same_name(key, name)) {
            keys.push(name.to_owned());
        }
    }
    let header = Header { headings: keys.iter().cloned().map(Heading::Named).collect(), line: 1 };
    let columns = Columns::new(&header, options, expected, warnings)?;
    refuse_other_keys(&keys[..shown], &columns, expected)?;
    let syntax = Objects { keys: &keys, nesting, columns: &columns, shape, is_one_a_line, options, expected };
    let guard = chunks.guard;
    let mut scanned = crate::scan::rows(chunks, 1, &columns, Dialect::Json, &syntax)?;

    // A column that no row has, beside a key that no column has, is likely a name that was changed or misspelt.
    let is_absent = |&at: &usize| matches!(columns.roles[at], Role::Data(column) if !scanned.has_json_value(column));
    let left_out = columns.roles[..shown].iter().position(|&role| role == Role::Ignored);
    if let Some((other, absent)) = left_out.and_then(|other| Some((other, unshown.clone().find(is_absent)?))) {
        let (name, relation, other) = (&keys[absent], &expected.relation, quoted(&keys[other]));
        let message =
            format!("the rows have no column {name} for {relation}; rename {other} if that is it, or add the key");
        return Err(at_cell(1, 1, input_error(message)));
    }
    let is_unshown = |name: &&String| !keys[..shown].iter().any(|key| same_name(key, name));
    if let Some(name) = options.tx_to.as_ref().filter(is_unshown).filter(|_| shown > 0 && !scanned.has_json_value(1)) {
        warnings.push(format!("no row has a value for {}, so each is still believed", quoted(name)).into());
    }
    late::add_columns(&mut scanned, header, options, expected.may_replay, guard)?;
    Ok(scanned)
}

/// Refuses a key that matched a column only by position, if other keys match by name. JSON rows may leave keys out, so
/// a position says nothing.
fn refuse_other_keys(keys: &[String], columns: &Columns, expected: &Expected) -> Result<()> {
    let named = keys.iter().zip(&columns.roles).filter_map(|(key, role)| match role {
        Role::Data(column) => Some((key, expected.columns.as_ref()?.get(*column)?.name.as_ref()?)),
        _ => None,
    });
    let (matching, others): (Vec<_>, Vec<_>) = named.partition(|(key, name)| names_column(key, name));
    let Some((key, name)) = others.first().filter(|_| !matching.is_empty()) else { return Ok(()) };
    let (key, relation) = (quoted(key), &expected.relation);
    let message = format!("{relation} has no column {key}; rename it if it is {name}, or add it with `alter relation`");
    Err(at_cell(1, 1, input_error(message)))
}

/// Which objects inside a row are one cell.
struct Nesting<'a> {
    /// The keys that name a column, whatever they hold.
    whole: Vec<&'a str>,
    /// Columns such as `call.duration`, which show that `{"duration": 30}` under `call` is no tagged value.
    untagged: Vec<String>,
}

impl Nesting<'_> {
    fn find_untagged(&mut self, keys: &[String], expected: &Expected) {
        let known = || expected.columns.iter().flatten().filter_map(|column| column.name.as_deref());
        let is_inner = |name: &&str| {
            name.rsplit_once('_').is_some_and(|(outer, tag)| TAGS.contains(&tag) && known().all(|other| other != outer))
        };
        let has_tag = |key: &&str| key.rsplit_once('.').is_some_and(|(_, tag)| TAGS.contains(&tag));
        let sampled = keys.iter().map(String::as_str).filter(has_tag);
        self.untagged = sampled.chain(known().filter(is_inner)).map(str::to_owned).collect();
    }

    fn is_tagged(&self, key: &str, object: &Object, json: &str) -> bool {
        let is_column = |name: &String| names_column(&format!("{key}.{}", object.0[0].0.0), name);
        object.tagged(json).is_some() && !self.untagged.iter().any(is_column)
    }
}

/// The keys of the first rows, and whether each of those rows is on one line.
fn sample(mut rows: Values, nesting: &Nesting, expected: &Expected) -> Result<(Vec<String>, bool)> {
    let (mut keys, mut is_one_a_line) = (Vec::<(String, bool)>::new(), !rows.shape.is_wrapped);
    for sampled in 0..SAMPLE_ROWS {
        let (line, object) = match rows.next() {
            Ok(Some(next)) => next,
            Err(error) if sampled == 0 => return Err(crate::from_line(1, error)),
            _ => break,
        };
        is_one_a_line &= line == rows.line;
        let (earlier, mut cells) = (keys.len(), Cells::new());
        flatten(object, None, nesting, &mut cells);
        for (key, json) in cells.into_iter().take(MAX_KEYS) {
            // Rows may spell one key in two ways, but two keys of one row are two columns.
            let exact = keys.iter().position(|(known, _)| *known == key);
            match exact.or_else(|| keys[..earlier].iter().position(|(known, _)| same_name(&key, known))) {
                Some(at) => keys[at].1 |= json != "null",
                None if keys.len() < MAX_KEYS => keys.push((key.into_owned(), json != "null")),
                None => {}
            }
        }
    }
    // Where an object is `null`, so are its keys, and it is no column itself.
    let known = || expected.columns.iter().flatten().filter_map(|column| column.name.as_deref());
    let is_object = |key: &str| {
        let prefix = identifier(key, "column") + "_";
        let is_inside_it =
            keys.iter().any(|(it, _)| is_inside(it, key)) || known().any(|name| name.starts_with(&prefix));
        is_inside_it && !known().any(|name| names_column(key, name))
    };
    let is_column = |(key, has_value): &&(String, bool)| *has_value || !is_object(key);
    Ok((keys.iter().filter(is_column).map(|(key, _)| key.clone()).collect(), is_one_a_line))
}

/// Whether `key` is that of a cell in the object at `outer`.
pub(super) fn is_inside(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

/// The relation's columns that take `null` and that no key names, if the keys match the others by name.
fn unshown_columns(keys: &[String], validity: [&str; 2], expected: &Expected) -> Vec<String> {
    let known = expected.columns.as_deref().unwrap_or_default();
    let keys = Vec::from_iter(keys.iter().filter(|key| !validity.iter().any(|name| same_name(key, name))));
    let names = || known.iter().filter_map(|column| Some((column.name.as_deref()?, column.required)));
    let matched = keys.iter().filter(|key| names().any(|(name, _)| names_column(key, name))).count();
    let is_by_name = matched > 0 && (expected.declared || (matched == keys.len() && matched < known.len()));
    let unshown = names().filter(|&(name, required)| !required && !keys.iter().any(|key| names_column(key, name)));
    unshown.filter(|_| is_by_name).map(|(name, _)| name.to_owned()).collect()
}

/// Adds the cells of an object, and of the objects in it that are more than one cell.
fn flatten<'a>(object: Object<'a>, outer: Option<(&str, usize)>, nesting: &Nesting, cells: &mut Cells<'a>) {
    let depth = outer.map_or(0, |(_, depth)| depth);
    for (Key(key), raw) in object.0 {
        let (json, key) = (raw.get(), if let Some((outer, _)) = outer { format!("{outer}.{key}").into() } else { key });
        let is_nested =
            json.starts_with('{') && depth < List::MAX_DEPTH && !nesting.whole.iter().any(|name| same_name(&key, name));
        match is_nested.then(|| serde_json::from_str::<Object>(json).ok()).flatten() {
            Some(inner) if inner.0.is_empty() => cells.push((key, "null")),
            Some(inner) if !nesting.is_tagged(&key, &inner, json) => {
                flatten(inner, Some((&key, depth + 1)), nesting, cells)
            }
            _ => cells.push((key, json)),
        }
    }
}

struct Objects<'a> {
    /// One for each role.
    keys: &'a [String],
    nesting: Nesting<'a>,
    columns: &'a Columns,
    shape: Shape,
    is_one_a_line: bool,
    options: &'a ImportOptions,
    expected: &'a Expected,
}

impl Syntax for Objects<'_> {
    fn whole_rows(&self, bytes: &[u8]) -> usize {
        if self.is_one_a_line { whole_lines(bytes) } else { whole_values(bytes, self.shape.brackets()) }
    }

    fn parse(&self, text: &str, builder: &mut Builder) -> Result<()> {
        let text = without_nan(text);
        let (mut rows, mut found, mut positions) = (Values::new(&text, self.shape), Cells::new(), HashMap::default());
        let mut cells = vec![None; self.keys.len()];
        while let Some((line, object)) = rows.next()? {
            flatten(object, None, &self.nesting, &mut found);
            for (position, (key, json)) in found.drain(..).enumerate() {
                let refuse = |cause| at_cell(line, position + 1, input_error(format!("{} {cause}", quoted(&key))));
                let at = match self.keys.get(position) {
                    Some(known) if *known == key => Some(position),
                    _ => *positions.entry(key.clone()).or_insert_with(|| self.position_of(&key)),
                };
                match at {
                    Some(at) if cells[at].replace(json).is_some() => return Err(refuse("is there twice".into())),
                    None if self.expected.columns.is_none() => builder.batch.late.push(builder.batch.len, &key, json),
                    None if !self.expected.declared && json != "null" => {
                        let relation = &self.expected.relation;
                        return Err(refuse(format!("is a key that {relation} has no column for; declare its columns")));
                    }
                    _ => {}
                }
            }
            let row = cells.iter_mut().map(|cell| cell.take().unwrap_or("null"));
            push_row(builder, line, row, self.columns, self.options);
        }
        builder.batch.line_count = rows.line;
        Ok(())
    }
}

impl Objects<'_> {
    fn position_of(&self, key: &str) -> Option<usize> {
        let exact = self.keys.iter().position(|known| known == key);
        exact.or_else(|| self.keys.iter().position(|known| names_column(key, known)))
    }
}
