//! Random goals in Datalog, Cypher and SPARQL, on random clocks, whose answers must agree.

use fastrand::Rng;
use whilom::{Answer, Database, Interval, Options, Time, Value};

const VALUES: usize = 4;
const TRANSACTIONS: u64 = 5;
/// `near` is derived, and its rules change with the transactions. `paid` has a third column.
const LINKS: [&str; 4] = ["knows", "likes", "near", "paid"];
const NEAR: [&str; 3] = [
    "near(X, Y) :- knows(X, Y) ; likes(Y, X).",
    "near(X, Y) :- past[0, 400d] knows(X, Y), not likes(X, Y).",
    "near(X, Y) :- likes(X, Y) ; near(X, Z), knows(Z, Y).",
];

fn year(rng: &mut Rng) -> i32 {
    rng.i32(2020..2026)
}

fn random_store(rng: &mut Rng) -> Database {
    let database = Database::memory();
    for tx in 1..=TRANSACTIONS {
        let mut script =
            String::from("relation person(p). relation knows(a, b). relation likes(a, b). relation paid(a, b, sum). ");
        if tx % 2 == 1 {
            script += &format!("program graph {{ {} }} ", NEAR[rng.usize(0..NEAR.len())]);
        }
        for _ in 0..7 {
            let ([a, b], from) = ([0; 2].map(|_| rng.usize(0..VALUES)), year(rng));
            let facts = [
                format!("person(v{a})"),
                format!("knows(v{a}, v{b})"),
                format!("likes(v{a}, v{b})"),
                format!("paid(v{a}, v{b}, {tx})"),
            ];
            let verb = if tx > 1 && rng.u8(0..4) == 0 { "retract" } else { "assert" };
            script += &format!(
                "{verb} {} from {}-01-01 to {}-01-01. ",
                facts[rng.usize(0..4)],
                from - 2,
                from + rng.i32(1..4)
            );
        }
        database.execute(&script).unwrap();
    }
    database
}

/// One goal in each language, up to what it returns.
#[derive(Default)]
struct Goal {
    rules: String,
    literals: Vec<String>,
    cypher: String,
    sparql: String,
    variables: Vec<char>,
}

impl Goal {
    fn random(rng: &mut Rng) -> Self {
        let mut goal = Self::default();
        for step in 0..rng.usize(1..4) {
            let mut pick = |names: &[char]| names[rng.usize(0..names.len())];
            let (a, b) = (pick(if step == 0 { &['A'] } else { &goal.variables }), pick(&['A', 'B', 'C']));
            let (name, value) = (LINKS[rng.usize(0..LINKS.len())], rng.usize(0..VALUES));
            let link = |a: &str, b: &str| format!("{name}({a}, {b}{})", if name == "paid" { ", _" } else { "" });
            let (own, can_test) = (link(&a.to_string(), &b.to_string()), step > 0 && goal.variables.contains(&b));
            let form = rng.usize(
                0..if can_test {
                    9
                } else if step > 0 {
                    7
                } else {
                    5
                },
            );
            let (literal, cypher, sparql) = match form {
                0 => (own, format!("MATCH ({a})-[:{name}]->({b})"), format!("?{a} :{name} ?{b} .")),
                1 => (
                    format!("({own} ; {})", link(&b.to_string(), &a.to_string())),
                    format!("MATCH ({a})-[:{name}]-({b})"),
                    format!("?{a} :{name}|^:{name} ?{b} ."),
                ),
                2 => {
                    goal.rules += &format!("r{step}(X, Y) :- {} ; r{step}(X, Z), {}. ", link("X", "Y"), link("Z", "Y"));
                    (
                        format!("r{step}({a}, {b})"),
                        format!("MATCH ({a})-[:{name}*]->({b})"),
                        format!("?{a} :{name}+ ?{b} ."),
                    )
                }
                3 => (
                    format!("({own} ; knows({a}, {b}))"),
                    format!("MATCH ({a})-[:{name}|knows]->({b})"),
                    format!("?{a} :{name}|:knows ?{b} ."),
                ),
                4 => (
                    own.clone(),
                    format!(
                        "CALL whilom.goal('{own}') YIELD {}",
                        if a == b { a.to_string() } else { format!("{a}, {b}") }
                    ),
                    format!("SERVICE <urn:whilom:goal> {{ [] :text \"{own}\" }}"),
                ),
                5 => (format!("person({a})"), format!("MATCH ({a}:person)"), format!("?{a} a :person .")),
                6 => (
                    format!("{a} >= v{value}"),
                    format!("WITH * WHERE {a} >= 'v{value}'"),
                    format!("FILTER(?{a} >= \"v{value}\")"),
                ),
                7 => (
                    format!("not {own}"),
                    format!("WITH * WHERE NOT ({a})-[:{name}]->({b})"),
                    format!("FILTER NOT EXISTS {{ ?{a} :{name} ?{b} }}"),
                ),
                _ => (format!("{a} != {b}"), format!("WITH * WHERE {a} <> {b}"), format!("FILTER(?{a} != ?{b})")),
            };
            goal.literals.push(literal);
            goal.cypher += &(cypher + " ");
            goal.sparql += &(sparql + " ");
            for variable in [a, b].into_iter().take(if form < 5 { 2 } else { 1 }) {
                goal.variables.extend((!goal.variables.contains(&variable)).then_some(variable));
            }
        }
        goal
    }

    /// The distinct values of some variables, or for each value of the first, how many the last has.
    fn texts(&self, rng: &mut Rng) -> [String; 3] {
        let Self { rules, cypher, sparql, variables, .. } = self;
        let (body, last) = (self.literals.join(", "), variables[variables.len() - 1]);
        if rng.u8(0..3) == 0 {
            return [
                format!("{rules} out(A, count({last})) :- {body}. ?- out(A, N)."),
                format!("{cypher} RETURN A, count(DISTINCT {last}) AS N"),
                format!("SELECT ?A (COUNT(DISTINCT ?{last}) AS ?N) {{ {sparql} }} GROUP BY ?A"),
            ];
        }
        let shown = Vec::from_iter(variables[rng.usize(0..variables.len())..].iter().map(char::to_string));
        let columns = shown.join(", ");
        [
            format!("{rules} out({columns}) :- {body}. ?- out({columns})."),
            format!("{cypher} RETURN DISTINCT {columns}"),
            format!("SELECT DISTINCT ?{} {{ {sparql} }}", shown.join(" ?")),
        ]
    }
}

fn rows(answer: whilom::Result<Answer>, text: &str) -> Vec<(Vec<Value>, Vec<Interval>)> {
    let answer = answer.unwrap_or_else(|error| panic!("{text}: {error}"));
    let mut rows = Vec::from_iter(answer.rows().map(|row| (row.values(), row.intervals().to_vec())));
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows
}

#[test]
fn three_languages_give_one_answer_on_any_clocks() {
    let (mut with_rows, mut moved_by_clocks) = (0, 0);
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let database = random_store(&mut rng);
        for _ in 0..20 {
            let [datalog, cypher, sparql] = Goal::random(&mut rng).texts(&mut rng);
            let mut answers = Vec::new();
            for _ in 0..2 {
                let instant = Time::parse(&format!("{}-06-01", year(&mut rng))).unwrap();
                let mut options = Options::new().as_of(rng.u64(1..=TRANSACTIONS)).at(instant);
                options.rules_as_of = rng.bool().then(|| rng.u64(1..=TRANSACTIONS).into());
                let expected = rows(database.query_with(&datalog, &options), &datalog);
                assert_eq!(
                    rows(whilom_cypher::query(&database, &cypher, &options), &cypher),
                    expected,
                    "seed {seed}: {cypher}"
                );
                assert_eq!(
                    rows(whilom_sparql::query(&database, &sparql, &options), &sparql),
                    expected,
                    "seed {seed}: {sparql}"
                );
                answers.push(Vec::from_iter(expected.into_iter().map(|row| row.0)));
                // A SPARQL query is about one instant.
                let ever = options.ever();
                let expected = rows(database.query_with(&datalog, &ever), &datalog);
                assert_eq!(
                    rows(whilom_cypher::query(&database, &cypher, &ever), &cypher),
                    expected,
                    "seed {seed}, ever: {cypher}"
                );
            }
            with_rows += usize::from(!answers[0].is_empty());
            moved_by_clocks += usize::from(answers[0] != answers[1]);
        }
    }
    assert!(with_rows > 80 && moved_by_clocks > 80, "{with_rows} with rows, {moved_by_clocks} moved by the clocks");
}
