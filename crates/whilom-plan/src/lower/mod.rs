//! Checked rules to the core form: names become relations, and arguments become terms.

mod calendar;
mod copies;
mod groups;
mod lists;
mod nulls;
mod operators;
mod selections;

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Comparison, Duration, Interval, Name, Place, Shift, Time, Value};
use whilom_lang::checked::{self, AtomTime, Direction, Formula, HeadTime, Window};
use whilom_lang::{BodyAtom, is_search, reach};

use self::copies::Copies;
use self::nulls::NullColumns;
pub use self::nulls::null_columns;
use crate::relation::{Constant, Definition, Relation, Stored, Tag, add};
use crate::rule::{Atom, Condition, Expr, RelationId, RelationRef, Rule, Term, Timing};
use crate::strata::components;

/// What the planner asks about the relations that a goal names.
pub trait Rulebook {
    /// The rules (stored and local alike) with a head on `relation`.
    fn rules(&self, relation: &str) -> Vec<Arc<checked::Rule>>;
    /// Whether the source may hold rows of `relation`: statements, an attached table, or a `sys_` relation.
    fn is_stored(&self, relation: &str) -> bool;
    /// The columns in which those rows may have `null`.
    fn null_columns(&self, relation: &str) -> Vec<usize>;
    /// Whether any of those rows may be a copy of another.
    fn has_copies(&self, relation: &str) -> bool;
    /// Whether those rows include what rules conclude, which [`Rulebook::rules`] then leaves out.
    fn is_believed(&self, _relation: &str) -> bool {
        false
    }
}

/// Lowers `goal` and every rule that it reaches. Returns the relations, of which the goal's is the last, and the
/// constants and parameters that they use.
pub(crate) fn lower(goal: &checked::Rule, rulebook: &dyn Rulebook) -> (Vec<Relation>, Vec<Constant>, Vec<Name>) {
    let (mut lowering, mut sources, mut arities) = (Lowering::default(), Vec::new(), HashMap::default());
    let follows = |_: &checked::Rule, read: &BodyAtom| {
        arities.insert(read.atom.relation.clone(), read.atom.arguments.len());
        if read.counts_copies {
            lowering.copies.note(&read.atom.relation, rulebook);
        }
        read.follows_rules()
    };
    let names = reach([], [goal], |name| sources.push_mut(rulebook.rules(name)).clone(), follows);
    let named = |name: &Name| Relation { name: Some(name.clone()), ..Relation::of_rules(arities[name], Vec::new()) };
    lowering.ids = names.iter().cloned().zip(0..).collect();
    lowering.relations = names.iter().map(named).collect();
    let components = lowering.find_components(&sources);
    lowering.nulls = NullColumns::find(arities.keys(), &names, &sources, rulebook);
    sources.iter_mut().for_each(|own| own.dedup_by(|a, b| Arc::ptr_eq(a, b)));
    let of = |id: RelationId| (&names[id], Vec::from_iter(sources[id].iter().map(|rule| &**rule)));
    let mut selects = vec![false; components.len()];
    for (id, own) in sources.iter().enumerate().filter(|(_, own)| own.iter().any(|r| r.aggregating_head().is_some())) {
        lowering.component = Some(lowering.components[id]);
        selects[lowering.components[id]] |= own.iter().any(|rule| lowering.is_recursive(&rule.body));
    }
    for id in 0..names.len() {
        let (component, (name, rules)) = (lowering.components[id], of(id));
        lowering.component = Some(component);
        lowering.relations[id].needs.extend(is_search(name).then_some(0));
        if !selects[component] {
            lowering.relations[id].definition = lowering.define(name, &rules, rulebook);
        } else if components[component][0] == id {
            lowering.select(&Vec::from_iter(components[component].iter().map(|&id| of(id))), rulebook);
        }
    }
    lowering.component = None;
    let rule =
        if goal.aggregating_head().is_some() { lowering.grouped(&[goal]) } else { lowering.rule(goal, &goal.heads[0]) };
    lowering.relations.push(Relation::of_rules(rule.head.len(), vec![rule]));
    let mut constants = Vec::from_iter(lowering.constants);
    constants.sort_unstable_by_key(|&(_, at)| at);
    (lowering.relations, constants.into_iter().map(|(constant, _)| constant).collect(), lowering.parameters)
}

/// The relations made so far. The user's come first.
#[derive(Default)]
struct Lowering {
    relations: Vec<Relation>,
    /// For each of the user's relations, a number that is the same for those that depend on each other.
    components: Vec<usize>,
    ids: HashMap<Name, RelationId>,
    statements: HashMap<Name, RelationId>,
    constants: HashMap<Constant, usize>,
    parameters: Vec<Name>,
    nulls: NullColumns,
    copies: Copies,
    /// The component of the head whose rule is being lowered; none for a goal.
    component: Option<usize>,
}

impl Lowering {
    /// Whether `body` reads a relation that depends on the head being lowered.
    fn is_recursive(&self, body: &[checked::Literal]) -> bool {
        body.iter().any(|literal| match &literal.formula {
            Formula::Atom(atom) => {
                atom.statement.is_none() && Some(self.components[self.ids[&atom.relation]]) == self.component
            }
            formula => formula.bodies().any(|inner| self.is_recursive(inner)),
        })
    }

    /// `sources` has the rules of each of the user's relations.
    fn find_components(&mut self, sources: &[Vec<Arc<checked::Rule>>]) -> Vec<Vec<RelationId>> {
        let rules = sources.iter().enumerate().flat_map(|(id, rules)| rules.iter().map(move |rule| (id, rule)));
        let reads = rules.flat_map(|(id, rule)| rule.reads().into_iter().map(move |read| (id, read)));
        let edges =
            reads.filter(|(_, read)| read.follows_rules()).map(|(id, read)| (id, self.ids[&read.atom.relation]));
        let all = components(sources.len(), edges);
        self.components = vec![0; sources.len()];
        for (at, component) in all.iter().enumerate() {
            component.iter().for_each(|&id| self.components[id] = at);
        }
        all
    }

    /// What a relation of the user's holds, unless it is in a recursion through an aggregate.
    fn define(&mut self, name: &Name, sources: &[&checked::Rule], rulebook: &dyn Rulebook) -> Definition {
        if sources.first().is_some_and(|rule| rule.aggregating_head().is_some()) {
            return Definition::Rules(vec![self.grouped(sources)]);
        }
        let arity = self.relations[self.ids[name]].arity;
        let stored = rulebook.is_stored(name).then(|| Stored::current(name.clone(), arity));
        self.all_of(name, arity, sources, stored)
    }

    /// The union of the `stored` rows and of what the heads on `name` conclude.
    fn all_of(&mut self, name: &Name, arity: usize, sources: &[&checked::Rule], stored: Option<Stored>) -> Definition {
        let (mut rules, mut facts) = (Vec::new(), Vec::new());
        for source in sources {
            for head in source.heads.iter().filter(|head| head.relation == *name) {
                match ground_fact(source, head) {
                    Some(fact) => facts.push(fact),
                    None => rules.push(self.rule(source, head)),
                }
            }
        }
        let mut lists = Vec::from_iter(stored.map(Definition::Stored));
        lists.extend((!facts.is_empty()).then_some(Definition::Facts(facts)));
        if rules.is_empty() && lists.len() <= 1 {
            return lists.pop().unwrap_or(Definition::Rules(rules));
        }
        for list in lists {
            rules.push(Rule::copy(add(&mut self.relations, Relation::new(arity, list)), arity, &sources[0].place));
        }
        Definition::Rules(rules)
    }

    fn rule(&mut self, source: &checked::Rule, head: &checked::Head) -> Rule {
        let counting = self.copies.count_in(source);
        let source = counting.as_ref().unwrap_or(source);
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
    fn body(&mut self, body: &[checked::Literal], rule: &mut Rule) {
        let join = |atom| Condition::Join(atom, Timing::Same);
        for literal in body {
            let condition = match &literal.formula {
                Formula::Atom(atom) => self.atom(atom, literal, rule),
                Formula::Compare(Comparison::Equal, left, right) if takes_apart(left) || takes_apart(right) => {
                    let (first, second) = if right.as_var().is_some() { (right, left) } else { (left, right) };
                    let value = self.matched(first, rule, &literal.place);
                    self.matches(value, second, rule, &literal.place);
                    continue;
                }
                Formula::Member { each, list, index } => self.member([each, list, index], rule, &literal.place),
                Formula::Every { range, each, zone } => self.every(range, zone.as_ref(), each, rule, &literal.place),
                Formula::Compare(how, left, right) => Condition::Compare(*how, self.expr(left), self.expr(right)),
                Formula::Test(test, arguments) => {
                    Condition::Test(*test, arguments.iter().map(|a| self.expr(a)).collect())
                }
                Formula::Between(low, high, value) => {
                    let value = self.expr(value);
                    let var = value.term().and_then(Term::var).unwrap_or_else(|| rule.alias(value, &literal.place));
                    Condition::Between(self.expr(low), self.expr(high), var)
                }
                Formula::Not(body) => Condition::Subtract(self.negated(body, literal, rule)),
                Formula::Aggregate { function, result, value, body } => {
                    join(self.aggregate(*function, *result, value.as_ref(), body, literal, rule))
                }
                Formula::Any(branches) => join(self.union(branches, literal, rule)),
                Formula::Ever(body) => join(self.spread(body, Shift::EVER, literal, rule)),
                Formula::Sometime(direction, window, body) => {
                    join(self.spread(body, sometime(*direction, *window), literal, rule))
                }
                Formula::Throughout(direction, window, body) => {
                    join(self.within(body, offsets(*direction, *window), literal, rule))
                }
                Formula::Bridge { direction, window, held, trigger } => {
                    join(self.bridge(*direction, *window, held, trigger, literal, rule))
                }
            };
            match condition {
                Condition::Join(atom, timing) => rule.join(atom, timing, &literal.place),
                other => rule.require(other, &literal.place),
            }
        }
        for (var, literal) in self.nulls.to_filter(body) {
            rule.require(self.is_not_null(var), &literal.place);
        }
    }

    fn atom(&mut self, atom: &checked::Atom, literal: &checked::Literal, rule: &mut Rule) -> Condition {
        let place = &literal.place;
        let is_projected = atom.arguments.iter().flatten().any(checked::Expr::has_blank);
        let read = match atom.time {
            AtomTime::Episode(..) if is_projected => self.projection(atom, literal, rule),
            _ => self.read(atom, rule, place),
        };
        let read = match (atom.copy, &atom.time) {
            (None, _) => read,
            // An episode is the tuple's, whichever copies hold during it.
            (Some(copy), AtomTime::Episode(..)) => {
                rule.join(self.with_copy(&atom.relation, read.clone(), copy, place), Timing::Same, place);
                read
            }
            (Some(copy), _) => self.with_copy(&atom.relation, read, copy, place),
        };
        let timing = match &atom.time {
            AtomTime::Same | AtomTime::Episode(None, None) => Timing::Same,
            AtomTime::Within(period) => {
                rule.require(Condition::From(self.constant(period.from.into())), place);
                rule.require(Condition::To(self.constant(period.to.into())), place);
                Timing::Same
            }
            AtomTime::At(time) => Timing::At(self.term(time, rule, place)),
            AtomTime::Episode(from, to) => {
                let [from, to] = [from, to].map(|end| end.map(|var| rule.alias(Expr::Term(Term::Var(var)), place)));
                Timing::Episode { from, to, bridge: None }
            }
        };
        Condition::Join(read, timing)
    }

    /// An atom's relation and terms, with no regard to its time.
    fn read(&mut self, atom: &checked::Atom, rule: &mut Rule, place: &Place) -> Atom {
        // Whatever a relation needs comes in a variable, even a constant.
        let query = atom.arguments.first().and_then(Option::as_ref).filter(|_| is_search(&atom.relation));
        let needs = Vec::from_iter(query.map(|query| rule.alias(self.expr(query), place)));
        let term = |argument: &Option<checked::Expr>| match argument {
            None => Term::Any,
            Some(pattern) if pattern.is_pattern() => Term::Var(self.matched(pattern, rule, place)),
            Some(value) => self.term(value, rule, place),
        };
        let matched = atom.arguments[needs.len()..].iter().chain(&atom.statement).map(term);
        let terms = Vec::from_iter(needs.iter().copied().map(Term::Var).chain(matched));
        let id = match atom.statement {
            None => self.ids[&atom.relation],
            Some(_) => *self.statements.entry(atom.relation.clone()).or_insert_with(|| {
                let stored = Stored { tag: Some(Tag::Id), ..Stored::current(atom.relation.clone(), terms.len()) };
                add(&mut self.relations, Relation::new(terms.len(), Definition::Stored(stored)))
            }),
        };
        Atom { relation: RelationRef::Plan(id), terms, needs }
    }

    /// A term for `expr`, with an equality added to `rule` if it takes one.
    fn term(&mut self, expr: &checked::Expr, rule: &mut Rule, place: &Place) -> Term {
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
            checked::Expr::Any => unreachable!("a `_` stands only in a pattern"),
            checked::Expr::Aggregate(_) => unreachable!("an aggregate gives way to its result first"),
            checked::Expr::Param(name) => {
                Constant::Parameter(self.parameters.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.parameters.push(name.clone());
                    self.parameters.len() - 1
                }))
            }
        };
        self.term_for(constant)
    }

    fn constant(&mut self, value: Value) -> Expr {
        self.term_for(Constant::Value(value))
    }

    fn term_for(&mut self, constant: Constant) -> Expr {
        let next = self.constants.len();
        Expr::Term(Term::Constant(*self.constants.entry(constant).or_insert(next)))
    }
}

fn takes_apart(expr: &checked::Expr) -> bool {
    expr.is_pattern() && expr.as_var().is_none()
}

/// The offsets from the current instant that a window covers.
fn offsets(direction: Direction, window: Window) -> (Duration, Duration) {
    match direction {
        Direction::Past => (-window.far, -window.near),
        Direction::Future => (window.near, window.far),
    }
}

/// What holds at one instant makes `past` or `future` hold at the opposite offsets from it.
fn sometime(direction: Direction, window: Window) -> Shift {
    let (low, high) = offsets(direction, window);
    Shift::Spread(-high, -low)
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
