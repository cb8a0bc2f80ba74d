//! Stores and drops programs, and says what came and went with them.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Name, Result, SourceText};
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
                 program, so repeat the constraint as it was, or pass --allow-drop",
                program.name,
                change.constraints_removed.join("`, `")
            );
            return Err(Error::new(ErrorCode::Ambiguous, message));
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
    fn texts(program: Option<&Program>) -> impl Iterator<Item = &str> {
        program.into_iter().flat_map(|program| &program.rules).map(|rule| rule.place.text())
    }
    let (own, others): (HashSet<_>, HashSet<_>) = (texts(program).collect(), texts(other).collect());
    // Only the rules whose text differs need to be laid out alike and compared again.
    let moved: HashSet<_> = others.difference(&own).map(|text| layout_free(text)).collect();
    let is_new = |text: &&str| !others.contains(text) && (moved.is_empty() || !moved.contains(&layout_free(text)));
    texts(program).filter(is_new).map(str::to_owned).collect()
}

/// A rule on one line in the standard layout.
fn layout_free(rule: &str) -> String {
    let formatted = whilom_lang::format(Arc::new(SourceText { name: String::new(), text: rule.to_owned() }));
    formatted.as_deref().unwrap_or(rule).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

fn constraints_only_in(program: Option<&Program>, other: Option<&Program>) -> Vec<Name> {
    let others: HashSet<_> = other.iter().flat_map(|other| &other.constraints).map(|c| (&c.name, &c.text)).collect();
    let own = program.iter().flat_map(|program| &program.constraints);
    own.filter(|c| !others.contains(&(&c.name, &c.text))).map(|constraint| constraint.name.clone()).collect()
}
