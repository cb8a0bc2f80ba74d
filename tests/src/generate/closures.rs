//! A closure over a random graph with cycles, in one of its spellings, and goals that read it.

use fastrand::Rng;

use crate::{Case, View};

/// What the engine tells its observer about closures.
pub const CLASS_STRUCTURES: &[&str] = &[
    "classes",
    "classes too small",
    "classes with time, of cycles",
    "classes with time, of symmetric links",
    "extremes of classes",
    "links thinned",
    "plan condensed",
];

const BASE: &str = "s(X, Y) :- e(X, Y).";
const LEFT: &str = "s(X, Z) :- s(X, Y), e(Y, Z).";
const RIGHT: &str = "s(X, Z) :- e(X, Y), s(Y, Z).";
const DOUBLE: &str = "s(X, Z) :- s(X, Y), s(Y, Z).";
const GUARDED: &str = "s(X, Z) :- s(X, Y), s(Y, Z), X != Z.";
const MIRROR: &str = "s(X, Y) :- s(Y, X).";
const LOOPS: &str = "s(X, X) :- node(X).";

/// Ways to write the closure `s` of the links `e`. `t` has the same links, each with one more column.
pub const CLOSURES: [&[&str]; 24] = [
    &[BASE, LEFT],
    &[BASE, RIGHT],
    &[BASE, DOUBLE],
    &[BASE, MIRROR, DOUBLE],
    &[BASE, MIRROR, GUARDED],
    &[BASE, LEFT, RIGHT],
    &[BASE, LEFT, LOOPS],
    &[LOOPS, LEFT],
    &[LOOPS, RIGHT],
    &[BASE, MIRROR, DOUBLE, LOOPS],
    &[BASE, GUARDED, "s(X, X) :- s(X, _)."],
    &[BASE, RIGHT, "s(Y, Y) :- s(_, Y)."],
    &[BASE, "s(X, Z) :- s(X, Y), e(Y, Z), X != Z."],
    &[BASE, MIRROR, "s(X, Z) :- s(X, Y), s(Z, Y)."],
    &["s(X, Y) :- e(X, Y) ; e(Y, X).", DOUBLE],
    &["s(X, Y) :- e(X, Y) ; s(Y, X).", DOUBLE],
    &["s(X, Y) :- e(X, Y) ; node(X), Y = X.", LEFT],
    &["s(X, Y) :- e(X, Y) ; e(Y, X). s(X, Z) :- s(X, Y), (e(Y, Z) ; e(Z, Y))."],
    &["l(X, Y) :- e(X, Y). l(X, Y) :- l(Y, X). s(X, Y) :- l(X, Y). s(X, Z) :- l(X, Y), s(Y, Z)."],
    &["s(X, Y) :- t(_, X, Y), X >= 0. s(X, Z) :- s(X, Y), t(_, Y, Z), Y >= 0."],
    &["c(K, X, Y) :- t(K, X, Y). c(K, X, Z) :- c(K, X, Y), t(K, Y, Z). s(X, Y) :- c(0, X, Y)."],
    &["c(X, K, Y) :- t(K, X, Y) ; c(Y, K, X). c(X, K, Z) :- c(X, K, Y), c(Y, K, Z). s(X, Y) :- c(X, _, Y)."],
    &[BASE, LEFT, "s(1, 2). s(X, Y) :- pair(X, Y), a(X), b(Y)."],
    &[BASE, MIRROR, DOUBLE, "s(1, 2)."],
];

/// Rules that are nearly those, but must not be taken for them, or can be only in part.
const NEAR_MISSES: [&[&str]; 9] = [
    &[BASE, MIRROR, LEFT],
    &[BASE, "s(X, Z) :- s(X, Y), e(Z, Y)."],
    &[BASE, "s(X, Z) :- s(X, Y), e(Y, Z), a(Y)."],
    &[BASE, "s(X, Z) :- s(X, Y), e(Y, Z), X != Y."],
    &[BASE, "s(X, Z) :- s(X, Y), e(Y, Z), 6 / (Z - 3) < 3."],
    &["s(X, Y) :- pair(X, Y).", RIGHT],
    &[BASE, "s(X, Y) :- s(Y, X), a(X).", DOUBLE],
    &[BASE, MIRROR, DOUBLE, "s(A, B) :- pair(X, A), pair(Y, B), s(X, Y)."],
    &[BASE, MIRROR, GUARDED, "s(A, B) :- pair(X, A), pair(Y, B), s(X, Y)."],
];

const READERS: &str = "both(X, Y) :- s(X, Y), s(Y, X). named(X, V) :- s(X, Y), w(Y, V). \
    spread(X) :- a(X). spread(Z) :- spread(X), s(X, Y), pair(Y, Z). \
    over(X, Y) :- pair(X, Y) ; both(X, Y). over(X, Z) :- over(X, Y), over(Y, Z).";

const GOALS: &str = "s(X, Y) | s(1, Y) | s(X, 1) | s(1, 2) | s(X, X) | s(X, _) | a(X), s(X, Y), b(Y) \
    | pair(X, Y), s(X, Y) | pair(X, Y), not s(X, Y) | node(X), not s(X, _) | a(X), not (s(X, Y), b(Y)) \
    | node(X), N = count : { s(X, _) } | node(Y), N = count : { s(X, Y), a(X) } | N = count : { s(_, _) } \
    | node(X), N = count : { s(X, Y), X != Y } | N = count : { s(X, Y), X != Y } | N = count : { s(X, X) } \
    | node(X), N = count : { named(X, _) } | node(X), N = count : { both(X, _) } \
    | N = count : { s(X, Y), s(Y, Z) } | node(X), N = count : { s(X, Y), Y < X } \
    | node(X), M = min Y : { s(X, Y) } | node(X), M = max Y : { s(X, Y), Y != X } \
    | node(X), M = max Y : { s(X, Y), Y < X } | node(X), M = min V : { s(X, Y), w(Y, V) } \
    | node(X), M = min Y : { both(X, Y) } | M = max Y : { s(_, Y) } \
    | node(X), T = sum V : { s(X, Y), w(Y, V) } | node(X), T = mean Y : { s(X, Y) } \
    | node(X), not (s(X, Y), Y < X) | node(X), not (s(X, Y), Y != X) | s(X, Y), s(Y, X) | both(1, Y) | named(X, V) \
    | spread(X) | over(X, Y) | node(X), past[0, 2ms] s(X, _) | always_past[0, 1ms] s(X, Y) | s(X, Y) at time(4) \
    | s(X, Y) from F to T | a(X), s(X, Y), Z = 6 / (Y - 2)";

/// A case with one closure. Half have time on their rows, and some a `null`. Some of an even seed have a
/// value of another type, which a store would refuse.
pub fn closure(seed: u64) -> Case {
    let (mut random, mut case) = (Rng::with_seed(seed), Case::large());
    let (nodes, is_timed, odd) = (random.u32(4..13), random.bool(), random.u8(..8));
    let when = |random: &mut Rng| match (random.u8(..6), random.u8(..8)) {
        (0..4, from) if is_timed => format!("from time({from}) to time({})", from + random.u8(1..9)),
        _ => String::new(),
    };
    let mut facts = String::new();
    for _ in 0..random.u32(nodes..2 * nodes) {
        let ([x, y], when) = ([0; 2].map(|_| random.u32(..nodes)), when(&mut random));
        facts += &format!("e({x}, {y}) {when}. t({}, {x}, {y}) {when}. ", random.u8(..4) / 3);
    }
    for node in 0..=nodes {
        let [x, y, value] = [nodes, nodes, 3].map(|most| random.u32(..=most));
        let kind = ["a", "b"][node as usize % 2];
        facts += &format!("node({node}). w({node}, {value}). {kind}({x}) {}. ", when(&mut random));
        facts += &format!("pair({x}, {y}) {}. ", when(&mut random));
    }
    facts += match odd {
        0 => "e(1, null). e(null, 2). ",
        1 | 2 if seed.is_multiple_of(2) => "e(1, odd). e(odd, 2). w(1, odd). ",
        _ => "",
    };
    let all = Vec::from_iter(CLOSURES.iter().chain(&NEAR_MISSES));
    let rules = all[(seed % all.len() as u64) as usize].join(" ");
    case.write(&format!("{facts} program main {{ {rules} {READERS} }}"));
    let goals = Vec::from_iter(GOALS.split('|'));
    for goal in random.choose_multiple(goals, 12) {
        case.ask(goal, [View::Ever, View::Ever, View::At(5), View::During(3, 8)][random.usize(..4)]);
    }
    case
}
