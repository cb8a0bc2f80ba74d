use std::io::Write;
use std::path::PathBuf;

use whilom::output::write_json;
use whilom::{Column, Database, RelationSchema, Value};
use whilom_protocol::options::State;

use crate::arguments::Format;
use crate::failure::Done;
use crate::print::{self, Records, counted, printable};
use crate::session::Session;

/// List a store's relations, with their counts, and its programs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom schema hr.whilom
  whilom schema hr.whilom --as-of 3 --format json")]
pub struct Schema {
    /// The store
    db: PathBuf,
    #[command(flatten)]
    state: State,
}

impl Schema {
    pub fn run(self, session: &mut Session) -> Done {
        let options = session.settings(self.state)?.options;
        let schema = Database::open(&self.db)?.schema(&options)?;
        let headings = &["relation", "columns", "statements", "rules", "notes"];
        let (records, out) =
            (Records { headings, rows: schema.relations.iter().map(record).collect() }, &mut session.out);
        match session.format {
            Format::Json => write_json(out, &schema)?,
            Format::Jsonl => print::write_lines(out, &schema.relations)?,
            Format::Csv | Format::Parquet => records.write_as(session.format, out)?,
            Format::Table => {
                records.write_table(out)?;
                writeln!(out, "({} in transaction {})", counted(schema.relations.len() as u64, "relation"), schema.tx)?;
                schema.programs.iter().try_for_each(|program| write_program(out, &program.name, &program.text))?;
            }
        }
        Ok(())
    }
}

pub fn columns_of(relation: &RelationSchema) -> String {
    let column = |column: &Column| match (&column.name, column.kind) {
        (Some(name), Some(kind)) => format!("{name}: {kind}{}", if column.nullable { "?" } else { "" }),
        (Some(name), None) => name.to_string(),
        (None, kind) => kind.map_or("_", |kind| kind.name()).to_owned(),
    };
    relation.columns.iter().map(column).collect::<Vec<_>>().join(", ")
}

fn record(relation: &RelationSchema) -> Vec<Value> {
    let key = relation.key.as_ref().map(|key| format!("key({})", key.join(", ")));
    let beliefs = relation.beliefs.map(|beliefs| counted(beliefs, "belief"));
    let materialized = relation.materialized.then_some("materialized");
    let notes = [relation.declared.then_some("declared"), key.as_deref(), materialized, beliefs.as_deref()];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let [statements, rules] = [relation.statements, relation.rules as u64].map(print::count);
    vec![(*relation.name).into(), columns_of(relation).into(), statements, rules, notes.into()]
}

pub fn write_program(out: &mut dyn Write, name: &str, text: &str) -> std::io::Result<()> {
    let lines = text.trim_start_matches(['\r', '\n']).trim_end().lines();
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = lines.clone().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    writeln!(out, "\nprogram {name} {{")?;
    for line in lines {
        writeln!(out, "{}", format!("  {}", printable(&line[shared.min(indent(line))..])).trim_end())?;
    }
    writeln!(out, "}}")
}
