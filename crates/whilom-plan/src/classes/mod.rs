//! Keeps a closure as classes of nodes that lead to each other, and lets its readers work on those.
//!
//! A cycle of 100,000 nodes has ten billion paths, but one class. With `class(Node, Class)` from the engine, and
//! `reach` as the closure of the links between classes, the closure is
//!
//! ```text
//! path(X, Y) :- class(X, C), reach(C, D), class(Y, D).
//! ```
//!
//! That body takes the place of each atom that reads `path`, and so the pairs need never be listed. A symmetric and
//! transitive relation is the case in which no link leads out of a class.
//!
//! Classes take a look at every link, which a goal with a short walk must not pay for. So a plan only notes its
//! closures. The engine asks for the condensed plan once one of them turns out to be costly.

mod aggregates;
mod find;
mod readers;
mod sides;
mod turn;

use foldhash::HashMap;
use whilom_core::Place;

use crate::plan::Plan;
use crate::relation::{Constant, Definition, Relation, add, recursive_input};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, first_vars, pick};
use crate::strata::reached;

/// A linear recursion in which one column, or either of two, moves along the links of a graph.
#[derive(Clone, Debug)]
pub struct Closure {
    relation: RelationId,
    /// The relation `(Keys…, From, To)`.
    pub links: RelationId,
    /// The relation `(Keys…, Node, Class)`.
    pub classes: RelationId,
    /// The carried columns that the links depend on. Each of their values has a graph of its own.
    keys: Vec<usize>,
    shape: Shape,
    /// The rules that do not recurse.
    base: Vec<Rule>,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// The pairs that one or more links lead between. Both ends can be replaced by their classes.
    Paths {
        ends: [usize; 2],
        /// If the base has only loops, the column whose node must be in one.
        start: Option<usize>,
        /// Whether the recursion has `X != Z`, so that only the base pairs a node with itself.
        is_guarded: bool,
    },
    /// Any base, from which this column moves on. Only it can be replaced by its class.
    Walk { moving: usize },
}

impl Plan {
    /// The same plan with some of its [`Plan::closures`] kept as classes. Each relation keeps its id and its tuples,
    /// and each failure its site.
    ///
    /// If the goal `may_be_counted`, and that spares listing pairs, the new goal is another relation: its one value is
    /// the number of tuples at each instant.
    pub fn condensed(&self, chosen: &[usize], may_be_counted: bool) -> Self {
        let mut rewrite = Rewrite::of(self, chosen);
        let goal = may_be_counted.then(|| rewrite.count_of(self.goal)).flatten().unwrap_or(self.goal);
        let mut plan = Self::assemble(rewrite.relations, goal, rewrite.constants, self.parameters.clone());
        plan.closures.clone_from(&self.closures);
        plan
    }

    /// Whether the goal asks of a closure only which nodes lie on a cycle together. Classes then leave no recursion to
    /// run, and so help even where there is no cycle.
    pub fn asks_only_for_cycles(&self, closure: usize) -> bool {
        let rewrite = Rewrite::of(self, &[closure]);
        rewrite.reaches.first().is_some_and(|&(reach, _)| !reached(&rewrite.relations, self.goal)[reach])
    }
}

#[derive(Default)]
struct Rewrite {
    relations: Vec<Relation>,
    constants: Vec<Constant>,
    /// For each relation that has one plain rule and reads classes, that rule, loose and with its class atoms in view.
    expanded: HashMap<RelationId, Rule>,
    classes: Vec<RelationId>,
    /// Each closure of the links between classes, with the relation of those links.
    reaches: Vec<(RelationId, RelationId)>,
    /// The relations of the pairs `(X, X)` that a guard leaves out.
    holes: Vec<RelationId>,
}

impl Rewrite {
    fn of(plan: &Plan, chosen: &[usize]) -> Self {
        let (relations, constants) = (plan.relations.clone(), plan.constants.clone());
        let mut rewrite = Self { relations, constants, ..Self::default() };
        for stratum in &plan.strata {
            let mut closures = chosen.iter().map(|&at| &plan.closures[at]);
            if let Some(closure) = closures.find(|closure| stratum.contains(&closure.relation)) {
                rewrite.closure(closure);
                continue;
            }
            for &id in stratum {
                let rules = plan.relations[id].rules();
                let mut atoms = rules.iter().flat_map(Rule::atoms);
                let is_recursive = atoms.any(|atom| recursive_input(&plan.relations, id, atom).is_some());
                match rules {
                    [] => rewrite.aggregate(id),
                    _ => rewrite.define(id, rules, is_recursive),
                }
            }
        }
        rewrite
    }

    /// Defines a closure by its classes.
    fn closure(&mut self, closure: &Closure) {
        let Closure { relation, links, classes, ref keys, shape, .. } = *closure;
        let (arity, place) = (self.relations[relation].arity, &closure.base[0].place);
        let (tuple, [c, d, e]) = (first_vars(arity), [0, 1, 2].map(|offset| Term::Var(arity + offset)));
        let with = |column: usize, term: Term| [&tuple[..column], &[term], &tuple[column + 1..]].concat();
        let keyed =
            |relation, first: Term, second: Term| (relation, [pick(&tuple, keys), vec![first, second]].concat());
        let rule = |head: Vec<Term>, body: Vec<(RelationId, Vec<Term>)>| joining(head, body, arity + 4, place);
        self.classes.push(classes);

        let base = add(&mut self.relations, Relation::of_rules(arity, Vec::new()));
        self.define(base, &closure.base, false);
        let [from, to] = [e, Term::Var(arity + 3)];
        let step = rule(vec![c, d], vec![keyed(links, from, to), keyed(classes, from, c), keyed(classes, to, d)]);
        let step = add(&mut self.relations, Relation::of_rules(2, vec![step]));
        let reach = self.relations.len();
        let view = match shape {
            Shape::Walk { moving } => {
                let first = rule(with(moving, c), vec![(base, tuple.clone()), keyed(classes, tuple[moving], c)]);
                let next = rule(with(moving, d), vec![(reach, with(moving, c)), (step, vec![c, d])]);
                self.relations.push(Relation::of_rules(arity, vec![first, next]));
                rule(tuple.clone(), vec![(reach, with(moving, d)), keyed(classes, tuple[moving], d)])
            }
            Shape::Paths { ends: [from, to], start, is_guarded } => {
                let next = rule(vec![c, e], vec![(reach, vec![c, d]), (step, vec![d, e])]);
                self.relations.push(Relation::of_rules(2, vec![Rule::copy(step, 2, place), next]));
                self.reaches.push((reach, step));
                let mut body = vec![keyed(classes, tuple[from], c), (reach, vec![c, d]), keyed(classes, tuple[to], d)];
                body.extend(start.map(|start| (base, with(from + to - start, Term::Any))));
                let mut view = rule(tuple.clone(), body);
                if is_guarded {
                    let mut hole = rule(with(to, tuple[from]), vec![keyed(classes, tuple[from], Term::Any)]);
                    hole.require_hidden(Condition::Subtract(Atom::new(RelationRef::Plan(base), hole.head.clone())));
                    let hole = add(&mut self.relations, Relation::of_rules(arity, vec![hole]));
                    view.require_hidden(Condition::Subtract(Atom::new(RelationRef::Plan(hole), tuple.clone())));
                    self.holes.push(hole);
                }
                view
            }
        };
        self.relations[relation].definition = Definition::Rules(vec![view.clone()]);
        self.expanded.insert(relation, view);
    }
}

/// A rule that only joins.
fn joining(head: Vec<Term>, body: Vec<(RelationId, Vec<Term>)>, variables: usize, place: &Place) -> Rule {
    let mut rule = Rule { head, ..Rule::empty(variables, place) };
    body.into_iter().for_each(|(id, terms)| rule.join_hidden(RelationRef::Plan(id), terms));
    rule
}
