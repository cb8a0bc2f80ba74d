//! The rules of relations that depend on each other, one head at a time, and the parts from which goals are built.

use std::sync::Arc;

use whilom_core::{Comparison, Name, Place};
use whilom_lang::checked::{Atom, AtomTime, Body, Expr, Formula, Head, HeadTime, Literal, Rule, Var};
use whilom_plan::Rulebook;

use super::ask::Asker;
use super::instants::Offsets;

/// After a relation's name: what it holds without its transitive rule.
const BASE: &str = "#base";

/// One way to conclude a relation.
#[derive(Clone)]
pub(super) struct Clause {
    /// It has one head.
    pub rule: Rule,
    /// Whether it only reads the relation's statements, and so is no rule of the user's.
    pub is_stated: bool,
}

impl Clause {
    pub fn head(&self) -> &Head {
        &self.rule.heads[0]
    }

    /// The body, for only those tuples whose `columns` are a row of `table`.
    pub fn restricted_body(&self, table: &Name, columns: &[usize]) -> Body {
        let (place, mut checks) = (&self.rule.place, Vec::new());
        let mut key = |column: usize| match &self.head().arguments[column] {
            computed @ Expr::Apply(..) => {
                let var = self.rule.variables.len() + column;
                let formula = Formula::Compare(Comparison::Equal, Expr::Var(var), computed.clone());
                let shares = variables_in([computed, &Expr::Var(var)]);
                checks.push(Literal { formula, needs: shares.clone(), shares, place: place.clone() });
                Expr::Var(var)
            }
            plain => plain.clone(),
        };
        let keys = atom(table, columns.iter().map(|&column| key(column)).collect(), place);
        [vec![keys], self.rule.body.clone(), checks].concat()
    }
}

/// Relations that depend on each other.
pub(super) struct Component {
    /// Each with its arity.
    pub relations: Vec<(Name, usize)>,
    /// In the order of the text, after those that read statements.
    pub clauses: Vec<Clause>,
}

impl Component {
    /// The component of `relations`. A transitive rule has as many instances as a chain has triples, so it is made
    /// linear: its second link reads a further component, of the other rules.
    pub fn split(asker: &mut Asker, relations: Vec<Name>) -> Vec<Self> {
        let state = asker.layers.state;
        let arity = |name: Name| (name.clone(), state.rules.arity(&name).unwrap_or(0));
        let mut whole = Self { relations: relations.into_iter().map(arity).collect(), clauses: Vec::new() };
        for (name, arity) in whole.relations.iter().filter(|(name, _)| state.is_stored(name)) {
            let columns = variables(&Vec::from_iter(0..*arity));
            let mut stated = atom(name, columns.clone(), &asker.place);
            if let Formula::Atom(atom) = &mut stated.formula {
                atom.statement = Some(None);
            }
            whole.clauses.push(Clause { rule: rule(name, columns, vec![stated], &asker.place), is_stated: true });
        }
        for (name, _) in &whole.relations {
            for rule in state.rules.rules(name) {
                whole.clauses.extend(rule.heads.iter().filter(|head| head.relation == *name).map(|head| Clause {
                    rule: Rule { heads: vec![head.clone()], ..(**rule).clone() },
                    is_stated: false,
                }));
            }
        }
        let base = whole.take_base(asker);
        std::iter::once(whole).chain(base).collect()
    }

    fn take_base(&mut self, asker: &mut Asker) -> Option<Self> {
        let [(name, arity)] = &self.relations[..] else { return None };
        let mut recursive = (0..self.clauses.len()).filter(|&at| self.reach(&self.clauses[at].rule.body).is_some());
        let (Some(at), None) = (recursive.next(), recursive.next()) else { return None };
        let (second, name): (_, Name) = (second_link(&self.clauses[at].rule)?, format!("{name}{BASE}").into());
        let mut base = Self { relations: vec![(name.clone(), *arity)], clauses: self.clauses.clone() };
        base.clauses.remove(at);
        base.clauses.iter_mut().for_each(|clause| clause.rule.heads[0].relation = name.clone());
        asker
            .layers
            .rules
            .insert(name.clone(), base.clauses.iter().map(|clause| Arc::new(clause.rule.clone())).collect());
        if let Formula::Atom(atom) = &mut self.clauses[at].rule.body[second].formula {
            atom.relation = name;
        }
        Some(base)
    }

    /// The position of the relation that a literal is an atom of, if it is one of these and sees conclusions.
    pub fn member<'l>(&self, literal: &'l Literal) -> Option<(usize, &'l Atom)> {
        let Formula::Atom(atom @ Atom { statement: None, .. }) = &literal.formula else { return None };
        Some((self.position(&atom.relation)?, atom))
    }

    pub fn position(&self, relation: &Name) -> Option<usize> {
        self.relations.binary_search_by(|(name, _)| name.cmp(relation)).ok()
    }

    /// How far from its instant a body reads these relations, if it reads them at all.
    pub fn reach(&self, body: &[Literal]) -> Option<Offsets> {
        let mut reach = None;
        for literal in body {
            let mut inner = self.member(literal).map(|_| Offsets::NONE);
            for body in literal.formula.bodies() {
                inner = self.reach(body).into_iter().chain(inner).reduce(Offsets::hull);
            }
            let own = inner.map(|inner| inner.then(Offsets::of(&literal.formula)));
            reach = own.into_iter().chain(reach).reduce(Offsets::hull);
        }
        reach
    }

    /// How far from a conclusion its recursive premises may lie, if there are any.
    pub fn recursive_reach(&self) -> Option<Offsets> {
        let reach = |clause: &Clause| Some(self.reach(&clause.rule.body)?.then(Offsets::of_head(&clause.head().time)));
        self.clauses.iter().filter_map(reach).reduce(Offsets::hull)
    }
}

/// The user's name for a relation.
pub(super) fn plain_name(relation: &Name) -> Name {
    relation.strip_suffix(BASE).map_or_else(|| relation.clone(), Name::from)
}

/// The position of `p(Y, Z)` in `p(X, Z) :- p(X, Y), p(Y, Z)`, whose further columns are the same throughout.
fn second_link(rule: &Rule) -> Option<usize> {
    let ([one, other], [head @ Head { time: HeadTime::Same, .. }]) = (&rule.body[..], &rule.heads[..]) else {
        return None;
    };
    let link = |literal: &Literal| match &literal.formula {
        Formula::Atom(Atom { relation, arguments, statement: None, time: AtomTime::Same })
            if *relation == head.relation =>
        {
            arguments.iter().map(|argument| argument.as_ref()?.as_var()).collect::<Option<Vec<_>>>()
        }
        _ => None,
    };
    let (links, ends) =
        ([link(one)?, link(other)?], head.arguments.iter().map(Expr::as_var).collect::<Option<Vec<_>>>()?);
    let moving: Vec<_> = (0..ends.len()).filter(|&at| links.iter().any(|link| link[at] != ends[at])).collect();
    let &[from, to] = &moving[..] else { return None };
    let is_distinct = |var: Var, times| ends.iter().filter(|&&end| end == var).count() == times;
    (0..2).find(|&at| {
        let (first, second) = (&links[1 - at], &links[at]);
        (first[from], first[to], second[to]) == (ends[from], second[from], ends[to])
            && is_distinct(ends[from], 1)
            && is_distinct(ends[to], 1)
            && is_distinct(first[to], 0)
    })
}

pub(super) fn variables(vars: &[Var]) -> Vec<Expr> {
    vars.iter().copied().map(Expr::Var).collect()
}

fn sorted(mut vars: Vec<Var>) -> Vec<Var> {
    vars.sort_unstable();
    vars.dedup();
    vars
}

pub(super) fn variables_in<'e>(expressions: impl IntoIterator<Item = &'e Expr>) -> Vec<Var> {
    let mut vars = Vec::new();
    expressions.into_iter().for_each(|each| each.for_each_leaf(&mut |leaf| vars.extend(leaf.as_var())));
    sorted(vars)
}

/// The variables that have values once a body has run.
pub(super) fn shared_by(body: &[Literal]) -> Vec<Var> {
    sorted(body.iter().flat_map(|literal| &literal.shares).copied().collect())
}

/// A plain atom.
pub(super) fn atom(relation: &Name, arguments: Vec<Expr>, place: &Place) -> Literal {
    let arguments = arguments.into_iter().map(Some).collect();
    literal(Atom { relation: relation.clone(), arguments, statement: None, time: AtomTime::Same }, place)
}

/// An atom with no suffix, whose expressions need nothing from the literals after it.
pub(super) fn literal(atom: Atom, place: &Place) -> Literal {
    let shares = variables_in(atom.arguments.iter().chain(&atom.statement).flatten());
    Literal { formula: Formula::Atom(atom), needs: Vec::new(), shares, place: place.clone() }
}

/// A rule with room for every variable that it mentions.
pub(super) fn rule(relation: &Name, arguments: Vec<Expr>, body: Body, place: &Place) -> Rule {
    let (mut count, mut bodies) = (0, vec![&body]);
    while let Some(body) = bodies.pop() {
        count = body.iter().filter_map(|literal| literal.shares.last()).fold(count, |count, var| count.max(var + 1));
        bodies.extend(body.iter().flat_map(|literal| literal.formula.bodies()));
    }
    let heads = vec![Head { relation: relation.clone(), arguments, time: HeadTime::Same }];
    Rule { heads, body, variables: vec!["_".into(); count], place: place.clone() }
}
