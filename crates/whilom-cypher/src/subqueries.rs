//! Expressions that have rows of their own: patterns, subqueries, and those that go through a list.

use open_cypher::ast::visit::Visitor;
use open_cypher::ast::{
    ClauseKind, Expr, ExprKind, IsPredicate, ListComprehension, Name, Pattern, PatternComprehension,
    QuantifiedPredicate, QuantifiedPredicateKind, Query, QueryKind, SubqueryExpression, SubqueryExpressionKind,
};
use whilom::{ErrorCode, Result};
use whilom_lang::checked::Aggregation;

use crate::compiler::Compiler;
use crate::operators::{ALL, ANY, AS_LIST, EQUAL, LASTS, NOT, SINGLE};
use crate::survey::{Survey, is_distinct};
use crate::tree::{Formula, Term, apply, braces, constant, list, unless_null};
use crate::typed::{Kind, Typed};

/// A condition that is true if some literals hold at all.
pub struct Existence {
    pub literals: Vec<Formula>,
    /// It is `null` if one of these is.
    pub nodes: Vec<Term>,
}

impl<'q> Compiler<'q> {
    /// Translates a pattern, an `EXISTS { … }` or a test of a node's labels, and nothing else.
    pub fn existence(&mut self, condition: &'q Expr) -> Result<Option<Existence>> {
        Ok(Some(match &condition.kind {
            ExprKind::Pattern(pattern) => {
                if let Some(name) =
                    Survey::of([condition]).names().iter().find(|name| !self.rows.scope.contains_key(**name))
                {
                    let message = format!(
                        "a pattern in a condition cannot bind `{name}`: leave the name out, or write `EXISTS {{ … }}`"
                    );
                    return Err(self.error(ErrorCode::Unsafe, condition.span, message));
                }
                let ((), literals) = self.nested(|this| this.match_pattern(pattern, None, None, false))?;
                Existence { literals, nodes: self.nullable_in(pattern) }
            }
            ExprKind::Subquery(SubqueryExpression { kind, query }) if kind.kind == SubqueryExpressionKind::Exists => {
                Existence { literals: self.nested(|this| this.subquery(query, false))?.1, nodes: Vec::new() }
            }
            ExprKind::Is { expression, negated: false, predicate: IsPredicate::Label(labels) }
                if let ExprKind::Variable(name) = &expression.kind
                    && let Some(node) =
                        self.rows.scope.get(&name.kind.text).filter(|own| own.kind != Kind::Relationship) =>
            {
                let node = self.rows.refined(node);
                self.check_node(&node, expression.span)?;
                let ((), literals) = self.nested(|this| {
                    let variable = this.bind_for_atom(&node);
                    this.require_labels(&variable, labels)
                })?;
                Existence { literals, nodes: Vec::from_iter(node.is_nullable.then_some(node.term)) }
            }
            _ => return Ok(None),
        }))
    }

    /// The truth value of what [`Self::existence`] translates.
    pub fn existence_value(&mut self, condition: &'q Expr) -> Result<Term> {
        let Some(Existence { literals, nodes }) = self.existence(condition)? else {
            return self.refuse(condition.span, "this test of an expression: name its value with `WITH` first");
        };
        let count = self.count(literals);
        Ok(unless_null(&nodes, apply(NOT, [&apply(EQUAL, [&count, &constant(0)])])))
    }

    /// The variables of the rows that a pattern names, and that may be `null`.
    fn nullable_in(&self, pattern: &'q Pattern) -> Vec<Term> {
        let mut survey = Survey::default();
        pattern
            .parts
            .iter()
            .flat_map(|part| &part.kind.path.kind.factors)
            .for_each(|factor| survey.note_variable_of(factor));
        let values = survey.names().into_iter().filter_map(|name| self.rows.scope.get(name));
        values.filter(|value| value.is_nullable).map(|value| value.term.clone()).collect()
    }

    fn count(&mut self, literals: Vec<Formula>) -> Term {
        let count = self.variable();
        self.add(braces(&count, Aggregation::Count, None, literals));
        count
    }

    /// `COUNT { … }`.
    pub fn count_subquery(&mut self, query: &'q Query) -> Result<Typed> {
        let ((), literals) = self.nested(|this| this.subquery(query, true))?;
        Ok(Typed::present(self.count(literals), Kind::NUMBER))
    }

    /// Adds the rows of a subquery that only matches.
    fn subquery(&mut self, query: &'q Query, counts_rows: bool) -> Result<()> {
        let regular = match &query.kind {
            QueryKind::Regular(regular) if regular.unions.is_empty() => regular,
            _ => return self.refuse(query.span, "`UNION` in a subquery"),
        };
        for clause in &regular.head.kind.clauses {
            let mut survey = Survey::default();
            survey.visit_clause(clause);
            match &clause.kind {
                ClauseKind::Match(own) if !own.optional => self.match_clause(own, counts_rows)?,
                ClauseKind::Unwind(own) => self.unwind(own)?,
                // Such a `RETURN` leaves the number of rows as it is.
                ClauseKind::Return(own)
                    if survey.aggregates.is_empty()
                        && !(counts_rows && is_distinct(&own.projection.quantifier))
                        && [&own.projection.skip, &own.projection.offset, &own.projection.limit]
                            .iter()
                            .all(|cut| cut.is_none()) => {}
                _ => {
                    return self
                        .refuse(clause.span, "this clause in a subquery, which may only match, unwind and return");
                }
            }
        }
        Ok(())
    }

    /// The list of what `each` gives in the rows that it adds, sorted by the key that it returns.
    fn gather(&mut self, each: impl FnOnce(&mut Self) -> Result<(Term, Typed)>) -> Result<Typed> {
        let ((key, item), literals) = self.nested(|this| {
            this.rows.kept.retain(|kept| !kept.is_aggregate);
            each(this)
        })?;
        let pairs = self.variable();
        self.add(braces(&pairs, Aggregation::Collect, Some(list([&key, &item.term])), literals));
        Ok(item.listed(apply(LASTS, [&pairs])))
    }

    /// The list of what `each` gives with `name` for each item of a list.
    fn map(
        &mut self,
        name: &Name,
        items: &'q Expr,
        each: impl FnOnce(&mut Self, Typed) -> Result<Typed>,
    ) -> Result<Typed> {
        let source = self.expression(items)?;
        self.expect(&source, &[Kind::Value.listed()], items.span)?;
        let source = Typed { term: self.bind(&self.attempt(AS_LIST, [&source.term])), ..source };
        let mapped = self.gather(|this| {
            let (index, item) = this.each_item(&source);
            this.rows.kept.retain(|kept| !kept.words.contains(&name.kind.text));
            this.rows.scope.insert(name.kind.text.clone(), item.clone());
            Ok((index, each(this, item)?))
        })?;
        Ok(Typed { term: unless_null([&source.term], mapped.term), is_nullable: source.is_nullable, ..mapped })
    }

    pub fn list_comprehension(&mut self, written: &'q ListComprehension) -> Result<Typed> {
        self.map(&written.variable, &written.list, |this, item| {
            written.predicate.iter().try_for_each(|predicate| this.require(predicate))?;
            written.projection.as_ref().map_or(Ok(item), |projection| this.expression(projection))
        })
    }

    pub fn quantifier(&mut self, written: &'q QuantifiedPredicate) -> Result<Term> {
        let test = |this: &mut Self, _| Ok(Typed::new(this.truth(&written.predicate)?, Kind::BOOL));
        let tests = self.map(&written.variable, &written.list, test)?.term;
        Ok(match written.kind.kind {
            QuantifiedPredicateKind::All => apply(ALL, [&tests]),
            QuantifiedPredicateKind::Any => apply(ANY, [&tests]),
            QuantifiedPredicateKind::None => apply(NOT, [&apply(ANY, [&tests])]),
            _ => apply(SINGLE, [&tests]),
        })
    }

    pub fn pattern_comprehension(&mut self, written: &'q PatternComprehension) -> Result<Typed> {
        let found = self.gather(|this| {
            this.match_pattern(&written.pattern, written.binding.as_ref(), written.predicate.as_deref(), true)?;
            Ok((constant(0), this.expression(&written.projection)?))
        })?;
        let nodes = self.nullable_in(&written.pattern);
        Ok(Typed { term: unless_null(&nodes, found.term), is_nullable: !nodes.is_empty(), ..found })
    }
}
