//! The order in which the search goes down through the strata.

use foldhash::HashMap;
use whilom_core::Name;
use whilom_lang::{Dependency, RuleSet};

use crate::draft::Draft;

/// Searching a stratum derives those below it again, which in a deep program takes quadratic time. So past this many
/// searches, and this many strata below them in all, a run of strata is searched in one evaluation.
const MOST_SEARCHED_ALONE: usize = 3;
const MOST_DERIVED_AGAIN: usize = 1000;

/// The strata that have yet to be searched.
pub(crate) struct Descent<'r> {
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

    /// The highest stratum that has open claims, and in a deep program some of those below it.
    pub fn next(&mut self, draft: &Draft) -> Option<Vec<Vec<Name>>> {
        let is_open = |stratum: &Vec<Name>| stratum.iter().any(|relation| draft.has_open(relation));
        self.strata.truncate(self.strata.iter().rposition(is_open)? + 1);
        self.searched += 1;
        self.derived_again += self.strata.len();
        let is_deep = self.searched > MOST_SEARCHED_ALONE && self.derived_again > MOST_DERIVED_AGAIN;
        let run = if is_deep { self.take_run(is_open) } else { Vec::new() };
        if run.is_empty() { self.strata.pop().map(|stratum| vec![stratum]) } else { Some(run) }
    }

    /// Takes strata from the top, up to one that is recursive, aggregates or that the run must know in full, as `not` does.
    fn take_run(&mut self, is_open: impl Fn(&Vec<Name>) -> bool) -> Vec<Vec<Name>> {
        let (mut run, mut is_read_positively) = (Vec::new(), HashMap::<&Name, bool>::default());
        while let Some(stratum) = self.strata.last() {
            if is_open(stratum) || stratum.iter().any(|relation| is_read_positively.contains_key(relation)) {
                let [relation] = &stratum[..] else { break };
                let reads: Vec<_> = self
                    .rules
                    .rules(relation)
                    .flat_map(|rule| rule.reads())
                    .filter(|read| read.follows_rules())
                    .collect();
                if is_read_positively.get(relation) == Some(&false)
                    || self.rules.aggregating_rule(relation).is_some()
                    || reads.iter().any(|read| read.atom.relation == *relation)
                {
                    break;
                }
                for read in reads {
                    *is_read_positively.entry(&read.atom.relation).or_insert(true) &=
                        read.dependency == Dependency::Positive;
                }
                run.push(stratum.clone());
            }
            self.strata.pop();
        }
        run
    }
}
