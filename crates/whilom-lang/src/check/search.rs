//! The checks on `search`, `searchable` and `language`.

use whilom_core::ErrorCode;

use super::Checker;
use crate::search::{EVERY_RELATION, SearchSettings};
use crate::{Program, RuleSet, is_search};

impl Checker<'_> {
    /// Any commit can change every score, so nothing that is kept up to date may read one.
    pub(super) fn refuse_search(&mut self, program: &Program) {
        let rules = program.rules.iter().map(|rule| &**rule).chain(program.constraints.iter().map(|own| &own.rule));
        for read in rules.flat_map(|rule| rule.reads()).filter(|read| is_search(&read.atom.relation)) {
            let message = "a stored program may not use `search`, since any commit can change every score: use it in a \
                           goal, or in a rule beside the goal";
            self.diagnostics.error(ErrorCode::Unsafe, read.place, message);
        }
    }

    pub(super) fn searchable(&mut self, settings: &SearchSettings, visible: &RuleSet) {
        for (name, place) in settings.searchable.iter().filter(|(name, _)| **name != *EVERY_RELATION) {
            if self.catalog.writable(name).is_some() {
                continue;
            } else if visible.defines(name) || self.catalog.system(name).is_some() {
                let message = format!("`search` reads only stored statements, and `{name}` has none to index");
                self.diagnostics.warn(place, message);
            } else {
                self.unknown(name, place, visible);
            }
        }
    }

    /// Checks what stands outside any program, and that no two languages are named.
    pub(super) fn search_settings(&mut self, outside: &SearchSettings, rules: &RuleSet) {
        outside.searchable.iter().take(1).for_each(|(_, place)| self.refuse_unstored("`searchable`", place));
        outside.languages.iter().for_each(|(_, place)| self.refuse_unstored("`language`", place));
        self.searchable(outside, rules);
        // The script's own come last, so that the error points into it.
        let mut programs = Vec::from_iter(rules.programs().values().filter(|own| !own.search.languages.is_empty()));
        let before = self.catalog.context.rules.programs();
        programs.sort_by_key(|own| before.get(&own.name).is_none_or(|old| old.body.text() != own.body.text()));
        let mut named = programs.into_iter().flat_map(|own| &own.search.languages).chain(&outside.languages);
        if let Some((first, _)) = named.next()
            && let Some((_, place)) = named.find(|(other, _)| other != first)
        {
            let message =
                format!("the language is already `{}`, and a store has only one: remove one of the two", first.name());
            self.diagnostics.error(ErrorCode::Ambiguous, place, message);
        }
    }
}
