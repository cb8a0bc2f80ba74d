//! Tells the store what its programs say about searching, since it cannot read them itself.

use whilom_core::{Guard, Result};
use whilom_lang::{EVERY_RELATION, RuleSet, Script, Write};
use whilom_store::{Language, Searchable, Tx, View, Writer};

use crate::call::catalog::load_rules;
use crate::{Database, Options};

impl Database {
    /// Indexes every relation for `search` from now on, as `searchable _.` does, but with no program and no transaction.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.index_everything(&whilom::Options::new())?;
    /// db.execute(r#"note("She called two adoption agencies")."#)?;
    /// let answer = db.query(r#"search("agency", S, Score)"#)?;
    /// assert_eq!((answer.tx, answer.len()), (1, 1));
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn index_everything(&self, options: &Options) -> Result<()> {
        self.store().index_everything(options.patience(), &options.guard()?)
    }
}

/// The language that the programs name, and the relations that they ask to index.
fn settings(rules: &RuleSet) -> (Language, Searchable) {
    let (mut language, mut searchable) = (Language::default(), Searchable::default());
    for search in rules.programs().values().map(|program| &program.search) {
        language = search.languages.first().map_or(language, |(named, _)| *named);
        searchable.names.extend(search.searchable.iter().map(|(name, _)| name.clone()));
    }
    searchable.all = searchable.names.remove(EVERY_RELATION);
    (language, searchable)
}

/// Gives the open transaction the settings that a script leaves.
pub(super) fn follow(writer: &mut Writer, script: &Script) -> Result<()> {
    let changes_programs = script.writes.iter().any(|write| matches!(write, Write::Define(_) | Write::Drop(..)));
    if !changes_programs && script.language.is_none() {
        return Ok(());
    }
    let (language, searchable) = settings(&script.stored);
    writer.set_language(writer.tx(), script.language.unwrap_or(language))?;
    writer.set_searchable(searchable)
}

/// The language after each transaction that changed a program, and the relations to index after the last.
fn history(view: &View, guard: &Guard) -> Result<(Vec<(Tx, Language)>, Searchable)> {
    let (mut languages, mut searchable) = (Vec::new(), Searchable::default());
    for tx in view.changing_transactions("sys_program", 0, guard)? {
        guard.check(1)?;
        let (then, mut own) = (view.as_of(tx)?, Default::default());
        // Most programs say nothing of either, and need not be parsed to see that.
        if then.programs()?.iter().any(|own| own.text.contains("language") || own.text.contains("searchable")) {
            own = settings(&load_rules(&then)?);
        }
        languages.push((tx, own.0));
        searchable = own.1;
    }
    Ok((languages, searchable))
}

/// Gives a history that was replayed the settings of its programs.
pub(crate) fn set_afresh(writer: &mut Writer, guard: &Guard) -> Result<()> {
    let (languages, searchable) = history(&writer.view()?, guard)?;
    languages.into_iter().try_for_each(|(tx, language)| writer.set_language(tx, language))?;
    writer.set_searchable(searchable)
}

/// Whether the store has the settings of its programs, in every transaction.
pub(crate) fn has_settings_of_programs(view: &View, guard: &Guard) -> Result<bool> {
    let (languages, searchable) = history(view, guard)?;
    for (tx, language) in languages {
        if view.as_of(tx)?.language()? != language {
            return Ok(false);
        }
    }
    Ok(view.searchable()? == searchable)
}
