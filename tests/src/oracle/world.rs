//! The stratified least model of some statements and rules, and the answers that goals must have in it.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::{Computed, Faults};
use super::forms::{self, Forms};
use super::groups;
use super::instants::{Instants, Window};
use super::joins::with_filters;
use super::order::{ordered, ordered_from};
use super::solve::{Binding, Copies, Solution, Solver, Tables};
use super::syntax::{Expr, Formula, Head, Rule, Suffix, Var};
pub use super::table::Rows;
use super::table::{Table, unite};
use super::value::{INF, NEG_INF, Tuple, Value};

/// Why the oracle has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// A static check should refuse the text.
    Invalid,
    /// A relation that is read is not known.
    Unknown,
    /// A recursion passed the [`Bounds`], so it may never end.
    Endless,
    /// The language's definition does not say.
    Unspecified,
}

/// How far the oracle follows a recursion.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most rows in one relation.
    pub rows: usize,
    /// The most solutions of one body in one round.
    pub solutions: usize,
    /// The furthest from the epoch that a finite end may lie.
    pub horizon: i64,
}

/// What a goal may return.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub columns: Vec<Var>,
    /// The rows, if it succeeds.
    pub rows: Rows,
    /// The errors that it may raise.
    pub faults: Faults,
    /// Whether the rows depend on a result that failed, so that it cannot succeed.
    pub must_fail: bool,
}

/// A model that is worked out as goals need it.
pub struct World {
    rules: Vec<Rule>,
    known: BTreeSet<String>,
    statements: Tables,
    copies: Copies,
    bounds: Bounds,
    /// With each binding that fails left out, then with each let through.
    models: [Model; 2],
    /// The forms in the rules and goals that gave a row.
    pub forms: Forms,
}

#[derive(Default)]
struct Model {
    relations: Tables,
    /// The faults of each finished relation, with those of the relations that it reads.
    faults: BTreeMap<String, Faults>,
}

/// A rule made ready for one recursive component.
struct Prepared {
    rule: Rule,
    body: Formula,
    /// If only plain atoms recurse: each of them, with the rest of the body in order.
    from_change: Option<Vec<Vec<Formula>>>,
}

/// Below this many rows every round starts afresh; above it, from the tuples that the last round changed.
const NAIVE_ROWS: usize = 150;

/// Aggregates that still change after this many rounds are taken never to settle.
const MOST_ROUNDS: usize = 40;

impl World {
    pub fn new(rules: Vec<Rule>, known: BTreeSet<String>, bounds: Bounds) -> Self {
        Self {
            rules,
            known,
            bounds,
            statements: Tables::new(),
            copies: Copies::default(),
            models: Default::default(),
            forms: Forms::new(),
        }
    }

    pub fn add_statement(&mut self, relation: &str, tuple: &[Value], id: u64, when: &Instants, copy: u32) {
        let copies = self.copies.of.entry(relation.into()).or_default().entry(tuple.to_vec()).or_default();
        unite(copies, copy, when);
        let row = [tuple, &[Value::Statement(id)]].concat();
        self.statements.entry(relation.into()).or_default().add(&row, when);
    }

    pub fn know(&mut self, relation: &str) {
        self.known.insert(relation.into());
    }

    /// Only before anything is asked.
    pub fn add_rule(&mut self, rule: Rule) {
        self.rules.push(rule);
    }

    /// The answer to `goal` within `shown`.
    pub fn ask(&mut self, goal: &Formula, shown: &Instants) -> Result<Expected, Undecided> {
        let columns = goal.columns();
        let row = |_: &Solver, solution: &Solution| {
            let values = columns.iter().filter_map(|&column| solution.binding.get(column).cloned());
            Ok((values.collect(), solution.when.and(shown)))
        };
        let expected = self.expect(goal, &[], row)?;
        if !expected.rows.is_empty() {
            self.forms.extend(forms::of_body(goal, &BTreeSet::new()));
        }
        self.forms.extend(self.copies.was_counted.get().then(|| "copies counted".into()));
        Ok(Expected { columns, ..expected })
    }

    /// What a rule with one head concludes, from a model that it is no part of.
    pub fn conclude(&mut self, rule: &Rule) -> Result<Expected, Undecided> {
        self.expect(&rule.body, &rule.heads, |solver, solution| conclusion(solver, &rule.heads[0], solution))
    }

    /// The errors that deriving all of a relation may raise.
    pub fn faults_of(&mut self, relation: &str) -> Result<Faults, Undecided> {
        self.derive(relation, false)
    }

    /// Whether every rule is safe and reads only known relations.
    pub fn check_rules(&self) -> Result<(), Undecided> {
        self.rules.iter().try_for_each(|rule| self.checked(&rule.body, &rule.heads).map(drop))
    }

    fn checked(&self, body: &Formula, heads: &[Head]) -> Result<Formula, Undecided> {
        let (ordered, bound) = ordered(body).ok_or(Undecided::Invalid)?;
        if !heads.iter().flat_map(|head| head.atom.vars()).all(|var| bound.contains(&var)) {
            return Err(Undecided::Invalid);
        }
        body.atoms().all(|atom| self.known.contains(&*atom.source())).then_some(ordered).ok_or(Undecided::Unknown)
    }

    /// If letting the failed bindings through would change the rows, the answer needs them.
    fn expect(
        &mut self,
        body: &Formula,
        heads: &[Head],
        row: impl Fn(&Solver, &Solution) -> Computed<(Tuple, Instants)>,
    ) -> Result<Expected, Undecided> {
        let body = self.checked(body, heads)?;
        let sources = Vec::from_iter(body.atoms().map(|atom| atom.source().into_owned()));
        let mut answer = |forgiving| {
            let mut faults = self.derive_all(sources.iter(), forgiving)?;
            let (solver, mut rows) = (self.solver(forgiving), Rows::new());
            for solution in solver.solve(&body, &Binding::default()) {
                match row(&solver, &solution) {
                    Ok((tuple, when)) if !solution.faults.any() => unite(&mut rows, tuple, &when),
                    failed => faults = faults | solution.faults | failed.err().unwrap_or_default(),
                }
            }
            if rows.len() > self.bounds.rows { Err(Undecided::Endless) } else { Ok((rows, faults)) }
        };
        let (rows, faults) = answer(false)?;
        if faults.has(Faults::UNSPECIFIED) {
            return Err(Undecided::Unspecified);
        }
        let must_fail = faults.any() && answer(true).is_ok_and(|forgiven| forgiven.0 != rows);
        Ok(Expected { columns: Vec::new(), rows, faults, must_fail })
    }

    fn solver(&self, forgiving: bool) -> Solver<'_> {
        let relations = Some(&self.models[usize::from(forgiving)].relations);
        Solver {
            relations,
            statements: Some(&self.statements),
            forgiving,
            counting: false,
            copies: Some(&self.copies),
            adding: false,
        }
    }

    fn rules_for<'a>(&'a self, relations: &'a BTreeSet<String>) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().filter(|rule| rule.heads.iter().any(|head| relations.contains(&head.atom.relation)))
    }

    /// The relations whose conclusions `relation` depends on, itself included.
    pub fn reach(&self, relation: &str) -> BTreeSet<String> {
        let mut reached = BTreeSet::from([relation.to_owned()]);
        loop {
            let atoms = self.rules_for(&reached).flat_map(|rule| rule.body.atoms());
            let read = atoms.filter(|atom| atom.statement.is_none()).map(|atom| atom.source().into_owned());
            let wider = &reached | &read.collect();
            if wider == std::mem::replace(&mut reached, wider.clone()) {
                return reached;
            }
        }
    }

    fn derive_all<'a>(
        &mut self,
        mut relations: impl Iterator<Item = &'a String>,
        forgiving: bool,
    ) -> Result<Faults, Undecided> {
        relations.try_fold(Faults::NONE, |faults, relation| Ok(faults | self.derive(relation, forgiving)?))
    }

    /// Finishes `relation`, with those that it is mutually recursive with, after all that they read.
    fn derive(&mut self, relation: &str, forgiving: bool) -> Result<Faults, Undecided> {
        if let Some(faults) = self.models[usize::from(forgiving)].faults.get(relation) {
            return Ok(*faults);
        }
        let (component, below): (BTreeSet<_>, _) =
            self.reach(relation).into_iter().partition(|other| self.reach(other).contains(relation));
        let faults = self.derive_all(below.iter(), forgiving)? | self.fixpoint(&component, forgiving)?;
        self.models[usize::from(forgiving)].faults.extend(component.into_iter().map(|relation| (relation, faults)));
        Ok(faults)
    }

    fn prepare(&self, rule: &Rule, component: &BTreeSet<String>) -> Result<Prepared, Undecided> {
        let recursive = |formula: &Formula| formula.atoms().any(|atom| component.contains(&*atom.source()));
        if !forms::is_stratified(&rule.body, component) {
            return Err(Undecided::Invalid);
        }
        let filtered = with_filters(&rule.body);
        let literals =
            if let Formula::And(literals) = &filtered { &literals[..] } else { std::slice::from_ref(&filtered) };
        let starting_at = |position: usize| {
            let Formula::Atom(atom) = &literals[position] else { return None };
            let plain = atom.expressions().all(|term| !matches!(term, Expr::Apply(..))) && atom.suffix == Suffix::None;
            (plain && atom.statement.is_none()).then(|| ordered_from(literals, position))?
        };
        let from_change =
            (0..literals.len()).filter(|&position| recursive(&literals[position])).map(starting_at).collect();
        Ok(Prepared { rule: rule.clone(), body: self.checked(&rule.body, &rule.heads)?, from_change })
    }

    fn fixpoint(&mut self, component: &BTreeSet<String>, forgiving: bool) -> Result<Faults, Undecided> {
        let rules: Vec<_> =
            self.rules_for(component).map(|rule| self.prepare(rule, component)).collect::<Result<_, _>>()?;
        if rules.iter().any(|prepared| !prepared.rule.heads[0].aggregates().is_empty()) {
            return self.settle(&rules, component, forgiving);
        }
        let (mut faults, mut changed) = (Faults::NONE, None::<Tables>);
        for relation in component {
            let mut table = Table::default();
            for (row, when) in self.statements.get(relation).into_iter().flat_map(|stored| &stored.rows) {
                table.add(&row[..row.len() - 1].to_vec(), when);
            }
            self.models[usize::from(forgiving)].relations.insert(relation.clone(), table);
        }
        while !changed.as_ref().is_some_and(Tables::is_empty) {
            let mut news = Tables::new();
            for prepared in &rules {
                let solver = self.solver(forgiving);
                let solutions = prepared.solutions(&solver, changed.as_ref(), component);
                if solutions.len() > self.bounds.solutions {
                    return Err(Undecided::Endless);
                }
                let mut concluded = Vec::new();
                for (solution, head) in
                    solutions.iter().flat_map(|each| std::iter::repeat(each).zip(&prepared.rule.heads))
                {
                    match conclusion(&solver, head, solution) {
                        Ok(row) if !solution.faults.any() => concluded.push((&head.atom.relation, row)),
                        failed => faults = faults | solution.faults | failed.err().unwrap_or_default(),
                    }
                }
                concluded.retain(|(relation, (_, when))| component.contains(*relation) && !when.is_empty());
                if !concluded.is_empty() && !forgiving {
                    self.forms.extend(forms::of_rule(&prepared.rule, component));
                }
                for (relation, (tuple, when)) in concluded {
                    self.record(relation, &tuple, &when, forgiving, &mut news)?;
                }
            }
            changed = Some(news);
        }
        Ok(faults)
    }

    /// Derives relations that aggregate: each round from the last alone, until two are the same.
    fn settle(
        &mut self,
        rules: &[Prepared],
        component: &BTreeSet<String>,
        forgiving: bool,
    ) -> Result<Faults, Undecided> {
        let (mut last, mut faults) = (vec![Rows::new(); component.len()], Faults::NONE);
        for _ in 0..MOST_ROUNDS {
            for (relation, rows) in component.iter().zip(&last) {
                let mut table = Table::default();
                rows.iter().for_each(|(tuple, when)| _ = table.add(tuple, when));
                self.models[usize::from(forgiving)].relations.insert(relation.clone(), table);
            }
            let mut next = Vec::new();
            for relation in component {
                let clauses = rules.iter().flat_map(|own| own.rule.heads.iter().map(|head| (head, &own.body)));
                let clauses = Vec::from_iter(clauses.filter(|(head, _)| head.atom.relation == *relation));
                let (rows, more) = groups::conclude(&self.solver(forgiving), &clauses);
                faults = faults | more;
                next.push(rows);
            }
            if next == last {
                let concluding = rules.iter().filter(|_| !forgiving && next.iter().all(|rows| !rows.is_empty()));
                self.forms.extend(concluding.flat_map(|prepared| forms::of_rule(&prepared.rule, component)));
                return Ok(faults);
            } else if next.iter().any(|rows| rows.len() > self.bounds.rows) {
                break;
            }
            last = next;
        }
        Err(Undecided::Endless)
    }

    fn record(
        &mut self,
        relation: &str,
        tuple: &Tuple,
        when: &Instants,
        forgiving: bool,
        news: &mut Tables,
    ) -> Result<(), Undecided> {
        let table = self.models[usize::from(forgiving)].relations.get_mut(relation).ok_or(Undecided::Unknown)?;
        if let Some(held) = table.add(tuple, when) {
            news.entry(relation.into()).or_default().add(tuple, held);
            if held.changes().iter().any(|end| end.abs() > self.bounds.horizon) || table.rows.len() > self.bounds.rows {
                return Err(Undecided::Endless);
            }
        }
        Ok(())
    }
}

impl Prepared {
    fn solutions(&self, solver: &Solver, changed: Option<&Tables>, component: &BTreeSet<String>) -> Vec<Solution> {
        let rows =
            component.iter().filter_map(|relation| solver.relations?.get(relation)).map(|table| table.rows.len());
        match (changed, &self.from_change) {
            (Some(changed), Some(bodies)) if bodies.is_empty() || rows.sum::<usize>() > NAIVE_ROWS => {
                let from_change = |body: &Vec<Formula>| {
                    let first = body[0]
                        .atoms()
                        .flat_map(|atom| solver.atom(atom, changed.get(&*atom.source()), &Binding::default()));
                    solver.conjunction(&body[1..], first.flatten().collect())
                };
                bodies.iter().flat_map(from_change).collect()
            }
            _ => solver.solve(&self.body, &Binding::default()),
        }
    }
}

/// The tuple that a head gives for one solution of its body, and when it holds.
pub(super) fn conclusion(solver: &Solver, head: &Head, solution: &Solution) -> Computed<(Tuple, Instants)> {
    let binding = &solution.binding;
    if solution.faults.any() && head.atom.vars().into_iter().any(|var| binding.get(var) == Some(&Value::Failed)) {
        return Err(solution.faults);
    }
    let (tuple, span) = match (solver.values(&head.atom.arguments, binding), span(solver, &head.atom.suffix, binding)) {
        (Ok(tuple), Ok(span)) => (tuple, span),
        (tuple, span) => return Err(tuple.err().unwrap_or_default() | span.err().unwrap_or_default()),
    };
    Ok(match head.throughout {
        // The head holds wherever the body is found by looking the other way.
        Some(window) => (tuple, solution.when.sometime(Window { sign: -window.sign, ..window })),
        None => (tuple, solution.when.and(&span)),
    })
}

/// The instants that the suffix of a head or of a write names.
pub(super) fn span(solver: &Solver, suffix: &Suffix, binding: &Binding) -> Computed<Instants> {
    let end = |end: &Option<Expr>, open| end.as_ref().map_or(Ok(open), |end| solver.instant(end, binding));
    Ok(match suffix {
        Suffix::None => Instants::ALWAYS,
        Suffix::During(period) => super::calendar::period(period),
        Suffix::At(time) => Instants::only(solver.instant(time, binding)?),
        Suffix::Span(from, to) => Instants::between(end(from, NEG_INF)?, end(to, INF)?),
    })
}
