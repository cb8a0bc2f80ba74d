//! The parts of a query's tree.

use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};
use spargebra::term::Variable;
use whilom::Result;

/// A pattern or an expression.
pub(super) enum Node<'t> {
    Pattern(&'t mut GraphPattern),
    Expression(&'t mut Expression),
}

/// The patterns directly inside a pattern, and its own expressions.
pub(super) fn parts(pattern: &mut GraphPattern) -> (Vec<&mut GraphPattern>, Vec<&mut Expression>) {
    match pattern {
        GraphPattern::Bgp { .. } | GraphPattern::Path { .. } | GraphPattern::Values { .. } => Default::default(),
        GraphPattern::Join { left, right }
        | GraphPattern::Lateral { left, right }
        | GraphPattern::Union { left, right }
        | GraphPattern::Minus { left, right } => (vec![left, right], Vec::new()),
        GraphPattern::LeftJoin { left, right, expression } => (vec![left, right], Vec::from_iter(expression)),
        GraphPattern::Filter { inner, expr: expression } | GraphPattern::Extend { inner, expression, .. } => {
            (vec![inner], vec![expression])
        }
        GraphPattern::OrderBy { inner, expression } => (vec![inner], expression.iter_mut().map(key_of).collect()),
        GraphPattern::Group { inner, aggregates, .. } => {
            let arguments = aggregates.iter_mut().filter_map(|(_, aggregate)| match aggregate {
                AggregateExpression::FunctionCall { expr, .. } => Some(expr),
                AggregateExpression::CountSolutions { .. } => None,
            });
            (vec![inner], arguments.collect())
        }
        GraphPattern::Graph { inner, .. }
        | GraphPattern::Service { inner, .. }
        | GraphPattern::Project { inner, .. }
        | GraphPattern::Distinct { inner }
        | GraphPattern::Reduced { inner }
        | GraphPattern::Slice { inner, .. } => (vec![inner], Vec::new()),
    }
}

pub(super) fn key_of(key: &mut OrderExpression) -> &mut Expression {
    let (OrderExpression::Asc(expression) | OrderExpression::Desc(expression)) = key;
    expression
}

/// The expressions directly inside an expression.
pub(super) fn operands(expression: &mut Expression) -> Vec<&mut Expression> {
    use Expression as E;
    match expression {
        E::NamedNode(_) | E::Literal(_) | E::Variable(_) | E::Bound(_) | E::Exists(_) => Vec::new(),
        E::UnaryPlus(only) | E::UnaryMinus(only) | E::Not(only) => vec![only],
        E::Or(a, b) | E::And(a, b) | E::Equal(a, b) | E::SameTerm(a, b) => vec![a, b],
        E::Greater(a, b) | E::GreaterOrEqual(a, b) | E::Less(a, b) | E::LessOrEqual(a, b) => vec![a, b],
        E::Add(a, b) | E::Subtract(a, b) | E::Multiply(a, b) | E::Divide(a, b) => vec![a, b],
        E::If(test, then, otherwise) => vec![test, then, otherwise],
        E::In(item, options) => [&mut **item].into_iter().chain(options).collect(),
        E::Coalesce(all) | E::FunctionCall(_, all) => all.iter_mut().collect(),
    }
}

/// Visits each pattern and expression, after those inside it.
pub(super) fn walk(node: Node, visit: &mut dyn FnMut(Node) -> Result<()>) -> Result<()> {
    match node {
        Node::Pattern(pattern) => {
            let (patterns, expressions) = parts(pattern);
            let inner = patterns.into_iter().map(Node::Pattern).chain(expressions.into_iter().map(Node::Expression));
            inner.into_iter().try_for_each(|part| walk(part, visit))?;
            visit(Node::Pattern(pattern))
        }
        Node::Expression(expression) => {
            if let Expression::Exists(pattern) = expression {
                walk(Node::Pattern(pattern), visit)?;
            }
            operands(expression).into_iter().try_for_each(|operand| walk(Node::Expression(operand), visit))?;
            visit(Node::Expression(expression))
        }
    }
}

/// Whether a pattern, or a part of it, passes a test.
pub(super) fn any(pattern: &mut GraphPattern, test: impl Fn(&Node) -> bool) -> bool {
    let mut is_found = false;
    let mut visit = |node: Node| {
        is_found |= test(&node);
        Ok(())
    };
    walk(Node::Pattern(pattern), &mut visit).is_ok() && is_found
}

/// The variables that a pattern may bind, in the order in which they first appear.
pub(super) fn in_scope(pattern: &GraphPattern) -> Vec<Variable> {
    let (mut variables, mut seen) = (Vec::new(), foldhash::HashSet::default());
    pattern.on_in_scope_variable(|variable| variables.extend(seen.insert(variable).then(|| variable.clone())));
    variables
}

impl Node<'_> {
    /// Whether it names a variable itself, and not only in its parts.
    pub fn names(&self, name: &str) -> bool {
        let is_it = |variable: &Variable| variable.as_str() == name;
        match self {
            Self::Expression(Expression::Variable(variable) | Expression::Bound(variable))
            | Self::Pattern(GraphPattern::Extend { variable, .. }) => is_it(variable),
            Self::Pattern(GraphPattern::Project { variables, .. } | GraphPattern::Group { variables, .. }) => {
                variables.iter().any(is_it)
            }
            Self::Pattern(
                leaf @ (GraphPattern::Bgp { .. } | GraphPattern::Path { .. } | GraphPattern::Values { .. }),
            ) => in_scope(leaf).iter().any(is_it),
            _ => false,
        }
    }
}
