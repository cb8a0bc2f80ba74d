//! Calls as JSON: a verb and an object go in, and one line comes out.

mod exact;
mod verbs;

use std::io;

use serde::de::DeserializeOwned;
use whilom::{Cancel, Database, Options, Result};
use whilom_core::{Spelling, Term};

#[cfg(feature = "schema")]
pub(crate) use self::verbs::VERBS;
pub use self::verbs::Verb;
use crate::arguments::refuse;
use crate::replies::Reply;
use crate::{Access, Arguments, Object, Settings, budget};

/// A store, and the terms on which clients may call it.
#[derive(Clone, Debug)]
pub struct Service {
    /// The store.
    pub db: Database,
    /// What `status` calls it.
    pub name: String,
    /// What a call may do.
    pub access: Access,
    /// The `threads`, `timeout`, `memory` and `max_growth` that a call has, unless it asks for less.
    pub limits: Options,
    /// How many bytes the transport needs for each byte of a reply.
    pub reply_weight: usize,
    /// What its messages call options and verbs.
    pub spelling: Spelling,
}

/// A call that has been read.
struct Call<'a> {
    service: &'a Service,
    settings: Settings,
    data: Option<&'a [u8]>,
}

/// A call as it came.
struct Unread<'a> {
    verb: &'a Verb,
    arguments: Object,
    data: Option<&'a [u8]>,
    adjust: &'a mut dyn FnMut(&mut Options) -> Result<()>,
}

impl Service {
    /// One with no limits of its own.
    pub fn new(db: Database, access: Access) -> Self {
        Self { db, name: "memory".into(), access, limits: Options::new(), reply_weight: 1, spelling }
    }

    /// Sets the limits that are not set yet, so that `calls` calls at once have the memory that one has by default.
    pub fn share_machine(&mut self, calls: usize) -> Result<()> {
        let machine = Options::new().guard()?;
        self.limits.threads.get_or_insert(machine.threads.get());
        self.limits.memory.get_or_insert(machine.memory.get() / calls.max(1));
        Ok(())
    }

    /// Answers a call whose arguments are the text of a JSON object, with one line of JSON.
    ///
    /// `data` holds files as bytes: that of `import` in place of `text`, or those of `run`, with a length for each
    /// of its `facts`.
    pub fn call(&self, verb: &str, arguments: &[u8], data: Option<&[u8]>, cancel: Option<Cancel>) -> Result<Vec<u8>> {
        self.call_with(verb, arguments, data, &mut |options| {
            options.cancel = cancel.clone();
            Ok(())
        })
    }

    /// The same, where `adjust` has the last word on the options.
    pub fn call_with(
        &self,
        verb: &str,
        arguments: &[u8],
        data: Option<&[u8]>,
        adjust: &mut dyn FnMut(&mut Options) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut answer = || {
            let verb = Verb::named(verb)?;
            self.permit(verb)?;
            (verb.answer)(self, Unread { verb, arguments: exact::arguments(arguments)?, data, adjust })
        };
        answer().map_err(|mut error| {
            error.word(self.spelling);
            error
        })
    }

    /// Answers a read that is no verb, within this service's limits. `write` gets the options, and writes the reply.
    pub fn read_with(
        &self,
        mut given: impl Arguments,
        cancel: Cancel,
        write: impl FnOnce(&Options, &mut dyn io::Write) -> io::Result<()>,
    ) -> Result<Vec<u8>> {
        let answer = || {
            let mut settings = Settings { options: Options::new().cancel(&cancel), ..Settings::default() };
            given.apply(&mut settings)?;
            self.restrict(&mut settings.options);
            budget::collect(&settings.options.guard()?, self.reply_weight, |out| write(&settings.options, out))
        };
        answer().map_err(|mut error| {
            error.word(self.spelling);
            error
        })
    }

    /// Fails unless clients may call this verb.
    pub fn permit(&self, verb: &Verb) -> Result<()> {
        let cause = match verb.needs {
            needs if needs <= self.access => return Ok(()),
            Access::Admin => "is for administrators: start the server with <admin>",
            _ => "writes, and this server is read-only: start the server with <write>",
        };
        let mut error = refuse(format!("`{}` ", verb.name)).hint(cause);
        error.word(self.spelling);
        Err(error)
    }

    /// Reads a request, puts it under this service's access and limits, runs it, and writes the reply.
    fn answer<Q: Arguments + DeserializeOwned + Default, R: Reply>(
        &self,
        unread: Unread,
        run: fn(&Call, Q) -> Result<R>,
    ) -> Result<Vec<u8>> {
        let Unread { verb, arguments, data, adjust } = unread;
        verb.check_names(&arguments, &Q::names())?;
        let (mut request, mut settings) = (Q::read(&arguments)?, Settings::default());
        drop(arguments);
        request.apply(&mut settings)?;
        self.restrict(&mut settings.options);
        adjust(&mut settings.options)?;
        let guard = settings.options.guard()?;
        let mut reply = run(&Call { service: self, settings, data }, request)?;
        reply.word(self.spelling);
        budget::write(&reply, &guard, self.reply_weight).or_else(|error| {
            reply.shorten(error)?;
            reply.word(self.spelling);
            budget::write(&reply, &Default::default(), 1)
        })
    }

    fn restrict(&self, options: &mut Options) {
        options.timeout = least(options.timeout, self.limits.timeout);
        options.threads = least(options.threads, self.limits.threads);
        options.memory = least(options.memory, self.limits.memory);
        options.max_growth = least(options.max_growth, self.limits.max_growth);
        options.keep_constraints = self.access != Access::Admin;
    }
}

impl Verb {
    fn check_names(&self, arguments: &Object, taken: &[&str]) -> Result<()> {
        if let Some(name) = arguments.keys().find(|name| !taken.contains(&name.as_str())) {
            return Err(refuse(format!("`{}` takes no `{name}`: it takes {}", self.name, taken.join(", "))));
        }
        let missing = self.required.iter().find(|name| !arguments.contains_key(**name));
        missing.map_or(Ok(()), |name| Err(missing_argument(self.name, name)))
    }
}

fn missing_argument(verb: &str, name: &str) -> whilom::Error {
    refuse(format!("`{name}` is missing, and `{verb}` cannot do without it"))
}

fn least<T: Ord>(asked: Option<T>, most: Option<T>) -> Option<T> {
    asked.into_iter().chain(most).min()
}

/// What a client calls an option or a verb. What it cannot ask for has the words of the command that serves it.
pub fn spelling(term: &Term) -> String {
    match term {
        Term::Option(name) if name == "write" => format!("--{name}"),
        Term::Option(name) => name.clone(),
        Term::Verb(name) if Verb::named(name).is_ok() => format!("`{name}`"),
        Term::Verb(name) if name == "create" => "`whilom init`".into(),
        Term::Verb(name) => format!("`whilom {name}`"),
        Term::Parameter(name) => format!("\"params\": {{\"{name}\": …}}"),
        Term::Admin => "--admin".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_share_the_machine_cannot_ask_for_more_than_their_part() {
        let machine = Options::new().guard().unwrap();
        let granted = |limits: Options| {
            let mut service = Service { limits, ..Service::new(Database::memory(), Access::Read) };
            service.share_machine(4).unwrap();
            let (greedy, mut granted) = (br#"{"memory": "100000GiB", "threads": 100000}"#, (None, None));
            let mut note = |options: &mut Options| {
                granted = (options.memory, options.threads);
                Ok(())
            };
            service.call_with("status", greedy, None, &mut note).unwrap();
            granted
        };
        assert_eq!(granted(Options::new()), (Some(machine.memory.get() / 4), Some(machine.threads.get())));
        assert_eq!(granted(Options::new().memory(1000).threads(3)), (Some(1000), Some(3)));
    }
}
