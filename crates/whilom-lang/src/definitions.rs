//! Where a script declares or concludes its relations, for an editor.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Name, SourceText};

use crate::parser::{Parser, TextKind};
use crate::syntax::{Statement, Term, TermKind, Verb};
use crate::tokens;

/// One declaration, or one head of a rule or a fact.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The relation.
    pub relation: Name,
    /// What the statement is.
    pub kind: DefinitionKind,
    /// For each column, its declared name or the variable that the head has there.
    pub columns: Vec<Option<Name>>,
    /// Where the relation's name stands.
    pub name: Range<usize>,
    /// Where the whole statement stands.
    pub statement: Range<usize>,
}

impl Definition {
    /// The lines of comment right above it in its text, without their marks. It has none unless it starts its line.
    pub fn comment(&self, text: &str) -> Option<String> {
        let above = text.get(..self.statement.start)?.trim_end_matches([' ', '\t']).strip_suffix('\n')?;
        let lines =
            above.rsplit('\n').map(str::trim).take_while(|line| line.starts_with('%') || line.starts_with("//"));
        let mut lines = Vec::from_iter(lines.map(|line| line.trim_start_matches(['%', '/']).trim_start()));
        lines.reverse();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// The kinds of statement that define a relation, from the one that says most about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum DefinitionKind {
    Declaration,
    Rule,
    Fact,
}

/// The definitions in any text, in order. A statement that cannot be read has none.
pub fn definitions(source: &Arc<SourceText>) -> Vec<Definition> {
    let mut all = Vec::new();
    let Ok(mut parser) = Parser::new(source, TextKind::Script) else { return all };
    while let Some(read) = parser.next_statement() {
        let statement = parser.span().range();
        let mut add = |relation: &str, kind, columns, start: usize| {
            let words = tokens(&source.text[start..statement.end]).map(|(_, own)| start + own.start..start + own.end);
            // A relation may itself be named `relation`, so the declaration's first word is passed over.
            let mut words = words.skip(usize::from(kind == DefinitionKind::Declaration));
            if let Some(name) = words.find(|word| source.text[word.clone()] == *relation) {
                all.push(Definition { relation: relation.into(), kind, columns, name, statement: statement.clone() });
            }
        };
        match read {
            Ok(Statement::Declaration(relation)) => {
                let columns = relation.columns.into_iter().map(|column| column.name).collect();
                add(&relation.name, DefinitionKind::Declaration, columns, statement.start);
            }
            Ok(Statement::Clause(verb, heads, body)) if verb != Verb::Retract => {
                let kind = if body.is_some() { DefinitionKind::Rule } else { DefinitionKind::Fact };
                for head in heads {
                    let columns = head.atom.arguments.iter().map(variable).collect();
                    add(&head.atom.relation, kind, columns, head.span.range().start);
                }
            }
            _ => {}
        }
    }
    all
}

fn variable(term: &Term<'_>) -> Option<Name> {
    if let TermKind::Variable(name) = &term.kind { Some((**name).into()) } else { None }
}
