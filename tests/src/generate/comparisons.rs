//! Rules in which comparisons connect atoms: as a join, under `not`, and in an aggregate.
//!
//! The other generators seldom write these, and give them groups of only two or three rows.

use fastrand::Rng;

use crate::oracle::store::Permits;
use crate::{Case, View};

/// Each binds `K`, `T` and `W`.
const OUTER: &str = "r(K, T, W) | r(K, T, W) | d(K, T, W) | s(T), r(K, _, W), W < 2 | r(K, T, W), ok(W)";

/// Each binds `U` and `V`.
const INNER: &str = "r(K, U, V) | r(K, U, V) | r(K, U, V) | r(_, U, V) | r(1, U, V) | d(K, U, V) | d(K, U, V) \
    | r(K, U, V), ok(V) | r(K, U, V), V > 0 | r(K, U, V), not ok(V) | past[0, 2ms] r(K, U, V) | s(U), r(K, U, V) \
    | r(J, U, _), e(J, V)";

const TESTS: &str = "U < T | U <= T | U > T | T <= U | U < T | U > T | U != T | V != W | V < W | V >= W | V > 1, U < T \
    | (U > T ; U = T, V > W) | (U < T ; U = T, V <= W) | (U < T ; V = W) | (V = K ; V = W) | [U, V] < [T, W] \
    | W = V + 1 | V mod 3 = W mod 3 | between(W, W + 2, V) | between(V, V + 2, W) | V <= W, W < V + 3 \
    | 6 div V > W | 6 div V > W, V != 0 | V > 6 div W | E = V + 2, W < E | abs(V - W) < 2";

/// `@` is a small distance.
const DISTANCES: &str = "U > T - @, U <= T | U + @ >= T | T - U < @ | U - T <= @, U > T | U - T = @ | T = U + @ \
    | L = T - @, U >= L";

/// `?` is the name of one of Allen's relations. Unless `T` and `U` are numbers, most of these fail.
const INTERVALS: &str =
    "?(V, V + 2, W, W + 1) | ?(W, 4, V, 5) | ?(K, W, 1, V) | ?(T, W, U, V) | ?(U, V, T, W) | ?(U, T, V, W)";

const ALLEN: &str = "before | after | meets | met_by | overlaps | overlapped_by | starts | started_by | during | contains \
    | finishes | finished_by | equals";

/// For strings.
const PREFIXES: &str = r#"str_starts(U, replace(T, "3", "")) | str_starts(T, replace(U, "4", "")) | str_starts(U, T)
    | str_starts(concat(T, "1"), U) | P = replace(U, "a3", ""), str_starts(T, P) | str_starts(U, replace(T, "a5", ""))"#;

/// Each binds `N`. `%` is an inner body with its tests.
const FORMS: &str = "%, N = V | %, N = [U, V] | %, N = 0 | not (%), N = 0 | not (%), N = 0 | N = count : { % } \
    | N = count : { % } | N = sum V : { % } | N = sum V * 2 : { % } | N = mean V : { % } | N = max U : { % } \
    | N = min U : { % } | N = max V : { % } | N = min V : { % } | not (ok(1), past[1ms, 2ms] (%)), N = 0 \
    | always_future[0, 2ms] not (%), N = 0";

/// Whole rules for `q(A, B)`.
const SHAPES: &str = "pair(X, Y) :- ok(X), e(Y, _). q(A, A) :- pair(A, A). \
    | pair(X, Y) :- r(K, _, X), e(K, Y). up(X, Y) :- pair(Y, X). q(A, B) :- up(A, B), A = 6 div B. \
    | top(K, M) :- e(K, _), M = max V : { r(K, _, V) }. q(A, B) :- ok(B), top(A, B). \
    | q(A, B) :- e(A, _), N = count : { r(A, _, _) }, ok(B), N = count : { r(_, _, V), V < B }. \
    | q(A, B) :- ok(A), e(B, X), r(B, _, Y), X <= A, A < Y. \
    | q(A, B) :- ok(A), e(X, Y), (A = X, B = Y ; A = Y, B = X). \
    | q(A, B) :- e(A, B). q(A, C) :- q(A, B), r(_, _, C), B < C, C < B + 3. \
    | q(A, B) :- e(A, B). q(A, K) :- q(A, B), ok(K), B = count : { r(K, _, V), V > 2 }. \
    | q(A, B) :- e(A, B). q(A, C) :- q(A, B), ok(C), not (r(_, _, V), V > B, V < C). \
    | q(1, B) :- B = max V : { r(1, _, V), V < 4 }. q(2, B) :- B = min V : { r(_, _, V), V >= 2 }.";

/// Whole rules for `n(A, B)`, which say that nothing lies between two rows, or leave a column of pairs unread.
const PAIRS: &str = "n(T, U) :- d(K, T, _), d(K, U, _), T < U, not (d(K, M, _), T < M, M < U). \
    | n(T, U) :- d(K, U, V), ok(V), d(K, T, _), U > T, not (d(K, M, _), M < U, T < M). \
    | n(T, U) :- s(T), d(1, U, V), T < U, V > 1, not (d(1, M, _), M > T, U > M). \
    | n(T, U) :- s(T), s(U), T < U, not (d(_, M, _), T < M, M < U). \
    | gap(T, U) :- d(_, T, _), d(_, M, _), d(_, U, _), T < M, M < U. n(T, U) :- d(_, T, _), d(1, U, _), T < U, not gap(T, U). \
    | less(T, U, V) :- s(T), d(_, U, V), T < U. n(T, V) :- s(T), ok(V), not less(T, _, V). \
    | go(A, B) :- e(A, B). go(A, C) :- go(A, B), e(B, C), 6 div C > 1. n(A, B) :- go(A, _), always_past[0, 2ms] go(_, B). \
    | go(A, B) :- e(A, B). go(A, C) :- e(A, B), go(B, C). n(A, B) :- go(_, A), ok(B), not go(B, _).";

struct Writer {
    random: Rng,
    /// The type of `T` and `U`: whole numbers, fractions, times or strings.
    kind: u64,
    /// Of each hundred facts, how many have an interval.
    timed: u8,
    has_nulls: bool,
}

/// Facts, rules and goals. As a `history`, the rules also keep beliefs and a constraint through later writes.
pub fn comparisons(seed: u64, history: bool) -> Case {
    let mut random = Rng::with_seed(seed);
    let (kind, timed, has_nulls) = (random.u64(..4), [0, 0, 30, 100][random.usize(..4)], random.u8(..4) == 0);
    let (mut writer, mut case) = (Writer { random, kind, timed, has_nulls }, Case::large());
    let mut facts = String::from_iter((0..if history { 10 } else { 22 }).map(|_| writer.row()));
    for n in 0..6 {
        let (value, number, when) = (writer.ordered(), writer.number(), [writer.when(), writer.when(), writer.when()]);
        facts += &format!("s({value}) {}. ok({n}) {}. e({}, {number}) {}. ", when[0], when[1], n % 3, when[2]);
    }
    let mut rules = String::from("d(K, U, V) :- r(K, U, V). ");
    if writer.random.u8(..4) == 0 {
        let odd = [format!("d(1, true, 1) {}", writer.when()), format!("d(0, {}, \"v\")", writer.ordered())];
        rules += &format!("{} :- ok(1). ", odd[writer.random.usize(..2)]);
    }
    let count = if history { 2 } else { 5 };
    (0..count).for_each(|n| rules += &format!("p{n}(K, T, W, N) :- {}. ", writer.body()));
    rules += writer.pick(SHAPES);
    rules += PAIRS.split('|').cycle().nth(seed as usize % 1000).unwrap_or_default();
    case.write(&format!("{facts} program main {{ {rules} }}"));
    if history {
        let kept = format!("materialize p0. materialize q. constraint c :- {}, W = 4.", writer.body());
        case.write_with(&format!("program kept {{ {kept} }}"), Permits { allow_existing: true, ..Permits::default() });
        case.write_with(&writer.row().repeat(2), Permits { load: true, ..Permits::default() });
        case.write(&writer.row());
        case.write(&format!("retract r(_, {}, _) {}.", writer.ordered(), writer.when()));
    }
    for n in 0..count {
        case.ask(&format!("p{n}(K, T, W, N)"), writer.view());
        let bound = writer.pick("p#(1, T, W, N) | p#(1, @, W, N) | p#(K, @, W, N) | ok(N), p#(K, T, W, N)");
        case.ask(&bound.replace('#', &n.to_string()).replace('@', &writer.ordered()), writer.view());
    }
    let nearest = writer.pick("N = max U : { r(1, U, _), U < @ } | N = min U : { r(_, U, _), U >= @ }");
    case.ask(&nearest.replace('@', &writer.ordered()), writer.view());
    case.ask("q(A, B)", writer.view()).ask("q(1, B)", writer.view()).ask("n(A, B)", writer.view());
    if history { case.following_changes() } else { case }
}

impl Writer {
    fn pick(&mut self, choices: &'static str) -> &'static str {
        self.random.choice(Vec::from_iter(choices.split('|'))).unwrap_or_default().trim()
    }

    fn view(&mut self) -> View {
        [View::Ever, View::Ever, View::At(5), View::During(3, 8)][self.random.usize(..4)]
    }

    fn when(&mut self) -> String {
        let from = self.random.u8(..9);
        match self.random.u8(..4) {
            _ if self.random.u8(..100) >= self.timed => String::new(),
            0 => format!("from time({from})"),
            _ => format!("from time({from}) to time({})", from + self.random.u8(1..8)),
        }
    }

    fn ordered(&mut self) -> String {
        let n = self.random.i32(-2..7);
        match self.kind {
            0 => n.to_string(),
            1 => (f64::from(n) / 2.0).to_string(),
            2 => format!("time({})", n + 2),
            _ => format!("\"{}{}\"", self.pick("a | A"), n + 2),
        }
    }

    fn number(&mut self) -> String {
        self.random.u8(..6).to_string()
    }

    fn row(&mut self) -> String {
        let mut values = [self.random.u8(..2).to_string(), self.ordered(), self.number()];
        if self.has_nulls && self.random.u8(..4) == 0 {
            values[self.random.usize(..3)] = "null".into();
        }
        format!("r({}) {}. ", values.join(", "), self.when())
    }

    fn test(&mut self) -> String {
        match (self.random.u8(..5), self.kind) {
            (1, 3) => self.pick(PREFIXES).into(),
            (1, _) => self.pick(INTERVALS).replace('?', &format!("allen_{}", self.pick(ALLEN))),
            (0, 3) => self.pick("lower(U) = lower(T) | lower(U) < lower(T)").into(),
            (0, kind) => self.pick(DISTANCES).replace('@', if kind == 2 { "2ms" } else { "2" }),
            _ => self.pick(TESTS).into(),
        }
    }

    fn body(&mut self) -> String {
        let second = if self.random.u8(..4) == 0 { format!(", {}", self.test()) } else { String::new() };
        let inner = format!("{}, {}{second}", self.pick(INNER), self.test());
        format!("{}, {}", self.pick(OUTER), self.pick(FORMS).replace('%', &inner))
    }
}
