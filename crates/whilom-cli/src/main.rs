//! The `whilom` command: a thin layer over the `whilom` crate.

mod arguments;
mod commands;
mod failure;
mod print;
mod session;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return failure::usage(&error),
    };
    let mut session = session::Session::new(cli.global);
    let result = cli.command.run(&mut session);
    failure::finish(result, &mut session)
}
