//! One command's terminal: its output, warnings, progress bar and Ctrl-C.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use whilom::{Cancel, Database, Error, ErrorCode, Model, Options, Warning};
use whilom_core::{Spelling, Term};
use whilom_protocol::{Arguments, Settings};

use crate::arguments::Format;
use crate::failure::{Done, Failure};

/// Work that ends sooner than this shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(400);
const REDRAW_TIME: Duration = Duration::from_millis(100);

/// The work that Ctrl-C cancels. The handler can be set only once, and the shell has new work for each entry.
static INTERRUPTED: Mutex<Option<Cancel>> = Mutex::new(None);

pub struct Session {
    pub format: Format,
    pub out: BufWriter<Stdout>,
    /// Whether messages may be coloured.
    pub has_color: bool,
    /// What messages call the options that they name.
    pub spelling: Spelling,
    /// What `--model` named.
    pub model: Option<Model>,
    /// Whether a second Ctrl-C ends the process.
    may_quit: bool,
    /// The limits that every command takes.
    limits: Options,
    cancel: Cancel,
}

impl Session {
    pub fn new(format: Format, limits: Options) -> Self {
        let cancel = Cancel::default();
        let out = BufWriter::new(Stdout { cancel: cancel.clone(), is_mid_line: false });
        let has_color = io::stderr().is_terminal() && wants_color();
        Self { format, out, has_color, spelling, model: None, may_quit: true, limits, cancel }
    }

    /// One for an entry of the shell, which no Ctrl-C has cancelled yet and none will end.
    pub fn for_entry(&self, spelling: Spelling) -> Self {
        Self { spelling, may_quit: false, ..Self::new(self.format, self.limits.clone()) }
    }

    /// The options that every command takes.
    pub fn options(&self) -> Options {
        self.limits.clone().cancel(&self.cancel)
    }

    /// The same, with a command's own.
    pub fn settings(&self, mut given: impl Arguments) -> Done<Settings> {
        let mut settings = Settings { options: self.options(), ..Settings::default() };
        given.apply(&mut settings).map_err(Failure::Misused)?;
        Ok(settings)
    }

    /// Opens a store, with the model.
    pub fn open(&self, path: &Path) -> whilom::Result<Database> {
        Database::open(path).map(|db| self.with_model(db))
    }

    /// A handle that has the model, if there is one.
    pub fn with_model(&self, db: Database) -> Database {
        self.model.iter().fold(db, Database::with_model)
    }

    /// From here on Ctrl-C cancels, and a second one ends the process.
    pub fn cancel_on_interrupt(&self) {
        let (may_quit, work) = (self.may_quit, || INTERRUPTED.lock().unwrap_or_else(PoisonError::into_inner));
        *work() = Some(self.cancel.clone());
        let interrupt = move || match &*work() {
            Some(cancel) if !(may_quit && cancel.is_cancelled()) => cancel.cancel(),
            _ => std::process::exit(130),
        };
        // Without the handler, Ctrl-C ends the process, which the store survives too.
        ctrlc::set_handler(interrupt).ok();
    }

    /// Runs a call that may take long, and that Ctrl-C cancels.
    pub fn work<T>(&self, call: impl FnOnce() -> T) -> T {
        self.cancel_on_interrupt();
        if !io::stderr().is_terminal() {
            return call();
        }
        let (working, ended) = mpsc::channel();
        std::thread::scope(|scope| {
            let (cancel, may_quit) = (&self.cancel, self.may_quit);
            std::thread::Builder::new().spawn_scoped(scope, move || show_progress(cancel, may_quit, &ended)).ok();
            let _until_return = working;
            call()
        })
    }

    /// Says something on stderr.
    pub fn note(&self, message: impl Display) {
        writeln!(io::stderr(), "{message}").ok();
    }

    /// Says a script's warnings, which its report holds too.
    pub fn warn_of(&self, outcome: &mut whilom::Outcome) {
        self.warn(&mut outcome.warnings);
        outcome.report.iter_mut().flat_map(|report| &mut report.warnings).for_each(|it| it.word(self.spelling));
    }

    /// Says warnings on stderr, and leaves them in this session's words for any JSON that holds them.
    pub fn warn(&self, warnings: &mut [Warning]) {
        for warning in warnings {
            warning.word(self.spelling);
            self.note(whilom::render_warning(warning, self.has_color).trim_end());
        }
    }
}

/// What the command line calls an option or a verb.
pub fn spelling(term: &Term) -> String {
    match term {
        Term::Option(name) => format!("--{}", name.replace('_', "-")),
        Term::Verb(name) => match &**name {
            "execute" => "`exec`".into(),
            "define" => "`define`".into(),
            "create" => "`whilom init`".into(),
            _ => format!("`whilom {name}`"),
        },
        Term::Parameter(name) => format!("`--param {name}=JSON`"),
        Term::Admin => "--admin".into(),
    }
}

pub fn wants_color() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

fn show_progress(cancel: &Cancel, may_quit: bool, ended: &mpsc::Receiver<()>) {
    let (start, goes_on) = (Instant::now(), |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout));
    if !goes_on(QUIET_TIME) {
        return;
    }
    let bar = ProgressBar::new_spinner();
    while goes_on(REDRAW_TIME) {
        let (rows, seconds) = (HumanCount(cancel.rows_handled()), start.elapsed().as_secs_f64());
        let cancelling = if may_quit { "cancelling; Ctrl-C again quits" } else { "cancelling" };
        let hint = if cancel.is_cancelled() { cancelling } else { "Ctrl-C cancels" };
        bar.set_message(format!("{rows} rows in {seconds:.1}s ({hint})"));
        bar.tick();
    }
    bar.finish_and_clear();
}

/// Standard output, which Ctrl-C cuts short.
pub struct Stdout {
    cancel: Cancel,
    is_mid_line: bool,
}

impl Stdout {
    pub fn is_mid_line(&self) -> bool {
        self.is_mid_line
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A short write goes through: it may be the report of a commit that Ctrl-C came too late for.
        if self.cancel.is_cancelled() && bytes.len() > 32 << 10 {
            return Err(io::Error::other(Error::new(ErrorCode::Cancelled, "the output was cut short")));
        }
        io::stdout().write_all(bytes)?;
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
