//! What the tree holds for searching: the language of each transaction, which relations are indexed, and the postings.

use std::collections::BTreeSet;

use whilom_core::{Name, Result};
use whilom_text::Language;
use whilom_tree::bytes::{Bytes, Put, Reader, damaged, utf8};
use xxhash_rust::xxh3::xxh3_64;

use super::postings::{List, Totals, read_block};
use crate::Tx;
use crate::layout::{KeySpace, Kind, Lookup, newest_first, number_of};

/// The language from each transaction on that changed it.
pub const LANGUAGES: KeySpace = Kind::Search.of(0, 0);
/// One entry, the [`Settings`], if any relation is to be indexed.
pub const SETTINGS: KeySpace = Kind::Search.of(0, 1);
/// One entry, the [`Index`].
pub const INDEX: KeySpace = Kind::Search.of(0, 2);
/// Blocks of postings, by term and last id.
pub const SETTLED: KeySpace = Kind::Postings.of(0, 0);
/// The same for the latest ids. Each commit adds its own small blocks here, so that it need not read any.
pub const RECENT: KeySpace = Kind::Postings.of(0, 1);

/// A cursor stops caching leaves after a long run of them. Seeking again after this many blocks keeps it from that.
const BLOCKS_A_SEEK: usize = 32;

/// The relations that programs have asked to index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Searchable {
    /// Whether they all are.
    pub all: bool,
    /// Those that are named.
    pub names: BTreeSet<Name>,
}

/// Which relations are to be indexed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub searchable: Searchable,
    /// Whether they all are, whatever the programs say.
    pub everything: bool,
}

impl Settings {
    pub fn read(lookup: Lookup) -> Result<Self> {
        let read = |_, mut bytes: Reader| {
            let flags = bytes.byte()?;
            let names = std::iter::from_fn(|| (!bytes.0.is_empty()).then(|| Ok(utf8(bytes.sized()?)?.into())));
            let searchable = Searchable { all: flags & 1 != 0, names: names.collect::<Result<_>>()? };
            Ok(Self { searchable, everything: flags & 2 != 0 })
        };
        Ok(lookup.first(SETTINGS, &[], 0, read)?.unwrap_or_default())
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        out.byte(u8::from(self.searchable.all) | u8::from(self.everything) << 1);
        self.searchable.names.iter().for_each(|name| out.sized(name.as_bytes()));
    }

    pub fn covers_all(&self) -> bool {
        self.everything || self.searchable.all
    }

    pub fn covers(&self, relation: &str) -> bool {
        self.covers_all() || self.searchable.names.contains(relation)
    }

    /// A hash of all that an index depends on beside the statements. One that was built to another recipe is not used.
    pub fn recipe(&self, language: Language) -> u64 {
        let mut bytes = vec![u8::from(self.covers_all())];
        whilom_text::VERSION.into_iter().for_each(|part| bytes.varint(part));
        bytes.sized(language.name().as_bytes());
        self.searchable.names.iter().filter(|_| !self.covers_all()).for_each(|name| bytes.sized(name.as_bytes()));
        xxh3_64(&bytes)
    }
}

/// What every search of one snapshot starts from.
pub struct Setup {
    /// That of the latest transaction.
    pub language: Language,
    pub settings: Settings,
    pub index: Option<Index>,
}

impl Setup {
    pub fn read(lookup: Lookup, latest: Tx) -> Result<Self> {
        Ok(Self { language: language(lookup, latest)?, settings: Settings::read(lookup)?, index: Index::read(lookup)? })
    }
}

/// The language of a transaction.
pub fn language(lookup: Lookup, tx: Tx) -> Result<Language> {
    let read = |_, bytes: Reader| Language::named(utf8(bytes.0)?).ok_or_else(|| damaged("its language is unknown"));
    Ok(lookup.first(LANGUAGES, &[], newest_first(tx), read)?.unwrap_or_default())
}

/// What the postings are of: the statements that were live after one transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Index {
    pub recipe: u64,
    /// That transaction. It is the latest, unless one is open, or a release that keeps no index has written since.
    pub tx: Tx,
    /// The greatest id that had been given by then.
    pub last_id: u64,
    /// The postings of ids up to this one are [`SETTLED`], and the others [`RECENT`].
    pub settled_id: u64,
    pub totals: Totals,
}

impl Index {
    pub fn read(lookup: Lookup) -> Result<Option<Self>> {
        lookup.first(INDEX, &[], 0, |_, mut bytes| {
            let (recipe, mut number) = (bytes.fixed()?, || bytes.varint());
            let (tx, last_id, settled_id) = (number()?, number()?, number()?);
            Ok(Self { recipe, tx, last_id, settled_id, totals: Totals { statements: number()?, words: number()? } })
        })
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        let Self { recipe, tx, last_id, settled_id, totals: Totals { statements, words } } = *self;
        out.fixed(recipe);
        [tx, last_id, settled_id, statements, words].into_iter().for_each(|number| out.varint(number));
    }

    /// A term's postings, up to the id `last`.
    pub fn list(&self, lookup: Lookup, term: &str, last: u64) -> Result<List> {
        let mut list = List::default();
        for space in [SETTLED].into_iter().chain((self.settled_id < last).then_some(RECENT)) {
            let (prefix, mut cursor) = (space.key(&term_field(term)), lookup.cursor(space));
            cursor.seek(&prefix)?;
            while let Some((key, block)) = cursor.next(&prefix)? {
                let id = number_of(key);
                if id > last {
                    let postings = read_block(id, block)?;
                    return list.extend(&postings[..postings.partition_point(|own| own.id <= last)]).map(|()| list);
                }
                list.push(id, block)?;
                if list.blocks.len().is_multiple_of(BLOCKS_A_SEEK) {
                    cursor.seek(&block_key(space, term, id.saturating_add(1)))?;
                }
            }
        }
        Ok(list)
    }
}

/// A term as the fields of a key. No term has a zero byte.
pub fn term_field(term: &str) -> Bytes {
    let mut field = Bytes::from_slice(term.as_bytes());
    field.byte(0);
    field
}

/// The term in such fields.
pub fn term_in(fields: &[u8]) -> Result<&str> {
    utf8(fields.strip_suffix(&[0]).ok_or_else(|| damaged("its search index has a term with no end"))?)
}

/// The first block from this key on is the one that has `id`, if any does.
pub fn block_key(space: KeySpace, term: &str, id: u64) -> Bytes {
    let mut key = space.key(&term_field(term));
    key.fixed(id);
    key
}
