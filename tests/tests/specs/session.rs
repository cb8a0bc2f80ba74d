//! Plays a transcript's steps against one store.

use std::time::Duration;

use whilom::output::value_from_text;
use whilom::{AsOf, Backend, Cancel, Database, Erase, ImportOptions, Options, Outcome, Result, Time};

use super::host::{Folder, cancelling};
use super::render;
use super::transcript::Step;

pub struct Session {
    /// Holds the store's file and the data files.
    folder: Folder,
    database: Database,
    now: Time,
    demand: bool,
}

/// What a step's command says.
#[derive(Default)]
struct Command<'a> {
    words: Vec<&'a str>,
    options: Options,
    import: ImportOptions,
    relation: Option<&'a str>,
    facts: bool,
    header: bool,
    quiet: bool,
    /// Cancels the call once it has handled this many rows.
    cancel_after: Option<u64>,
}

impl Session {
    /// With no backend, the store is in memory.
    pub fn new(backend: Option<Backend>, demand: bool) -> Self {
        let folder = Folder::default();
        let database = backend.map_or_else(Database::memory, |backend| folder.create(backend));
        Self { folder, database, now: time("2025-01-01"), demand }
    }

    /// What the step prints.
    pub fn play(&mut self, step: &Step) -> Vec<String> {
        let mut command = Command::parse(&step.command);
        command.options.no_demand = !self.demand;
        let cancel = Cancel::default();
        command.options.cancel = Some(cancel.clone());
        let printed = match command.cancel_after {
            Some(rows) => cancelling(&cancel, rows, || self.call(&command, &step.text)),
            None => self.call(&command, &step.text),
        };
        match printed {
            Ok(_) if command.quiet => Vec::new(),
            Ok(lines) => lines,
            Err(error) => render::error(&error),
        }
    }

    fn call(&mut self, command: &Command, text: &str) -> Result<Vec<String>> {
        let (now, options) = (self.now, &command.options);
        let db = || self.database.clone().with_clock(move || now);
        let show = |outcome: Outcome| render::outcome(&outcome, command.header);
        Ok(match command.words[..] {
            ["run"] => show(self.folder.run(text, command.facts, options)?),
            ["exec"] => show(db().execute_with(text, options)?),
            ["query"] => render::lone_answer(&db().query_with(text, options)?, command.header),
            #[cfg(not(target_family = "wasm"))]
            ["cypher"] => render::lone_answer(&whilom_cypher::query(&db(), text, options)?, command.header),
            ["define", name] => render::lone_report(&db().define_with(name, text, options)?),
            ["import", ref files @ ..] => {
                render::lone_report(&self.folder.import(&db(), files, command.relation, &command.import, options)?)
            }
            ["recall", ref about @ ..] => {
                let about = about.first().map(|json| value_from_text(json)).transpose()?;
                render::recall(&db().recall_with(text, &Options { about, ..options.clone() })?)
            }
            ["about"] => render::about(&db().about_with(value_from_text(text.trim())?, options)?),
            ["check"] => render::check(&db().check(options)?),
            ["why"] => super::proof::lines(&db().why_with(text, options)?),
            ["diff", since] => render::diff(&db().diff_with(text, as_of(since), options)?),
            ["history"] => render::history(&db().history_with(text, options)?),
            ["watch", since, until] => {
                let watch = db().watch_with(text, as_of(since), options)?.until(number(until));
                watch.map(|diff| Ok(render::diff(&diff?))).collect::<Result<Vec<_>>>()?.concat()
            }
            ["erase"] => {
                render::erasure(&db().erase(&Erase::All(text.lines().map(Erase::Pattern).collect()), options)?)
            }
            ["erase", "value"] => render::erasure(&db().erase(&Erase::Value(value_from_text(text.trim())?), options)?),
            ["verify"] => vec![format!("{} beliefs", db().verify(options)?.beliefs)],
            ["dump"] => String::from_utf8_lossy(&self.dump(options)?).lines().map(str::to_owned).collect(),
            ["restore"] => {
                let dump = if text.is_empty() { self.dump(options)? } else { text.into() };
                self.database = Database::restore_in_memory(&dump[..], &Options::new())?;
                Vec::new()
            }
            ["seeds"] => db().explain_constraints(options)?.iter().flat_map(render::seeding).collect(),
            ["log"] => db().log(options)?.iter().map(render::log_entry).collect(),
            ["schema"] => render::schema(&db().schema(options)?),
            ["explain"] => render::explanation(&db().explain(text, options)?),
            ["graph"] => vec![whilom::graph(text, options)?],
            ["fmt"] => vec![whilom::format(text, options)?.trim_end().to_owned()],
            _ => {
                self.arrange(&command.words, text);
                Vec::new()
            }
        })
    }

    fn dump(&self, options: &Options) -> Result<Vec<u8>> {
        let mut dump = Vec::new();
        self.database.dump(&mut dump, options).map(|_| dump)
    }

    fn arrange(&mut self, words: &[&str], text: &str) {
        match *words {
            ["file", name] => self.folder.write(name, text),
            ["clock", now] => self.now = time(now),
            ["demand"] => self.demand = true,
            ["reopen"] if self.database.backend().is_none() => {}
            ["reopen"] => {
                self.database = Database::memory();
                self.database = self.folder.open();
            }
            _ => panic!("no such step: {words:?}"),
        }
    }
}

impl<'a> Command<'a> {
    fn parse(line: &'a str) -> Self {
        let (mut command, mut words) = (Self::default(), line.split(' '));
        while let Some(word) = words.next() {
            let mut value = || words.next().expect("the option takes a value");
            match word {
                "--facts" => command.facts = true,
                "--header" => command.header = true,
                "--quiet" => command.quiet = true,
                "--relation" => {
                    let names = *command.relation.insert(value());
                    command.options.relations = names.split(',').map(Into::into).collect();
                }
                "--distinct" => command.import.distinct = true,
                "--snapshot-at" => command.import.snapshot_at = Some(time(value()).into()),
                "--replace" => command.import.replace = true,
                "--merge" => command.import.merge = true,
                "--tx-from" => command.import.tx_from = Some(value().into()),
                "--tx-to" => command.import.tx_to = Some(value().into()),
                "--cancel-after" => command.cancel_after = Some(number(value())),
                _ if word.starts_with("--") => command.options = with_option(command.options, word, value),
                _ => command.words.push(word),
            }
        }
        command
    }
}

fn with_option<'a>(options: Options, name: &str, mut value: impl FnMut() -> &'a str) -> Options {
    match name {
        "--param" => {
            let (name, json) = value().split_once('=').unwrap();
            options.param(name, value_from_text(json).unwrap())
        }
        "--meta" => {
            let (key, text) = value().split_once('=').unwrap();
            options.meta(key, text)
        }
        "--from" => {
            let [from, _, to] = [value(), value(), value()];
            options.during(time(from), time(to))
        }
        "--at" => options.at(time(value())),
        "--ever" => options.ever(),
        "--as-of" => options.as_of(as_of(value())),
        "--rules-as-of" => options.rules_as_of(as_of(value())),
        "--limit" => options.limit(number(value())),
        "--offset" => {
            let mut options = options;
            options.offset = number(value());
            options
        }
        "--count" => options.count(),
        "--memory" => options.memory(number(value())),
        "--timeout" => options.timeout(Duration::from_millis(number(value()))),
        "--max-growth" => options.max_growth(number(value())),
        "--dry-run" => options.dry_run(),
        "--if-tx" => options.if_tx(number(value())),
        "--request-id" => options.request_id(value()),
        "--tx-time" => options.tx_time(time(value())),
        "--keep-constraints" => options.keep_constraints(),
        "--allow-existing" => options.allow_existing(),
        "--allow-drop" => options.allow_drop(),
        _ => panic!("no such option: {name}"),
    }
}

pub fn time(text: &str) -> Time {
    Time::parse(text).unwrap()
}

fn number<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn as_of(text: &str) -> AsOf {
    if text == "latest" { AsOf::Latest } else { text.parse().map_or_else(|_| AsOf::Time(time(text)), AsOf::Tx) }
}
