//! The rows between two clauses, as the body of a rule.
//!
//! Cypher's rows are a bag, and a rule's conclusions a set. So the body is kept such that each of its bindings is exactly
//! one row, and the variables that tell rows apart are carried along until something counts or merges them.

use std::collections::BTreeMap;

use whilom::Result;
use whilom_core::{Function, Type};
use whilom_lang::syntax::{FormulaKind, TermKind};

use crate::compiler::Compiler;
use crate::operators::{ASCENDING, CASE, DESCENDING, INDEX};
use crate::tree::{self, Formula, Term, apply, atom, constant, equal};
use crate::typed::{Floats, Kind, Typed};

#[derive(Clone, Default)]
pub struct Rows<'q> {
    pub body: Vec<Formula>,
    /// Cypher's variables.
    pub scope: BTreeMap<String, Typed>,
    /// Variables whose values differ between any two rows.
    pub identity: Vec<Term>,
    /// What the rows are sorted by.
    pub order: Vec<Key>,
    /// Whether that is what an `ORDER BY` asked for, and not only the order of a list that was unwound.
    pub is_sorted: bool,
    /// The properties of nodes that the body has read, each with its node and its key.
    pub properties: Vec<(Term, &'q str, Typed)>,
    /// The types that columns give to variables.
    pub types: BTreeMap<String, Type>,
    /// Expressions whose own variables are gone, but whose values a grouping kept.
    pub kept: Vec<Kept>,
    /// Inside a `CASE`, whether this part of it is taken.
    pub guard: Option<Term>,
    /// Whether they lie inside an expression of other rows.
    pub is_nested: bool,
}

/// One key of an order.
#[derive(Clone)]
pub struct Key {
    pub value: Typed,
    pub is_descending: bool,
}

impl Key {
    /// One that needs no care for Cypher's order of types.
    pub fn plain(term: &Term) -> Self {
        Self { value: Typed::present(term.clone(), Kind::NUMBER), is_descending: false }
    }

    /// A term that has this order in whilom's ascending one.
    pub fn term(&self) -> Term {
        match &self.value {
            Typed { term, kind: Kind::NUMBER, is_nullable: false, .. } if self.is_descending => {
                apply(Function::Negate, [term])
            }
            Typed { term, .. } if self.is_descending => apply(DESCENDING, [term]),
            Typed { term, kind: Kind::Of(_), .. } => term.clone(),
            Typed { term, .. } => apply(ASCENDING, [term]),
        }
    }
}

/// An expression that is found by its tokens.
#[derive(Clone)]
pub struct Kept {
    pub words: Vec<String>,
    pub value: Typed,
    pub is_aggregate: bool,
    /// Whether it may stand beside an aggregate, as only a variable, a property or an aggregate may.
    pub is_simple: bool,
}

impl Rows<'_> {
    /// The variables that anything later may need.
    pub fn live(&self) -> Vec<Term> {
        let values = self.scope.values().chain(self.order.iter().map(|key| &key.value));
        let values = values.chain(self.kept.iter().map(|kept| &kept.value));
        let values = values.chain(self.properties.iter().map(|(_, _, value)| value));
        tree::variables(values.flat_map(Typed::terms).chain(&self.identity))
    }

    /// A value with the type that a column has given it since.
    pub fn refined(&self, value: &Typed) -> Typed {
        let known = tree::variable_name(&value.term).and_then(|name| self.types.get(name));
        let kind = if value.kind == Kind::Value { Kind::of(known.copied()) } else { value.kind.clone() };
        Typed { kind, ..value.clone() }
    }
}

impl<'q> Compiler<'q> {
    /// A new variable with the value of `term`.
    pub fn bind_anew(&mut self, term: &Term) -> Term {
        let variable = self.variable();
        self.add(equal(&variable, term));
        variable
    }

    /// A variable with the value of `term`.
    pub fn bind(&mut self, term: &Term) -> Term {
        if tree::variable_name(term).is_some() { term.clone() } else { self.bind_anew(term) }
    }

    /// A variable for a value in an atom. One that braces share with an atom outside would drop the rows where it is `null`.
    pub fn bind_for_atom(&mut self, value: &Typed) -> Term {
        if value.is_nullable && self.rows.is_nested { self.bind_anew(&value.term) } else { self.bind(&value.term) }
    }

    /// The same value, in a form that may be repeated without repeating its work.
    pub fn settle(&mut self, value: Typed) -> Typed {
        let mut settle = |term: Term| if let TermKind::Apply(..) = term.kind { self.bind_anew(&term) } else { term };
        let floats =
            if let Floats::When(witness) = value.floats { Floats::When(settle(witness)) } else { value.floats };
        Typed { term: settle(value.term), floats, ..value }
    }

    /// A call that can fail. In a part of a `CASE` that is not taken it is given `null`, and so gives that.
    pub fn attempt<'t>(&self, function: Function, arguments: impl IntoIterator<Item = &'t Term>) -> Term {
        let Some(guard) = &self.rows.guard else { return apply(function, arguments) };
        let guarded = |argument: &Term| apply(CASE, [guard, argument, &tree::null()]);
        apply(function, &Vec::from_iter(arguments.into_iter().map(guarded)))
    }

    /// Makes the rows a relation, so that their body is one atom.
    pub fn freeze(&mut self) {
        if self.rows.body.len() > 1 {
            let (live, body) = (self.rows.live(), std::mem::take(&mut self.rows.body));
            let relation = self.define("rows", &live, body);
            self.add(atom(&relation, &live));
        }
    }

    /// A relation of the values that some variables have in the rows so far.
    pub fn values_so_far<'t>(&mut self, variables: impl IntoIterator<Item = &'t Term>) -> String {
        self.define("given", variables, self.rows.body.clone())
    }

    /// Translates something for other rows, and returns those.
    pub fn with_rows<T>(&mut self, rows: Rows<'q>, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Rows<'q>)> {
        let outer = std::mem::replace(&mut self.rows, rows);
        let result = work(self);
        Ok((result?, std::mem::replace(&mut self.rows, outer)))
    }

    /// Translates something that sees these rows and leaves them as they are. Returns the literals that it needs.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Vec<Formula>)> {
        self.reader.guard().check(0)?;
        let (result, mut inner) = self.with_rows(Rows { is_nested: true, ..self.rows.clone() }, work)?;
        Ok((result, inner.body.split_off(self.rows.body.len())))
    }

    /// Sorts by some keys the rows that each row has become, and keeps those together.
    pub fn order_within_rows(&mut self, keys: &[Term]) {
        for variable in self.rows.identity.iter().chain(keys) {
            if !self.rows.order.iter().any(|key| tree::is_same(&key.value.term, variable)) {
                self.rows.order.push(Key::plain(variable));
            }
        }
    }

    /// Gives each row one more for each item of a list, `null` too. Returns the index and the item.
    pub fn each_item(&mut self, list: &Typed) -> (Term, Typed) {
        let (items, index) = (self.bind(&list.term), self.variable());
        let last = apply(Function::Subtract, [&apply(Function::Length, [&items]), &constant(1)]);
        self.add(FormulaKind::Between([constant(0), last, index.clone()]).into());
        self.rows.identity.push(index.clone());
        let item = self.bind(&apply(INDEX, [&items, &index]));
        (index, list.item(item))
    }
}
