//! Tells the source what a rule will require of the columns that it reads, so that a range of values is a seek.
//!
//! In `?- v(X), X > $low`, the atom gets a copy of `v` that may leave out the rows for which `X > $low` is false. The
//! comparison stays in the rule. It decides every answer and every error, so a source may leave out fewer rows, or none.

use whilom_core::{Comparison, Predicate};

use crate::relation::{Definition, Relation, add};
use crate::rule::{Condition, Expr, RelationId, RelationRef, Role, Rule, Term, Var};

/// The most relations that a limit is passed down through from one atom. It also keeps a limit out of a recursion.
const MOST_RELATIONS: usize = 16;

/// How long a chain such as `A = 1, B = A + 1` is followed to find that a variable is fixed.
const MOST_ASSIGNMENTS: usize = 3;

/// What the one atom that reads a copy of a stored relation requires of its rows.
#[derive(Clone, Debug)]
pub struct Narrowing {
    /// The relation that it is a copy of.
    pub whole: RelationId,
    /// Each with its column.
    pub limits: Vec<(usize, Limit)>,
    /// Whether the atom has a constant, and so will be asked for keys.
    pub has_key: bool,
}

/// A test of a column against expressions in which no variable occurs.
#[derive(Clone, Debug)]
pub enum Limit {
    /// The column's value is on the left.
    Compare(Comparison, Expr),
    /// `str_starts`.
    Prefix(Expr),
    /// `between`.
    Between(Expr, Expr),
}

impl Limit {
    /// The condition that it is on a variable.
    pub(crate) fn of(&self, var: Var) -> Condition {
        let own = Expr::Term(Term::Var(var));
        match self.clone() {
            Self::Compare(how, other) => Condition::Compare(how, own, other),
            Self::Prefix(prefix) => Condition::Test(Predicate::Starts, vec![own, prefix]),
            Self::Between(low, high) => Condition::Between(low, high, var),
        }
    }
}

/// Notes which columns are needed, and gives each join whose variables have limits its own copy of what it reads.
pub(crate) fn narrow(relations: &mut Vec<Relation>, goal: RelationId) {
    // A copy must need what its original does, since either may be read for the other.
    crate::uses::find_uses(relations, goal);
    let mut readers = Vec::new();
    for id in 0..relations.len() {
        for at in 0..relations[id].rules().len() {
            let rule = &relations[id].rules()[at];
            let limits = Vec::from_iter(rule.body.iter().filter_map(|literal| limit(&literal.condition, rule)));
            if limits.is_empty() {
                continue;
            }
            let mut rule = rule.clone();
            if readers.is_empty() {
                readers.resize(relations.len(), 0);
                relations.iter().flat_map(Relation::inputs).for_each(|input| readers[input] += 1);
            }
            Narrower { relations, readers: &readers }.rule(&mut rule, &limits, false);
            if let Definition::Rules(rules) = &mut relations[id].definition {
                rules[at] = rule;
            }
        }
    }
}

/// The variable that a condition limits, if it does.
fn limit(condition: &Condition, rule: &Rule) -> Option<(Var, Limit)> {
    let (var, fixed) = (|expr: &Expr| expr.term()?.var(), |expr| fixed(expr, rule, MOST_ASSIGNMENTS));
    match condition {
        Condition::Compare(Comparison::Equal | Comparison::NotEqual, ..) => None,
        Condition::Compare(how, left, right) => [(*how, left, right), (how.mirrored(), right, left)]
            .into_iter()
            .find_map(|(how, own, other)| Some((var(own)?, Limit::Compare(how, fixed(other)?)))),
        Condition::Test(Predicate::Starts, both) => Some((var(both.first()?)?, Limit::Prefix(fixed(both.get(1)?)?))),
        Condition::Between(low, high, var) => Some((*var, Limit::Between(fixed(low)?, fixed(high)?))),
        _ => None,
    }
}

/// The expression without variables, if `=` gives each of them one value for the whole evaluation.
fn fixed(expr: &Expr, rule: &Rule, assignments: usize) -> Option<Expr> {
    match expr {
        Expr::Term(Term::Constant(_)) => Some(expr.clone()),
        Expr::Apply(function, arguments) => {
            let arguments = arguments.iter().map(|argument| fixed(argument, rule, assignments));
            Some(Expr::Apply(*function, arguments.collect::<Option<_>>()?))
        }
        Expr::Term(_) => {
            let value = rule.body.iter().find_map(|literal| match &literal.condition {
                Condition::Compare(Comparison::Equal, own, value) if own == expr => Some(value),
                _ => None,
            });
            fixed(value?, rule, assignments.checked_sub(1)?)
        }
    }
}

struct Narrower<'n> {
    relations: &'n mut Vec<Relation>,
    /// How many atoms read each relation before any was copied.
    readers: &'n [usize],
}

impl Narrower<'_> {
    /// Returns whether any atom now reads a copy. `has_key` says that the rule will be asked for keys.
    fn rule(&mut self, rule: &mut Rule, limits: &[(Var, Limit)], has_key: bool) -> bool {
        let mut is_narrowed = false;
        for literal in &mut rule.body {
            let Condition::Join(atom, _) = &mut literal.condition else { continue };
            let column = |var: &Var| atom.terms.iter().position(|term| *term == Term::Var(*var));
            let own = Vec::from_iter(limits.iter().filter_map(|(var, limit)| Some((column(var)?, limit.clone()))));
            let has_key = has_key || atom.terms.iter().any(|term| matches!(term, Term::Constant(_)));
            if let Some(copy) = atom.relation.id().and_then(|id| self.copy(id, own, has_key)) {
                (atom.relation, is_narrowed) = (RelationRef::Plan(copy), true);
            }
        }
        is_narrowed
    }

    fn copy(&mut self, whole: RelationId, limits: Vec<(usize, Limit)>, has_key: bool) -> Option<RelationId> {
        let is_list = matches!(self.relations[whole].definition, Definition::Facts(_));
        if limits.is_empty() || is_list || !self.is_simple(whole, &mut { MOST_RELATIONS }) {
            return None;
        }
        let mut copy = self.relations[whole].clone();
        if let Definition::Rules(rules) = &mut copy.definition {
            let mut is_narrowed = false;
            for rule in rules {
                let of_head = limits.iter().filter_map(|(at, limit)| Some((rule.head[*at].var()?, limit.clone())));
                let of_head = Vec::from_iter(of_head);
                is_narrowed |= self.rule(rule, &of_head, has_key);
            }
            return is_narrowed.then(|| add(self.relations, copy));
        }
        copy.narrowing = Some(Box::new(Narrowing { whole, limits, has_key }));
        Some(add(self.relations, copy))
    }

    /// Whether a copy can lose no error, and repeats no join that another reader makes.
    fn is_simple(&self, id: RelationId, allowance: &mut usize) -> bool {
        let (relation, is_shared) = (&self.relations[id], self.readers.get(id) != Some(&1));
        let is_plain = |rule: &Rule| {
            rule.role == Role::Conclude
                && !rule.body.iter().any(|literal| literal.condition.can_fail())
                && !(is_shared && rule.atoms().count() > 1)
        };
        let Some(left) = allowance.checked_sub(1) else { return false };
        *allowance = left;
        !matches!(relation.definition, Definition::Aggregate { .. })
            && relation.needs.is_empty()
            && relation.rules().iter().all(is_plain)
            && relation.inputs().all(|input| self.is_simple(input, allowance))
    }
}
