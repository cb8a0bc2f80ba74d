//! What the front end of another query language needs: the relations, and answers to the goals that it builds.
//!
//! ```
//! use whilom::{Database, Options};
//! use whilom_lang::build_query;
//! use whilom_lang::syntax::{Atom, Span, Statement, Term};
//!
//! let db = Database::memory();
//! db.execute("job(alice, acme).")?;
//! let reader = db.reader(&Options::new())?;
//! assert!(reader.relation("job")?.unwrap().is_relationship());
//!
//! let job = Atom::new("job", vec![Term::constant("alice"), Term::variable("C")]);
//! let goal = (Statement::Goal(job.into(), Default::default()), Span::default());
//! let rows = reader.ask(build_query(reader.source(""), [goal]))?;
//! assert_eq!(rows.row(0).unwrap().values(), ["acme".into()]);
//! # Ok::<(), whilom::Error>(())
//! ```

mod mapping;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use whilom_core::{Guard, Name, Result, SourceText, Time, Value, Warning};
use whilom_engine::Table;
use whilom_lang::{Parsed, RuleSet};

pub use self::mapping::{Relation, Role};
use crate::call::Call;
use crate::call::reading::Reading;
use crate::call::state::{NO_TABLES, State};
use crate::options::QUERY;
use crate::read::query::Query;
use crate::{Answer, AsOf, Database, Options, When};

impl Database {
    /// Starts one call of a front end, on the clocks and within the limits that the options name.
    pub fn reader(&self, options: &Options) -> Result<Reader> {
        let (guard, reading) = (Arc::new(options.guard()?), self.reading(options)?);
        Ok(Reader { database: self.clone(), reading, options: options.clone(), guard })
    }
}

/// One call of a front end. All its goals read one snapshot of the store, and share one deadline and one budget.
#[derive(Clone)]
pub struct Reader {
    database: Database,
    reading: Reading,
    options: Options,
    guard: Arc<Guard>,
}

/// A query of another language, as one goal.
pub struct Translation {
    /// The goal and its local rules.
    pub query: Parsed,
    /// The names of the goal's first columns. The others are not shown, so rows that differ only there repeat.
    pub columns: Vec<Name>,
    /// How many of the goal's first rows are no part of the answer.
    pub skipped: usize,
    /// They take the place of the goal's own, which would speak of rules that the user never wrote.
    pub warnings: Vec<Warning>,
    /// The parameters whose values it was made for. It serves any value of the others.
    pub fixed: Vec<Name>,
}

/// A [`Translation`] that is checked and planned.
pub(crate) struct Translated {
    query: Query,
    columns: Vec<Name>,
    skipped: usize,
    fixed: Vec<(Name, Option<Value>)>,
}

impl Reader {
    /// The same call on other clocks. A clock that is `None` stays as it is, and so does `now`.
    pub fn on(&self, as_of: Option<AsOf>, when: Option<When>) -> Result<Self> {
        let (as_of, when) = (as_of.unwrap_or(self.options.as_of), when.or(self.options.when));
        let options = Options { as_of, when, now: Some(self.reading.now), ..self.options.clone() };
        let reading = self.reading.moved_to(as_of)?.under(&options)?;
        Ok(Self { database: self.database.clone(), reading, options, guard: self.guard.clone() })
    }

    /// The call's options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// What `now` is in the call.
    pub fn now(&self) -> Time {
        self.reading.now
    }

    /// The call's limits, for any long work of the front end's own.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// A text under the name that messages give it.
    pub fn source(&self, text: &str) -> Arc<SourceText> {
        self.options.source(text, QUERY)
    }

    /// The stored or derived relation that has this name.
    pub fn relation(&self, name: &str) -> Result<Option<Relation>> {
        Relation::find(name, self.state(&self.database.rules(self.reading.rules_view())?))
    }

    /// Every stored or derived relation, by name. The `sys_` relations are no part of the graph.
    pub fn relations(&self) -> Result<Vec<Relation>> {
        let rules = self.database.rules(self.reading.rules_view())?;
        let mut names = BTreeSet::from_iter(rules.relations());
        names.extend(self.reading.view().relations()?.iter().map(|stored| stored.name.clone()));
        names.iter().filter_map(|name| Relation::find(name, self.state(&rules)).transpose()).collect()
    }

    /// All the rows of a goal, whatever the options `limit`, `offset` and `count` say.
    pub fn ask(&self, query: Parsed) -> Result<Answer> {
        self.plan(query)?.rows(&self.reading, &self.unpaged(), &self.guard)
    }

    /// The same for a text, with more parameters than the call's own. Its plan is kept.
    pub fn ask_text(&self, text: &str, params: impl IntoIterator<Item = (Name, Value)>) -> Result<Answer> {
        let mut options = self.unpaged();
        options.params.extend(params);
        self.database.find_query(&self.reading, text, &options)?.rows(&self.reading, &options, &self.guard)
    }

    /// What [`Reader::keep`] was given for a query's text, while the relations and rules were as they are in this call.
    pub fn kept<T: Any + Send + Sync>(&self, text: &str) -> Option<Arc<T>> {
        self.database.plans(&self.reading, &self.options).ok()?.made.get(text)?.downcast().ok()
    }

    /// Keeps what the front end has made of a query's text, if there is room.
    pub fn keep(&self, text: &str, made: impl Any + Send + Sync) {
        if let Ok(plans) = self.database.plans(&self.reading, &self.options) {
            plans.made.insert(text.into(), Arc::new(made), text.len());
        }
    }

    /// The call's answer to a query that is one goal.
    ///
    /// `translate` is called only if no plan is kept under `key` for these relations and rules. So the key must hold
    /// the language, the text, and all else that the translation depends on but its `fixed` parameters.
    pub fn answer(&self, key: &str, translate: impl FnOnce() -> Result<Translation>) -> Result<Answer> {
        let plans = self.database.plans(&self.reading, &self.options)?;
        let serves = |kept: &Arc<Translated>| {
            kept.query.serves(&self.reading, &self.options)
                && kept.fixed.iter().all(|(name, value)| self.options.params.get(name) == value.as_ref())
        };
        let translated = match plans.translated.get(key).filter(serves) {
            Some(kept) => kept,
            None => {
                let Translation { query, columns, skipped, warnings, fixed } = translate()?;
                let fixed = fixed.into_iter().map(|name| (name.clone(), self.options.params.get(&name).cloned()));
                let query = self.plan(query)?.with_warnings(warnings);
                let made = Arc::new(Translated { query, columns, skipped, fixed: fixed.collect() });
                plans.translated.insert(key.into(), made.clone(), key.len());
                made
            }
        };
        let mut answer = if translated.skipped == 0 {
            translated.query.answer(&self.database, &self.reading, &self.options, &self.guard)?
        } else {
            let all = translated.query.rows(&self.reading, &self.unpaged(), &self.guard)?;
            self.page(Answer { table: all.table.without_first(translated.skipped), ..all })
        };
        answer.columns.clone_from(&translated.columns);
        Ok(answer)
    }

    /// The call's answer to the query `text`, of rows that the front end has listed. Each has a value for each column.
    pub fn listing(&self, text: &str, columns: Vec<Name>, rows: Vec<Vec<Value>>) -> Result<Answer> {
        let (window, at) = Call::new(&self.options, &self.guard, self.reading.now).window(When::Now)?;
        Ok(self.page(Answer {
            goal: text.to_owned(),
            tx: self.reading.view().tx(),
            at,
            during: self.options.clipped_to(self.reading.now),
            now: self.reading.now,
            other_times: None,
            table: Table::listing(columns.len(), rows, window),
            columns,
            tuples: 0,
            intervals: 0,
            cut: false,
            counted: false,
            warnings: Vec::from_iter(self.reading.warning.clone()),
            explanation: None,
            known_types: Vec::new(),
            shown: 0..0,
        }))
    }

    /// The call's answer to the query `text`, of all the rows that a goal gave. It shows as many of the goal's first
    /// columns as there are names.
    pub fn renamed(&self, text: &str, columns: Vec<Name>, rows: Answer) -> Answer {
        self.page(Answer { goal: text.to_owned(), columns, ..rows })
    }

    /// Shows as much of an answer's table as the options ask for.
    fn page(&self, answer: Answer) -> Answer {
        let ((tuples, intervals), counted) = (answer.table.count(), self.options.count);
        let shown = if counted { 0..0 } else { self.options.page(tuples) };
        Answer { tuples, intervals, counted, cut: !counted && shown.end < tuples, shown, ..answer }
    }

    fn unpaged(&self) -> Options {
        Options { limit: None, offset: 0, count: false, other_times: false, ..self.options.clone() }
    }

    fn plan(&self, query: Parsed) -> Result<Query> {
        Query::new(query, &self.reading, &*self.database.plans(&self.reading, &self.options)?, &self.options)
    }

    fn state<'a>(&'a self, rules: &'a RuleSet) -> State<'a> {
        State { view: self.reading.view(), rules, tables: &NO_TABLES, guard: &self.guard }
    }
}
