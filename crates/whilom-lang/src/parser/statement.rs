//! Parses one statement.

use whilom_core::{Result, Severity, Type};
use whilom_text::Language;

use super::{Parser, TextKind, literal};
use crate::lexer::{Kind, Token};
use crate::syntax::{Constraint, Head, Operator, Span, Statement, Verb, add_to_key, check_column_names};
use crate::{Alteration, Column, EVERY_RELATION, Relation, limits, names};

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Result<Statement<'a>> {
        if self.eat(Kind::CloseBrace) {
            return Ok(Statement::CloseProgram);
        }
        let keyword = self.keyword();
        self.position += usize::from(keyword.is_some());
        let statement = match keyword {
            _ if self.text_kind == TextKind::Erasure => self.retraction()?,
            Some("program") => {
                let (name, _) = self.identifier("the program's name")?;
                self.expect(Kind::OpenBrace, "`{`, after a name of letters, digits and `_`")?;
                return Ok(Statement::OpenProgram(name));
            }
            Some("drop") if self.eat_word("relation") => Statement::Alter(self.relation_name()?, Alteration::Drop),
            Some("drop") => {
                if !self.eat_word("program") {
                    let expected = "`program` or `relation`, as in `drop program NAME.` (`retract` removes facts)";
                    return Err(self.unexpected(expected));
                }
                Statement::DropProgram(self.identifier("the program's name")?.0)
            }
            Some("relation") => self.declaration()?,
            Some("alter") => self.alteration()?,
            Some("replace") => self.replacement()?,
            Some("merge") => self.merger()?,
            Some("constraint") => self.constraint()?,
            Some(word @ "materialize") => Statement::Materialize(self.bare_names(word)?),
            Some(word @ "searchable") => Statement::Searchable(self.bare_names(word)?),
            Some("language") => self.language()?,
            Some("retract") => self.retraction()?,
            Some("assert") => self.clause(Verb::Assert)?,
            Some(_) => self.clause(Verb::Extend)?,
            None if self.eat(Kind::Ask) || self.is_bare_goal() => {
                self.has_goal = true;
                Statement::Goal(self.body()?, self.order()?)
            }
            None => self.clause(Verb::None)?,
        };
        let may_lack_dot = self.text_kind != TextKind::Script && self.is_last();
        if !(self.eat(Kind::Dot) || may_lack_dot) || self.kind() != Kind::End {
            return Err(self.unfinished());
        }
        Ok(statement)
    }

    /// The word that starts the statement, unless it is a relation's name, as in `program(chess).`
    fn keyword(&self) -> Option<&'a str> {
        let word = Some(self.word()).filter(|word| names::STATEMENT_KEYWORDS.contains(word))?;
        let may_precede_name = !matches!(word, "alter" | "replace" | "merge");
        let ends_name =
            matches!(self.kind_at(2), Kind::OpenParen | Kind::OpenBrace | Kind::Dot | Kind::Colon | Kind::If);
        let is_suffix = matches!(self.word_at(1), "from" | "to" | "at" | "as") && !(may_precede_name && ends_name);
        let is_name = is_suffix
            || self.at_period(1)
            || matches!(self.kind_at(1), Kind::OpenParen | Kind::Dot | Kind::Comma | Kind::Semicolon | Kind::End)
            || matches!(self.kind_at(1), Kind::Compare(_))
            || matches!(self.word_at(1), "since" | "until")
            || (self.kind_at(1) == Kind::If && word != "constraint");
        (!is_name || self.merges_first_token()).then_some(word)
    }

    fn is_bare_goal(&self) -> bool {
        let is_rule = || self.tokens.iter().any(|token| token.kind == Kind::If);
        self.text_kind == TextKind::Query && self.is_last() && !self.has_goal && !is_rule()
    }

    fn retraction(&mut self) -> Result<Statement<'a>> {
        match self.kind() {
            Kind::StatementId | Kind::Parameter | Kind::Variable
                if self.kind_at(self.position + 1) != Kind::OpenParen =>
            {
                Ok(Statement::RetractId(self.leaf()?, self.suffix()?))
            }
            _ => self.clause(Verb::Retract),
        }
    }

    fn clause(&mut self, verb: Verb) -> Result<Statement<'a>> {
        let mut heads = vec![self.head()?];
        while self.eat(Kind::Comma) {
            if heads.len() == limits::LITERALS {
                return Err(self.past_limit("more than 256 heads, the limit: end each fact with a `.`"));
            }
            heads.push(self.head()?);
        }
        let body = self.eat(Kind::If).then(|| self.body()).transpose()?;
        Ok(Statement::Clause(verb, heads, body))
    }

    fn head(&mut self) -> Result<Head<'a>> {
        const ONE_TIME: &str = "a head takes one time suffix or operator: put the other in a rule of its own";
        let start = self.token().span;
        let throughout = match self.prefix_operator()? {
            None => None,
            Some((Operator::Throughout(direction, window), _)) => Some((direction, window)),
            Some((operator, span)) => return Err(self.operator_in_head(operator, span)),
        };
        if let Some((_, span)) = self.prefix_operator()? {
            return Err(self.refuse(span, ONE_TIME));
        }
        if !self.at_identifier(self.position) {
            return Err(self.unexpected("a fact, a rule, or `?-` and a goal"));
        }
        let mut atom = self.name_and_arguments()?;
        atom.statement = self.statement_id()?;
        atom.suffix = self.suffix()?;
        if atom.statement.is_none() {
            atom.statement = self.statement_id()?;
        }
        if throughout.is_some() && !atom.suffix.is_absent() {
            return Err(self.refuse(self.since(start), ONE_TIME));
        }
        Ok(Head { atom, throughout, span: self.since(start) })
    }

    fn declaration(&mut self) -> Result<Statement<'a>> {
        let name = self.relation_name()?.into();
        let start = self.token().span;
        let columns = if self.eat(Kind::OpenParen) { self.list(Self::column)? } else { Vec::new() };
        check_column_names(&columns).map_err(|error| error.at(&self.since(start).place(self.source)))?;
        let key = if self.eat_word("key") { self.key(&columns)? } else { Vec::new() };
        Ok(Statement::Declaration(Relation { name, columns, key, declared: true }))
    }

    pub(super) fn column(&mut self) -> Result<Column> {
        let name = Some(self.identifier("a column's name")?.0.into());
        if !self.eat(Kind::Colon) {
            return Ok(Column { name, kind: None, nullable: false });
        }
        let (word, span) = self.identifier("a type")?;
        let kind = Type::ALL.into_iter().find(|kind| kind.name() == word).ok_or_else(|| self.unknown_type(span))?;
        Ok(Column { name, kind: Some(kind), nullable: self.eat(Kind::Question) })
    }

    fn key(&mut self, columns: &[Column]) -> Result<Vec<usize>> {
        self.expect(Kind::OpenParen, "`(`, as in `key(person)`")?;
        if self.kind() == Kind::CloseParen {
            return Err(self.unexpected("a column's name, since a key has at least one"));
        }
        let mut key = Vec::new();
        for (name, span) in self.list(|parser| parser.identifier("a column's name"))? {
            add_to_key(&mut key, columns, name).map_err(|error| error.at(&span.place(self.source)))?;
        }
        Ok(key)
    }

    /// The relations after `materialize` or `searchable`.
    fn bare_names(&mut self, keyword: &str) -> Result<Vec<(&'a str, Span)>> {
        let mut relations = Vec::new();
        while relations.is_empty() || self.eat(Kind::Comma) {
            let is_every = keyword == "searchable" && self.text(self.token().span) == EVERY_RELATION;
            let every = is_every.then(|| Ok((EVERY_RELATION, self.advance().span)));
            relations.push(every.unwrap_or_else(|| self.identifier("a relation's name"))?);
        }
        if matches!(self.kind(), Kind::OpenParen | Kind::Slash) {
            return Err(self.unexpected(&format!("`.`, since `{keyword}` takes only the name")));
        }
        Ok(relations)
    }

    fn language(&mut self) -> Result<Statement<'a>> {
        let (name, span) = self.identifier("a language's name, as in `language french.`")?;
        Language::named(name).map(Statement::Language).ok_or_else(|| {
            let known = Vec::from_iter(Language::all().map(Language::name)).join(", ");
            self.refuse(span, format!("`search` has no stems for this language: choose one of {known}"))
        })
    }

    fn constraint(&mut self) -> Result<Statement<'a>> {
        const FORMS: &str = "`constraint NAME :- Body.` says that the body never holds, and `constraint NAME: Body => \
                             Consequent.` that the consequent holds whenever the body, which may be empty, does";
        let (name, name_span) = self.identifier("a name for the constraint")?;
        let severity = if self.eat_word("warn") { Severity::Warn } else { Severity::Error };
        if severity == Severity::Error {
            self.eat_word("error");
        }
        let first = self.position;
        let is_denial = self.eat(Kind::If);
        if !is_denial {
            self.expect(Kind::Colon, "`:-` or `:`, after the name and any `warn` or `error`")?;
        }
        let body = (self.kind() != Kind::Implies).then(|| self.body()).transpose()?;
        let consequent = self.eat(Kind::Implies).then(|| self.body()).transpose()?;
        if is_denial == consequent.is_some() && self.kind() == Kind::Dot {
            return Err(self.refuse(name_span, format!("this constraint mixes the two forms: {FORMS}")));
        }
        let warn = if severity == Severity::Warn { " warn" } else { "" };
        let mut text = format!("constraint {name}{warn}");
        for (position, &token) in self.tokens.iter().enumerate().take(self.position).skip(first) {
            let is_period = self.at_period(position - 1 - usize::from(self.kind_at(position - 1) == Kind::Minus));
            text.push(' ');
            text.push_str(&if is_period { self.text(token.span).into() } else { self.standard_spelling(token) });
        }
        Ok(Statement::Constraint(Constraint { name, severity, body, consequent, text }))
    }

    fn standard_spelling(&self, Token { kind, span }: Token) -> String {
        let text = self.text(span);
        match kind {
            Kind::Not => "not".into(),
            Kind::Compare(comparison) => comparison.name().into(),
            Kind::String | Kind::Quantity | Kind::Date => match literal::value(kind, text, false) {
                Ok(value) => {
                    value.as_str().filter(|text| names::is_bare_word(text)).map_or(value.to_string(), Into::into)
                }
                Err(_) => text.into(),
            },
            _ => text.into(),
        }
    }
}
