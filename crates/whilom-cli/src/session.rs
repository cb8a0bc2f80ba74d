//! One command's terminal: its output, warnings, progress bar and Ctrl-C.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use whilom::{Cancel, Error, ErrorCode, Options, Warning};

use crate::arguments::{Format, Global};

/// Work that ends sooner than this shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(400);
const REDRAW_TIME: Duration = Duration::from_millis(100);

pub struct Session {
    pub format: Format,
    pub out: BufWriter<Stdout>,
    /// Whether messages may be coloured.
    pub has_color: bool,
    global: Global,
    cancel: Cancel,
}

impl Session {
    pub fn new(global: Global) -> Self {
        let cancel = Cancel::default();
        let out = BufWriter::new(Stdout { cancel: cancel.clone(), is_mid_line: false });
        let has_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { format: global.format, out, has_color, global, cancel }
    }

    /// The options that every command takes.
    pub fn options(&self) -> Options {
        let Global { threads, timeout, memory, .. } = self.global;
        Options {
            threads: threads.map(usize::from),
            timeout,
            memory,
            cancel: Some(self.cancel.clone()),
            ..Options::new()
        }
    }

    /// Runs a call that may take long. From here on Ctrl-C cancels, and a second one ends the process.
    pub fn work<T>(&self, call: impl FnOnce() -> T) -> T {
        let cancel = self.cancel.clone();
        let interrupt = move || if cancel.is_cancelled() { std::process::exit(130) } else { cancel.cancel() };
        // Without the handler, Ctrl-C ends the process, which the store survives too.
        ctrlc::set_handler(interrupt).ok();
        if !io::stderr().is_terminal() {
            return call();
        }
        let (working, ended) = mpsc::channel();
        std::thread::scope(|scope| {
            let cancel = &self.cancel;
            std::thread::Builder::new().spawn_scoped(scope, move || show_progress(cancel, &ended)).ok();
            let _until_return = working;
            call()
        })
    }

    /// Says something on stderr.
    pub fn note(&self, message: impl Display) {
        writeln!(io::stderr(), "{message}").ok();
    }

    pub fn warn(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.note(whilom::render_warning(warning, self.has_color).trim_end()));
    }
}

fn show_progress(cancel: &Cancel, ended: &mpsc::Receiver<()>) {
    let (start, goes_on) = (Instant::now(), |wait| ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout));
    if !goes_on(QUIET_TIME) {
        return;
    }
    let bar = ProgressBar::new_spinner();
    while goes_on(REDRAW_TIME) {
        let (rows, seconds) = (HumanCount(cancel.rows_handled()), start.elapsed().as_secs_f64());
        let hint = if cancel.is_cancelled() { "cancelling; Ctrl-C again quits" } else { "Ctrl-C cancels" };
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
