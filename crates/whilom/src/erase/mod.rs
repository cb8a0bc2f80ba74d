//! Erasure: the history is told again without some statements, and takes the place of the old one.

mod remains;
mod target;

use serde_json::json;
use whilom_core::{Error, ErrorCode, Guard, Name, Result, Value};
use whilom_store::{Record, Replay, Transaction, View};

use self::remains::Remains;
pub use self::remains::{Occurrence, Site};
use self::target::{Doomed, Target};
use crate::execute::{check_if_tx, checked_meta};
use crate::output::{Json, ToJson, value_to_json};
use crate::write::receipt;
use crate::{Database, Options, Report, beliefs};

/// What to take from all of history. The statements that cite the ids of those go too.
#[derive(Clone, Debug)]
pub enum Erase<'a> {
    /// The statements that match a pattern, such as `job(alice, _)`, or the one that `#42` names.
    Pattern(&'a str),
    /// The statements, of any relation, that have this value in some column.
    Value(Value),
}

/// What an erasure took, or would take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Erasure {
    /// Its transaction; `None` for a dry run.
    pub tx: Option<u64>,
    /// The transaction whose history it looked through.
    pub read_tx: u64,
    /// How many statements it took, live or not.
    pub erased: u64,
    /// The first of them, by id.
    pub statements: Vec<Erased>,
    /// Where their values still occur, those that the caller named first.
    pub remaining: Vec<Occurrence>,
    /// Whether `limit`, by default [`Report::MAX_LISTED`], cut either list.
    pub cut: bool,
    /// Whether the request id had committed before, so that nothing was looked at or taken now.
    pub repeated: bool,
}

/// A statement that an erasure took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Erased {
    /// Its id, which is never given again.
    pub statement: u64,
    /// Its fact's relation.
    pub relation: Name,
    /// Its fact's values.
    pub values: Vec<Value>,
}

impl ToJson for Erased {
    fn to_json(&self) -> Json {
        let values: Json = self.values.iter().map(value_to_json).collect();
        json!({"statement": self.statement, "relation": *self.relation, "values": values})
    }
}

impl ToJson for Erasure {
    fn to_json(&self) -> Json {
        let mut json = json!({
            "tx": self.tx,
            "read_tx": self.read_tx,
            "erased": self.erased,
            "statements": self.statements.to_json(),
            "remaining": self.remaining.to_json(),
        });
        for (key, _) in [("truncated", self.cut), ("repeated", self.repeated)].into_iter().filter(|(_, holds)| *holds) {
            json[key] = true.into();
        }
        json
    }
}

impl Database {
    /// Takes statements from all of history, for good, and wipes them from the file. With `dry_run` it only shows them.
    ///
    /// Other handles and processes go on with the new history. A [`Snapshot`](crate::Snapshot) that stays open for
    /// longer than `wait` makes it fail as `busy`.
    ///
    /// ```
    /// use whilom::{Database, Erase, Options};
    ///
    /// let db = Database::memory();
    /// db.execute("job(alice, acme) as S. source(S, hr). job(bob, acme).")?;
    /// let erasure = db.erase(&Erase::Value("alice".into()), &Options::new())?;
    /// assert_eq!((erasure.tx, erasure.erased), (Some(2), 2));
    /// assert_eq!(db.query_with("job(P, acme)", &Options::new().as_of(1))?.len(), 1);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn erase(&self, what: &Erase, options: &Options) -> Result<Erasure> {
        let (guard, meta) = (options.guard()?, checked_meta(options)?);
        if options.keep_constraints && !options.dry_run {
            let message = "an erasure can undo what the constraints protect, so it needs --admin";
            return Err(Error::new(ErrorCode::Input, message));
        }
        let view = self.store().snapshot()?;
        if let Some(erasure) = repeated(&view, options)? {
            return Ok(erasure);
        }
        let time = self.clock()().max(view.time()?);
        let target = Target::new(what, self, &view, time, options, &guard)?;
        let entry = |view: &View| -> Result<Transaction> {
            check_if_tx(view.tx(), options)?;
            let (tx, time) = (view.tx() + 1, self.clock()().max(view.time()?));
            let (meta, request_id) = (meta.clone(), options.request_id.clone());
            let report = receipt::write(&Report::new(Some(tx), time), false);
            Ok(Transaction { tx, time, is_erasure: true, meta, request_id, report, relations: Vec::new() })
        };
        if options.dry_run {
            return retell(&view, &target, entry(&view)?, None, options, &guard);
        }
        drop(view);
        self.store().rewrite(options.patience(), &guard, |view, replay| {
            let erasure = retell(view, &target, entry(view)?, Some(replay), options, &guard)?;
            replay.writer().map_or(Ok(()), |writer| beliefs::derive_afresh(writer, options, &guard))?;
            Ok(Erasure { tx: Some(view.tx() + 1), ..erasure })
        })
    }
}

/// What a retry gets. The log does not say what was taken.
fn repeated(view: &View, options: &Options) -> Result<Option<Erasure>> {
    match options.request_id.as_deref().map(|id| view.request(id)).transpose()?.flatten() {
        None => Ok(None),
        Some(Transaction { tx, is_erasure: true, .. }) => {
            Ok(Some(Erasure { tx: Some(tx), read_tx: tx - 1, repeated: true, ..Erasure::default() }))
        }
        Some(Transaction { tx, .. }) => {
            let message = format!("transaction {tx}, which is no erasure, has this request id: choose another");
            Err(Error::new(ErrorCode::Conflict, message))
        }
    }
}

/// Goes through the history that is left, which ends in `last`, and hands it to `replay`.
fn retell(
    view: &View,
    target: &Target,
    last: Transaction,
    mut replay: Option<&mut Replay>,
    options: &Options,
    guard: &Guard,
) -> Result<Erasure> {
    let limit = options.limit.unwrap_or(Report::MAX_LISTED);
    let doomed = Doomed::find(view, target, limit, guard)?;
    let mut remains = Remains::new(target.named_values(), &doomed.values)?;
    let mut keep = |mut record: Record| {
        match &mut record {
            Record::Version { id, .. } | Record::End(id) if doomed.ids.contains(id) => return Ok(()),
            Record::Transaction(transaction) => receipt::scrub(transaction, &|id| doomed.spares(id))?,
            _ => {}
        }
        remains.look_in(&record);
        replay.as_mut().map_or(Ok(()), |replay| replay.apply(record))
    };
    view.history(guard, &mut keep)?;
    keep(Record::Transaction(last))?;
    let (erased, mut remaining) = (doomed.ids.len(), remains.into_occurrences());
    let cut = erased.max(remaining.len()) > limit;
    remaining.truncate(limit);
    let statements = doomed.listed.into_values().collect();
    Ok(Erasure { tx: None, read_tx: view.tx(), erased: erased as u64, statements, remaining, cut, repeated: false })
}
