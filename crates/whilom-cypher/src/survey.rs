//! Questions about Cypher's syntax tree, whose answers choose between translations.

use std::collections::BTreeMap;

use open_cypher::ast::visit::{self, Visitor};
use open_cypher::ast::{
    BinaryOperator, Clause, ClauseKind, Expr, ExprKind, FunctionInvocation, Name, Node, PathFactor, PathFactorKind,
    PatternPart, ProjectionClause, ProjectionItemKind, QualifiedName, SetQuantifier,
};

/// What a query or an expression mentions.
#[derive(Default)]
pub struct Survey<'q> {
    /// How often each variable is named, other than as `length(p)`.
    pub mentions: BTreeMap<&'q str, usize>,
    /// The variables that stand as `length(p)`.
    pub measured: Vec<&'q str>,
    /// Whether it has `WITH *` or `RETURN *`, which name every variable.
    pub has_star: bool,
    /// Whether it has anything whose result differs between `2` and `2.0`.
    pub tells_floats: bool,
    /// Whether it computes anything that can fail.
    pub may_fail: bool,
    pub divides: bool,
    /// Its outermost aggregates, but for those of subqueries.
    pub aggregates: Vec<(&'q Expr, &'q FunctionInvocation)>,
    is_enclosed: bool,
}

impl<'q> Survey<'q> {
    pub fn of(expressions: impl IntoIterator<Item = &'q Expr>) -> Self {
        let mut survey = Self::default();
        expressions.into_iter().for_each(|expression| survey.visit_expr(expression));
        survey
    }

    pub fn names(&self) -> Vec<&'q str> {
        self.mentions.keys().chain(&self.measured).copied().collect()
    }

    /// Whether anything needs the value of a variable that a pattern binds.
    pub fn needs_whole(&self, name: &str) -> bool {
        self.has_star || self.mentions.get(name).is_some_and(|count| *count > 1)
    }

    pub fn note_variable_of(&mut self, factor: &'q PathFactor) {
        match &factor.kind {
            PathFactorKind::Node(pattern) => self.note(pattern.variable.as_ref()),
            PathFactorKind::Relationship(pattern) => self.note(pattern.variable.as_ref()),
            _ => {}
        }
    }

    fn note(&mut self, name: Option<&'q Name>) {
        name.into_iter().for_each(|name| *self.mentions.entry(&name.kind.text).or_default() += 1);
    }
}

impl<'q> Visitor<'q> for Survey<'q> {
    fn visit_clause(&mut self, node: &'q Clause) {
        let items = projection_of(node).into_iter().flat_map(|projection| &projection.items);
        self.has_star |= items.into_iter().any(|item| matches!(item.kind, ProjectionItemKind::Wildcard));
        // The text of a goal may name any variable.
        self.has_star |= matches!(node.kind, ClauseKind::Call(_));
        visit::walk_clause(self, node);
    }

    fn visit_expr(&mut self, node: &'q Expr) {
        use BinaryOperator::*;
        let was_enclosed = self.is_enclosed;
        match &node.kind {
            ExprKind::Variable(name) => self.note(Some(name)),
            ExprKind::Function(call) => {
                let name = name_of(&call.name);
                if let ("length", [Node { kind: ExprKind::Variable(path), .. }]) = (&*name, &call.arguments[..]) {
                    return self.measured.push(&path.kind.text);
                } else if is_aggregate(&name) && !std::mem::replace(&mut self.is_enclosed, true) {
                    self.aggregates.push((node, call));
                }
                self.tells_floats |= name == "tostring" || name == "toboolean";
                self.may_fail = true;
            }
            ExprKind::Binary { operator, .. } => {
                self.tells_floats |= operator.kind == Divide;
                self.divides |= matches!(operator.kind, Divide | Remainder);
                self.may_fail |= matches!(operator.kind, Add | Subtract | Multiply | Divide | Remainder | Power | In);
            }
            ExprKind::Subquery(_) => self.is_enclosed = true,
            ExprKind::Index { .. } | ExprKind::Slice { .. } | ExprKind::Unary { .. } => self.may_fail = true,
            _ => {}
        }
        visit::walk_expr(self, node);
        self.is_enclosed = was_enclosed;
    }

    fn visit_pattern_part(&mut self, node: &'q PatternPart) {
        self.note(node.kind.binding.as_ref());
        visit::walk_pattern_part(self, node);
    }

    fn visit_path_factor(&mut self, node: &'q PathFactor) {
        self.note_variable_of(node);
        visit::walk_path_factor(self, node);
    }
}

/// A function's or a procedure's name, in lower case.
pub fn name_of(name: &QualifiedName) -> String {
    Vec::from_iter(name.parts.iter().map(|part| part.kind.text.to_lowercase())).join(".")
}

pub fn is_aggregate(name: &str) -> bool {
    matches!(name, "count" | "sum" | "avg" | "min" | "max" | "collect" | "median")
}

pub fn is_distinct(quantifier: &Option<Node<SetQuantifier>>) -> bool {
    quantifier.as_ref().is_some_and(|quantifier| quantifier.kind == SetQuantifier::Distinct)
}

/// Whether an aggregate is the same however often each row comes.
pub fn ignores_repeats(call: &FunctionInvocation) -> bool {
    is_distinct(&call.quantifier) || matches!(&*name_of(&call.name), "min" | "max")
}

fn projection_of(clause: &Clause) -> Option<&ProjectionClause> {
    match &clause.kind {
        ClauseKind::With(with) => Some(&with.projection),
        ClauseKind::Return(last) => Some(&last.projection),
        _ => None,
    }
}

/// Whether the result of these clauses depends on how often each row enters them. `at_end` says so of what follows.
pub fn counts_rows(clauses: &[Clause], at_end: bool) -> bool {
    for projection in clauses.iter().filter_map(projection_of) {
        let survey = Survey::of(projection.items.iter().filter_map(|item| match &item.kind {
            ProjectionItemKind::Expression { expression, .. } => Some(expression),
            _ => None,
        }));
        if !survey.aggregates.is_empty() || is_distinct(&projection.quantifier) {
            return !survey.aggregates.iter().all(|(_, call)| ignores_repeats(call));
        } else if projection.skip.is_some() || projection.offset.is_some() || projection.limit.is_some() {
            return true;
        }
    }
    at_end
}

/// An expression without the parentheses around it.
pub fn bare(mut expression: &Expr) -> &Expr {
    while let ExprKind::Parenthesized(inner) = &expression.kind {
        expression = inner;
    }
    expression
}

/// The conditions that `AND` joins.
pub fn conjuncts(expression: &Expr) -> Vec<&Expr> {
    match &bare(expression).kind {
        ExprKind::Binary { left, operator, right } if operator.kind == BinaryOperator::And => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        _ => vec![bare(expression)],
    }
}
