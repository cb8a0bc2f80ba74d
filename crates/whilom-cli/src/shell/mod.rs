//! The interactive shell: a loop around a [`Scratchpad`].

mod commands;
mod editor;
mod input;
mod listing;
mod timeline;

use std::io::Write;
use std::time::Instant;

use whilom::{Answer, AsOf, Database, Name, Options, Scratchpad, When};
use whilom_core::Term;

use crate::arguments::Format;
use crate::failure::{self, Done, Failure};
use crate::print::{self, Origin, counted, one_line};
use crate::session::Session;
use input::Input;

/// How many rows a terminal is shown until `.limit` says otherwise.
const DEFAULT_ROWS: usize = 200;

struct Shell {
    pad: Scratchpad,
    /// The terminal, for the entry in hand.
    session: Session,
    as_of: AsOf,
    rules_as_of: Option<AsOf>,
    when: Option<When>,
    limit: Option<usize>,
    is_timing: bool,
    draws_bars: bool,
    /// The terminal's width.
    columns: usize,
    is_leaving: bool,
}

/// Runs entries until the input ends. `place` describes the store.
pub fn run(session: &Session, db: Database, place: &str) -> Done {
    let mut input = Input::open()?;
    let mut shell = Shell {
        pad: Scratchpad::new(db),
        session: session.for_entry(spelling),
        as_of: AsOf::Latest,
        rules_as_of: None,
        when: None,
        limit: input.is_terminal().then_some(DEFAULT_ROWS),
        is_timing: false,
        draws_bars: false,
        columns: input.columns(),
        is_leaving: false,
    };
    if input.is_terminal() {
        shell.session.cancel_on_interrupt();
        session.note(format_args!("whilom {} on {place}. Type .help for help.", env!("CARGO_PKG_VERSION")));
    }
    let ended = shell.take_entries(&mut input);
    shell.say_what_is_unstored();
    ended
}

/// The shell's command for an option that a message names.
fn spelling(term: &Term) -> String {
    match term {
        Term::Option(name) if matches!(&**name, "ever" | "at" | "limit" | "as_of" | "rules_as_of") => {
            format!(".{}", name.replace('_', ""))
        }
        _ => crate::session::spelling(term),
    }
}

impl Shell {
    fn take_entries(&mut self, input: &mut Input) -> Done {
        let mut first_failure = None;
        while !self.is_leaving {
            let Some(text) = input.read(&self.prompt(), || self.relations())? else { break };
            (self.session, self.columns) = (self.session.for_entry(spelling), input.columns());
            // What was pasted stops at its first error, or at Ctrl-C.
            match editor::entries(&text).into_iter().try_for_each(|entry| self.enter(entry)) {
                Ok(()) => {}
                Err(Failure::Output(error)) => return Err(Failure::Output(error)),
                Err(failure) => _ = first_failure.get_or_insert(failure::finish(Err(failure), &mut self.session)),
            }
        }
        // A script has nobody to see its errors go by.
        first_failure.filter(|_| !input.is_terminal()).map_or(Ok(()), |status| Err(Failure::Reported(status)))
    }

    fn enter(&mut self, entry: &str) -> Done {
        match commands::split(entry) {
            _ if self.is_leaving => {}
            Some((name, argument)) => commands::run(self, name, argument)?,
            None => self.execute(entry, self.options().script_name("input"))?,
        }
        Ok(self.session.out.flush()?)
    }

    /// It names every setting that changes what is true, and how many rules are not stored.
    fn prompt(&self) -> String {
        let unstored = Some(self.pad.rules().len()).filter(|&count| count > 0).map(|count| format!("{count} unstored"));
        let state = |state| match state {
            AsOf::Latest => "as of latest".into(),
            AsOf::Tx(tx) => format!("as of {tx}"),
            AsOf::Time(time) => format!("as of {}", time.short()),
        };
        let as_of = Some(self.as_of).filter(|as_of| *as_of != AsOf::Latest).map(state);
        let rules = self.rules_as_of.map(|as_of| format!("rules {}", state(as_of)));
        let when = match self.when {
            Some(When::At(time)) => Some(format!("at {}", time.short())),
            Some(When::Ever) => Some("ever".into()),
            _ => None,
        };
        let notes: Vec<_> = [unstored, as_of, rules, when].into_iter().flatten().collect();
        if notes.is_empty() { "whilom> ".into() } else { format!("whilom ({})> ", notes.join(", ")) }
    }

    fn options(&self) -> Options {
        let Self { as_of, rules_as_of, when, limit, .. } = *self;
        Options { as_of, rules_as_of, when, limit, ..self.session.options() }
    }

    /// The names to complete. A store that cannot be read says so at the next entry.
    fn relations(&self) -> Vec<Name> {
        let stored = self.pad.database().schema(&self.options()).map(|schema| schema.relations);
        let unstored = self.pad.rules().iter().flat_map(|rule| &rule.heads).map(|(name, _)| name.clone());
        stored.into_iter().flatten().map(|relation| relation.name).chain(unstored).collect()
    }

    /// Runs a call that Ctrl-C stops, and says how long it took if that is wanted.
    fn work<T>(&mut self, call: impl FnOnce(&mut Scratchpad) -> whilom::Result<T>) -> Done<(T, Option<String>)> {
        let started = Instant::now();
        let result = self.session.work(|| call(&mut self.pad))?;
        Ok((result, self.is_timing.then(|| format!("{:.3} ms", started.elapsed().as_secs_f64() * 1000.0))))
    }

    fn execute(&mut self, script: &str, options: Options) -> Done {
        let known = self.pad.rules().len();
        let (mut outcome, time) = self.work(|pad| pad.execute(script, &options))?;
        self.session.warn_of(&mut outcome);
        if let Some(report) = &outcome.report {
            print::report(&mut self.session, report)?;
        }
        let added = self.pad.rules().len() - known;
        if added > 0 {
            self.say(&format!("{} added, not stored: .save stores rules", counted(added as u64, "rule")))?;
        }
        self.show(&outcome.answers, &options, self.draws_bars)?;
        let reused = Some(self.pad.reused().join(", ")).filter(|names| !names.is_empty());
        self.say_time(time.map(|time| time + &reused.map(|names| format!(", reusing {names}")).unwrap_or_default()))
    }

    fn show(&mut self, answers: &[Answer], options: &Options, as_bars: bool) -> Done {
        let (origin, columns) = (Origin::store(options), self.columns);
        match as_bars {
            true => {
                print::answers_with(&mut self.session, answers, origin, |out, it| timeline::write(out, it, columns))
            }
            false => print::answers(&mut self.session, answers, origin),
        }
    }

    /// Prints a remark, which only a table has room for on standard output.
    fn say(&mut self, remark: &str) -> Done {
        match self.session.format {
            Format::Table => writeln!(self.session.out, "{remark}")?,
            _ => self.session.note(remark),
        }
        Ok(())
    }

    fn say_time(&mut self, time: Option<String>) -> Done {
        time.map_or(Ok(()), |time| self.say(&format!("time: {time}")))
    }

    fn say_what_is_unstored(&self) {
        let rules = self.pad.rules();
        if !rules.is_empty() {
            self.session.note(format_args!("warning: leaving {} unstored:", counted(rules.len() as u64, "rule")));
            rules.iter().for_each(|rule| self.session.note(format_args!("  {}", one_line(&rule.text))));
        }
    }
}
