//! The commands, one in each file.

mod about;
mod backup;
mod check;
mod completions;
#[cfg(feature = "cypher")]
mod cypher;
mod define;
mod diff;
mod dump;
mod erase;
mod exec;
mod explain;
mod fmt;
mod graph;
mod history;
mod import;
mod index;
mod init;
mod log;
mod lsp;
mod mcp;
mod query;
mod recall;
mod restore;
mod run;
mod schema;
mod serve;
mod shell;
#[cfg(feature = "sparql")]
mod sparql;
mod subject;
mod verify;
mod watch;
mod why;

use std::io::{IsTerminal, stdout};

use crate::arguments::Format;
use crate::failure::{Done, Failure};
use crate::session::Session;
pub use explain::write_plans;
pub use schema::{columns_of, write_program};
pub use why::write_proof_in;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Init(init::Init),
    Exec(exec::Exec),
    Define(define::Define),
    Import(import::Import),
    Query(query::Query),
    #[cfg(feature = "sparql")]
    Sparql(sparql::Sparql),
    Recall(recall::Recall),
    About(about::About),
    #[cfg(feature = "cypher")]
    Cypher(cypher::Cypher),
    Check(check::Check),
    Why(why::Why),
    Diff(diff::Diff),
    History(history::History),
    Watch(watch::Watch),
    Log(log::Log),
    Schema(schema::Schema),
    Explain(explain::Explain),
    Graph(graph::Graph),
    Fmt(fmt::Fmt),
    Dump(dump::Dump),
    Restore(restore::Restore),
    Backup(backup::Backup),
    Index(index::Index),
    Verify(verify::Verify),
    Erase(erase::Erase),
    Shell(shell::Shell),
    Mcp(mcp::Mcp),
    Lsp(lsp::Lsp),
    Serve(serve::Serve),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, session: &mut Session) -> Done {
        if session.format == Format::Parquet && (stdout().is_terminal() || matches!(self, Self::Shell(_))) {
            return Err(Failure::usage("Parquet is a binary file of one result; send it to one, as in > rows.parquet"));
        }
        match self {
            Self::Run(command) => command.run(session),
            Self::Init(command) => command.run(session),
            Self::Exec(command) => command.run(session),
            Self::Define(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::Query(command) => command.run(session),
            #[cfg(feature = "sparql")]
            Self::Sparql(command) => command.run(session),
            Self::Recall(command) => command.run(session),
            Self::About(command) => command.run(session),
            #[cfg(feature = "cypher")]
            Self::Cypher(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Why(command) => command.run(session),
            Self::Diff(command) => command.run(session),
            Self::History(command) => command.run(session),
            Self::Watch(command) => command.run(session),
            Self::Log(command) => command.run(session),
            Self::Schema(command) => command.run(session),
            Self::Explain(command) => command.run(session),
            Self::Graph(command) => command.run(session),
            Self::Fmt(command) => command.run(session),
            Self::Dump(command) => command.run(session),
            Self::Restore(command) => command.run(session),
            Self::Backup(command) => command.run(session),
            Self::Index(command) => command.run(session),
            Self::Verify(command) => command.run(session),
            Self::Erase(command) => command.run(session),
            Self::Shell(command) => command.run(session),
            Self::Mcp(command) => command.run(session),
            Self::Lsp(command) => command.run(session),
            Self::Serve(command) => command.run(session),
            Self::Completions(command) => command.run(session),
        }
    }
}
