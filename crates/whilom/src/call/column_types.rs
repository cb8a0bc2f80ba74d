//! The types of a goal's columns, as the relations and rules that it reads show them.
//!
//! They are for an answer that has no value to show a type. No evaluation rests on them.

use foldhash::HashMap;
use whilom_core::{Comparison, Dictionary, Function, Name, Rows, Type};
use whilom_lang::checked::{Aggregation, AtomTime, Expr, Formula, Literal, Rule};

use super::past;
use super::state::State;

/// Behind more rules than this a type counts as unknown, which bounds the recursion.
const MOST_DEPTH: usize = 32;

/// The type of each of a goal's columns, where all its values must have one.
pub(crate) fn of_goal(goal: &Rule, state: State, dictionary: &Dictionary) -> Vec<Option<Type>> {
    let mut types = Types { state, dictionary, relations: HashMap::default(), depth: 0 };
    let variables = types.of_variables(goal);
    let columns = goal.heads.iter().flat_map(|head| &head.arguments);
    columns.map(|column| of_expression(column, &variables).filter(|&kind| kind != Type::Null)).collect()
}

/// What values may stand in a place: those of one type, only `null` or none at all ([`Type::Null`]), or any (`None`).
type Known = Option<Type>;

const NOTHING: Known = Some(Type::Null);

/// What may come from one place or the other.
fn either(a: Known, b: Known) -> Known {
    match (a, b) {
        (NOTHING, other) | (other, NOTHING) => other,
        _ => a.filter(|_| a == b),
    }
}

/// Notes that a variable stands in one more place.
fn narrow(variable: &mut Known, known: Known) {
    if variable.is_none() || (*variable == NOTHING && known.is_some()) {
        *variable = known;
    }
}

struct Types<'a> {
    state: State<'a>,
    dictionary: &'a Dictionary,
    /// While a relation's own rules are looked at, it has only what its statements give.
    relations: HashMap<Name, Vec<Known>>,
    depth: usize,
}

impl Types<'_> {
    fn of_relation(&mut self, name: &Name, arity: usize) -> Vec<Known> {
        if let Some(known) = self.relations.get(name) {
            return known.clone();
        }
        let mut columns = match (self.state.tables.get(name), past::relation(self.state.view, name)) {
            _ if self.depth == MOST_DEPTH => return vec![None; arity],
            // A diff may span an alteration, and so name the relation as it is on the other side.
            (None, Ok(Some(stored))) if stored.arity() != arity => vec![None; arity],
            (_, Ok(Some(stored))) if stored.declared || !self.state.tables.contains_key(name) => {
                stored.columns.iter().map(|column| column.kind).collect()
            }
            (Some(rows), _) => self.of_table(rows),
            _ => vec![NOTHING; arity],
        };
        self.relations.insert(name.clone(), columns.clone());
        self.depth += 1;
        for rule in self.state.rules.rules(name) {
            let variables = self.of_variables(rule);
            for head in rule.heads.iter().filter(|head| head.relation == *name) {
                for (column, argument) in columns.iter_mut().zip(&head.arguments) {
                    *column = either(*column, of_expression(argument, &variables));
                }
            }
        }
        self.depth -= 1;
        self.relations.insert(name.clone(), columns.clone());
        columns
    }

    fn of_table(&self, rows: &Rows) -> Vec<Known> {
        let kind = |&code| Some(self.dictionary.kind(code));
        rows.columns.iter().map(|codes| codes.iter().map(kind).fold(NOTHING, either)).collect()
    }

    fn of_variables(&mut self, rule: &Rule) -> Vec<Known> {
        let mut variables = vec![None; rule.variables.len()];
        self.bind(&rule.body, &mut variables);
        variables
    }

    /// Notes what a body says of its variables.
    fn bind(&mut self, body: &[Literal], variables: &mut Vec<Known>) {
        for Literal { formula, .. } in body {
            let found: Vec<(Option<usize>, Known)> = match formula {
                Formula::Atom(atom) => {
                    let columns = self.of_relation(&atom.relation, atom.arguments.len());
                    let own =
                        atom.arguments.iter().zip(columns).chain(atom.statement.iter().zip([Some(Type::Statement)]));
                    let ends = if let AtomTime::Episode(from, to) = atom.time { [from, to] } else { [None; 2] };
                    let own = own.map(|(argument, known)| (argument.as_ref().and_then(Expr::as_var), known));
                    own.chain(ends.map(|end| (end, Some(Type::Time)))).collect()
                }
                Formula::Compare(Comparison::Equal, left, right) => [(left, right), (right, left)]
                    .map(|(own, other)| (own.as_var(), of_expression(other, variables)))
                    .into(),
                Formula::Between(low, _, each) => vec![(each.as_var(), of_expression(low, variables))],
                Formula::Every { each, .. } => vec![(each.as_var(), Some(Type::Time))],
                Formula::Member { index, .. } => vec![(index.as_var(), Some(Type::Number))],
                Formula::Aggregate { function: Aggregation::Count, result, .. } => {
                    vec![(Some(*result), Some(Type::Number))]
                }
                Formula::Aggregate { function, result, .. } if function.gives_list() => {
                    vec![(Some(*result), Some(Type::List))]
                }
                Formula::Aggregate { result, value, body, .. } => {
                    self.bind(body, variables);
                    vec![(Some(*result), value.as_ref().and_then(|value| of_expression(value, variables)))]
                }
                Formula::Any(branches) => {
                    let mut each = vec![variables.clone(); branches.len()];
                    branches.iter().zip(&mut each).for_each(|(branch, own)| self.bind(branch, own));
                    let of_any = |variable: usize| each.iter().map(|own| own[variable]).fold(NOTHING, either);
                    (0..variables.len()).map(|variable| (Some(variable), of_any(variable))).collect()
                }
                Formula::Compare(..) | Formula::Test(..) | Formula::Not(_) => continue,
                _ => {
                    formula.bodies().for_each(|inner| self.bind(inner, variables));
                    continue;
                }
            };
            for (variable, known) in found {
                variable.into_iter().for_each(|variable| narrow(&mut variables[variable], known));
            }
        }
    }
}

fn of_expression(expression: &Expr, variables: &[Known]) -> Known {
    use Function::*;
    let (function, arguments) = match expression {
        Expr::Var(variable) => return variables[*variable],
        Expr::Const(value) => return Some(value.kind()),
        Expr::Now => return Some(Type::Time),
        Expr::Param(_) | Expr::Any => return None,
        Expr::Aggregate(own) if own.function == Aggregation::Count => return Some(Type::Number),
        Expr::Aggregate(own) => return of_expression(own.value.as_ref()?, variables),
        Expr::Apply(function, arguments) => (function, arguments),
    };
    let kinds = Vec::from_iter(arguments.iter().map(|argument| of_expression(argument, variables)));
    let has = |kind| kinds.contains(&Some(kind));
    Some(match function {
        Coalesce => return kinds.into_iter().fold(NOTHING, either),
        Min | Max | Concat | Modulo | Negate | Abs => return kinds.into_iter().flatten().min(),
        Add | Subtract | Multiply | Divide if has(Type::Null) => Type::Null,
        Add | Subtract if has(Type::Number) => Type::Number,
        Add | Subtract | Multiply | Divide => match (function, kinds[0]?, kinds[1]?) {
            (Subtract, Type::Time, Type::Time) => Type::Duration,
            (Divide, Type::Duration, Type::Duration) => Type::Number,
            (_, a, b) => [Type::Time, Type::Duration].into_iter().find(|&kind| kind == a || kind == b).unwrap_or(a),
        },
        _ => return function.result_type(),
    })
}
