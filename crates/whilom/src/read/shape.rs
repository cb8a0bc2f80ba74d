//! Goals that differ only in their constants, and so share one plan.

use whilom_core::{Name, Value};
use whilom_lang::checked::{AtomTime, Expr, Formula, Rule, Var};

/// A conjunction of atoms, less its constants.
///
/// Nothing else has a shape: evaluating anything else can fail, and the error would point into another goal's text.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Shape(Vec<Token>);

#[derive(PartialEq, Eq, Hash)]
enum Token {
    Atom { relation: Name, episode: Option<(Option<Var>, Option<Var>)>, has_id: bool },
    Any,
    Variable(Var),
    Constant,
    Parameter(Name),
}

impl Shape {
    /// The goal's shape, if it has one, and its constants in order.
    pub fn of(goal: &Rule) -> Option<(Self, Vec<Value>)> {
        let (mut tokens, mut constants) = (Vec::with_capacity(8), Vec::new());
        let mut token = |argument: Option<&Expr>| match argument {
            None => Some(Token::Any),
            Some(Expr::Var(variable)) => Some(Token::Variable(*variable)),
            Some(Expr::Param(name)) => Some(Token::Parameter(name.clone())),
            Some(Expr::Const(value)) => {
                constants.push(value.clone());
                Some(Token::Constant)
            }
            Some(Expr::Now | Expr::Any | Expr::Apply(..) | Expr::Aggregate(_)) => None,
        };
        for column in &goal.heads.first()?.arguments {
            tokens.push(token(Some(column))?);
        }
        for literal in &goal.body {
            let Formula::Atom(atom) = &literal.formula else { return None };
            let episode = match atom.time {
                AtomTime::Same => None,
                AtomTime::Episode(from, to) => Some((from, to)),
                AtomTime::At(_) | AtomTime::Within(_) => return None,
            };
            tokens.push(Token::Atom { relation: atom.relation.clone(), episode, has_id: atom.statement.is_some() });
            for argument in atom.arguments.iter().chain(&atom.statement) {
                tokens.push(token(argument.as_ref())?);
            }
        }
        Some((Self(tokens), constants))
    }
}

/// What gives each parameter of [`Rule::with_parameters_for_constants`] its value.
pub(crate) fn arguments(parameters: &[Name], constants: &[Value]) -> Vec<Expr> {
    let constant = |name: &str| constants.get(name.strip_prefix('#')?.parse::<usize>().ok()?);
    let argument = |name: &Name| constant(name).map_or_else(|| Expr::Param(name.clone()), |c| Expr::Const(c.clone()));
    parameters.iter().map(argument).collect()
}
