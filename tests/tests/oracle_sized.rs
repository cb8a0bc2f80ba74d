//! Cases large enough for the engine to change strategy, held to the oracle.
//!
//! Each test runs one family of programs. Its seeds turn through the spellings of keys, with and without time.

use std::fmt::Write;

use fastrand::Rng;
use whilom_tests::{Case, Mode, Place, View, seeds, verify};

/// Writes random facts, and spells keys in one way.
struct Data {
    random: Rng,
    spelling: u64,
    timed: bool,
    facts: String,
}

impl Data {
    /// Dense, sparse, on both sides of zero, near both ends of 64 bits, strings, or a mixture of those numbers.
    fn key(&self, n: usize) -> String {
        let n = n as i64;
        match if self.spelling == 5 { n as u64 % 4 } else { self.spelling } {
            0 => n.to_string(),
            1 => (n * 1_000_003 + 7).to_string(),
            2 => (40 - n).to_string(),
            3 => (if n % 2 == 0 { i64::MAX - n } else { i64::MIN + n }).to_string(),
            _ => format!("\"key {n}\""),
        }
    }

    /// A fact whose first arguments are keys, with an interval on a short timeline if the case is timed.
    fn fact(&mut self, relation: &str, keys: &[usize], rest: &str) {
        let from = self.random.i64(0..8);
        let when = match self.random.u8(..8) {
            _ if !self.timed => String::new(),
            0 | 1 => String::new(),
            2 => format!("from time({from})"),
            3 => format!("to time({})", from + 6),
            _ => format!("from time({from}) to time({})", from + self.random.i64(4..12)),
        };
        self.dated(relation, keys, rest, &when);
    }

    fn dated(&mut self, relation: &str, keys: &[usize], rest: &str, when: &str) {
        let keys: Vec<_> = keys.iter().map(|&n| self.key(n)).collect();
        writeln!(self.facts, "{relation}({}{rest}) {when}.", keys.join(", ")).unwrap();
    }

    /// `count` facts, each column drawn from its own number of keys. Key 1 is always among them.
    fn scatter(&mut self, relation: &str, count: usize, keys: &[usize]) {
        for row in 0..count {
            let row: Vec<_> = keys.iter().map(|&keys| if row == 0 { 1 } else { self.random.usize(..keys) }).collect();
            self.fact(relation, &row, "");
        }
    }

    /// Each node after the first has an edge to one of the few that are a `fan`th as far along.
    fn tree(&mut self, relation: &str, nodes: usize, fan: usize) {
        for node in 1..nodes {
            let parent = (node / fan).saturating_sub(self.random.usize(..2));
            self.fact(relation, &[node, parent], "");
        }
    }

    /// Hundreds of short intervals on one tuple.
    fn flicker(&mut self, relation: &str, keys: &[usize], intervals: usize) {
        let mut t = 0;
        for _ in 0..intervals {
            let from = t + self.random.i64(1..5);
            t = from + self.random.i64(1..6);
            self.dated(relation, keys, "", &format!("from time({from}) to time({t})"));
        }
    }
}

/// Runs `rules` over what `fill` writes. In a goal, `@` is a key, and `|` ends it. `least` rows must be compared.
fn family(turn: u64, least: usize, fill: fn(&mut Data), rules: &str, goals: &str) {
    let tally = verify(seeds(2), |seed| {
        let (spelling, turn) = ((turn + seed * 3 + seed / 2) % 6, turn + seed);
        let mut data = Data { random: Rng::with_seed(turn), spelling, timed: seed % 2 == 1, facts: String::new() };
        fill(&mut data);
        let mut case = Case::large();
        case.write(&format!("{} program main {{ {} }}", data.facts, rules.replace('@', &data.key(1))));
        for (goal, number) in goals.replace('@', &data.key(1)).split('|').zip(turn..) {
            case.ask(goal, [View::Ever, View::Ever, View::At(7), View::Ever, View::During(5, 9)][number as usize % 5]);
        }
        let place = if turn.is_multiple_of(4) { Place::Run } else { Place::store(turn) };
        let modes = &Mode::ALL[(turn / 2 % 2 * 2) as usize..][..2];
        (case, place, modes)
    });
    assert_eq!(tally.count("goal undecided"), 0, "{tally:#?}");
    assert!(tally.count("rows") >= least * seeds(2).count(), "{tally:#?}");
}

const BOUND_GOALS: &str = "r(A, B) | r(@, B) | r(A, @) | start(A), r(A, B) | start(B), r(A, B) | r(A, A) | r(A, _)";

fn sparse_graph(data: &mut Data) {
    data.scatter("e", 240, &[150, 150]);
    data.scatter("start", 5, &[150]);
    data.dated("e", &[1, 2], "", "");
}

#[test]
fn closure_from_the_left() {
    family(0, 3_000, sparse_graph, "r(A, B) :- e(A, B). r(A, C) :- r(A, B), e(B, C).", BOUND_GOALS);
}

#[test]
fn closure_from_the_right() {
    family(1, 3_000, sparse_graph, "r(A, B) :- e(A, B). r(A, C) :- e(A, B), r(B, C).", BOUND_GOALS);
}

#[test]
fn closure_from_both_sides() {
    let fill = |data: &mut Data| {
        data.tree("e", 900, 3);
        data.scatter("start", 80, &[900]);
    };
    family(2, 3_000, fill, "r(A, B) :- e(A, B). r(A, C) :- r(A, B), r(B, C).", BOUND_GOALS);
}

#[test]
fn a_long_chain() {
    let fill = |data: &mut Data| {
        (0..2_500).for_each(|n| data.dated("e", &[n, n + 1], "", ""));
        data.scatter("start", 3, &[2_500]);
    };
    family(3, 2_000, fill, "r(A) :- start(A). r(B) :- r(A), e(A, B).", "r(A) | r(@) | e(A, _), not r(A)");
}

#[test]
fn columns_that_pass_through() {
    let fill = |data: &mut Data| {
        data.scatter("e", 700, &[6, 70, 70]);
        data.scatter("seed", 100, &[6, 30, 70]);
        data.scatter("closed", 40, &[6, 70]);
    };
    let rules = "r(A, K, B) :- seed(K, A, B). r(A, K, C) :- r(A, K, B), e(K, B, C), not closed(K, C).";
    family(4, 1_000, fill, rules, "r(A, K, B) | r(A, @, B) | r(A, K, @) | r(@, _, B) | r(A, K, A)");
}

#[test]
fn same_generation_and_mutual_recursion() {
    let rules = "peer(A, B) :- up(A, P), up(B, P), A != B. peer(A, B) :- up(A, P), peer(P, Q), up(B, Q).
        odd(A, B) :- up(A, B). odd(A, C) :- even(A, B), up(B, C). even(A, C) :- up(A, B), odd(B, C).";
    let goals = "peer(A, B) | up(A, @), peer(A, B) | odd(A, B) | even(A, @) | odd(A, B), not even(_, A)";
    family(5, 2_000, |data| data.tree("up", 170, 3), rules, goals);
}

#[test]
fn points_to() {
    let fill = |data: &mut Data| {
        for (relation, count) in [("address", 120), ("copy", 150), ("load", 25), ("store", 25)] {
            data.scatter(relation, count, &[220, 220]);
        }
    };
    let rules = "pt(V, O) :- address(V, O). pt(V, O) :- copy(V, W), pt(W, O).
        pt(V, O) :- load(V, P), pt(P, Q), pt(Q, O). pt(Q, O) :- store(P, V), pt(P, Q), pt(V, O).";
    family(6, 500, fill, rules, "pt(V, O) | pt(@, O) | pt(V, @) | address(A, _), pt(A, O), pt(O, A)");
}

#[test]
fn dense_recursions() {
    let fill = |data: &mut Data| {
        data.scatter("e", 260, &[45, 45]);
        data.scatter("label", 90, &[45, 3, 45]);
    };
    let rules = "r(A, B) :- e(A, B). r(A, C) :- r(A, B), e(B, C).
        s(A, B) :- label(A, @, B). s(X, Y) :- e(A, X), s(A, B), e(B, Y). s(X, Y) :- s(Z, X), s(Z, Y), label(Z, _, _).
        t(A, K, B) :- label(A, K, B). t(A, L, C) :- t(A, _, B), t(B, L, C).";
    family(13, 3_000, fill, rules, "r(A, B) | s(A, B) | t(A, K, B) | s(@, B)");
}

#[test]
fn cyclic_bodies() {
    let fill = |data: &mut Data| {
        data.scatter("e", 1_000, &[90, 90]);
        data.scatter("e", 120, &[2, 400]);
    };
    let rules =
        "three(A, B, C) :- e(A, B), e(B, C), e(C, A). four(A, B, C, D) :- three(A, B, C), e(A, D), e(B, D), e(C, D).
        open(A, C) :- e(A, B), e(B, C), not e(A, C), A != C.";
    family(7, 3_000, fill, rules, "three(A, B, C) | three(A, @, C) | four(A, B, C, D) | open(A, C) | three(A, _, _)");
}

#[test]
fn a_join_with_a_hundred_thousand_rows() {
    let fill = |data: &mut Data| {
        data.scatter("left", 1_100, &[700, 12]);
        data.scatter("right", 1_100, &[12, 700]);
    };
    family(8, 50_000, fill, "r(A, K, B) :- left(A, K), right(K, B).", "r(A, K, B) | r(_, K, @)");
}

#[test]
fn probes_and_scans_of_a_large_relation() {
    let fill = |data: &mut Data| {
        data.scatter("big", 12_000, &[3_000, 40, 3_000]);
        data.scatter("few", 6, &[3_000]);
        data.scatter("many", 2_200, &[3_000]);
    };
    let rules = "two(A, C) :- many(A), big(A, K, B), big(B, K, C). lone(A) :- many(A), not (big(A, _, B), many(B)).";
    let goals = "few(A), big(A, K, B) | few(B), big(A, K, B) | big(A, @, B) | two(A, C) | lone(A) \
        | many(A), (big(A, @, B) ; big(B, @, A)) | big(A, _, B), many(B), A < B";
    family(9, 2_000, fill, rules, goals);
}

#[test]
fn aggregates_over_many_groups() {
    let fill = |data: &mut Data| {
        for person in 0..3_000 {
            let (company, pay) = (data.random.usize(..150).min(data.random.usize(..150)), data.random.i64(-200..800));
            data.fact("job", &[person, company], &format!(", {:?}", pay as f64 / 4.0));
        }
    };
    let rules = "company(C) :- ever job(_, C, _). staff(C, N) :- company(C), N = count : { job(_, C, _) }.
        pay(C, S, L, H, M) :- company(C), S = sum X : { job(_, C, X) }, L = min X : { job(_, C, X) },
            H = max X : { job(_, C, X) }, M = mean X : { job(_, C, X) }.
        best(C, T, B, M) :- company(C), T = top[5] [X, P] : { job(P, C, X) }, B = bottom[3] X : { job(_, C, X) },
            M = median X : { job(_, C, X) }.
        rank(P, N) :- job(P, @, X), N = count : { job(_, @, Y), Y > X }.";
    let goals = "staff(C, N) | pay(C, S, L, H, M) | best(C, T, B, M) | rank(P, N) | staff(@, N) | N = sum X * 2 : { job(_, _, X) } \
        | job(P, C, X), Y = 100 div X, X != 0";
    family(10, 2_000, fill, rules, goals);
}

#[test]
fn tuples_with_hundreds_of_intervals() {
    let fill = |data: &mut Data| {
        for sensor in 0..3 {
            data.flicker("hot", &[sensor], 250);
            data.flicker("on", &[sensor], 120);
        }
    };
    let rules = "alarm(S) :- always_past[0, 3ms] hot(S), past[1ms, 2ms] on(S). always_future[0, 2ms] warm(S) :- hot(S).
        latched(S) :- alarm(S). latched(S) :- past[1ms, 1ms] latched(S), on(S).";
    let goals = "alarm(S) | warm(S), not on(S) | latched(S) | not on(S) since[0, 9ms] alarm(S) | hot(A), hot(B), A < B \
        | on(S) until hot(S) | hot(S) from A to B, B - A > 3ms | N = count : { hot(_) } | hot(_) ; on(@) \
        | ever hot(S) from A, on(S) at A";
    family(11, 50, fill, rules, goals);
}

#[test]
fn contacts_among_many_visits_to_one_place() {
    let fill = |data: &mut Data| {
        for _ in 0..900 {
            let (keys, from) =
                ([data.random.usize(..300), data.random.usize(..6)], data.random.i64(..).rem_euclid(300));
            let to = from + data.random.i64(1..9);
            data.dated("visit", &keys, "", &format!("from time({from}) to time({to})"));
        }
        data.dated("ill", &[1], "", "");
        (2..12).for_each(|person| data.dated("ill", &[person], "", "from time(0) to time(60)"));
    };
    let rules = "met(A, B) :- visit(A, P), visit(B, P), A != B.
        always_future[2ms, 30ms] ill(B) :- always_past[0, 1ms] (ill(A), met(A, B)).";
    family(12, 1_000, fill, rules, "met(A, B) | ill(P) | met(@, B) | visit(A, P), past[0, 5ms] visit(B, P), ill(B)");
}

/// Each layer's request is a race inside the last one's.
#[test]
fn sixty_layers_of_bound_recursions() {
    let layer = |n: usize| format!("p{n}(X) :- p{}(X). p{n}(Y) :- p{n}(X), e(X, Y), not p{}(7).", n - 1, n - 1);
    let mut case = Case::large();
    case.write(&format!("p0(1). e(1, 2). program main {{ {} }}", String::from_iter((1..=60).map(layer))));
    case.ask("p60(2)", View::Ever);
    let tally = verify(0..1, |_| (case.clone(), Place::Memory, &Mode::ALL[..1]));
    assert_eq!(tally.count("goal with rows"), 1, "{tally:#?}");
}
