//! The keys that evaluations have asked the store for. A change to other rows cannot alter what they found.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Dictionary, Guard, Interval, Name, Result, Rows};
use whilom_engine::{Description, Source};
use whilom_lang::split_as_of;
use whilom_plan::{Stored, Tag, Version};
use whilom_store::{Part, View};

use super::copies::Copies;
use super::{Difference, Input, Tuples};
use crate::call::state::{describe, read, tag_of};

type KeysByColumns = HashMap<Vec<usize>, Tuples<()>>;

pub(crate) struct Footprint<'a> {
    /// For each relation, with each tag or none, the keys asked for in each set of columns. A scan has no columns.
    asked: HashMap<(Name, Option<Tag>), KeysByColumns>,
    /// Those that are new since they were last taken.
    pub fresh: Vec<Asked>,
    copies: Copies<'a>,
    /// The last state of interest.
    last: View,
}

/// Some keys of a relation.
pub(crate) struct Asked {
    pub relation: Name,
    pub tag: Option<Tag>,
    pub columns: Vec<usize>,
    pub keys: Rows,
}

impl<'a> Footprint<'a> {
    pub fn new(last: View, guard: &'a Guard) -> Self {
        Self { asked: HashMap::default(), fresh: Vec::new(), copies: Copies::new(guard), last }
    }

    pub fn clear(&mut self) {
        self.asked.clear();
        self.fresh.clear();
    }

    /// A source for the states before and after a change, which adds what is read of `source` to the footprint.
    pub fn recording<'r>(&'r mut self, source: &'r mut dyn Source, states: [&'r View; 2]) -> Recording<'r, 'a> {
        Recording { footprint: self, source, states }
    }

    /// Whether any row that changed has a key that was asked for.
    pub fn meets(&self, input: &Input, difference: &Difference) -> bool {
        let mut asked = self.asked.get(&(input.name.clone(), tag_of(input.part))).into_iter().flatten();
        asked.any(|(columns, keys)| {
            [&difference.gained, &difference.lost].into_iter().any(|rows| {
                let key = |row: usize| columns.iter().map(|&column| rows.columns[column][row]).collect();
                (0..rows.len).any(|row| keys.contains_key::<smallvec::SmallVec<_>>(&key(row)))
            })
        })
    }

    fn add(&mut self, relation: &Stored, columns: &[usize], keys: &Rows) {
        let asked = self.asked.entry((relation.name.clone(), relation.tag)).or_default();
        // Once all of a relation has been read, no key of it is new.
        if asked.contains_key(&[][..]) {
            return;
        }
        let (known, mut new) = (asked.entry(columns.to_vec()).or_default(), Rows::new(columns.len(), false));
        for row in (0..keys.len).filter(|&row| known.insert(keys.tuple(row).collect(), ()).is_none()) {
            new.push(keys.tuple(row), Interval::ALWAYS);
        }
        if new.len > 0 {
            let (relation, tag) = (relation.name.clone(), relation.tag);
            self.fresh.push(Asked { relation, tag, columns: columns.to_vec(), keys: new });
        }
    }
}

pub(crate) struct Recording<'r, 'a> {
    footprint: &'r mut Footprint<'a>,
    source: &'r mut dyn Source,
    states: [&'r View; 2],
}

impl Source for Recording<'_, '_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        let mut description = self.source.describe(relation)?;
        // A relation that was scanned while it was small would make every later write to it count.
        if description.indexed {
            description.rows = description.rows.max(describe(&self.footprint.last, &relation.name, Part::Tuples)?.rows);
        }
        Ok(description)
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        if matches!(relation.version, Version::Gained | Version::Lost) {
            let rows = self.source.scan(relation, window, dictionary)?;
            self.footprint.add(relation, &Vec::from_iter(0..relation.arity), &rows);
            return Ok(rows);
        } else if split_as_of(&relation.name).is_some() {
            return self.source.scan(relation, window, dictionary);
        }
        self.footprint.add(relation, &[], &Rows::unit());
        let view = self.states[usize::from(relation.version == Version::Current)];
        self.footprint.copies.scan(view, read(relation, window), dictionary).map(Arc::new)
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        self.footprint.add(relation, columns, keys);
        self.source.probe(relation, columns, keys, window, dictionary)
    }
}
