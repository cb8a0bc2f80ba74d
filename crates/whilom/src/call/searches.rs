//! The source of a goal that searches. It tells the planner when a search has many matches, and cuts it to the
//! [best few](super::best) where it can.

use std::sync::Arc;

use whilom_core::{Bound, Dictionary, Interval, Name, Result, Rows};
use whilom_engine::{Description, Order, Source, Table};
use whilom_lang::is_search;
use whilom_plan::{Definition, Stored};

use super::best::Best;
use super::state::State;
use super::{Call, Question, past};

/// A search with no more matches than this is the start of its join. That takes a few milliseconds at most, while the
/// planner's guess for another start may be far too low.
const FEW_MATCHES: usize = 1000;

pub(super) struct Searches<'a> {
    state: State<'a>,
    /// The relation and the query of each search whose query is a constant, if there is anything to join it with.
    queries: Vec<(Name, Name)>,
    best: Option<Best>,
}

impl<'a> Searches<'a> {
    /// `None` if the goal has no search.
    pub fn new(
        call: &Call,
        state: State<'a>,
        Question { goal, plan, .. }: Question,
        order: Option<&Order>,
    ) -> Option<Self> {
        plan.relations.iter().find(|own| matches!(&own.definition, Definition::Stored(own) if is_search(&own.name)))?;
        let is_joined = goal.rule.body.len() > 1 || state.rules.has_local() || plan.relations.len() > 2;
        let rules = if is_joined { state.own_rules(&goal.rule) } else { Vec::new() };
        let atoms = rules.iter().flat_map(|rule| rule.reads()).map(|read| read.atom);
        let queries = atoms
            .filter(|atom| is_search(&atom.relation))
            .filter_map(|atom| Some((atom.relation.clone(), call.string_in(atom.arguments[0].as_ref()?)?)));
        Some(Self { state, queries: queries.collect(), best: order.and_then(|order| Best::new(goal, plan, order)) })
    }

    /// Whether an answer from it is the goal's own. If not, it has more statements from now on.
    pub fn confirms(&mut self, answer: &Table) -> bool {
        self.best.as_mut().is_none_or(|best| best.confirms(answer))
    }

    /// About how many statements a relation gives for a query, if each of its queries has many.
    fn many_matches(&self, relation: &str) -> Result<Option<usize>> {
        if self.best.as_ref().is_some_and(|best| !best.is_mostly_filtered()) {
            return Ok(None);
        }
        let (view, _) = past::locate(self.state.view, relation)?;
        let queries = self.queries.iter().filter(|(name, _)| **name == *relation);
        let counts = queries.map(|(_, query)| view.count_matches(query)).collect::<Result<Vec<_>>>()?;
        let fewest = counts.into_iter().min().map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        let most = self.best.as_ref().map_or(usize::MAX, |best| best.most);
        Ok(fewest.map(|count| count.min(most)).filter(|count| *count > FEW_MATCHES))
    }
}

impl Source for Searches<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        let description = self.state.describe(relation)?;
        let rows = if is_search(&relation.name) { self.many_matches(&relation.name)? } else { None };
        Ok(Description { rows: rows.unwrap_or(description.rows), ..description })
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        self.state.scan(relation, window, dictionary)
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        self.seek(relation, &[], (columns, keys), window, dictionary)
    }

    fn rows_within(&mut self, relation: &Stored, bounds: &[(usize, Bound)]) -> Result<Option<usize>> {
        self.state.rows_within(relation, bounds)
    }

    fn seek(
        &mut self,
        relation: &Stored,
        bounds: &[(usize, Bound)],
        key: (&[usize], &Rows),
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        let Some(best) = self.best.as_mut().filter(|_| is_search(&relation.name)) else {
            return self.state.seek(relation, bounds, key, window, dictionary);
        };
        let (view, _) = past::locate(self.state.view, &relation.name)?;
        let (rows, lasts) = view.search_rows(key, window, Some(best.most), dictionary, self.state.guard)?;
        best.lasts.extend(lasts);
        Ok(rows)
    }
}
