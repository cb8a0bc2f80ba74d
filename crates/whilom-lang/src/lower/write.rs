//! Facts, patterns and derivations: the statements that write.

use whilom_core::{ErrorCode, Name, Value};

use super::Lowering;
use super::rule::statement_parameter;
use crate::checked::{Expr, Rule};
use crate::span::Span;
use crate::syntax::{Formula, Head, Statement, Suffix, Term, TermKind};
use crate::{Assertion, Derivation, DerivedHead, Ends, Facts, Pattern, RuleSet, Write};

impl Lowering<'_> {
    /// The ends of a suffix, if they are constants with an instant between them. If there is none, that is reported.
    pub(super) fn constant_ends(&mut self, suffix: &Suffix<'_>, span: Span) -> Option<Ends> {
        let time = |term: &Term<'_>| if let Value::Time(time) = term.value()?.ok()? { Some(time) } else { None };
        let end = |term: &Option<Term<'_>>| term.as_ref().map_or(Some(None), |term| time(term).map(Some));
        let ends = match suffix {
            Suffix::At(instant) => Ends::at(time(instant)?),
            Suffix::Between(from, to) => Ends::new(end(from)?, end(to)?),
            Suffix::During(period) => Ends::new(Some(period.from), Some(period.to)),
        };
        ends.map_err(|error| self.parsed.diagnostics.push(error.at(&span.place(self.source)))).ok()
    }

    /// Fills `self.values`, and says whether every argument is a constant.
    pub(super) fn constant_arguments(&mut self, arguments: &[Term<'_>]) -> bool {
        self.values.clear();
        for term in arguments {
            match term.value() {
                Some(Ok(value)) => self.values.push(value),
                Some(Err(mut error)) => {
                    if error.code == ErrorCode::Type {
                        error.message.push_str("; if it is all text, quote it");
                    }
                    self.parsed.diagnostics.push(error.at(&term.span.place(self.source)));
                }
                None => {}
            }
        }
        self.values.len() == arguments.len()
    }

    pub(super) fn assert(&mut self, head: &Head<'_>, statement: &Statement<'_>) {
        let Head { atom, span, .. } = head;
        let ends = self.constant_ends(&atom.suffix, *span);
        let name = atom.statement.as_ref().and_then(|id| match &id.kind {
            TermKind::Variable(name) => Some(&**name),
            _ => None,
        });
        if let (true, Some(ends), None) = (self.constant_arguments(&atom.arguments), ends, name) {
            if !matches!(self.parsed.writes.last(), Some(Write::Facts(_))) {
                self.parsed.writes.push(Write::Facts(Facts::new(self.source.clone())));
            }
            if let Some(Write::Facts(facts)) = self.parsed.writes.last_mut() {
                facts.push(&atom.relation, self.values.drain(..), ends, *span);
            }
            return;
        }
        let mut builder = self.builder(statement, true);
        let arguments: Vec<_> = atom.arguments.iter().map(|term| builder.expr(term)).collect();
        builder.require(&arguments, &[], *span, true);
        let (timing, place) = (builder.timing(&atom.suffix, *span), builder.place(*span));
        let binds = name.map(statement_parameter);
        self.statements.extend(name.map(Name::from));
        self.parsed.writes.push(Write::Assert(Assertion {
            relation: (*atom.relation).into(),
            arguments,
            timing,
            binds,
            place,
        }));
    }

    pub(super) fn retract(&mut self, Head { atom, span, .. }: &Head<'_>, statement: &Statement<'_>) {
        self.constant_ends(&atom.suffix, *span);
        self.constant_arguments(&atom.arguments);
        let mut builder = self.builder(statement, true);
        let (columns, timing) = (builder.matches(&atom.arguments), builder.timing(&atom.suffix, *span));
        let pattern = Pattern { relation: (*atom.relation).into(), columns, timing, place: builder.place(*span) };
        self.parsed.writes.push(Write::Retract(pattern));
    }

    pub(super) fn retract_statement(
        &mut self,
        id: &Term<'_>,
        suffix: &Suffix<'_>,
        statement: &Statement<'_>,
        span: Span,
    ) {
        self.constant_ends(suffix, span);
        let mut builder = self.builder(statement, true);
        let (id_span, id) = (id.span, builder.expr(id));
        if let Expr::Var(_) = id {
            let message = "no earlier fact binds this variable with `as`: give an id such as `#42`, or a pattern";
            builder.error(ErrorCode::Unsafe, id_span, message);
        }
        let (timing, place) = (builder.timing(suffix, span), builder.place(span));
        self.parsed.writes.push(Write::RetractStatement { id, timing, place });
    }

    pub(super) fn derive(
        &mut self,
        retracts: bool,
        heads: &[Head<'_>],
        body: Option<&Formula<'_>>,
        statement: &Statement<'_>,
        span: Span,
    ) {
        let mut rule = self.builder(statement, true).rule(heads, body, retracts, span);
        let checked = std::mem::take(&mut rule.heads);
        let derived = |(checked, written): (_, &Head<'_>)| DerivedHead {
            given: written
                .atom
                .arguments
                .iter()
                .map(|term| !retracts || !matches!(term.kind, TermKind::Anonymous))
                .collect(),
            goal: Rule { heads: vec![checked], ..rule.clone() },
        };
        let heads = checked.into_iter().zip(heads).map(derived).collect();
        self.parsed.writes.push(Write::Derive(Derivation { retracts, heads, rules: RuleSet::default() }));
    }
}
