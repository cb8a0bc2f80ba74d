//! The `whilom` command: a thin layer over the `whilom` crate.

mod arguments;
mod commands;
mod failure;
mod lsp;
mod mcp;
mod print;
mod serve;
mod server;
mod session;
mod shell;

use std::ffi::OsString;

use clap::Parser;
use whilom_protocol::{Arguments, Settings};

pub use print::proof::{write_dot as write_proof_dot, write_tree as write_proof_tree};

/// A bitemporal Datalog engine in one redb or SQLite file
#[derive(Parser)]
#[command(name = "whilom", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    global: arguments::Global,
}

const AFTER_HELP: &str = "\
Examples:
  whilom run -e 'job(alice, acme) from 2020-01-01. ?- job(P, C).'
  whilom import hr.whilom job.csv
  whilom query hr.whilom 'job(alice, C)' --ever

`whilom COMMAND --help` has each command's options and examples.
Exit status: 0 done, 1 error, 2 usage, 3 constraint violated.";

/// Runs the command line, whose first argument is the program's name, and returns the exit status.
///
/// It takes over Ctrl-C and the panic hook, so the process should end when it returns.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    // A write past `ulimit -f` then fails as `io`, where the signal would end the process. Threads inherit the mask.
    #[cfg(unix)]
    nix::sys::signal::SigSet::from(nix::sys::signal::Signal::SIGXFSZ).thread_block().ok();
    // A damaged store can make redb panic. That comes back as a `corrupt` error, which is all that should be printed.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !whilom::is_catching_panics() {
            report(panic);
        }
    }));
    let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => return failure::usage(&error, &arguments),
    };
    let (arguments::Global { format, mut limits }, mut settings) = (cli.global, Settings::default());
    let applied = limits.apply(&mut settings).map_err(failure::Failure::Misused);
    let mut session = session::Session::new(format, settings.options);
    let result = applied.and_then(|()| cli.command.run(&mut session));
    failure::finish(result, &mut session)
}
