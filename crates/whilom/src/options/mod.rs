//! The options of a call, with the names that every surface gives them.

pub(crate) mod limits;

use std::collections::BTreeMap;
use std::sync::Arc;

use whilom_core::{Cancel, Interval, Name, SourceText, Time, Value};

/// What messages call a script that has no other name, and a query.
pub(crate) const SCRIPT: &str = "script";
pub(crate) const QUERY: &str = "query";

/// Which state of the store a read sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AsOf {
    /// The latest transaction.
    #[default]
    Latest,
    /// The state after this transaction; 0 is the empty store.
    Tx(u64),
    /// The last transaction at or before this instant.
    Time(Time),
}

impl From<u64> for AsOf {
    fn from(tx: u64) -> Self {
        Self::Tx(tx)
    }
}

impl From<Time> for AsOf {
    fn from(time: Time) -> Self {
        Self::Time(time)
    }
}

/// The valid time that an answer shows. It changes what is shown, never what is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// The rows that hold at the call's `now`.
    Now,
    /// The rows that hold at this instant.
    At(Time),
    /// The rows that hold somewhere in this interval, with their validity clipped to it.
    During(Interval),
    /// The same, where an end that is `None` is the call's `now`.
    #[allow(missing_docs)]
    AroundNow { from: Option<Time>, to: Option<Time> },
    /// The whole timeline.
    Ever,
}

/// How to run one call. Set the fields, or chain the methods of the same names.
///
/// ```
/// let options = whilom::Options::new().param("p", "alice").as_of(7).ever().limit(10);
/// assert_eq!(options.when, Some(whilom::When::Ever));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The value of each `$name`, without the `$`.
    pub params: BTreeMap<Name, Value>,
    /// What messages call the text, such as its path.
    pub script_name: Option<String>,

    /// The state to read. A write cannot be given one.
    pub as_of: AsOf,
    /// The state whose rules to use, if not the one that is read.
    pub rules_as_of: Option<AsOf>,
    /// The valid time to show. By default `now` against a store, and the whole timeline in `run` and `check`.
    pub when: Option<When>,
    /// What `now` stands for in a read. With `as_of`, it makes every page of a goal that mentions `now` agree.
    pub now: Option<Time>,
    /// Whether an empty answer says how many rows the goal has at other times, where that takes little work.
    pub other_times: bool,
    /// Whether every empty answer offers near strings, even if the goal has parameters or many have missed in a row.
    /// An offer may quote a row that the goal hides, so set this only for a caller who may read the whole store.
    pub always_offer: bool,
    /// The most rows in an answer, violations in a check, or transactions in a log.
    pub limit: Option<usize>,
    /// How many rows or violations to leave out before those.
    pub offset: usize,
    /// The relations among which `recall` and `about` look. By default, all.
    pub relations: Vec<String>,
    /// A value that each statement which `recall` finds must have.
    pub about: Option<Value>,
    /// Whether a string that `about` or `recall` is about also stands for the value that it spells, such as `42`.
    pub loose: bool,
    /// The model of a script that runs on its own. A store's comes from [`with_model`](crate::Database::with_model).
    pub model: Option<crate::Model>,
    /// Whether answers hold only their counts, and no rows.
    pub count: bool,
    /// Whether answers carry an [`Explanation`](crate::Explanation).
    pub explain: bool,

    /// The most threads to use. By default, one for each core.
    pub threads: Option<usize>,
    /// How long the call may take. By default, any time.
    pub timeout: Option<std::time::Duration>,
    /// The call's memory budget in bytes. By default, half of the machine's or the cgroup's memory.
    pub memory: Option<usize>,
    /// Stops the call from another thread, and shows its progress.
    pub cancel: Option<Cancel>,
    /// The rounds in which one tuple may grow before a recursion is `unbounded`. By default, 100,000.
    pub max_growth: Option<u32>,
    /// Whether to derive whole relations, ignoring bound arguments. It changes speed, and never an answer.
    pub no_demand: bool,
    /// Whether to evaluate whole states, reading no beliefs and following no change. It too changes only speed.
    pub from_scratch: bool,
    /// Other thresholds for the engine, with which the project's own tests reach its structures on small data.
    #[doc(hidden)]
    pub tuning: Option<&'static whilom_engine::Tuning>,

    /// Whether a write does everything and keeps nothing.
    pub dry_run: bool,
    /// Refuses a write as `conflict` unless the store is still at this transaction.
    pub if_tx: Option<u64>,
    /// Makes a write safe to retry: the same request again gets the first report, and another with its id is `conflict`.
    pub request_id: Option<String>,
    /// What the log records beside the transaction, such as its author and reason.
    pub meta: BTreeMap<String, String>,
    /// An earlier instant for the commit than the clock's, and not before the last transaction's. It is also its `now`.
    pub tx_time: Option<Time>,
    /// How long to wait for another writer before failing as `busy`. By default, 30 seconds.
    pub wait: Option<std::time::Duration>,
    /// Whether a new or changed constraint may be stored though the data breaks it.
    pub allow_existing: bool,
    /// Whether a new version of a program may lack or alter one of its constraints.
    pub allow_drop: bool,
    /// Whether to refuse any write that weakens a constraint or a key, whatever the two above allow, or is backdated.
    pub keep_constraints: bool,
    /// Whether a dump, a backup or a restored store may take the place of a file.
    pub overwrite: bool,
}

/// Writes a method for each field that sets it and returns the options.
macro_rules! setters {
    ($($(#[$doc:meta])* $method:ident($($argument:ident: $kind:ty),*) => $field:ident = $value:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, $($argument: $kind),*) -> Self {
            self.$field = $value;
            self
        }
    )*};
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// A text under the name that messages give it, which is `default` unless the options have one.
    pub(crate) fn source(&self, text: &str, default: &str) -> Arc<SourceText> {
        Arc::new(SourceText { name: self.script_name.as_deref().unwrap_or(default).to_owned(), text: text.to_owned() })
    }

    /// Whether they ask for another state than the latest.
    pub(crate) fn asks_for_the_past(&self) -> bool {
        self.as_of != AsOf::Latest || self.rules_as_of.is_some_and(|state| state != AsOf::Latest)
    }

    /// The interval that they clip validity to, if they name one.
    pub(crate) fn clipped_to(&self, now: Time) -> Option<Interval> {
        match self.when? {
            When::During(span) => Some(span),
            When::AroundNow { from, to } => Some(Interval::new(from.unwrap_or(now), to.unwrap_or(now))),
            _ => None,
        }
    }

    /// Whether a relation is among those that they name, if they name any.
    pub(crate) fn looks_in(&self, relation: &str) -> bool {
        self.relations.is_empty() || self.relations.iter().any(|name| name == relation)
    }

    /// The positions, among `count` rows, of those that `offset` and `limit` leave.
    pub(crate) fn page(&self, count: usize) -> std::ops::Range<usize> {
        self.offset.min(count)..self.offset.saturating_add(self.limit.unwrap_or(usize::MAX)).min(count)
    }

    /// Binds `$name`.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Adds a relation to those among which `recall` and `about` look.
    #[must_use]
    pub fn relation(mut self, name: impl Into<String>) -> Self {
        self.relations.push(name.into());
        self
    }

    /// Records `key` and `value` with the transaction.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    setters! {
        /// Names the text in messages.
        script_name(name: impl Into<String>) => script_name = Some(name.into());
        /// Reads the state after a transaction, given by its number or by a time.
        as_of(state: impl Into<AsOf>) => as_of = state.into();
        /// Takes the rules from another transaction.
        rules_as_of(state: impl Into<AsOf>) => rules_as_of = Some(state.into());
        /// Shows the rows that hold at `time`.
        at(time: Time) => when = Some(When::At(time));
        /// Shows validity clipped to `[from, to)`.
        during(from: Time, to: Time) => when = Some(When::During(Interval::new(from, to)));
        /// Shows the whole timeline.
        ever() => when = Some(When::Ever);
        /// Reads with this instant as `now`.
        now(time: Time) => now = Some(time);
        /// Lets `recall` find only the statements that have `value`.
        about(value: impl Into<Value>) => about = Some(value.into());
        /// Keeps the first `rows` rows of each answer.
        limit(rows: usize) => limit = Some(rows);
        /// Leaves out the first `rows` rows of each answer.
        offset(rows: usize) => offset = rows;
        /// Counts rows instead of listing them.
        count() => count = true;
        /// Measures each step of each goal.
        explain() => explain = true;
        /// Uses at most this many threads.
        threads(threads: usize) => threads = Some(threads);
        /// Fails as `limit` after this long.
        timeout(timeout: std::time::Duration) => timeout = Some(timeout);
        /// Fails as `limit` beyond this many bytes.
        memory(bytes: usize) => memory = Some(bytes);
        /// Fails as `cancelled` once `cancel` says so.
        cancel(cancel: &Cancel) => cancel = Some(cancel.clone());
        /// Fails as `unbounded` once one tuple has grown in this many rounds.
        max_growth(rounds: u32) => max_growth = Some(rounds);
        /// Derives whole relations, ignoring bound arguments.
        no_demand() => no_demand = true;
        /// Evaluates whole states, reading no beliefs and following no change.
        from_scratch() => from_scratch = true;
        /// Does everything and keeps nothing.
        dry_run() => dry_run = true;
        /// Commits only if the store is still at `tx`.
        if_tx(tx: u64) => if_tx = Some(tx);
        /// Makes the write safe to retry.
        request_id(id: impl Into<String>) => request_id = Some(id.into());
        /// Gives the commit an earlier instant.
        tx_time(time: Time) => tx_time = Some(time);
        /// Waits this long for another writer.
        wait(wait: std::time::Duration) => wait = Some(wait);
        /// Stores new or changed constraints though the data breaks them.
        allow_existing() => allow_existing = true;
        /// Lets a new version of a program lack or alter a constraint.
        allow_drop() => allow_drop = true;
        /// Refuses any write that weakens a constraint or a key.
        keep_constraints() => keep_constraints = true;
        /// Lets a dump, a backup or a restored store take the place of a file.
        overwrite() => overwrite = true;
    }
}
