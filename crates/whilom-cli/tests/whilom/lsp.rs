//! `whilom lsp`, spoken to as an editor speaks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value as Json, json};
use whilom_core::{Function, Predicate};

use crate::{Folder, WHILOM, files_in, repository};

const URI: &str = "file:///scripts/org.dl";

/// It frames messages itself, so that the server's library is not on both sides.
struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
    /// The last request's id, or the last version of a text.
    serial: u64,
    /// Where the last text had its `‸`.
    cursor: Json,
}

impl Editor {
    fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let mut command = Command::new(WHILOM);
        command.current_dir(folder.path("")).arg("lsp").args(arguments);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, output, serial: 0, cursor: Json::Null };
        let client = json!({"textDocument": {"completion": {"completionItem": {"snippetSupport": true}}}});
        let reply = editor.request("initialize", json!({"capabilities": client}));
        assert_eq!(reply["result"]["capabilities"]["hoverProvider"], true);
        editor.send(json!({"method": "initialized", "params": {}}));
        editor
    }

    fn send(&mut self, mut message: Json) {
        message["jsonrpc"] = "2.0".into();
        let text = message.to_string();
        write!(self.server.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
    }

    fn receive(&mut self) -> Json {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.output.read_line(&mut header).unwrap(), 0, "the server ended");
        }
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.output.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    fn request(&mut self, method: &str, params: Json) -> Json {
        self.serial += 1;
        self.send(json!({"id": self.serial, "method": method, "params": params}));
        let reply = self.receive();
        assert_eq!(reply["id"], self.serial);
        reply
    }

    /// Sends news of a document, and returns its diagnostics as `line:start-end severity code message`.
    fn notify(&mut self, method: &str, params: Json) -> Vec<String> {
        self.send(json!({"method": format!("textDocument/{method}"), "params": params}));
        let published = self.receive()["params"].take();
        assert_eq!(published["uri"], params["textDocument"]["uri"]);
        let line = |own: &Json| {
            let [code, message] = ["code", "message"].map(|field| own[field].as_str().unwrap_or("-"));
            format!("{} {} {code} {message}", place(&own["range"]), own["severity"])
        };
        published["diagnostics"].as_array().unwrap().iter().map(line).collect()
    }

    fn open(&mut self, marked: &str) -> Vec<String> {
        let before = marked.split('‸').next().unwrap();
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        self.cursor = json!({"line": before.matches('\n').count(), "character": character});
        self.notify("didOpen", json!({"textDocument": {"uri": URI, "version": 1, "text": marked.replace('‸', "")}}))
    }

    fn ask(&mut self, method: &str, marked: &str) -> Json {
        self.open(marked);
        let params = json!({"textDocument": {"uri": URI}, "position": self.cursor});
        let reply = self.request(&format!("textDocument/{method}"), params);
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    fn hover(&mut self, marked: &str) -> String {
        self.ask("hover", marked)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    fn offered(&mut self, marked: &str, label: &str) -> Option<Json> {
        self.ask("completion", marked).as_array().unwrap().iter().find(|item| item["label"] == label).cloned()
    }

    fn definitions(&mut self, marked: &str) -> Vec<String> {
        self.ask("definition", marked).as_array().into_iter().flatten().map(|own| place(&own["range"])).collect()
    }

    fn exit(mut self) -> Option<i32> {
        self.send(json!({"method": "exit"}));
        self.server.wait().unwrap().code()
    }
}

fn place(range: &Json) -> String {
    format!("{}:{}-{}", range["start"]["line"], range["start"]["character"], range["end"]["character"])
}

#[track_caller]
fn assert_start(found: Vec<String>, starts: &[&str]) {
    let is_alike = found.len() == starts.len() && found.iter().zip(starts).all(|(own, start)| own.starts_with(start));
    assert!(is_alike, "{found:#?}");
}

#[test]
fn diagnostics_follow_the_text() {
    let mut editor = Editor::start(&Folder::new(), &["--stdio"]);
    assert_start(editor.open("p(1).\r\n\rp(\"😀é\"). q(X) :- p(_)."), &["2:12-13 1 unsafe"]);
    let change = json!({"textDocument": {"uri": URI, "version": 2}, "contentChanges": [{"text": "p(1). ?- p($x)."}]});
    assert_start(editor.notify("didChange", change), &[]);
    assert_start(editor.open("edge(1). ?- edg(_)."), &["0:12-18 2 - nothing declares"]);
    // A relation from elsewhere hides neither a warning nor an error.
    assert_start(editor.open("q(X) :- edge(X, Y)."), &["0:8-18 2 - ", "0:16-17 2 - "]);
    assert_start(editor.open("p(1). p(1, 2). ?- edge(_)."), &["0:18-25 2 - ", "0:6-13 1 arity"]);
    assert_start(editor.notify("didClose", json!({"textDocument": {"uri": URI}})), &[]);
}

#[test]
fn a_store_gives_its_relations() {
    let folder = Folder::new();
    let script = "relation job(person: string, firm_name). job(ann, acme). program org { constraint c :- job(_, 1). }";
    folder.pipe(script, 0, "exec hr.whilom -");
    let mut editor = Editor::start(&folder, &["hr.whilom"]);
    assert_start(editor.open("job($who, acme). ?- job(P, _)."), &[]);
    assert_start(editor.open("job(1, acme)."), &["0:0-12 1 type"]);
    assert_eq!(editor.offered("?- j‸", "job").unwrap()["insertText"], "job(${1:Person}, ${2:FirmName})");
    let hover = editor.hover("?- jo‸b(P, _).");
    assert_eq!(hover, "```whilom\njob(person: string, firm_name)\n```\n\nIn the store: 1 statement.");

    // The file stands for the program of its name, so their constraints do not clash.
    assert_start(editor.open("constraint c :- job(_, 2).\nboss(P) :- chief(P)."), &["1:11-19 1 unknown_relation"]);
    folder.pipe("chief(ann).", 0, "exec hr.whilom -");
    let saved = json!({"textDocument": {"uri": URI}});
    assert_start(editor.notify("didSave", saved.clone()), &[]);
    assert_start(editor.open("program q {} boss(P) :- chief(P)."), &["0:13-33 1 ambiguous"]);
    assert_eq!(folder.json(0, "schema hr.whilom")[0]["tx"], 2);
    std::fs::remove_file(folder.path("hr.whilom")).unwrap();
    assert_start(editor.notify("didSave", saved), &["0:0-0 1 "]);
    assert!(folder.run(1, "lsp hr.whilom").err.contains("hr.whilom"));
}

#[test]
fn completion_offers_names_in_an_unfinished_statement() {
    let mut editor = Editor::start(&Folder::new(), &[]);
    let rules = "edge(1, 2). path(From, To) :- edge(From, To).\n";
    let mut offered = |rest: &str, label| editor.offered(&format!("{rules}{rest}"), label);
    assert_eq!(offered("?- pa‸", "path").unwrap()["insertText"], "path(${1:From}, ${2:To})");
    assert_eq!(offered("?- ‸", "edge").unwrap()["detail"], "edge(X1, X2)");
    assert_eq!(offered("?- pa‸t(A, B).", "path").unwrap()["insertText"], Json::Null);
    assert_eq!(offered("?- ev‸", "every").unwrap()["insertText"], "every(${1:Unit}, ${2:From}, ${3:To}, ${4:T})");
    assert!(offered("?- edge(Start, _), S‸", "Start").is_some());
    for absent in ["From", "S", "_"] {
        assert_eq!(offered("?- edge(Start, _), S‸", absent), None);
    }
    assert_eq!([offered("% pa‸", "path"), offered("?- X = \"pa‸", "path")], [None, None]);
}

#[test]
fn every_built_in_is_offered_and_described() {
    let mut editor = Editor::start(&Folder::new(), &[]);
    let offered = editor.ask("completion", "‸");
    let names = Function::named().map(Function::name).chain(Predicate::all().map(Predicate::name));
    for name in names.chain(whilom_lang::yielding_names()) {
        assert!(offered.as_array().unwrap().iter().any(|item| item["label"] == name), "vocabulary.json lacks {name}");
        assert!(editor.hover(&format!("?- ‸{name}(X).")).starts_with(&format!("```whilom\n{name}(")), "{name}");
    }
}

#[test]
fn hover_tells_a_relation_from_a_function_and_a_keyword() {
    let mut editor = Editor::start(&Folder::new(), &[]);
    let rules = "% Far away.\n\n% Who met\n// when.\nrelation date(who, day).\ndate(ann, 1). date(bob, 2).\n";
    let mut hover = |rest: &str| editor.hover(&format!("{rules}{rest}"));
    let relation = "```whilom\nrelation date(who, day).\n```\n\nWho met\nwhen.\n\nIn this script: 2 facts.";
    assert_eq!([hover("?- not (da‸te(_, _))."), hover("materialize date‸.")], [relation; 2]);
    for call in ["?- T = ‸date(1, 1, 1).", "?- ‸date(1, (1), 1) < now.", "p(‸date(1, 1, 1))."] {
        assert!(hover(call).contains("date(Y, M, D, Zone)"), "{call}");
    }
    assert!(hover("?- N = m‸in X : { p(X) }.").contains("min E : { Body }"));
    assert!(hover("?- N = m‸in(1, 2).").contains("min(X, Y, …)"));
    assert_eq!([hover("p(da‸te)."), hover("% da‸te(1, 2)"), hover("?- X‸ = 1.")], [""; 3]);
}

#[test]
fn a_definition_is_each_rule_or_else_the_first_fact() {
    let mut editor = Editor::start(&Folder::new(), &[]);
    let rules = "e(1, 2). e(2, 3). wet. oops(.\nprogram p { t(X, Y) :- e(X, Y).\n\
                 wet, always_future[0, 1d] t(X, Z) :- t(X, Y), e(Y, Z). }\nretract t(1, 2).\n";
    let mut find = |rest: &str| editor.definitions(&format!("{rules}{rest}"));
    assert_eq!(find("?- ‸t(1, X)."), ["1:12-13", "2:26-27"]);
    assert_eq!(find("?- e‸(1, "), ["0:0-1"]);
    assert_eq!(find("?- not w‸et."), ["2:0-3"]);
    assert!(find("?- e(w‸et, _).").is_empty() && find("?- o‸ther(X).").is_empty());

    let other = json!({"uri": "file:///other.dl", "version": 1, "text": "relation relation(a)."});
    editor.notify("didOpen", json!({"textDocument": other}));
    let found = editor.ask("definition", "?- p(X), rel‸ation(X).");
    assert_eq!((&found[0]["uri"], &*place(&found[0]["range"])), (&other["uri"], "0:9-17"));
}

#[test]
fn formatting_is_that_of_fmt() {
    let folder = Folder::new();
    let mut editor = Editor::start(&folder, &[]);
    let text = "p( 1 ).% é\nq(X):-p(X)during 2023-05.";
    let (edits, formatted) = (editor.ask("formatting", text), folder.pipe(text, 0, "fmt -").out);
    let whole = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 25}});
    assert_eq!(edits, json!([{"range": whole, "newText": formatted}]));
    assert_eq!(editor.ask("formatting", &formatted), json!([]));
    assert_eq!(editor.ask("formatting", &formatted.replace('\n', "\r\n")), json!([]));
    assert_eq!(editor.ask("formatting", "p(1"), Json::Null);
}

#[test]
fn any_part_of_a_script_gets_answers() {
    let mut editor = Editor::start(&Folder::new(), &[]);
    let mut described = 0;
    for path in files_in(&repository().join("examples"), "dl") {
        let text = std::fs::read_to_string(path).unwrap();
        for (at, _) in text.char_indices().step_by(97) {
            let (start, rest) = text.split_at(at);
            editor.ask("completion", &format!("{start}‸"));
            editor.ask("definition", &format!("‸{rest}"));
            described += usize::from(!editor.hover(&format!("{start}‸{rest}")).is_empty());
        }
    }
    assert!(described > 3, "{described}");
}

#[test]
fn a_wrong_message_is_refused_and_the_server_goes_on() {
    let folder = Folder::new();
    let mut editor = Editor::start(&folder, &[]);
    let at = |line: i32, character: i32| json!({"textDocument": {"uri": URI}, "position": {"line": line, "character": character}});
    assert_eq!(editor.request("textDocument/hover", at(0, 0))["error"]["code"], -32602);
    editor.open("p(\"😀\").");
    editor.send(json!({"method": "textDocument/didChange", "params": 7}));
    assert_eq!(editor.request("textDocument/hover", at(-1, 0))["error"]["code"], -32602);
    assert_eq!(editor.request("textDocument/rename", at(0, 0))["error"]["code"], -32601);
    for (line, character) in [(0, 4), (0, 99), (99, 0)] {
        assert_eq!(editor.request("textDocument/hover", at(line, character)).get("result"), Some(&Json::Null));
    }
    assert_eq!(editor.request("shutdown", Json::Null).get("result"), Some(&Json::Null));
    assert_eq!(editor.request("textDocument/hover", at(0, 0))["error"]["code"], -32600);
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::start(&folder, &[]).exit(), Some(1));
    assert!(folder.pipe("hello\n", 1, "lsp").err.contains("Language Server Protocol"));
}
