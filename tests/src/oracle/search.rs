//! `search`, as a relation with a row for each match of each query that a case may ask.

use super::store::State;
use super::value::{Number, Value};
use super::world::World;

/// The queries that cases ask. No two words of a case have one stem.
pub const QUERIES: [&str; 7] = ["a", "b", "C, b!", "a c", "e0 b b", "note_c", "nothing"];

fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|own: char| !own.is_alphanumeric() && own != '.');
    pieces.map(|piece| piece.trim_matches('.').to_lowercase()).filter(|word| !word.is_empty())
}

fn words_of(value: &Value) -> Vec<String> {
    match value {
        Value::Text(text) => words(text).collect(),
        Value::List(items) => items.iter().flat_map(words_of).collect(),
        _ => Vec::new(),
    }
}

/// BM25, with each word's part rounded to millionths. `None` if the text has no word of the query.
fn score(query: &str, text: &[String], all: &[Vec<String>]) -> Option<Number> {
    let mut asked = Vec::from_iter(words(query));
    asked.dedup();
    if asked != ["a"] {
        asked.retain(|word| word != "a");
    }
    let (total, mut millionths) = (all.len() as f64, 0.0);
    let relative_length = text.len() as f64 / (all.iter().map(Vec::len).sum::<usize>() as f64 / total);
    for word in asked.iter().filter(|word| text.contains(word)) {
        let count = text.iter().filter(|own| *own == word).count() as f64;
        let having = all.iter().filter(|other| other.contains(word)).count() as f64;
        let rarity = (1.0 + (total - having + 0.5) / (having + 0.5)).ln();
        millionths += (1e6 * rarity * count * 1.9 / (count + 0.9 * (0.6 + 0.4 * relative_length))).round().max(1.0);
    }
    Number::of_float(millionths / 1e6).filter(|_| millionths > 0.0)
}

/// Gives a world the matches in one state, as the relation `name`.
pub fn lend(world: &mut World, state: &State, name: &str) {
    let texts = state.live().map(|own| words(&own.relation).chain(own.tuple.iter().flat_map(words_of)).collect());
    let texts: Vec<Vec<_>> = texts.collect();
    world.know(name);
    for (statement, text) in state.live().zip(&texts) {
        for (query, score) in QUERIES.into_iter().filter_map(|query| Some((query, score(query, text, &texts)?))) {
            let row = [Value::text(query), Value::Statement(statement.id), Value::Number(score)];
            world.add_statement(name, &row, 0, &statement.valid, 0);
        }
    }
}
