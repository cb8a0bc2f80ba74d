//! Reads the plain spelling of the language in which tests and generators write. Instants are `time(N)`.

use super::instants::Window;
use super::syntax::{Atom, Constraint, Declaration, Expr, Formula, Head, Item, Rule, Suffix, Var};
use super::value::{INF, NEG_INF, Number, Value};

const COMPARISONS: [&str; 6] = ["=", "!=", "<", "<=", ">", ">="];
const AGGREGATES: [&str; 9] = ["count", "sum", "min", "max", "mean", "median", "top", "bottom", "collect"];

/// The clauses of a script. Panics on bad text, which is a fault in a test.
pub fn script(text: &str) -> Vec<Item> {
    whole(text, |parser| parser.items(false))
}

/// A goal, with no `?-` and no last `.`.
pub fn goal(text: &str) -> Formula {
    whole(text, Parser::formula)
}

/// A rule, with its last `.`.
pub fn rule(text: &str) -> Rule {
    whole(text, |parser| parser.rule().filter(|_| parser.eat(".")))
}

/// A constraint, with its keyword and its last `.`.
pub fn constraint(text: &str) -> Constraint {
    whole(text, |parser| parser.expect("constraint").and(parser.constraint()).filter(|_| parser.eat(".")))
}

/// A value as this parser reads it.
pub fn spelling(value: &Value) -> String {
    match value {
        Value::Time(instant) if ![INF, NEG_INF].contains(instant) => format!("time({instant})"),
        Value::List(items) => format!("[{}]", super::print::list(items.iter().map(spelling))),
        _ => value.to_string(),
    }
}

fn whole<'a, T>(text: &'a str, read: impl Fn(&mut Parser<'a>) -> Option<T>) -> T {
    let mut parser = Parser { rest: text };
    let read = read(&mut parser).filter(|_| parser.peek().is_empty());
    read.unwrap_or_else(|| panic!("the oracle cannot read `{:.60}` in:\n{text:.2000}", parser.rest))
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let bytes = text.as_bytes();
        let in_word = |at: usize| match bytes[at..] {
            [b'.', b'0'..=b'9', ..] => true,
            [byte, ..] => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'?'),
            [] => false,
        };
        let length = match bytes {
            [] => 0,
            [b'"', ..] => text[1..].find('"').map_or(1, |end| end + 2),
            [b':', b'-', ..] | [b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] => 2,
            [b'-', b'0'..=b'9' | b'i', ..] | [b'$' | b'#' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z', ..] => {
                (1..bytes.len()).find(|&at| !in_word(at)).unwrap_or(bytes.len())
            }
            _ => 1,
        };
        self.rest = &text[length..];
        &text[..length]
    }

    fn peek(&self) -> &'a str {
        { *self }.next()
    }

    /// Reads nothing unless `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        read(&mut copy).inspect(|_| *self = copy)
    }

    fn one_of(&mut self, tokens: &[&str]) -> Option<&'a str> {
        self.attempt(|parser| Some(parser.next()).filter(|token| tokens.contains(token)))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.one_of(&[token]).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn separated<T>(&mut self, separator: &str, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat(separator) {
            items.push(read(self)?);
        }
        Some(items)
    }

    /// A list in parentheses, or nothing.
    fn arguments<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Some(Vec::new());
        }
        self.separated(",", read).filter(|_| self.eat(")"))
    }

    fn after(&mut self, word: &str) -> Option<Expr> {
        self.expect(word).and_then(|()| self.expression())
    }

    fn expression(&mut self) -> Option<Expr> {
        self.chain(&["+", "-"], |parser| parser.chain(&["*", "/", "div", "mod"], Self::term))
    }

    fn chain(&mut self, operators: &[&str], read: fn(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let mut left = read(self)?;
        while let Some(operator) = self.one_of(operators) {
            left = Expr::Apply(operator.into(), vec![left, read(self)?]);
        }
        Some(left)
    }

    fn term(&mut self) -> Option<Expr> {
        let token = self.next();
        Some(match token.as_bytes().first()? {
            b'(' => self.expression().filter(|_| self.eat(")"))?,
            b'[' if self.eat("]") => Expr::Apply("[]".into(), Vec::new()),
            b'[' => Expr::Apply("[]".into(), self.separated(",", Self::expression).filter(|_| self.eat("]"))?),
            b'-' if token == "-" => Expr::Apply("-".into(), vec![self.term()?]),
            b'$' => Expr::Param(token[1..].into()),
            b'_' if token == "_" => Expr::Wild,
            b'_' | b'A'..=b'Z' => Expr::Var(Var::named(token)),
            b'a'..=b'z' if self.peek() == "(" => match &self.arguments(Self::expression)?[..] {
                [Expr::Const(millis)] if token == "time" => Expr::Const(Value::Time(millis.to_string().parse().ok()?)),
                arguments => Expr::Apply(token.into(), arguments.to_vec()),
            },
            _ if token == "now" => Expr::Now,
            _ => Expr::Const(constant(token)?),
        })
    }

    fn suffix(&mut self) -> Suffix {
        if self.eat("during") {
            let text = self.rest.trim_start();
            self.rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
            return Suffix::During(text[..text.len() - self.rest.len()].into());
        }
        match (self.after("at"), self.after("from"), self.after("to")) {
            (Some(time), ..) => Suffix::At(time),
            (None, None, None) => Suffix::None,
            (None, from, to) => Suffix::Span(from, to),
        }
    }

    fn atom(&mut self) -> Option<Atom> {
        let (relation, arguments) = (self.next().into(), self.arguments(Self::expression)?);
        let as_of = self.attempt(|parser| parser.expect("as").and(parser.expect("of")).and(parser.next().parse().ok()));
        let (statement, suffix) = (self.after("as"), self.suffix());
        let statement = statement.or_else(|| self.after("as"));
        Some(Atom { relation, arguments, suffix, statement, as_of, named: Vec::new() })
    }

    fn window(&mut self, operator: &str) -> Option<Window> {
        let sign = if operator.ends_with("past") || operator == "since" { -1 } else { 1 };
        if !self.eat("[") {
            return Some(Window { sign, near: 0, far: INF });
        }
        let ends = self.separated(",", |parser| Some(parser.next().trim_end_matches("ms").parse().unwrap_or(INF)))?;
        self.expect("]").map(|()| Window { sign, near: ends[0], far: ends[1] })
    }

    fn formula(&mut self) -> Option<Formula> {
        let lone_or =
            |mut parts: Vec<Formula>, join: fn(_) -> _| if parts.len() == 1 { parts.remove(0) } else { join(parts) };
        let branches =
            self.separated(";", |parser| Some(lone_or(parser.separated(",", Self::literal)?, Formula::And)))?;
        Some(lone_or(branches, Formula::Or))
    }

    fn literal(&mut self) -> Option<Formula> {
        let held = self.prefixed()?;
        let Some(operator) = self.one_of(&["since", "until"]) else { return Some(held) };
        Some(Formula::Bridge(self.window(operator)?, [held, self.prefixed()?].into()))
    }

    fn prefixed(&mut self) -> Option<Formula> {
        Some(match self.one_of(&["not", "ever", "past", "future", "always_past", "always_future"]) {
            Some("not") => Formula::Not(self.prefixed()?.into()),
            Some("ever") => Formula::Ever(self.prefixed()?.into()),
            Some(name @ ("past" | "future")) => Formula::Sometime(self.window(name)?, self.prefixed()?.into()),
            Some(name) => Formula::Throughout(self.window(name)?, self.prefixed()?.into()),
            None => {
                self.attempt(Self::aggregate).or_else(|| self.attempt(Self::comparison)).or_else(|| self.plain())?
            }
        })
    }

    fn aggregate(&mut self) -> Option<Formula> {
        let Expr::Var(result) = self.term().filter(|_| self.eat("="))? else { return None };
        let mut function = self.one_of(&AGGREGATES)?.to_owned();
        if matches!(function.as_str(), "top" | "bottom") {
            function.extend([self.one_of(&["["])?, self.next(), self.one_of(&["]"])?]);
        }
        let value = if function == "count" { None } else { Some(self.expression()?) };
        self.expect(":").and(self.expect("{"))?;
        Some(Formula::Aggregate { result, function, value, body: self.formula().filter(|_| self.eat("}"))?.into() })
    }

    fn comparison(&mut self) -> Option<Formula> {
        let (left, name) = (self.expression()?, self.one_of(&COMPARISONS)?);
        Some(Formula::Test(name.into(), vec![left, self.expression()?]))
    }

    fn plain(&mut self) -> Option<Formula> {
        if self.eat("(") {
            return self.formula().filter(|_| self.eat(")"));
        }
        let atom = self.atom()?;
        let built_in =
            ["between", "member", "every", "str_", "allen_"].iter().any(|start| atom.relation.starts_with(start));
        Some(if built_in { Formula::Test(atom.relation, atom.arguments) } else { Formula::Atom(atom) })
    }

    fn rule(&mut self) -> Option<Rule> {
        let heads = self.separated(",", |parser| {
            let throughout = parser.one_of(&["always_past", "always_future"]).and_then(|name| parser.window(name));
            Some(Head { throughout, atom: parser.atom()? })
        })?;
        Some(Rule { heads, body: if self.eat(":-") { self.formula()? } else { Formula::And(Vec::new()) } })
    }

    fn constraint(&mut self) -> Option<Constraint> {
        let (name, warns) = (self.next().into(), self.eat("warn"));
        self.one_of(&[":-", ":"])?;
        let body = if self.peek() == "=>" { Formula::And(Vec::new()) } else { self.formula()? };
        Some(Constraint { name, warns, body, consequent: if self.eat("=>") { Some(self.formula()?) } else { None } })
    }

    fn declaration(&mut self) -> Option<Declaration> {
        let relation = self.next().into();
        let columns =
            self.arguments(|parser| Some((parser.next().to_owned(), parser.eat(":").then(|| parser.next().into()))))?;
        self.eat("key");
        let key = self.arguments(|parser| {
            let name = parser.next();
            columns.iter().position(|column| column.0 == name)
        })?;
        Some(Declaration { relation, columns, key })
    }

    fn items(&mut self, in_program: bool) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        while !matches!(self.peek(), "" | "}") {
            items.push(if self.eat("program") {
                let name = self.next().into();
                self.expect("{")?;
                Item::Program(name, self.items(true).filter(|_| self.eat("}"))?)
            } else {
                self.clause(in_program).filter(|_| self.eat("."))?
            });
        }
        Some(items)
    }

    fn clause(&mut self, in_program: bool) -> Option<Item> {
        let by_body = |mut rule: Rule, without: fn(Atom) -> Item, with: fn(Rule) -> Item| match &rule.body {
            Formula::And(parts) if parts.is_empty() && !in_program => without(rule.heads.remove(0).atom),
            _ => with(rule),
        };
        Some(
            match self.one_of(&[
                "relation",
                "assert",
                "retract",
                "drop",
                "extend",
                "constraint",
                "searchable",
                "materialize",
            ]) {
                Some("relation") => Item::Declare(self.declaration()?),
                Some("assert") => by_body(self.rule()?, Item::Assert, Item::AssertWhere),
                Some("retract") if self.peek().starts_with('#') => {
                    Item::RetractStatement(self.next()[1..].parse().ok()?, self.suffix())
                }
                Some("retract") => by_body(self.rule()?, Item::Retract, Item::RetractWhere),
                Some("drop") => Item::DropProgram(self.expect("program").map(|()| self.next().into())?),
                Some("extend") => Item::Extend(self.rule()?),
                Some("constraint") => Item::Constraint(self.constraint()?),
                Some("searchable") => Item::Searchable(self.next().into()),
                Some(_) => Item::Materialize(self.next().into()),
                None => by_body(self.rule()?, Item::Assert, Item::Rule),
            },
        )
    }
}

fn constant(token: &str) -> Option<Value> {
    Some(match token.as_bytes()[0] {
        _ if token == "null" => Value::Null,
        _ if token == "inf" => Value::Time(INF),
        _ if token == "-inf" => Value::Time(NEG_INF),
        b'"' => Value::text(token.trim_matches('"')),
        b'#' => Value::Statement(token[1..].parse().ok()?),
        b'a'..=b'z' => token.parse().map_or_else(|_| Value::text(token), Value::Bool),
        _ if token.ends_with("ms") => Value::Duration(token.trim_end_matches("ms").parse().ok()?),
        _ => token.parse().map(Value::whole).ok().or_else(|| Number::parse(token).map(Value::Number))?,
    })
}
