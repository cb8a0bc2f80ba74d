//! Random queries on random graphs, against `spareval`'s own plain evaluation of the same triples in memory.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use oxrdf::{Dataset, Term};
use oxrdfio::{RdfFormat, RdfParser};
use spareval::{QueryEvaluator, QueryResults};
use spargebra::SparqlParser;
use whilom::{Database, Options};
use whilom_import::rdf::term_of;

const PROLOGUE: &str = "PREFIX : <urn:whilom:> PREFIX e: <http://e/>\n";
const NODES: [&str; 4] = ["e:a", "e:b", "e:c", "e:d"];
const LITERALS: [&str; 5] = ["1", "2", "\"x\"", "\"x\"@en", "2.5"];
const LINKS: [&str; 4] = ["e:p", "e:q", ":link", ":back"];

fn pick<'a>(rng: &mut Rng, items: &[&'a str]) -> &'a str {
    items[rng.usize(..items.len())]
}

/// A store with imported triples and relations of its own, and the dataset that it should look like.
fn graph(rng: &mut Rng) -> (Database, Dataset) {
    let mut imported = String::from(PROLOGUE);
    for name in ["", "e:g", "e:h"] {
        // The library finds no path of no steps from a term that its graph lacks, so each graph has every node.
        imported += &format!("{name} {{ e:a e:all e:b. e:c e:all e:d. ");
        for _ in 0..rng.usize(2..9) {
            let object = if rng.u8(..4) == 0 { pick(rng, &LITERALS) } else { pick(rng, &NODES) };
            write!(imported, "{} {} {object}. ", pick(rng, &NODES), pick(rng, &LINKS[..2])).unwrap();
        }
        imported += "}\n";
    }
    let mut script = String::from(
        "relation link(source, target, weight). relation age(who, years: number?). relation name(who, text: string).
         relation person(who). program p { back(B, A) :- link(A, B, _). }",
    );
    let mut expected = imported.clone();
    for _ in 0..rng.usize(3..7) {
        let [a, b, c, d] = [(); 4].map(|()| pick(rng, &NODES));
        let iri = |node: &str| format!("[\"http://e/{}\"]", &node[2..]);
        let ([own_a, own_b, own_c, own_d], age, name) =
            ([a, b, c, d].map(iri), rng.u8(1..4), pick(rng, &["x", "xy", "z"]));
        write!(script, "link({own_a}, {own_b}, {age}). age({own_c}, {age}). age({own_d}, null). ").unwrap();
        write!(script, "name({own_d}, {name}). person({own_b}). ").unwrap();
        write!(expected, "{a} :link {b}. {b} :back {a}; a :person. {c} :age {age}. {d} :name '{name}'. ").unwrap();
    }
    let db = Database::memory();
    db.import_bytes(&[("g.trig", imported.as_bytes())], None, &Default::default(), &Options::new()).unwrap();
    db.execute(&script).unwrap();
    (db, RdfParser::from_format(RdfFormat::TriG).for_slice(&expected).map(Result::unwrap).collect())
}

struct Writer {
    rng: Rng,
    /// Whether the query has a `|`, whose repeated solutions the library drops.
    has_alternative: bool,
    /// Whether the pattern is inside `GRAPH` or `EXISTS`, where the library departs from the standard for some forms.
    is_plain: bool,
    binds: usize,
}

impl Writer {
    fn pick(&mut self, items: &[&'static str]) -> &'static str {
        pick(&mut self.rng, items)
    }

    fn node(&mut self) -> &'static str {
        if self.rng.u8(..6) == 0 { self.pick(&NODES) } else { self.pick(&["?a", "?b", "?c"]) }
    }

    fn path(&mut self, depth: usize) -> String {
        match if depth == 0 { 0 } else { self.rng.u8(..8) } {
            0 | 1 => self.pick(&LINKS).into(),
            2 => format!("^({})", self.path(depth - 1)),
            3 => format!("({}/{})", self.path(depth - 1), self.path(depth - 1)),
            4 => {
                self.has_alternative = true;
                format!("({}|{})", self.path(depth - 1), self.path(depth - 1))
            }
            5 => format!("!({}|e:all)", self.pick(&LINKS)),
            _ => format!("({}){}", self.path(depth - 1), self.pick(&["*", "+", "?"])),
        }
    }

    fn triple(&mut self) -> String {
        let subject = self.node();
        match self.rng.u8(..12) {
            0..4 => format!("{subject} {} {}.", self.pick(&LINKS), self.node()),
            4..7 => format!("{subject} {} {}.", self.path(3), self.node()),
            7 | 8 => format!("{subject} :age {}.", self.pick(&["?n", "?n", "?m", "2", "[]", "'x'"])),
            9 => format!("{subject} :name {}.", self.pick(&["?s", "?s", "?n"])),
            10 => format!("{subject} a {}.", self.pick(&[":person", "?c"])),
            _ => format!("{subject} ?p {}.", self.node()),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.rng.u8(..if depth == 0 { 5 } else { 9 }) {
            0 | 1 => {
                format!("?n {} {}", self.pick(&["<", ">=", "=", "!="]), self.pick(&["2", "?m", "1.5", "2.0", "?s"]))
            }
            2 => format!("?a {} {}", self.pick(&["=", "!="]), self.pick(&["?b", "e:a", "'x'", "1"])),
            3 => self.pick(&["STRSTARTS(?s, 'x')", "?s < 'y'", "?b IN (e:a, 'x')", "!sameTerm(?a, ?b)"]).into(),
            4 => self.pick(&["BOUND(?c)", "!BOUND(?n)", "isIRI(?b)"]).into(),
            5 => format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||"]), self.condition(depth - 1)),
            _ => format!("{} {}", self.pick(&["EXISTS", "NOT EXISTS"]), self.plain_group(depth - 1)),
        }
    }

    fn plain_group(&mut self, depth: usize) -> String {
        let was_plain = std::mem::replace(&mut self.is_plain, true);
        let group = self.group(depth);
        self.is_plain = was_plain;
        group
    }

    fn group(&mut self, depth: usize) -> String {
        let mut parts = vec![self.triple()];
        for _ in 0..self.rng.usize(..3) {
            parts.push(
                match self.rng.u8(..if depth == 0 {
                    3
                } else if self.is_plain {
                    6
                } else {
                    13
                }) {
                    0 | 1 => self.triple(),
                    2 | 3 => format!("FILTER({})", self.condition(depth)),
                    4 => format!("{} UNION {}", self.group(depth - 1), self.group(depth - 1)),
                    5 if self.is_plain => self.group(depth - 1),
                    5 | 6 => format!("OPTIONAL {}", self.group(depth - 1)),
                    7 => format!("MINUS {}", self.group(depth - 1)),
                    8 => format!("VALUES ?a {{ e:a {} }}", self.pick(&["e:b", "e:a", "UNDEF"])),
                    9 => format!("GRAPH {} {}", self.pick(&["?g", "?g", "e:g", "e:none"]), self.plain_group(depth - 1)),
                    10 => {
                        self.binds += 1;
                        format!("BIND({} AS ?bound{})", self.pick(&["?a", "?n + 1"]), self.binds)
                    }
                    _ => format!("{{ {} }}", self.select(depth - 1, "")),
                },
            );
        }
        format!("{{ {} }}", parts.join(" "))
    }

    fn select(&mut self, depth: usize, dataset: &str) -> String {
        let group = format!("{dataset} {}", self.group(depth));
        match self.rng.u8(..if self.has_alternative { 2 } else { 8 }) {
            0 => format!("SELECT DISTINCT ?a ?b {group}"),
            1 => format!("SELECT DISTINCT ?n {group} ORDER BY DESC(?n) LIMIT 2"),
            2 | 3 => format!("SELECT * {group}"),
            4 => format!("SELECT ?a {group}"),
            5 => format!("SELECT (COUNT(*) AS ?count) {group}"),
            6 => format!("SELECT ?a (COUNT(DISTINCT ?b) AS ?count) {group} GROUP BY ?a HAVING (COUNT(*) > 1)"),
            _ => format!(
                "SELECT ?b (SUM(?years) AS ?sum) (MAX(?years) AS ?most) {dataset} {{ ?a :age ?years; :link ?b }} GROUP BY ?b"
            ),
        }
    }
}

type Solution = BTreeMap<String, String>;

fn solution<'a>(terms: impl Iterator<Item = (&'a str, Option<Term>)>) -> Solution {
    terms.filter_map(|(name, term)| Some((name.into(), term?.to_string()))).collect()
}

fn expected(text: &str, dataset: &Dataset) -> Vec<Solution> {
    let (query, evaluator) =
        (SparqlParser::new().parse_query(text).unwrap(), QueryEvaluator::new().without_optimizations());
    let QueryResults::Solutions(all) = evaluator.prepare(&query).execute(dataset).unwrap() else { unreachable!() };
    all.map(|own| solution(own.unwrap().iter().map(|(name, term)| (name.as_str(), Some(term.clone()))))).collect()
}

#[test]
fn a_random_query_has_the_solutions_that_plain_evaluation_gives() {
    const FORMS: [&str; 10] = ["OPTIONAL", "MINUS", "UNION", "EXISTS", "GRAPH", "VALUES", "COUNT", "FROM", ")*", ")+"];
    let seeds = std::env::var("WHILOM_CASES").map_or(24, |count| count.parse().unwrap());
    let (mut with_rows, mut with_repeats) = ([0; FORMS.len()], 0);
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let (db, dataset) = graph(&mut rng);
        for _ in 0..40 {
            let mut writer = Writer { rng: rng.fork(), has_alternative: false, is_plain: false, binds: 0 };
            let from = if rng.u8(..8) == 0 { "FROM e:g FROM NAMED e:h" } else { "" };
            let text = format!("{PROLOGUE}{}", writer.select(2, from));
            let results = whilom_sparql::results(&db, &text, &Default::default(), &Options::new());
            let answer = results.unwrap_or_else(|error| panic!("seed {seed}: {text}\n{error}")).answer;
            let names = || answer.columns.iter().map(|name| &**name);
            let own = answer.rows().map(|row| solution(names().zip(row.cells().map(|cell| term_of(&cell)))));
            let [mut own, mut other] = [own.collect(), expected(&text, &dataset)];
            [&mut own, &mut other].into_iter().for_each(|solutions| solutions.sort());
            assert_eq!(own, other, "seed {seed}: {text}");
            with_repeats += usize::from(own.windows(2).any(|pair| pair[0] == pair[1]));
            (0..FORMS.len()).for_each(|at| with_rows[at] += usize::from(text.contains(FORMS[at]) && !own.is_empty()));
        }
    }
    assert!(with_rows.iter().all(|&count| count >= 5) && with_repeats >= 20, "{with_rows:?}, {with_repeats}");
}
