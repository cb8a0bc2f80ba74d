//! Named columns: `airport(iata: Code)` becomes an atom with every argument in its place, before anything is lowered.
//!
//! That needs the relation's columns, which a text alone does not show. So a text with such an atom is read twice: first
//! with the arguments as they stand, which finds its declarations, and again once there is a store to ask.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Error, ErrorCode, Name, Result, SourceText, Value};

use crate::as_of::{name_as_of, split_as_of};
use crate::diagnostics::excerpt;
use crate::schema::VALUES;
use crate::span::Span;
use crate::syntax::{Atom, Constraint, FormulaKind, Statement, Term, TermKind, Verb};
use crate::{Alteration, LocalRule, Relation, RuleSet, Schema, Write, limits, names};

/// The name of each column of a relation.
pub(crate) type Heading = Arc<[Option<Name>]>;

/// An atom of a local rule that names a column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NamedAtom {
    pub relation: Name,
    pub is_head: bool,
    /// The name with which each argument was written. The rule has them in that order.
    pub columns: Vec<Option<Name>>,
}

/// The headings at one point of a script.
pub(crate) struct Headings<'a> {
    pub schema: &'a dyn Schema,
    /// Those that were looked up, or that a write has changed.
    known: HashMap<Name, Option<Heading>>,
    /// Those that the heads of local rules give, for relations that have no other.
    local: HashMap<Name, Heading>,
}

impl<'a> Headings<'a> {
    /// Those that `writes` leave.
    pub fn after(schema: &'a dyn Schema, writes: &[Write]) -> Self {
        let mut headings = Self { schema, known: HashMap::default(), local: HashMap::default() };
        writes.iter().for_each(|write| headings.apply(write));
        headings
    }

    pub fn of(&mut self, relation: &str) -> Option<Heading> {
        if let Some(known) = self.known.get(relation) {
            return known.clone();
        }
        let plain = split_as_of(relation).map_or(relation, |(plain, _)| plain);
        let found = self.schema.relation(relation).filter(|_| plain == VALUES);
        let found = found.or(Relation::system(plain).map(Cow::Borrowed)).or_else(|| self.schema.relation(relation));
        // A relation that the script itself declares was empty before.
        let found = found.as_deref().map(heading).or_else(|| (plain != relation).then(|| self.of(plain)).flatten());
        self.known.insert(relation.into(), found.clone());
        found
    }

    /// A relation that only `local` rules conclude has the columns that their heads name, in the order of the text.
    pub fn name_after_heads(&mut self, local: &[LocalRule], stored: &RuleSet) {
        let heads = local.iter().flat_map(|local| &local.named).filter(|atom| atom.is_head);
        for NamedAtom { relation, columns, .. } in heads.filter(|head| !stored.defines(&head.relation)) {
            let heading = self.local.entry(relation.clone()).or_insert_with(|| columns[..].into());
            let new = columns.iter().filter(|name| name.is_some() && !heading.contains(name));
            *heading = heading.iter().chain(new).take(limits::ARITY).cloned().collect();
        }
    }

    pub fn apply(&mut self, write: &Write) {
        let (name, new) = match write {
            Write::Declare(relation, _) => (&relation.name, Some(heading(relation))),
            Write::Alter(name, change, _) => {
                let Some(old) = self.of(name) else { return };
                let kept = old.iter().cloned();
                let new = match change {
                    Alteration::AddColumn(column, _) => Some(kept.chain([column.name.clone()]).collect()),
                    Alteration::DropColumn(column) => Some(kept.filter(|own| own.as_ref() != Some(column)).collect()),
                    Alteration::Rename(other) => {
                        self.known.insert(other.clone(), Some(kept.collect()));
                        None
                    }
                    Alteration::Drop => None,
                };
                (name, new)
            }
            _ => return,
        };
        self.known.insert(name.clone(), new);
    }
}

fn heading(relation: &Relation) -> Heading {
    relation.columns.iter().map(|column| column.name.clone()).collect()
}

/// How a stored program finds the columns of the relations that it has, if it names any.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnUses {
    /// The relations whose columns it names, as they were when it was read.
    pub named: HashMap<Name, Heading>,
    /// Those of which it gives a column by position.
    pub positional: HashSet<Name>,
}

/// Where a statement stands, which decides the headings that it sees.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Among the writes.
    Write,
    /// After them, as a goal or a local rule does.
    Read,
    /// After them, and from then on.
    Program,
}

/// Puts the arguments of a text's atoms in their places.
pub(crate) struct Naming<'n, 'a> {
    pub so_far: Headings<'a>,
    at_end: &'n mut Headings<'a>,
    /// Whether rules or the text's facts make a relation of this name, which gives its columns no names.
    is_made: &'n dyn Fn(&str) -> bool,
    /// The transaction as of which an atom with no `as of` is read.
    pub as_of: Option<u64>,
    /// Those of the program that is open.
    pub uses: ColumnUses,
}

impl<'n, 'a> Naming<'n, 'a> {
    pub fn new(at_end: &'n mut Headings<'a>, is_made: &'n dyn Fn(&str) -> bool) -> Self {
        let so_far = Headings::after(at_end.schema, &[]);
        Self { so_far, at_end, is_made, as_of: None, uses: ColumnUses::default() }
    }

    /// Returns how many arguments it added.
    pub fn statement(
        &mut self,
        statement: &mut Statement<'_>,
        stage: Stage,
        source: &Arc<SourceText>,
    ) -> Result<usize> {
        let mut added = 0;
        for (atom, is_concluded) in atoms(statement) {
            if stage == Stage::Program && atom.labels.first().is_none_or(|label| label.name.is_none()) {
                self.uses.positional.insert((*atom.relation).into());
            }
            if !atom.labels.is_empty() {
                self.atom(atom, is_concluded, stage).map_err(|(error, span)| error.at(&span.place(source)))?;
                added += atom.arguments.len() - atom.labels.len();
            }
        }
        Ok(added)
    }

    fn atom(
        &mut self,
        atom: &mut Atom<'_>,
        is_concluded: bool,
        stage: Stage,
    ) -> std::result::Result<(), (Error, Span)> {
        let whole = atom.labels[0].span.to(atom.arguments[atom.arguments.len() - 1].span);
        let as_of = match atom.as_of.as_ref().map(Term::ground) {
            None => self.as_of,
            Some(Some(moment)) if stage != Stage::Program => {
                let found = self.at_end.schema.transaction(&moment);
                Some(found.map_err(|error| (error, atom.as_of.as_ref().map_or(whole, |term| term.span)))?)
            }
            // Lowering refuses it.
            Some(_) => return Ok(()),
        };
        let relation =
            as_of.map_or_else(|| atom.relation.clone(), |tx| name_as_of(&atom.relation, tx).to_string().into());
        let is_named = |heading: &Heading| heading.iter().any(Option::is_some);
        let heading = match stage {
            // A declaration may come after the facts that it describes.
            Stage::Write => self.so_far.of(&relation).filter(is_named).or_else(|| self.at_end.of(&relation)),
            Stage::Read => self.at_end.of(&relation).or_else(|| self.at_end.local.get(&*atom.relation).cloned()),
            Stage::Program => self.at_end.of(&relation),
        };
        let heading = match heading {
            Some(heading) if is_named(&heading) => heading,
            other => return Err((self.unnamed(atom, &relation, other.is_some() || is_concluded), whole)),
        };
        if stage == Stage::Program {
            check_lasting(&relation, &heading).map_err(|error| (error, whole))?;
            self.uses.named.insert((*relation).into(), heading.clone());
        }
        let mut placed = vec![None; heading.len()];
        for (label, term) in atom.labels.iter_mut().zip(std::mem::take(&mut atom.arguments)) {
            label.position = match &label.name {
                Some(name) => position_of(name, &relation, &heading).map_err(|error| (error, label.span))?,
                None if label.position < heading.len() => label.position,
                None => {
                    let message = format!("`{relation}` has only {}: remove an argument", listed(&heading));
                    return Err((Error::new(ErrorCode::Arity, message), label.span));
                }
            };
            if placed[label.position].replace(term).is_some() {
                let name = heading[label.position].as_deref().unwrap_or_default();
                let message = format!("this gives the column `{name}` of `{relation}` twice: give it once");
                return Err((Error::new(ErrorCode::Arity, message), label.span));
            }
        }
        let kind = if is_concluded { TermKind::Const(Value::Null) } else { TermKind::Anonymous };
        let left_out = || Term { kind: kind.clone(), span: whole };
        atom.arguments = placed.into_iter().map(|term| term.unwrap_or_else(left_out)).collect();
        Ok(())
    }

    /// The error for an atom whose `relation` has no heading with a name in it.
    fn unnamed(&self, atom: &Atom<'_>, relation: &str, exists: bool) -> Error {
        let (name, schema) = (&*atom.relation, self.at_end.schema);
        let near = names::nearest(name, schema.names()).map(|near| format!("did you mean `{near}`?"));
        if !exists && !(self.is_made)(name) {
            let fix = near.unwrap_or_else(|| format!("check the name, or declare it with `relation {name}(…).`"));
            let unknown = || format!("nothing declares, defines or has stored `{name}`: {fix}").into();
            return Error::new(ErrorCode::UnknownRelation, schema.fate(relation).unwrap_or_else(unknown));
        }
        let given = Vec::from_iter(atom.labels.iter().map(|label| excerpt(label.name.as_deref().unwrap_or("…"))));
        let or_else = near.filter(|_| schema.relation(name).is_none()).map(|near| format!("; or {near}"));
        let message = format!(
            "the columns of `{relation}` have no names: declare all of them, as in `relation {name}({}).`, or give \
             the arguments by position{}",
            given.join(", "),
            or_else.unwrap_or_default()
        );
        Error::new(ErrorCode::Arity, message)
    }
}

/// A name as a file's header is matched: case, spaces and punctuation do not count.
fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn position_of(name: &str, relation: &str, heading: &Heading) -> Result<usize> {
    if let Some(position) = heading.iter().position(|own| own.as_deref() == Some(name)) {
        return Ok(position);
    }
    // An import puts `column_` before a heading that starts with a digit.
    let wanted = folded(&if name.starts_with(char::is_numeric) { format!("column{name}") } else { name.to_owned() });
    let mut alike = (0..heading.len()).filter(|&at| heading[at].as_deref().is_some_and(|own| folded(own) == wanted));
    if let (Some(position), None) = (alike.next(), alike.next()) {
        return Ok(position);
    }
    let fix = match names::nearest(name, heading.iter().flatten()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("it has {}", listed(heading)),
    };
    Err(Error::new(ErrorCode::Arity, format!("`{relation}` has no column `{}`: {fix}", excerpt(name))))
}

fn listed(heading: &Heading) -> String {
    let names = Vec::from_iter(heading.iter().map(|name| name.as_deref().unwrap_or("_")));
    format!("the columns `{}`", names.join(", "))
}

/// A stored name must go on meaning one column, so none may be left for an import to name, and no two may be alike.
fn check_lasting(relation: &str, heading: &Heading) -> Result<()> {
    let distinct = HashSet::from_iter(heading.iter().flatten().map(|name| folded(name)));
    if distinct.len() == heading.len() {
        return Ok(());
    }
    let message = format!(
        "a program may name the columns of `{relation}` only if each has a name that differs from the others by more \
         than case or `_`, and it has {}: declare it so, or give the arguments by position",
        listed(heading)
    );
    Err(Error::new(ErrorCode::Arity, message))
}

/// The atoms of a statement in a text's order, each with whether it is a fact or a conclusion, and no pattern.
pub(crate) fn atoms<'s, 'a>(statement: &'s mut Statement<'a>) -> Vec<(&'s mut Atom<'a>, bool)> {
    let (mut atoms, mut pending) = (Vec::new(), Vec::new());
    match statement {
        Statement::Clause(verb, heads, body) => {
            atoms.extend(heads.iter_mut().map(|head| (&mut head.atom, *verb != Verb::Retract)));
            pending.extend(body);
        }
        Statement::Replace(_, fact) => atoms.push((fact, true)),
        Statement::Constraint(Constraint { body, consequent, .. }) => pending.extend(consequent.iter_mut().chain(body)),
        Statement::Goal(body, _) => pending.push(body),
        _ => {}
    }
    while let Some(formula) = pending.pop() {
        match &mut *formula.kind {
            FormulaKind::Atom(atom) => atoms.push((atom, false)),
            FormulaKind::All(parts) | FormulaKind::Any(parts) => pending.extend(parts.iter_mut().rev()),
            FormulaKind::Prefix(_, inner) | FormulaKind::Aggregate { body: inner, .. } => pending.push(inner),
            FormulaKind::Bridge { held, trigger, .. } => pending.extend([trigger, held]),
            FormulaKind::Compare(..)
            | FormulaKind::Test(..)
            | FormulaKind::Between(_)
            | FormulaKind::Member(_)
            | FormulaKind::Every(_) => {}
        }
    }
    atoms
}
