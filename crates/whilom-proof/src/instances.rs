//! The rewrite by which the engine lists the instances of a component's rules, and ranks them.
//!
//! An instance is a clause with a value for each of its variables. Take `on(Y) :- on(X), link(X, Y)` as clause 1 of
//! `on`. The first evaluation lists the instances that the claims may rest on, which the engine's demand finds:
//!
//! ```text
//! on#instance(Y, 1, Y, X) :- on(X), link(X, Y).
//! on(Y) :- on#instance(Y, _, _, _).
//! ?- on#claim(Y), not on(Y).
//! ```
//!
//! Demand changes the order in which tuples are derived, so a recursion is then run again in full over just those
//! instances. The engine reports the rank of each:
//!
//! ```text
//! on#ranked(Y, 1, Y, X) :- on#instance(Y, 1, Y, X), on(X).
//! on(Y) :- on#ranked(Y, _, _, _).
//! ```

use std::rc::Rc;

use foldhash::HashMap;
use whilom_core::{Comparison, Interval, Name, Result, Rows, Value};
use whilom_engine::Outcome;
use whilom_lang::checked::{Atom, AtomTime, Body, Expr, Formula, HeadTime, Literal, Rule, Var};
use whilom_plan::Trace;

use crate::build::{self, number, variables};
use crate::component::{Clause, Component, Derived};
use crate::draft::Claim;
use crate::evaluator::Evaluator;
use crate::groups;
use crate::table::{Rank, Ranked};

/// The instances of one relation's clauses.
pub(crate) struct Instances<'c> {
    pub relation: &'c Derived,
    /// By number. Of the clauses that conclude the same at one rank, the proof takes the first.
    pub clauses: Vec<&'c Clause>,
    /// The tuple concluded, the clause's number, its variables, padding up to the widest clause, and the rank.
    pub rows: Ranked,
    /// The instants at which any of them holds, and those between.
    pub window: Interval,
    /// How many columns come before the rank.
    width: usize,
}

impl<'c> Instances<'c> {
    fn new(evaluator: &Evaluator, component: &Component, relation: &'c Derived, window: Interval) -> Self {
        // The clause that rests on the least comes first, and recursive ones last.
        let weight = |clause: &&Clause| {
            if component.recurses(clause.body()) {
                return (usize::MAX, 0);
            }
            let reads = if clause.is_stated { Vec::new() } else { clause.rule.reads() };
            (reads.iter().filter(|read| evaluator.question.rules.defines(&read.atom.relation)).count(), reads.len())
        };
        let mut clauses = Vec::from_iter(&relation.clauses);
        clauses.sort_by_cached_key(weight);
        let width = relation.arity + 1 + clauses.iter().map(|clause| clause.vars.len()).max().unwrap_or(0);
        Self { relation, clauses, rows: Ranked::default(), window, width }
    }

    /// Whether they conclude all of a claim.
    pub fn cover(&mut self, claim: &Claim) -> bool {
        let pieces = self.rows.earliest(&claim.values, claim.during, Rank::MAX);
        claim.during.gaps(pieces.iter().map(|piece| piece.0)).next().is_none()
    }

    fn name(&self, suffix: &str) -> Name {
        format!("{}#{suffix}", self.relation.name).into()
    }

    /// The columns of an instance of clause `at` that concludes `tuple`.
    fn columns(&self, tuple: Vec<Expr>, at: usize) -> Vec<Expr> {
        let mut columns = [tuple, vec![number(at)], variables(self.clauses[at].vars.iter().copied())].concat();
        columns.resize(self.width, number(0));
        columns
    }

    /// An atom that binds the variables of clause `at` as each of its instances does, and holds always.
    pub fn keys(&self, at: usize) -> Literal {
        let (arity, clause) = (self.relation.arity, self.clauses[at]);
        let mut atom = build::atom(&self.name("keys"), self.columns(vec![number(0); arity], at), self.width);
        atom.arguments[..arity].fill(None);
        atom.arguments[arity + 1 + clause.vars.len()..].fill(None);
        build::join(atom, &clause.rule.place)
    }

    /// Defines `name` by `rules` and the relation as what those instances conclude, and asks for a trace of both.
    fn define(&self, evaluator: &mut Evaluator, name: &Name, rules: Vec<Rule>, traced: &mut HashMap<Name, Trace>) {
        let (relation, place) = (&self.relation.name, evaluator.question.place);
        let tuple = variables(0..self.relation.arity);
        let body = vec![build::join(build::atom(name, tuple.clone(), self.width), place)];
        evaluator.define(relation, [Rule::new(relation, tuple, body, place)]);
        evaluator.define(name, rules);
        traced.extend([(relation.clone(), Trace::Rank), (name.clone(), Trace::Report)]);
    }
}

/// What a literal's premises are chosen from: one of the bodies in it, or the tuples that an atom with `_` matches.
pub(crate) struct Operand {
    /// The literal's variables, the further columns that [`Operand::goal`] gives, and the rank.
    pub rows: Ranked,
    /// Whether the ranks differ, so that not every row may serve as a premise.
    pub is_recursive: bool,
    /// If it has locals, an atom that binds the variables as each of its rows does, and holds always.
    pub keys: Option<Rc<Literal>>,
}

/// A literal of a component, by its address, and which of its operands is meant.
pub(crate) type OperandId = (*const Literal, usize);

impl Operand {
    /// The columns and the body of a goal whose answer is operand `at` of a literal of `rule`. The literal's own
    /// variables must be bound before it.
    pub fn goal(rule: &Rule, literal: &Literal, at: usize) -> (Vec<Expr>, Body) {
        let (more, body) = match &literal.formula {
            Formula::Atom(atom) => {
                let (mut tuple, mut patterns) = (Vec::new(), Vec::new());
                for (given, fresh) in atom.arguments.iter().zip(rule.variables.len()..) {
                    let (pattern, whole) = (given.as_ref().filter(|given| given.has_blank()), Expr::Var(fresh));
                    patterns.extend(
                        pattern
                            .map(|own| build::compare(whole.clone(), Comparison::Equal, own.clone(), &literal.place)),
                    );
                    tuple.push(given.clone().filter(|_| pattern.is_none()).unwrap_or(whole));
                }
                let arguments = tuple.iter().cloned().map(Some).collect();
                let read = build::join(
                    Atom { arguments, time: AtomTime::Same, joined: Vec::new(), ..atom.clone() },
                    &literal.place,
                );
                (tuple, [vec![read], patterns].concat())
            }
            Formula::Aggregate { value, body, .. } => (Vec::from_iter(value.clone()), body.clone()),
            formula => (Vec::new(), formula.bodies().nth(at).cloned().unwrap_or_default()),
        };
        ([variables(operand_variables(literal, at)), more].concat(), body)
    }

    /// Makes the field `keys` from an operand's rows, which have `width` columns before the rank, as the table `name`.
    pub fn keys(
        evaluator: &mut Evaluator,
        (literal, at): (&Literal, usize),
        name: &Name,
        rows: &Outcome,
        width: usize,
    ) -> Result<Option<Rc<Literal>>> {
        let vars = operand_variables(literal, at);
        if vars.len() == literal.shares.len() {
            return Ok(None);
        }
        evaluator.set_rows(name, Rows { spans: None, ..rows.rows() })?;
        Ok(Some(Rc::new(build::join(build::atom(name, variables(vars), width + 1), &literal.place))))
    }
}

/// The variables of an aggregate's body, or of a side of `;`, that the literal does not share.
pub(crate) fn locals(literal: &Literal, body: &[Literal]) -> Vec<Var> {
    build::shared_by(body).into_iter().filter(|var| !literal.shares.contains(var)).collect()
}

/// The variables with which the rows of a literal's operand `at` start: the literal's own, and then any locals.
pub(crate) fn operand_variables(literal: &Literal, at: usize) -> Vec<Var> {
    let own = literal.formula.bodies().nth(at).map(|body| locals(literal, body));
    [literal.shares.clone(), own.unwrap_or_default()].concat()
}

/// For each relation of a component, the instances that `claims` of it may rest on within `window`. Also the operands
/// of the recursive literals, whose ranks only the same evaluation can give.
pub(crate) fn find<'c>(
    evaluator: &mut Evaluator,
    component: &'c Component,
    claims: &[Vec<&[Value]>],
    window: Interval,
) -> Result<(Vec<Instances<'c>>, HashMap<OperandId, Operand>)> {
    let new = |relation| Instances::new(evaluator, component, relation, window);
    let mut all: Vec<_> = component.relations.iter().map(new).collect();
    let is_recursive = component.is_recursive();
    let mut listed = list(evaluator, &all, claims, window, is_recursive)?;
    for instances in &mut all {
        let name = instances.name("instance");
        let mut rows = listed.get(&name).map_or_else(|| Rows::new(instances.width, false), Outcome::rows);
        rows.columns.truncate(instances.width);
        instances.window = (0..rows.len).map(|row| rows.span(row)).reduce(Interval::hull).unwrap_or(window);
        evaluator
            .set_rows(&instances.name("keys"), Rows { len: rows.len, columns: rows.columns.clone(), spans: None })?;
        evaluator.set_rows(&name, rows)?;
    }
    let mut ranking = Ranking { evaluator, component, traced: HashMap::default(), operands: Vec::new() };
    if is_recursive {
        listed.clear();
        listed = ranking.run(&all, window)?;
    }
    let Ranking { evaluator, operands: made, .. } = ranking;
    let mut operands = HashMap::default();
    for (literal, at, name, width) in made {
        let mut operand = Operand { rows: Ranked::default(), is_recursive: true, keys: None };
        if let Some(outcome) = listed.remove(&name) {
            operand.rows = Ranked::new(evaluator.sort(&outcome)?, width);
            operand.keys = Operand::keys(evaluator, (literal, at), &format!("{name}#keys").into(), &outcome, width)?;
        }
        operands.insert((std::ptr::from_ref(literal), at), operand);
    }
    for instances in &mut all {
        if let Some(outcome) = listed.remove(&instances.name(if is_recursive { "ranked" } else { "instance" })) {
            instances.rows = Ranked::new(evaluator.sort(&outcome)?, instances.width);
        }
    }
    Ok((all, operands))
}

/// The first evaluation, which lists the instances.
fn list(
    evaluator: &mut Evaluator,
    all: &[Instances],
    claims: &[Vec<&[Value]>],
    window: Interval,
    is_recursive: bool,
) -> Result<HashMap<Name, Outcome>> {
    let (mut traced, mut goals) = (HashMap::default(), Vec::new());
    for (instances, claims) in all.iter().zip(claims) {
        let (name, arity) = (instances.name("instance"), instances.relation.arity);
        let rule = |(at, clause): (usize, &&Clause)| {
            let (tuple, result) = groups::conclusion(clause);
            let body = clause.body().iter().cloned().chain(result).collect();
            let mut rule = Rule::new(&name, instances.columns(tuple, at), body, &clause.rule.place);
            if !is_recursive {
                read_instances(&mut rule.body, all);
            }
            rule.heads[0].time =
                if clause.head_operator.is_some() { HeadTime::Same } else { clause.head().time.clone() };
            rule
        };
        let rules = instances.clauses.iter().enumerate().map(rule).collect();
        instances.define(evaluator, &name, rules, &mut traced);
        // Only a request with every column bound has the engine try both directions of a recursion. Without a
        // recursion, asking for the instances themselves keeps it from reading them all.
        let asked = if is_recursive { (&instances.relation.name, arity) } else { (&name, instances.width) };
        goals.extend(unproved(evaluator, instances.relation, claims, asked)?);
    }
    trace_claims(evaluator, goals, window, &traced)
}

const UNPROVED: &str = "#unproved";

/// A rule that has the engine ask for each claim on a relation, of the relation `asked` with its arity.
pub(crate) fn unproved(
    evaluator: &mut Evaluator,
    relation: &Derived,
    claims: &[&[Value]],
    asked: (&Name, usize),
) -> Result<Option<Rule>> {
    if claims.is_empty() {
        return Ok(None);
    }
    let (claimed, arity, place) = (format!("{}#claim", relation.name).into(), relation.arity, evaluator.question.place);
    evaluator.set_tuples(&claimed, arity, claims.iter().copied())?;
    let tuple = |(name, width)| build::join(build::atom(name, variables(0..arity), width), place);
    // The engine may start a join from either side, but it must have the claims before it can negate them.
    let claim = tuple((&claimed, arity));
    let negation = Literal { formula: Formula::Not(vec![tuple(asked)]), needs: (0..arity).collect(), ..claim.clone() };
    Ok(Some(Rule::new(&UNPROVED.into(), Vec::new(), vec![claim, negation], place)))
}

/// Runs some rules from [`unproved`], and returns what that derived of the relations that are `traced`.
pub(crate) fn trace_claims(
    evaluator: &mut Evaluator,
    goals: Vec<Rule>,
    window: Interval,
    traced: &HashMap<Name, Trace>,
) -> Result<HashMap<Name, Outcome>> {
    let goal = build::join(build::atom(&UNPROVED.into(), Vec::new(), 0), evaluator.question.place);
    evaluator.define(&UNPROVED.into(), goals);
    evaluator.trace(vec![goal], window, traced, false)
}

/// Points the atoms of a run's own relations at their instances. Going through the relations would nest the engine's
/// requests twice as deep as the query's, and WebAssembly limits that depth.
fn read_instances(body: &mut Body, all: &[Instances]) {
    for Literal { formula, .. } in body {
        if let Formula::Atom(atom @ Atom { statement: None, .. }) = formula
            && let Ok(at) = all.binary_search_by(|instances| instances.relation.name.cmp(&atom.relation))
        {
            atom.relation = all[at].name("instance");
            atom.arguments.resize(all[at].width, None);
        }
        formula.bodies_mut().for_each(|inner| read_instances(inner, all));
    }
}

/// The second evaluation, which ranks the instances of a recursion.
struct Ranking<'r, 'c, 'a> {
    evaluator: &'r mut Evaluator<'a>,
    component: &'c Component,
    traced: HashMap<Name, Trace>,
    /// Each operand that was made a relation, as its literal and its position there, with that relation's name and arity.
    operands: Vec<(&'c Literal, usize, Name, usize)>,
}

impl<'c> Ranking<'_, 'c, '_> {
    fn run(&mut self, all: &[Instances<'c>], window: Interval) -> Result<HashMap<Name, Outcome>> {
        let place = self.evaluator.question.place;
        for instances in all {
            let (name, listed) = (instances.name("ranked"), instances.name("instance"));
            let (arity, width) = (instances.relation.arity, instances.width);
            let rule = |columns: Vec<Expr>, rest: Body| {
                let listed = build::join(build::atom(&listed, columns.clone(), width), place);
                Rule::new(&name, columns, [vec![listed], rest].concat(), place)
            };
            let starts = instances.clauses.partition_point(|clause| !self.component.recurses(clause.body()));
            let is_start = build::compare(Expr::Var(arity), Comparison::Less, number(starts), place);
            let mut rules = vec![rule(variables(0..width), vec![is_start])];
            for (at, &clause) in instances.clauses.iter().enumerate().skip(starts) {
                // The instance's row says when the other literals hold.
                let mut recursive = Vec::new();
                for literal in clause.body() {
                    recursive.extend(self.rewrite(&clause.rule, &instances.keys(at), literal));
                }
                let tuple = variables((clause.rule.variables.len()..).take(arity));
                rules.push(rule(instances.columns(tuple, at), recursive));
            }
            instances.define(self.evaluator, &name, rules, &mut self.traced);
        }
        // To derive one relation of a recursion in full is to derive them all.
        let whole = build::atom(&all[0].relation.name, Vec::new(), all[0].relation.arity);
        // It derives no more than the first evaluation did, so it ends.
        self.evaluator.trace(vec![build::join(whole, place)], window, &self.traced, true)
    }

    /// A recursive literal with each operand made a relation, so that it gets ranks too. `None` for any other literal.
    fn rewrite(&mut self, rule: &Rule, keys: &Literal, literal: &'c Literal) -> Option<Literal> {
        if literal.is_implied || !self.component.recurses(std::slice::from_ref(literal)) {
            return None;
        }
        let mut rewritten = Literal { needs: Vec::new(), ..literal.clone() };
        if let Formula::Atom(atom) = &mut rewritten.formula
            && atom.has_blank()
        {
            let (columns, body) = Operand::goal(rule, literal, 0);
            *atom = Atom { time: atom.time.clone(), ..self.add_operand(literal, 0, keys, columns, body) };
        }
        for (at, (body, replaced)) in literal.formula.bodies().zip(rewritten.formula.bodies_mut()).enumerate() {
            // No instance lists the locals of a side of `;`, so the side itself does, for the operands inside it.
            let with_locals = (!locals(literal, body).is_empty()).then(|| {
                let listing = [std::slice::from_ref(keys), &body[..]].concat();
                Literal { shares: build::shared_by(&listing), ..Literal::new(Formula::Ever(listing), &literal.place) }
            });
            let inner_keys = with_locals.as_ref().unwrap_or(keys);
            let body = body.iter().map(|inner| self.rewrite(rule, inner_keys, inner).unwrap_or_else(|| inner.clone()));
            let body = body.collect();
            let operand = self.add_operand(literal, at, keys, variables(operand_variables(literal, at)), body);
            *replaced = vec![build::join(operand, &literal.place)];
        }
        Some(rewritten)
    }

    /// Defines an operand for the bindings of `keys`, and returns the atom that reads it.
    fn add_operand(&mut self, literal: &'c Literal, at: usize, keys: &Literal, columns: Vec<Expr>, body: Body) -> Atom {
        let (name, arity) = (Name::from(format!("#operand {}", self.operands.len())), columns.len());
        let body = [vec![keys.clone()], body].concat();
        self.evaluator.define(&name, [Rule::new(&name, columns, body, &literal.place)]);
        self.traced.insert(name.clone(), Trace::Report);
        self.operands.push((literal, at, name.clone(), arity));
        build::atom(&name, variables(literal.shares.iter().copied()), arity)
    }
}
