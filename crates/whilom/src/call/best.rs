//! Goals that want only the best matches of a search: `search(…, S, Score), … order by Score desc limit 10`.
//!
//! Such a goal is evaluated over just the best few statements. If it then has its rows, and the last of them comes
//! before all that was left out, no other statement could change the answer. Otherwise it is evaluated over more.

use whilom_core::Value;
use whilom_engine::{Order, Table};
use whilom_lang::checked::{Atom, Expr, Formula, Literal};
use whilom_lang::{Goal, is_search};
use whilom_plan::{Definition, Plan};
use whilom_store::Match;

/// How many times more statements each attempt takes. Each is a whole search, so there should be few.
const GROWTH: usize = 32;

/// How many statements each search has, and whether that was enough.
pub(super) struct Best {
    limit: usize,
    pub most: usize,
    /// The answer's column that has the score.
    score: usize,
    /// The one that has the statement, if rows with one score are in the order of that.
    statement: Option<usize>,
    /// The last statement of each search that may have had more.
    pub lasts: Vec<Match>,
}

impl Best {
    /// `None` unless the rows that the other statements would give can only come later in the order, and can raise no
    /// error.
    pub fn new(goal: &Goal, plan: &Plan, order: &Order) -> Option<Self> {
        let (search, head) = (search_in(&goal.rule.body)?, &goal.rule.heads[0].arguments);
        let has = |column: usize, argument: usize| {
            let var = search.arguments[argument].as_ref().and_then(Expr::as_var);
            column < order.width && var.is_some() && head[column].as_var() == var
        };
        let (limit, first) = (order.limit.filter(|limit| *limit > 0)?, order.keys.first()?);
        if !(first.is_descending && has(first.column, 2)) || order.has_several_keys || !has_one_sure_search(plan) {
            return None;
        }
        let keys = order.keys.iter().map(|key| (key.column, key.is_descending));
        let next = keys.chain((0..order.width).map(|at| (at, false))).find(|(column, _)| *column != first.column);
        let statement = next.filter(|&(column, is_descending)| !is_descending && has(column, 1)).map(|key| key.0);
        // A few to spare, unless neither a join nor a tie can leave it short.
        let most = if goal.rule.body.len() == 1 && statement.is_some() { limit } else { limit.saturating_mul(2) };
        Some(Self { limit, most, score: first.column, statement, lasts: Vec::new() })
    }

    /// Whether the goal's other literals have left so few of the best statements that they may be the place to start.
    pub fn is_mostly_filtered(&self) -> bool {
        self.most / GROWTH / GROWTH >= self.limit
    }

    /// Whether an answer from it is the goal's own. If not, it has more statements from now on.
    pub fn confirms(&mut self, answer: &Table) -> bool {
        let is_before = |cut: &Match| {
            let (score, least) = (answer.value(self.limit - 1, self.score), Value::number(cut.score));
            let is_kept = |column| *answer.value(self.limit - 1, column) <= Value::Statement(cut.id);
            least.is_some_and(|least| *score > least || (*score == least && self.statement.is_some_and(is_kept)))
        };
        let is_sure = self.lasts.iter().all(|cut| answer.len() == self.limit && is_before(cut));
        self.most = self.most.saturating_mul(GROWTH);
        self.lasts.clear();
        is_sure
    }
}

/// A search that each row of a body has its own match of.
fn search_in(body: &[Literal]) -> Option<&Atom> {
    body.iter().find_map(|literal| match &literal.formula {
        Formula::Atom(atom) if is_search(&atom.relation) => Some(atom),
        Formula::Ever(inner) | Formula::Sometime(_, _, inner) => search_in(inner),
        _ => None,
    })
}

/// Whether a plan has just one read of a search, and nothing that can fail.
fn has_one_sure_search(plan: &Plan) -> bool {
    let inputs = plan.relations.iter().flat_map(|relation| relation.inputs()).map(|id| &plan.relations[id].definition);
    let searches = inputs.filter(|input| matches!(input, Definition::Stored(stored) if is_search(&stored.name)));
    let can_fail = |relation: &whilom_plan::Relation| {
        matches!(relation.definition, Definition::Aggregate { .. })
            || relation.selection.is_some()
            || relation.rules().iter().flat_map(|rule| &rule.body).any(|literal| literal.condition.can_fail())
    };
    searches.count() == 1 && !plan.relations.iter().any(can_fail)
}
