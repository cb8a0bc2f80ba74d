use std::io::Write;

use whilom::{Answer, Explanation, StepProfile, Value, output};

use super::subject::{self, Subject};
use crate::arguments::{Files, Format, Params, Shown, State};
use crate::failure::{Done, Failure};
use crate::print::{self, Records, counted, one_line};
use crate::session::Session;

/// Answer a goal and show how, with the rows and time of each step
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whilom explain hr.whilom 'reports(P, alice)'
  whilom explain rules.dl --facts data/")]
pub struct Explain {
    #[command(flatten)]
    subject: subject::Arguments,
    #[command(flatten)]
    params: Params,
    #[command(flatten)]
    state: State,
    #[command(flatten)]
    shown: Shown,
    #[command(flatten)]
    files: Files,
}

impl Explain {
    pub fn run(self, session: &mut Session) -> Done {
        let mut options = session.options();
        self.params.apply(&mut options);
        self.state.apply(&mut options);
        self.shown.apply(&mut options);
        let mut options = options.explain().count();
        let (answers, warnings) = match self.subject.open(&mut options)? {
            Subject::Store { text, .. } if text.is_empty() => {
                return Err(Failure::Usage("give a goal after the store".into()));
            }
            Subject::Store { db, text } => {
                let answer = session.work(|| db.query_with(&text, &options))?;
                let warnings = answer.warnings.clone();
                (vec![answer], warnings)
            }
            Subject::Script { text, facts } => {
                let outcome =
                    session.work(|| whilom::run_with(&text, facts.as_deref(), &self.files.into(), &options))?;
                (outcome.answers, outcome.warnings)
            }
        };
        session.warn(&warnings);
        print::note_if_no_goal(session, &answers);
        let explained = answers.iter().filter_map(|answer| Some((answer, answer.explanation.as_ref()?)));
        match session.format {
            Format::Json | Format::Jsonl => {
                answers.iter().try_for_each(|answer| output::write_json(&mut session.out, answer))?
            }
            Format::Csv => {
                let rows = explained.flat_map(|(_, explanation)| steps(explanation)).collect();
                Records { headings: &["goal", "rule", "how", "runs", "action", "text", "rows", "ms"], rows }
                    .write_csv(&mut session.out)?;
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
