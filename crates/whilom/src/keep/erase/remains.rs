//! Where the values of erased statements still occur.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use whilom_core::{Name, Result, Value};
use whilom_store::{Record, Tx};

use super::mentions::Mentions;
use super::with_items;

/// How many bytes of values are looked for inside texts. All values are looked for whole.
const MOST_SOUGHT_BYTES: usize = 1 << 20;

/// A value that the caller did not name must be this long for a text that has it as a word to mean anything.
const FEWEST_BYTES: usize = 3;

/// A number with fewer digits than this is a count, a year or a score, and identifies nothing.
const FEWEST_DIGITS: usize = 5;

/// What an `@` adds to a word's information, which puts an address before any other value.
const ADDRESS_BITS: u32 = 1 << 16;

/// The kind of place in which a value occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    /// Entries of the shell's history file.
    ShellHistory,
}

/// One place in which one value occurs, or did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Occurrence {
    /// The value.
    pub value: Value,
    /// The kind of place.
    pub site: Site,
    /// The relation, the program or the key; empty for request ids and the shell's history.
    pub name: Name,
    /// How many statements, versions, transactions or entries have it there.
    pub count: u64,
    /// The first transaction that put it there; 0 for the shell's history.
    pub tx: Tx,
}

/// The count and the first transaction of each value in each place.
#[derive(Default)]
pub struct Tally(BTreeMap<(Value, Site, Name), (u64, Tx)>);

impl Tally {
    pub fn add(&mut self, value: &Value, site: Site, name: &Name, tx: Tx) {
        self.0.entry((value.clone(), site, name.clone())).or_insert((0, tx)).0 += 1;
    }

    pub fn into_occurrences(self) -> Vec<Occurrence> {
        let occurrence = |((value, site, name), (count, tx))| Occurrence { value, site, name, count, tx };
        self.0.into_iter().map(occurrence).collect()
    }
}

/// Roughly how many bits a value tells of whom it is about, or `None` if it could identify nothing.
fn information(value: &Value) -> Option<u32> {
    let of_text = |text: &str| {
        let digits = text.chars().filter(char::is_ascii_digit).count();
        let is_word = text.contains(char::is_alphabetic) && text.len() > 1;
        // A long text is more often prose than a name, so length stops counting.
        let bits = text.chars().take(24).map(|c| if c.is_ascii_digit() { 3 } else { 5 }).sum::<u32>();
        let address = if text.contains('@') && !text.contains(' ') { ADDRESS_BITS } else { 0 };
        (is_word || digits >= FEWEST_DIGITS).then_some(bits + address)
    };
    match value {
        Value::String(text) => of_text(text),
        Value::Int(_) | Value::Decimal(_) => of_text(&value.to_string()),
        // A rate such as 0.6594 identifies nothing, and a salary or a latitude may.
        Value::Float(float) => {
            let text = value.to_string();
            of_text(&text).filter(|_| float.abs() >= 10_000.0 || text.len() > FEWEST_DIGITS + 2)
        }
        // About as much as a date of birth.
        Value::Time(time) => time.is_finite().then_some(15),
        Value::Node(_) => Some(64),
        Value::Bool(_) | Value::Duration(_) | Value::Statement(_) | Value::List(_) | Value::Null => None,
    }
}

/// A search of the records that an erasure leaves.
pub struct Remains {
    /// The values that are worth listing, each with whether the caller named it, and its information.
    values: HashMap<Value, (bool, u32)>,
    /// The search for the others, and that for the values that were erased wherever they stood.
    mentions: [Mentions; 2],
    /// Whether any of the values is a string of digits.
    has_digit_strings: bool,
    found: Tally,
    tx: Tx,
    /// The statements of each relation that have each value. One counts once, however many of its versions have it.
    holders: HashMap<(Value, Name), HashSet<u64>>,
}

impl Remains {
    /// `named` has the constants of the patterns, and the values of `wanted_gone`.
    pub fn new(named: &HashSet<Value>, wanted_gone: &HashSet<Value>, erased: &HashSet<Value>) -> Result<Self> {
        let rank = |value: &Value| {
            let is_named = named.contains(value);
            let counts_anyway = (is_named && value.as_str().is_some()) || wanted_gone.contains(value);
            let bits = information(value).or(counts_anyway.then_some(0))?;
            Some((value.clone(), (is_named, bits)))
        };
        let values: HashMap<_, _> = named.union(erased).filter_map(rank).collect();
        let mut ranked: Vec<_> = values.iter().collect();
        ranked.sort_unstable_by_key(|&(value, rank)| (Reverse(rank), value));
        let (mut sought, mut room) = (Vec::new(), MOST_SOUGHT_BYTES);
        for (value, (is_named, _)) in ranked {
            let bytes = value.as_str().map_or_else(|| value.to_string().len(), str::len);
            if bytes <= room && (*is_named || bytes >= FEWEST_BYTES) {
                room -= bytes;
                sought.push(value.clone());
            }
        }
        let (loosely, strictly) = sought.into_iter().partition(|value| wanted_gone.contains(value));
        let mentions = [Mentions::new(strictly)?, Mentions::loose(loosely)?];
        let has_digit_strings = values.keys().filter_map(Value::as_str).any(|text| text.parse::<i64>().is_ok());
        Ok(Self { values, mentions, has_digit_strings, found: Tally::default(), tx: 0, holders: HashMap::default() })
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
            Record::Relation(relation, _) => {
                let names = relation.columns.iter().filter_map(|column| column.name.clone());
                let names: Vec<_> = names.chain([relation.name.clone()]).map(Value::String).collect();
                self.note(Site::Declaration, &relation.name, &names);
            }
            Record::Version { id, relation, values, .. } => match values.first() {
                Some(Value::String(name)) if **relation == *"sys_program" => self.note(Site::Program, name, values),
                _ => {
                    for value in self.values_in(values) {
                        if self.holders.entry((value.clone(), relation.clone())).or_default().insert(*id) {
                            self.found.add(&value, Site::Statements, relation, self.tx);
                        }
                    }
                }
            },
            Record::End(..) | Record::Dropped(_) => {}
        }
    }

    /// Counts one place, once for each value that its `contents` have.
    fn note(&mut self, site: Site, name: &Name, contents: &[Value]) {
        self.values_in(contents).iter().for_each(|value| self.found.add(value, site, name, self.tx));
    }

    fn values_in(&self, contents: &[Value]) -> Vec<Value> {
        let mut found: HashSet<_> = with_items(contents).filter(|content| self.values.contains_key(content)).collect();
        for content in with_items(contents) {
            match content {
                Value::String(text) => {
                    let searches = self.mentions.iter().filter(|search| search.may_be_in(text));
                    searches.for_each(|search| found.extend(search.values_in(&[text])));
                }
                // A phone number may be a string in one relation and a number in another.
                Value::Int(int) if self.has_digit_strings => {
                    found.extend(self.values.get_key_value(&Value::from(int.to_string())).map(|(value, _)| value));
                }
                _ => {}
            }
        }
        found.into_iter().cloned().collect()
    }

    /// The values that the caller named come first. Then a value tells more the longer it is, and the rarer.
    pub fn into_occurrences(self) -> Vec<Occurrence> {
        let (mut occurrences, mut totals) = (self.found.into_occurrences(), HashMap::<Value, u64>::default());
        occurrences.iter().for_each(|it| *totals.entry(it.value.clone()).or_default() += it.count);
        occurrences.sort_by_cached_key(|Occurrence { value, .. }| {
            let (is_named, bits) = self.values[value];
            Reverse((is_named, bits / (1 + totals[value].ilog2())))
        });
        occurrences
    }
}
