//! The scenarios of the request layer, which MCP, HTTP and WebAssembly share.

use std::path::Path;

use serde_json::json;
use whilom::output::{Json, to_json};
use whilom::{Database, Options, Result};
use whilom_protocol::{Access, Service};

use super::coded::Test;

/// Each scenario's capability, name and test.
pub const SCENARIOS: &[(&str, &str, Test)] = &[
    ("requests", "A wrong argument is refused by name", wrong_arguments),
    ("requests", "A large integer is exact or refused", large_integers),
    ("requests", "Pages make up the whole answer", pages),
    ("requests", "Each access allows only its own verbs", access),
    ("requests", "An erasure needs a yes", erasure),
    ("requests", "A request cannot raise its limits", limits),
    ("requests", "A commit stands when its answers are too large", large_answers),
    ("requests", "A commit's changes are listed", changes),
    ("requests", "A large commit is listed by pages", large_commit),
    ("requests", "A text is checked without being run", lint),
    ("lookup", "A string may stand for the value that it spells", loose_values),
    ("requests", "The rule graph is data", graph),
    ("requests", "A file comes as text", files),
    ("requests", "Any writer may reload and only an administrator backdate", reloads),
];

struct Client(Service);

impl Client {
    fn new(db: &Database, access: Access) -> Self {
        Self(Service::new(db.clone(), access))
    }

    /// The reply, or the error's JSON.
    fn send(&self, verb: &str, arguments: &str) -> Json {
        let reply = self.0.call(verb, arguments.as_bytes(), None, None);
        reply.map_or_else(|error| to_json(&error), |line| serde_json::from_slice(&line).unwrap())
    }

    #[track_caller]
    fn ask(&self, verb: &str, arguments: Json) -> Json {
        let reply = self.send(verb, &arguments.to_string());
        assert_eq!(reply.get("error"), None);
        reply
    }

    #[track_caller]
    fn refuses(&self, verb: &str, arguments: impl ToString, code: &str, words: &str) {
        let reply = self.send(verb, &arguments.to_string());
        assert!(reply["error"]["code"] == code && reply["error"]["message"].to_string().contains(words), "{reply}");
    }
}

/// One field of each item of a list.
fn each(list: &Json, key: &str) -> Json {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn wrong_arguments(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Write);
    client.refuses("quarry", "", "input", "no verb `quarry`");
    client.refuses("query", "[1]", "input", "not a JSON object");
    client.refuses("query", "", "input", "`text` is missing");
    client.refuses("query", json!({"text": "X = 1", "asOf": 1}), "input", "no `asOf`: it takes text, params, at");
    client.refuses("query", json!({"text": "X = 1", "limit": -1}), "input", "`limit`: write a whole number");
    client.refuses("query", json!({"text": "X = 1", "at": "now", "ever": true}), "input", "exclude each other");
    client.refuses("query", json!({"text": "X = 1", "as_of": "2001-01-01"}), "input", "use at 2001-01-01");
    assert_eq!(client.ask("query", json!({"text": "X = 1", "at": null}))["rows"], json!([{"values": [1]}]));
    Ok(())
}

fn large_integers(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Read);
    let with = |number: &str| format!(r#"{{"text": "X = $n", "params": {{"n": {number}}}}}"#);
    assert_eq!(client.send("query", &with("9007199254740993"))["rows"][0]["values"][0], (1_i64 << 53) + 1);
    assert_eq!(client.send("query", &with("1e20"))["rows"][0]["values"][0], 1e20);
    for number in
        ["9223372036854775808", "100000000000000000001", "12345678901234567.89", "[0.10000000000000001, null]"]
    {
        let request = format!(r#"{{"text": "X = string($n), $n = {number}", "params": {{"n": {number}}}}}"#);
        assert_eq!(client.send("query", &request)["rows"][0]["values"][0], number);
    }
    client.refuses("query", with(&"7".repeat(39)), "input", "38 significant digits");
    Ok(())
}

fn pages(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Read);
    db.execute("n(1). program p { constraint small warn :- n(X). }")?;
    (2..=5).try_for_each(|n| db.execute(&format!("n({n}).")).map(drop))?;
    let goal = json!({"text": "n(X)", "ever": true});
    let lists = [
        ("query", goal.clone(), "rows"),
        ("history", goal, "rows"),
        ("diff", json!({"text": "n(X)", "since": 0}), "added"),
        ("check", json!({}), "violations"),
    ];
    for (verb, mut arguments, list) in lists {
        let whole = client.ask(verb, arguments.clone())[list].as_array().unwrap().clone();
        for (offset, end) in [(0, 2), (2, 4), (4, 5), (6, 5)] {
            (arguments["offset"], arguments["limit"]) = (offset.into(), 2.into());
            let page = client.ask(verb, arguments.clone());
            assert_eq!(page[list], json!(whole[offset.min(end)..end]));
            assert_eq!(page["truncated"] == true, end < 5);
            assert!(list != "rows" || page["tuples"] == 5);
        }
    }
    let log = client.ask("log", json!({"limit": 2, "offset": 1}));
    assert_eq!((&log["tx"], each(&log["transactions"], "tx")), (&json!(5), json!([3, 4])));
    assert_eq!(client.ask("log", json!({"offset": 9}))["transactions"], json!([]));
    Ok(())
}

fn access(db: &Database, _: &Path) -> Result<()> {
    let [reader, writer, admin] = [Access::Read, Access::Write, Access::Admin].map(|access| Client::new(db, access));
    let program = json!({"name": "p", "text": "relation n(x). constraint small :- n(X), X > 9."});
    reader.refuses("execute", json!({"text": "n(1)."}), "input", "--write");
    reader.refuses("define", &program, "input", "--write");
    reader.refuses("import", json!({"name": "n.csv", "text": "x\n1"}), "input", "--write");
    assert_eq!(writer.ask("define", program)["tx"], 1);
    let weakening = json!({"text": "drop program p.", "allow_drop": true});
    writer.refuses("execute", &weakening, "constraint", "--admin");
    assert_eq!(admin.ask("execute", weakening)["tx"], 2);
    writer.refuses("erase", json!({"value": 1}), "input", "--admin");
    Ok(())
}

fn erasure(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Admin);
    db.execute("job(ann, acme). job(bob, acme). open(false).")?;
    client.refuses("erase", json!({"yes": true}), "input", "say what to erase");
    client.refuses("erase", json!({"values": "ann"}), "input", "a list");
    let many = json!({"text": "job(cy, _)", "patterns": ["job(ann, _)"], "value": false, "values": ["bob"]});
    assert_eq!(client.ask("erase", many)["erased"], 3);
    let shown = client.ask("erase", json!({"text": "job($p, _)", "params": {"p": "ann"}}));
    assert!(shown["tx"].is_null() && shown["erased"] == 1);
    assert_eq!(client.ask("erase", json!({"value": "bob", "yes": true}))["tx"], 2);
    assert_eq!(client.ask("status", json!({}))["last_erasure"], 2);
    let [first, second] = [1, 2].map(|tx| client.ask("changes", json!({"tx": tx})));
    assert_eq!(each(&first["statements"], "values"), json!([["ann", "acme"], [false]]));
    assert!(second["erasure"] == true && second["total"] == 0);
    Ok(())
}

fn limits(db: &Database, _: &Path) -> Result<()> {
    let mut client = Client::new(db, Access::Read);
    client.0.limits = Options::new().memory(1 << 20);
    let large = json!({"text": "between(1, 2000, X), between(1, 2000, Y)", "memory": "8GiB"});
    client.refuses("query", large, "limit", "budget of 1.0 MiB");
    client.0.limits = Options::new().timeout(std::time::Duration::from_millis(5));
    let endless = json!({"text": "n(0). n(X + 1) :- n(X). ?- n(X).", "timeout": "1h"});
    client.refuses("query", endless, "limit", "deadline of 5ms");
    Ok(())
}

fn large_answers(db: &Database, _: &Path) -> Result<()> {
    let (client, goal) = (Client::new(db, Access::Write), "?- long(S), between(1, 500, X).");
    let params = json!({"s": "s".repeat(10_000)});
    let report =
        client.ask("execute", json!({"text": format!("long($s). {goal}"), "params": params, "memory": "3MiB"}));
    assert!(report["tx"] == 1 && report.get("answers").is_none());
    assert!(report["warnings"].to_string().contains("the commit stands"));
    client.refuses("query", json!({"text": goal, "memory": "3MiB"}), "limit", "memory budget");
    Ok(())
}

fn changes(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Read);
    db.execute("job(ann, acme) from 2020-01-01. job(bob, acme). program old {} program kept {}")?;
    db.execute(
        "retract job(ann, _) from 2022-01-01. retract job(bob, _). relation city(name). city(oslo). city(lima).
         retract city(lima). drop program old. program new { big(oslo). }",
    )?;
    let found = client.ask("changes", json!({"tx": 2}));
    let (start, end) = ("2020-01-01T00:00:00Z", "2022-01-01T00:00:00Z");
    assert_eq!(found["relations"], json!([{"name": "city", "statements": 1}, {"name": "job", "statements": 2}]));
    assert_eq!(each(&found["statements"], "values"), json!([["oslo"], ["ann", "acme"], ["bob", "acme"]]));
    assert_eq!(each(&found["statements"], "before"), json!([null, [[start, null]], [[null, null]]]));
    assert_eq!(each(&found["statements"], "after"), json!([[[null, null]], [[start, end]], null]));
    assert_eq!(each(&found["declarations"], "name"), json!(["city"]));
    assert_eq!(each(&found["programs"], "name"), json!(["new", "old"]));
    assert!(found["programs"][0]["before"].is_null() && found["programs"][1]["after"].is_null());
    client.refuses("changes", json!({"tx": 0}), "input", "empty store");
    Ok(())
}

fn large_commit(db: &Database, _: &Path) -> Result<()> {
    db.execute("a(0). assert b(X) :- between(1, 10001, X). c(0).")?;
    let page =
        |offset: u32| Client::new(db, Access::Read).ask("changes", json!({"tx": 1, "offset": offset, "limit": 2}));
    assert_eq!(page(0)["total"], 10_003);
    let relations = [0, 5000, 10_001, 10_003].map(|offset| each(&page(offset)["statements"], "relation"));
    assert_eq!(json!(relations), json!([["a", "b"], ["b", "b"], ["b", "c"], []]));
    assert_eq!(page(5000)["statements"][1], page(5001)["statements"][0]);
    Ok(())
}

fn lint(db: &Database, _: &Path) -> Result<()> {
    let client = Client::new(db, Access::Read);
    db.execute("job(ann, acme).")?;
    let found = client.ask("lint", json!({"text": "jbo(\"😀\", X), Y > 3"}))["diagnostics"].take();
    assert_eq!(each(&found, "code"), json!(["unknown_relation", "unsafe"]));
    assert_eq!([each(&found, "from"), each(&found, "to")], [json!([0, 14]), json!([12, 15])]);
    let script = client.ask("lint", json!({"text": "program p { q(P) :- job(P, C). }", "script": true}));
    assert_eq!((&script["writes"], each(&script["diagnostics"], "severity")), (&json!(true), json!(["warning"])));
    assert_eq!(each(&client.ask("lint", json!({"text": "job($p, C)"}))["diagnostics"], "code"), json!(["input"]));
    assert_eq!(client.ask("status", json!({}))["tx"], 1);
    Ok(())
}

fn graph(db: &Database, _: &Path) -> Result<()> {
    db.execute(
        "e(1, 2). lone(1).
         program p { t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), e(Y, Z). top(X) :- e(X, _), not t(_, X).
                     constraint t :- t(X, X). materialize top. }",
    )?;
    let graph = Client::new(db, Access::Read).ask("graph", json!({"text": "top(X)"}));
    let nodes = |key| each(&graph["nodes"], key);
    assert_eq!(nodes("id"), json!(["constraint t", "e", "lone", "t", "the goal", "top"]));
    assert_eq!(nodes("kind"), json!(["constraint", "stored", "stored", "derived", "goal", "derived"]));
    assert_eq!(nodes("stratum"), json!([null, null, null, 0, null, 1]));
    assert_eq!(nodes("recursive"), json!([false, false, false, true, false, false]));
    assert_eq!(nodes("materialized"), json!([false, false, false, false, false, true]));
    let edges = graph["edges"].as_array().unwrap();
    assert!(edges.len() == 6 && edges.contains(&json!({"from": "t", "to": "top", "kind": "negated"})));
    Ok(())
}

fn files(db: &Database, _: &Path) -> Result<()> {
    let (client, text) = (Client::new(db, Access::Write), "who;hired\nann;03/04/2024\n");
    let mut file = json!({"name": "staff.csv", "text": text, "valid_from": "hired"});
    client.refuses("import", &file, "input", "staff.csv, line 2");
    file["time_format"] = "dmy".into();
    assert_eq!(client.ask("import", file)["asserted"], 1);
    let rows = client.ask("query", json!({"text": "staff(P)", "ever": true}))["rows"].take();
    assert_eq!(rows, json!([{"values": ["ann"], "valid": [["2024-04-03T00:00:00Z", null]]}]));
    let ran = client.ask("run", json!({"text": "?- e(X).", "facts": {"e.csv": "x\n1\n2"}, "count": true}));
    assert_eq!(ran["answers"][0]["tuples"], 2);
    client.refuses("run", json!({"text": "?- e(X).", "facts": {"e": "x\n1"}}), "input", "edge.csv");
    Ok(())
}

fn reloads(db: &Database, _: &Path) -> Result<()> {
    let (writer, admin) = (Client::new(db, Access::Write), Client::new(db, Access::Admin));
    let backdated = json!({"text": "relation p(k, x) key(k).", "tx_time": "2020-01-01"});
    let table = "k,x,a,b\n1,2,2021-01-01,2022-01-01\n1,3,2022-01-01,";
    let replay = json!({"name": "p.csv", "text": table, "tx_from": "a", "tx_to": 4});
    writer.refuses("execute", &backdated, "input", "--admin");
    writer.refuses("define", json!({"name": "q", "text": "q(1).", "tx_time": "2020-01-01"}), "input", "--admin");
    writer.refuses("import", &replay, "input", "--admin");
    assert_eq!(admin.ask("execute", backdated)["time"], "2020-01-01T00:00:00Z");
    let report = admin.ask("import", replay);
    assert_eq!((&report["tx"], &report["transactions"]), (&json!(3), &json!(2)));
    let report = writer.ask("import", json!({"name": "p.csv", "text": "k,x\n1,4", "snapshot_at": "now"}));
    let rows = writer.ask("query", json!({"text": "p(1, 4)", "ever": true}))["rows"].take();
    assert_eq!(rows[0]["valid"], json!([[report["time"], null]]));
    assert_eq!(writer.ask("import", json!({"name": "p.csv", "text": "k,x\n2,5", "merge": true}))["retracted"], 0);
    assert_eq!(writer.ask("import", json!({"name": "p.csv", "text": "k,x\n2,5", "replace": true}))["retracted"], 2);
    Ok(())
}

fn loose_values(db: &Database, _: &Path) -> Result<()> {
    db.execute(r#"age(ann, 42) as S. source(S, form). zip(ann, "94110"). size(94110)."#)?;
    let client = Client::new(db, Access::Read);
    let relations = |value: Json, loose: bool| {
        each(&client.ask("about", json!({"value": value, "loose": loose}))["facts"], "relation")
    };
    assert_eq!(relations(json!("42"), false), json!([]));
    assert_eq!(relations(json!("42"), true), json!(["age"]));
    assert_eq!(relations(json!("#1"), true), json!(["source"]));
    assert_eq!(relations(json!("94110"), true), json!(["size", "zip"]));
    assert_eq!(relations(json!("\"94110\""), true), json!(["zip"]));
    let hits = client.ask("recall", json!({"text": "zip size age", "about": "94110", "loose": true}));
    assert_eq!(each(&hits["hits"], "relation"), json!(["size", "zip"]));
    assert_eq!(relations(json!(94110), true), json!(["size"]));
    assert_eq!(relations(json!("null"), true), json!([]));
    client.refuses("about", json!({}), "input", "`value` is missing");
    Ok(())
}
