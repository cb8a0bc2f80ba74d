//! The state of one translation: the rules that it has made, and the rows that its clauses have led to.

use std::sync::Arc;

use open_cypher::ast::visit::Visitor;
use open_cypher::ast::{QueryKind, StatementKind};
use open_cypher::{Span, Token};
use whilom::front_end::{Reader, Translation};
use whilom::{Error, ErrorCode, Name, Result, SourceText, Warning};
use whilom_lang::syntax::{self, Order, Statement, Verb};
use whilom_lang::{LocalRule, build_query};

use crate::parse::{parse, place, refusal};
use crate::rows::Rows;
use crate::survey::Survey;
use crate::tree::{self, Formula, Term};

pub struct Compiler<'q> {
    pub reader: &'q Reader,
    pub source: Arc<SourceText>,
    pub tokens: &'q [Token],
    /// What the whole query mentions.
    pub survey: Survey<'q>,
    pub rows: Rows<'q>,
    /// What is being translated. An error in evaluating a literal points at the text that it was made for.
    pub span: Span,
    /// The rules of the goals that the query calls.
    pub called: Vec<LocalRule>,
    /// The parameters whose values were read.
    pub fixed: Vec<Name>,
    /// Whether a parameter now stands for its value, as it must in a `LIMIT`.
    pub is_fixing: bool,
    statements: Vec<(Statement<'static>, syntax::Span)>,
    warnings: Vec<Warning>,
    /// How many variables and relations have been named.
    names: usize,
}

/// The goal that ends a translation.
pub struct Goal {
    pub body: Vec<Formula>,
    pub order: Order<'static>,
    pub columns: Vec<String>,
    pub skipped: usize,
}

pub fn translate(reader: &Reader, text: &str) -> Result<Translation> {
    let source = reader.source(text);
    let parsed = parse(&source)?;
    let mut survey = Survey::default();
    survey.visit_program(&parsed.program);
    let (span, (rows, called, fixed, statements, warnings)) = (parsed.program.span, Default::default());
    let (tokens, is_fixing, names) = (&parsed.tokens, false, 0);
    let mut compiler =
        Compiler { reader, source, tokens, survey, rows, span, called, fixed, is_fixing, statements, warnings, names };
    let Goal { body, order, columns, skipped } = match parsed.program.statements.first().map(|first| &first.kind) {
        Some(StatementKind::Query(statement)) if let QueryKind::Regular(query) = &statement.query.kind => {
            compiler.query(query)?
        }
        _ => {
            return Err(compiler.error(
                ErrorCode::Syntax,
                span,
                "there is no query: write one, as in `MATCH (n) RETURN n`",
            ));
        }
    };
    compiler.span = span;
    let goal = Statement::Goal(compiler.placed(body), order);
    compiler.statements.push((goal, compiler.place()));
    let mut query = build_query(compiler.source, compiler.statements);
    // The other errors would only say that the rule which is too large is missing.
    if let Some(error) = query.errors().err().filter(|error| error.code == ErrorCode::Limit) {
        let message = format!("this query makes too large a rule, so split it with `WITH`: {}", error.message);
        return Err(Error::new(ErrorCode::Limit, message).at(&place(&reader.source(text), span)));
    }
    query.add_kept_rules(compiler.called);
    let columns = columns.into_iter().map(Name::from).collect();
    Ok(Translation { query, columns, skipped, warnings: compiler.warnings, fixed: compiler.fixed })
}

impl Compiler<'_> {
    /// A variable that no other has the name of, and that is no column of a goal.
    pub fn variable(&mut self) -> Term {
        self.names += 1;
        Term::variable(format!("_{}", self.names))
    }

    pub fn variables<const N: usize>(&mut self) -> [Term; N] {
        std::array::from_fn(|_| self.variable())
    }

    /// A name that no user can write. `what` shows in a plan.
    pub fn name(&mut self, what: &str) -> String {
        self.names += 1;
        format!("{what}#{}", self.names)
    }

    pub fn rule<'t>(&mut self, relation: &str, head: impl IntoIterator<Item = &'t Term>, body: Vec<Formula>) {
        let heads = vec![tree::bare_atom(relation, head).into()];
        self.statements.push((Statement::Clause(Verb::None, heads, Some(self.placed(body))), self.place()));
    }

    /// A new relation with one rule.
    pub fn define<'t>(&mut self, what: &str, head: impl IntoIterator<Item = &'t Term>, body: Vec<Formula>) -> String {
        let relation = self.name(what);
        self.rule(&relation, head, body);
        relation
    }

    /// Adds a literal to the body of the rows.
    pub fn add(&mut self, literal: Formula) {
        self.rows.body.push(Formula { span: self.place(), ..literal });
    }

    fn place(&self) -> syntax::Span {
        syntax::Span { start: self.span.start as u32, end: self.span.end as u32 }
    }

    fn placed(&self, mut body: Vec<Formula>) -> Formula {
        body.iter_mut().filter(|literal| literal.span.end == 0).for_each(|literal| literal.span = self.place());
        Formula { span: self.place(), ..tree::all(body) }
    }

    pub fn text(&self, span: Span) -> &str {
        span.text(&self.source.text).unwrap_or_default()
    }

    pub fn error(&self, code: ErrorCode, span: Span, message: impl Into<String>) -> Error {
        Error::new(code, message.into()).at(&place(&self.source, span))
    }

    pub fn refuse<T>(&self, span: Span, what: &str) -> Result<T> {
        Err(refusal(&self.source, span, what))
    }

    pub fn warn(&mut self, span: Span, message: String) {
        if self.warnings.iter().all(|earlier| earlier.message != message) {
            self.warnings.push(Warning::new(message, Some(place(&self.source, span))));
        }
    }
}
