//! Erasure: the history is told again without some statements, and takes the place of the old one.

mod mentions;
mod pattern;
mod remains;
mod selection;
#[cfg(not(target_family = "wasm"))]
mod shell_history;

use serde::Serialize;
use whilom_core::json::is_default;
use whilom_core::{Error, ErrorCode, Guard, Name, Result, Value, Warning};
use whilom_store::{Record, Replay, Transaction, View};

use self::mentions::Mentions;
pub use self::remains::{Occurrence, Site};
use self::remains::{Remains, Tally};
use self::selection::{Doomed, Selection};
#[cfg(not(target_family = "wasm"))]
pub use self::shell_history::shell_history_path;
use crate::call::beliefs;
use crate::call::clock;
use crate::write::execute::{check_if_tx, checked_meta};
use crate::write::receipt;
use crate::write::retry;
use crate::{Database, Options, Report};

/// What to take from all of history. The statements that cite the ids of those go too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Erase<'a> {
    /// The statements that match a pattern, such as `job(alice, _)`, or the one that `#42` names.
    Pattern(&'a str),
    /// The statements, of any relation, that have this value in some column, or inside a list there. The value also goes from metadata,
    /// request ids and the shell's history file.
    Value(Value),
    /// All of these, in one transaction.
    All(Vec<Erase<'a>>),
}

/// What an erasure took, or would take.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erasure {
    /// Its transaction; `None` for a dry run.
    pub tx: Option<u64>,
    /// The transaction whose history it looked through.
    pub read_tx: u64,
    /// How many statements it took, live or not.
    pub erased: u64,
    /// The first of them, by id.
    pub statements: Vec<Erased>,
    /// The metadata, request ids and entries of the shell's history from which it took a value.
    pub redacted: Vec<Occurrence>,
    /// Where those of their values that could identify something still occur, the most telling first.
    pub remaining: Vec<Occurrence>,
    /// Whether `limit`, by default [`Report::MAX_LISTED`], cut any list.
    #[serde(rename = "truncated", skip_serializing_if = "is_default")]
    pub cut: bool,
    /// Whether the request id had committed before, and nothing was left to take.
    #[serde(skip_serializing_if = "is_default")]
    pub repeated: bool,
    /// What the caller should know besides.
    pub warnings: Vec<Warning>,
}

/// A statement that an erasure took.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erased {
    /// Its id, which is never given again.
    pub statement: u64,
    /// Its fact's relation.
    pub relation: Name,
    /// Its fact's values.
    pub values: Vec<Value>,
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
            let message = "an erasure can undo what the constraints protect, so it needs <admin>";
            return Err(Error::new(ErrorCode::Input, "").hint(message));
        }
        let view = self.store().snapshot()?;
        let time = self.clock()();
        let (now, warning) = clock::now(&view, time)?;
        let selection = Selection::new(what, self, &view, options.tx_time.unwrap_or(now), options, &guard)?;
        let mentions = Mentions::new(selection.values.iter().cloned().collect())?;
        let job = Job { selection, mentions, options, guard: &guard };
        let entry = |view: &View| -> Result<Transaction> {
            check_if_tx(view.tx(), options)?;
            let time = self.clock()();
            let (tx, now, time) = (view.tx() + 1, clock::now(view, time)?.0, time.max(view.time()?));
            let time = options.tx_time.map_or(Ok(time), |time| view.check_tx_time(time, now).map(|()| time))?;
            Ok(Transaction {
                tx,
                time,
                clock: (now != time).then_some(now),
                is_erasure: true,
                meta: meta.clone(),
                request_id: options.request_id.clone(),
                fingerprint: None,
                report: receipt::write(&Report::new(Some(tx), time), false),
                relations: Vec::new(),
            })
        };
        let mut erasure = if let Some(erasure) = job.repeated(&view)? {
            erasure
        } else if options.dry_run {
            job.retell(&view, Some(entry(&view)?), None)?
        } else {
            drop(view);
            let mut repeated = None;
            let rewritten = self.store().rewrite(options.patience(), &guard, |view, replay| {
                // The first try may have committed while this one waited for its turn. Any error then stops the
                // rewrite, and is not reported.
                repeated = job.repeated(view)?;
                if repeated.is_some() {
                    return Err(retry::another_request(view.tx()));
                }
                let erasure = job.retell(view, Some(entry(view)?), Some(replay))?;
                replay.writer().map_or(Ok(()), |writer| beliefs::derive_afresh(writer, options, &guard))?;
                Ok(Erasure { tx: Some(view.tx() + 1), ..erasure })
            });
            repeated.map_or(rewritten, Ok)?
        };
        #[cfg(not(target_family = "wasm"))]
        if self.backend().is_some() {
            shell_history::redact(&job.mentions, options.dry_run, &mut erasure);
        }
        erasure.warnings.extend(warning);
        let limit = job.limit();
        erasure.cut = (erasure.erased as usize).max(erasure.remaining.len()).max(erasure.redacted.len()) > limit;
        erasure.remaining.truncate(limit);
        erasure.redacted.truncate(limit);
        Ok(erasure)
    }
}

/// Each of some values and, at any depth, each item of the lists among them.
fn with_items<'v>(values: impl IntoIterator<Item = &'v Value>) -> impl Iterator<Item = &'v Value> {
    let (mut values, mut items) = (values.into_iter(), Vec::new());
    std::iter::from_fn(move || {
        let value = items.pop().or_else(|| values.next())?;
        if let Value::List(list) = value {
            items.extend(list.iter());
        }
        Some(value)
    })
}

/// One erasure, checked.
struct Job<'a> {
    selection: Selection,
    /// Finds the values that go wherever they are.
    mentions: Mentions,
    options: &'a Options,
    guard: &'a Guard,
}

impl Job<'_> {
    fn limit(&self) -> usize {
        self.options.limit.unwrap_or(Report::MAX_LISTED)
    }

    /// What a retry gets. A fingerprint would let anyone test a guess at what was erased, so the log keeps none: a
    /// request counts as the retry of an erasure if it finds nothing left to take.
    fn repeated(&self, view: &View) -> Result<Option<Erasure>> {
        let first = self.options.request_id.as_deref().map(|id| view.request(id)).transpose()?.flatten();
        let Some(Transaction { tx, is_erasure, .. }) = first else { return Ok(None) };
        if !is_erasure {
            return Err(retry::another_request(tx));
        }
        let left = self.retell(view, None, None)?;
        if left.erased > 0 || !left.redacted.is_empty() {
            let message = format!(
                "transaction {tx} is an erasure with this request id, but the store still has what this one names, so \
                 nothing was erased: "
            );
            return Err(Error::new(ErrorCode::Conflict, message).hint("give each new request a new <request_id>"));
        }
        Ok(Some(Erasure { tx: Some(tx), read_tx: tx - 1, repeated: true, ..Erasure::default() }))
    }

    /// Goes through the history that is left, which ends in `last`, and hands it to `replay`.
    fn retell(&self, view: &View, last: Option<Transaction>, mut replay: Option<&mut Replay>) -> Result<Erasure> {
        let doomed = Doomed::find(view, &self.selection, self.limit(), self.guard)?;
        let (mut remains, mut redacted) =
            (Remains::new(&self.selection.named, &self.selection.values, &doomed.values)?, Tally::default());
        let mut keep = |mut record: Record| {
            match &mut record {
                Record::Version { id, .. } | Record::End(id, _) if doomed.ids.contains(id) => return Ok(()),
                Record::Transaction(transaction) => {
                    self.redact(transaction, &mut redacted);
                    receipt::scrub(transaction, &|id| doomed.spares(id))?;
                }
                _ => {}
            }
            remains.look_in(&record);
            replay.as_mut().map_or(Ok(()), |replay| replay.apply(record))
        };
        view.history(self.guard, &mut keep)?;
        last.map(Record::Transaction).map_or(Ok(()), keep)?;
        Ok(Erasure {
            read_tx: view.tx(),
            erased: doomed.ids.len() as u64,
            redacted: redacted.into_occurrences(),
            remaining: remains.into_occurrences(),
            statements: doomed.listed.into_values().collect(),
            ..Erasure::default()
        })
    }

    /// Takes the values from an entry of the log, and notes where they were.
    fn redact(&self, transaction: &mut Transaction, redacted: &mut Tally) {
        let Transaction { tx, meta, request_id, fingerprint, .. } = transaction;
        // Any request may have had an erased value in its text, and its fingerprint would confirm a guess at that.
        *fingerprint = None;
        let mut note = |site, name: &str, texts: &[&str]| {
            let values = self.mentions.values_in(texts);
            values.iter().for_each(|value| redacted.add(value, site, &name.into(), *tx));
            !values.is_empty()
        };
        // A part of an id or of a key could be the same as another's, so these go whole.
        request_id.take_if(|id| note(Site::RequestId, "", &[id]));
        meta.retain_mut(|(key, value)| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if note(Site::Metadata, key, &[key, &text]) {
                *value = self.mentions.redact(&text).into();
            }
            self.mentions.values_in(&[key]).is_empty()
        });
    }
}
