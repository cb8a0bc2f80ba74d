//! The writes that change what is stored already: `alter`, `drop relation`, `replace` and `merge`.

use whilom_core::{Error, ErrorCode, Name, Place, Result, Value, Warning};
use whilom_lang::checked::Expr;
use whilom_lang::{Alteration, Column, Program};
use whilom_store::Rewritten;

use super::Writing;
use crate::{Report, Rewrite, United, wording};

impl Writing<'_> {
    pub(super) fn alter(&mut self, name: &Name, change: &Alteration) -> Result<()> {
        self.reshaped.insert(name.clone());
        self.retracted.forget(name);
        let (how, statements) = match change {
            Alteration::AddColumn(Column { name: label, kind, nullable }, value) => {
                let value = value.as_ref().map(|value| self.call.value(value)).transpose()?;
                let mut how = format!("add {}", label.as_deref().unwrap_or_default());
                how.extend(kind.map(|kind| format!(": {kind}{}", if *nullable { "?" } else { "" })));
                how.extend(value.as_ref().map(|value| format!(" = {}", wording::value(value))));
                let column = whilom_store::Column { name: label.clone(), kind: *kind, nullable: *nullable };
                (how, self.writer.add_column(name, column, value.as_ref())?)
            }
            Alteration::DropColumn(column) => (format!("drop {column}"), self.writer.drop_column(name, column)?),
            Alteration::Rename(new) => {
                self.reshaped.insert(new.clone());
                self.retracted.forget(new);
                (format!("rename to {new}"), self.writer.rename(name, new)?)
            }
            Alteration::Drop => {
                let ended = self.writer.drop_relation(name)? as u64;
                self.report.retracted += ended;
                self.list(Rewrite {
                    write: format!("drop relation {name}"),
                    rewritten: 0,
                    retracted: ended,
                    united: Vec::new(),
                });
                return Ok(());
            }
        };
        self.note(format!("alter relation {name} {how}"), Rewritten { statements, ..Rewritten::default() });
        Ok(())
    }

    pub(super) fn replace(&mut self, id: &Expr, relation: &Name, arguments: &[Expr]) -> Result<()> {
        let id = match self.call.value(id)? {
            Value::Statement(id) => id,
            other => {
                let message = format!("this is a {}: `replace` takes a statement such as #42", other.kind());
                return Err(Error::new(ErrorCode::Type, message));
            }
        };
        let values: Vec<_> = arguments.iter().map(|argument| self.call.value(argument)).collect::<Result<_>>()?;
        let rewritten = self.writer.replace(id, relation, &values)?;
        self.note(format!("replace #{id} with {}", wording::fact(relation, &values)), rewritten);
        Ok(())
    }

    pub(super) fn merge(&mut self, from: &Expr, into: &Expr, place: &Place) -> Result<()> {
        let (from, into) = (self.call.value(from)?, self.call.value(into)?);
        let (rewritten, shown) = (self.writer.merge(&from, &into)?, wording::value(&from));
        let mut warnings = Vec::new();
        if from == into {
            warnings.push(format!("this merges {shown} into itself, and so changes nothing"));
        } else {
            if rewritten == Rewritten::default() {
                warnings.push(format!("no live statement has {shown}, so this changes nothing"));
            }
            for program in self.rules.programs().values().filter(|program| mentions(program, &from)) {
                let name = &program.name;
                warnings.push(format!("the program `{name}` still has {shown}: `merge` changes only statements"));
            }
        }
        let room = Report::MAX_LISTED.saturating_sub(self.report.warnings.len());
        self.report
            .warnings
            .extend(warnings.into_iter().take(room).map(|text| Warning::new(text, Some(place.clone()))));
        self.note(format!("merge {shown} into {}", wording::value(&into)), rewritten);
        Ok(())
    }

    /// Reports a write, and has the script's `as S` follow the statements that became one with others.
    fn note(&mut self, write: String, Rewritten { statements, heirs }: Rewritten) {
        for (name, id) in self.report.statements.iter_mut().filter(|_| !heirs.is_empty()) {
            let Some(&heir) = heirs.get(id) else { continue };
            // A later `as` may have given the name to another statement.
            let bound = self.call.bound.get_mut(&*format!("#{name}")).filter(|bound| **bound == Value::Statement(*id));
            bound.into_iter().for_each(|bound| *bound = Value::Statement(heir));
            *id = heir;
        }
        let (rewritten, retracted) = (statements as u64, heirs.len() as u64);
        self.report.rewritten += rewritten;
        self.report.retracted += retracted;
        let united = heirs.into_iter().take(Report::MAX_LISTED).map(|(statement, into)| United { statement, into });
        self.list(Rewrite { write, rewritten, retracted, united: united.collect() });
    }

    fn list(&mut self, rewrite: Rewrite) {
        if self.report.rewrites.len() < Report::MAX_LISTED {
            self.report.rewrites.push(rewrite);
        }
    }
}

fn mentions(program: &Program, wanted: &Value) -> bool {
    fn has(value: &Value, wanted: &Value) -> bool {
        value == wanted || matches!(value, Value::List(items) if items.iter().any(|item| has(item, wanted)))
    }
    let mut rules = program.rules.iter().map(|rule| &**rule).chain(program.constraints.iter().map(|own| &own.rule));
    rules.any(|rule| rule.has_leaf(|leaf| matches!(leaf, Expr::Const(value) if has(value, wanted))))
}
