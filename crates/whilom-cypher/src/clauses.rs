//! A query's clauses in turn, and the goal that they end in.

use open_cypher::ast::{Clause, ClauseKind, MatchClause, RegularQuery, SingleQuery, UnionOperator, UnwindClause};
use whilom::{ErrorCode, Result};
use whilom_lang::syntax::Order;

use crate::compiler::{Compiler, Goal};
use crate::operators::{ASCENDING, IS_NULL, ITEMS};
use crate::projection::Projected;
use crate::rows::{Key, Rows};
use crate::survey::counts_rows;
use crate::tree::{self, Term, apply, atom, blank, constant, equal, not, null};
use crate::typed::{Floats, Kind, Typed};

/// A longer body becomes a relation before the next clause, which keeps each rule within the language's limits.
const LONGEST_BODY: usize = 48;

impl<'q> Compiler<'q> {
    pub fn query(&mut self, query: &'q RegularQuery) -> Result<Goal> {
        let projected = match query.unions.first() {
            None => self.clauses(&query.head, true)?,
            Some(first) => self.union(query, first.operator.kind == UnionOperator::All)?,
        };
        Ok(self.goal(projected))
    }

    /// `counts_at_end` says whether what follows the last clause depends on how often a row comes.
    fn clauses(&mut self, query: &'q SingleQuery, counts_at_end: bool) -> Result<Projected> {
        let mut rest = &query.kind.clauses[..];
        while let [clause, later @ ..] = rest {
            (self.span, rest) = (clause.span, later);
            self.reader.guard().check(0)?;
            if self.rows.body.len() > LONGEST_BODY {
                self.freeze();
            }
            match &clause.kind {
                ClauseKind::Match(own) if own.optional => self.optional_match(own, counts_rows(rest, counts_at_end))?,
                ClauseKind::Match(own) => self.match_clause(own, counts_rows(rest, counts_at_end))?,
                ClauseKind::Unwind(own) => self.unwind(own)?,
                ClauseKind::With(own) => {
                    let projected = self.project(&own.projection, false)?;
                    self.cut(&projected);
                    self.rows.kept.retain(|kept| !kept.is_aggregate);
                    own.where_clause.iter().try_for_each(|condition| self.require(condition))?;
                    self.narrow(projected.columns);
                }
                ClauseKind::Return(own) => return self.project(&own.projection, true),
                ClauseKind::Call(own) if query.kind.clauses.len() == 1 => {
                    return Ok(Projected { columns: self.call_goal(own, clause.span)?, ..Projected::default() });
                }
                ClauseKind::Call(own) => _ = self.call_goal(own, clause.span)?,
                _ => return self.refuse_clause(clause),
            }
        }
        Err(self.error(ErrorCode::Syntax, self.span, "this query returns nothing: end it with `RETURN`"))
    }

    fn refuse_clause<T>(&self, clause: &Clause) -> Result<T> {
        let word = self.text(clause.span).split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        self.refuse(
            clause.span,
            &format!("`{}`: it only reads, so write with a script or an import", word.to_uppercase()),
        )
    }

    pub fn match_clause(&mut self, clause: &'q MatchClause, counts_rows: bool) -> Result<()> {
        match &clause.mode {
            Some(mode) => self.refuse(mode.span, "path modes: leave this out, and no relationship repeats in a match"),
            None => self.match_pattern(&clause.pattern, None, clause.where_clause.as_ref(), counts_rows),
        }
    }

    /// The matches, and with `null` for all that is new, the rows that have none.
    fn optional_match(&mut self, clause: &'q MatchClause, counts_rows: bool) -> Result<()> {
        self.freeze();
        let old = self.rows.live();
        let (names, matched) = self.with_rows(self.rows.clone(), |this| {
            let earlier = this.rows.scope.clone();
            this.match_clause(clause, counts_rows)?;
            let mut names = Vec::new();
            for (name, value) in this.rows.scope.clone().into_iter().filter(|(name, _)| !earlier.contains_key(name)) {
                let is_own = tree::variable_name(&value.term).is_some() && !tree::contains(&old, &value.term);
                let term = if is_own { value.term.clone() } else { this.bind_anew(&value.term) };
                names.push((
                    name,
                    Typed { term, is_nullable: true, floats: Floats::Never, ..this.rows.refined(&value) },
                ));
            }
            Ok(names)
        })?;
        self.rows.scope.extend(names);
        self.rows.identity = matched.identity;
        let mut new = self.rows.live();
        new.retain(|variable| !tree::contains(&old, variable));
        let (columns, mut unmatched) = ([&old[..], &new].concat(), std::mem::take(&mut self.rows.body));
        let matches = self.define("match", &columns, matched.body);
        let optional = self.define("optional", &columns, vec![atom(&matches, &columns)]);
        unmatched.push(not(vec![atom(&matches, old.iter().chain(&vec![blank(); new.len()]))]));
        self.rule(&optional, old.iter().chain(&vec![null(); new.len()]), unmatched);
        self.add(atom(&optional, &columns));
        Ok(())
    }

    pub fn unwind(&mut self, clause: &'q UnwindClause) -> Result<()> {
        let source = self.expression(&clause.expression)?;
        self.expect(&source, &[Kind::Value.listed(), Kind::Value], clause.expression.span)?;
        if self.rows.scope.contains_key(&clause.variable.kind.text) {
            return self.already_bound(&clause.variable);
        }
        let (index, item) = self.each_item(&Typed { term: apply(ITEMS, [&source.term]), ..source });
        self.rows.scope.insert(clause.variable.kind.text.clone(), item);
        self.order_within_rows(&[index]);
        Ok(())
    }

    /// One relation with a rule for each query. Under `ALL` it has more columns, which order its rows and tell them apart.
    fn union(&mut self, query: &'q RegularQuery, is_all: bool) -> Result<Projected> {
        if let Some(other) = query.unions.iter().find(|own| (own.operator.kind == UnionOperator::All) != is_all) {
            return Err(self.error(
                ErrorCode::Syntax,
                other.operator.span,
                "this query has both `UNION` and `UNION ALL`: write one of them throughout",
            ));
        }
        let (mut names, mut sides, mut is_sorted) = (None, Vec::new(), false);
        for (number, side) in [&query.head].into_iter().chain(query.unions.iter().map(|own| &own.query)).enumerate() {
            let (projected, rows) = self.with_rows(Rows::default(), |this| {
                let projected = this.clauses(side, is_all)?;
                this.cut(&projected);
                Ok(projected)
            })?;
            let names =
                names.get_or_insert_with(|| Vec::from_iter(projected.columns.iter().map(|(name, _)| name.clone())));
            let find = |name: &String| {
                projected.columns.iter().find(|(own, _)| own == name).map(|(_, value)| value.term.clone())
            };
            let shown = Option::<Vec<_>>::from_iter(names.iter().map(find))
                .filter(|shown| shown.len() == projected.columns.len());
            let message = "the queries of a `UNION` must return the same columns: name them alike with `AS`";
            let shown = shown.ok_or_else(|| self.error(ErrorCode::Arity, side.span, message))?;
            let hidden =
                [constant(number as i64)].into_iter().chain(rows.order.iter().map(Key::term)).chain(rows.identity);
            is_sorted |= !rows.order.is_empty();
            sides.push((shown, Vec::from_iter(hidden.filter(|_| is_all)), rows.body));
        }
        let (names, union) = (names.unwrap_or_default(), self.name("union"));
        let width = sides.iter().map(|(_, hidden, _)| hidden.len()).max().unwrap_or(0);
        for (shown, mut hidden, body) in sides {
            hidden.resize(width, constant(0));
            self.rule(&union, shown.iter().chain(&hidden), body);
        }
        let variables = Vec::from_iter((0..names.len() + width).map(|_| self.variable()));
        self.add(atom(&union, &variables));
        self.rows.identity = variables[names.len()..].to_vec();
        self.rows.order = self.rows.identity.iter().filter(|_| is_sorted).map(Key::plain).collect();
        let values = variables.into_iter().map(|variable| Typed::new(variable, Kind::Value));
        Ok(Projected { columns: names.into_iter().zip(values).collect(), ..Projected::default() })
    }

    /// The goal's columns are the query's, and then the keys of its order and whatever else tells its rows apart.
    fn goal(&mut self, Projected { columns, skip, limit }: Projected) -> Goal {
        let (names, mut terms): (Vec<_>, Vec<_>) = columns.into_iter().map(|(name, value)| (name, value.term)).unzip();
        let column = |position: usize| Term::variable(format!("C{position}"));
        let mut position_of = |term: Term| {
            terms.iter().position(|own| tree::is_same(own, &term)).unwrap_or_else(|| {
                terms.push(term);
                terms.len() - 1
            })
        };
        let mut keys = Vec::new();
        for Key { value, is_descending } in &self.rows.order {
            let is_scalar = matches!(value.kind, Kind::Of(_));
            // Whilom has `null` last either way, and Cypher has it first when descending.
            let nulls = (is_scalar && *is_descending && value.is_nullable).then(|| apply(IS_NULL, [&value.term]));
            let own = if is_scalar { value.term.clone() } else { apply(ASCENDING, [&value.term]) };
            keys.extend(nulls.into_iter().chain([own]).map(|key| (column(position_of(key)), *is_descending)));
        }
        self.rows.identity.iter().for_each(|variable| _ = position_of(variable.clone()));
        let named = terms.iter().enumerate().map(|(position, term)| equal(&column(position), term));
        let body = named.chain(std::mem::take(&mut self.rows.body)).collect();
        let limit = limit.and_then(|limit| i64::try_from(limit.checked_add(skip)?).ok()).map(constant);
        Goal { body, order: Order { keys, limit, ..Order::default() }, columns: names, skipped: skip }
    }
}
