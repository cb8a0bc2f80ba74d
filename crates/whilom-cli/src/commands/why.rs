use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgMatches, ValueEnum};
use whilom::output::write_json;
use whilom_protocol::options::WhyOptions;

use crate::arguments::{Format, Question};
use crate::failure::Done;
use crate::print::proof;
use crate::session::Session;

/// Prove a fact down to statements, or show where each rule fails to conclude it
#[derive(clap::Args)]
#[command(mut_arg("text", |arg| arg.value_name("FACT").help("A fact with any local rules before it, or - for standard input")))]
#[command(mut_arg("at", |arg| arg.help("Explain the fact at this instant [default: now]")))]
#[command(mut_arg("from", |arg| arg.help("Prove all of its validity from this instant on")))]
#[command(mut_arg("to", |arg| arg.help("Prove all of its validity before this instant")))]
#[command(mut_arg("ever", |arg| arg.help("Prove all of its validity")))]
#[command(mut_arg("limit", |arg| arg.help("Show at most N of each aggregate's bindings [default: 20]")))]
#[command(after_help = "\
Examples:
  whilom why hr.whilom 'reports(alice, carol)'
  whilom why hr.whilom 'colleague(alice, bob)' --at 2021-06-01 --as-of 3
  whilom why hr.whilom 'extend manager(bob, dan). ?- reports(alice, dan).'
  whilom why hr.whilom 'reports(alice, carol)' --format dot | dot -Tsvg > proof.svg")]
pub struct Why {
    #[command(flatten)]
    question: Question<WhyOptions>,
    #[command(flatten)]
    is_dot: IsDot,
}

impl Why {
    pub fn run(self, session: &mut Session) -> Done {
        let (db, text, options) = self.question.read(session)?;
        let mut proof = session.work(|| session.open(&db)?.why_with(&text, &options))?;
        session.warn(&mut proof.warnings);
        if self.is_dot.0 { Ok(proof::write_dot(&mut session.out, &proof)?) } else { write_proof_in(session, &proof) }
    }
}

/// Prints a proof in the session's format.
pub fn write_proof_in(session: &mut Session, proof: &whilom::why::Proof) -> Done {
    let out = &mut session.out;
    match session.format {
        Format::Json | Format::Jsonl => write_json(out, proof)?,
        Format::Csv | Format::Parquet => proof::records(proof).write_as(session.format, out)?,
        Format::Table => proof::write_tree(out, proof)?,
    }
    Ok(())
}

/// Stands in for the `--format` of every command, to take `dot` too. The session sees that as a table.
struct IsDot(bool);

impl clap::Args for IsDot {
    fn augment_args(command: clap::Command) -> clap::Command {
        let names = PossibleValuesParser::new(["tree", "table", "json", "jsonl", "csv", "parquet", "dot"]);
        let parser = names.map(|name| Format::from_str(&name, false).unwrap_or(Format::Table));
        let format = Arg::new("format").long("format").value_name("FORMAT").default_value("tree");
        command.arg(format.help("How to print the proof").value_parser(parser))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for IsDot {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.get_raw("format").into_iter().flatten().any(|name| name == "dot")))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
