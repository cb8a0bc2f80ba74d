//! A goal's local rules and constants, as they are written.
//!
//! The text has only words of our own and the names of the store's relations. Whatever a query says is a parameter, so
//! queries that differ only in their constants share a plan.

use std::fmt::{self, Write};

use whilom::front_end::{Reader, Relation};
use whilom::{AsOf, Name, Result, Type, Value};

use super::Compiled;

/// A variable or a constant of a program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Variable(usize),
    Constant(usize),
}

impl Slot {
    pub fn is_variable(&self) -> bool {
        matches!(self, Self::Variable(_))
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(number) => write!(f, "V{number}"),
            Self::Constant(number) => write!(f, "$c{number}"),
        }
    }
}

/// The body of a rule.
#[derive(Default)]
pub(super) struct Body {
    pub literals: Vec<String>,
    /// The variables that no query names, but whose values tell solutions apart.
    pub hidden: Vec<Slot>,
    /// The variables whose values all have one type.
    pub kinds: Vec<(Slot, Type)>,
    /// The variables that are bound to nodes of a graph, each with that graph's name if it has one.
    pub nodes: Vec<(Slot, Option<Slot>)>,
    /// Whether an aggregate would count a binding more than once.
    pub has_repeats: bool,
}

impl Body {
    pub fn append(&mut self, mut other: Self) {
        self.literals.append(&mut other.literals);
        self.hidden.append(&mut other.hidden);
        self.kinds.append(&mut other.kinds);
        self.nodes.append(&mut other.nodes);
        self.has_repeats |= other.has_repeats;
    }

    pub fn kind_of(&self, slot: Slot) -> Option<Type> {
        self.kinds.iter().find(|(own, _)| *own == slot).map(|(_, kind)| *kind)
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.literals.is_empty() { f.write_str("0 = 0") } else { f.write_str(&self.literals.join(", ")) }
    }
}

pub(super) struct Program<'a> {
    pub reader: &'a Reader,
    rules: String,
    /// How many local relations there are.
    pub names: usize,
    constants: Vec<Value>,
    /// The number of each constant that the query itself has.
    numbers: foldhash::HashMap<Value, usize>,
    /// The name of the call's parameter that each constant came from, by its number.
    from_params: foldhash::HashMap<usize, Name>,
    /// For each variable, the type of the first typed column that it has stood in.
    column_kinds: Vec<Option<Type>>,
    pub reads_rdf: bool,
    /// What is wrong with each IRI in our namespace that names no relation.
    pub unknown: Vec<String>,
}

/// Some items with commas between them.
pub(super) fn listed(items: impl IntoIterator<Item: fmt::Display>) -> String {
    let mut text = String::new();
    for item in items {
        _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

/// The distinct variables among some slots.
pub(super) fn variables(slots: impl IntoIterator<Item = Slot>) -> Vec<Slot> {
    let mut seen = foldhash::HashSet::default();
    slots.into_iter().filter(|slot| slot.is_variable() && seen.insert(*slot)).collect()
}

impl<'a> Program<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        let (rules, constants, numbers, from_params, column_kinds, unknown) = Default::default();
        Self { reader, rules, names: 0, constants, numbers, from_params, column_kinds, reads_rdf: false, unknown }
    }

    pub fn variable(&mut self) -> Slot {
        self.column_kinds.push(None);
        Slot::Variable(self.column_kinds.len() - 1)
    }

    /// Equal constants are one parameter. The engine knows a closure only if both its rules read the same link.
    pub fn constant(&mut self, value: Value) -> Slot {
        let add = |value: &Value| {
            self.constants.push(value.clone());
            self.constants.len() - 1
        };
        Slot::Constant(*self.numbers.entry(value).or_insert_with_key(add))
    }

    /// A constant with the value of one of the call's parameters, if it has one of this name.
    pub fn param(&mut self, name: &str) -> Option<Slot> {
        let (name, value) = self.reader.options().params.get_key_value(name)?;
        self.from_params.insert(self.constants.len(), name.clone());
        self.constants.push(value.clone());
        Some(Slot::Constant(self.constants.len() - 1))
    }

    pub fn value(&self, slot: Slot) -> Option<&Value> {
        if let Slot::Constant(number) = slot { self.constants.get(number) } else { None }
    }

    /// Whether the store has given a name to a relation, in the state that is read or in the latest.
    fn is_taken(&self, name: &str) -> Result<bool> {
        let options = self.reader.options();
        let is_earlier = options.as_of != AsOf::Latest || options.rules_as_of.is_some();
        Ok(self.reader.relation(name)?.is_some()
            || (is_earlier && self.reader.on(Some(AsOf::Latest), None)?.relation(name)?.is_some()))
    }

    /// A name for a local relation.
    pub fn name(&mut self) -> Result<String> {
        loop {
            self.reader.guard().check(0)?;
            self.names += 1;
            let name = format!("sparql_part_{}", self.names);
            if !self.is_taken(&name)? {
                return Ok(name);
            }
        }
    }

    pub fn rule(&mut self, head: &str, body: impl fmt::Display) {
        _ = writeln!(self.rules, "{head} :- {body}.");
    }

    /// Adds an atom of one of the store's relations. The columns after `slots` may hold anything.
    pub fn atom(&mut self, body: &mut Body, relation: &Relation, slots: &[Slot]) {
        let mut arguments = vec!["_".to_owned(); relation.columns.len()];
        for ((&slot, column), argument) in slots.iter().zip(&relation.columns).zip(&mut arguments) {
            let own_kind = match slot {
                Slot::Constant(number) => Some(self.constants[number].kind()),
                Slot::Variable(number) => column.kind.map(|kind| *self.column_kinds[number].get_or_insert(kind)),
            };
            // The checker refuses a join of two types, where SPARQL finds no match. It allows their comparison.
            let written = if column.kind.is_none_or(|kind| own_kind == Some(kind)) { slot } else { self.variable() };
            *argument = written.to_string();
            body.literals.extend((written != slot).then(|| format!("{written} = {slot}")));
            body.literals.extend((column.nullable && slot.is_variable()).then(|| format!("{slot} != null")));
            body.kinds.extend(column.kind.map(|kind| (slot, kind)));
        }
        body.literals.push(format!("{}({})", relation.name, arguments.join(", ")));
        body.has_repeats |= relation.has_copies || slots.len() < relation.columns.len();
    }

    /// Adds that one of `sides` holds. Each binds the variables among `slots`.
    pub fn either(
        &mut self,
        body: &mut Body,
        slots: impl IntoIterator<Item = Slot>,
        mut sides: Vec<Body>,
    ) -> Result<()> {
        let shared = variables(slots);
        if sides.len() == 1 {
            body.append(sides.remove(0));
        } else if sides.is_empty() {
            body.literals.extend(shared.iter().map(|variable| format!("{variable} = 0")).chain(["0 = 1".into()]));
        } else {
            body.literals.push(self.relation(&shared, &sides)?);
        }
        Ok(())
    }

    /// An atom of a new relation, which has the values of `columns` for which one of `bodies` holds.
    pub fn relation(&mut self, columns: &[Slot], bodies: &[Body]) -> Result<String> {
        let head = format!("{}({})", self.name()?, listed(columns));
        bodies.iter().for_each(|body| self.rule(&head, body));
        Ok(head)
    }

    /// A literal that binds a slot to each of some values.
    pub fn one_of(&mut self, slot: Slot, values: &[Value]) -> Result<String> {
        // A store's relation may have taken the built-in's name, and a list has a limit on its size.
        if !self.is_taken("member")?
            && let Ok(list) = Value::list(values.iter().cloned())
        {
            return Ok(format!("member({slot}, {})", self.constant(list)));
        }
        let name = self.name()?;
        self.rule(&format!("{name}(0)"), "0 = 1");
        for value in values {
            let constant = self.constant(value.clone());
            self.rule(&format!("{name}({constant})"), "0 = 0");
        }
        Ok(format!("{name}({slot})"))
    }

    /// The rules, and then a goal whose first columns have these names.
    pub fn compile(self, goal: &str, columns: Vec<Name>) -> Compiled {
        let constant = |(at, value)| (format!("c{at}").into(), value, self.from_params.get(&at).cloned());
        Compiled {
            text: format!("{}?- {goal}.", self.rules),
            constants: self.constants.into_iter().enumerate().map(constant).collect(),
            columns,
            reads_rdf: self.reads_rdf,
            params: self.reader.options().params.clone(),
        }
    }
}
