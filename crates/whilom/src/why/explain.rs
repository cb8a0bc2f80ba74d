//! Makes good the open claims on one component, a literal at a time and with no recursion.

use std::rc::Rc;

use foldhash::HashMap;
use whilom_core::{Interval, Result, Time, Value};
use whilom_lang::checked::{Aggregation, Atom, AtomTime, Direction, Expr, Formula, Literal, Rule};

use super::ask::{Asker, Batch};
use super::clause::{self, Component, plain_name, shared_by};
use super::draft::{Draft, Open};
use super::instants::{Offsets, Way, cover};
use super::rounds::{Moment, Origin, Range, Rounds, clipped, time_of};
use super::{Fact, Form, MOST_MEMBERS, Reason, support, unproved};

pub(super) fn component(asker: &mut Asker, draft: &mut Draft, component: &Component) -> Result<()> {
    let take_open =
        |draft: &mut Draft| Vec::from_iter(component.relations.iter().map(|(name, _)| draft.take_open(name)));
    let mut open = take_open(draft);
    let Some(asked) = open.iter().flatten().map(|open| open.during).reduce(Interval::hull) else { return Ok(()) };
    let window = component.recursive_reach().map_or(asked, |reach| reach.repeated().read_by(asked));
    let goals: Vec<_> = open.iter().map(|open| open.iter().map(|open| open.values.clone()).collect()).collect();
    let columns = support::tabulate(asker, component, &goals, window)?;
    let rounds = Rounds::replay(asker, component, &columns, window)?;
    let mut explainer = Explainer { rounds, draft, conclusions: HashMap::default(), tasks: Vec::new() };
    while open.iter().any(|open| !open.is_empty()) {
        for (relation, open) in open.into_iter().enumerate() {
            open.into_iter().try_for_each(|open| explainer.settle(relation, open))?;
        }
        while let Some(task) = explainer.tasks.pop() {
            explainer.expand(&task)?;
        }
        open = take_open(explainer.draft);
    }
    asker.release();
    Ok(())
}

/// A step, and the binding under which to find its premises.
#[derive(Clone)]
struct Scope<'r> {
    step: usize,
    rule: &'r Rule,
    batch: Rc<Batch>,
    row: usize,
    /// Its recursive premises come from the rounds before this.
    round: usize,
}

impl Scope<'_> {
    fn moment(&self) -> Moment<'_> {
        Moment { binding: self.batch.row(self.row), round: self.round }
    }
}

/// A literal's step that has yet to get its premises.
struct Task<'r> {
    scope: Scope<'r>,
    literal: &'r Literal,
    during: Interval,
}

struct Explainer<'r, 'a, 'd> {
    rounds: Rounds<'r, 'a>,
    draft: &'r mut Draft<'d>,
    /// The step of each instance that was used, by its interval.
    conclusions: HashMap<((usize, usize), Interval), usize>,
    tasks: Vec<Task<'r>>,
}

impl<'r> Explainer<'r, '_, '_> {
    fn settle(&mut self, relation: usize, Open { claim, values, during }: Open) -> Result<()> {
        let pieces = self.rounds.pieces(relation, &values, during);
        let fact = Fact { relation: plain_name(&self.rounds.component.relations[relation].0), values };
        if during.gaps(pieces.iter().map(|piece| piece.0)).next().is_some() {
            return Err(unproved(fact));
        }
        let mut steps = Vec::new();
        for (part, origin) in pieces {
            if self.rounds.component.clauses[origin.instance.0].is_stated {
                steps.extend(self.draft.stated_steps(&fact, part)?);
            } else {
                steps.push(self.conclude(&fact, part, origin)?);
            }
        }
        self.draft.settle(claim, steps);
        Ok(())
    }

    fn conclude(&mut self, fact: &Fact, during: Interval, origin: Origin) -> Result<usize> {
        if let Some(&step) = self.conclusions.get(&(origin.instance, during)) {
            return Ok(step);
        }
        let ((at, row), round) = (origin.instance, origin.round);
        let (rule, batch) = (&self.rounds.component.clauses[at].rule, self.rounds.instances[at].clone());
        let bindings = batch.row(row).named(rule, &batch.vars);
        let reason = Reason::Rule { fact: fact.clone(), rule: self.draft.cite(&rule.place), bindings };
        let scope = Scope { step: self.draft.step(during, reason)?, rule, batch, row, round };
        self.conclusions.insert((origin.instance, during), scope.step);
        let offsets = Offsets::of_head(&rule.heads[0].time);
        if offsets == Offsets::NONE {
            self.add_body(&scope, &rule.body, during)?;
        } else {
            let ways = Way::sometime(offsets, self.rounds.body_holds(origin, offsets.read_by(during))?.intervals());
            for way in Way::choose(ways, during).ok_or_else(|| unproved(fact))? {
                self.add_body(&scope, &rule.body, way.found)?;
            }
        }
        Ok(scope.step)
    }

    /// Gives the scope's step the premises by which `body` holds.
    fn add_body(&mut self, scope: &Scope<'r>, body: &'r [Literal], during: Interval) -> Result<()> {
        for literal in body {
            let form = match &literal.formula {
                Formula::Atom(atom @ Atom { time: AtomTime::Same, .. }) => {
                    self.add_atom(scope, literal, atom, during)?;
                    continue;
                }
                Formula::Aggregate { .. } => {
                    self.add_aggregate(scope, literal, during)?;
                    continue;
                }
                // The checker split this off an atom, whose fact says it already.
                Formula::Compare(_, Expr::Var(var), _) if &*scope.rule.variables[*var] == "_" => continue,
                formula => form_of(formula),
            };
            let bindings = scope.moment().binding.named(scope.rule, &literal.shares);
            let reason = Reason::Literal { form, text: literal.place.clone(), bindings };
            let step = self.draft.premise(scope.step, during, reason)?;
            self.tasks.push(Task { scope: Scope { step, ..scope.clone() }, literal, during });
        }
        Ok(())
    }

    fn expand(&mut self, &Task { ref scope, literal, during }: &Task<'r>) -> Result<()> {
        let unproved = || unproved(format_args!("`{}`", literal.place.text()));
        match &literal.formula {
            Formula::Atom(atom) => {
                let read = self.instants_read(scope, &atom.time, during).ok_or_else(unproved)?;
                self.add_atom(scope, literal, atom, read)
            }
            Formula::Any(branches) => {
                let mut offers = Vec::new();
                for branch in branches {
                    let holds = self.rounds.holds(branch, scope.moment(), during)?;
                    offers.extend(holds.intervals().iter().map(|&span| (span, branch)));
                }
                let parts = cover(during, offers.into_iter()).ok_or_else(unproved)?;
                parts.into_iter().try_for_each(|(part, branch)| self.add_body(scope, branch, part))
            }
            // The step is one of the aggregate's members.
            Formula::Aggregate { body, .. } => self.add_body(scope, body, during),
            Formula::Throughout(_, _, body) => {
                self.add_body(scope, body, Offsets::of(&literal.formula).read_by(during))
            }
            Formula::Ever(found) | Formula::Sometime(_, _, found) | Formula::Bridge { trigger: found, .. } => {
                for way in
                    Way::choose(self.rounds.ways(literal, scope.moment(), during)?, during).ok_or_else(unproved)?
                {
                    self.add_body(scope, found, way.found)?;
                    if let Formula::Bridge { direction, held, .. } = &literal.formula
                        && let Some(between) = way.bridged(*direction)
                    {
                        self.add_body(scope, held, between)?;
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The instants at which an atom with a suffix needs its tuple: as much of an episode as it names.
    fn instants_read(&self, scope: &Scope, time: &AtomTime, during: Interval) -> Option<Interval> {
        let value = |expression: &Expr| time_of(self.rounds.asker, expression, scope.moment().binding);
        let end = |end: &Option<usize>, own: Time| end.map_or(Some(own), |var| value(&Expr::Var(var)));
        Some(match time {
            AtomTime::Same => during,
            AtomTime::At(instant) => Interval::instant(value(instant)?),
            AtomTime::Episode(from, to) => Interval::new(end(from, during.from)?, end(to, during.to)?),
        })
    }

    fn add_atom(&mut self, scope: &Scope, literal: &Literal, atom: &Atom, during: Interval) -> Result<()> {
        let unproved = || unproved(format_args!("`{}`", literal.place.text()));
        for (part, values) in self.tuples(scope, literal, atom, during)?.ok_or_else(unproved)? {
            let fact = Fact { relation: atom.relation.clone(), values };
            let Some(id) = &atom.statement else {
                let claim = self.draft.claim(&fact, part)?;
                self.draft.rest(scope.step, claim);
                continue;
            };
            let steps = match id.as_ref().and_then(|id| self.rounds.asker.value(id, scope.moment().binding)) {
                Some(Value::Statement(id)) => self.draft.steps_of_statement(&fact, id, part)?,
                _ => self.draft.stated_steps(&fact, part)?,
            };
            self.draft.rest_on_steps(scope.step, steps);
        }
        Ok(())
    }

    /// The tuples by which an atom holds, each for a part of `during`. Only `_` makes a choice.
    fn tuples(&mut self, scope: &Scope, literal: &Literal, atom: &Atom, during: Interval) -> Result<Option<Parts>> {
        let (moment, rounds) = (scope.moment(), &mut self.rounds);
        if atom.arguments.iter().all(Option::is_some) {
            let values = atom.arguments.iter().flatten().map(|argument| rounds.asker.value(argument, moment.binding));
            return Ok(values.collect::<Option<_>>().map(|values| vec![(during, values)]));
        }
        if rounds.component.member(literal).is_some() {
            let tuple = |(part, Origin { instance: (at, row), .. }): (Interval, Origin)| {
                let head = rounds.component.clauses[at].head();
                Some((part, rounds.asker.values(&head.arguments, rounds.instances[at].row(row))?))
            };
            return Ok(rounds.origins(literal, moment, during).map(tuple).collect());
        }
        let matches = rounds.ask(literal, &scope.batch, Some(&|| matching(scope.rule, literal, atom)))?;
        let rows = matches.starting_with(&moment.binding.values(&literal.shares));
        let offers = rows.flat_map(|row| {
            Vec::from_iter(clipped(matches.table.intervals(row), during).intervals().iter().map(|&span| (span, row)))
        });
        let columns = matches.vars.len()..matches.vars.len() + atom.arguments.len();
        let tuple = |(part, row)| (part, columns.clone().map(|at| matches.table.value(row, at).into_owned()).collect());
        Ok(cover(during, offers).map(|parts| parts.into_iter().map(tuple).collect()))
    }

    fn add_aggregate(&mut self, scope: &Scope<'r>, literal: &'r Literal, during: Interval) -> Result<()> {
        let Formula::Aggregate { function, result, value, body } = &literal.formula else { return Ok(()) };
        let locals = Vec::from_iter(shared_by(body).into_iter().filter(|var| !literal.shares.contains(var)));
        let range = || Range { body: body.clone(), locals: locals.clone(), more: value.iter().cloned().collect() };
        let (batch, binding) = (self.rounds.ask(literal, &scope.batch, Some(&range))?, scope.moment().binding);
        let rows = batch.starting_with(&binding.values(&literal.shares));
        let mut members: Vec<_> = rows.filter(|&row| !clipped(batch.table.intervals(row), during).is_empty()).collect();
        let contribution = |row| value.as_ref().map(|_| batch.table.value(row, batch.vars.len()).into_owned());
        match function {
            Aggregation::Min => members.sort_by_cached_key(|&row| contribution(row)),
            Aggregation::Max => members.sort_by_cached_key(|&row| std::cmp::Reverse(contribution(row))),
            _ => {}
        }
        let shown = members.len().min(self.rounds.asker.call.options.limit.unwrap_or(MOST_MEMBERS));
        let reason = Reason::Aggregate {
            text: literal.place.clone(),
            bindings: binding.named(scope.rule, &literal.shares),
            value: binding.get(*result).ok_or_else(|| unproved(literal.place.text()))?,
            members: members.len(),
            omitted: members.len() - shown,
        };
        let aggregate = self.draft.premise(scope.step, during, reason)?;
        for &row in &members[..shown] {
            for &part in clipped(batch.table.intervals(row), during).intervals() {
                let reason =
                    Reason::Member { bindings: batch.row(row).named(scope.rule, &locals), value: contribution(row) };
                let step = self.draft.premise(aggregate, part, reason)?;
                let scope = Scope { step, batch: batch.clone(), row, ..*scope };
                self.tasks.push(Task { scope, literal, during: part });
            }
        }
        Ok(())
    }
}

type Parts = Vec<(Interval, Vec<Value>)>;

/// The tuples that match an atom, whatever its suffix.
fn matching(rule: &Rule, literal: &Literal, atom: &Atom) -> Range {
    let fresh = rule.variables.len()..;
    let more: Vec<_> =
        atom.arguments.iter().zip(fresh).map(|(given, var)| given.clone().unwrap_or(Expr::Var(var))).collect();
    let atom = Atom { arguments: more.iter().cloned().map(Some).collect(), time: AtomTime::Same, ..atom.clone() };
    Range { body: vec![clause::literal(atom, &literal.place)], locals: Vec::new(), more }
}

fn form_of(formula: &Formula) -> Form {
    let by = |direction: &Direction, past, future| if *direction == Direction::Past { past } else { future };
    match formula {
        Formula::Atom(Atom { time: AtomTime::At(_), .. }) => Form::At,
        Formula::Atom(_) => Form::Episode,
        Formula::Compare(..) | Formula::Test(..) | Formula::Between(..) | Formula::Aggregate { .. } => Form::Test,
        Formula::Not(_) => Form::Not,
        Formula::Any(_) => Form::Or,
        Formula::Ever(_) => Form::Ever,
        Formula::Sometime(direction, ..) => by(direction, Form::Past, Form::Future),
        Formula::Throughout(direction, ..) => by(direction, Form::AlwaysPast, Form::AlwaysFuture),
        Formula::Bridge { direction, .. } => by(direction, Form::Since, Form::Until),
    }
}
