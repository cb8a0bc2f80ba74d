//! Lowers a recursion through aggregates in heads to relations that have a [`Selection`].

use foldhash::HashMap;
use whilom_core::{Name, Value};
use whilom_lang::aggregates::{HeadAggregate, Recursion};
use whilom_lang::checked;

use super::{Lowering, Rulebook};
use crate::relation::{Definition, Relation, add};
use crate::rule::{RelationId, RelationRef, Rule, Term, first_vars, terms_of};
use crate::selection::{Node, Selection};

/// Relations of the user's, each with its rules.
type Component<'r> = [(&'r Name, Vec<&'r checked::Rule>)];

impl Lowering {
    /// Defines all the relations of one recursion.
    pub(super) fn select(&mut self, component: &Component, rulebook: &dyn Rulebook) {
        let recursion = Recursion::new(component).unwrap_or_else(|_| unreachable!("only checked rules are planned"));
        if recursion.has_totals {
            self.totals(component, &recursion, rulebook);
        } else {
            self.extremes(component, &recursion, rulebook);
        }
    }

    /// Each relation with a `min` or `max` gets a second, which the recursion reads in its place:
    ///
    /// ```text
    /// dist#offers(Y, Cause, D + Km) :- dist#offers(X, Cause, D), leg(X, Y, Km).
    /// dist(Y, D) :- dist#offers(Y, _, D).
    /// ```
    fn extremes(&mut self, component: &Component, recursion: &Recursion, rulebook: &dyn Rulebook) {
        let (first, mut inner, mut plain) = (self.relations.len(), HashMap::default(), Vec::new());
        for &(name, ref sources) in component {
            let offers =
                sources.iter().flat_map(|rule| heads(name, rule).flat_map(|head| recursion.offers(rule, head)));
            let (id, offers) = (self.ids[name], Vec::from_iter(offers));
            let Some((column, aggregate)) = sources[0].aggregating_head().and_then(checked::Head::extreme) else {
                self.relations[id].definition = self.define(name, &Vec::from_iter(&offers), rulebook);
                plain.push(id);
                continue;
            };
            let arity = self.relations[id].arity;
            let definition = self.all_of(name, arity + 1, &Vec::from_iter(&offers), None);
            let (selection, name) =
                (selection(name, aggregate, arity - 1, recursion.appends), Some(crate::offers_of(name)));
            let own = add(&mut self.relations, Relation { name, selection, ..Relation::new(arity + 1, definition) });
            self.relations[id].definition = Definition::Rules(vec![Rule::copy(id, arity, &sources[0].place)]);
            inner.insert(id, (own, column, arity));
        }
        for id in (first..self.relations.len()).chain(plain).chain(inner.keys().copied()) {
            let Definition::Rules(rules) = &mut self.relations[id].definition else { continue };
            for atom in rules.iter_mut().flat_map(Rule::atoms_mut) {
                let Some(&(own, column, arity)) = atom.relation.id().and_then(|id| inner.get(&id)) else { continue };
                // An atom has one argument more than its relation if it takes a cause.
                atom.terms.resize(arity + 1, Term::Any);
                let value = atom.terms.remove(column);
                atom.terms.push(value);
                atom.relation = RelationRef::Plan(own);
            }
        }
    }

    /// Each aggregate gets a relation of its own. The [skeletons](Recursion::skeleton) of the rules give the groups, and
    /// the edges between them:
    ///
    /// ```text
    /// groups(Sub) :- groups(Part), uses(Part, Sub, Each).
    /// edges(Sub, Part) :- groups(Part), uses(Part, Sub, Each).
    /// total(Sub, Part, N, Each, N * Each) :- need(Part, N), uses(Part, Sub, Each).
    /// need(Sub, N) :- total(Sub, _, _, _, N).
    /// ```
    fn totals(&mut self, component: &Component, recursion: &Recursion, rulebook: &dyn Rulebook) {
        let is_named = component.len() > 1;
        let keys = component.iter().map(|(name, _)| recursion.keys(name).len()).max().unwrap_or(0);
        let width = keys + usize::from(is_named);
        let [groups, edges] =
            [width, 2 * width].map(|arity| add(&mut self.relations, Relation::of_rules(arity, Vec::new())));
        let node = |lowering: &mut Self, name: &Name, columns: &[usize]| {
            let named = is_named.then(|| lowering.constant(Value::from(&**name)).term()).flatten();
            let filling = lowering.constant(Value::Null).term().into_iter().cycle();
            let terms = named.into_iter().chain(terms_of(columns)).chain(filling).take(width).collect();
            Node { terms, groups, edges: RelationRef::Plan(edges) }
        };
        let of_relation = |&(name, _): &(&Name, _)| (self.ids[name], node(self, name, recursion.keys(name)));
        let nodes = HashMap::from_iter(component.iter().map(of_relation));
        let is_recursive =
            |rule: &Rule| rule.atoms().any(|atom| atom.relation.id().is_some_and(|id| nodes.contains_key(&id)));

        let (mut group_rules, mut edge_rules) = (Vec::new(), Vec::new());
        for &(name, ref sources) in component {
            let id = self.ids[name];
            // The node of a tuple that starts with its keys.
            let by_keys = node(self, name, &Vec::from_iter(0..recursion.keys(name).len()));
            let (offers, own) = match sources[0].aggregating_head() {
                Some(head) => (self.total(id, head, sources, &by_keys), &by_keys),
                None => {
                    self.relations[id].definition = self.define(name, sources, rulebook);
                    (id, &nodes[&id])
                }
            };
            self.relations[id].node = Some(nodes[&id].clone().into());
            let base = self.relations[offers].rules().iter().filter(|rule| !is_recursive(rule));
            group_rules.extend(base.map(|rule| Rule { head: own.of(&rule.head), ..rule.clone() }));

            let recursive = sources.iter().filter(|rule| rule.body.iter().any(|own| recursion.is_read_by(own)));
            for skeleton in recursive.flat_map(|rule| heads(name, rule).map(|head| recursion.skeleton(rule, head))) {
                let mut rule = self.rule(&skeleton, &skeleton.heads[0]);
                rule.head = by_keys.of(&rule.head);
                let dependencies = read_groups(&mut rule, &nodes);
                let edge =
                    |dependency: Vec<Term>| Rule { head: [rule.head.clone(), dependency].concat(), ..rule.clone() };
                edge_rules.extend(dependencies.into_iter().map(edge));
                group_rules.push(rule);
            }
        }
        self.relations[groups].definition = Definition::Rules(group_rules);
        self.relations[edges].definition = Definition::Rules(edge_rules);
    }

    /// Defines the relation `id` by one relation for each of its aggregates, and returns one of those.
    fn total(&mut self, id: RelationId, head: &checked::Head, sources: &[&checked::Rule], node: &Node) -> RelationId {
        let (keys, aggregates) = (head.keys().len(), head.aggregates());
        let (mut rule, mut offers) = (Rule::empty(keys + aggregates.len(), &sources[0].place), id);
        for (at, aggregate) in aggregates.into_iter().enumerate() {
            let lacking_value = aggregate.value.is_none().then_some(checked::Expr::Const(Value::Int(1)));
            offers = self.members(sources, Some(at), |member| member.heads[0].arguments.extend(lacking_value.clone()));
            let relation = &mut self.relations[offers];
            (relation.selection, relation.node) =
                (selection(&head.relation, aggregate, keys, false), Some(node.clone().into()));
            let mut terms = first_vars(keys);
            terms.resize(relation.arity - 1, Term::Any);
            terms.push(Term::Var(keys + at));
            rule.join_hidden(RelationRef::Plan(offers), terms);
        }
        self.conclude_results(head, &mut rule);
        self.relations[id].definition = Definition::Rules(vec![rule]);
        offers
    }
}

fn heads<'r>(name: &'r Name, rule: &'r checked::Rule) -> impl Iterator<Item = &'r checked::Head> {
    rule.heads.iter().filter(move |head| head.relation == *name)
}

fn selection(name: &Name, aggregate: &HeadAggregate, keys: usize, appends: bool) -> Option<Box<Selection>> {
    let (name, place) = (name.clone(), aggregate.place.clone());
    Some(Selection { name, function: aggregate.function, keys, appends, place }.into())
}

/// Points each atom of a relation that has a node at the relation of groups, and returns those groups.
fn read_groups(rule: &mut Rule, nodes: &HashMap<RelationId, Node>) -> Vec<Vec<Term>> {
    let (mut variables, mut read) = (rule.variables, Vec::new());
    for atom in rule.atoms_mut() {
        let Some(node) = atom.relation.id().and_then(|id| nodes.get(&id)) else { continue };
        (atom.relation, atom.terms) = (RelationRef::Plan(node.groups), node.of(&atom.terms));
        for blank in atom.terms.iter_mut().filter(|term| **term == Term::Any) {
            (*blank, variables) = (Term::Var(variables), variables + 1);
        }
        read.push(atom.terms.clone());
    }
    rule.variables = variables;
    read
}
