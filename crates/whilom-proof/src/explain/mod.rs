//! Picks an instance for each open claim on a component, and words its literals as steps.
//!
//! A new kind of literal needs a name in `form_of` and, if it has premises, a case in `expand`.

mod members;

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;
use whilom_core::{Error, Interval, Result, Time, Validity, Value};
use whilom_lang::checked::{Aggregation, Atom, AtomTime, Body, Direction, Expr, Formula, Literal};

use crate::binding::Binding;
use crate::build;
use crate::component::{Clause, Component, plain_name};
use crate::draft::{Claim, Draft, Evidence, Node, unproved};
use crate::evaluator::Evaluator;
use crate::groups;
use crate::instances::{self, Instances, Operand, OperandId, locals, operand_variables};
use crate::instants::{Offsets, Way, cover};
use crate::proof::{Fact, Form, Reason};
use crate::table::{Rank, Ranked};

/// Settles the open claims on a component, and those that their steps make on it in turn.
pub(crate) fn settle(evaluator: &mut Evaluator, draft: &mut Draft, component: &Component) -> Result<()> {
    let take_open =
        |draft: &mut Draft| Vec::from_iter(component.relations.iter().map(|own| draft.take_open(&own.name)));
    let mut open = take_open(draft);
    let Some(window) = open.iter().flatten().map(|claim| claim.during).reduce(Interval::hull) else { return Ok(()) };
    let tuples: Vec<_> = open.iter().map(|claims| claims.iter().map(|claim| &claim.values[..]).collect()).collect();
    let has_offers = groups::find_results(evaluator, component, &tuples, window, false)?;
    let (mut instances, mut operands) = instances::find(evaluator, component, &tuples, window)?;
    if has_offers && !instances.iter_mut().zip(&open).all(|(own, claims)| claims.iter().all(|claim| own.cover(claim))) {
        evaluator.clear();
        groups::find_results(evaluator, component, &tuples, window, true)?;
        (instances, operands) = instances::find(evaluator, component, &tuples, window)?;
    }
    let (keys, conclusions, tasks) = Default::default();
    let mut explainer = Explainer { evaluator, draft, instances, operands, keys, conclusions, tasks };
    while open.iter().any(|claims| !claims.is_empty()) {
        for (relation, claims) in open.into_iter().enumerate() {
            claims.into_iter().try_for_each(|claim| explainer.settle(relation, claim))?;
        }
        while let Some((scope, literal, during)) = explainer.tasks.pop() {
            explainer.expand(scope, literal, during)?;
        }
        open = take_open(explainer.draft);
    }
    evaluator.clear();
    Ok(())
}

/// A step that is being given premises, and what they are chosen under.
#[derive(Clone)]
struct Scope<'c> {
    step: Node,
    binding: Rc<Binding<'c>>,
    /// The greatest rank that an operand may have, which is that of the rule's instance. It keeps out cycles.
    rank: Rank,
    /// An atom that has this binding and all its siblings, so that one goal can find an operand for them all.
    keys: Rc<Literal>,
    /// The instants that any of those may be asked about.
    window: Interval,
}

struct Explainer<'c, 'a, 'd> {
    evaluator: &'c mut Evaluator<'a>,
    draft: &'c mut Draft<'d>,
    /// For each relation of the component.
    instances: Vec<Instances<'c>>,
    operands: HashMap<OperandId, Operand>,
    /// [`Scope::keys`] by relation and clause.
    keys: HashMap<(usize, usize), Rc<Literal>>,
    /// The step that was made for a relation, a row of its instances and an interval.
    conclusions: HashMap<(usize, usize, Interval), Node>,
    /// The steps of literals that have yet to get their premises. With a list of them, no call recurses on nesting.
    tasks: Vec<(Scope<'c>, &'c Literal, Interval)>,
}

impl<'c> Explainer<'c, '_, '_> {
    fn settle(&mut self, relation: usize, Claim { node, values, during }: Claim) -> Result<()> {
        let instances = &mut self.instances[relation];
        let fact = Fact::new(plain_name(&instances.relation.name), values);
        if instances.relation.aggregating_head().is_some_and(|head| head.extreme().is_none()) {
            return self.add_group(node, fact, relation, during);
        }
        let pieces = instances.rows.earliest(&fact.values, during, Rank::MAX);
        if during.gaps(pieces.iter().map(|piece| piece.0)).next().is_some() {
            return Err(unproved(fact));
        }
        pieces.into_iter().try_for_each(|(part, row)| self.conclude(node, fact.clone(), relation, row, part))
    }

    /// Makes the instance in `row` a premise of `parent`.
    fn conclude(&mut self, parent: Node, fact: Fact, relation: usize, row: usize, during: Interval) -> Result<()> {
        let (_, clause) = self.clause(relation, row);
        if clause.is_stated {
            return self.draft.claim(parent, fact, during, Evidence::Statements);
        }
        if let Some(&step) = self.conclusions.get(&(relation, row, during)) {
            self.draft.add_premise(parent, step);
            return Ok(());
        }
        let binding = self.binding(relation, row);
        let (rule, bindings) = (self.draft.cite(&clause.rule.place), binding.named(&clause.vars));
        let step = self.draft.add_step(parent, during, Reason::Rule { fact, rule, bindings })?;
        self.conclusions.insert((relation, row, during), step);
        self.add_instance(step, (relation, row), binding, during)
    }

    /// The number of the clause of the instance in `row`, and that clause.
    fn clause(&self, relation: usize, row: usize) -> (usize, &'c Clause) {
        let instances = &self.instances[relation];
        let at = instances.rows.number(row, instances.relation.arity) as usize;
        (at, instances.clauses[at])
    }

    fn binding(&self, relation: usize, row: usize) -> Binding<'c> {
        let (instances, (_, clause)) = (&self.instances[relation], self.clause(relation, row));
        let unbound = Binding::new(&clause.rule, self.evaluator.question.environment);
        unbound.with(&clause.vars, &instances.rows.table, row, instances.relation.arity + 1)
    }

    /// Gives a step the premises by which the body of an instance holds.
    fn add_instance(
        &mut self,
        step: Node,
        (relation, row): (usize, usize),
        binding: Binding<'c>,
        during: Interval,
    ) -> Result<()> {
        let (instances, (at, clause)) = (&self.instances[relation], self.clause(relation, row));
        let keys = self.keys.entry((relation, at)).or_insert_with(|| Rc::new(instances.keys(at))).clone();
        let scope =
            Scope { step, binding: Rc::new(binding), rank: instances.rows.rank(row), keys, window: instances.window };
        match &clause.head_operator {
            Some(operator) => self.expand(scope, operator, during),
            None => self.add_body(&scope, &clause.rule.body, during),
        }
    }

    /// Gives the scope's step the premises by which `body` holds.
    fn add_body(&mut self, scope: &Scope<'c>, body: &'c [Literal], during: Interval) -> Result<()> {
        for literal in body.iter().filter(|literal| !literal.is_implied) {
            match &literal.formula {
                Formula::Atom(atom @ Atom { time: AtomTime::Same | AtomTime::Within(_), .. }) => {
                    self.add_atom(scope, literal, atom, during)?
                }
                Formula::Aggregate { .. } => self.add_aggregate(scope, literal, during)?,
                Formula::Any(sides) if sides.iter().any(|side| !locals(literal, side).is_empty()) => {
                    self.add_sides(scope, literal, during)?
                }
                // The checker split this off an atom, whose fact says it already.
                Formula::Compare(_, Expr::Var(var), _) if &*scope.binding.rule.variables[*var] == "_" => {}
                formula => {
                    let (text, bindings) = (literal.place.clone(), scope.binding.named(&literal.shares));
                    let reason = Reason::Literal { form: form_of(formula), text, bindings };
                    let step = self.draft.add_step(scope.step, during, reason)?;
                    self.tasks.push((Scope { step, ..scope.clone() }, literal, during));
                }
            }
        }
        Ok(())
    }

    /// Adds a step for each part of `during` in which a `;` holds by one side, with one binding of that side's locals.
    fn add_sides(&mut self, scope: &Scope<'c>, literal: &'c Literal, during: Interval) -> Result<()> {
        let (key, mut candidates) = (scope.binding.key(&literal.shares), Vec::new());
        for at in 0..literal.formula.bodies().count() {
            let pieces = self.operand(scope, literal, at)?.rows.earliest(&key, during, scope.rank);
            candidates.extend(pieces.into_iter().map(|(part, row)| (part, (at, row))));
        }
        for (part, (at, row)) in cover(during, candidates.into_iter()).ok_or_else(|| no_proof_of(literal))? {
            let (Operand { rows, keys, .. }, vars) =
                (&self.operands[&(literal as _, at)], operand_variables(literal, at));
            let binding = Rc::new((*scope.binding).clone().with(&vars, &rows.table, row, 0));
            let reason =
                Reason::Literal { form: Form::Or, text: literal.place.clone(), bindings: binding.named(&vars) };
            let (step, keys) =
                (self.draft.add_step(scope.step, part, reason)?, keys.as_ref().unwrap_or(&scope.keys).clone());
            self.tasks.push((Scope { step, binding, keys, ..*scope }, literal, part));
        }
        Ok(())
    }

    /// Gives the step of a literal its premises.
    fn expand(&mut self, mut scope: Scope<'c>, literal: &'c Literal, during: Interval) -> Result<()> {
        let offsets = Offsets::of(&literal.formula);
        scope.window = offsets.read_by(scope.window).hull(scope.window);
        let (scope, read, unproved) = (&scope, offsets.read_by(during), || no_proof_of(literal));
        match &literal.formula {
            Formula::Atom(atom) => {
                let read = instants_read(&scope.binding, &atom.time, during).ok_or_else(unproved)?;
                self.add_atom(scope, literal, atom, read)
            }
            Formula::Any(branches) => {
                let mut candidates = Vec::new();
                // A step that has the locals of one side is about that side.
                let has_locals = |side: &&Body| !scope.binding.key(&locals(literal, side)).is_empty();
                if let Some(side) = branches.iter().find(has_locals) {
                    return self.add_body(scope, side, during);
                }
                for (at, branch) in branches.iter().enumerate().filter(|(_, side)| locals(literal, side).is_empty()) {
                    candidates
                        .extend(self.holds(scope, literal, at, read)?.intervals().iter().map(|&span| (span, branch)));
                }
                let parts = cover(during, candidates.into_iter()).ok_or_else(unproved)?;
                parts.into_iter().try_for_each(|(part, branch)| self.add_body(scope, branch, part))
            }
            // An aggregate's task is for the step of one of its members.
            Formula::Throughout(_, _, body) | Formula::Aggregate { body, .. } => self.add_body(scope, body, read),
            Formula::Ever(body) | Formula::Sometime(_, _, body) => {
                let ways = Way::sometime(offsets, self.holds(scope, literal, 0, read)?.intervals());
                let ways = Way::choose(ways, during).ok_or_else(unproved)?;
                ways.into_iter().try_for_each(|way| self.add_body(scope, body, way.found))
            }
            Formula::Bridge { direction, window, held, trigger } => {
                let triggered = self.holds(scope, literal, 0, read)?;
                let ways =
                    Way::bridge(*direction, *window, &self.holds(scope, literal, 1, read.hull(during))?, &triggered);
                for way in Way::choose(ways, during).ok_or_else(unproved)? {
                    self.add_body(scope, trigger, way.found)?;
                    way.bridged(*direction).into_iter().try_for_each(|between| self.add_body(scope, held, between))?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn add_atom(&mut self, scope: &Scope, literal: &Literal, atom: &Atom, during: Interval) -> Result<()> {
        let evidence = match atom.statement.as_ref().map(|id| scope.binding.value(id.as_ref()?)) {
            None => Evidence::Any,
            Some(Some(Value::Statement(id))) => Evidence::Statement(id),
            Some(_) => Evidence::Statements,
        };
        let tuples = match atom.has_blank() {
            true => self.matches(scope, literal, atom, during)?,
            false => scope.binding.values(atom.arguments.iter().flatten()).map(|values| vec![(during, values)]),
        };
        for (part, values) in tuples.ok_or_else(|| no_proof_of(literal))? {
            let fact = Fact::new(atom.relation.clone(), values);
            match atom.copy.and_then(|copy| scope.binding.value(&Expr::Var(copy))) {
                Some(copy) => self.add_copy(scope.step, &fact, &copy, part),
                None => self.draft.claim(scope.step, fact, part, evidence),
            }?;
        }
        Ok(())
    }

    /// Rests a step on the statements that are one copy of a fact, and where they do not hold, on the fact itself.
    fn add_copy(&mut self, step: Node, fact: &Fact, copy: &Value, during: Interval) -> Result<()> {
        let mut left = Validity::from(during);
        for (id, valid) in self.evaluator.store().copies(fact, copy)? {
            for &part in left.intersect(&valid).intervals() {
                self.draft.claim(step, fact.clone(), part, Evidence::Statement(id))?;
            }
            left = left.subtract(&valid);
        }
        left.intervals().iter().try_for_each(|&part| self.draft.claim(step, fact.clone(), part, Evidence::Any))
    }

    /// The tuples by which an atom with `_` holds, each for a part of `during`.
    fn matches(&mut self, scope: &Scope, literal: &Literal, atom: &Atom, during: Interval) -> Result<Option<Parts>> {
        let key = scope.binding.key(&literal.shares);
        let Operand { rows, is_recursive, .. } = self.operand(scope, literal, 0)?;
        let candidates = match is_recursive {
            true => rows.earliest(&key, during, scope.rank),
            false => rows.rows(&key).flat_map(|row| rows.holds(row, during).map(move |span| (span, row))).collect(),
        };
        let columns = key.len()..key.len() + atom.arguments.len();
        let tuple = |(part, row)| (part, columns.clone().map(|at| rows.table.value(row, at).into_owned()).collect());
        Ok(cover(during, candidates.into_iter()).map(|parts| parts.into_iter().map(tuple).collect()))
    }

    fn add_aggregate(&mut self, scope: &Scope<'c>, literal: &'c Literal, during: Interval) -> Result<()> {
        let Formula::Aggregate { function, result, value, body } = &literal.formula else { return Ok(()) };
        self.operand(scope, literal, 0)?;
        let Operand { rows, keys, .. } = &self.operands[&(literal as _, 0)];
        let (key, locals) = (scope.binding.key(&literal.shares), locals(literal, body));

        let contribution = |row| value.as_ref().map(|_| rows.table.value(row, key.len() + locals.len()).into_owned());
        let is_taken = |row| rows.holds(row, during).next().is_some() && contribution(row) != Some(Value::Null);
        let mut members: Vec<_> = rows.rows(&key).filter(|&row| is_taken(row)).collect();
        match function {
            Aggregation::Min | Aggregation::Bottom(_) | Aggregation::Collect | Aggregation::Median => {
                members.sort_by_cached_key(|&row| contribution(row));
            }
            Aggregation::Max | Aggregation::Top(_) => members.sort_by_cached_key(|&row| Reverse(contribution(row))),
            _ => {}
        }
        let shown = members.len().min(self.evaluator.question.most_members);
        let reason = Reason::Aggregate {
            text: literal.place.clone(),
            bindings: scope.binding.named(&literal.shares),
            value: scope.binding.value(&Expr::Var(*result)).ok_or_else(|| no_proof_of(literal))?,
            members: members.len(),
            omitted: members.len() - shown,
        };
        let aggregate = self.draft.add_step(scope.step, during, reason)?;
        for &row in &members[..shown] {
            let binding = Rc::new((*scope.binding).clone().with(&locals, &rows.table, row, key.len()));
            for part in rows.holds(row, during) {
                let reason = Reason::Member { bindings: binding.named(&locals), value: contribution(row), rule: None };
                let step = self.draft.add_step(aggregate, part, reason)?;
                let keys = keys.as_ref().unwrap_or(&scope.keys).clone();
                self.tasks.push((Scope { step, binding: binding.clone(), keys, ..*scope }, literal, part));
            }
        }
        Ok(())
    }

    /// When body `at` of a literal holds `within` an interval, by rows that the scope may rest on.
    fn holds(&mut self, scope: &Scope, literal: &Literal, at: usize, within: Interval) -> Result<Validity> {
        let pieces =
            self.operand(scope, literal, at)?.rows.earliest(&scope.binding.key(&literal.shares), within, scope.rank);
        Ok(pieces.into_iter().map(|(part, _)| part).collect())
    }

    /// An operand of a literal. One that is not recursive is asked of the engine when a step first needs it.
    fn operand(&mut self, scope: &Scope, literal: &Literal, at: usize) -> Result<&mut Operand> {
        let number = self.operands.len();
        let entry = match self.operands.entry((literal, at)) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let (columns, body) = Operand::goal(scope.binding.rule, literal, at);
        let (width, body) = (columns.len(), [vec![(*scope.keys).clone()], body].concat());
        let outcome = self.evaluator.query([columns, vec![build::number(0)]].concat(), body, scope.window)?;
        let keys = Operand::keys(self.evaluator, (literal, at), &format!("#members {number}").into(), &outcome, width)?;
        Ok(entry.insert(Operand {
            rows: Ranked::new(self.evaluator.sort(&outcome)?, width),
            is_recursive: false,
            keys,
        }))
    }
}

/// Tuples, each for a part of an interval.
type Parts = Vec<(Interval, Vec<Value>)>;

fn no_proof_of(literal: &Literal) -> Error {
    unproved(format_args!("`{}`", literal.place.text()))
}

/// The instants at which an atom with a suffix needs its tuple: as much of an episode as it names.
fn instants_read(binding: &Binding, time: &AtomTime, during: Interval) -> Option<Interval> {
    let end = |end: &Option<usize>, own: Time| end.map_or(Some(own), |var| binding.time(&Expr::Var(var)));
    Some(match time {
        AtomTime::Same | AtomTime::Within(_) => during,
        AtomTime::At(instant) => Interval::instant(binding.time(instant)?),
        AtomTime::Episode(from, to) => Interval::new(end(from, during.from)?, end(to, during.to)?),
    })
}

fn form_of(formula: &Formula) -> Form {
    let by = |direction: &Direction, past, future| if *direction == Direction::Past { past } else { future };
    match formula {
        Formula::Atom(Atom { time: AtomTime::At(_), .. }) => Form::At,
        Formula::Atom(_) => Form::Episode,
        Formula::Compare(..)
        | Formula::Test(..)
        | Formula::Between(..)
        | Formula::Member { .. }
        | Formula::Every { .. }
        | Formula::Aggregate { .. } => Form::Test,
        Formula::Not(_) => Form::Not,
        Formula::Any(_) => Form::Or,
        Formula::Ever(_) => Form::Ever,
        Formula::Sometime(direction, ..) => by(direction, Form::Past, Form::Future),
        Formula::Throughout(direction, ..) => by(direction, Form::AlwaysPast, Form::AlwaysFuture),
        Formula::Bridge { direction, .. } => by(direction, Form::Since, Form::Until),
    }
}
