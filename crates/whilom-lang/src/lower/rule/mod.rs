//! Builds one safe rule, goal or constraint.

mod aggregates;
mod body;
mod candidates;
mod joins;
mod order;
mod plain;
mod scopes;
mod sort_keys;
mod variables;

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{ErrorCode, Function, Name, Place, SourceText};

use self::body::{Blank, locals_of_sides, shared_by};
pub use self::joins::mark_joins;
use self::order::{Need, Unbound, order};
use self::scopes::Scope;
use self::variables::{Variables, has, minus, variables_in};
use crate::checked::{Body, Expr, Head, HeadTime, Rule, Var};
use crate::diagnostics::{Diagnostics, excerpt};
use crate::program::{Constraint, Goal};
use crate::span::Span;
use crate::syntax::{self, Statement, Suffix, Term, TermKind};

/// Where a statement stands, which decides what it may mention.
#[derive(Clone, Copy)]
pub(super) enum Setting<'a> {
    Program,
    Local,
    /// With the variables that earlier facts bound with `as S`.
    Write(&'a HashSet<Name>),
}

/// Lowers one statement. It goes on after an error, so that the rest of the text is still checked against the rule's heads.
pub(super) struct RuleBuilder<'a> {
    source: &'a Arc<SourceText>,
    setting: Setting<'a>,
    variables: Variables<'a>,
    /// The scope that is being lowered, and how many have been begun.
    scope: Scope,
    scopes: usize,
    has_variables: bool,
    diagnostics: &'a mut Diagnostics,
    /// The bare words among the arguments of the body's atoms, gathered only if the rule has no variables.
    words: HashSet<Name>,
    is_unsafe: bool,
    /// The argument of a head that is being lowered, unless that is inside an aggregate.
    head_argument: Option<Span>,
    /// Whether it is a constraint or part of a program, which must mean the same in every later state.
    is_lasting: bool,
}

impl<'a> RuleBuilder<'a> {
    pub fn new(
        source: &'a Arc<SourceText>,
        statement: &'a Statement<'a>,
        setting: Setting<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let variables = Variables::resolve(statement);
        let (has_variables, words) = (!variables.all.is_empty(), HashSet::default());
        let is_lasting = matches!(setting, Setting::Program) || matches!(statement, Statement::Constraint(_));
        let (scope, scopes, is_unsafe, head_argument) = Default::default();
        Self {
            source,
            setting,
            variables,
            scope,
            scopes,
            has_variables,
            diagnostics,
            words,
            is_unsafe,
            head_argument,
            is_lasting,
        }
    }

    pub fn place(&self, span: Span) -> Place {
        span.place(self.source)
    }

    pub fn error(&mut self, code: ErrorCode, span: Span, message: impl Into<String>) {
        self.diagnostics.error(code, &self.place(span), message);
    }

    /// Whether an earlier fact of the script bound this variable with `as`.
    pub fn names_statement(&self, var: Var) -> bool {
        matches!(self.setting, Setting::Write(names) if names.contains(&self.variables.all[var].name))
    }

    pub fn expr(&mut self, term: &Term<'_>) -> Expr {
        match &term.kind {
            TermKind::Apply(function, arguments) => {
                let mut exprs = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    exprs.push(self.expr(argument));
                }
                Expr::Apply(*function, exprs)
            }
            TermKind::Aggregate(function, value) => self.head_aggregate(*function, value.as_deref(), term.span),
            TermKind::Const(value) => Expr::Const(value.clone()),
            TermKind::Word(word) => Expr::Const((*word).into()),
            TermKind::Variable(name) => self.mention(name),
            TermKind::Parameter(name) => self.unstorable(Expr::Param((**name).into()), term.span),
            TermKind::Now => self.unstorable(Expr::Now, term.span),
            TermKind::Anonymous => {
                let message =
                    "`_` has no value, and this place needs one: write a constant, or a variable that an atom binds";
                self.error(ErrorCode::Unsafe, term.span, message);
                Expr::Now
            }
        }
    }

    /// A term that a value is matched with, where a list may have `_` among its items.
    fn pattern(&mut self, term: &Term<'_>, blank: Blank) -> Expr {
        match &term.kind {
            TermKind::Anonymous if blank == Blank::Counted => Expr::Var(self.variables.fresh(term.span)),
            TermKind::Anonymous => Expr::Any,
            TermKind::Apply(Function::List, items) => {
                Expr::Apply(Function::List, items.iter().map(|item| self.pattern(item, blank)).collect())
            }
            _ => self.expr(term),
        }
    }

    fn mention(&mut self, name: &str) -> Expr {
        let var = self.variables.meet(self.scope, name);
        if self.names_statement(var) { Expr::Param(statement_parameter(name)) } else { Expr::Var(var) }
    }

    fn unstorable(&mut self, expr: Expr, span: Span) -> Expr {
        if let Setting::Program = self.setting {
            let message = if expr == Expr::Now {
                "a stored program may not use `now`, since its answers would change with no commit: compare with `now` \
                 in the goal, or use an operator such as `past[0, 30d]`"
            } else {
                "a stored program may not use a parameter, since no later call would bind it: write the value, or keep \
                 it in a fact that the rule reads"
            };
            self.error(ErrorCode::Unsafe, span, message);
        }
        expr
    }

    /// What follows `as of`, or [`Expr::Any`] if that is refused.
    fn moment(&mut self, term: &Term<'_>) -> Expr {
        let message = match term.ground() {
            _ if self.is_lasting => {
                "a stored program or a constraint may not use `as of`, since it is about whichever state is read: use \
                 it in a goal or a local rule, or keep the old rows with `assert old(X) :- p(X) as of 12.`"
            }
            Some(moment) => return moment,
            None => {
                "`as of` takes one transaction or time, and no variable: write a value or a parameter, or ask for the \
                 goal's history to see every transaction"
            }
        };
        self.is_unsafe = true;
        self.error(ErrorCode::Unsafe, term.span, message);
        Expr::Any
    }

    /// A term in a place that only a variable or `_` can take.
    pub fn variable(&mut self, term: &Term<'_>) -> Var {
        let TermKind::Variable(name) = &term.kind else { return self.variables.fresh(term.span) };
        let var = self.variables.meet(self.scope, name);
        if self.names_statement(var) {
            let message = format!("`{name}` already names a statement of this script: use another variable here");
            self.error(ErrorCode::Ambiguous, term.span, message);
        }
        var
    }

    pub fn note_words(&mut self, arguments: &[Term<'_>]) {
        if !self.has_variables {
            self.words.extend(bare_words(arguments).map(|(word, _)| word.into()));
        }
    }

    /// With `keeps_blanks`, a head's `_` is left out of its arguments, and is no error.
    pub fn rule(
        mut self,
        heads: &[syntax::Head<'_>],
        body: Option<&syntax::Formula<'_>>,
        keeps_blanks: bool,
        span: Span,
    ) -> Rule {
        let blank = self.blank_under(heads);
        let mut literals = body.map(|body| self.body(body, blank)).unwrap_or_default();
        self.order(&mut literals);
        let bound = shared_by(&literals);
        let checked = heads.iter().map(|head| self.head(head, keeps_blanks, &bound, body.is_none())).collect();
        if let Some(body) = body {
            // A variable that is counted does its work by occurring once.
            self.warn_of_single_mentions(if blank == Blank::Counted { &bound } else { &[] });
            if blank == Blank::Counted {
                self.warn_of_merged_repeats(&literals);
            }
            self.warn_of_words_as_variables(heads);
            self.warn_of_captures(body.span);
        }
        self.finish(checked, literals, span)
    }

    pub fn goal(mut self, body: &syntax::Formula<'_>, order: &syntax::Order<'_>, span: Span) -> Goal {
        let mut body = self.body(body, Blank::Projected);
        self.order(&mut body);
        let columns = self.columns(&body);
        let own = locals_of_sides(&body);
        self.warn_of_single_mentions(&Vec::from_iter((0..self.variables.all.len()).filter(|var| !has(&own, *var))));
        let (order, keys) = self.sort_keys(order, &columns, &shared_by(&body));
        let (columns, mut rule) = self.listing(&columns, "?-", body, span);
        rule.heads[0].arguments.extend(keys);
        Goal { columns, rule, order }
    }

    pub fn constraint(mut self, constraint: &syntax::Constraint<'_>, span: Span) -> Constraint {
        let syntax::Constraint { name, severity, body, consequent, text } = constraint;
        let mut body = body.as_ref().map(|body| self.body(body, Blank::Projected)).unwrap_or_default();
        if let Some(consequent) = consequent {
            let (start, inner) = (self.variables.met, self.body(consequent, Blank::Projected));
            body.push(self.negation(inner, true, start, consequent.span));
        }
        self.order(&mut body);
        let columns = self.columns(&body);
        self.warn_of_single_mentions(&columns);
        let (columns, rule) = self.listing(&columns, name, body, span);
        Constraint { name: (*name).into(), severity: *severity, columns, text: text.clone(), rule }
    }

    fn columns(&self, body: &Body) -> Vec<Var> {
        let mut columns = shared_by(body);
        columns.retain(|var| !self.variables.all[*var].is_hidden());
        columns
    }

    /// The rule whose head lists `columns`, and their names.
    fn listing(self, columns: &[Var], name: &str, body: Body, span: Span) -> (Vec<Name>, Rule) {
        let names = columns.iter().map(|var| self.variables.all[*var].name.clone()).collect();
        let arguments = columns.iter().copied().map(Expr::Var).collect();
        (names, self.finish(vec![Head { relation: name.into(), arguments, time: HeadTime::Same }], body, span))
    }

    fn finish(self, heads: Vec<Head>, body: Body, span: Span) -> Rule {
        let place = self.place(span);
        Rule { heads, body, variables: self.variables.all.into_iter().map(|variable| variable.name).collect(), place }
    }

    fn order(&mut self, body: &mut Body) {
        mark_joins(body);
        let mut unbound = order(body, &mut self.variables);
        unbound.sort_by_key(|unbound| unbound.var);
        unbound.dedup_by_key(|unbound| unbound.var);
        unbound.into_iter().for_each(|unbound| self.report(unbound, false));
    }

    /// A head whose variables must be among `bound`.
    pub fn head(&mut self, head: &syntax::Head<'_>, keeps_blanks: bool, bound: &[Var], is_fact: bool) -> Head {
        let given =
            head.atom.arguments.iter().filter(|term| !(keeps_blanks && matches!(term.kind, TermKind::Anonymous)));
        let arguments: Vec<_> = given.map(|term| self.head_argument(term)).collect();
        let time = match (head.throughout, &head.atom.suffix) {
            (Some((direction, window)), _) => HeadTime::Throughout(direction, window),
            (None, Suffix::Between(None, None)) => HeadTime::Same,
            (None, Suffix::At(instant)) => HeadTime::At(self.expr(instant)),
            (None, Suffix::During(period)) => {
                HeadTime::Between(Some(Expr::Const(period.from.into())), Some(Expr::Const(period.to.into())))
            }
            (None, Suffix::Between(from, to)) => {
                HeadTime::Between(from.as_ref().map(|end| self.expr(end)), to.as_ref().map(|end| self.expr(end)))
            }
        };
        self.require(arguments.iter().chain(time.expressions()), bound, head.span, is_fact);
        let lowered = Head { relation: (*head.atom.relation).into(), arguments, time };
        self.require_keys_beside_aggregates(&lowered, head.span);
        lowered
    }

    /// Reports each variable of `exprs` that is not among `bound`.
    pub fn require<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, bound: &[Var], span: Span, is_fact: bool) {
        for var in minus(&variables_in(exprs), bound) {
            self.report(Unbound { var, need: Need::Head, span }, is_fact);
        }
    }

    fn report(&mut self, Unbound { var, need, span }: Unbound, is_fact: bool) {
        self.is_unsafe = true;
        if self.diagnostics.is_full() {
            return;
        }
        let variable = &self.variables.all[var];
        let is_shared = variable.first.start < span.start || span.end < variable.last.end;
        let name = excerpt(&variable.name);
        let message = match need {
            Need::Head if is_fact => format!(
                "`{name}` is a variable, and a fact takes only values: write \"{name}\" for the string, add a body \
                 with `:-`, or start a goal with `?-`"
            ),
            Need::Head => format!(
                "`{name}` is in the head, and the body does not bind it: use it in an atom there, outside any `not`, \
                 or write \"{name}\" for the string"
            ),
            Need::Expression => format!(
                "`{name}` is compared or computed with, and nothing binds it: use it in an atom, give it a value with \
                 `{name} = …`, or write \"{name}\" for the string"
            ),
            Need::Instant => {
                format!("this atom needs the value of `{name}`, and nothing else binds it: use it in another atom")
            }
            Need::Negation if is_shared => {
                format!("nothing binds `{name}`, since `not` binds nothing: use it in an atom outside the `not`")
            }
            Need::Negation => format!(
                "`{name}` occurs only under `not`, which binds nothing: write `_` for \"any value\", or use it in an \
                 atom outside the `not`"
            ),
            Need::GroupKey => format!(
                "`{name}` also occurs outside the braces, so it is a group key, and nothing outside binds it: add an \
                 atom there that lists the groups, as in `dept(D), N = count : {{ works(_, D) }}`"
            ),
            Need::Branch => format!(
                "only some sides of this `;` bind `{name}`, which also occurs outside it: bind it on every side or \
                 outside, or give it a name of its own here"
            ),
            Need::Held => format!(
                "`since` and `until` bind only what their right side does, and `{name}` is only on the left: bind it \
                 on the right or outside, or write `_`"
            ),
            Need::CircularKey => format!(
                "`{name}` also occurs outside the braces, so it is a group key, and only a literal that waits for this \
                 aggregate binds it: give it another name inside the braces, or bind it with an atom of its own"
            ),
            Need::Circular => format!(
                "`{name}` is bound only by a literal that itself waits for this one: bind it with an atom of its own"
            ),
        };
        let mention = self.variables.mentions.iter().find(|(of, mention)| *of == var && mention.start >= span.start);
        self.error(ErrorCode::Unsafe, mention.map_or(span, |(_, mention)| *mention), message);
    }

    fn warn_of_single_mentions(&mut self, columns: &[Var]) {
        for (var, variable) in self.variables.all.iter().enumerate().filter(|_| !self.is_unsafe) {
            if variable.mentions == 1 && !variable.is_hidden() && !has(columns, var) && !self.names_statement(var) {
                let name = excerpt(&variable.name);
                let message = format!(
                    "`{name}` occurs once, so it matches anything: write `_` if that is meant, or \"{name}\" for the string"
                );
                self.diagnostics.warn(&self.place(variable.first), message);
            }
        }
    }

    fn warn_of_words_as_variables(&mut self, heads: &[syntax::Head<'_>]) {
        let mut words = heads.iter().flat_map(|head| bare_words(&head.atom.arguments));
        if let Some((word, span)) = words.find(|(word, _)| self.words.contains(*word)) {
            let word = excerpt(word);
            let message = format!(
                "this rule has no variables, and `{word}` is a string: start it with a capital for a variable, or \
                 write \"{word}\" if the string is meant"
            );
            self.diagnostics.warn(&self.place(span), message);
        }
    }

    fn warn_of_captures(&mut self, body: Span) {
        for (var, variable) in self.variables.all.iter().enumerate() {
            if self.names_statement(var) && variable.last.start >= body.start {
                let name = excerpt(&variable.name);
                let message = format!(
                    "`{name}` is the one statement that this script named with `as {name}`: rename it here if it is \
                     meant to match any"
                );
                self.diagnostics.warn(&self.place(variable.last), message);
            }
        }
    }
}

/// The parameter that carries the id bound by `as S`.
pub(super) fn statement_parameter(variable: &str) -> Name {
    format!("#{variable}").into()
}

fn bare_words<'a>(arguments: &'a [Term<'_>]) -> impl Iterator<Item = (&'a str, Span)> {
    arguments
        .iter()
        .filter_map(|term| if let TermKind::Word(word) = term.kind { Some((word, term.span)) } else { None })
}
