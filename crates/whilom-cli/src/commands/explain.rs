use std::io::Write;

use whilom::{Answer, Explanation, StepProfile, Value, output};
use whilom_protocol::Settings;
use whilom_protocol::options::{Files, Params, ReadOptions};

use super::subject::{self, Subject};
use crate::arguments::{Format, ModelOption};
use crate::failure::{Done, Failure};
use crate::print::{self, Records, counted, one_line};
use crate::session::Session;

/// Show the rows and time of each step of a goal, or how commits are checked against the constraints
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom explain hr.whilom 'reports(P, alice)'
  whilom explain hr.whilom             # every constraint
  whilom explain hr.whilom one_job     # one of them
  whilom explain rules.dl --facts data/")]
pub struct Explain {
    #[command(flatten)]
    subject: subject::Arguments,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    options: ReadOptions,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    model: ModelOption,
}

impl Explain {
    pub fn run(self, session: &mut Session) -> Done {
        self.model.load(session)?;
        let Settings { options, import } = session.settings((self.params, (self.options, self.files)))?;
        let mut options = options.explain().count();
        let (answers, mut warnings, constraints) = match self.subject.open(&mut options)? {
            Subject::Store { db, text } => {
                let db = session.with_model(db);
                let mut constraints = db.explain_constraints(&options)?;
                constraints.retain(|seeding| text.is_empty() || *seeding.constraint == *text.trim());
                if text.is_empty() && constraints.is_empty() {
                    session.note("note: the store has no constraint; to explain a goal, give it after the store");
                }
                if text.is_empty() || !constraints.is_empty() {
                    return print::seedings(session, &constraints);
                }
                let answer = session.work(|| db.query_with(&text, &options))?;
                let warnings = answer.warnings.clone();
                (vec![answer], warnings, Vec::new())
            }
            Subject::Script { .. } if session.model.is_some() => {
                return Err(Failure::usage("--model goes with a store, not with a script alone"));
            }
            Subject::Script { text, facts } => {
                let ran = session.work(|| whilom::run_with(&text, facts.as_deref(), &import, &options))?;
                (ran.answers, ran.warnings, ran.constraints)
            }
        };
        session.warn(&mut warnings);
        if constraints.is_empty() {
            print::note_if_no_goal(session, &answers);
            return write_plans(session, &answers);
        } else if !answers.is_empty() {
            session.format.check_tables(2)?;
            write_plans(session, &answers)?;
            write!(session.out, "{}", if matches!(session.format, Format::Table | Format::Csv) { "\n" } else { "" })?;
        }
        print::seedings(session, &constraints)
    }
}

pub fn write_plans(session: &mut Session, answers: &[Answer]) -> Done {
    let explained = answers.iter().filter_map(|answer| Some((answer, answer.explanation.as_ref()?)));
    match session.format {
        Format::Json | Format::Jsonl => {
            answers.iter().try_for_each(|answer| output::write_json(&mut session.out, answer))?
        }
        Format::Csv | Format::Parquet => {
            let rows = explained.flat_map(|(_, explanation)| steps(explanation)).collect();
            Records { headings: &["goal", "rule", "how", "runs", "action", "text", "rows", "ms"], rows }
                .write_as(session.format, &mut session.out)?;
        }
        Format::Table => {
            for (position, (answer, explanation)) in explained.enumerate() {
                write!(session.out, "{}", if position > 0 { "\n" } else { "" })?;
                write_plan(&mut session.out, answer, explanation)?;
            }
        }
    }
    Ok(())
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

fn steps(explanation: &Explanation) -> impl Iterator<Item = Vec<Value>> {
    explanation.rules.iter().flat_map(|rule| {
        rule.steps.iter().map(|step| {
            let texts = [&explanation.goal, rule.rule.text(), &rule.how].map(Value::from);
            let time = Value::number(milliseconds(step.time)).unwrap_or(Value::Int(0));
            let work =
                [print::count(rule.runs), step.action.into(), (*step.text).into(), print::count(step.rows), time];
            texts.into_iter().chain(work).collect()
        })
    })
}

fn write_plan(out: &mut dyn Write, answer: &Answer, explanation: &Explanation) -> std::io::Result<()> {
    let (rows, time) = (counted(answer.tuples as u64, "row"), milliseconds(explanation.time));
    writeln!(out, "{}\n{rows} in {time:.3} ms", one_line(&explanation.goal))?;
    for rule in &explanation.rules {
        writeln!(out, "\n{}\n  {}, {}", one_line(rule.rule.text()), one_line(&rule.how), counted(rule.runs, "run"))?;
        for StepProfile { action, text, rows, time } in &rule.steps {
            let line = format!("  {rows:>11} rows {:>10.3} ms  {action:9} {}", milliseconds(*time), one_line(text));
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}
