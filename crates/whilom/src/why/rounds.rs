//! Replays a component over the instances of its rules, noting the round in which each instant was first concluded.
//!
//! A conclusion rests only on earlier rounds, so a proof that follows the notes is well founded, and as shallow as any.

use std::rc::Rc;

use foldhash::HashMap;
use whilom_core::{Interval, Result, Time, Validity, Value};
use whilom_lang::checked::{Atom, AtomTime, Body, Expr, Formula, HeadTime, Literal};

use super::ask::{Asker, Batch, Binding};
use super::clause::{Clause, Component, shared_by};
use super::instants::{Offsets, Pieces, Way};
use super::support::{Columns, wanted};

/// About what a node takes, apart from its values, and what a piece or a reader does.
const NODE_BYTES: usize = 160;
const PIECE_BYTES: usize = 48;

/// A relation's position in the component, and a value for each column but those that are `_`.
pub(super) type Pattern = (usize, Vec<Option<Value>>);

/// A clause, and a row of its bindings.
pub(super) type Instance = (usize, usize);

/// Where a piece of a pattern's validity comes from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub round: usize,
    pub instance: Instance,
}

#[derive(Default)]
struct Node {
    pieces: Pieces<Origin>,
    readers: Vec<Instance>,
}

/// What is known of one literal of a clause. It is found by its address.
struct Site {
    /// The instants at which it may be asked about.
    window: Interval,
    is_recursive: bool,
    /// The engine's answers for all of its bindings: when it holds, and what it ranges over.
    answers: [Option<Rc<Batch>>; 2],
}

/// A binding, as it stood before a round.
#[derive(Clone, Copy)]
pub(super) struct Moment<'b> {
    pub binding: Binding<'b>,
    pub round: usize,
}

pub(super) struct Rounds<'r, 'a> {
    pub asker: &'r mut Asker<'a>,
    pub component: &'r Component,
    /// For each clause, the bindings for which its body holds.
    pub instances: Vec<Rc<Batch>>,
    window: Interval,
    sites: HashMap<*const Literal, Site>,
    numbers: HashMap<Pattern, usize>,
    nodes: Vec<Node>,
    /// For each relation, the columns that are not `_` in each of its recursive atoms that has one.
    projections: Vec<Vec<Vec<bool>>>,
}

impl<'r, 'a> Rounds<'r, 'a> {
    /// Replays the component within `window`, for the tuples that are [`wanted`] by `columns`.
    pub fn replay(
        asker: &'r mut Asker<'a>,
        component: &'r Component,
        columns: &Columns,
        window: Interval,
    ) -> Result<Self> {
        let (instances, sites, numbers, nodes) = Default::default();
        let projections = vec![Vec::new(); columns.len()];
        let mut rounds = Self { asker, component, instances, window, sites, numbers, nodes, projections };
        for at in 0..component.clauses.len() {
            rounds.add_clause(at, columns)?;
        }
        rounds.run().map(|()| rounds)
    }

    fn add_clause(&mut self, at: usize, columns: &Columns) -> Result<()> {
        let clause = &self.component.clauses[at];
        let (head, body) = (clause.head(), &clause.rule.body);
        let (Some(relation), false) = (self.component.position(&head.relation), body.is_empty()) else {
            self.instances.push(Rc::default());
            return Ok(());
        };
        let window = Offsets::of_head(&head.time).read_by(self.window);
        let restricted = clause.restricted_body(&wanted(&head.relation), &columns[relation]);
        let batch = Rc::new(self.asker.bindings(restricted, (shared_by(body), Vec::new()), window)?);
        self.instances.push(batch.clone());
        let mut reads = Vec::new();
        self.add_sites(body, window, &mut reads);
        for (relation, atom) in reads {
            let given: Vec<_> = atom.arguments.iter().map(Option::is_some).collect();
            if given.contains(&false) && !self.projections[relation].contains(&given) {
                self.projections[relation].push(given);
            }
            self.asker.hold(batch.table.len() * PIECE_BYTES)?;
            for row in 0..batch.table.len() {
                if let Some(pattern) = self.pattern(relation, atom, batch.row(row)) {
                    self.node(pattern)?.readers.push((at, row));
                }
            }
        }
        Ok(())
    }

    /// Notes each literal, and lists the recursive atoms.
    fn add_sites(&mut self, body: &'r [Literal], window: Interval, reads: &mut Vec<(usize, &'r Atom)>) {
        for literal in body {
            let before = reads.len();
            reads.extend(self.component.member(literal));
            for inner in literal.formula.bodies() {
                self.add_sites(inner, inside(literal, window), reads);
            }
            self.sites.insert(literal, Site { window, is_recursive: reads.len() > before, answers: [None, None] });
        }
    }

    fn node(&mut self, pattern: Pattern) -> Result<&mut Node> {
        let bytes = NODE_BYTES + pattern.1.len() * size_of::<Value>();
        let number = *self.numbers.entry(pattern).or_insert(self.nodes.len());
        if number == self.nodes.len() {
            self.nodes.push(Node::default());
            self.asker.hold(bytes)?;
            if number.is_multiple_of(1024) {
                self.asker.call.guard.check(0)?;
            }
        }
        Ok(&mut self.nodes[number])
    }

    fn run(&mut self) -> Result<()> {
        let clauses = &self.component.clauses;
        let reaches: Vec<_> = clauses.iter().map(|clause| self.component.reach(&clause.rule.body)).collect();
        // Where several clauses conclude the same in one round, the first wins: the one that rests on the least.
        let rules = self.asker.layers.state.rules;
        let weight = |clause: &Clause| {
            let reads = clause.rule.reads();
            let derived = reads.iter().filter(|read| rules.defines(&read.atom.relation)).count();
            (!clause.is_stated, derived, reads.len())
        };
        let mut order = Vec::from_iter(0..clauses.len());
        order.sort_by_cached_key(|&at| weight(&clauses[at]));
        let rows = |at: usize| if clauses[at].rule.body.is_empty() { 1 } else { self.instances[at].table.len() };
        let all = order.iter().flat_map(|&at| (0..rows(at)).map(move |row| ((at, row), Interval::ALWAYS)));
        let mut due: Vec<_> = all.collect();
        for round in 1.. {
            if due.is_empty() {
                break;
            }
            let mut next = Vec::new();
            for (instance, within) in due {
                self.asker.call.guard.check(1)?;
                self.apply(Origin { round, instance }, within, &mut next)?;
            }
            next.iter_mut()
                .for_each(|((at, _), span)| *span = reaches[*at].map_or(*span, |reach| reach.reading(*span)));
            next.sort_unstable();
            next.dedup();
            due = next;
        }
        Ok(())
    }

    /// Notes what an instance concludes from its body `within` an interval, and lists the readers of what is new.
    fn apply(&mut self, origin: Origin, within: Interval, woken: &mut Vec<(Instance, Interval)>) -> Result<()> {
        let (component, batch) = (self.component, self.instances[origin.instance.0].clone());
        let (head, binding) = (component.clauses[origin.instance.0].head(), batch.row(origin.instance.1));
        let body = self.body_holds(origin, within)?;
        let offsets = Offsets::of_head(&head.time);
        let Some(named) = head_interval(self.asker, &head.time, binding).filter(|_| !body.is_empty()) else {
            return Ok(());
        };
        let (Some(relation), Some(tuple)) =
            (component.position(&head.relation), self.asker.values(&head.arguments, binding))
        else {
            return Ok(());
        };
        let shown = named.intersect(self.window);
        let concluded: Validity = body.intervals().iter().map(|&span| offsets.reading(span).intersect(shown)).collect();
        let project =
            |given: &Vec<bool>| tuple.iter().zip(given).map(|(value, given)| given.then(|| value.clone())).collect();
        let mut patterns: Vec<_> = self.projections[relation].iter().map(project).collect();
        patterns.push(tuple.into_iter().map(Some).collect());
        for pattern in patterns {
            let (node, before) = (self.node((relation, pattern))?, woken.len());
            let new: Vec<_> = concluded.intervals().iter().flat_map(|&span| node.pieces.fill(span, origin)).collect();
            woken.extend(node.readers.iter().flat_map(|&reader| new.iter().map(move |&span| (reader, span))));
            self.asker.hold((new.len() + woken.len() - before) * PIECE_BYTES)?;
        }
        Ok(())
    }

    /// When an instance's body holds `within` an interval, from the rounds before its own.
    pub fn body_holds(&mut self, Origin { round, instance: (at, row) }: Origin, within: Interval) -> Result<Validity> {
        let (body, batch) = (&self.component.clauses[at].rule.body, self.instances[at].clone());
        if body.is_empty() {
            return Ok(within.into());
        }
        let mut holds = clipped(batch.table.intervals(row), within);
        for literal in body {
            if let (Some(span), true) = (hull(&holds), self.is_recursive(literal)) {
                holds =
                    holds.intersect(&self.literal_holds(literal, Moment { binding: batch.row(row), round }, span)?);
            }
        }
        Ok(holds)
    }

    /// When a part of a body holds `within` an interval.
    pub fn holds(&mut self, body: &[Literal], moment: Moment, within: Interval) -> Result<Validity> {
        let mut holds = Validity::from(within);
        for literal in body {
            let Some(span) = hull(&holds) else { break };
            holds = holds.intersect(&self.literal_holds(literal, moment, span)?);
        }
        Ok(holds)
    }

    /// Right `within` an interval, and anything outside it.
    fn literal_holds(&mut self, literal: &Literal, moment: Moment, within: Interval) -> Result<Validity> {
        if !self.is_recursive(literal) {
            return self.engine_says(literal, moment.binding, within);
        }
        let offsets = Offsets::of(&literal.formula);
        let mut spans = Vec::new();
        match &literal.formula {
            Formula::Atom(atom) => return Ok(self.atom_holds(literal, atom, moment, within)),
            Formula::Any(branches) => {
                for branch in branches {
                    spans.extend(self.holds(branch, moment, within)?.intervals());
                }
            }
            Formula::Throughout(_, _, body) => {
                let inner = self.holds(body, moment, offsets.read_by(within))?;
                spans.extend(inner.intervals().iter().map(|&span| offsets.reading_only(span)));
            }
            _ => spans.extend(self.ways(literal, moment, within)?.iter().map(|way| way.gives)),
        }
        Ok(spans.into_iter().collect())
    }

    /// The ways in which `ever`, `past`, `future`, `since` or `until` holds `within` an interval.
    pub fn ways(&mut self, literal: &Literal, moment: Moment, within: Interval) -> Result<Vec<Way>> {
        let offsets = Offsets::of(&literal.formula);
        Ok(match &literal.formula {
            Formula::Ever(body) | Formula::Sometime(_, _, body) => {
                Way::sometime(offsets, self.holds(body, moment, offsets.read_by(within))?.intervals())
            }
            Formula::Bridge { direction, window, held, trigger } => {
                let trigger = self.holds(trigger, moment, offsets.read_by(within))?;
                Way::bridge(*direction, *window, &self.holds(held, moment, inside(literal, within))?, &trigger)
            }
            _ => Vec::new(),
        })
    }

    fn atom_holds(&self, literal: &Literal, atom: &Atom, moment: Moment, within: Interval) -> Validity {
        let read = |span| self.origins(literal, moment, span).map(|(part, _)| part);
        match &atom.time {
            AtomTime::At(time) => {
                let instant = time_of(self.asker, time, moment.binding).map(Interval::instant);
                instant.into_iter().flat_map(read).map(|_| within).collect()
            }
            _ => read(within).collect(),
        }
    }

    /// The pieces of a recursive atom's validity in `span`, from the rounds before the moment.
    pub fn origins(
        &self,
        literal: &Literal,
        moment: Moment,
        span: Interval,
    ) -> impl Iterator<Item = (Interval, Origin)> {
        let member = self.component.member(literal);
        let pattern = member.and_then(|(relation, atom)| self.pattern(relation, atom, moment.binding));
        let node = pattern.and_then(|pattern| self.numbers.get(&pattern));
        let pieces = node.into_iter().flat_map(move |&node| self.nodes[node].pieces.within(span));
        pieces.filter(move |(_, origin)| origin.round < moment.round)
    }

    /// The pieces of a tuple's validity in `span`.
    pub fn pieces(&self, relation: usize, tuple: &[Value], span: Interval) -> Vec<(Interval, Origin)> {
        let node = self.numbers.get(&(relation, tuple.iter().cloned().map(Some).collect()));
        node.into_iter().flat_map(|&node| self.nodes[node].pieces.within(span)).collect()
    }

    fn pattern(&self, relation: usize, atom: &Atom, binding: Binding) -> Option<Pattern> {
        let value =
            |argument: &Option<Expr>| argument.as_ref().map_or(Some(None), |e| self.asker.value(e, binding).map(Some));
        Some((relation, atom.arguments.iter().map(value).collect::<Option<_>>()?))
    }

    fn is_recursive(&self, literal: &Literal) -> bool {
        self.sites[&std::ptr::from_ref(literal)].is_recursive
    }

    fn engine_says(&mut self, literal: &Literal, binding: Binding, within: Interval) -> Result<Validity> {
        let answer = self.ask(literal, binding.batch, None)?;
        let row = answer.starting_with(&binding.values(&literal.shares)).next();
        Ok(row.map_or_else(Validity::default, |row| clipped(answer.table.intervals(row), within)))
    }

    /// Asks once, for all the bindings of `batch`, when a literal holds; or else what it ranges over.
    pub fn ask(&mut self, literal: &Literal, batch: &Batch, range: Option<&dyn Fn() -> Range>) -> Result<Rc<Batch>> {
        let (site, kind) = (&self.sites[&std::ptr::from_ref(literal)], usize::from(range.is_some()));
        if let Some(answer) = &site.answers[kind] {
            return Ok(answer.clone());
        }
        let window = if range.is_some() { inside(literal, site.window) } else { site.window };
        let alone = || Range { body: vec![literal.clone()], locals: Vec::new(), more: Vec::new() };
        let Range { body, locals, more } = range.map_or_else(alone, |range| range());
        let keys = (0..batch.table.len()).map(|row| (batch.row(row).values(&literal.shares), Interval::ALWAYS));
        let keys = self.asker.table(literal.shares.len(), keys);
        let columns = ([&literal.shares[..], &locals].concat(), more);
        let answer = Rc::new(self.asker.extend((&literal.shares, keys), body, columns, window)?);
        self.sites.entry(literal).and_modify(|site| site.answers[kind] = Some(answer.clone()));
        Ok(answer)
    }
}

/// What a literal ranges over: the answer has the literal's own variables, then `locals`, then `more`.
pub(super) struct Range {
    pub body: Body,
    pub locals: Vec<usize>,
    pub more: Vec<Expr>,
}

/// The instants that decide a literal in `window`, and those between.
fn inside(literal: &Literal, window: Interval) -> Interval {
    Offsets::of(&literal.formula).read_by(window).hull(window)
}

fn hull(validity: &Validity) -> Option<Interval> {
    Some(validity.intervals().first()?.hull(*validity.intervals().last()?))
}

/// The parts of sorted intervals that lie in `span`.
pub(super) fn clipped(spans: &[Interval], span: Interval) -> Validity {
    let rest = &spans[spans.partition_point(|own| own.to <= span.from)..];
    rest.iter().map(|own| own.intersect(span)).take_while(|part| !part.is_empty()).collect()
}

pub(super) fn time_of(asker: &Asker, expression: &Expr, binding: Binding) -> Option<Time> {
    if let Value::Time(time) = asker.value(expression, binding)? { Some(time) } else { None }
}

/// The instants to which a head's suffix confines it.
pub(super) fn head_interval(asker: &Asker, time: &HeadTime, binding: Binding) -> Option<Interval> {
    let end = |end: &Option<Expr>, open| end.as_ref().map_or(Some(open), |end| time_of(asker, end, binding));
    Some(match time {
        HeadTime::Same | HeadTime::Throughout(..) => Interval::ALWAYS,
        HeadTime::Between(from, to) => Interval::new(end(from, Time::NEG_INF)?, end(to, Time::INF)?),
        HeadTime::At(instant) => Interval::instant(time_of(asker, instant, binding)?),
    })
}
