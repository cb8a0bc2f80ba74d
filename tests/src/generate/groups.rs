//! Rules with aggregates in their heads: over random bodies, and in recursions over random graphs.

use fastrand::Rng;
use whilom::Database;

use crate::oracle::parse;
use crate::oracle::syntax::{Item, Rule, Var};
use crate::{Case, View};

/// The same case, in which each goal has become the body of a rule that aggregates.
pub fn grouped(mut case: Case, seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    for (number, (goal, view)) in std::mem::take(&mut case.goals).into_iter().enumerate() {
        let mut columns = Vec::from_iter(goal.columns().into_iter().map(Var::name));
        random.shuffle(&mut columns);
        let keys = columns.split_off(columns.len() - random.usize(..=columns.len().saturating_sub(1).min(2)));
        let aggregate = |random: &mut Rng| match (random.choice(&columns), random.usize(..AGGREGATES.len())) {
            (Some(value), at) => AGGREGATES[at].replace('V', value),
            (None, _) => "count()".to_owned(),
        };
        let mut arguments = Vec::from_iter((0..[1, 1, 2, 3][random.usize(..4)]).map(|_| aggregate(&mut random)));
        arguments.extend(keys);
        random.shuffle(&mut arguments);
        let operator = if random.u8(..8) == 0 { "always_future[0, 2ms]" } else { "" };
        let rule = Rule { body: goal, ..parse::rule(&format!("{operator} g{number}({}).", arguments.join(", "))) };
        case.local.extend(vec![Item::Rule(rule); [1, 1, 1, 2][random.usize(..4)]]);
        let mut asked = Vec::from_iter((0..arguments.len()).map(|column| format!("C{column}")));
        case.ask(&format!("g{number}({})", asked.join(", ")), view);
        asked[random.usize(..arguments.len())] = random.u8(..3).to_string();
        case.ask(&format!("g{number}({})", asked.join(", ")), view);
    }
    case
}

const AGGREGATES: [&str; 11] = [
    "count()",
    "count()",
    "count(V)",
    "sum(V)",
    "min(V)",
    "max(V)",
    "mean(V)",
    "median(V)",
    "collect(V)",
    "count() * 2 + 1",
    "[count(V), max(V)]",
];

/// Each concludes `t(Key, Value)`. The links `e` have cycles. The links `d` have none at any one instant, though they do
/// over all time. Both end in a weight, which is never negative. `w` gives nodes a value, which may be `null`.
pub const GROUPINGS: [&str; 33] = [
    "t(0, min(0)). t(Y, min(D + W)) :- t(X, D), e(X, Y, W).",
    "t(X, min(X)) :- m(X). t(Y, min(C)) :- t(X, C), (e(X, Y, _) ; e(Y, X, _)).",
    "t(X, sum(N)) :- w(X, N). t(Y, sum(N * W)) :- t(X, N), d(X, Y, W).",
    "t(X, count()) :- e(X, _, _).",
    "t(X, min([0, [X]])) :- m(X). t(Y, min([D + W, concat(P, [Y])])) :- t(X, [D, P]), e(X, Y, W).",
    "t(X, max(V)) :- w(X, V). t(Y, max(min(V, W))) :- t(X, V), e(X, Y, W).",
    "t(X, count()) :- m(X). t(Y, count()) :- t(X, _), d(X, Y, _).",
    "t(X, sum(W)) :- e(X, _, W). t(X, sum(V)) :- w(X, V). t(1, sum(2)). t(1, sum(2)).",
    "t(X, max(0)) :- m(X). t(Y, max(D + W)) :- t(X, D), d(X, Y, W).",
    "p(X, Y, min(W)) :- e(X, Y, W). p(X, Z, min(A + B)) :- p(X, Y, A), p(Y, Z, B). t(X, sum(D)) :- p(X, _, D).",
    "t(X, sum(V)) :- w(X, V). s(Y, N * 2) :- t(X, N), d(X, Y, _), N > 0. t(Y, sum(N)) :- s(Y, N).",
    "t(X, [count(V), sum(V), min(V)]) :- e(X, Y, _), w(Y, V).",
    "t(X, min(0)) :- m(X). t(Y, min(A + W)) :- t(X, T), e(X, Y, W), A = max(T, 2 * W), A < 9.",
    "t(X, min(V)) :- w(X, V). near(X) :- t(X, V), V < 3. t(Y, min(W)) :- near(X), e(X, Y, W).",
    "p(X, sum(1), max(X)) :- m(X). p(Y, sum(N), max(H + W)) :- p(X, N, H), d(X, Y, W). t(X, N + H) :- p(X, N, H).",
    "t(X, mean(V)) :- e(X, Y, _), w(Y, V).",
    "t(X, min(0)) :- m(X). t(Y, min(D + W)) :- past[1ms, 2ms] t(X, D), e(X, Y, W), D < 6.",
    "p(X, Y, min(W)) :- e(X, Y, W). p(X, Z, min(D + W)) :- p(X, Y, D), e(Y, Z, W). t(Y, D) :- p(1, Y, D).",
    "t(X, sum(1)) :- m(X). t(Z, sum(A * B)) :- t(X, A), t(Y, B), d(X, Z, _), d(Y, Z, _), X < Y.",
    "t(V, count(X)) :- w(X, V).",
    "t(X, max(1)) :- m(X). t(Y, max(P * F)) :- t(X, P), e(X, Y, W), F = (W + 1) / 5.",
    "t(X, min(0)) :- m(X). u(Y, min(D + W)) :- t(X, D), e(X, Y, W). t(Y, min(D + 1)) :- u(X, D), e(X, Y, _).",
    "u(X, sum(V)) :- w(X, V). u(Y, sum(N)) :- t(X, N), d(X, Y, _). t(X, sum(N + 1)) :- u(X, N).",
    "r(X, Y) :- e(X, Y, _). r(X, Z) :- r(X, Y), e(Y, Z, _). t(X, count()) :- r(X, _).",
    "t(X, min(V)) :- w(X, V). t(Y, min(D + W)) from time(2) to time(8) :- t(X, D), e(X, Y, W), not m(Y).",
    "t(X, min(0)) :- m(X). u(Y, max(-D - W)) :- t(X, D), e(X, Y, W). t(Y, min(-N)) :- u(Y, N).",
    "p(K, X, sum(1)) :- m(K), X = K. p(K, Y, sum(N * W)) :- p(K, X, N), d(X, Y, W). t(Y, max(N)) :- p(_, Y, N).",
    "s(X, sum(W)) :- e(X, _, W). t(S, count()) :- s(_, S).",
    "t(X, max(V)) :- w(X, V). t(X, max(V)) :- ever t(Y, V), d(X, Y, _).",
    "t(X mod 2, sum(V) / count()) :- w(X, V), past[0, 2ms] e(X, _, _).",
    "t(X, min([0, []])) :- m(X). t(Y, min([D + W + 1, concat(P, [W mod 2])])) :- t(X, [D, P]), e(X, Y, W).",
    "t(X, 2 * X - sum(W)) :- e(X, _, W). t(K, 2 * K - sum(V)) :- w(K, V).",
    "t(X, min(0)) :- m(X). u(Y, min(D + W)) :- t(X, D), e(X, Y, W). t(Y, min(D)) :- u(Y, D).",
];

const GOALS: &str = "t(X, V) | t(X, V) | t(1, V) | t(3, V) | t(X, 2) | t(2, 1) | m(X), t(X, V) | m(X), not t(X, _) \
    | e(1, Y, _), t(Y, V) | N = count : { t(_, _) } | t(X, V) at time(4) | t(X, V) from A to B | past[0, 2ms] t(2, V)";

/// A recursion through `min` or `max` that is put together at random, and need not be monotone.
fn doubtful(random: &mut Rng) -> String {
    let mut pick = |choices: &'static str| random.choice(Vec::from_iter(choices.split('|'))).unwrap_or_default();
    let (function, key) = (pick("min|max"), pick("Y|Y|Y|Y|Y|D mod 3"));
    let value = pick(
        "D|D + W|D - W|W - D|-D|D * W|D * 2|D * -1|D div 2|min(D, W)|max(D, W)|abs(D)|D mod 3|W|min(D + W, 5)|max(D - W, -3)\
         |W - (1 - D)|D * D|D + D|D - D|floor(D / 2) + W|coalesce(D, 1)|max(min(D, 4), W) + 1",
    );
    let test = pick(
        "m(X)|X != Y|X != Y|D < 6|D > -4|D <= W|D >= W|D = 2|D != 2|not D > 5|not D < 1|m(D)|not m(D)|(D < 3 ; m(Y))\
         |(D > 1 ; W > 2)|t(Y, E), E < D|t(Y, E), E + D < 7|E = D + 1, E < 6|w(Y, D)|between(0, 4, D)",
    );
    let links = pick("e|e|d");
    format!("t(X, {function}(V)) :- w(X, V). t({key}, {function}({value})) :- t(X, D), {links}(X, Y, W), {test}.")
}

/// One fact, and when it holds. The links `d` lead up before instant 6, and down from then on.
fn fact(random: &mut Rng, nodes: u8, is_timed: bool) -> String {
    let ([x, y], weight, from) = ([0; 2].map(|_| random.u8(..nodes)), random.u8(..4), random.u8(..10));
    let span = format!("from time({from}) to time({})", from + random.u8(1..9));
    let when = if is_timed && random.u8(..3) > 0 { &span } else { "" };
    match random.u8(..12) {
        0..4 => format!("e({x}, {y}, {weight}) {when}"),
        4..8 if !is_timed => format!("d({}, {}, {weight})", x.min(y), x.max(y) + 1),
        4..8 if x < y => format!("d({x}, {y}, {weight}) from time({}) to time(6)", from / 2),
        4..8 => format!("d({}, {y}, {weight}) from time(6) to time({})", x + 1, 7 + from),
        8 | 9 => format!("m({x}) {when}"),
        10 if weight == 0 => format!("w({x}, null) {when}"),
        _ => format!("w({x}, {weight}) {when}"),
    }
}

const RELATIONS: &str = "relation e(a, b, c). relation d(a, b, c). relation m(a). relation w(a, b).";

fn on_graph(random: &mut Rng, rules: &str, commits: usize) -> Case {
    let (mut case, nodes, is_timed) = (Case::large(), random.u8(4..9), random.u8(..3) > 0);
    let mut facts = Vec::from_iter((0..5 * nodes).map(|_| fact(random, nodes, is_timed)));
    let duties = match commits {
        0 => "",
        _ => {
            ["materialize t.", "materialize t.", "constraint c warn :- m(X), not t(X, _).", "constraint c :- t(9, _)."]
                [random.usize(..4)]
        }
    };
    case.write(&format!("{RELATIONS} {}. program main {{ {rules} {duties} }}", facts.join(". ")));
    for _ in 0..commits {
        let write = |_| match random.bool() {
            true => format!("retract {}.", facts[random.usize(..facts.len())]),
            false => format!("{}.", facts.push_mut(fact(random, nodes, is_timed))),
        };
        case.write(&Vec::from_iter((0..2).map(write)).join(" "));
    }
    for goal in random.choose_multiple(GOALS.split('|'), if commits == 0 { 7 } else { 2 }) {
        case.ask(goal, [View::Ever, View::Ever, View::At(5), View::During(3, 8)][random.usize(..4)]);
    }
    if commits == 0 { case } else { case.following_changes() }
}

/// One of the [`GROUPINGS`] over a graph, which then changes in some `commits`.
pub fn grouping(seed: u64, commits: usize) -> Case {
    on_graph(&mut Rng::with_seed(seed), GROUPINGS[(seed % GROUPINGS.len() as u64) as usize], commits)
}

/// A random recursion that whilom takes to be monotone, and how many it refused before that one.
pub fn accepted_recursion(seed: u64) -> (Case, usize) {
    let (mut random, mut refused) = (Rng::with_seed(seed), 0);
    loop {
        let rules = doubtful(&mut random);
        match Database::memory().define("main", &format!("{RELATIONS} {rules}")) {
            Ok(_) => return (on_graph(&mut random, &rules, 0), refused),
            Err(error) => assert_eq!(error.code, whilom::ErrorCode::Unstratified, "{rules}: {error}"),
        }
        refused += 1;
    }
}
