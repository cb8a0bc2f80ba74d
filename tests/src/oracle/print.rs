//! The syntax tree as text, with no more parentheses than the language's precedence needs.

use std::fmt::{Display, Formatter, Result};

use super::instants::Window;
use super::syntax::{Atom, Constraint, Declaration, Expr, Formula, Head, Item, Rule, Suffix};
use super::value::{INF, Value};

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn enclosed(text: &impl Display, needed: bool) -> String {
    if needed { format!("({text})") } else { text.to_string() }
}

impl Expr {
    fn tightness(&self) -> u8 {
        match self {
            Self::Apply(name, arguments) if arguments.len() == 2 => match name.as_str() {
                "+" | "-" => 0,
                "*" | "/" | "div" | "mod" => 1,
                _ => 2,
            },
            _ => 2,
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Var(var) => f.write_str(&var.name()),
            Self::Wild => f.write_str("_"),
            Self::Const(value) => value.fmt(f),
            Self::Param(name) => write!(f, "${name}"),
            Self::Now => f.write_str("now"),
            Self::Apply(name, arguments) => match (&arguments[..], self.tightness()) {
                ([a, b], level @ 0..2) => {
                    write!(f, "{} {name} {}", enclosed(a, a.tightness() < level), enclosed(b, b.tightness() <= level))
                }
                (items, _) if name == "[]" => write!(f, "[{}]", list(items)),
                ([only @ Self::Var(_)], _) if name == "-" => write!(f, "-{only}"),
                _ => write!(f, "{name}({})", list(arguments)),
            },
        }
    }
}

impl Display for Suffix {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::None => Ok(()),
            Self::During(period) => write!(f, " during {period}"),
            Self::At(time) => write!(f, " at {time}"),
            Self::Span(from, to) => {
                from.iter().try_for_each(|from| write!(f, " from {from}"))?;
                to.iter().try_for_each(|to| write!(f, " to {to}"))
            }
        }
    }
}

impl Atom {
    fn tuple(&self) -> String {
        if self.arguments.is_empty() {
            self.relation.clone()
        } else if !self.named.is_empty() {
            format!(
                "{}({})",
                self.relation,
                list(self.named.iter().map(|&at| format!("c{at}: {}", self.arguments[at])))
            )
        } else {
            format!("{}({})", self.relation, list(&self.arguments))
        }
    }

    fn alias(&self) -> String {
        self.statement.iter().map(|statement| format!(" as {statement}")).collect()
    }
}

fn operator(names: [&str; 2], window: Window) -> String {
    let name = names[usize::from(window.sign > 0)];
    let end = |end: i64| if end == 0 { "0".to_owned() } else { Value::Duration(end).to_string() };
    match (window.near, window.far) {
        (0, INF) => name.to_owned(),
        (near, far) => format!("{name}[{}, {}]", end(near), end(far)),
    }
}

impl Formula {
    fn tightness(&self) -> u8 {
        match self {
            Self::Or(_) => 0,
            Self::And(_) => 1,
            Self::Test(name, _) if name.len() > 2 => 3,
            Self::Bridge(..) | Self::Test(..) | Self::Aggregate { .. } => 2,
            _ => 3,
        }
    }

    fn at_least(&self, tightness: u8) -> String {
        enclosed(self, self.tightness() < tightness)
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut prefixed = |prefix: &str, inner: &Self| write!(f, "{prefix} {}", inner.at_least(3));
        match self {
            Self::Atom(atom) => {
                let as_of: String = atom.as_of.iter().map(|tx| format!(" as of {tx}")).collect();
                write!(f, "{}{as_of}{}{}", atom.tuple(), atom.alias(), atom.suffix)
            }
            Self::Test(name, sides) if name.len() <= 2 => write!(f, "{} {name} {}", sides[0], sides[1]),
            Self::Test(name, arguments) => write!(f, "{name}({})", list(arguments)),
            Self::Not(inner) => prefixed("not", inner),
            Self::Ever(inner) => prefixed("ever", inner),
            Self::Sometime(window, inner) => prefixed(&operator(["past", "future"], *window), inner),
            Self::Throughout(window, inner) => prefixed(&operator(["always_past", "always_future"], *window), inner),
            Self::Bridge(window, sides) => {
                prefixed(&format!("{} {}", sides[0].at_least(3), operator(["since", "until"], *window)), &sides[1])
            }
            Self::And(parts) => f.write_str(&list(parts.iter().map(|part| part.at_least(2)))),
            Self::Or(parts) => f.write_str(&parts.iter().map(|part| part.at_least(1)).collect::<Vec<_>>().join(" ; ")),
            Self::Aggregate { result, function, value, body } => {
                let value: String = value.iter().map(|value| format!(" {value}")).collect();
                write!(f, "{} = {function}{value} : {{ {body} }}", result.name())
            }
        }
    }
}

impl Display for Head {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.throughout
            .iter()
            .try_for_each(|&window| write!(f, "{} ", operator(["always_past", "always_future"], window)))?;
        write!(f, "{}{}", self.atom.tuple(), self.atom.suffix)
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.body {
            Formula::And(parts) if parts.is_empty() => write!(f, "{}.", list(&self.heads)),
            body => write!(f, "{} :- {body}.", list(&self.heads)),
        }
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "constraint {}{}", self.name, if self.warns { " warn" } else { "" })?;
        match &self.consequent {
            Some(consequent) => write!(f, ": {} => {consequent}.", self.body),
            None => write!(f, " :- {}.", self.body),
        }
    }
}

impl Display for Declaration {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let column = |(name, kind): &(String, Option<String>)| {
            kind.as_ref().map_or(name.clone(), |kind| format!("{name}: {kind}"))
        };
        write!(f, "relation {}({})", self.relation, list(self.columns.iter().map(column)))?;
        match &self.key[..] {
            [] => f.write_str("."),
            key => write!(f, " key({}).", list(key.iter().map(|&position| &self.columns[position].0))),
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Declare(declaration) => declaration.fmt(f),
            Self::Assert(fact) => write!(f, "{}{}{}.", fact.tuple(), fact.suffix, fact.alias()),
            Self::Retract(pattern) => write!(f, "retract {}{}.", pattern.tuple(), pattern.suffix),
            Self::RetractStatement(id, suffix) => write!(f, "retract #{id}{suffix}."),
            Self::AssertWhere(rule) => write!(f, "assert {rule}"),
            Self::RetractWhere(rule) => write!(f, "retract {rule}"),
            Self::Program(name, items) => {
                write!(f, "program {name} {{\n{}}}", items.iter().map(|item| format!("  {item}\n")).collect::<String>())
            }
            Self::DropProgram(name) => write!(f, "drop program {name}."),
            Self::Rule(rule) => rule.fmt(f),
            Self::Extend(rule) => write!(f, "extend {rule}"),
            Self::Constraint(constraint) => constraint.fmt(f),
            Self::Materialize(relation) => write!(f, "materialize {relation}."),
            Self::Searchable(relation) => write!(f, "searchable {relation}."),
        }
    }
}
