//! The scenarios of `specs/lookup` that a transcript cannot play.

use std::path::Path;

use whilom::{Database, Options, Result, Value};

use super::coded::Test;
use super::session::time;

/// Each scenario's capability, name and test.
pub const SCENARIOS: &[(&str, &str, Test)] = &[("lookup", "Recall gives what a goal over search gives", as_a_goal)];

const WORDS: [&str; 6] = ["tea", "teas", "bun", "garden", "walking", "rare"];
const PEOPLE: [&str; 3] = ["ann", "bob", "cy"];
const RELATIONS: [&str; 3] = ["said", "saw", "seldom"];

/// An item of a list, the first ones far more often than the last.
fn skewed<'a>(random: &mut fastrand::Rng, all: &[&'a str]) -> &'a str {
    all[(random.f64().powi(3) * all.len() as f64) as usize]
}

fn statement(random: &mut fastrand::Rng) -> String {
    let text = Vec::from_iter((0..random.usize(1..6)).map(|_| skewed(random, &WORDS))).join(" ");
    let (relation, person, from) = (skewed(random, &RELATIONS), skewed(random, &PEOPLE), random.u32(2010..2025));
    format!("{relation}({person}, \"{text}\") from {from}-01-01 to {}-01-01.", from + random.u32(1..4))
}

fn as_a_goal(db: &Database, _: &Path) -> Result<()> {
    let random = &mut fastrand::Rng::with_seed(17);
    for change in ["", "program index { searchable said. }", "retract said(bob, _) from 2015-01-01."] {
        db.execute(&(String::from_iter((0..200).map(|_| statement(random))) + change))?;
    }
    let (mut deep, mut cut) = (0, 0);
    for _ in 0..60 {
        let (text, tx) = (format!("{} {}", WORDS[random.usize(..6)], skewed(random, &WORDS)), random.u64(1..=3));
        let (relation, person) = (RELATIONS.get(random.usize(..5)), PEOPLE.get(random.usize(..5)));
        let mut options = Options::new().as_of(tx).ever().limit(random.usize(1..3));
        options.offset = random.usize(..2);
        if random.bool() {
            options = options.at(time(&format!("{}-06-01", random.u32(2010..2025))));
        }
        let [of, with] = [relation, person].map(|given| given.unwrap_or(&"_"));
        let goal = format!("search(\"{text}\", S, Score), sys_value(S, {of}, _, {with}) order by Score desc, S");
        let answer = db.query_with(&goal, &options)?;
        let expected = Vec::from_iter(answer.rows().map(|row| row.values()));

        (options.relations, options.about) =
            (relation.iter().map(|&&it| it.into()).collect(), person.map(|&it| it.into()));
        let recall = db.recall_with(&text, &options)?;
        let score = |score: f64| whilom::output::value_from_text(&score.to_string());
        let hits = recall.hits.iter().map(|hit| Ok(vec![Value::Statement(hit.statement), score(hit.score)?]));
        assert_eq!(hits.collect::<Result<Vec<_>>>()?, expected, "{goal} with {options:?}");
        assert_eq!(recall.truncated, answer.tuples > options.offset + expected.len(), "{goal} with {options:?}");

        let best = db.recall_with(&text, &Options::new().as_of(tx).limit(128))?.hits;
        deep += usize::from(recall.hits.iter().any(|hit| best.iter().all(|own| own.statement != hit.statement)));
        cut += usize::from(recall.truncated);
    }
    assert!(deep >= 2 && (20..60).contains(&cut), "{deep} searches went deep, and {cut} were cut");
    Ok(())
}
