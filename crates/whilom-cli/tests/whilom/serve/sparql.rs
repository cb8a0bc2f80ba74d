//! The SPARQL protocol.

use serde_json::json;

use super::{Response, Server, serving};

const JOBS: &str = "query=SELECT+%3Fc+%7B%3Fp+:job+%3Fc%7D";
const FORM: &str = "Content-Type: application/x-www-form-urlencoded; charset=UTF-8\r\n";
const QUERY: &str = "Content-Type: application/sparql-query\r\n";

fn send(server: &Server, line: &str, headers: &str, body: &str) -> Response {
    server.send(line, &(server.headers() + headers), body)
}

#[test]
fn a_query_comes_in_the_address_in_a_form_or_as_the_body() {
    let (folder, server) = serving("");
    let expected =
        json!({"head": {"vars": ["c"]}, "results": {"bindings": [{"c": {"type": "literal", "value": "acme"}}]}});
    assert_eq!(send(&server, &format!("GET /sparql?{JOBS}&output=json"), "", "").json(), expected);
    assert_eq!(send(&server, "POST /sparql", FORM, JOBS).json(), expected);
    assert_eq!(send(&server, "POST /sparql", QUERY, "SELECT ?c { ?p :job ?c }").json(), expected);
    let printed = folder.run(0, "sparql db 'SELECT ?c { ?p :job ?c }' --results json").out;
    assert_eq!(serde_json::from_str::<crate::Json>(&printed).unwrap(), expected);
    let misspelt = send(&server, "POST /sparql", QUERY, "ASK { ?p :jb ?c }");
    assert!(misspelt.head.contains("whilom-warning: `:jb` names no relation"), "{}", misspelt.head);
    for option in ["at=2019-01-01", "as_of=0", "params=%7B%22p%22:%22bob%22%7D"] {
        assert_eq!(
            send(&server, &format!("GET /sparql?{JOBS}&{option}"), "", "").json()["results"]["bindings"],
            json!([])
        );
    }
}

#[test]
fn the_reply_has_the_format_that_the_client_prefers() {
    let (_folder, server) = serving("");
    let graph = "CONSTRUCT { <e:a> <e:b> ?c } { ?p :job ?c }";
    for (text, accept, kind, part) in [
        (
            "ASK {}",
            "text/html, application/sparql-results+xml;q=0.9, */*;q=0.1",
            "application/sparql-results+xml",
            "<boolean>true",
        ),
        ("ASK {}", "application/json", "application/sparql-results+json", "\"boolean\":true"),
        (
            "SELECT ?c { ?p :job ?c }",
            "text/*, text/csv;q=0",
            "text/tab-separated-values; charset=utf-8",
            "?c\n\"acme\"\n",
        ),
        (graph, "*/*", "text/turtle; charset=utf-8", "<e:a> <e:b> \"acme\" ."),
        (graph, "application/sparql-results+xml, application/rdf+xml", "application/rdf+xml", "rdf:about=\"e:a\""),
    ] {
        let reply = send(&server, "POST /sparql", &format!("{QUERY}Accept: {accept}\r\n"), text);
        assert!(
            reply.head.contains(&format!("content-type: {kind}\r\n")) && reply.body.contains(part),
            "{}",
            reply.body
        );
    }
    assert_eq!(send(&server, "POST /sparql", &format!("{QUERY}Accept: text/csv\r\n"), graph).status, 406);
}

#[test]
fn the_protocol_has_the_servers_token_and_limits_and_takes_no_update() {
    let (_folder, server) = serving("--write --timeout 300ms");
    assert_eq!(server.send(&format!("GET /sparql?{JOBS}"), &format!("Host: {}\r\n", server.host), "").status, 401);
    let slow = format!("ASK {{ SERVICE <urn:whilom:goal> {{ [] :text '{}' }} }}", super::SLOW);
    for (line, headers, body, status, part) in [
        ("POST /sparql?timeout=1h", QUERY, &*slow, 400, "deadline"),
        ("POST /sparql", FORM, "update=CLEAR+ALL", 400, "Update"),
        ("POST /sparql", "Content-Type: application/sparql-update\r\n", "CLEAR ALL", 400, "Update"),
        ("POST /sparql", "Content-Type: text/plain\r\n", "ASK {}", 415, "Content-Type"),
        ("POST /sparql?query=ASK%7B%7D", QUERY, "ASK {}", 400, "one query"),
        ("GET /sparql", "", "", 400, "one query"),
        ("POST /sparql?default-graph-uri=urn:example:g", QUERY, "ASK {}", 400, "no graph"),
        ("POST /sparql", QUERY, "ASK {", 400, "syntax"),
    ] {
        let reply = send(&server, line, headers, body);
        assert!(reply.status == status && reply.body.contains(part), "{line}: {}", reply.body);
    }
}
