//! The order in which the search goes down through the strata.

use foldhash::HashMap;
use whilom_core::Name;
use whilom_lang::{Dependency, RuleSet};

use super::draft::Draft;

/// Searching a stratum derives those below it again. Past so many searches, and so many strata below them in all, a
/// run of strata is searched as one.
const MOST_SEARCHED_ALONE: usize = 3;
const MOST_DERIVED_AGAIN: usize = 1000;

/// The strata that have yet to be searched.
pub(super) struct Descent<'r> {
    rules: &'r RuleSet,
    /// The highest is last.
    strata: Vec<Vec<Name>>,
    searched: usize,
    derived_again: usize,
}

impl<'r> Descent<'r> {
    pub fn new(rules: &'r RuleSet) -> Self {
        Self { rules, strata: rules.strata(), searched: 0, derived_again: 0 }
    }

    /// The next relations to search together, sorted.
    pub fn next(&mut self, draft: &Draft) -> Option<Vec<Name>> {
        let is_open = |stratum: &Vec<Name>| stratum.iter().any(|relation| draft.has_open(relation));
        self.strata.truncate(self.strata.iter().rposition(is_open)? + 1);
        self.searched += 1;
        self.derived_again += self.strata.len();
        let is_deep = self.searched > MOST_SEARCHED_ALONE && self.derived_again > MOST_DERIVED_AGAIN;
        let run = if is_deep { self.take_run(is_open) } else { Vec::new() };
        if run.is_empty() { self.strata.pop() } else { Some(run) }
    }

    /// Takes relations from the top while none is recursive, and they read each other only as a recursion may.
    fn take_run(&mut self, is_open: impl Fn(&Vec<Name>) -> bool) -> Vec<Name> {
        let (mut run, mut is_read_positively) = (Vec::new(), HashMap::<&Name, bool>::default());
        while let Some(stratum) = self.strata.last() {
            if is_open(stratum) || stratum.iter().any(|relation| is_read_positively.contains_key(relation)) {
                let [relation] = &stratum[..] else { break };
                let reads: Vec<_> = self.rules.rules(relation).flat_map(|rule| rule.reads()).collect();
                if is_read_positively.get(relation) == Some(&false)
                    || reads.iter().any(|read| read.atom.relation == *relation)
                {
                    break;
                }
                for read in reads {
                    *is_read_positively.entry(&read.atom.relation).or_insert(true) &=
                        read.dependency == Dependency::Positive;
                }
                run.push(relation.clone());
            }
            self.strata.pop();
        }
        run.sort();
        run
    }
}
