//! Each structure against a model made of standard collections.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use whilom_core::{Code, Guard, Interval, Rows, Time, Validity};

use super::code_set::{CodeSet, Set, SetMemory};
use super::index::Index;
use super::key_table::{KeyTable, mix};
use super::packed::Packed;
use super::sort::{is_normal, normalize, sort_by};
use super::timeline::Timeline;
use super::tuple_set::{SetOptions, TupleSet};
use super::{Env, NONE};
use crate::tuning::Tuning;

const USUAL: &Tuning = &Tuning::USUAL;

fn env(guard: &Guard) -> Env<'_> {
    Env { guard, tuning: USUAL }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 += 1;
        (mix(mix(self.0)) % u64::from(bound)) as u32
    }

    fn span(&mut self, timeline: u32, longest: u32) -> Interval {
        let from = i64::from(self.below(timeline));
        Interval::new(Time(from), Time(from + 1 + i64::from(self.below(longest))))
    }

    fn rows(&mut self, len: usize, domains: &[u32], timeline: Option<u32>) -> Rows {
        let mut rows = Rows::new(domains.len(), timeline.is_some());
        for _ in 0..len {
            // Multiplying spreads a few values over many bits.
            let tuple =
                Vec::from_iter(domains.iter().map(|&domain| self.below(domain.min(300)) * (domain / 300).max(1)));
            rows.push(tuple, timeline.map_or(Interval::ALWAYS, |timeline| self.span(timeline, 9)));
        }
        rows
    }
}

fn model(rows: &Rows, columns: &[usize]) -> Vec<(Vec<Code>, Interval)> {
    let mut tuples: BTreeMap<Vec<Code>, Vec<Interval>> = BTreeMap::new();
    for row in 0..rows.len {
        tuples.entry(columns.iter().map(|&c| rows.columns[c][row]).collect()).or_default().push(rows.span(row));
    }
    let coalesced = tuples.into_iter().map(|(tuple, spans)| (tuple, Validity::from_iter(spans).intervals().to_vec()));
    coalesced.flat_map(|(tuple, spans)| spans.into_iter().map(move |span| (tuple.clone(), span))).collect()
}

fn listed(set: Set) -> Vec<Code> {
    let mut codes = Vec::new();
    set.list(&mut codes);
    codes.sort_unstable();
    codes
}

#[test]
fn normalizing_sorts_dedupes_and_coalesces_at_every_size_and_width() {
    let (mut random, guard, wide) =
        (Random(1), Guard { threads: whilom_core::Quota::Given(2), ..Guard::default() }, u32::MAX - 1);
    let shapes: [&[u32]; 7] = [&[], &[1], &[9], &[300, 70_000], &[wide, wide], &[1, wide, wide], &[wide, 3, wide, 2]];
    for domains in shapes {
        for (len, timeline) in
            [(0, None), (50, None), (50, Some(40)), (900, Some(900)), (40_000, None), (40_000, Some(99))]
        {
            let rows = random.rows(len, domains, timeline);
            let columns = Vec::from_iter((0..domains.len()).rev());
            let chunks = [rows.slice(0..len / 3), rows.slice(len / 3..len)];
            let normal = normalize(&chunks, &columns, true, env(&guard)).unwrap();
            let got = Vec::from_iter((0..normal.len).map(|row| (normal.tuple(row).collect(), normal.span(row))));
            assert_eq!(got, model(&rows, &columns), "{domains:?} {len} {timeline:?}");
            assert!(is_normal(&normal, &Vec::from_iter(0..domains.len())));
            assert_eq!(is_normal(&rows, &columns), len == 0);
        }
    }
}

#[test]
fn a_sort_in_pieces_sorts_and_can_be_stopped() {
    const SMALL: &Tuning = &Tuning { sort_piece: 50, check_every: 100, ..Tuning::USUAL };
    let (mut random, cancel) = (Random(9), whilom_core::Cancel::default());
    let guard = Guard { cancel: Some(cancel.clone()), ..Guard::default() };
    let env = Env { guard: &guard, tuning: SMALL };
    for domain in [1, 3, 200, 1 << 30] {
        let mut items = Vec::from_iter((0..5000).map(|_| random.below(domain)));
        let mut expected = items.clone();
        expected.sort_unstable();
        sort_by(&mut items, &u32::cmp, env).unwrap();
        assert_eq!(items, expected);
    }
    let (mut items, compared) = (Vec::from_iter((0..5000).map(|_| random.below(1 << 30))), std::cell::Cell::new(0));
    let compare = |a: &u32, b: &u32| {
        if compared.replace(compared.get() + 1) == 2000 {
            cancel.cancel();
        }
        a.cmp(b)
    };
    assert!(sort_by(&mut items, &compare, env).is_err());
    assert!(compared.get() < 2200, "it went on for {} comparisons", compared.get());
}

#[test]
fn an_index_finds_exactly_the_rows_that_overlap() {
    let mut random = Random(2);
    for domains in [&[20, 50][..], &[3_000_000, 4], &[2, 3], &[4, 3, 2, 30]] {
        let (all, width) = (Vec::from_iter(0..domains.len()), domains.len() - 1);
        let mut rows = random.rows(6000, domains, Some(30_000));
        rows.spans_mut()[0].to = Time::INF;
        let normal = normalize(&[&rows], &all, true, env(&Guard::default())).unwrap();
        let keys = normalize(&[&rows], &all[..width], false, env(&Guard::default())).unwrap();
        let mut grown = Index::empty(1, USUAL);
        [0..keys.len / 2, keys.len / 2..keys.len].into_iter().for_each(|part| grown.extend(&keys.slice(part), &normal));
        let (expected, mut matches) = (model(&rows, &all), 0);
        for index in [Index::new(Arc::new(normal), width, USUAL), grown] {
            let probes = random.rows(200, &domains[..width], None);
            let groups = index.groups(&Vec::from_iter(probes.columns.iter().map(|column| &column[..])), probes.len);
            for (probe, group) in groups.into_iter().enumerate() {
                let (key, span, mut got) =
                    (Vec::from_iter(probes.tuple(probe)), random.span(30_000, 3000), BTreeSet::new());
                index
                    .overlapping(index.run(group), span, |row, own| assert!(got.insert((index.values()[0][row], own))));
                let wanted = expected.iter().filter(|(tuple, own)| tuple[..width] == key && own.overlaps(span));
                assert_eq!(got, wanted.map(|(tuple, own)| (tuple[width], *own)).collect());
                matches += got.len();
            }
        }
        assert!(matches > 200);
    }
}

#[test]
fn a_code_set_reports_what_is_new_in_every_form() {
    let (mut random, mut forms) = (Random(3), BTreeSet::new());
    for _ in 0..200 {
        let (mut set, mut expected, mut memory) = (CodeSet::default(), BTreeSet::new(), SetMemory::new(USUAL));
        for _ in 0..8 {
            let base =
                [0, 700, 5000, 1 << 31, u32::MAX - 2_000_000][random.below(3) as usize * random.below(3) as usize];
            let (count, spread) =
                ([1, 4, 90][random.below(3) as usize], [30, 900, 1_000_000][random.below(3) as usize]);
            let codes = BTreeSet::from_iter((0..count).map(|_| base + random.below(spread)));
            let (sorted, mut other, mut new) = (Vec::from_iter(codes.clone()), CodeSet::default(), Vec::new());
            codes.iter().for_each(|&code| assert!(other.insert(code, &mut memory) && !other.insert(code, &mut memory)));
            let mut known = Vec::new();
            set.view().filter(&sorted, &mut known);
            assert_eq!(known, Vec::from_iter(&codes & &expected));
            set.union(
                if random.below(2) == 0 { other.view() } else { Set::Sorted(&sorted, None) },
                &mut new,
                &mut memory,
            );
            assert_eq!(listed(Set::Few(&new)), Vec::from_iter(&codes - &expected));
            expected.extend(codes);
            assert_eq!((listed(set.view()), set.view().len()), (Vec::from_iter(expected.clone()), expected.len()));
            forms.insert([matches!(set, CodeSet::Few(_)), matches!(set, CodeSet::Dense(_))]);
        }
    }
    assert_eq!(forms.len(), 3);
}

#[test]
fn a_timeline_reports_the_new_instants() {
    let first = Interval::new(Time(5), Time(7));
    let (mut random, mut timeline, mut expected) = (Random(4), Timeline::from(first), Validity::from(first));
    for _ in 0..3000 {
        let (span, mut added) = (random.span(9000, 8), Vec::new());
        let maximal = timeline.insert(span, &mut added, USUAL);
        assert_eq!(added, Validity::from(span).subtract(&expected).intervals());
        expected = expected.union(&span.into());
        assert_eq!(maximal, (!added.is_empty()).then(|| expected.overlapping(span)[0]));
        let (asked, mut found) = (random.span(9000, 50), Vec::new());
        timeline.overlapping(asked, |own| found.push(own));
        assert_eq!(found, expected.overlapping(asked));
    }
    assert!(matches!(timeline, Timeline::Long(_)));
}

#[test]
fn a_key_table_numbers_keys_in_order_of_arrival() {
    let mut random = Random(5);
    for (width, base, spread) in [(1, 0, 3000), (1, u32::MAX - 2010, 2000), (1, 7, 1 << 30), (2, 9, 50), (4, 0, 7)] {
        let (mut table, mut expected) = (KeyTable::new(USUAL), BTreeMap::new());
        for round in 1..=20 {
            let column = |_| {
                Vec::from_iter(
                    (0..300).map(|_| base + spread / 2 - spread / 40 * round + random.below(spread / 20 * round + 2)),
                )
            };
            let columns = Vec::from_iter((0..width).map(column));
            let (keys, mut added) = (Vec::from_iter(columns.iter().map(|column| &column[..])), 0);
            let key = |row: usize| Vec::from_iter(keys.iter().map(|column| column[row]));
            assert_eq!(
                table.find_all(&keys, 300),
                Vec::from_iter((0..300).map(|row| *expected.get(&key(row)).unwrap_or(&NONE)))
            );
            let (before, numbers) = (expected.len(), table.insert_all(&keys, 300, |_| added += 1));
            for (row, number) in numbers.into_iter().enumerate() {
                let next = expected.len() as u32;
                assert_eq!(number, *expected.entry(key(row)).or_insert(next));
            }
            assert_eq!(added, expected.len() - before);
        }
    }
}

#[test]
fn a_sort_partitions_again_where_one_key_has_most_rows() {
    let (mut random, mut rows) = (Random(6), Rows::new(2, false));
    for row in 0..90_000 {
        rows.push([if row % 9 == 0 { random.below(1 << 31) * 2 } else { 77 }, random.below(200_000)], Interval::ALWAYS);
    }
    let normal = normalize(&[&rows], &[0, 1], true, env(&Guard::default())).unwrap();
    assert!(normal.len < rows.len && normal.columns[0].iter().filter(|&&code| code == 77).count() > 1 << 15);
    assert_eq!(
        Vec::from_iter((0..normal.len).map(|row| (normal.tuple(row).collect(), normal.span(row)))),
        model(&rows, &[0, 1])
    );
}

#[test]
fn an_index_finds_small_integers_beside_dictionary_entries() {
    let mut random = Random(7);
    let mut code = |spread| [3, (1 << 31) + 5][random.below(2) as usize] + random.below(spread);
    for (width, second) in [(1, 50), (2, 3), (2, 200)] {
        let mut draw = |len, first| {
            let mut rows = Rows::new(2, false);
            (0..len).for_each(|_| rows.push([code(first), code(second)], Interval::ALWAYS));
            rows
        };
        let (rows, mut probes) =
            (normalize(&[draw(1500, 30)], &[0, 1], true, env(&Guard::default())).unwrap(), draw(400, 40));
        probes.columns[0][..4].copy_from_slice(&[0, 2, 1 << 31, u32::MAX - 1]);
        let index = Index::new(Arc::new(rows.clone()), width, USUAL);
        let groups =
            index.groups(&Vec::from_iter(probes.columns[..width].iter().map(|column| &column[..])), probes.len);
        for (probe, &group) in groups.iter().enumerate() {
            let wanted = (0..rows.len).filter(|&row| rows.tuple(row).take(width).eq(probes.tuple(probe).take(width)));
            assert_eq!(Vec::from_iter(index.run(group)), Vec::from_iter(wanted));
        }
        assert!((10..390).contains(&groups.iter().filter(|&&group| !index.run(group).is_empty()).count()));
    }
}

#[test]
fn packed_rows_come_back_as_they_were() {
    let mut random = Random(8);
    for len in [1, 128, 1000] {
        let rows = random.rows(len, &[1, 9, 70_000, u32::MAX - 1], None);
        let packed = Packed::of_rows(&rows);
        assert_eq!(packed.unpack(), rows);
        assert!(len < 128 || 2 * packed.bytes < rows.bytes());
    }
}

#[test]
fn timed_tuples_report_all_their_new_instants_and_only_what_they_hold() {
    let validities = |chunks: &[Rows]| {
        let mut all: BTreeMap<Vec<Code>, Validity> = BTreeMap::new();
        for rows in chunks {
            (0..rows.len).for_each(|row| _ = all.entry(rows.tuple(row).collect()).or_default().insert(rows.span(row)));
        }
        all
    };
    let (mut random, guard, mut hulls) = (Random(9), Guard::default(), 0);
    let shapes: [(&[u32], _); 5] =
        [(&[], None), (&[200], Some(0)), (&[3, 5], Some(1)), (&[3_000_000, 4], Some(0)), (&[9, 60, 2], Some(1))];
    for ((domains, set_column), moves) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let max_growth = moves.then_some(1000);
        let options = SetOptions { max_growth, ..SetOptions::new(domains.len(), true, set_column) };
        let (mut set, mut inserted) = (TupleSet::new(options, env(&guard)), Vec::new());
        for round in 0..8 {
            let before = validities(&inserted);
            let rows = inserted.push_mut(random.rows(if domains.len() < 2 { 40 } else { 400 }, domains, Some(60)));
            set.writers(if round > 4 && !domains.is_empty() { 2 } else { 1 }).unwrap();
            let reported = validities(&set.insert_all(&[Arc::new(rows.clone())]).unwrap());
            for (tuple, after) in validities(&inserted) {
                let added = after.subtract(&before.get(&tuple).cloned().unwrap_or_default());
                let reported = reported.get(&tuple).cloned().unwrap_or_default();
                assert!(added.subtract(&reported).is_empty() && reported.subtract(&after).is_empty());
                assert!(reported == added || !(moves || added.is_empty()));
                hulls += usize::from(reported != added);
            }
        }
        let (tuples, expected) = (set.into_tuples(), validities(&inserted));
        assert_eq!(tuples.distinct, Some(expected.len()));
        assert_eq!(tuples.len(), expected.values().map(|validity| validity.intervals().len()).sum::<usize>());
        assert_eq!(validities(&Vec::from_iter(tuples.unpacked().into_iter().map(Arc::unwrap_or_clone))), expected);
    }
    assert!(hulls > 10, "{hulls}");
}
