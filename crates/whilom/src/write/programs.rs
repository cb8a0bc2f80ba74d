//! Stores and drops programs, and says what came and went with them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Error, ErrorCode, Name, Result};
use whilom_lang::Program;

use super::Writing;
use crate::ProgramChange;

impl Writing<'_> {
    pub(super) fn define(&mut self, program: &Arc<Program>) -> Result<()> {
        let old = self.programs.insert(program.name.clone(), program.clone());
        let change = change(&program.name, old.as_deref(), Some(program));
        if !change.constraints_removed.is_empty() && !self.call.options.allow_drop {
            let message = format!(
                "this version of program `{}` lacks or alters the constraint `{}`: a version replaces the whole \
                 program, so repeat the constraint as it was",
                program.name,
                change.constraints_removed.join("`, `")
            );
            return Err(Error::new(ErrorCode::Ambiguous, message).hint(", or pass <allow_drop>"));
        }
        if self.writer.put_program(&program.name, program.body.text())? {
            self.report.programs.push(change);
        }
        Ok(())
    }

    pub(super) fn drop_program(&mut self, name: &Name) -> Result<()> {
        let old = self.programs.remove(name);
        if self.writer.drop_program(name)? {
            self.report.programs.push(change(name, old.as_deref(), None));
        }
        Ok(())
    }
}

fn change(name: &Name, old: Option<&Program>, new: Option<&Program>) -> ProgramChange {
    ProgramChange {
        name: name.clone(),
        dropped: new.is_none(),
        rules_added: rules_only_in(new, old),
        rules_removed: rules_only_in(old, new),
        constraints_added: constraints_only_in(new, old),
        constraints_removed: constraints_only_in(old, new),
    }
}

fn rules_only_in(program: Option<&Program>, other: Option<&Program>) -> Vec<String> {
    let others: HashSet<_> = other.iter().flat_map(|other| &other.rules).collect();
    let own = program.iter().flat_map(|program| &program.rules);
    own.filter(|rule| !others.contains(rule)).map(|rule| rule.place.text().to_owned()).collect()
}

fn constraints_only_in(program: Option<&Program>, other: Option<&Program>) -> Vec<Name> {
    let others: HashMap<_, _> = other.iter().flat_map(|other| &other.constraints).map(|it| (&it.name, it)).collect();
    let own = program.iter().flat_map(|program| &program.constraints);
    own.filter(|own| !others.get(&own.name).is_some_and(|other| other.is_like(own)))
        .map(|own| own.name.clone())
        .collect()
}
