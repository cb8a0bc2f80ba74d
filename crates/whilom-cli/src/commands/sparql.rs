use std::io::{self, Write};

use whilom::{Answer, Value};
use whilom_protocol::options::ReadOptions;
use whilom_sparql::{Format as Standard, Graphs};

use crate::arguments::{Format, Question};
use crate::failure::{Done, Failure};
use crate::print::{self, Origin};
use crate::session::Session;

/// Answer a SPARQL query from a store, about now unless asked otherwise
#[derive(clap::Args)]
#[command(
    mut_arg("text", |text| text.help("A SPARQL 1.1 query, or - for standard input")),
    mut_arg("ever", |ever| ever.hide(true)),
    mut_arg("from", |from| from.hide(true)),
    mut_arg("to", |to| to.hide(true)),
    after_help = "\
Examples:
  whilom sparql hr.whilom 'SELECT ?c WHERE { \"alice\" :job ?c }'
  whilom sparql hr.whilom 'SELECT * { ?p :job ?c }' --at 2021-06-01 --results tsv
  whilom sparql hr.whilom 'SELECT * { SERVICE <urn:whilom:goal> { [] :text \"reports(P, B)\" } }'
  whilom sparql graph.whilom 'CONSTRUCT WHERE { ?s ?p ?o }' --results ttl > graph.ttl"
)]
pub struct Sparql {
    #[command(flatten)]
    question: Question<ReadOptions>,
    /// Print a standard format: json, xml, csv or tsv, or for triples ttl, nt or rdf
    #[arg(long, value_name = "KIND", value_parser = |name: &str| Standard::named(name).map_err(|error| error.message.clone()))]
    results: Option<Standard>,
}

impl Sparql {
    pub fn run(self, session: &mut Session) -> Done {
        if self.results.is_some() && session.format != Format::Table {
            return Err(Failure::usage("--results and --format both say how to print; give one"));
        }
        let (path, text, options) = self.question.read(session)?;
        let db = session.open(&path)?;
        let Some(format) = self.results else {
            let mut answers =
                std::mem::ManuallyDrop::new([session.work(|| whilom_sparql::query(&db, &text, &options))?]);
            drop(db);
            session.warn(&mut answers[0].warnings);
            return print::answers_with(session, &answers[..], Origin::Store, write_table);
        };
        let mut results = session.work(|| whilom_sparql::results(&db, &text, &Graphs::default(), &options))?;
        drop(db);
        results.write(format, &mut session.out)?;
        session.out.flush()?;
        if session.out.get_ref().is_mid_line() {
            writeln!(session.out)?;
        }
        session.warn(&mut results.answer.warnings);
        if results.answer.cut {
            session.note(format_args!("note: --limit left out some of the {} rows", results.answer.tuples));
        }
        Ok(())
    }
}

/// An IRI, and a literal with a language or a datatype, are as a query would write them. An unbound variable is blank.
fn write_table(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.columns.is_empty() {
        return print::write_table(out, answer);
    }
    let headings = Vec::from_iter(answer.columns.iter().map(|name| &**name));
    print::table::write(out, &headings, answer.rows(), |row, line| {
        for value in row.cells() {
            line.cell(|cell| match whilom_sparql::show_term(&value) {
                Some(term) => cell.extend(whilom_core::printable(&term).bytes()),
                None if *value == Value::Null => {}
                None => print::append_value(cell, &value),
            });
        }
    })
}
