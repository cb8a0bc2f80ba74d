//! Random histories with an index of tiny blocks, against scores that are worked out from the statements.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use whilom_core::{ErrorCode, Interval, Time, Value};
use whilom_text::Splitter;

use super::*;
use crate::{Store, Term, When, Writer};

const RELATIONS: [&str; 3] = ["note", "memo", "letters"];

/// A few words, of which some are far more common than others.
fn words(random: &mut Rng, most: usize) -> String {
    let word = |random: &mut Rng| ["cat", "cats", "dog", "w3", "w4", "w5", "w6", "memo"][random.usize(..8).pow(2) / 7];
    Vec::from_iter((0..random.usize(1..=most)).map(|_| word(random))).join(" ")
}

fn expected(view: &View, query: &str) -> Vec<Match> {
    let (language, mut texts) = (view.language().unwrap(), Vec::new());
    for statement in (1..=view.last_statement()).filter_map(|id| view.statement(id).unwrap()) {
        let mut terms = Vec::new();
        Splitter::default().each_word(&statement.text(), |word| terms.push(language.stem(word).into_owned()));
        texts.push((statement.id, terms));
    }
    let totals = Totals { statements: texts.len() as u64, words: texts.iter().map(|own| own.1.len() as u64).sum() };
    let mut scores = BTreeMap::<u64, u64>::new();
    for term in query_terms(query, language) {
        let having = Vec::from_iter(texts.iter().filter(|(_, terms)| terms.contains(&term)));
        for (id, terms) in &having {
            let count = terms.iter().filter(|own| **own == term).count() as u32;
            *scores.entry(*id).or_default() +=
                Weight::new(having.len() as u64, totals).score(count, terms.len() as u32);
        }
    }
    let mut all = Vec::from_iter(scores.into_iter().map(|(id, units)| Match { id, score: units as f64 / UNITS }));
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    all
}

/// Returns how many statements matched.
fn compare(view: &View, random: &mut Rng) -> usize {
    let (query, guard) = (words(random, 4), Guard::default());
    let all = expected(view, &query);
    let ranked = |wanted| {
        let mut found = view.search(&query, wanted, &guard).unwrap();
        assert!(found.is_sorted_by_key(|own| own.id));
        found.sort_by(Match::rank);
        found
    };
    for most in [1, 2, 7, usize::MAX] {
        assert_eq!(ranked(Wanted::Best(most)), all[..most.min(all.len())], "{query} in {view:?}");
    }
    let ids = Vec::from_iter((1..=view.last_statement()).filter(|id| id % 11 < 2));
    let among = Vec::from_iter(all.iter().copied().filter(|own| ids.contains(&own.id)));
    assert_eq!(ranked(Wanted::Among(&ids)), among, "{query} in {view:?}");
    all.len()
}

/// Makes a random write, and says of what kind if it changed anything.
fn write(writer: &mut Writer, random: &mut Rng) -> Option<&'static str> {
    let (relation, view) = (RELATIONS[random.usize(..3)], writer.view().unwrap());
    let values = |random: &mut Rng| {
        let most = if random.u8(..20) == 0 { 90 } else { 5 };
        [Value::list([words(random, 1).into(), random.u32(..).into()]).unwrap(), words(random, most).into()]
    };
    let old = view.statement(random.u64(..=view.last_statement())).unwrap();
    match (random.u8(..100), old) {
        (0..20, Some(old)) => writer.retract_id(old.id, Interval::ALWAYS.into()).ok().map(|_| "ended"),
        (20..26, Some(old)) => writer.retract_id(old.id, Interval::instant(Time(3)).into()).ok().map(|_| "thinned"),
        (26..39, Some(old)) => writer.replace(old.id, &old.relation, &values(random)).ok().map(|_| "replaced"),
        (39..42, Some(old)) if *old.relation != *relation => {
            writer.drop_relation(relation).and_then(|_| writer.rename(&old.relation, relation)).ok().map(|_| "renamed")
        }
        (42, _) => writer.drop_relation(relation).ok().map(|_| "dropped"),
        (44, _) => writer.retract(relation, &[Term::Any, Term::Any], Interval::ALWAYS.into()).ok().map(|_| "emptied"),
        (45, _) => {
            let language = Language::named(["english", "none"][random.usize(..2)]).unwrap();
            writer.set_language(writer.tx(), language).ok().map(|()| "language")
        }
        (46..49, _) => {
            let names = RELATIONS.into_iter().filter(|_| random.bool()).map(Into::into).collect();
            writer.set_searchable(Searchable { all: random.bool(), names }).ok().map(|()| "settings")
        }
        _ => (0..random.usize(1..6))
            .all(|_| writer.assert(relation, &values(random), When::UNNAMED).is_ok())
            .then_some("added"),
    }
}

#[test]
fn every_state_gives_the_scores_of_its_statements() {
    let (guard, mut seen) = (Guard::default(), BTreeMap::<_, usize>::new());
    for seed in 0..6 {
        let (store, mut random) = (Store::memory(), Rng::with_seed(seed));
        for tx in 1..=25 {
            let mut writer = store.writer(&|| Time(tx), Duration::ZERO, &guard).unwrap();
            if tx == 1 {
                writer.set_searchable(Searchable { all: true, ..Searchable::default() }).unwrap();
            }
            for _ in 0..random.usize(1..8) {
                write(&mut writer, &mut random).inspect(|kind| *seen.entry(*kind).or_default() += 1);
                if random.u8(..20) == 0 {
                    writer.begin_next(b"").unwrap();
                }
            }
            compare(&writer.view().unwrap(), &mut random);
            writer.commit(b"").unwrap();
            let latest = store.check(&guard).unwrap().0;
            *seen.entry("many matches").or_default() += usize::from(compare(&latest, &mut random) > 70);
            compare(&latest.as_of(random.u64(..latest.tx())).unwrap(), &mut random);
            let index = Index::read(latest.lookup()).unwrap();
            assert!(index.is_none_or(|own| own.tx == latest.tx()));
            *seen.entry("recent ids").or_default() +=
                usize::from(index.is_some_and(|own| own.settled_id < own.last_id));
        }
    }
    assert!(seen.len() == 11 && seen.values().all(|times| *times > 0), "{seen:?}");
}

#[test]
fn ids_may_lie_far_apart() {
    let postings = [1, 70, 1 << 40, 1 << 41, 1 << 62].map(|id| Posting { id, count: 1, length: 64 - id.ilog2() });
    let (list, weight) = (List::of(&postings).unwrap(), Weight::new(5, Totals::of(&postings)));
    let mut found = rank::best([(&list, weight)].into_iter(), &[1 << 41], 2, &Guard::default()).unwrap();
    found.sort_unstable();
    assert_eq!(Vec::from_iter(found.iter().map(|(_, id)| *id)), [1 << 62, 1 << 40]);
}

#[test]
fn a_damaged_block_is_an_error_or_some_postings() {
    let (mut random, mut refused) = (Rng::with_seed(0), 0);
    for _ in 0..3000 {
        let mut block = Vec::new();
        postings::put_block(
            &mut block,
            &[3, 9, 200, 900].map(|id| Posting { id, count: random.u32(1..3), length: 70 }),
        );
        let at = random.usize(..block.len());
        block[at] = random.u8(..);
        let (mut list, weight) = (List::default(), Weight::new(random.u64(..3), Totals::default()));
        let found =
            list.push(900, &block).and_then(|()| rank::best([(&list, weight)].into_iter(), &[], 2, &Guard::default()));
        refused += usize::from(found.inspect_err(|error| assert_eq!(error.code, ErrorCode::Corrupt)).is_err());
    }
    assert!((500..3000).contains(&refused), "{refused}");
}
