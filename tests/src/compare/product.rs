//! The only place where tests of the oracle meet whilom: text goes in, and rows come out.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use whilom::{Answer, Backend, Database, ImportOptions, Interval, Options, Records, Report, Time, Violation};
use whilom_engine::Tuning;

use super::changes::{self, Fault};
use super::{Tally, View};
use crate::oracle::instants::Instants;
use crate::oracle::store::Permits;
use crate::oracle::syntax::{Item, Suffix};
use crate::oracle::value::{NOW, Number, Tuple, Value};

/// Where a case runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Through `run`, which takes one transaction.
    Run,
    /// A store in memory.
    Memory,
    /// A redb file.
    Redb,
    /// A SQLite file.
    Sqlite,
}

impl Place {
    /// Each kind of store in turn.
    pub fn store(turn: u64) -> Self {
        [Self::Memory, Self::Redb, Self::Sqlite][(turn % 3) as usize]
    }
}

/// Settings that must not change an answer.
#[derive(Clone, Copy, Debug)]
pub struct Mode {
    /// Whether bound arguments narrow the evaluation.
    pub demand: bool,
    /// How many threads it may use.
    pub threads: usize,
}

impl Mode {
    /// Demand on and off, on one thread and several. The first two cover each setting once.
    pub const ALL: [Self; 4] = [
        Self { demand: true, threads: 1 },
        Self { demand: false, threads: 4 },
        Self { demand: true, threads: 4 },
        Self { demand: false, threads: 1 },
    ];
}

/// The options of a read.
#[derive(Clone, Copy)]
pub struct Read {
    pub view: View,
    pub mode: Mode,
    pub as_of: Option<u64>,
    pub rules_as_of: Option<u64>,
}

/// A row, with its intervals exactly as they were given.
pub type Row = (Tuple, Vec<(i64, i64)>);

pub struct Failure {
    /// An error code, or `panic`.
    pub code: &'static str,
    pub message: String,
    pub violations: Vec<(String, Row)>,
}

pub struct Product {
    place: Place,
    tuning: Option<&'static Tuning>,
    database: Option<Database>,
    folder: Option<tempfile::TempDir>,
    /// The scripts so far, as a user would run them.
    scripts: String,
    /// The last goal, as a user would ask it.
    question: String,
}

fn attempt<T>(call: impl FnOnce() -> whilom::Result<T>) -> Result<T, Failure> {
    let panicked = |_| Failure { code: "panic", message: "whilom panicked".into(), violations: Vec::new() };
    catch_unwind(AssertUnwindSafe(call)).map_err(panicked)?.map_err(|error| Failure {
        code: error.code.name(),
        message: error.to_string(),
        violations: error.violations.iter().map(violation).collect(),
    })
}

impl Product {
    pub fn new(place: Place, tuning: Option<&'static Tuning>) -> Self {
        let folder =
            matches!(place, Place::Redb | Place::Sqlite).then(|| tempfile::tempdir().expect("a scratch folder"));
        let database = (place == Place::Memory).then(|| Database::memory().with_clock(|| Time(NOW)));
        let mut product = Self { place, tuning, database, folder, scripts: String::new(), question: String::new() };
        product.reopen();
        product
    }

    fn options(&self, text: &str) -> (Options, String) {
        let (mut options, flags) = options(text);
        options.tuning = self.tuning;
        (options, flags)
    }

    pub fn is_store(&self) -> bool {
        self.place != Place::Run
    }

    /// Closes the file, if there is one, and opens it again with nothing cached.
    pub fn reopen(&mut self) {
        if let Some(folder) = &self.folder {
            self.database = None;
            let backend = if self.place == Place::Redb { Backend::Redb } else { Backend::Sqlite };
            let database = Database::open_or_create(folder.path().join("store"), backend).expect("the store opens");
            self.database = Some(database.with_clock(|| Time(NOW)));
        }
    }

    /// What has been run, in a form to paste.
    pub fn transcript(&self) -> String {
        format!("{}{}", self.scripts, self.question)
    }

    /// Commits a script and returns its number. For `run`, it only keeps the text to put before each goal.
    pub fn execute(&mut self, script: &str, permits: Permits, tally: &mut Tally) -> Result<Option<u64>, Failure> {
        self.question.clear();
        let (mut options, mut flags) = self.options(script);
        let Some(database) = &self.database else {
            self.scripts += script;
            return Ok(Some(1));
        };
        (options.allow_existing, options.allow_drop) = (permits.allow_existing, permits.allow_drop);
        flags += if permits.allow_existing { " --allow-existing" } else { "" };
        flags += if permits.allow_drop { " --allow-drop" } else { "" };
        self.scripts += &format!("% whilom exec DB -{flags}\n{script}");
        let Some(report) = attempt(|| database.execute_with(script, &options.explain()))?.report else {
            return Ok(None);
        };
        for (names, how) in [(&report.seeded, "from the change"), (&report.in_full, "in full")] {
            let is_constraint = |name: &str| self.scripts.contains(&format!("constraint {name}"));
            names.iter().for_each(|name| {
                tally.note(format!("{} {how}", if is_constraint(name) { "checked" } else { "revised" }))
            });
        }
        tally.add("belief lost", report.beliefs.map_or(0, |beliefs| beliefs.lost as usize));
        Ok(report.tx)
    }

    /// Commits facts as the rows of a load, and returns its number.
    pub fn load(&mut self, facts: &[Item], distinct: bool) -> Result<Option<u64>, Failure> {
        self.question.clear();
        self.scripts += &format!("% as the rows of one load, with distinct = {distinct}\n");
        facts.iter().for_each(|fact| self.scripts += &format!("{fact}\n"));
        let (database, options) = (self.database.as_ref().expect("a load needs a store"), self.options("").0);
        Ok(attempt(|| load(database, facts, distinct, &options))?.tx)
    }

    pub fn check_beliefs(&mut self, tally: &mut Tally) -> Result<(), Fault> {
        self.question.clear();
        self.database.as_ref().map_or(Ok(()), |database| changes::beliefs(database, tally))
    }

    /// Checks the diffs, the history and the watch of the goal that ends `text`.
    pub fn follow(&mut self, text: &str, read: Read, tally: &mut Tally) -> Result<(), Fault> {
        let (mut options, mut flags) = self.options(text);
        read.apply(&mut options, &mut flags);
        self.question = format!("% whilom history DB -{flags}\n{text}");
        self.database.as_ref().map_or(Ok(()), |database| changes::follow(database, text, &options, tally))
    }

    /// The columns and rows of the goal that ends `text`.
    pub fn ask(&mut self, text: &str, read: Read) -> Result<(Vec<String>, Vec<Row>), Failure> {
        let whole = if self.is_store() { text.to_owned() } else { format!("{}{text}", self.scripts) };
        let (mut options, mut flags) = self.options(&whole);
        read.apply(&mut options, &mut flags);
        self.question = format!("% whilom {} -{flags}\n{text}", if self.is_store() { "query DB" } else { "run" });
        let answer = attempt(|| match &self.database {
            Some(database) => database.query_with(text, &options),
            None => Ok(whilom::run_with(&whole, None, &ImportOptions::default(), &options)?.answers.remove(0)),
        })?;
        Ok((answer.columns.iter().map(ToString::to_string).collect(), rows(&answer)))
    }

    /// Every violation of the stored constraints.
    pub fn check(&mut self) -> Result<Vec<(String, Row)>, Failure> {
        self.question = "% whilom check DB\n".into();
        let check = self.database.as_ref().map(|database| attempt(|| database.check(&Options::new()))).transpose()?;
        Ok(check.iter().flat_map(|check| &check.violations).map(violation).collect())
    }
}

/// Loads facts of one relation as records.
pub fn load(database: &Database, facts: &[Item], distinct: bool, options: &Options) -> whilom::Result<Report> {
    let atoms =
        Vec::from_iter(facts.iter().filter_map(|item| if let Item::Assert(atom) = item { Some(atom) } else { None }));
    let names = (0..atoms[0].arguments.len()).map(|column| format!("c{column}"));
    let mut records = Records::named(names.chain(["valid_from".into(), "valid_to".into()]));
    for atom in &atoms {
        let ends = if let Suffix::Span(from, to) = &atom.suffix { [from.as_ref(), to.as_ref()] } else { [None; 2] };
        for (column, cell) in atom.arguments.iter().map(Some).chain(ends).enumerate() {
            match cell.map(|cell| whilom::run(&format!("?- X = {cell}."))).transpose()? {
                Some(outcome) => records.push(column, &outcome.answers[0].row(0).expect("a value").values()[0])?,
                None => records.push_missing(column),
            }
        }
    }
    database.load_with(&atoms[0].relation, records, &ImportOptions { distinct, ..ImportOptions::default() }, options)
}

/// What whilom makes of `node(…)`, whose digits the language leaves open.
pub fn node(call: &str) -> Value {
    let outcome = whilom::run(&format!("?- N = {call}.")).expect("a node of constants");
    rows(&outcome.answers[0]).remove(0).0.remove(0)
}

/// Options that bind each parameter of `text`, and the same as flags.
pub fn options(text: &str) -> (Options, String) {
    let (mut options, mut flags) = (Options::new(), String::new());
    // So that a wrong recursion ends as an error.
    (options.memory, options.timeout) = (Some(2 << 30), Some(std::time::Duration::from_secs(120)));
    for rest in text.split('$').skip(1) {
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let (value, json) = match Value::parameter(name) {
            Value::Number(Number::Whole(whole)) => (whole.into(), whole.to_string()),
            time @ Value::Time(instant) => (Time(instant).into(), format!("{{\"time\": \"{time}Z\"}}")),
            _ => (name[1..].into(), format!("\"{}\"", &name[1..])),
        };
        if options.params.insert(name.into(), value).is_none() {
            _ = write!(flags, " --param '{name}={json}'");
        }
    }
    (options, flags)
}

impl Read {
    fn apply(self, options: &mut Options, flags: &mut String) {
        let (when, flag) = match self.view {
            View::Default => (None, String::new()),
            View::Ever => (Some(whilom::When::Ever), " --ever".into()),
            View::At(instant) => (Some(whilom::When::At(Time(instant))), format!(" --at {}", Value::Time(instant))),
            View::During(from, to) => (
                Some(whilom::When::During(Interval::new(Time(from), Time(to)))),
                format!(" --from={} --to={}", Value::Time(from), Value::Time(to)),
            ),
        };
        (options.when, options.threads, options.no_demand) = (when, Some(self.mode.threads), !self.mode.demand);
        (options.as_of, options.rules_as_of) =
            (self.as_of.map(Into::into).unwrap_or_default(), self.rules_as_of.map(Into::into));
        *flags += &format!("{flag} --threads {}", self.mode.threads);
        flags.extend(self.as_of.map(|tx| format!(" --as-of {tx}")));
        flags.extend(self.rules_as_of.map(|tx| format!(" --rules-as-of {tx}")));
        *flags += if self.mode.demand { "" } else { "   (with Options::no_demand)" };
    }
}

fn rows(answer: &Answer) -> Vec<Row> {
    let at = answer.at.map(|at| Instants::only(at.0).intervals());
    let convert = |found: whilom::Row| {
        let (tuple, intervals) = row(&found.values(), found.intervals());
        (tuple, at.clone().unwrap_or(intervals))
    };
    answer.rows().map(convert).collect()
}

fn violation(violation: &Violation) -> (String, Row) {
    (violation.constraint.to_string(), row(&violation.values, violation.valid.intervals()))
}

pub fn row(values: &[whilom::Value], intervals: &[Interval]) -> Row {
    (values.iter().map(value).collect(), intervals.iter().map(|span| (span.from.0, span.to.0)).collect())
}

/// The oracle's form of one of whilom's values.
pub fn value(own: &whilom::Value) -> Value {
    match own {
        whilom::Value::Int(whole) => Value::whole(*whole),
        whilom::Value::Float(float) => Value::Number(Number::of_float(*float).expect("a float is finite")),
        whilom::Value::Decimal(long) => Value::Number(Number::parse(&long.to_string()).expect("a decimal is a number")),
        whilom::Value::String(text) => Value::text(text),
        whilom::Value::Bool(bool) => Value::Bool(*bool),
        whilom::Value::Time(time) => Value::Time(time.0),
        whilom::Value::Duration(duration) => Value::Duration(duration.0),
        whilom::Value::Statement(id) => Value::Statement(*id),
        whilom::Value::Node(_) => Value::Node(own.to_string().into()),
        whilom::Value::List(items) => Value::List(items.iter().map(value).collect()),
        whilom::Value::Null => Value::Null,
    }
}
