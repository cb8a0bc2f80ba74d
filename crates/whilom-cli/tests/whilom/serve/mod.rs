//! `serve` and each of its guards.

mod client;
#[cfg(feature = "sparql")]
mod sparql;

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use crate::{Folder, Json};
use client::{Response, Server};

/// It takes hours, and little memory.
const SLOW: &str = "n(X) :- between(1, 5000, X). ?- n(A), n(B), n(C), A + B + C < 0.";

fn serving(options: &str) -> (Folder, Server) {
    let folder = Folder::new();
    folder.run(0, "exec db -e 'job(secret, acme) from 2020-01-01. program p { constraint c :- job(_, mob). }'");
    let server = Server::start(&folder, options);
    (folder, server)
}

#[test]
fn replies_have_the_command_lines_json() {
    let (folder, server) = serving("");
    let cases = [
        ("query", "'job(P, C)' --ever", json!({"text": "job(P, C)", "ever": true})),
        ("why", "'job(secret, acme)' --at 2021-01-01", json!({"text": "job(secret, acme)", "at": "2021-01-01"})),
        ("history", "'job(P, C)'", json!({"text": "job(P, C)"})),
        ("diff", "'job(P, C)' --since 0", json!({"text": "job(P, C)", "since": 0})),
        ("query", "'job(P, C)' --ever --count", json!({"text": "job(P, C)", "ever": true, "count": true})),
        ("recall", "jobs --about acme --relation job", json!({"text": "jobs", "about": "acme", "relation": "job"})),
        ("about", "acme --as-of 1", json!({"value": "acme", "as_of": 1})),
        ("check", "", json!({})),
        ("schema", "", json!({})),
        ("log", "", json!({})),
    ];
    for (verb, options, arguments) in cases {
        assert_eq!(server.call(200, verb, arguments), folder.json(0, &format!("{verb} db {options}"))[0]);
    }
    let page = json!({"text": "between(1, 9, N) order by N desc limit 4", "offset": 1, "limit": 2});
    assert_eq!(server.call(200, "query", page)["rows"], json!([{"values": [8]}, {"values": [7]}]));
    assert_eq!(server.call(400, "query", json!({"text": "jb(P)"})), folder.json(1, "query db 'jb(P)'")[0]);
    server.call(404, "nothing", json!({}));
}

#[test]
#[cfg(feature = "cypher")]
fn cypher_is_a_verb_that_only_reads() {
    let (folder, server) = serving("--write");
    let text = "MATCH (p)-[:job]->(c) WHERE c = $c RETURN p";
    let reply = server.call(200, "cypher", json!({"text": text, "params": {"c": "acme"}, "ever": true}));
    assert_eq!(reply["rows"], json!([{"values": ["secret"], "valid": [["2020-01-01T00:00:00Z", null]]}]));
    assert_eq!(reply["rows"], folder.json(0, &format!("cypher db '{text}' --param 'c=\"acme\"' --ever"))[0]["rows"]);
    let refusal = server.call(400, "cypher", json!({"text": "MATCH (n)\nDELETE n"}));
    assert_eq!((&refusal["error"]["code"], &refusal["error"]["line"]), (&json!("syntax"), &json!(2)));
}

#[test]
fn nothing_of_the_store_is_shown_without_the_token() {
    let (folder, server) = serving("--admin");
    let (host, token) = (format!("Host: {}\r\n", server.host), &server.token);
    let other = Server::start(&folder, "");
    assert!(server.host.starts_with("127.0.0.1:") && token.len() == 32 && other.token != *token);
    for line in ["GET /", "GET /api/events", "POST /api/query", "POST /api/execute", "POST /api/status"] {
        for wrong in ["", &token[..31], &format!("{token}0"), &other.token] {
            let as_header = server.send(line, &format!("{host}Authorization: Bearer {wrong}\r\n"), "");
            assert_eq!([as_header.status, server.send(&format!("{line}?token={wrong}"), &host, "").status], [401; 2]);
        }
        let bare = server.send(line, &host, r#"{"text": "job(P, C)"}"#);
        assert!(bare.status == 401 && !bare.body.contains("secret") && !bare.body.contains(token));
    }
    assert_eq!(server.send(&format!("GET /?token={token}"), &host, "").status, 200);
    assert_eq!(server.send(&format!("POST /api/status?a=b&token={token}"), &host, "").json()["name"], "db");
}

#[test]
fn other_hosts_and_origins_are_refused_even_with_the_token() {
    let (_folder, server) = serving("");
    let (own, port) = (&server.host, server.host.split_once(':').unwrap().1);
    let status = |headers: String| {
        server.send("POST /api/status", &format!("{headers}Authorization: Bearer {}\r\n", server.token), "").status
    };
    for host in ["site.example:PORT", "127.0.0.1.site.example:PORT", "localhost", "localhost:1", "localhost:PORT@a"] {
        assert_eq!(status(format!("Host: {}\r\n", host.replace("PORT", port))), 403, "{host}");
    }
    assert_ne!(status(String::new()), 200);
    assert_ne!(status(format!("Host: {own}\r\nHost: site.example\r\n")), 200);
    for origin in ["http://site.example", "null", "http://127.0.0.1:1", &format!("https://{own}")] {
        assert_eq!(status(format!("Host: {own}\r\nOrigin: {origin}\r\n")), 403, "{origin}");
    }
    for host in [own, &format!("localhost:{port}")] {
        assert_eq!(status(format!("Host: {host}\r\nOrigin: http://{host}\r\n")), 200);
    }
    assert_eq!(server.send("GET /page.js", "Host: site.example\r\n", "").status, 403);
}

#[test]
fn every_response_confines_the_browser() {
    let (_folder, server) = serving("");
    let (known, unknown) = (server.headers(), format!("Host: {}\r\n", server.host));
    let cases = [
        ("GET /", &known, 200, "text/html"),
        ("GET /", &unknown, 401, "text/html"),
        ("GET /page.js", &unknown, 200, "text/javascript"),
        ("GET /worker.js", &unknown, 200, "text/javascript"),
        ("GET /page.css", &unknown, 200, "text/css"),
        ("POST /api/schema", &known, 200, "application/json"),
        ("GET /api/schema", &known, 405, "application/json"),
        ("GET /../db", &known, 404, "application/json"),
    ];
    for (line, headers, status, kind) in cases {
        let Response { head, status: found, .. } = server.send(line, headers, "");
        assert_eq!(found, status, "{line}");
        for wanted in [kind, "default-src 'none'", "frame-ancestors 'none'", "nosniff", "no-referrer", "no-store"] {
            assert!(head.contains(wanted), "{line}: {head}");
        }
        assert!(!head.contains("unsafe-") && !head.contains("access-control-"));
    }
}

#[test]
fn only_the_options_allow_writing_and_weakening() {
    let (folder, reader) = serving("");
    let [writer, admin] = ["--write", "--admin"].map(|option| Server::start(&folder, option));
    reader.call(403, "execute", json!({"text": "job(bob, acme)."}));
    reader.call(403, "import", json!({"name": "job.csv", "text": "p,c\nbob,acme"}));
    assert_eq!(writer.call(200, "import", json!({"name": "job.csv", "text": "p,c\nbob,acme"}))["tx"], 2);
    assert_eq!(writer.call(409, "execute", json!({"text": "job(bob, mob)."}))["error"]["code"], "constraint");
    let weakening = json!({"text": "drop program p.", "allow_drop": true});
    writer.call(409, "execute", weakening.clone());
    assert_eq!(admin.call(200, "execute", weakening)["tx"], 3);
    writer.call(403, "erase", json!({"value": "secret", "yes": true}));
    assert_eq!(admin.call(200, "erase", json!({"value": "secret", "yes": true}))["erased"], 1);
    assert_eq!(reader.call(200, "query", json!({"text": "job(P, C)", "as_of": 1}))["rows"], json!([]));
}

#[test]
fn a_server_that_cannot_start_says_why_and_leaves_no_store() {
    let (folder, server) = serving("");
    let port = server.host.split_once(':').unwrap().1;
    assert!(folder.run(1, &format!("serve new --write --port {port}")).err.contains("--port"));
    folder.run(1, "serve new");
    assert!(!folder.path("new").exists());
}

#[test]
fn a_large_body_is_refused_whether_or_not_it_is_announced() {
    let (_folder, server) = serving("--write");
    let announcing = |mib: usize| format!("{}Content-Length: {}\r\n", server.headers(), (mib << 20) + 1);
    assert_eq!(server.send("POST /api/query", &announcing(4), "").json()["error"]["code"], "limit");
    assert_eq!(server.send("POST /api/execute", &announcing(64), "").status, 413);
    let (chunked, size) = (server.headers() + "Transfer-Encoding: chunked\r\n", (4 << 20) + 1);
    assert_eq!(server.send("POST /api/query", &chunked, &format!("{size:x}\r\n{}", " ".repeat(size))).status, 413);
    server.call(200, "execute", json!({"text": format!("big(1).{}", " ".repeat(size))}));
}

#[test]
fn a_request_has_the_servers_deadline_and_budget() {
    let message = |options, text| {
        serving(options).1.call(400, "query", json!({"text": text, "timeout": "1h", "memory": "9GiB"})).to_string()
    };
    assert!(message("--timeout 50ms", SLOW).contains("deadline of 50ms"));
    assert!(message("--memory 1MiB", "between(1, 2000, X), between(1, 2000, Y)").contains("budget of 1.0 MiB"));
}

/// Sends one slow request more than the server has room for, and returns the others once that one is refused.
fn crowd(server: &Server) -> Vec<TcpStream> {
    let mut waiting: Vec<_> = (0..4 + 32 + 1).map(|_| server.begin("query", &json!({"text": SLOW}))).collect();
    let is_answered = |stream: &TcpStream| {
        stream.set_read_timeout(Some(Duration::from_millis(1))).unwrap();
        let peeked = stream.peek(&mut [0]);
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        peeked.is_ok()
    };
    let refused = (0..).find_map(|_| waiting.iter().position(is_answered)).unwrap();
    let refusal = Response::read(&waiting.remove(refused));
    assert!(refusal.status == 503 && refusal.json()["error"]["code"] == "busy");
    assert!(!waiting.iter().any(is_answered));
    waiting
}

#[test]
fn concurrent_work_is_capped_and_ends_when_its_clients_go() {
    let (_folder, server) = serving("--timeout 1h --threads 1");
    drop(crowd(&server));
    let is_served = |_| {
        std::thread::sleep(Duration::from_millis(50));
        Response::read(&server.begin("status", &json!({}))).status == 200
    };
    assert!((0..5).any(is_served));
}

#[test]
fn another_processes_commits_are_announced() {
    for backend in ["redb", "sqlite"] {
        let folder = Folder::new();
        folder.run(0, &format!("init db --backend {backend}"));
        let server = Server::start(&folder, "");
        let lines = BufReader::new(server.open("GET /api/events", &server.headers(), "")).lines().map(Result::unwrap);
        let mut events = lines.filter_map(|line| serde_json::from_str::<Json>(line.strip_prefix("data: ")?).ok());
        assert_eq!(events.next().unwrap()["tx"], 0);
        for tx in 1..=2 {
            folder.run(0, &format!("exec db -e 'n({tx}).'"));
            assert_eq!(events.next().unwrap()["tx"], tx);
            assert_eq!(server.call(200, "query", json!({"text": "n(X)", "count": true}))["tuples"], tx);
        }
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_calls_and_ends_the_server_cleanly() {
    let (_folder, mut server) = serving("--timeout 1h --threads 1");
    let (_follower, waiting) = (server.open("GET /api/events", &server.headers(), ""), crowd(&server));
    let interrupt = format!("kill -INT {}", server.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    let codes: Vec<_> = waiting.iter().map(|stream| Response::read(stream).json()["error"]["code"].take()).collect();
    assert_eq!(codes.iter().filter(|&code| code == "cancelled").count(), 4);
    assert!(server.process.wait().unwrap().success());
}
