//! The keys that evaluations have asked the store for. A change to other rows cannot alter what they found.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Dictionary, Interval, Name, Result, Rows};
use whilom_engine::{Description, Outcome, Source};
use whilom_plan::{Plan, Stored, Version};
use whilom_store::{Part, View};

use super::{Difference, Input, Tuples};
use crate::call::Call;
use crate::state::describe;

pub(crate) struct Footprint {
    /// For each relation, with ids or without, the keys asked for in each set of columns. A scan has no columns.
    asked: HashMap<(Name, bool), HashMap<Vec<usize>, Tuples<()>>>,
    /// The last state of interest.
    last: View,
}

impl Footprint {
    pub fn new(last: View) -> Self {
        Self { asked: HashMap::default(), last }
    }

    pub fn clear(&mut self) {
        self.asked.clear();
    }

    /// Runs a plan, and adds what it reads to the footprint if there is one.
    pub fn evaluate(
        footprint: Option<&mut Self>,
        call: &mut Call,
        source: &mut dyn Source,
        plan: &Plan,
        window: Interval,
    ) -> Result<Outcome> {
        match footprint {
            Some(footprint) => call.outcome(&mut Recording { footprint, source }, plan, window),
            None => call.outcome(source, plan, window),
        }
    }

    /// Whether any row that changed has a key that was asked for.
    pub fn meets(&self, input: &Input, difference: &Difference) -> bool {
        let mut asked = self.asked.get(&(input.name.clone(), input.part == Part::WithIds)).into_iter().flatten();
        asked.any(|(columns, keys)| {
            [&difference.gained, &difference.lost].into_iter().any(|rows| {
                let key = |row: usize| columns.iter().map(|&column| rows.columns[column][row]).collect();
                (0..rows.len).any(|row| keys.contains_key::<smallvec::SmallVec<_>>(&key(row)))
            })
        })
    }

    fn add(&mut self, relation: &Stored, columns: &[usize], keys: &Rows) {
        let asked = self.asked.entry((relation.name.clone(), relation.with_ids)).or_default();
        asked.entry(columns.to_vec()).or_default().extend((0..keys.len).map(|row| (keys.tuple(row).collect(), ())));
    }
}

struct Recording<'a> {
    footprint: &'a mut Footprint,
    source: &'a mut dyn Source,
}

impl Source for Recording<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        let mut description = self.source.describe(relation)?;
        // A relation that was scanned while it was small would make every later write to it count.
        if description.indexed {
            description.rows = description.rows.max(describe(&self.footprint.last, &relation.name, Part::Tuples)?.rows);
        }
        Ok(description)
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        let rows = self.source.scan(relation, window, dictionary)?;
        match relation.version {
            Version::Gained | Version::Lost => self.footprint.add(relation, &Vec::from_iter(0..relation.arity), &rows),
            _ => self.footprint.add(relation, &[], &Rows::unit()),
        }
        Ok(rows)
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
