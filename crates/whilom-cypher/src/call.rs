//! `CALL whilom.goal('…')`: a Datalog goal as a relation of the query.
//!
//! The goal is put in a rule as text, and read as any other text is. So it has all of the language, such as named
//! columns and `as of`.

use std::sync::Arc;

use open_cypher::Span;
use open_cypher::ast::{CallClause, CallTarget, Expr, ExprKind, ProjectionItemKind};
use whilom::{ErrorCode, Result, SourceText, When};
use whilom_lang::checked::{self, Aggregation};
use whilom_lang::syntax::{Atom, FormulaKind, Operator, Suffix};
use whilom_lang::{Order, Parsed, TokenClass, missing_parameter, parse_query, tokens, yielding_names};

use crate::compiler::Compiler;
use crate::operators::REVERSED;
use crate::survey::name_of;
use crate::tree::{Term, aggregate, apply, atom, bare_atom, braces, constant, equal, is_true, list};
use crate::typed::{Kind, Typed};

/// The columns that ask for a goal's rows over all time, one for each unbroken interval.
const ENDS: [&str; 2] = ["valid_from", "valid_to"];

/// A goal's text in its parts.
struct Called {
    rules: String,
    body: String,
    columns: Vec<String>,
    /// The variables of `body` that take values from the rows, with those values.
    given: Vec<(String, Typed)>,
    /// The text of each key of its `order by`, with whether that is `desc`.
    keys: Vec<(String, bool)>,
    limit: Option<usize>,
}

/// A start for the names of variables, which no name in a text has.
fn unused(start: &str, text: &str) -> String {
    let longest =
        text.match_indices(start).map(|(at, _)| text[at + start.len()..].bytes().take_while(|c| *c == b'_').count());
    format!("{start}{}", "_".repeat(longest.max().map_or(0, |longest| longest + 1)))
}

/// Cuts the `order by` and `limit` off the text of a goal that has them, and returns the keys.
fn take_order(body: &mut String, order: &Order) -> Vec<(String, bool)> {
    let mut words =
        Vec::from_iter(tokens(body).filter(|(class, _)| *class != TokenClass::Comment).map(|(_, range)| range));
    let mut end = if order.limit.is_some() { words.split_off(words.len() - 2)[0].start } else { body.len() };
    let (mut keys, mut depth) = (Vec::new(), 0);
    for key in order.keys.iter().rev() {
        end = words.pop_if(|last| matches!(&body[last.clone()], "asc" | "desc")).map_or(end, |last| last.start);
        while let Some(word) = words.pop() {
            let text = &body[word.clone()];
            depth += i32::from(matches!(text, ")" | "]")) - i32::from(matches!(text, "(" | "["));
            if depth == 0 && matches!(text, "," | "by") {
                keys.insert(0, (body[word.end..end].to_owned(), key.is_descending));
                end = if text == "by" { words.pop().unwrap_or(word).start } else { word.start };
                break;
            }
        }
    }
    body.truncate(end);
    keys
}

impl<'q> Compiler<'q> {
    /// Gives each row one for each row of the goal, and returns what is yielded.
    pub fn call_goal(&mut self, call: &'q CallClause, span: Span) -> Result<Vec<(String, Typed)>> {
        let arguments = match &call.target {
            CallTarget::Procedure { name, arguments } if name_of(name) == "whilom.goal" && !call.optional => {
                arguments.as_deref()
            }
            CallTarget::Procedure { name, .. } => {
                return self
                    .refuse(name.span, &format!("the procedure `{}`, only `whilom.goal`", self.text(name.span)));
            }
            _ => return self.refuse(span, "`CALL { … }`"),
        };
        let Called { rules, body, mut columns, given, keys, limit } = match arguments.unwrap_or_default() {
            [text] => self.read_goal(text, Vec::new())?,
            [text, Expr { kind: ExprKind::Map(entries), .. }] => {
                let values = self.expressions(entries.iter().map(|entry| &entry.value))?;
                self.read_goal(text, entries.iter().map(|entry| &entry.key).zip(values).collect())?
            }
            _ => {
                return Err(self.error(
                    ErrorCode::Arity,
                    span,
                    "`whilom.goal` takes a goal's text, and optionally values for it, as in `{P: person}`",
                ));
            }
        };
        let mut yielded = Vec::new();
        for item in call.yield_clause.iter().flat_map(|own| &own.items) {
            match &item.kind {
                ProjectionItemKind::Expression { expression: Expr { kind: ExprKind::Variable(name), .. }, alias } => {
                    yielded.push((name.kind.text.clone(), alias.as_ref().unwrap_or(name).kind.text.clone(), item.span));
                }
                _ => return self.refuse(item.span, "expressions in `YIELD`"),
            }
        }
        if call.yield_clause.as_ref().is_none_or(|own| own.all) {
            yielded.extend(columns.iter().map(|name| (name.clone(), name.clone(), span)));
        }
        let is_timed = yielded.iter().any(|(name, ..)| ENDS.contains(&&**name));
        if is_timed && !matches!(self.reader.options().when, None | Some(When::Now | When::At(_))) {
            let message = "`valid_from` and `valid_to` already ask the goal about all time: yield neither, or ask the query about one instant";
            return Err(self.error(ErrorCode::Input, span, message));
        }

        // The head has the given variables too, by which each row finds its own answers.
        columns.retain(|column| given.iter().all(|(name, _)| name != column));
        columns.extend(given.iter().map(|(name, _)| name.clone()));
        let mut goal = self.name("cypher_goal").replace('#', "_");
        let inputs = Vec::from_iter(given.iter().map(|(_, value)| self.bind(&value.term)));
        let mut source = String::new();
        if !given.is_empty() {
            self.freeze_with(&inputs);
            self.rule(&format!("{goal}_given"), &inputs, self.rows.body.clone());
            let names = columns[columns.len() - given.len()..].join(", ");
            source = format!("{}{goal}_given({names}), ", if is_timed { "ever " } else { "" });
        }
        let key_names = Vec::from_iter((0..keys.len()).map(|at| format!("{}{at}", unused("Key_", &body))));
        let sorted =
            String::from_iter(keys.iter().zip(&key_names).map(|((key, _), name)| format!(", {name} = ({key}\n)")));
        let head = format!("{goal}({})", [&columns[..], &key_names].concat().join(", "));
        self.take_rules(&format!("{rules}{head} :- {source}(\n{body}\n){sorted}.\n?- {head}."), span)?;

        let mut variables = Vec::from_iter(columns.iter().map(|_| self.variable()));
        if !keys.is_empty() || limit.is_some() {
            let ways = Vec::from_iter(keys.iter().map(|(_, is_descending)| *is_descending));
            goal = self.first_rows(&goal, &variables, given.len(), (&ways, limit), is_timed);
        }
        let mut read = bare_atom(&goal, &variables);
        // `=` takes `null` like any other value, where a join would drop it.
        variables.iter().rev().zip(inputs.iter().rev()).for_each(|(own, input)| self.add(equal(own, input)));
        if is_timed {
            let [from, to] = self.variables();
            read = Atom { suffix: Suffix::Between(Some(from.clone()), Some(to.clone())), ..read };
            variables.extend([from, to]);
            columns.extend(ENDS.map(String::from));
        }
        self.add(if is_timed { FormulaKind::Prefix(Operator::Ever, read.into()).into() } else { read.into() });
        self.rows.identity.extend(variables.iter().cloned());
        let mut values = Vec::new();
        for (column, name, span) in yielded {
            let Some(position) =
                columns.iter().position(|own| *own == column || own.strip_prefix('?') == Some(&column))
            else {
                let message = format!(
                    "the goal has no column `{column}`: yield one of {}",
                    [&columns[..], &ENDS.map(String::from)[..2 * usize::from(!is_timed)]].concat().join(", ")
                );
                return Err(self.error(ErrorCode::Unsafe, span, message));
            };
            let value = Typed::new(
                variables[position].clone(),
                if ENDS.contains(&&*column) { Kind::TIME } else { Kind::Value },
            );
            match self.rows.scope.get(&name).cloned() {
                Some(_) if given.iter().any(|(own, _)| *own == name && *own == column) => {}
                Some(earlier) => self.require_equal(&earlier, &value, span)?,
                None => _ = self.rows.scope.insert(name.clone(), value.clone()),
            }
            values.push((name, value));
        }
        call.yield_clause.iter().flat_map(|own| &own.where_clause).try_for_each(|condition| self.require(condition))?;
        Ok(values)
    }

    /// Keeps the rows that a goal's own limit does, for each value of its last `given` columns, and sorts them by its keys.
    /// `keyed` has the keys after the columns. Returns the relation that has only the columns.
    fn first_rows(
        &mut self,
        keyed: &str,
        columns: &[Term],
        given: usize,
        (ways, limit): (&[bool], Option<usize>),
        is_timed: bool,
    ) -> String {
        let (keys, [place, first]) = (Vec::from_iter(ways.iter().map(|_| self.variable())), self.variables());
        let row = atom(keyed, columns.iter().chain(&keys));
        let directed =
            |(key, is_descending): (&Term, &bool)| if *is_descending { apply(REVERSED, [key]) } else { key.clone() };
        let least = aggregate(Aggregation::Min, Some(&list(&Vec::from_iter(keys.iter().zip(ways).map(directed)))));
        let any_row = if is_timed { FormulaKind::Prefix(Operator::Ever, row.clone()).into() } else { row.clone() };
        let mut placed = self.define("placed", columns.iter().chain([&least]), vec![any_row]);
        let own = Vec::from_iter(columns.iter().map(|_| self.variable()));
        if let Some(limit) = limit.and_then(|limit| u32::try_from(limit).ok()) {
            let (group, item) = (&own[own.len() - given..], list([&place].into_iter().chain(columns)));
            let groups = self.define("groups", group, vec![atom(&placed, own.iter().chain([&place]))]);
            let members = group.iter().rev().zip(columns.iter().rev()).map(|(a, b)| equal(a, b));
            let members = members.chain([atom(&placed, columns.iter().chain([&place]))]).collect();
            let listed = braces(&first, Aggregation::Bottom(limit.max(1)), Some(item.clone()), members);
            let listed =
                self.define("listed", [&first], vec![atom(&groups, group), listed, is_true(&constant(limit > 0))]);
            let each = FormulaKind::Member(vec![item, first.clone()]).into();
            placed = self.define("first", columns.iter().chain([&place]), vec![atom(&listed, [&first]), each]);
        }
        self.add(atom(&placed, own.iter().chain([&place])));
        own.iter().zip(columns).for_each(|(a, b)| self.add(equal(a, b)));
        self.order_within_rows(&[&[place], columns].concat());
        self.define("goal", columns, vec![row])
    }

    /// Makes the rows a relation that also has these variables, since two rules will read them.
    fn freeze_with(&mut self, variables: &[Term]) {
        self.rows.identity.extend(variables.iter().cloned());
        self.freeze();
        self.rows.identity.truncate(self.rows.identity.len() - variables.len());
    }

    fn parse_goal(&self, text: &str) -> Result<Parsed> {
        let mut parsed = parse_query(Arc::new(SourceText { name: "whilom.goal".into(), text: text.into() }));
        for name in yielding_names() {
            if self.reader.relation(name)?.is_some() {
                parsed = parsed.beside_relation(name);
            }
        }
        Ok(parsed)
    }

    /// A variable or a parameter of the goal takes the value that `passed` has for its name. Failing that, it takes the
    /// value of the query's variable of that name, unless the call has such a parameter.
    fn read_goal(&mut self, written: &'q Expr, passed: Vec<(&'q open_cypher::ast::Name, Typed)>) -> Result<Called> {
        let text = self.constant_expression(written)?;
        let text = text
            .as_str()
            .ok_or_else(|| self.error(ErrorCode::Type, written.span, "`whilom.goal` takes the goal as a string"))?;
        let parsed = self.parse_goal(text)?;
        // The goal may be safe only with the values that it is given.
        parsed.errors().or_else(|error| if error.code == ErrorCode::Unsafe { Ok(()) } else { Err(error) })?;
        let Some(goal) = parsed.goals().first() else { return self.refuse(written.span, "a call with no goal") };
        let (range, prefix) = (goal.rule.place.range.clone(), unused("Given_", text));
        let (own, mut body, mut given, mut copied) =
            (&text[range.clone()], String::new(), Vec::<(String, Typed)>::new(), 0);
        for (class, token) in tokens(own) {
            let (word, name) = (&own[token.clone()], own[token.clone()].trim_start_matches(['$', '?']));
            let in_scope = self
                .rows
                .scope
                .get(name)
                .filter(|_| class == TokenClass::Variable || !self.reader.options().params.contains_key(name));
            let value = passed.iter().find(|(key, _)| key.kind.text == name).map(|(_, value)| value).or(in_scope);
            let replacement = match (class, value) {
                (TokenClass::Symbol, _) if matches!(word, "?-" | ".") => String::new(),
                (TokenClass::Variable | TokenClass::Parameter, Some(value)) if word != "_" => {
                    let variable =
                        if class == TokenClass::Variable { word.to_owned() } else { format!("{prefix}{name}") };
                    if given.iter().all(|(earlier, _)| *earlier != variable) {
                        given.push((variable.clone(), value.clone()));
                    }
                    variable
                }
                _ => continue,
            };
            body.extend([&own[copied..token.start], &replacement]);
            copied = token.end;
        }
        body.push_str(&own[copied..]);
        let is_used = |key: &str| {
            given.iter().any(|(name, _)| name.trim_start_matches('?') == key || *name == format!("{prefix}{key}"))
        };
        if let Some((key, _)) = passed.iter().find(|(key, _)| !is_used(&key.kind.text)) {
            let message = format!(
                "the goal has neither a variable nor a parameter `{}`: remove it, or use it there",
                key.kind.text
            );
            return Err(self.error(ErrorCode::Input, key.span, message));
        }
        let keys = goal.order.as_ref().map_or(Vec::new(), |order| take_order(&mut body, order));
        let limit = match goal.order.as_ref().and_then(|order| order.limit.as_ref()) {
            Some(checked::Expr::Param(name)) => {
                self.fixed.push(name.clone());
                Some(Order::rows_kept(self.reader.options().params.get(name).ok_or_else(|| missing_parameter(name))?)?)
            }
            Some(checked::Expr::Const(count)) => Some(Order::rows_kept(count)?),
            _ => None,
        };
        let rules = format!("{}{}\n", &text[..range.start], &text[range.end..]);
        Ok(Called { rules, body, columns: goal.columns.iter().map(ToString::to_string).collect(), given, keys, limit })
    }

    /// Adds a text's local rules to the query's. They all share one set of names.
    fn take_rules(&mut self, text: &str, span: Span) -> Result<()> {
        let parsed = self.parse_goal(text)?;
        parsed.errors()?;
        let heads = |rules: &[whilom_lang::LocalRule]| {
            Vec::from_iter(rules.iter().flat_map(|own| &own.rule.heads).map(|head| head.relation.clone()))
        };
        let earlier = heads(&self.called);
        if let Some(twice) = heads(parsed.local_rules()).iter().find(|name| earlier.contains(name)) {
            let message = format!(
                "an earlier goal of this query has rules for `{twice}` too, and they hold for the whole query: remove these, or rename them"
            );
            return Err(self.error(ErrorCode::Ambiguous, span, message));
        }
        self.called.extend_from_slice(parsed.local_rules());
        Ok(())
    }
}
