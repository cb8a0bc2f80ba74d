//! How a command ends: its last words and its exit status.

use std::ffi::OsString;
use std::io::{self, Write};

use whilom::output::to_line;
use whilom::{Error, ErrorCode};
use whilom_core::{is_unprintable, printable};

use crate::arguments::Format;
use crate::print;
use crate::session::Session;

const DONE: u8 = 0;
const ERROR: u8 = 1;
const USAGE: u8 = 2;
const VIOLATED: u8 = 3;

/// Why a command does not end with status 0.
pub enum Failure {
    Error(Error),
    /// The arguments parse, and do not fit together.
    Misused(Error),
    /// The output could not be written.
    Output(io::Error),
    /// The violations are printed already.
    Violated,
    /// `fmt --check` has named the scripts already.
    Unformatted,
    /// The shell has printed its errors already, and this is the first one's status.
    Reported(u8),
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Misused(Error::new(ErrorCode::Input, message.into()))
    }
}

pub type Done<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(Self::Output, Self::Error)
    }
}

pub fn finish(result: Done, session: &mut Session) -> u8 {
    let flushed = session.out.flush().map_err(Failure::from);
    let (mut error, status) = match result.and(flushed) {
        Ok(()) => return DONE,
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return DONE,
        Err(Failure::Output(error)) => {
            session.note(format_args!("error[io]: cannot write the output: {error}"));
            return ERROR;
        }
        Err(Failure::Violated) => return VIOLATED,
        Err(Failure::Unformatted) => return ERROR,
        Err(Failure::Reported(status)) => return status,
        Err(Failure::Misused(error)) => (error, USAGE),
        Err(Failure::Error(error)) if error.code == ErrorCode::Constraint => (error, VIOLATED),
        Err(Failure::Error(error)) => (error, ERROR),
    };
    error.word(session.spelling);
    if matches!(session.format, Format::Json | Format::Jsonl) {
        print_json(&error, session.out.get_ref().is_mid_line());
    } else {
        session.note(whilom::render_error(&error, session.has_color).trim_end());
        // The message itself names the first.
        print::violations_aside(if error.violations.len() > 1 { &error.violations } else { &[] });
    }
    status
}

/// Prints help, or a mistake in the arguments.
pub fn usage(error: &clap::Error, arguments: &[OsString]) -> u8 {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    // A mistake quotes its argument, and with colours on, nothing tells that one's escapes from clap's.
    if error.use_stderr() && words.iter().any(|word| word.contains(is_unprintable)) {
        error.render().to_string().lines().for_each(|line| _ = writeln!(io::stderr(), "{}", printable(line)));
    } else {
        error.print().ok();
    }
    if !error.use_stderr() {
        return DONE;
    }
    let is_json = |pair: &[String]| {
        pair[1].starts_with("--format=json") || (pair[0] == "--format" && pair[1].starts_with("json"))
    };
    if words.windows(2).any(is_json) {
        let text = error.render().to_string();
        let cause: Vec<_> =
            text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
        print_json(&Error::new(ErrorCode::Input, cause.join(" ")), false);
    }
    USAGE
}

fn print_json(error: &Error, is_mid_line: bool) {
    let line_end = if is_mid_line { "\n" } else { "" };
    writeln!(io::stdout(), "{line_end}{}", to_line(error)).ok();
}
