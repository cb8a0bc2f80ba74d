//! Where the values of erased statements still occur.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::HashSet;
use serde_json::json;
use whilom_core::{Error, ErrorCode, Name, Result, Value};
use whilom_store::{Record, Tx};

use crate::output::{Json, ToJson, value_to_json};

/// How many bytes of values are looked for inside texts. All values are looked for whole.
const MOST_SOUGHT_BYTES: usize = 1 << 20;

/// A value that the caller did not name must be this long for a text that has it as a word to mean anything.
const FEWEST_BYTES: usize = 3;

/// The kind of place in which a value still occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    /// Other statements of a relation, whole or as words of a string.
    Statements,
    /// Versions of a program, in its name or its text.
    Program,
    /// The metadata of transactions, under one key.
    Metadata,
    /// The request ids of transactions.
    RequestId,
    /// The name of a relation or of one of its columns.
    Declaration,
}

impl Site {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        ["statements", "program", "metadata", "request_id", "declaration"][self as usize]
    }
}

/// One place in which one value still occurs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    /// The value.
    pub value: Value,
    /// The kind of place.
    pub site: Site,
    /// The relation, the program or the key; empty for request ids.
    pub name: Name,
    /// How many statements, versions or transactions have it there.
    pub count: u64,
    /// The first transaction that put it there.
    pub tx: Tx,
}

impl ToJson for Occurrence {
    fn to_json(&self) -> Json {
        let Self { value, site, name, count, tx } = self;
        json!({"value": value_to_json(value), "site": site.name(), "name": **name, "count": count, "tx": tx})
    }
}

/// A search of the records that an erasure leaves.
pub struct Remains<'a> {
    named: Vec<Value>,
    values: &'a HashSet<Value>,
    /// Finds the spellings of `sought`, position by position.
    finder: AhoCorasick,
    sought: Vec<Value>,
    /// The count and the first transaction of each occurrence, after whether its value is an unnamed one.
    found: BTreeMap<(bool, Value, Site, Name), (u64, Tx)>,
    tx: Tx,
    last_id: u64,
}

impl<'a> Remains<'a> {
    pub fn new(named: Vec<Value>, values: &'a HashSet<Value>) -> Result<Self> {
        let mut others: Vec<_> = values.iter().filter(|value| !named.contains(value)).collect();
        others.sort_unstable();
        let (mut sought, mut spellings, mut room) = (Vec::new(), Vec::new(), MOST_SOUGHT_BYTES);
        for (position, value) in named.iter().chain(others).enumerate() {
            let fewest = if position < named.len() { 1 } else { FEWEST_BYTES };
            // A program holds a string with its escapes, and other texts without.
            let (written, bare) = (value.to_string(), value.as_str());
            let escaped = bare.map_or(Some(&*written), |_| written.get(1..written.len() - 1));
            for spelling in escaped.into_iter().chain(bare.filter(|_| bare != escaped)) {
                if (fewest..=room).contains(&spelling.len()) {
                    room -= spelling.len();
                    sought.push(value.clone());
                    spellings.push(spelling.to_owned());
                }
            }
        }
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(spellings);
        let finder = finder.map_err(|error| Error::new(ErrorCode::Limit, format!("too much to look for: {error}")))?;
        Ok(Self { named, values, finder, sought, found: BTreeMap::new(), tx: 0, last_id: 0 })
    }

    pub fn look_in(&mut self, record: &Record) {
        match record {
            Record::Transaction(transaction) => {
                self.tx = transaction.tx;
                for (key, value) in &transaction.meta {
                    self.note(Site::Metadata, key, &[Value::String(key.clone()), value.clone()]);
                }
                transaction.request_id.iter().for_each(|id| self.note(Site::RequestId, &"".into(), &[(**id).into()]));
            }
            Record::Relation(relation) => {
                let names = relation.columns.iter().filter_map(|column| column.name.clone());
                let names: Vec<_> = names.chain([relation.name.clone()]).map(Value::String).collect();
                self.note(Site::Declaration, &relation.name, &names);
            }
            Record::Version { id, relation, values, .. } => {
                match values.first() {
                    Some(Value::String(name)) if **relation == *"sys_program" => self.note(Site::Program, name, values),
                    _ if *id > self.last_id => self.note(Site::Statements, relation, values),
                    _ => {}
                }
                self.last_id = self.last_id.max(*id);
            }
            Record::End(_) => {}
        }
    }

    /// Counts one place, once for each value that its `contents` have.
    fn note(&mut self, site: Site, name: &Name, contents: &[Value]) {
        let mut found = HashSet::default();
        for content in contents {
            found.extend(self.values.get(content).or_else(|| self.named.iter().find(|named| *named == content)));
            let text = content.as_str().unwrap_or_default();
            let words = self.finder.find_overlapping_iter(text).filter(|hit| is_whole(text.as_bytes(), hit.range()));
            found.extend(words.map(|hit| &self.sought[hit.pattern().as_usize()]));
        }
        for value in found {
            let key = (!self.named.contains(value), value.clone(), site, name.clone());
            self.found.entry(key).or_insert((0, self.tx)).0 += 1;
        }
    }

    pub fn into_occurrences(self) -> Vec<Occurrence> {
        let occurrence = |((_, value, site, name), (count, tx))| Occurrence { value, site, name, count, tx };
        self.found.into_iter().map(occurrence).collect()
    }
}

/// Whether a part of a text is not a piece of a longer word or number.
fn is_whole(text: &[u8], part: std::ops::Range<usize>) -> bool {
    let joins =
        |at: usize| at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    !joins(part.start) && !joins(part.end)
}
