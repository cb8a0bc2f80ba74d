//! Checks the names, arities and types in one rule.

use whilom_core::{ErrorCode, Function, Name, Place, Type};

use super::Checker;
use super::catalog::KnownRelation;
use crate::checked::{Atom, AtomTime, Expr, Formula, Head, Literal, Rule, Var};
use crate::parameters::Expectation;
use crate::yielding::Yielding;
use crate::{Relation, RuleSet, as_written};

/// The type of an expression, where that is plain without its variables' values.
pub(super) fn type_of(expr: &Expr) -> Option<Type> {
    match expr {
        Expr::Const(value) => Some(value.kind()),
        Expr::Now => Some(Type::Time),
        Expr::Param(name) => name.starts_with('#').then_some(Type::Statement),
        Expr::Var(_) | Expr::Any | Expr::Aggregate(_) => None,
        Expr::Apply(Function::Concat, parts) => {
            parts.iter().find_map(type_of).filter(|kind| matches!(kind, Type::String | Type::List))
        }
        Expr::Apply(function, _) => function.result_type(),
    }
}

/// A column that gives a variable its type.
struct Typed<'a> {
    var: Var,
    kind: Type,
    relation: KnownRelation<'a>,
    place: Place,
}

impl<'a> Checker<'a> {
    /// A rule that sees the relations of `visible`.
    pub(super) fn rule(&mut self, rule: &Rule, visible: &RuleSet) {
        self.body(rule, visible);
        rule.heads.iter().for_each(|head| self.head(rule, head, visible));
    }

    pub(super) fn goal(&mut self, crate::Goal { rule, order, .. }: &crate::Goal, visible: &RuleSet) {
        self.body(rule, visible);
        rule.heads.iter().flat_map(|head| &head.arguments).for_each(|key| self.note(key, &rule.place));
        order.iter().flat_map(|order| &order.limit).for_each(|limit| self.expect(limit, Type::Number, &rule.place));
    }

    pub(super) fn body(&mut self, rule: &Rule, visible: &RuleSet) {
        self.literals(&rule.body, visible);
        if rule.body.len() > 1 {
            self.joins(rule);
        }
    }

    /// Checks the rules that a derivation reaches, where the script goes on to change them or what they read.
    pub(super) fn passing_programs(&mut self, goal: &Rule, rules: &RuleSet) {
        let roots: Vec<_> = goal.reads().into_iter().map(|read| read.atom.relation.clone()).collect();
        for name in rules.reach(&roots, [], |_, read| read.follows_rules()) {
            rules.rules(&name).for_each(|rule| self.rule(rule, rules));
        }
        rules.check_strata(&roots, &mut self.diagnostics);
    }

    fn literals(&mut self, body: &[Literal], visible: &RuleSet) {
        for Literal { formula, place, .. } in body {
            match formula {
                // Its `as of` has been refused.
                Formula::Atom(Atom { as_of: Some(_), .. }) => {}
                Formula::Atom(atom) => self.atom(atom, place, visible),
                _ => formula.expressions().for_each(|expr| self.note(expr, place)),
            }
            for inner in formula.bodies() {
                self.literals(inner, visible);
            }
        }
    }

    fn atom(&mut self, atom: &Atom, place: &Place, visible: &RuleSet) {
        let name = &atom.relation;
        let relation = self.existing(name, atom.arguments.len(), place, visible);
        let typed = relation.as_deref().filter(|relation| self.catalog.has_fixed_types(name, relation));
        for (position, argument) in atom.arguments.iter().enumerate() {
            argument.iter().for_each(|expr| self.column(typed, position, expr, place));
        }
        if let AtomTime::At(instant) = &atom.time {
            self.expect(instant, Type::Time, place);
        }
        let Some(id) = &atom.statement else { return };
        id.iter().for_each(|id| self.expect(id, Type::Statement, place));
        if self.catalog.system(name).is_some() || (relation.is_none() && visible.defines(name)) {
            let message = format!(
                "`as` matches only stored statements, and `{name}` has none: remove it, or read what `{name}` comes from"
            );
            self.diagnostics.warn(place, message);
        }
    }

    /// Checks that a name is known with this arity. Gives the relation, unless only rules know it.
    pub(super) fn existing(
        &mut self,
        name: &Name,
        arity: usize,
        place: &Place,
        visible: &RuleSet,
    ) -> Option<KnownRelation<'a>> {
        let relation = self.catalog.relation(name);
        let Some(expected) = relation.as_ref().map(|relation| relation.columns.len()).or_else(|| visible.arity(name))
        else {
            self.unknown(name, place, visible);
            return None;
        };
        relation.filter(|_| expected == arity).or_else(|| {
            self.arity(name, expected, arity, place);
            None
        })
    }

    /// Whether the two agree; an error if not.
    pub(super) fn arity(&mut self, name: &str, expected: usize, found: usize, place: &Place) -> bool {
        if expected != found {
            let columns = if expected == 1 { "column" } else { "columns" };
            let declared = self.catalog.relation(name).filter(|relation| relation.declared);
            let declaration = declared.map(|relation| format!(" (`{}`)", relation.declaration())).unwrap_or_default();
            let message = if self.catalog.altered.contains(name) {
                let fix = self.catalog.how_to_follow();
                format!("this script gives `{name}` {expected} {columns}{declaration}, and it has {found} here: {fix}")
            } else if Yielding::named(name).is_some_and(|own| own.arity.contains(&found)) {
                format!(
                    "`{name}` has {expected} {columns}{declaration}, and {found} here: the relation hides the built-in of \
                     that name, so rename it if the built-in is meant"
                )
            } else {
                format!(
                    "`{name}` has {expected} {columns}{declaration}, and {found} here: one name has one arity, so give \
                     it {expected}, with `_` for any that a body ignores, or use another name"
                )
            };
            self.diagnostics.error(ErrorCode::Arity, place, message);
        }
        expected == found
    }

    fn head(&mut self, rule: &Rule, head: &Head, visible: &RuleSet) {
        let (name, place) = (&head.relation, &rule.place);
        let relation = self.existing(name, head.arguments.len(), place, visible);
        if relation.as_ref().is_some_and(|relation| !relation.key.is_empty()) {
            let message = format!(
                "`{name}` has a key, so it can have no rules, and no facts but those asserted: give this head another \
                 name, or write it with `assert` (a dry run supposes it)"
            );
            self.diagnostics.error(ErrorCode::Type, place, message);
        }
        let typed = relation.as_deref().filter(|relation| self.catalog.has_fixed_types(name, relation));
        head.arguments.iter().enumerate().for_each(|(position, expr)| self.column(typed, position, expr, place));
        head.time.expressions().for_each(|end| self.expect(end, Type::Time, place));
        if let Some(relation) = typed.filter(|relation| relation.declared) {
            self.refuse_nulls(relation, &head.arguments, place);
            self.head_variables(rule, relation, head.arguments.iter().enumerate());
        }
    }

    /// Reports each constant `null` among a fact's `arguments` that its column refuses.
    pub(super) fn refuse_nulls(&mut self, relation: &Relation, arguments: &[Expr], place: &Place) {
        for (position, _) in arguments.iter().enumerate().filter(|(_, expr)| type_of(expr) == Some(Type::Null)) {
            self.diagnostics.take(relation.check_written(position, Type::Null), place);
        }
    }

    /// Checks a declared head's variables against the declared columns that bind them.
    pub(super) fn head_variables<'e>(
        &mut self,
        rule: &Rule,
        head: &Relation,
        columns: impl Iterator<Item = (usize, &'e Expr)>,
    ) {
        let typed = self.typed_variables(&rule.body);
        for (position, expr) in columns {
            let source = typed.iter().find(|typed| Some(typed.var) == expr.as_var() && typed.relation.declared);
            if let Some(Typed { var, kind, relation, .. }) = source
                && let Err(mut error) = head.check_type(position, *kind)
            {
                error.message.insert_str(
                    0,
                    &format!("`{}` comes from `{}`: ", rule.variables[*var], as_written(&relation.name)),
                );
                self.diagnostics.push(error.at(&rule.place));
            }
        }
    }

    /// A join of columns of two types finds nothing, whatever the data.
    fn joins(&mut self, rule: &Rule) {
        let mut typed = self.typed_variables(&rule.body);
        typed.sort_by_key(|typed| typed.var);
        for [a, b] in typed.array_windows().filter(|[a, b]| a.var == b.var && a.kind != b.kind) {
            let message = format!(
                "`{}` is a {} in `{}` and a {} in `{}`, so the two never match: convert one with `number`, `string` or \
                 `time`, or check the order of the columns",
                rule.variables[a.var],
                a.kind,
                as_written(&a.relation.name),
                b.kind,
                as_written(&b.relation.name)
            );
            if a.relation.declared && b.relation.declared {
                self.diagnostics.error(ErrorCode::Type, &b.place, message);
            } else {
                self.diagnostics.warn(&b.place, message);
            }
        }
    }

    /// Each column of a fixed type that a variable is bound to whenever the body holds.
    fn typed_variables(&self, body: &[Literal]) -> Vec<Typed<'a>> {
        let mut typed = Vec::new();
        let mut pending: Vec<_> = body.iter().rev().collect();
        while let Some(Literal { formula, place, .. }) = pending.pop() {
            match formula {
                Formula::Ever(inner)
                | Formula::Sometime(_, _, inner)
                | Formula::Throughout(_, _, inner)
                | Formula::Bridge { trigger: inner, .. } => pending.extend(inner.iter().rev()),
                Formula::Atom(atom) => {
                    let fits = |relation: &KnownRelation<'_>| {
                        self.catalog.has_fixed_types(&atom.relation, relation)
                            && relation.columns.len() == atom.arguments.len()
                    };
                    let Some(relation) = self.catalog.relation(&atom.relation).filter(fits) else { continue };
                    typed.extend(atom.arguments.iter().zip(&relation.columns).filter_map(|(argument, column)| {
                        let (var, kind) = (argument.as_ref()?.as_var()?, column.kind?);
                        Some(Typed { var, kind, relation: relation.clone(), place: place.clone() })
                    }));
                }
                _ => {}
            }
        }
        typed
    }

    /// An expression in a column of `relation`, if that fixes types.
    pub(super) fn column(&mut self, relation: Option<&Relation>, position: usize, expr: &Expr, place: &Place) {
        self.note(expr, place);
        match (relation.filter(|relation| relation.columns[position].kind.is_some()), type_of(expr), expr) {
            (Some(relation), Some(kind), _) => _ = self.diagnostics.take(relation.check_type(position, kind), place),
            (Some(relation), None, Expr::Param(name)) => {
                self.parameters.push(name, place.clone(), Expectation::Column(relation.clone(), position));
            }
            _ => {}
        }
    }

    /// An expression in a place that takes one type.
    pub(super) fn expect(&mut self, expr: &Expr, expected: Type, place: &Place) {
        self.note(expr, place);
        match (type_of(expr), expr) {
            (Some(found), _) if found != expected => {
                let fix =
                    if expected == Type::Time { "convert it with `time(…)`" } else { "write an id such as `#42`" };
                self.diagnostics.error(
                    ErrorCode::Type,
                    place,
                    format!("this has a {found} where a {expected} belongs: {fix}"),
                );
            }
            (None, Expr::Param(name)) => self.parameters.push(name, place.clone(), Expectation::Exactly(expected)),
            _ => {}
        }
    }

    /// Notes the parameters in an expression.
    pub(super) fn note(&mut self, expr: &Expr, place: &Place) {
        expr.for_each_leaf(&mut |leaf| {
            if let Expr::Param(name) = leaf {
                self.parameters.push(name, place.clone(), Expectation::Any);
            }
        });
    }
}
