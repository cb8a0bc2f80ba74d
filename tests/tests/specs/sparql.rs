//! The scenarios of `specs/sparql`.

use std::path::Path;
use std::time::Duration;

use oxrdf::Dataset;
use oxrdf::dataset::CanonicalizationAlgorithm;
use oxrdfio::{RdfFormat, RdfParser, RdfSerializer};
use whilom::{AsOf, Cancel, Database, ErrorCode, ImportOptions, Options, Report, Result};
use whilom_sparql::Format;

use super::coded::Test;
use super::session::time;

/// Each scenario's capability, name and test.
pub const SCENARIOS: &[(&str, &str, Test)] = &[
    ("sparql", "Each relation is a class or a predicate", mapping),
    ("sparql", "Solutions are a bag", bags),
    ("sparql", "A query's text stays text", text_stays_text),
    ("sparql", "Options choose the clocks and fix variables", options),
    ("sparql", "A group is read on other clocks", other_clocks),
    ("sparql", "A goal binds its variables", goals),
    ("sparql", "What would write or load is refused", refusals),
    ("sparql", "Deep and long queries are refused", depth),
    ("sparql", "Work outside the engine is stopped", stopping),
    ("sparql", "Literals of mixed kinds have an order", mixed_order),
    ("sparql", "A graph comes back as it went in", round_trip),
    ("sparql", "Blank nodes belong to their file", blank_nodes),
    ("sparql", "A broken file is refused at its line", broken_files),
    ("sparql", "Rules extend an imported graph", inference),
];

const STAFF: &str = "
    relation age(who: string, years: number?).
    person(alice). person(bob). age(alice, 41). age(bob, null).
    job(alice, acme) from 2020-01-01 to 2022-06-01. job(alice, globex) from 2022-06-01. job(bob, globex) from 2021-01-01.
    paid(alice, bob, 5). paid(alice, bob, 7). manager(alice, bob). manager(bob, cy).
    program org { reports(P, B) :- manager(P, B). reports(P, B) :- reports(P, M), manager(M, B). }";

/// The rows in their order, without the quotes of strings.
fn listed(db: &Database, text: &str, options: &Options) -> Result<Vec<String>> {
    let answer = whilom_sparql::query(db, text, options)?;
    let row = |row: whilom::Row| Vec::from_iter(row.cells().map(|cell| cell.to_string().replace('"', ""))).join(" ");
    Ok(answer.rows().map(row).collect())
}

fn rows_with(db: &Database, text: &str, options: &Options) -> Result<String> {
    let mut rows = listed(db, text, options)?;
    rows.sort();
    Ok(rows.join("; "))
}

fn rows(db: &Database, text: &str) -> Result<String> {
    rows_with(db, text, &Options::new())
}

fn import(db: &Database, name: &str, text: impl AsRef<[u8]>) -> Result<Report> {
    db.import_bytes(&[(name, text.as_ref())], None, &ImportOptions::default(), &Options::new())
}

fn mapping(db: &Database, _: &Path) -> Result<()> {
    db.execute(STAFF)?;
    for (text, expected) in [
        (r#"SELECT ?c WHERE { "alice" :job ?c }"#, "globex"),
        ("SELECT * { ?p a :person OPTIONAL { ?p :age ?n } }", "alice 41; bob null"),
        ("SELECT * { ?a :paid ?b }", "alice bob"),
        ("SELECT (COUNT(*) AS ?n) { ?a :paid ?b }", "1"),
        ("SELECT ?b { 'alice' :reports ?b }", "bob; cy"),
        ("SELECT ?p { ?p :job ?c FILTER(?p = 'bob' && isLiteral(?p)) }", "bob"),
        ("SELECT ?p { 'bob' ?p 'globex' }", "[urn:whilom:job]"),
        ("SELECT ?class { 'bob' a ?class }", "[urn:whilom:person]"),
        ("SELECT (COUNT(*) AS ?n) { ?p :age '41' }", "0"),
        ("SELECT * { ?p :age ?n . ?n :age ?m }", ""),
        ("CONSTRUCT { ?b :leads ?p } { ?p :manager ?b; :age 41 }", "bob [urn:whilom:leads] alice"),
    ] {
        assert_eq!(rows(db, text)?, expected, "{text}");
    }
    db.execute("born(alice, 1990-01-01). born(bob, 2000-01-01).")?;
    for group in ["?p :born ?day", "?p :born ?day OPTIONAL { ?p :age ?n }"] {
        assert_eq!(rows(db, &format!("SELECT ?p {{ {group} FILTER(?day < '2000-01-01'^^xsd:date) }}"))?, "alice");
    }
    let unquoted = whilom_sparql::query(db, "ASK { :alice :job ?c }", &Options::new())?;
    assert!(unquoted.warnings[0].message.contains(r#"write "alice""#));
    let misspelt = whilom_sparql::query(db, "ASK { ?p :jobs ?c }", &Options::new())?;
    assert!(misspelt.is_empty() && misspelt.warnings[0].message.contains("`:jobs` names no relation"));
    Ok(())
}

fn bags(db: &Database, _: &Path) -> Result<()> {
    db.execute(STAFF)?;
    for (text, expected) in [
        ("SELECT ?c { ?p :job ?c }", "globex; globex"),
        ("SELECT DISTINCT ?c { [] :job ?c }", "globex"),
        ("SELECT ?b { { 'alice' :paid ?b } UNION { 'alice' :manager ?b } }", "bob; bob"),
        ("SELECT ?b { 'alice' :paid|:manager ?b }", "bob; bob"),
        ("SELECT ?b { 'alice' (:job/^:job/:job)|:paid ?b }", "bob; globex; globex"),
        ("SELECT ?b { 'alice' (:paid|:manager)* ?b }", "alice; bob; cy"),
        ("SELECT ?b { 'nobody' :manager? ?b }", "nobody"),
        ("SELECT (AVG(?n) AS ?mean) { VALUES ?n { 1 1 4 } }", "2"),
    ] {
        assert_eq!(rows(db, text)?, expected, "{text}");
    }
    Ok(())
}

fn text_stays_text(db: &Database, _: &Path) -> Result<()> {
    db.execute(r#"member(ann, "x\"), secret(Y"). secret(s). sparql_part_1(a, b). team(ann, red). team(bo, blue)."#)?;
    assert_eq!(rows(db, r#"SELECT ?p { ?p :member 'x"), secret(Y' }"#)?, "ann");
    assert_eq!(rows(db, "SELECT ?p ?t { ?p :member [] OPTIONAL { ?p :team ?t } }")?, "ann red");
    assert_eq!(rows(db, "SELECT ?b { 'a' :sparql_part_1+ ?b }")?, "b");
    Ok(())
}

fn options(db: &Database, _: &Path) -> Result<()> {
    db.execute(STAFF)?;
    db.execute("retract manager(bob, cy). program org { reports(P, B) :- manager(B, P). }")?;
    let (jobs, bosses) = ("SELECT * { ?p :job ?c }", "SELECT * { ?p :reports ?b }");
    assert_eq!(rows_with(db, jobs, &Options::new().at(time("2020-06-01")))?, "alice acme");
    assert_eq!(rows_with(db, bosses, &Options::new().as_of(1))?, "alice bob; alice cy; bob cy");
    assert_eq!(rows_with(db, bosses, &Options::new().as_of(1).rules_as_of(AsOf::Latest))?, "bob alice; cy bob");
    let bob = Options::new().param("p", "bob");
    assert_eq!(rows_with(db, "SELECT $p ?c ?n { $p :job ?c BIND(STRLEN($p) AS ?n) }", &bob)?, "bob globex 3");
    for right in ["?p a :person", "{ ?p a :person } UNION { ?p a :person }"] {
        assert_eq!(rows_with(db, &format!("SELECT * {{ ?p :job ?c MINUS {{ {right} }} }}"), &bob)?, "");
    }
    assert_eq!(rows_with(db, "SELECT ?p ?n { OPTIONAL { ?p :age ?n } }", &bob)?, "bob null");
    assert_eq!(rows_with(db, "SELECT * { SERVICE :goal { [] :text 'job(?p, C)' } }", &bob)?, "bob globex");
    // One text is asked again with other values, and after the relations have changed.
    let relation = |name: &str| whilom::Value::list([format!("urn:whilom:{name}").into()]);
    let about = |who: whilom::Value, name| {
        rows_with(db, "SELECT ?v { $s $p ?v }", &Options::new().param("s", who).param("p", relation(name)?))
    };
    assert_eq!([about("alice".into(), "age")?, about("bob".into(), "age")?, about(1.into(), "age")?], ["41", "", ""]);
    assert_eq!([about("bob".into(), "job")?, about("bob".into(), "pet")?], ["globex", ""]);
    db.execute("pet(bob, rex).")?;
    assert_eq!(about("bob".into(), "pet")?, "rex");
    assert_eq!(rows(db, "SELECT (NOW() AS ?now) {}")?, "2025-01-01");
    for text in [jobs, "SELECT * { ?p :job ?c FILTER(STRLEN(?p) > 1) } ORDER BY ?p"] {
        let page = whilom_sparql::query(db, text, &Options::new().limit(1))?;
        assert_eq!((page.len(), page.tuples, page.cut), (1, 2, true));
    }
    assert_eq!(rows_with(db, jobs, &Options::new().ever()).unwrap_err().code, ErrorCode::Input);
    Ok(())
}

fn other_clocks(db: &Database, _: &Path) -> Result<()> {
    db.execute(STAFF)?;
    db.execute("retract manager(alice, bob). manager(alice, di).")?;
    let changed =
        "SELECT * { ?p :manager ?new SERVICE <urn:whilom:as-of:1> { ?p :manager ?old } FILTER(?new != ?old) }";
    assert_eq!(rows(db, changed)?, "alice di bob");
    let moved = "SELECT * { SERVICE <urn:whilom:at:2020-06-01> { ?p :job ?then } ?p :job ?now }";
    assert_eq!(rows(db, moved)?, "alice acme globex");
    let both =
        "SELECT * { SERVICE <urn:whilom:as-of:1> { SERVICE <urn:whilom:at:2020-06-01> { ?p :job ?c; :manager ?b } } }";
    assert_eq!(rows(db, both)?, "alice acme bob");
    Ok(())
}

fn goals(db: &Database, _: &Path) -> Result<()> {
    db.execute(STAFF)?;
    let goal = |text: &str| format!("SERVICE <urn:whilom:goal> {{ [] :text '{text}' }}");
    assert_eq!(rows(db, &format!("SELECT * {{ {} ?B :job ?c }}", goal("reports(P, B)")))?, "alice bob globex");
    let computed =
        format!("SELECT ?P ?Sum {{ {} }}", goal("total(P, sum(N)) :- paid(P, _, N). total(P, T), Sum = T * $k"));
    assert_eq!(rows_with(db, &computed, &Options::new().param("k", 2))?, "alice 24");
    assert_eq!(rows(db, &format!("SELECT ?C {{ {} }}", goal("job(alice, C)")))?, "globex");
    let over_time = format!("SELECT ?C ?valid_from ?valid_to {{ {} }}", goal("job(alice, C)"));
    assert_eq!(rows(db, &over_time)?, "acme 2020-01-01 2022-06-01; globex 2022-06-01 null");
    let built = format!("CONSTRUCT {{ ?P :years ?N }} {{ {} }}", goal("age(P, N)"));
    assert_eq!(rows(db, &built)?, "alice [urn:whilom:years] 41");
    assert_eq!(rows(db, &format!("ASK {{ {} }}", goal("jb(P)"))).unwrap_err().code, ErrorCode::UnknownRelation);
    Ok(())
}

fn refusals(db: &Database, _: &Path) -> Result<()> {
    for (text, code, place) in [
        ("PREFIX e: <e:> insert DATA { e:a e:b e:c }", ErrorCode::Syntax, "insert"),
        ("DROP ALL", ErrorCode::Syntax, "DROP"),
        ("ASK { SERVICE SILENT <urn:example:remote> { ?s ?p ?o } }", ErrorCode::Input, "<urn:example:remote>"),
        ("ASK { FILTER(false && EXISTS { SERVICE ?name { } }) }", ErrorCode::Input, "SERVICE"),
        ("ASK { SERVICE <urn:whilom:at:soon> { } }", ErrorCode::Input, "<urn:whilom:at:soon>"),
        ("ASK { SERVICE <urn:whilom:goal> { ?s ?p ?o } }", ErrorCode::Input, "<urn:whilom:goal>"),
        ("ASK FROM <urn:example:data> { }", ErrorCode::Input, "<urn:example:data>"),
        ("SELECT * {\n ?s foaf:name ?o }", ErrorCode::Syntax, "foaf:name"),
        ("SELECT ?x WHERE { ?x ?y } LIMIT 1", ErrorCode::Syntax, "}"),
        ("SELECT * { ?x ?y ?z FILTER(?x<1.5 && ?y >) } ORDER BY ?x", ErrorCode::Syntax, ")"),
        ("SELECT * { ?x ?y 'é'@fr } LIMT 3", ErrorCode::Syntax, "LIMT"),
        ("SELECT * { ?x ?y ?z ", ErrorCode::Syntax, ""),
        ("ASK { FILTER(<urn:example:f>(1)) }", ErrorCode::Input, "<urn:example:f>"),
    ] {
        let error = rows(db, text).unwrap_err();
        assert_eq!((error.code, error.place.as_ref().map(|own| own.text())), (code, Some(place)), "{error}");
    }
    Ok(())
}

fn depth(db: &Database, _: &Path) -> Result<()> {
    db.execute("e(a, a).")?;
    let shapes = [
        ("ASK ", "{", "", "}", ""),
        ("ASK { FILTER", "(", "1", ")", "}"),
        ("ASK { FILTER(0<", "(", "1", ")", "&&2>1) }"),
        ("ASK { FILTER(", "1+", "1", "", ") }"),
        ("ASK { FILTER(", "?x||", "1", "", ") }"),
        ("ASK { ", "{ ?s :e ?o } UNION ", "{}", "", "}"),
        ("ASK { ?s :e ?o ", "MINUS { ?x :e 1 } ", "", "", "}"),
        ("ASK { ?s ", ":e|", ":e", "", " ?o }"),
        ("ASK { ?s ", "(", ":e", ")", " ?o }"),
    ];
    let ask = |(start, open, middle, close, end): (&str, &str, &str, &str, &str), count: usize| {
        let text = format!("{start}{}{middle}{}{end}", open.repeat(count), close.repeat(count));
        let small = std::thread::Builder::new().stack_size(256 << 10);
        std::thread::scope(|scope| {
            small.spawn_scoped(scope, || listed(db, &text, &Options::new())).unwrap().join().unwrap()
        })
    };
    for shape in shapes {
        assert_eq!(ask(shape, 250)?.len(), 1, "{shape:?}");
        assert_eq!(ask(shape, 100_000).unwrap_err().code, ErrorCode::Limit, "{shape:?}");
    }
    for start in ["ASK { FILTERxsd:boolean(1<", "ASK { ?s ?p 1FILTER(1<", "ASK { ?s ?p :.FILTER(1<"] {
        assert_eq!(ask((start, "(", "1", ")", ") }"), 20_000).unwrap_err().code, ErrorCode::Limit, "{start}");
    }
    assert_eq!(ask(("ASK { ", "<<", "", "", ""), 20_000).unwrap_err().code, ErrorCode::Limit);
    // Each level of these doubles the time that the libraries take.
    for shape in [("ASK { FILTER(", "!(", "1", ")", ") }"), ("ASK { ", "OPTIONAL { ", "", "}", "}")] {
        assert_eq!(ask(shape, 4)?.len(), 1);
        assert_eq!(ask(shape, 40).unwrap_err().code, ErrorCode::Limit);
    }
    assert_eq!(ask(("ASK { ?s :e ?o ", ". ?s :e ?o", "", "", "}"), 1000).unwrap_err().code, ErrorCode::Limit);
    assert_eq!(ask(("ASK { VALUES (?a ?b) {", "(-1 '((')", "", "", "} }"), 2000)?.len(), 1);
    Ok(())
}

fn stopping(db: &Database, _: &Path) -> Result<()> {
    db.execute("assert n(X) :- between(1, 300, X).")?;
    let product = String::from_iter((0..5).map(|at| format!("{{ SELECT ?v{at} {{ ?v{at} a :n }} }}")));
    let endless = format!("ASK {{ FILTER NOT EXISTS {{ {product} FILTER(?v0 + ?v1 + ?v2 + ?v3 + ?v4 < 0) }} }}");
    let failure = |text: &str, options: Options| rows_with(db, text, &options).unwrap_err();
    assert!(failure(&endless, Options::new().timeout(Duration::from_millis(200))).message.contains("deadline"));
    let doubling = String::from_iter((0..40).map(|at| format!("BIND(CONCAT(?s{at}, ?s{at}) AS ?s{})", at + 1)));
    let squaring = format!("ASK {{ BIND('{}' AS ?s) FILTER(REPLACE(?s, '.', ?s)) }}", "a".repeat(10_000));
    for text in [format!("SELECT * {{ {product} }}"), format!("ASK {{ BIND('a' AS ?s0) {doubling} }}"), squaring] {
        assert!(failure(&text, Options::new().memory(2 << 20)).message.contains("memory"), "{text}");
    }
    let cancel = Cancel::default();
    let stop = cancel.clone();
    let when_busy = move || {
        if stop.rows_handled() > 20_000 {
            stop.cancel()
        }
    };
    let error = whilom_core::with_heartbeat(when_busy, || failure(&endless, Options::new().cancel(&cancel)));
    assert_eq!(error.code, ErrorCode::Cancelled);
    Ok(())
}

fn mixed_order(db: &Database, _: &Path) -> Result<()> {
    let values = String::from_iter((0..60).map(|at| format!("{0} '{0}' ", at * 37 % 60)));
    let (numbers, mut strings) = (Vec::from_iter((0..60).map(|at| at.to_string())), Vec::new());
    strings.clone_from(&numbers);
    strings.sort();
    let text = format!("SELECT ?v {{ VALUES ?v {{ {values} }} }} ORDER BY ?v");
    assert_eq!(listed(db, &text, &Options::new())?, [numbers, strings].concat());
    Ok(())
}

const TERMS: &str = r#"
    @prefix e: <http://e/>. @prefix xsd: <http://www.w3.org/2001/XMLSchema#>.
    e:a e:p e:b, "http://e/b", "<http://e/b>", "", "chat"@fr, "chat"@en-GB, "chat", "a\n\"é\"", "1", 1, 01, +1, 1.0, 1.5, 1.50,
        1e0, true, "1"^^xsd:boolean, "1"^^xsd:int, "one"^^xsd:integer, "x"^^e:type, "2024-03-01"^^xsd:date,
        "2024-03-01T00:00:00Z"^^xsd:dateTime, "2024-03-01T01:00:00+01:00"^^xsd:dateTime,
        1234567890123456789012345678901234567890123456789, ( 1 [ e:q _:shared ] ).
    _:shared e:q _:shared.
    e:g { e:a e:p _:shared, 2 }"#;

fn round_trip(_: &Database, _: &Path) -> Result<()> {
    let parse =
        |format, text: &[u8]| Dataset::from_iter(RdfParser::from_format(format).for_slice(text).map(Result::unwrap));
    let canonical = |graph: oxrdf::dataset::GraphView| {
        let mut graph = oxrdf::Graph::from_iter(graph.iter());
        graph.canonicalize(CanonicalizationAlgorithm::Unstable);
        graph
    };
    let (original, name) = (parse(RdfFormat::TriG, TERMS.as_bytes()), oxrdf::NamedNodeRef::new_unchecked("http://e/g"));
    for format in [RdfFormat::Turtle, RdfFormat::NTriples, RdfFormat::NQuads, RdfFormat::TriG, RdfFormat::RdfXml] {
        let (db, mut file) = (Database::memory(), RdfSerializer::from_format(format).for_writer(Vec::new()));
        let quads = original.iter().filter(|quad| format.supports_datasets() || quad.graph_name.is_default_graph());
        quads.for_each(|quad| file.serialize_quad(quad).unwrap());
        import(&db, &format!("terms.{}", format.file_extension()), file.finish().unwrap())?;
        let named = format.supports_datasets().then_some(("GRAPH <http://e/g>", name.into()));
        for (graph, name) in [("", oxrdf::GraphNameRef::DefaultGraph)].into_iter().chain(named) {
            let (text, mut out) = (format!("CONSTRUCT {{ ?s ?p ?o }} {{ {graph} {{ ?s ?p ?o }} }}"), Vec::new());
            let written = if format == RdfFormat::RdfXml {
                (Format::RdfXml, format)
            } else {
                (Format::Turtle, RdfFormat::Turtle)
            };
            whilom_sparql::results(&db, &text, &Default::default(), &Options::new())?
                .write(written.0, &mut out)
                .unwrap();
            let built = parse(written.1, &out);
            assert_eq!(
                canonical(built.graph(oxrdf::GraphNameRef::DefaultGraph)),
                canonical(original.graph(name)),
                "{format}"
            );
        }
    }
    Ok(())
}

fn blank_nodes(db: &Database, _: &Path) -> Result<()> {
    let text = "_:x <e:p> _:y .\n_:y <e:p> \"end\" .\n";
    assert_eq!(
        [import(db, "a.nt", text)?, import(db, "b.nt", text)?, import(db, "a.nt", text)?].map(|own| own.asserted),
        [2, 2, 0]
    );
    assert_eq!(rows(db, "SELECT (COUNT(DISTINCT ?x) AS ?n) { ?x <e:p>/<e:p> 'end' FILTER(isBlank(?x)) }")?, "2");
    assert_eq!(listed(db, "DESCRIBE ?x { ?x <e:p>/<e:p> 'end' }", &Options::new())?.len(), 4);
    Ok(())
}

fn broken_files(db: &Database, _: &Path) -> Result<()> {
    let good = "<e:a> <e:p> \"x\"@EN .\n";
    for (name, bad) in [
        ("a.nt", "<e:a> <e:p> <not an iri> .\n"),
        ("a.nt", "<e:a> <e:p> <relative> .\n"),
        ("a.nq", "<e:a> <e:p> \"open .\nmore\" .\n"),
        ("a.ttl", "<e:a> e:p 1 .\n"),
    ] {
        let error = import(db, name, format!("{good}{bad}")).unwrap_err();
        assert!(error.code == ErrorCode::Input && error.message.starts_with(&format!("{name}, line 2")), "{error}");
    }
    let entities = String::from_iter((0..40).map(|at| format!("<!ENTITY e{} \"&e{at};&e{at};\">", at + 1)));
    for comment in [String::new(), format!("<!--{}-->", " ".repeat(1 << 20))] {
        let text = format!("{comment}<!DOCTYPE r [<!ENTITY e0 \"x\">{entities}]><r>&e40;</r>");
        assert_eq!(
            (import(db, "a.rdf", text).unwrap_err().code, db.status(&Options::new())?.tx),
            (ErrorCode::Limit, 0)
        );
    }
    import(db, "a.nt", good)?;
    assert_eq!(rows(db, "SELECT ?s { ?s ?p 'x'@en }")?, "[e:a]");
    Ok(())
}

fn inference(db: &Database, _: &Path) -> Result<()> {
    for (day, class) in [("2020-01-01", "Kitten"), ("2021-01-01", "Cat")] {
        let text = format!("<e:tom> a <e:{class}>. <e:Kitten> <e:is> <e:Cat>. <e:Cat> <e:is> <e:Pet>.");
        let snapshot = ImportOptions { snapshot_at: Some(time(day).into()), ..ImportOptions::default() };
        db.import_bytes(&[("pets.ttl", text.as_bytes())], None, &snapshot, &Options::new())?;
    }
    let kind = r#"["http://www.w3.org/1999/02/22-rdf-syntax-ns#type"]"#;
    db.define("classes", &format!(r#"rdf(X, {kind}, D) :- rdf(X, {kind}, C), rdf(C, ["e:is"], D)."#))?;
    let text = "SELECT ?class { <e:tom> a ?class }";
    assert_eq!(rows_with(db, text, &Options::new().at(time("2020-06-01")))?, "[e:Cat]; [e:Kitten]; [e:Pet]");
    assert_eq!(rows(db, text)?, "[e:Cat]; [e:Pet]");
    Ok(())
}
