//! Random Cypher patterns on small graphs with loops and repeated rows, against a search that lists every trail.

use std::collections::BTreeSet;

use fastrand::Rng;
use whilom::{Database, Options, Records, Value};

const NODES: i64 = 4;
const NAMES: [&str; 4] = ["w", "x", "y", "z"];

struct Graph {
    /// Each with its type. One of the type `b` has a column for a weight.
    links: Vec<(i64, &'static str, i64)>,
    marked: Vec<i64>,
}

struct Hop {
    ends: [usize; 2],
    types: &'static str,
    /// Whether it may be followed forward, and backward.
    ways: (bool, bool),
    lengths: Option<(usize, Option<usize>)>,
}

type Row = [Option<i64>; NAMES.len()];
/// As Cypher writes it, and as a test.
type Condition<'a> = (String, &'a dyn Fn(&Row) -> bool);

impl Graph {
    fn random(rng: &mut Rng) -> Self {
        let mut links = Vec::new();
        for _ in 0..rng.usize(2..7) {
            let fresh = (rng.i64(0..NODES), ["a", "b"][rng.usize(0..2)], rng.i64(0..NODES));
            links.push(links.last().copied().filter(|_| rng.u8(0..6) == 0).unwrap_or(fresh));
        }
        Self { links, marked: (0..NODES).filter(|_| rng.bool()).collect() }
    }

    fn store(&self) -> Database {
        let (database, marked) =
            (Database::memory(), String::from_iter(self.marked.iter().map(|n| format!("m({n}). "))));
        let schema = "relation m(n). relation a(source, target). relation b(source, target, weight).";
        database.execute(&format!("{schema} {marked} assert node(N) :- between(0, {NODES} - 1, N).")).unwrap();
        for (name, columns) in [("a", &["source", "target"][..]), ("b", &["source", "target", "weight"])] {
            let mut records = Records::named(columns.iter().copied());
            for &(from, _, to) in self.links.iter().filter(|link| link.1 == name) {
                let cells = [Value::from(from), to.into(), Value::Null];
                cells.iter().take(columns.len()).enumerate().for_each(|(at, cell)| records.push(at, cell).unwrap());
            }
            database.load(name, records).unwrap();
        }
        database
    }

    /// Calls `found` with the end and the links of each trail that goes on from `used`, where `used[first..]` is its own.
    fn trails(&self, hop: &Hop, here: i64, used: &[usize], first: usize, found: &mut dyn FnMut(i64, &[usize])) {
        let (least, most) = hop.lengths.unwrap_or((1, Some(1)));
        if used.len() - first >= least {
            found(here, used);
        }
        for (at, &(from, name, to)) in self.links.iter().enumerate() {
            let fits = (hop.types.is_empty() || hop.types.contains(name)) && !used.contains(&at);
            let next = [(hop.ways.0, from, to), (hop.ways.1, to, from)].into_iter().find(|way| way.0 && way.1 == here);
            if let Some((.., there)) = next.filter(|_| fits && most.is_none_or(|most| used.len() - first < most)) {
                self.trails(hop, there, &[used, &[at]].concat(), first, found);
            }
        }
    }

    /// Adds a row for each way to match the hops with links that are not used yet.
    fn matches(&self, hops: &[Hop], row: Row, bound: &[bool; 4], used: &[usize], rows: &mut Vec<Row>) {
        let Some((hop, rest)) = hops.split_first() else { return rows.push(row) };
        let give = |(mut row, mut bound): (Row, [bool; 4]), name: usize, node: i64| {
            let fits = !std::mem::replace(&mut bound[name], true) || row[name] == Some(node);
            row[name] = Some(node);
            fits.then_some((row, bound))
        };
        for (start, begun) in (0..NODES).filter_map(|start| Some((start, give((row, *bound), hop.ends[0], start)?))) {
            self.trails(hop, start, used, used.len(), &mut |end, used| {
                if let Some((row, bound)) = give(begun, hop.ends[1], end) {
                    self.matches(rest, row, &bound, used, rows);
                }
            });
        }
    }
}

impl Hop {
    fn random(rng: &mut Rng, names: &[usize]) -> Self {
        let lengths =
            [(1, None), (1, None), (0, None), (1, Some(2)), (1, Some(3)), (0, Some(1)), (2, None), (2, Some(2))];
        Self {
            ends: [0, 1].map(|_| names[rng.usize(0..names.len())]),
            types: [":a", ":b", ":a|b", ""][rng.usize(0..4)],
            ways: [(true, false), (false, true), (true, true)][rng.usize(0..3)],
            lengths: rng.choice(lengths).filter(|_| rng.u8(0..5) < 3),
        }
    }

    fn text(&self) -> String {
        let lengths = self
            .lengths
            .map(|(least, most)| format!("*{least}..{}", most.map_or(String::new(), |most| most.to_string())));
        let (left, right) = (if self.ways.0 { "" } else { "<" }, if self.ways.1 { "" } else { ">" });
        let [from, to] = self.ends.map(|end| NAMES[end]);
        format!("({from}){left}-[{}{}]-{right}({to})", self.types, lengths.unwrap_or_default())
    }
}

fn ask(database: &Database, text: &str) -> Vec<Vec<Value>> {
    let answer =
        whilom_cypher::query(database, text, &Options::new()).unwrap_or_else(|error| panic!("{text}: {error}"));
    let mut rows = Vec::from_iter(answer.rows().map(|row| row.values()));
    rows.sort();
    rows
}

/// A query's clauses before its `RETURN`, the names that they bind, and the rows that they give.
fn random_clauses(rng: &mut Rng, graph: &Graph) -> (String, Vec<usize>, Vec<Row>) {
    let (mut text, mut bound, mut rows) = (String::new(), [false; 4], vec![Row::default()]);
    for clause in 0..rng.usize(1..3) {
        let is_optional = clause > 0 && rng.bool();
        let hops = Vec::from_iter((0..[1, 1, 2][rng.usize(0..3)]).map(|_| Hop::random(rng, &[0, 1, 2, 3])));
        let (before, [start, end]) = (bound, hops[0].ends);
        hops.iter().flat_map(|hop| hop.ends).for_each(|name| bound[name] = true);
        let (predicate, node) =
            (Hop::random(rng, &Vec::from_iter((0..4).filter(|name| bound[*name]))), rng.i64(0..NODES));
        let exists = |row: &Row| {
            let mut found = Vec::new();
            graph.matches(std::slice::from_ref(&predicate), *row, &bound, &[], &mut found);
            predicate.ends.iter().all(|end| row[*end].is_some()).then_some(!found.is_empty())
        };
        let tests: [Condition; 7] = [
            ("true".into(), &|_| true),
            (format!("{} = {node}", NAMES[start]), &|row| row[start] == Some(node)),
            (format!("{}:m", NAMES[end]), &|row| row[end].is_some_and(|end| graph.marked.contains(&end))),
            (format!("{} <= {}", NAMES[start], NAMES[end]), &|row| row[start] <= row[end]),
            (format!("{} >= {node} AND {} <> 1", NAMES[start], NAMES[end]), &|row| {
                row[start] >= Some(node) && row[end] != Some(1)
            }),
            (predicate.text(), &|row| exists(row) == Some(true)),
            (format!("NOT {}", predicate.text()), &|row| exists(row) == Some(false)),
        ];
        let (condition, holds) = &tests[rng.usize(0..tests.len())];
        let pattern = Vec::from_iter(hops.iter().map(Hop::text)).join(", ");
        text += &format!("{}MATCH {pattern} WHERE {condition} ", if is_optional { "OPTIONAL " } else { "" });
        let extended = |row: Row| {
            let mut found = Vec::new();
            graph.matches(&hops, row, &before, &[], &mut found);
            found.retain(holds);
            if found.is_empty() && is_optional { vec![row] } else { found }
        };
        rows = rows.into_iter().flat_map(extended).collect();
    }
    (text, (0..4).filter(|name| bound[*name]).collect(), rows)
}

#[test]
fn random_patterns_match_as_a_search_of_all_trails_does() {
    let (mut with_repeats, mut with_nulls) = (0, 0);
    for seed in 0..250 {
        let mut rng = Rng::with_seed(seed);
        let graph = Graph::random(&mut rng);
        let (database, (clauses, names, rows)) = (graph.store(), random_clauses(&mut rng, &graph));
        let mut bag =
            Vec::from_iter(rows.iter().map(|row| Vec::from_iter(names.iter().map(|name| Value::from(row[*name])))));
        bag.sort();
        let set = Vec::from_iter(BTreeSet::from_iter(bag.iter().cloned()));
        let firsts = BTreeSet::from_iter(rows.iter().filter_map(|row| row[names[0]]));
        let columns = Vec::from_iter(names.iter().map(|name| NAMES[*name])).join(", ");
        with_repeats += usize::from(set.len() < bag.len());
        with_nulls += usize::from(bag.iter().flatten().any(Value::is_null));
        for (items, expected) in [
            ("count(*)".into(), vec![vec![Value::Int(bag.len() as i64)]]),
            (format!("count(DISTINCT {})", NAMES[names[0]]), vec![vec![Value::Int(firsts.len() as i64)]]),
            (format!("DISTINCT {columns}"), set),
            (columns, bag),
        ] {
            let text = format!("{clauses}RETURN {items}");
            assert_eq!(ask(&database, &text), expected, "seed {seed}: {text} on {:?}", graph.links);
        }
    }
    assert!(with_repeats > 50 && with_nulls > 5, "{with_repeats} with repeats, {with_nulls} with nulls");
}

#[test]
fn shortest_paths_are_the_shortest_of_all_trails() {
    let mut with_choice = 0;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (graph, lengths) = (Graph::random(&mut rng), Some((rng.usize(0..2), [None, Some(2)][rng.usize(0..2)])));
        let (database, hop) = (graph.store(), Hop { ends: [0, 1], lengths, ..Hop::random(&mut rng, &[0]) });
        let (tested, mut all) = ([&[0][..], &[1], &[0, 1]][rng.usize(0..3)], Vec::new());
        for pair in (0..NODES * NODES)
            .map(|both| [both / NODES, both % NODES])
            .filter(|pair| tested.iter().all(|end| pair[*end] < 3))
        {
            let mut found = Vec::new();
            graph.trails(&hop, pair[0], &[], 0, &mut |end, used| {
                found.extend((end == pair[1]).then_some(used.len() as i64))
            });
            // A shortest path leads from a node to itself only if it is empty.
            let least = found.iter().copied().min().filter(|least| pair[0] != pair[1] || *least == 0);
            found.retain(|length| Some(*length) == least);
            all.extend(found.iter().map(|length| Vec::from([pair[0], pair[1], *length].map(Value::Int))));
        }
        let tests = Vec::from_iter(tested.iter().map(|end| format!("{} < 3", NAMES[*end]))).join(" AND ");
        let one = Vec::from_iter(BTreeSet::from_iter(all.iter().cloned()));
        with_choice += usize::from(one.len() < all.len());
        for (function, expected) in [("shortestPath", one), ("allShortestPaths", all)] {
            for items in ["w, x, length(p)", "head(nodes(p)), last(nodes(p)), size(relationships(p))"] {
                let text = format!("MATCH p = {function}({}) WHERE {tests} RETURN {items}", hop.text());
                assert_eq!(ask(&database, &text), expected, "seed {seed}: {text} on {:?}", graph.links);
            }
        }
    }
    assert!(with_choice > 10, "{with_choice}");
}

#[test]
fn a_search_from_both_ends_hands_over_where_they_are_far_apart_or_many() {
    let database = Database::memory();
    // A chain of 15 diamonds, so that node `3 * n` lies `2 * n` steps away, by `2 ^ n` shortest paths.
    let diamond = "e(3 * N, 3 * N + Side), e(3 * N + Side, 3 * N + 3) :- between(0, 14, N), between(1, 2, Side).";
    database.define("graph", diamond).unwrap();
    for (ends, diamonds) in [("b = 3", 1..=1), ("b = 15", 5..=5), ("b IN [9, 12, 15, 18, 21]", 3..=7)] {
        for starts in ["a = 0", "a < 44"] {
            let pattern = format!("(a)-[:e*]->(b)) WHERE {starts} AND {ends} WITH a, b, p WHERE a = 0");
            let found = ask(&database, &format!("MATCH p = allShortestPaths({pattern} RETURN b, length(p), count(*)"));
            let expected = diamonds.clone().map(|n: i64| Vec::from([3 * n, 2 * n, 1 << n].map(Value::Int)));
            assert_eq!(found, Vec::from_iter(expected), "{pattern}");
        }
    }
    for (lengths, rows) in [("*", 1), ("*..30", 1), ("*..29", 0)] {
        let text = format!("MATCH (a)-[:e{lengths}]->(b) WHERE a = 0 AND b = 45 RETURN DISTINCT b");
        assert_eq!(ask(&database, &text).len(), rows, "{text}");
    }
}

#[test]
fn deep_or_long_queries_are_refused_as_limits_on_a_small_stack() {
    let nested = |open: &str, core: &str, close: &str, levels| open.repeat(levels) + core + &close.repeat(levels);
    let queries = |levels| {
        [
            format!("RETURN {}", nested("(", "1", ")", levels)),
            format!("RETURN {}", nested("[", "1", "]", levels)),
            format!("MATCH (n) RETURN {}", nested("[(n)-->(m) | ", "1", "]", levels)),
            format!("MATCH (n) WHERE {} RETURN n", nested("EXISTS { MATCH (n) WHERE ", "true", "}", levels)),
            format!("WITH 1 AS x RETURN {}", nested("[y IN [x] | ", "y", "]", levels)),
            format!("UNWIND [1] AS x RETURN {}", nested("", "x", " + x", levels)),
            format!("UNWIND [1] AS x RETURN {}", nested("", "x", " / x", levels)),
            format!("UNWIND [true] AS x RETURN {}", nested("NOT ", "x", "", levels)),
            format!("UNWIND [1] AS x RETURN {}", nested("CASE x WHEN 1, 2 THEN ", "x", " END", levels)),
            format!("MATCH (n) RETURN {}", nested("", "n", ".a", levels)),
            format!("MATCH (n:{}) RETURN n", nested("", "m", "|m", levels)),
            nested("", "RETURN 1", " UNION RETURN 1", levels),
            nested("WITH 1 AS x ", "RETURN x", "", levels),
            nested("MATCH (n) ", "RETURN n", "", levels),
        ]
    };
    let all = Vec::from_iter([5, 30, 120, 2000, 100_000].map(|levels| (levels, queries(levels))));
    let run = move || {
        let database = Database::memory();
        database.execute("m(1). a(1, 1).").unwrap();
        for (levels, text) in all.iter().flat_map(|(levels, all)| all.iter().map(move |text| (*levels, text))) {
            let code = whilom_cypher::query(&database, text, &Options::new()).err().map(|error| error.code);
            let fits =
                if code.is_none() { levels < 2000 } else { levels > 5 && code == Some(whilom::ErrorCode::Limit) };
            assert!(fits, "{code:?} at {levels} levels of {}", &text[..60.min(text.len())]);
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}
