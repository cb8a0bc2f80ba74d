//! Checking a whole store, and copying one.

use serde::Serialize;
use whilom_core::{Code, Error, ErrorCode, Guard, Interval, Name, Result, Rows};
use whilom_lang::RuleSet;
use whilom_store::{Part, Selection, View};

use crate::call::Call;
use crate::call::beliefs;
use crate::call::catalog::load_rules;
use crate::call::state::{NO_TABLES, State};
use crate::change::{check_summaries, lists_groups};
use crate::write::{receipt, search};
use crate::{Database, Options};

/// What a store holds, all of which was found sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The transaction that was checked, with all before it.
    pub tx: u64,
    /// How many blocks it has.
    pub blocks: u64,
    /// How many statements are live, programs among them.
    pub statements: u64,
    /// How many versions of statements there have been.
    pub versions: u64,
    /// How many beliefs it keeps, one for each maximal interval of each tuple.
    pub beliefs: u64,
    /// How many embeddings it keeps, of any model.
    #[serde(skip_serializing_if = "whilom_core::json::is_default")]
    pub embeddings: u64,
}

impl Database {
    /// Checks every checksum, the indexes against the statements, and the beliefs against a fresh evaluation, while
    /// others read and write. Fails as `corrupt` at the first fault.
    pub fn verify(&self, options: &Options) -> Result<Verified> {
        let guard = options.guard()?;
        let (view, checked) = self.store().check(&guard)?;
        if view.needs_wipe() {
            let message = format!(
                "the erasure in transaction {} has not wiped the file yet: let other programs finish with the store, \
                 and open it again with the right to write",
                view.last_erasure()
            );
            return Err(Error::new(ErrorCode::Busy, message));
        }
        for tx in 1..=view.tx() {
            guard.check(1)?;
            view.log(tx..=tx, &guard)?.iter().try_for_each(|transaction| receipt::read(transaction).map(drop))?;
        }
        let rules = load_rules(&view).map_err(|error| match error.code {
            ErrorCode::Io | ErrorCode::Corrupt => error,
            _ => damaged(format!("a stored program cannot be read: {}", error.message)),
        })?;
        if !search::has_settings_of_programs(&view, &guard)? {
            return Err(damaged("its language or its searchable relations are not those of its programs".into()));
        }
        let (listings, kept): (Vec<_>, Vec<_>) =
            view.all_beliefs()?.into_iter().partition(|own| lists_groups(&own.name));
        if let Some(stray) = kept.iter().find(|kept| !beliefs::is_kept(&rules, &kept.name)) {
            return Err(damaged(format!("it has beliefs of {}, which is not materialized", stray.name)));
        }
        for name in beliefs::components(&rules).into_iter().flatten() {
            check_beliefs(&view, &rules, &name, options, &guard)?;
        }
        let state = State { view: &view, rules: &rules, tables: &NO_TABLES, guard: &guard };
        if !check_summaries(state, &listings, &mut Call::new(options, &guard, view.time()?))? {
            return Err(damaged("what it keeps of an aggregate is not what the aggregate's rows make".into()));
        }
        let whilom_store::Checked { blocks, statements, versions, beliefs, embeddings } = checked;
        let beliefs = beliefs - listings.iter().map(|own| own.rows).sum::<u64>();
        Ok(Verified { tx: view.tx(), blocks, statements, versions, beliefs, embeddings })
    }

    /// Copies the store to a new file that only its owner can read, while others read and write. The copy has
    /// `backend`, or else the store's own.
    #[cfg(not(target_family = "wasm"))]
    pub fn backup(
        &self,
        path: impl AsRef<std::path::Path>,
        backend: Option<crate::Backend>,
        options: &Options,
    ) -> Result<crate::Carried> {
        if options.asks_for_the_past() {
            return Err(Error::new(ErrorCode::Input, "a backup has all of history; ").hint("<dump()> takes <as_of>"));
        }
        let (guard, view) = (options.guard()?, self.store().lasting_snapshot()?);
        let backend = backend.or(self.backend()).unwrap_or_default();
        let bytes = view.back_up(path.as_ref(), backend.into(), options.overwrite, &guard)?;
        Ok(crate::Carried { tx: view.tx(), bytes })
    }
}

fn damaged(what: String) -> Error {
    Error::new(ErrorCode::Corrupt, format!("the store is damaged ({what}); dump it, and restore the dump"))
}

/// Holds a relation's beliefs against what its rules make of the statements alone. If the rules fail it has none.
fn check_beliefs(view: &View, rules: &RuleSet, name: &Name, options: &Options, guard: &Guard) -> Result<()> {
    let mut call = Call::new(options, guard, view.time()?);
    let derived = beliefs::conclusions(State { view, rules, tables: &NO_TABLES, guard }, name, false, &mut call)?;
    let _charge = guard.charge(derived.as_ref().map_or(0, |rows| 2 * rows.bytes()))?;
    let read = |arity| Selection { relation: name, arity, part: Part::Beliefs, window: Interval::ALWAYS, uses: &[] };
    let kept = view.beliefs(name)?.map(|kept| view.scan(read(kept.arity), &mut call.dictionary, guard)).transpose()?;
    let is_same = match (&derived, &kept) {
        (Some(derived), Some(kept)) => derived.len == kept.len && in_order(derived).eq(in_order(kept)),
        (derived, kept) => derived.is_none() && kept.is_none(),
    };
    if is_same { Ok(()) } else { Err(damaged(format!("the beliefs of {name} are not what its rules derive"))) }
}

/// Every code of every row, with the row's interval, in an order that depends only on the rows.
fn in_order(rows: &Rows) -> impl Iterator<Item = (Option<Code>, Interval)> {
    let mut order = Vec::from_iter(0..rows.len);
    order.sort_unstable_by(|&a, &b| rows.tuple(a).cmp(rows.tuple(b)).then(rows.span(a).cmp(&rows.span(b))));
    order
        .into_iter()
        .flat_map(move |row| rows.tuple(row).map(Some).chain([None]).map(move |code| (code, rows.span(row))))
}
