//! Finds, in two evaluations, tuples of a recursion among which some facts have all their proofs.
//!
//! Asking the engine about each level of a proof would derive the levels below it again and again.

use std::sync::Arc;

use whilom_core::{Interval, Name, Result, Rows, Value};
use whilom_lang::checked::{Atom, AtomTime, Expr, Formula, Literal, Rule, Var};

use super::ask::Asker;
use super::clause::{Clause, Component, atom, literal, rule, variables};
use super::instants::Offsets;

/// The stored rows that each way may read at its first try, and the factor by which that grows.
const FIRST_ALLOWANCE: usize = 256;
const GROWTH: usize = 4;

/// For each relation of a component, the columns by which its tuples are wanted.
pub(super) type Columns = Vec<Vec<usize>>;

/// The table of the wanted values of a relation's [`Columns`].
pub(super) fn wanted(relation: &Name) -> Name {
    format!("{relation}#wanted").into()
}

/// Makes tables of what is [`wanted`] and, in a recursion, of the tuples that have those values within `window`.
/// `goals` has the facts to prove, by relation.
pub(super) fn tabulate(
    asker: &mut Asker,
    component: &Component,
    goals: &[Vec<Vec<Value>>],
    window: Interval,
) -> Result<Columns> {
    let Some(reach) = component.recursive_reach() else {
        let columns = all_columns(component);
        insert_goals(asker, component, goals, &columns, wanted);
        return Ok(columns);
    };
    let way = |walks| Demand::new(asker, component, walks, reach != Offsets::NONE);
    let (carried, walked) = (way(false), way(true));
    // With no column carried through, the first way is the whole relation, however few rows that reads.
    let is_rival = carried.columns != walked.columns && carried.columns.iter().any(|columns| !columns.is_empty());
    let mut allowed = if is_rival { FIRST_ALLOWANCE } else { usize::MAX };
    loop {
        for way in [&carried, &walked].into_iter().skip(usize::from(!is_rival)) {
            asker.layers.allowance = Some(allowed);
            let result = way.tabulate(asker, component, goals, window);
            if asker.layers.allowance.replace(usize::MAX).is_some() {
                return result.map(|()| way.columns.clone());
            }
            asker.release();
        }
        allowed = allowed.saturating_mul(GROWTH);
    }
}

fn all_columns(component: &Component) -> Columns {
    component.relations.iter().map(|&(_, arity)| (0..arity).collect()).collect()
}

fn insert_goals(
    asker: &mut Asker,
    component: &Component,
    goals: &[Vec<Vec<Value>>],
    columns: &Columns,
    name: fn(&Name) -> Name,
) {
    for (((relation, _), tuples), columns) in component.relations.iter().zip(goals).zip(columns) {
        let key =
            |tuple: &Vec<Value>| (columns.iter().map(|&column| tuple[column].clone()).collect(), Interval::ALWAYS);
        let table = asker.table(columns.len(), tuples.iter().map(key));
        asker.layers.tables.insert(name(relation), table);
    }
}

/// One way to tell which tuples the goals may rest on: by the columns that the recursion carries through unchanged,
/// or by walking back from the goals along the other atoms. Which is the smaller depends on the data.
struct Demand {
    columns: Columns,
    /// The rules of the [`wanted`] relations, by relation.
    rules: Vec<Vec<Arc<Rule>>>,
}

impl Demand {
    fn new(asker: &Asker, component: &Component, walks: bool, moves_in_time: bool) -> Self {
        let mut columns = all_columns(component);
        loop {
            let (before, mut rules) = (columns.clone(), vec![Vec::new(); columns.len()]);
            for clause in &component.clauses {
                let mut reads = Vec::new();
                let guides = Guides { asker, component, moves_in_time };
                guides.gather(&clause.rule.body, &mut Vec::new(), &mut reads);
                for (relation, read, guides) in reads {
                    let own = component.position(&clause.head().relation).map_or(&[][..], |at| &before[at]);
                    let (body, bound) = walk(clause, own, read, if walks { guides } else { Vec::new() });
                    columns[relation].retain(|&column| is_known(&read.arguments[column], &bound));
                    let key = columns[relation].iter().filter_map(|&column| read.arguments[column].clone()).collect();
                    rules[relation].push(Arc::new(rule(&wanted(&read.relation), key, body, &clause.rule.place)));
                }
            }
            if columns == before {
                return Self { columns, rules };
            }
        }
    }

    fn tabulate(
        &self,
        asker: &mut Asker,
        component: &Component,
        goals: &[Vec<Vec<Value>>],
        window: Interval,
    ) -> Result<()> {
        let seed = |relation: &Name| Name::from(format!("{relation}#goal"));
        insert_goals(asker, component, goals, &self.columns, seed);
        let (mut wants, mut restricted) = (Vec::new(), Vec::new());
        for (((name, arity), columns), rules) in component.relations.iter().zip(&self.columns).zip(&self.rules) {
            let key = variables(&Vec::from_iter(0..columns.len()));
            let start = rule(&wanted(name), key.clone(), vec![atom(&seed(name), key, &asker.place)], &asker.place);
            wants.push((wanted(name), columns.len(), [vec![Arc::new(start)], rules.clone()].concat()));
            restricted.push((name.clone(), *arity, Vec::new()));
        }
        for clause in &component.clauses {
            let Some(at) = component.position(&clause.head().relation) else { continue };
            let mut own = clause.rule.clone();
            if !own.body.is_empty() {
                let body = clause.restricted_body(&wanted(&clause.head().relation), &self.columns[at]);
                own = Rule { heads: own.heads, ..rule(&clause.head().relation, Vec::new(), body, &own.place) };
            }
            restricted[at].2.push(Arc::new(own));
        }
        derive(asker, wants, window, false)?;
        derive(asker, restricted, window, true)
    }
}

fn is_known(argument: &Option<Expr>, bound: &[Var]) -> bool {
    match argument {
        None | Some(Expr::Apply(..)) => false,
        Some(known) => known.as_var().is_none_or(|var| bound.contains(&var)),
    }
}

/// A body that leads from the wanted `columns` of a clause's head, along `guides`, towards the variables of `read`;
/// and the variables that it binds.
fn walk(clause: &Clause, columns: &[usize], read: &Atom, mut guides: Vec<Literal>) -> (Vec<Literal>, Vec<Var>) {
    let head = clause.head();
    let arguments = columns.iter().map(|&column| plain(&head.arguments[column])).collect();
    let start = Atom { relation: wanted(&head.relation), arguments, statement: None, time: AtomTime::Same };
    let mut body = vec![literal(start, &clause.rule.place)];
    let mut bound = body[0].shares.clone();
    while read.arguments.iter().flatten().filter_map(Expr::as_var).any(|var| !bound.contains(&var))
        && let Some(next) = guides.iter().position(|guide| guide.shares.iter().any(|var| bound.contains(var)))
    {
        bound.extend(&guides[next].shares);
        body.push(guides.remove(next));
    }
    (body, bound)
}

/// Keys never pass through arithmetic, which could make them endless where the rules are not.
fn plain(argument: &Expr) -> Option<Expr> {
    (!matches!(argument, Expr::Apply(..))).then(|| argument.clone())
}

/// Finds the atoms of other relations that must hold wherever a recursive atom is of use.
struct Guides<'g> {
    asker: &'g Asker<'g>,
    component: &'g Component,
    /// Whether the recursion reads other instants than it concludes, so that a guide may hold at any.
    moves_in_time: bool,
}

impl Guides<'_> {
    /// Lists each recursive atom with its relation and its guides.
    fn gather<'l>(
        &self,
        body: &'l [Literal],
        around: &mut Vec<Literal>,
        reads: &mut Vec<(usize, &'l Atom, Vec<Literal>)>,
    ) {
        let outer = around.len();
        self.add_guides(body, around);
        for literal in body {
            reads.extend(self.component.member(literal).map(|(relation, read)| (relation, read, around.clone())));
            for inner in literal.formula.bodies() {
                self.gather(inner, around, reads);
            }
        }
        around.truncate(outer);
    }

    fn add_guides(&self, body: &[Literal], guides: &mut Vec<Literal>) {
        for each in body.iter().filter(|literal| self.component.member(literal).is_none()) {
            match &each.formula {
                Formula::Atom(atom) => guides.extend(self.guide(atom, each)),
                Formula::Ever(inner) | Formula::Sometime(_, _, inner) | Formula::Bridge { trigger: inner, .. }
                    if self.moves_in_time =>
                {
                    self.add_guides(inner, guides);
                }
                _ => {}
            }
        }
    }

    fn guide(&self, atom: &Atom, source: &Literal) -> Option<Literal> {
        let arguments = atom.arguments.iter().map(|argument| argument.as_ref().and_then(plain)).collect();
        let statement = atom.statement.as_ref().map(|_| None);
        let guide = literal(
            Atom { relation: atom.relation.clone(), arguments, statement, time: AtomTime::Same },
            &source.place,
        );
        if !self.moves_in_time {
            return (!matches!(atom.time, AtomTime::At(_))).then_some(guide);
        }
        // What rules conclude may have no answer over the whole timeline.
        let is_listed = self.asker.layers.state.rules.rules(&atom.relation).all(|rule| rule.body.is_empty());
        is_listed.then(|| Literal { formula: Formula::Ever(vec![guide.clone()]), ..guide })
    }
}

/// Derives relations, each given by its name, arity and rules, in one evaluation, and makes tables of them.
fn derive(
    asker: &mut Asker,
    relations: Vec<(Name, usize, Vec<Arc<Rule>>)>,
    window: Interval,
    keeps_time: bool,
) -> Result<()> {
    let (all, place) = (Name::from("#all"), asker.place.clone());
    let width = relations.iter().map(|relation| relation.1).max().unwrap_or(0);
    let mut tagged = Vec::new();
    for ((name, arity, rules), tag) in relations.iter().zip(0u32..) {
        let columns = variables(&Vec::from_iter(0..*arity));
        let mut padded = columns.clone();
        padded.resize(width + 1, Expr::Const(tag.into()));
        tagged.push(Arc::new(rule(&all, padded, vec![atom(name, columns, &place)], &place)));
        asker.layers.rules.insert(name.clone(), rules.clone());
    }
    asker.layers.rules.insert(all.clone(), tagged);
    let columns = variables(&Vec::from_iter(0..=width));
    let outcome = asker.evaluate(&rule(&all, columns.clone(), vec![atom(&all, columns, &place)], &place), window);
    relations.iter().for_each(|(name, ..)| drop(asker.layers.rules.remove(name)));
    let rows = outcome?.rows();
    asker.hold(rows.bytes())?;
    let mut tables: Vec<_> = relations.iter().map(|relation| Rows::new(relation.1, false)).collect();
    for row in 0..rows.len {
        // A small integer is its own code.
        let table = &mut tables[rows.columns[width][row] as usize];
        table.push(rows.tuple(row), if keeps_time { rows.span(row) } else { Interval::ALWAYS });
    }
    asker.layers.tables.extend(relations.into_iter().zip(tables).map(|((name, ..), table)| (name, Arc::new(table))));
    Ok(())
}
