//! The commands, one in each file.

mod check;
mod define;
mod exec;
mod explain;
mod fmt;
mod graph;
mod import;
mod init;
mod log;
mod query;
mod run;
mod schema;
mod subject;

use crate::failure::Done;
use crate::session::Session;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Init(init::Init),
    Exec(exec::Exec),
    Define(define::Define),
    Import(import::Import),
    Query(query::Query),
    Check(check::Check),
    Log(log::Log),
    Schema(schema::Schema),
    Explain(explain::Explain),
    Graph(graph::Graph),
    Fmt(fmt::Fmt),
}

impl Command {
    pub fn run(self, session: &mut Session) -> Done {
        match self {
            Self::Run(command) => command.run(session),
            Self::Init(command) => command.run(session),
            Self::Exec(command) => command.run(session),
            Self::Define(command) => command.run(session),
            Self::Import(command) => command.run(session),
            Self::Query(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Log(command) => command.run(session),
            Self::Schema(command) => command.run(session),
            Self::Explain(command) => command.run(session),
            Self::Graph(command) => command.run(session),
            Self::Fmt(command) => command.run(session),
        }
    }
}
