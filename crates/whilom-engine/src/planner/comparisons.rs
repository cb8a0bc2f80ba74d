//! Finds the comparisons by which an atom can be searched: those with its variables on one side, and bound ones on the
//! other.

use std::cmp::Ordering;

use smallvec::SmallVec;
use whilom_core::{Allen, Code, Comparison, Function, Predicate};
use whilom_plan::{Aggregation, Atom, Condition, Expr, Rule, Term, Var};

use super::Progress;
use super::choose::wanted;
use crate::data::index::IndexSpec;
use crate::data::kd_tree::{Extreme, Split};
use crate::search::{Axis, Domain, Offset, Order, Search, Test, Wanted};
use crate::stage::{Calculation, Operand, Probe};

/// The most assignments to look through in one comparison, as in `E = A + Length, T < E`.
const MOST_ASSIGNMENTS: usize = 8;

/// How to search the atom of a plain join, whose index has the [`wanted`] columns as its values.
pub(super) fn search(rule: &Rule, atom: &Atom, progress: &Progress, constants: &[Code]) -> Option<Search> {
    let compares = |&at: &usize| rule.body[at].condition.is_searchable();
    // With no columns there is just one row, which could not repay a sort.
    if progress.layout.is_empty() || !atom.needs.is_empty() || !progress.pending.iter().any(compares) {
        return None;
    }
    let mut found = Comparisons::of(rule, atom, progress, constants);
    let is_only_tested = found.have_all_uses();
    if !is_only_tested {
        found.tests.retain(|own| own.is_correlated && own.test.how != Comparison::NotEqual);
    }
    (!found.tests.is_empty()).then(|| found.search(if is_only_tested { Wanted::Witness(None) } else { Wanted::All }))
}

/// For a rule of an aggregate's input that is one atom and comparisons: the probe that finds the members of a group.
/// Its input is the aggregate's keys. Also returns where its index has the aggregated value.
pub(crate) fn plan_fold(
    rule: &Rule,
    keys: usize,
    function: Aggregation,
    constants: &[Code],
) -> Option<(Probe, Option<Operand>)> {
    let mut atoms = (0..rule.body.len()).filter(|&at| rule.body[at].condition.atom().is_some());
    let literal = atoms.next().filter(|_| atoms.next().is_none() && rule.shift.is_none())?;
    let atom = rule.body[literal].condition.plain_join().filter(|atom| atom.needs.is_empty())?;
    let mut progress = Progress::start(rule);
    rule.head[..keys].iter().filter_map(|term| term.var()).for_each(|var| progress.bind(var));
    progress.settle_aliases(rule);
    let mut found = Comparisons::of(rule, atom, &progress, constants);
    let mut value = None;
    if function != Aggregation::Count {
        let mut used = SmallVec::new();
        let term =
            found.expanded(&Expr::Term(*rule.head.last()?), &mut used).filter(|own| !found.is_outer(own))?.term()?;
        found.used.extend(used);
        value = Some(found.operand(term));
    }
    let is_covered = progress.pending.iter().all(|at| *at == literal || found.used.contains(at));
    // Each row of the index must be a member of its own.
    if !is_covered || !found.values.iter().all(|&var| rule.head.contains(&Term::Var(var))) {
        return None;
    }
    let mut search = found.search(Wanted::Total(value));
    if let (Aggregation::Min | Aggregation::Max, Some(value)) = (function, value) {
        let axis = add_axis(&mut search.order.axes, Calculation::Operand(value), Domain::OneType, Split::Never);
        search.order.wanted = Wanted::Witness(Some(Extreme { axis, is_greatest: function == Aggregation::Max }));
    }
    let bound = (0..atom.terms.len()).filter(|&column| atom.terms[column].is_bound(&progress.bound));
    let index = IndexSpec::new(bound, wanted(atom, &progress).map(|(column, _)| column));
    let keys = index.keys.iter().map(|&column| progress.operand(atom.terms[column], constants)).collect();
    Some((Probe { relation: atom.relation, index, keys, is_requested: true, search: Some(Box::new(search)) }, value))
}

/// Whether no tuple can follow from two of the rules, as with the branches of `(U > T ; U = T, J > I)`.
pub(crate) fn are_disjoint(rules: &[Rule]) -> bool {
    fn comparisons(rule: &Rule) -> impl Iterator<Item = (Comparison, Term, Term)> {
        let both_ways = rule.body.iter().filter_map(|literal| match literal.condition {
            Condition::Compare(how, Expr::Term(a), Expr::Term(b)) => Some([(how, a, b), (how.mirrored(), b, a)]),
            _ => None,
        });
        let is_shown = |term: &Term| term.var().is_none() || rule.head.contains(term);
        both_ways.flatten().filter(move |(_, a, b)| is_shown(a) && is_shown(b))
    }
    let exclude =
        |a: Comparison, b: Comparison| !(-1..=1).map(|n| n.cmp(&0)).any(|order| a.accepts(order) && b.accepts(order));
    let differ = |one: &Rule, other: &Rule| {
        one.head == other.head
            && comparisons(one).any(|a| comparisons(other).any(|b| (a.1, a.2) == (b.1, b.2) && exclude(a.0, b.0)))
    };
    rules.iter().enumerate().all(|(at, rule)| rules[..at].iter().all(|earlier| differ(rule, earlier)))
}

/// The pending comparisons that test an atom.
struct Comparisons<'p> {
    rule: &'p Rule,
    progress: &'p Progress,
    constants: &'p [Code],
    /// The variables that the atom would bind.
    values: SmallVec<[Var; 4]>,
    tests: Vec<Candidate>,
    /// The literals that the tests stand for, with the assignments that they look through.
    used: Literals,
}

type Literals = SmallVec<[usize; 8]>;

struct Candidate {
    axis: Calculation,
    test: Test,
    /// Whether its literal depends on the rows so far.
    is_correlated: bool,
}

impl<'p> Comparisons<'p> {
    fn of(rule: &'p Rule, atom: &Atom, progress: &'p Progress, constants: &'p [Code]) -> Self {
        let values = wanted(atom, progress).map(|(_, var)| var).collect();
        let mut found = Self { rule, progress, constants, values, tests: Vec::new(), used: SmallVec::new() };
        for &literal in &progress.pending {
            let mut used = smallvec::smallvec![literal];
            if let Condition::Test(Predicate::Allen(relation), ends) = &rule.body[literal].condition {
                found.tests.extend(found.implied_by(*relation, ends, &mut used).into_iter().flatten());
            } else if !found.used.contains(&literal)
                && let Some(tests) = found.tests_in(&rule.body[literal].condition, &mut used)
            {
                found.tests.extend(tests);
                found.used.extend(used);
            }
        }
        found
    }

    /// The tests that say just what a condition does, and fail wherever it does.
    fn tests_in(&self, condition: &Condition, used: &mut Literals) -> Option<Vec<Candidate>> {
        match condition {
            Condition::Compare(how, left, right) => {
                let (how, own, other) = self.oriented(*how, self.expanded(left, used)?, self.expanded(right, used)?)?;
                match (&own, how) {
                    (Expr::Apply(Function::Abs, inner), Comparison::Less | Comparison::LessOrEqual)
                        if self.is_outer(&own) =>
                    {
                        // `B - B - B` is `-B` for just the types that `abs` takes.
                        let less = |left: Expr| Expr::Apply(Function::Subtract, vec![left, other.clone()]);
                        let (inner, negated) = (inner.first()?, less(less(other.clone())));
                        Some(vec![self.test(how, inner, &other)?, self.test(how.mirrored(), inner, &negated)?])
                    }
                    _ => Some(vec![self.test(how, &own, &other)?]),
                }
            }
            Condition::Between(low, high, var) => {
                let (value, mut tests) = (self.expanded(&Expr::Term(Term::Var(*var)), used)?, Vec::new());
                for (how, end) in [(Comparison::GreaterOrEqual, low), (Comparison::LessOrEqual, high)] {
                    let (how, own, other) = self.oriented(how, value.clone(), self.expanded(end, used)?)?;
                    tests.push(self.test(how, &own, &other).filter(|own| own.test.offset.is_none())?);
                }
                let is_correlated = tests.iter().any(|own| own.is_correlated);
                tests
                    .iter_mut()
                    .for_each(|own| (own.test.domain, own.is_correlated) = (Domain::Integers, is_correlated));
                Some(tests)
            }
            Condition::Test(Predicate::Starts, both) => {
                let (text, prefix) = (self.expanded(both.first()?, used)?, self.expanded(both.get(1)?, used)?);
                let past = Expr::Apply(Function::PastPrefix, vec![prefix.clone()]);
                let test = |(how, end): (Comparison, Expr)| {
                    let (how, own, other) = self.oriented(how, text.clone(), end)?;
                    self.test(how, &own, &other).filter(|own| own.test.offset.is_none())
                };
                [(Comparison::GreaterOrEqual, prefix), (Comparison::Less, past)].into_iter().map(test).collect()
            }
            _ => None,
        }
    }

    /// How each of the atom's ends lies against each other end, if one of Allen's relations holds. That says less than
    /// the relation does, but fails wherever it does, since an order between every two requires one type of all four.
    fn implied_by(&self, relation: Allen, ends: &[Expr], used: &mut Literals) -> Option<Vec<Candidate>> {
        let ends = ends.iter().map(|end| self.expanded(end, used)).zip(relation.example());
        let ends = ends.map(|(end, place)| Some((end?, place))).collect::<Option<Vec<_>>>()?;
        let (own, others): (Vec<_>, Vec<_>) = ends.iter().partition(|(end, _)| self.is_own(end));
        let mut tests = Vec::new();
        for ((own, own_place), (other, place)) in own.iter().flat_map(|own| others.iter().map(move |end| (own, end))) {
            let comparisons: &[_] = match own_place.cmp(place) {
                Ordering::Less => &[Comparison::Less],
                Ordering::Equal => &[Comparison::LessOrEqual, Comparison::GreaterOrEqual],
                Ordering::Greater => &[Comparison::Greater],
            };
            for &how in comparisons {
                tests.push(self.test(how, own, other).filter(|own| own.test.offset.is_none())?);
            }
        }
        let is_correlated = tests.iter().any(|own| own.is_correlated);
        tests.iter_mut().for_each(|own| (own.test.domain, own.is_correlated) = (Domain::Ends, is_correlated));
        Some(tests)
    }

    /// The comparison with the atom's variables on the left, if they are on just one side.
    fn oriented(&self, how: Comparison, left: Expr, right: Expr) -> Option<(Comparison, Expr, Expr)> {
        match (self.is_own(&left), self.is_own(&right)) {
            (true, false) => Some((how, left, right)),
            (false, true) => Some((how.mirrored(), right, left)),
            _ => None,
        }
    }

    fn test(&self, how: Comparison, own: &Expr, other: &Expr) -> Option<Candidate> {
        let (axis, offset) = match own {
            _ if !self.is_outer(own) => (own, None),
            Expr::Apply(function @ (Function::Add | Function::Subtract), operands) if how != Comparison::NotEqual => {
                let [first, second] = &operands[..] else { return None };
                let is_first = self.is_own(first);
                let (axis, other) = if is_first { (first, second) } else { (second, first) };
                if self.is_outer(axis) || self.is_own(other) {
                    return None;
                }
                (axis, Some(Offset { function: *function, other: self.calculation(other), is_first }))
            }
            _ => return None,
        };
        let is_ordered = offset.is_some() || !matches!(how, Comparison::Equal | Comparison::NotEqual);
        let (domain, is_correlated) =
            (if is_ordered { Domain::OneType } else { Domain::Any }, offset.is_some() || self.is_outer(other));
        let test = Test { axis: 0, how, domain, bound: self.calculation(other), offset };
        Some(Candidate { axis: self.calculation(axis), test, is_correlated })
    }

    /// The expression with only bound variables and the atom's, if pending assignments give all its others.
    fn expanded(&self, expr: &Expr, used: &mut Literals) -> Option<Expr> {
        match expr {
            Expr::Apply(function, arguments) => Some(Expr::Apply(
                *function,
                arguments.iter().map(|own| self.expanded(own, used)).collect::<Option<_>>()?,
            )),
            Expr::Term(Term::Var(var)) if !self.progress.bound[*var] && !self.values.contains(var) => {
                let others = self.progress.pending.iter().filter(|at| !used.contains(at));
                let (at, value) =
                    others.take_while(|_| used.len() <= MOST_ASSIGNMENTS).find_map(|&at| {
                        match &self.rule.body[at].condition {
                            Condition::Compare(Comparison::Equal, own, value) if own == expr => Some((at, value)),
                            Condition::Compare(Comparison::Equal, value, own) if own == expr => Some((at, value)),
                            _ => None,
                        }
                    })?;
                used.push(at);
                self.expanded(value, used)
            }
            Expr::Term(_) => Some(expr.clone()),
        }
    }

    /// Whether nothing but the tests uses the atom's variables, or what is computed from them.
    fn have_all_uses(&self) -> bool {
        let mut uses = SmallVec::<[Var; 16]>::from_slice(&self.values);
        for &literal in self.progress.pending.iter().filter(|literal| self.used.contains(literal)) {
            self.rule.body[literal].condition.each_var(|var| uses.extend((!self.progress.bound[var]).then_some(var)));
        }
        uses.iter().all(|var| uses.iter().filter(|&other| other == var).count() == self.progress.uses(*var) as usize)
    }

    fn search(self, wanted: Wanted) -> Search {
        let mut axes = Vec::new();
        let tests = self.tests.into_iter().map(|Candidate { axis, test, .. }| {
            let split = if test.how == Comparison::Equal { Split::First } else { Split::InTurn };
            Test { axis: add_axis(&mut axes, axis, test.domain, split), ..test }
        });
        let tests = tests.collect();
        Search { order: Order { axes, wanted }, tests }
    }

    fn is_own(&self, expr: &Expr) -> bool {
        has_variable(expr, &|var| self.values.contains(&var))
    }

    /// Whether it reads a column of the rows so far.
    fn is_outer(&self, expr: &Expr) -> bool {
        has_variable(expr, &|var| self.progress.is_column(Term::Var(var)))
    }

    /// Where the index's values have a term, or else the rows so far.
    fn operand(&self, term: Term) -> Operand {
        let own = self.values.iter().position(|&var| Term::Var(var) == term);
        own.map_or_else(|| self.progress.operand(term, self.constants), Operand::Column)
    }

    fn calculation(&self, expr: &Expr) -> Calculation {
        Calculation::of(expr, &|term| self.operand(term))
    }
}

/// Returns the position of the axis, which may be there already.
fn add_axis(axes: &mut Vec<Axis>, value: Calculation, domain: Domain, split: Split) -> usize {
    let at = axes.iter().position(|axis| axis.value == value).unwrap_or_else(|| {
        axes.push(Axis { value, domain, split });
        axes.len() - 1
    });
    (axes[at].domain, axes[at].split) = (axes[at].domain.max(domain), axes[at].split.max(split));
    at
}

fn has_variable(expr: &Expr, is_wanted: &impl Fn(Var) -> bool) -> bool {
    match expr {
        Expr::Term(term) => term.var().is_some_and(is_wanted),
        Expr::Apply(_, arguments) => arguments.iter().any(|argument| has_variable(argument, is_wanted)),
    }
}
