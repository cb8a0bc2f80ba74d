//! Summaries: an aggregate of one group at every instant, kept so that a change to the group need not read it.
//!
//! A summary is a tree of *nodes*, each a sequence of [`Piece`]s. For a count or a sum it is just the root. For an
//! extreme, each distinct value has a leaf that counts its rows, and each other node has the extreme of up to 32
//! children. A value's hash gives the way to its leaf, so when the greatest goes, one node of each level is folded anew.
//! For `top` and `bottom`, each of those nodes has a list of the most extreme values under it.
//!
//! The groups that have a summary are listed as the beliefs of a relation, whose table also has the nodes.

mod fold;

use whilom_core::{Guard, Interval, Result, Time, Value};
use whilom_tree::bytes::{Bytes, Put, Reader, cut_short, damaged, unzigzag, zigzag};
use whilom_tree::{Cursor, Entries, Op};
use xxhash_rust::xxh3::xxh3_64;

use self::fold::append;
pub use self::fold::{Fold, Piece};
use crate::View;
use crate::layout::{KeySpace, Kind, Lookup, cell, number_of};

/// How many bits of a hash choose among a node's children.
const CHILD_BITS: usize = 5;
/// A new tree is deep enough that the lowest nodes have at most about this many leaves.
const MOST_LEAVES: usize = 128;
/// Once one has this many, the group has outgrown its tree.
const TOO_MANY_LEAVES: usize = 4 * MOST_LEAVES;
/// The most levels below a root for which a hash has bits.
const MOST_LEVELS: usize = 12;
/// Where a node's key has its level, the entry that says how many levels there are has this.
const HEADER: u8 = 0;
const ROOT: u8 = 1;

/// The summary of one group.
pub(crate) struct Summary<'a> {
    lookup: Lookup<'a>,
    space: KeySpace,
    /// The cells of the group's keys.
    group: &'a [u8],
    /// How many levels it has below the root.
    levels: usize,
    is_stored: bool,
    guard: &'a Guard,
}

/// A change to the group, and the hash of its value.
type Hashed = (u64, Piece);

impl<'a> Summary<'a> {
    /// A group's summary, if it has one.
    pub fn open(lookup: Lookup<'a>, name: &str, group: &'a [u8], guard: &'a Guard) -> Result<Option<Self>> {
        let Some(schema) = lookup.belief_schema(name)? else { return Ok(None) };
        let space = Kind::Summary.of(schema.table, 0);
        match lookup.first(space, &[group, &[HEADER]].concat(), 0, |_, mut value| value.size())? {
            Some(levels) if levels > MOST_LEVELS => Err(damaged("a summary has too many levels")),
            levels => Ok(levels.map(|levels| Self { lookup, space, group, levels, is_stored: true, guard })),
        }
    }

    /// The entries of a new summary of `rows`, with keys that lack the prefix of their space. It has as many `levels`
    /// as the rows need, unless that is given. `None` if they cannot be [folded](Fold::sweep).
    pub fn build(
        lookup: Lookup<'a>,
        group: &'a [u8],
        (fold, levels): (Fold, Option<usize>),
        rows: Vec<Piece>,
        guard: &'a Guard,
    ) -> Result<Option<Entries>> {
        let rows = hashed(fold, rows);
        let needed = || {
            let values = rows.chunk_by(|a, b| a.0 == b.0).count();
            (1..MOST_LEVELS).find(|levels| values >> (CHILD_BITS * (levels - 1)) <= MOST_LEAVES).unwrap_or(MOST_LEVELS)
        };
        let levels = levels.unwrap_or_else(|| if fold.is_extreme() { needed() } else { 0 });
        let (summary, mut entries) =
            (Self { lookup, space: Kind::Summary.space(), group, levels, is_stored: false, guard }, Entries::default());
        entries.push(
            Op::Insert,
            |out| put_key(out, &[group, &[HEADER]].concat(), Time::NEG_INF),
            |out| {
                out.varint(levels as u64);
            },
        );
        Ok(summary.revise_node(fold, 0, &rows, &mut entries)?.map(|_| entries))
    }

    /// The same for the entries that `changes` alter. Also `None` if the group has outgrown the tree.
    pub fn revise(&self, fold: Fold, changes: Vec<Piece>) -> Result<Option<Entries>> {
        let mut entries = Entries::default();
        Ok(self.revise_node(fold, 0, &hashed(fold, changes), &mut entries)?.map(|_| entries))
    }

    pub fn table(&self) -> u64 {
        self.space.table
    }

    /// The fold of the whole group: the root's pieces that overlap `window`.
    pub fn pieces(&self, window: Interval) -> Result<Vec<Piece>> {
        let mut pieces = self.read(&self.prefix(0, 0, 0), window)?.0;
        pieces.retain(|piece| piece.span.overlaps(window));
        Ok(pieces)
    }

    /// Applies the changes to the values under one node. Returns the pieces that it gained and, negated, those it lost.
    fn revise_node(
        &self,
        fold: Fold,
        level: usize,
        changes: &[Hashed],
        out: &mut Entries,
    ) -> Result<Option<Vec<Piece>>> {
        let Some(window) = changes.iter().map(|(_, change)| change.span).reduce(Interval::hull) else {
            return Ok(Some(Vec::new()));
        };
        let (hash, is_leaf) = (changes[0].0, level > 0 && level == self.levels);
        let mut node = self.prefix(level, hash, level - usize::from(is_leaf));
        if is_leaf {
            cell::put(&mut node, &changes[0].1.value);
        }
        let (old, mut inputs) = (self.read(&node, window)?.0, Vec::new());
        if level == self.levels {
            inputs.extend(old.iter().chain(changes.iter().map(|(_, change)| change)).cloned());
        } else {
            let has_leaves = level + 1 == self.levels;
            let share_child = |a: &Hashed, b: &Hashed| match has_leaves {
                true => a.1.value == b.1.value,
                false => digit(a.0, level) == digit(b.0, level),
            };
            for child in changes.chunk_by(share_child) {
                let Some(changed) = self.revise_node(fold, level + 1, child, out)? else { return Ok(None) };
                inputs.extend(changed);
            }
            let (stored, children) = self.read(&self.prefix(level + 1, hash, level), window)?;
            if children > TOO_MANY_LEAVES {
                return Ok(None);
            }
            inputs.extend(stored);
            if fold.gives_list() && !has_leaves {
                inputs = inputs.iter().flat_map(items).collect();
            }
        }
        self.guard.check(inputs.len())?;
        let folded = if is_leaf { Fold::Count } else { fold }.sweep(&inputs, window);
        Ok(folded.map(|folded| replace((&node, fold.gives_list() && !is_leaf), old, (window, folded), out)))
    }

    /// What the keys start with of the nodes of a level that have the first `digits` of a hash.
    fn prefix(&self, level: usize, hash: u64, digits: usize) -> Bytes {
        let mut prefix = Bytes::from_slice(self.group);
        prefix.byte(ROOT + level as u8);
        prefix.extend((0..digits).map(|at| digit(hash, at)));
        prefix
    }

    /// The stored pieces that overlap or adjoin `window`, of each node with a prefix, and how many nodes have it.
    fn read(&self, prefix: &[u8], window: Interval) -> Result<(Vec<Piece>, usize)> {
        let (mut pieces, mut nodes, mut last) = (Vec::new(), 0, Bytes::new());
        if !self.is_stored {
            return Ok((pieces, nodes));
        }
        let (prefix, mut cursor) = (self.space.key(prefix), self.lookup.cursor(self.space));
        cursor.seek(&prefix)?;
        while let Some((key, value)) = cursor.next(&prefix)? {
            let (node, mut value) = (&key[..key.len().checked_sub(8).ok_or_else(cut_short)?], Reader(value));
            if *last != *node {
                (nodes, last) = (nodes + 1, Bytes::from_slice(node));
            }
            let to = Time(i64::MIN.wrapping_add_unsigned(number_of(key)));
            let span = Interval::new(Time(to.0.wrapping_sub(unzigzag(value.varint()?))), to);
            if span.to < window.from || span.from > window.to {
                let mut next = Bytes::new();
                put_key(&mut next, node, if span.to < window.from { window.from } else { Time::INF });
                next.extend((span.to >= window.from).then_some(0));
                cursor.seek(&next)?;
            } else {
                let count = value.varint()?.cast_signed();
                let value = match cell::split(value.0, 1)? {
                    (cell, []) => self.lookup.value(cell)?,
                    (_, items) => Value::list(self.lookup.values(items)?)?,
                };
                pieces.push(Piece { span, count, value });
            }
        }
        self.guard.check(pieces.len()).map(|()| (pieces, nodes))
    }
}

/// A piece for each item of a piece's list.
fn items(piece: &Piece) -> impl Iterator<Item = Piece> {
    let items = if let Value::List(items) = &piece.value { &items[..] } else { &[] };
    items.iter().map(|item| Piece { span: piece.span, count: piece.count, value: item.clone() })
}

/// Sorted by hash, so that the values under each node lie together. Only an extreme needs that.
fn hashed(fold: Fold, changes: Vec<Piece>) -> Vec<Hashed> {
    if !fold.is_extreme() {
        return changes.into_iter().map(|change| (0, change)).collect();
    }
    let mut all = Vec::from_iter(changes.into_iter().map(|own| (xxh3_64(&cell::of_values([&own.value])), own)));
    all.sort_unstable_by(|a, b| (a.0, &a.1.value).cmp(&(b.0, &b.1.value)));
    all
}

fn digit(hash: u64, at: usize) -> u8 {
    (hash << (CHILD_BITS * at) >> (64 - CHILD_BITS)) as u8
}

/// A piece's key ends in its end, so a seek to an instant finds the piece that has it.
fn put_key(out: &mut impl Put, node: &[u8], end: Time) {
    out.bytes(node);
    out.fixed(end.0.abs_diff(i64::MIN));
}

/// Puts `inside` in the place of what the `old` pieces of a node say within `window`. Returns the pieces that came
/// and, negated, those that went.
///
/// A node that `has_lists` stores `null` and then each item, since a long list would be kept among the texts for ever.
fn replace(
    (node, has_lists): (&[u8], bool),
    old: Vec<Piece>,
    (window, inside): (Interval, Vec<Piece>),
    out: &mut Entries,
) -> Vec<Piece> {
    let within = |side: Interval| old.iter().map(move |own| Piece { span: own.span.intersect(side), ..own.clone() });
    let [earlier, later] = [Interval::new(Time::NEG_INF, window.from), Interval::new(window.to, Time::INF)].map(within);
    let (mut new, mut changed) = (Vec::new(), Vec::new());
    earlier.chain(inside).chain(later).for_each(|piece| append(&mut new, piece));
    for (op, own, other) in [(Op::Delete, &old, &new), (Op::Insert, &new, &old)] {
        let is_shared = |piece: &&Piece| {
            other.binary_search_by_key(&piece.span, |other| other.span).is_ok_and(|at| other[at] == **piece)
        };
        for piece in own.iter().filter(|piece| !is_shared(piece)) {
            let value = |out: &mut Vec<u8>| {
                out.varint(zigzag(piece.span.to.0.wrapping_sub(piece.span.from.0)));
                out.varint(piece.count.cast_unsigned());
                match &piece.value {
                    Value::List(items) if has_lists => {
                        [&Value::Null].into_iter().chain(items.iter()).for_each(|item| cell::put(out, item));
                    }
                    value => cell::put(out, value),
                }
            };
            out.push(op, |out| put_key(out, node, piece.span.to), value);
            changed.push(Piece { count: if op == Op::Delete { -piece.count } else { piece.count }, ..piece.clone() });
        }
    }
    changed
}

impl View {
    /// The pieces of a group's summary that overlap `window`, in order, if the group has one.
    pub fn summary(&self, name: &str, group: &[Value], window: Interval, guard: &Guard) -> Result<Option<Vec<Piece>>> {
        Summary::open(self.lookup(), name, &cell::of_values(group), guard)?.map(|own| own.pieces(window)).transpose()
    }

    /// How many entries a group's summary has, if it is just what its `rows` make.
    pub fn check_summary(
        &self,
        (name, fold): (&str, Fold),
        group: &[Value],
        rows: Vec<Piece>,
        guard: &Guard,
    ) -> Result<Option<usize>> {
        let (lookup, group) = (self.lookup(), cell::of_values(group));
        let Some(Summary { space, levels, .. }) = Summary::open(lookup, name, &group, guard)? else { return Ok(None) };
        let Some(expected) = Summary::build(lookup, &group, (fold, Some(levels)), rows, guard)? else {
            return Ok(None);
        };
        let (mut order, mut is_same) = (expected.order().into_iter(), true);
        lookup.each(space, &group, |node, end, value| {
            let key = [node, &end.to_be_bytes()].concat();
            is_same &=
                order.next().map(|at| expected.get(at)).is_some_and(|own| own.key() == key && own.value() == value.0);
            guard.check(1)
        })?;
        Ok((is_same && order.next().is_none()).then_some(expected.len()))
    }

    /// How many entries all summaries have.
    pub fn summary_entries(&self, guard: &Guard) -> Result<usize> {
        let (prefix, mut cursor, mut count) = ([Kind::Summary as u8], Cursor::new(&self.tree, None), 0);
        cursor.seek(&prefix)?;
        while cursor.next(&prefix)?.is_some() {
            count += 1;
            guard.check(1)?;
        }
        Ok(count)
    }
}
