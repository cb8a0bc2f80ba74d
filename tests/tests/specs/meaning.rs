//! The scenarios of search by meaning, with a model that counts a text's words of each topic.

use std::path::Path;
use std::sync::{Arc, Mutex};

use whilom::{AsOf, Database, Erase, Error, ErrorCode, Model, Options, Result, Value};

use super::coded::Test;

pub const SCENARIOS: &[(&str, &str, Test)] = &[
    ("meaning", "A search finds what shares no word with it", no_shared_word),
    ("meaning", "Scores follow any history", any_history),
    ("meaning", "A model that fails keeps nothing", failing_models),
    ("meaning", "Each text is embedded once", embedded_once),
    ("meaning", "A relation may be kept from the model", words_only),
    ("meaning", "Indexing fills the rest", indexing),
    ("meaning", "An erasure takes only its own embeddings", erasing),
];

const TOPICS: [[&str; 3]; 3] = [["dog", "puppy", "beagle"], ["car", "sedan", "truck"], ["tea", "coffee", "drink"]];

/// Wide enough to be stored in two chunks.
const WIDTH: usize = 1000;

fn vector(text: &str) -> Vec<f32> {
    let mut vector = vec![0.0; WIDTH];
    for (at, topic) in TOPICS.iter().enumerate() {
        vector[at * 490] = text.split_whitespace().filter(|word| topic.contains(word)).count() as f32;
    }
    vector
}

/// The texts that a model has been given.
#[derive(Clone, Default)]
struct Asked(Arc<Mutex<Vec<String>>>);

impl Asked {
    /// A new handle, which has nothing in memory.
    fn handle(&self, db: &Database, name: Option<&str>) -> Database {
        let asked = self.clone();
        db.clone().with_model(&Model::from_fn(name, move |texts| {
            asked.0.lock().unwrap().extend(texts.iter().map(|text| text.replace('\n', " ")));
            Ok(texts.iter().map(|text| vector(text)).collect())
        }))
    }

    fn take(&self) -> Vec<String> {
        let mut texts = std::mem::take(&mut *self.0.lock().unwrap());
        texts.sort();
        texts
    }
}

fn with_topics(db: &Database) -> Database {
    Asked::default().handle(db, Some("topics"))
}

/// Each row's statement and score.
fn found(db: &Database, query: &str, tail: &str, options: Options) -> Result<Vec<(Value, f64)>> {
    let goal = format!("search($q, S, Score) order by Score desc {tail}");
    let answer = db.query_with(&goal, &options.param("q", query))?;
    Ok(answer
        .rows()
        .map(|row| (row.get("S").unwrap(), row.get("Score").unwrap().to_string().parse().unwrap()))
        .collect())
}

fn stored(db: &Database) -> Result<u64> {
    Ok(db.verify(&Options::new())?.embeddings)
}

fn no_shared_word(plain: &Database, _: &Path) -> Result<()> {
    let db = with_topics(plain);
    assert_eq!(found(&db, "dog", "", Options::new())?, []);
    db.execute("note('a puppy').")?;
    assert_eq!(found(&db, "dog", "", Options::new())?, [(Value::Statement(1), 0.6)]);
    let mut watch = db.watch_with("search(truck, S, _)", AsOf::Latest, &Options::new())?;
    db.execute("note('the dog'). note('a sedan'). note('beagle and tea') to 2020-01-01.")?;
    assert_eq!(super::render::diff(&watch.next().unwrap()?), ["1 to 2", "+ #3"]);

    let scores = [(2, 1.0), (1, 0.6), (4, 0.424264)].map(|(id, score)| (Value::Statement(id), score));
    assert_eq!(found(&db, "dog", "", Options::new().ever())?, scores);
    assert_eq!(found(&db, "dog", "", Options::new())?, scores[..2]);
    let recalled = db.recall("dog")?.hits.into_iter().map(|hit| (Value::Statement(hit.statement), hit.score));
    assert_eq!(Vec::from_iter(recalled), scores);
    assert_eq!(found(&db, " ", "", Options::new())?, []);
    assert_eq!(found(plain, "dog", "", Options::new())?.len(), 1);
    assert_eq!(db.snapshot(1)?.query("search(dog, S, _)")?.len(), 1);
    let written = db.execute("note('a truck'). ?- search(car, S, _). ?- search(car, S, _) as of 1.")?;
    assert_eq!(Vec::from_iter(written.answers.iter().map(|answer| answer.len())), [2, 0]);
    Ok(())
}

/// The scores that `docs/meaning.md` defines, from a handle with no model and from exact vectors.
fn expected(plain: &Database, query: &str, tx: u64) -> Result<Vec<(Value, f64)>> {
    let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let cosine = |a: &[f32], b: &[f32]| product(a, b) / (product(a, a) * product(b, b)).sqrt().max(f64::MIN_POSITIVE);
    let (words, texts) = (
        found(plain, query, "", Options::new().as_of(tx))?,
        plain.query_with("sys_value(S, _, _, Text)", &Options::new().as_of(tx))?,
    );
    let texts = texts.rows().filter_map(|row| match row.get("Text") {
        Some(Value::String(text)) if !text.contains('.') => {
            Some((row.get("S")?, cosine(&vector(&text), &vector(query))))
        }
        _ => None,
    });
    let cosines = Vec::from_iter(texts);
    let (least, greatest) = cosines.iter().fold((1.0, 0.0), |(a, b), own| (own.1.min(a), own.1.max(b)));
    let score = |(id, cosine): &(Value, f64)| {
        let by_words = words.iter().find(|own| own.0 == *id).map(|own| own.1 / words[0].1);
        let by_meaning = if greatest - least < 1e-9 { 1.0 } else { (cosine - least) / (greatest - least) };
        (by_words.is_some() || *cosine > 0.0).then(|| (id.clone(), 0.4 * by_words.unwrap_or(0.0) + 0.6 * by_meaning))
    };
    Ok(cosines.iter().filter_map(score).collect())
}

fn any_history(plain: &Database, _: &Path) -> Result<()> {
    let (db, mut random, mut relation) = (with_topics(plain), fastrand::Rng::with_seed(7), String::from("note"));
    let text = |random: &mut fastrand::Rng| [(); 2].map(|()| TOPICS.as_flattened()[random.usize(..9)]).join(" ");
    plain.execute("note(0, 'dog tea'). note(9, car). program p { searchable _. }")?;
    let (mut latest, mut by_meaning_alone) = (1, 0);
    for step in 0..40 {
        let (writer, key) = (if random.bool() { &db } else { plain }, random.usize(..6));
        let change = format!("retract {relation}({key}, _). {relation}({key}, '{}').", text(&mut random));
        if step % 5 == 0 {
            // Its number goes to the next transaction, which has other statements.
            db.execute_with(&format!("{relation}(7, beagle). ?- search(dog, S, _)."), &Options::new().dry_run())?;
        }
        if step % 13 == 12 {
            writer.erase(&Erase::Pattern(&format!("{relation}({key}, _)")), &Options::new())?;
        } else if step == 20 {
            writer.execute("alter relation note rename to remark.")?;
            relation = "remark".into();
        } else {
            writer.execute(&change)?;
        }
        latest += 1;
        for tx in [random.u64(..=latest), latest] {
            let (query, state) = (text(&mut random), || Options::new().as_of(tx));
            let (mut own, expected) = (found(&db, &query, "", state())?, expected(plain, &query, tx)?);
            assert_eq!(found(&db, &query, "limit 1", state())?, own[..own.len().min(1)]);
            assert_eq!(found(&Asked::default().handle(plain, None), &query, "", state())?, own);
            own.sort_by(|a, b| a.0.cmp(&b.0));
            let is_same = |(a, b): (&(Value, f64), &(Value, f64))| a.0 == b.0 && (a.1 - b.1).abs() < 0.01;
            assert!(own.len() == expected.len() && own.iter().zip(&expected).all(is_same), "{own:?} for {expected:?}");
            by_meaning_alone += own.len() - found(plain, &query, "", state())?.len();
        }
    }
    assert!(by_meaning_alone > 50 && stored(plain)? > 5);
    Ok(())
}

fn failing_models(plain: &Database, _: &Path) -> Result<()> {
    with_topics(plain).execute("note(dog).")?;
    let cases = [
        (Err(Error::new(ErrorCode::Io, "the service is down")), "the service is down"),
        (Ok(vec![]), "gave 0 for 1"),
        (Ok(vec![vec![]]), "one has 0"),
        (Ok(vec![vec![1.0; 8193]]), "one has 8193"),
        (Ok(vec![vec![f32::NAN]]), "one has NaN"),
        (Ok(vec![vec![1.0; 2]]), "both 1000 and 2 numbers"),
    ];
    for (vectors, cause) in cases {
        let model = Model::from_fn(Some("topics"), move |_| vectors.clone());
        let db = || plain.clone().with_model(&model);
        for error in [db().query("search(dog, S, _)").unwrap_err(), db().execute("note(car).").unwrap_err()] {
            assert!(error.message.contains(cause), "{error}");
        }
    }
    assert_eq!((plain.query("note(T)")?.tx, stored(plain)?), (1, 1));
    Ok(())
}

fn embedded_once(plain: &Database, _: &Path) -> Result<()> {
    let asked = Asked::default();
    let handle = |name| asked.handle(plain, name);
    handle(Some("a")).execute("note(1, dog). note(2, dog). note(3, car). program p { loud(N) :- note(N, _). }")?;
    assert_eq!(asked.take(), ["note car", "note dog"]);
    handle(Some("a")).execute("note(4, car). retract note(1, _) from 2020-01-01.")?;
    handle(Some("a")).execute_with("note(5, sedan).", &Options::new().dry_run())?;
    plain.execute("note(6, tea).")?;
    assert_eq!((asked.take(), stored(plain)?), (vec![], 2));

    let reader = handle(Some("a"));
    for _ in 0..2 {
        assert_eq!(reader.query("search(drink, S, _)")?.len(), 1);
    }
    assert_eq!((asked.take(), stored(plain)?), (vec!["drink".into(), "note tea".into()], 2));
    handle(Some("b")).execute("note(7, dog).")?;
    handle(None).execute("note(8, puppy).")?;
    assert_eq!((asked.take(), stored(plain)?), (vec!["note dog".into()], 3));
    Ok(())
}

fn words_only(plain: &Database, _: &Path) -> Result<()> {
    let (asked, options) = (Asked::default(), Options::new);
    plain.execute("secret(dog).")?;
    let db = asked.handle(plain, Some("a")).with_words_only("secret");
    assert_eq!(found(&db, "dog", "", options())?, [(Value::Statement(1), 0.4)]);
    db.execute("note(puppy). secret(beagle). note(car).")?;
    assert_eq!(db.index(&options())?.texts, 2);
    for tail in ["", "limit 2"] {
        assert_eq!(found(&db, "dog", tail, options())?, [(Value::Statement(2), 0.6), (Value::Statement(1), 0.4)]);
    }
    assert_eq!(asked.take(), ["dog", "note car", "note puppy"]);
    Ok(())
}

fn indexing(plain: &Database, path: &Path) -> Result<()> {
    let options = Options::new();
    plain.execute("assert note(concat('dog ', string(N))) :- between(1, 1100, N).")?;
    plain.execute("retract note('dog 1').")?;
    let given = Mutex::new(0);
    let tiring = plain.clone().with_model(&Model::from_fn(Some("one"), move |texts| {
        let mut given = given.lock().unwrap();
        *given += texts.len();
        if *given == 1100 { Err(Error::new(ErrorCode::Io, "tired")) } else { Ok(vec![vec![1.0]; texts.len()]) }
    }));
    assert_eq!((tiring.index(&options).unwrap_err().code, stored(plain)?), (ErrorCode::Io, 1024));
    let counts = || tiring.index(&options).map(|indexed| (indexed.texts, indexed.added));
    assert_eq!([counts()?, counts()?], [(1100, 76), (1100, 0)]);
    assert_eq!(plain.execute("note(last).")?.tx(), Some(3));

    let (copy, mut dump) = (path.with_file_name("copy"), Vec::new());
    plain.backup(&copy, None, &options)?;
    plain.dump(&mut dump, &options)?;
    assert_eq!(
        [stored(&Database::open(copy)?)?, stored(&Database::restore_in_memory(&dump[..], &options)?)?],
        [1100, 0]
    );
    for db in [plain.clone(), Asked::default().handle(plain, None)] {
        assert_eq!(db.index(&options).unwrap_err().code, ErrorCode::Input);
    }
    Ok(())
}

fn erasing(plain: &Database, _: &Path) -> Result<()> {
    let (asked, options) = (Asked::default(), Options::new());
    with_topics(plain).execute("note(1, dog). note(2, dog). note(3, car). note(4, tea).")?;
    plain.execute("retract note(4, _).")?;
    plain.erase(&Erase::All(vec![Erase::Pattern("note(1, _)"), Erase::Value("car".into())]), &options)?;
    assert_eq!(found(&asked.handle(plain, Some("topics")), "drink", "", Options::new().as_of(1))?.len(), 1);
    assert_eq!((asked.take(), stored(plain)?), (vec!["drink".into()], 2));

    let eraser = plain.clone();
    let interrupted = Model::from_fn(Some("other"), move |texts| {
        if texts.len() == 2 {
            eraser.erase(&Erase::Value("tea".into()), &Options::new())?;
        }
        Ok(texts.iter().map(|text| vector(text)).collect())
    });
    assert_eq!((plain.clone().with_model(&interrupted).index(&options)?.added, stored(plain)?), (1, 2));
    Ok(())
}
