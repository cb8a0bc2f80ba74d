//! Checked rules to the core form: names become relations, and arguments become terms.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Duration, Interval, Name, Place, Shift, Time, Value};
use whilom_lang::checked::{self, AtomTime, Direction, Formula, HeadTime, Window};

use crate::rule::terms_of;
use crate::task::components;
use crate::{
    Atom, Condition, Constant, Definition, Expr, Plan, Relation, RelationId, Rule, Rulebook, Stored, Target, Term,
    Timing, Version, closure, failure,
};

/// A relation of the user's that the goal reaches.
struct Named {
    name: Name,
    arity: usize,
    rules: Vec<Arc<checked::Rule>>,
    /// The same for relations that depend on each other.
    component: usize,
}

/// The relations made so far. The user's come first, in the order of `named`.
pub(crate) struct Lowering {
    pub relations: Vec<Relation>,
    named: Vec<Named>,
    ids: HashMap<Name, RelationId>,
    statements: HashMap<Name, RelationId>,
    constants: HashMap<Constant, usize>,
    parameters: Vec<Name>,
    /// The component of the head whose rule is being lowered; none for a goal.
    component: Option<usize>,
}

impl Lowering {
    /// Lowers every rule that `goal` reaches.
    pub fn new(rulebook: &dyn Rulebook, goal: &checked::Rule) -> Self {
        let mut lowering = Self {
            relations: Vec::new(),
            named: Vec::new(),
            ids: HashMap::default(),
            statements: HashMap::default(),
            constants: HashMap::default(),
            parameters: Vec::new(),
            component: None,
        };
        lowering.discover(rulebook, goal);
        for id in 0..lowering.named.len() {
            lowering.component = Some(lowering.named[id].component);
            lowering.relations[id].definition = lowering.define(id, rulebook.is_stored(&lowering.named[id].name));
        }
        lowering.component = None;
        lowering
    }

    /// Adds the relation that holds a goal's answer.
    pub fn goal(&mut self, goal: &checked::Rule) -> RelationId {
        let rule = self.rule(goal, &goal.heads[0]);
        self.add(Relation::new(rule.head.len(), Definition::Rules(vec![rule])))
    }

    pub fn into_plan(mut self, goal: RelationId) -> Plan {
        closure::make_linear(&mut self.relations);
        failure::mark_sites(&mut self.relations, 0);
        let mut constants: Vec<_> = self.constants.into_iter().collect();
        constants.sort_unstable_by_key(|&(_, at)| at);
        Plan::assemble(
            self.relations,
            goal,
            constants.into_iter().map(|(constant, _)| constant).collect(),
            self.parameters,
        )
    }

    pub fn add(&mut self, relation: Relation) -> RelationId {
        self.relations.push(relation);
        self.relations.len() - 1
    }

    /// Whether `body` reads a relation that depends on the head being lowered.
    pub fn is_recursive(&self, body: &[checked::Literal]) -> bool {
        let mut found = false;
        each_derived_atom(body, &mut |atom| {
            found |= Some(self.named[self.ids[&atom.relation]].component) == self.component
        });
        found
    }

    fn discover(&mut self, rulebook: &dyn Rulebook, goal: &checked::Rule) {
        each_derived_atom(&goal.body, &mut |atom| _ = self.name(rulebook, atom));
        let (mut edges, mut id) = (Vec::new(), 0);
        while let Some(named) = self.named.get(id) {
            for rule in named.rules.clone() {
                each_derived_atom(&rule.body, &mut |atom| edges.push((id, self.name(rulebook, atom))));
            }
            id += 1;
        }
        for (at, component) in components(self.named.len(), edges.into_iter()).into_iter().enumerate() {
            component.into_iter().for_each(|id| self.named[id].component = at);
        }
    }

    fn name(&mut self, rulebook: &dyn Rulebook, atom: &checked::Atom) -> RelationId {
        *self.ids.entry(atom.relation.clone()).or_insert_with(|| {
            let (name, arity) = (atom.relation.clone(), atom.arguments.len());
            self.relations
                .push(Relation { name: Some(name.clone()), ..Relation::new(arity, Definition::Rules(Vec::new())) });
            self.named.push(Named { rules: rulebook.rules(&name), name, arity, component: 0 });
            self.named.len() - 1
        })
    }

    fn define(&mut self, id: RelationId, is_stored: bool) -> Definition {
        let Named { name, arity, .. } = &self.named[id];
        let (name, arity) = (name.clone(), *arity);
        let mut sources = std::mem::take(&mut self.named[id].rules);
        sources.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let (mut rules, mut facts) = (Vec::new(), Vec::new());
        for source in &sources {
            for head in source.heads.iter().filter(|head| head.relation == name) {
                match ground_fact(source, head) {
                    Some(fact) => facts.push(fact),
                    None => rules.push(self.rule(source, head)),
                }
            }
        }
        let mut lists = Vec::from_iter(is_stored.then_some(Definition::Stored(Stored {
            name,
            arity,
            with_ids: false,
            version: Version::Current,
        })));
        lists.extend((!facts.is_empty()).then_some(Definition::Facts(facts)));
        if rules.is_empty() && lists.len() <= 1 {
            return lists.pop().unwrap_or(Definition::Rules(rules));
        }
        for list in lists {
            let mut copy = Rule::empty(arity, &sources[0].place);
            copy.head = terms_of(&Vec::from_iter(0..arity));
            copy.join_hidden(Target::Relation(self.add(Relation::new(arity, list))), copy.head.clone());
            rules.push(copy);
        }
        Definition::Rules(rules)
    }

    fn rule(&mut self, source: &checked::Rule, head: &checked::Head) -> Rule {
        let (mut rule, place) = (Rule::empty(source.variables.len(), &source.place), &source.place);
        self.body(&source.body, &mut rule);
        rule.head = head.arguments.iter().map(|argument| self.term(argument, &mut rule, place)).collect();
        match &head.time {
            HeadTime::Same => {}
            HeadTime::Between(from, to) => {
                from.iter().for_each(|from| rule.require(Condition::From(self.expr(from)), place));
                to.iter().for_each(|to| rule.require(Condition::To(self.expr(to)), place));
            }
            HeadTime::At(time) => rule.require(Condition::At(self.expr(time)), place),
            HeadTime::Throughout(direction, window) => {
                let (low, high) = offsets(*direction, *window);
                rule.shift = Some(Shift::Spread(low, high));
            }
        }
        rule
    }

    /// Adds the literals of `body` to `rule`.
    pub fn body(&mut self, body: &[checked::Literal], rule: &mut Rule) {
        for literal in body {
            match &literal.formula {
                Formula::Atom(atom) => self.atom(atom, rule, &literal.place),
                Formula::Compare(..) | Formula::Test(..) | Formula::Between(..) => self.built_in(literal, rule),
                _ => self.compound(literal, rule),
            }
        }
    }

    fn built_in(&mut self, literal: &checked::Literal, rule: &mut Rule) {
        let condition = match &literal.formula {
            Formula::Compare(how, left, right) => Condition::Compare(*how, self.expr(left), self.expr(right)),
            Formula::Test(test, arguments) => Condition::Test(*test, arguments.iter().map(|a| self.expr(a)).collect()),
            Formula::Between(low, high, value) => {
                let value = self.expr(value);
                let var = value.term().and_then(Term::var).unwrap_or_else(|| rule.alias(value, &literal.place));
                Condition::Between(self.expr(low), self.expr(high), var)
            }
            _ => return,
        };
        rule.require(condition, &literal.place);
    }

    fn atom(&mut self, atom: &checked::Atom, rule: &mut Rule, place: &Place) {
        let arguments = atom.arguments.iter().chain(&atom.statement);
        let terms: Vec<Term> = arguments.map(|a| a.as_ref().map_or(Term::Any, |a| self.term(a, rule, place))).collect();
        let id = match atom.statement {
            None => self.ids[&atom.relation],
            Some(_) => *self.statements.entry(atom.relation.clone()).or_insert_with(|| {
                let stored = Stored {
                    name: atom.relation.clone(),
                    arity: terms.len(),
                    with_ids: true,
                    version: Version::Current,
                };
                self.relations.push(Relation::new(terms.len(), Definition::Stored(stored)));
                self.relations.len() - 1
            }),
        };
        let timing = match &atom.time {
            AtomTime::Same | AtomTime::Episode(None, None) => Timing::Same,
            AtomTime::At(time) => Timing::At(self.term(time, rule, place)),
            AtomTime::Episode(from, to) => {
                let [from, to] = [from, to].map(|end| end.map(|var| rule.alias(Expr::Term(Term::Var(var)), place)));
                Timing::Episode { from, to, bridge: None }
            }
        };
        rule.join(Atom::new(Target::Relation(id), terms), timing, place);
    }

    /// A term for `expr`, with an equality added to `rule` if it takes one.
    pub fn term(&mut self, expr: &checked::Expr, rule: &mut Rule, place: &Place) -> Term {
        let expr = self.expr(expr);
        expr.term().unwrap_or_else(|| Term::Var(rule.alias(expr, place)))
    }

    fn expr(&mut self, expr: &checked::Expr) -> Expr {
        let constant = match expr {
            checked::Expr::Var(var) => return Expr::Term(Term::Var(*var)),
            checked::Expr::Apply(function, arguments) => {
                return Expr::Apply(*function, arguments.iter().map(|argument| self.expr(argument)).collect());
            }
            checked::Expr::Const(value) => Constant::Value(value.clone()),
            checked::Expr::Now => Constant::Now,
            checked::Expr::Param(name) => {
                Constant::Parameter(self.parameters.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.parameters.push(name.clone());
                    self.parameters.len() - 1
                }))
            }
        };
        let next = self.constants.len();
        Expr::Term(Term::Constant(*self.constants.entry(constant).or_insert(next)))
    }
}

/// The offsets from the current instant that a window covers.
pub(crate) fn offsets(direction: Direction, window: Window) -> (Duration, Duration) {
    match direction {
        Direction::Past => (-window.far, -window.near),
        Direction::Future => (window.near, window.far),
    }
}

/// The tuple and interval of a bodiless rule that has nothing to compute.
fn ground_fact(rule: &checked::Rule, head: &checked::Head) -> Option<(Vec<Value>, Interval)> {
    let value = |expr: &checked::Expr| if let checked::Expr::Const(value) = expr { Some(value.clone()) } else { None };
    let time = |expr: &checked::Expr| if let Value::Time(time) = value(expr)? { Some(time) } else { None };
    let end = |expr: &Option<checked::Expr>, open| expr.as_ref().map_or(Some(open), time);
    let span = match &head.time {
        _ if !rule.body.is_empty() => return None,
        HeadTime::Same | HeadTime::Throughout(..) => Interval::ALWAYS,
        HeadTime::Between(from, to) => Interval::new(end(from, Time::NEG_INF)?, end(to, Time::INF)?),
        HeadTime::At(at) => Interval::instant(time(at)?),
    };
    Some((head.arguments.iter().map(value).collect::<Option<_>>()?, span))
}

/// Visits the atoms that see conclusions, which are those without `as`.
fn each_derived_atom(body: &[checked::Literal], visit: &mut dyn FnMut(&checked::Atom)) {
    for literal in body {
        match &literal.formula {
            Formula::Atom(atom) if atom.statement.is_none() => visit(atom),
            Formula::Atom(_) | Formula::Compare(..) | Formula::Test(..) | Formula::Between(..) => {}
            Formula::Not(body)
            | Formula::Ever(body)
            | Formula::Sometime(_, _, body)
            | Formula::Throughout(_, _, body)
            | Formula::Aggregate { body, .. } => each_derived_atom(body, visit),
            Formula::Any(branches) => branches.iter().for_each(|branch| each_derived_atom(branch, visit)),
            Formula::Bridge { held, trigger, .. } => [held, trigger].iter().for_each(|b| each_derived_atom(b, visit)),
        }
    }
}
