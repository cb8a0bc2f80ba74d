//! The language server: its messages, and the documents that are open.

mod checker;
mod completion;
mod document;
mod hover;
mod relations;
mod vocabulary;

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use lsp_server::{Connection, ErrorCode as Refusal, Message, Notification, Request, Response};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use whilom::{Error, ErrorCode};

pub use self::checker::Checker;
use self::document::{Document, Position};
use self::relations::Relations;
use crate::failure::Done;

/// The protocol's number for sending a document whole with each change.
const WHOLE_TEXT: u8 = 1;

struct Server {
    checker: Checker,
    takes_snippets: bool,
    is_shut_down: bool,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// The URIs whose diagnostics are out of date.
    stale: BTreeSet<String>,
}

/// What is read of the parameters of any message about a document.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text_document: Identifier,
    #[serde(default)]
    position: Position,
    #[serde(default)]
    content_changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Identifier {
    uri: String,
    version: Option<i64>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Change {
    text: String,
}

/// Answers an editor on standard input and output, until it leaves.
pub fn serve(checker: Checker) -> Done {
    let (connection, threads) = Connection::stdio();
    let ended = converse(&connection, checker);
    // The last replies are written once the connection is dropped. After a failure, input may never end.
    drop(connection);
    let is_shut_down = ended.map_err(|error| broken(&error))?;
    threads.join().map_err(|error| broken(&error))?;
    if is_shut_down { Ok(()) } else { Err(broken(&"it left with no `shutdown`").into()) }
}

fn broken(cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorCode::Input, format!("the editor broke off the Language Server Protocol: {cause}"))
}

/// Returns whether the editor asked to shut down before it left.
fn converse(connection: &Connection, checker: Checker) -> Result<bool, Box<dyn std::error::Error>> {
    let (id, client) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
        "completionProvider": {},
        "hoverProvider": true,
        "definitionProvider": true,
        "documentFormattingProvider": true,
    });
    let about = json!({"name": "whilom", "version": env!("CARGO_PKG_VERSION")});
    connection.sender.send(Response::new_ok(id, json!({"capabilities": capabilities, "serverInfo": about})).into())?;

    let takes_snippets =
        client["capabilities"]["textDocument"]["completion"]["completionItem"]["snippetSupport"] == true;
    let mut server =
        Server { checker, takes_snippets, is_shut_down: false, documents: BTreeMap::new(), stale: BTreeSet::new() };
    loop {
        // Texts are checked only while no message waits, so fast typing does not queue up checks.
        let waiting = connection.receiver.try_recv().ok();
        if waiting.is_none()
            && let Some(uri) = server.stale.pop_first()
        {
            connection.sender.send(server.diagnostics(&uri).into())?;
            continue;
        }
        match waiting.or_else(|| connection.receiver.recv().ok()) {
            Some(Message::Request(request)) => connection.sender.send(server.answer(request).into())?,
            Some(Message::Notification(news)) if news.method != "exit" => server.note(news),
            Some(Message::Response(_)) => {}
            _ => return Ok(server.is_shut_down),
        }
    }
}

impl Server {
    fn note(&mut self, Notification { method, params }: Notification) {
        let Ok(Params { text_document, mut content_changes, .. }) = serde_json::from_value(params) else { return };
        let Identifier { uri, version, text } = text_document;
        match (method.as_str(), content_changes.pop().map(|change| change.text).or(text)) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.documents.insert(uri.clone(), Document::new(&uri, version, text));
            }
            ("textDocument/didClose", _) => _ = self.documents.remove(&uri),
            // The store may have changed.
            ("textDocument/didSave", _) => {}
            _ => return,
        }
        self.stale.insert(uri);
    }

    /// A document that was closed has none.
    fn diagnostics(&self, uri: &str) -> Notification {
        let params = match self.documents.get(uri) {
            Some(own) => json!({"uri": uri, "version": own.version, "diagnostics": self.checker.diagnostics(own)}),
            None => json!({"uri": uri, "diagnostics": []}),
        };
        Notification::new("textDocument/publishDiagnostics".into(), params)
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse = |code: Refusal, message: String| Response::new_err(id.clone(), code as i32, message);
        let answer: fn(&Self, &Document, usize) -> Json = match method.as_str() {
            _ if self.is_shut_down => {
                return refuse(Refusal::InvalidRequest, "only `exit` may follow `shutdown`".into());
            }
            "shutdown" => {
                self.is_shut_down = true;
                return Response::new_ok(id, ());
            }
            "textDocument/completion" => |server, document, at| {
                completion::offer(document, at, &server.relations(document), server.takes_snippets)
            },
            "textDocument/hover" => {
                |server, document, at| hover::describe(document, at, &server.relations(document)).into()
            }
            "textDocument/definition" => |server, document, at| server.definition(document, at).into(),
            "textDocument/formatting" => |server, document, _| server.formatting(document).into(),
            _ => return refuse(Refusal::MethodNotFound, format!("whilom has no method `{method}`")),
        };
        match serde_json::from_value(params) {
            Ok(Params { text_document: Identifier { uri, .. }, position, .. }) => match self.documents.get(&uri) {
                Some(document) => Response::new_ok(id, answer(self, document, document.offset(position))),
                None => refuse(Refusal::InvalidParams, format!("{uri} is not open: send `textDocument/didOpen` first")),
            },
            Err(error) => refuse(Refusal::InvalidParams, error.to_string()),
        }
    }

    fn relations<'a>(&self, document: &'a Document) -> Relations<'a> {
        relations::known(document, self.checker.stored_relations())
    }

    /// A relation's declarations and rules, or else its first fact. Other open scripts count if this one has none.
    fn definition(&self, document: &Document, at: usize) -> Option<Vec<Json>> {
        let name = document.name_at(at)?;
        once(document).chain(self.documents.values()).find_map(|other| {
            let known = relations::known(other, Vec::new()).remove(name.text).filter(|known| known.fits(&name))?;
            Some(known.places().map(|range| json!({"uri": other.uri(), "range": other.range(range)})).collect())
        })
    }

    /// A text with syntax errors stays as it is, and its diagnostics say why.
    fn formatting(&self, document: &Document) -> Option<Vec<Json>> {
        let text = document.text();
        let mut formatted = whilom::format(text, &self.checker.options).ok()?;
        if text.contains("\r\n") {
            formatted = formatted.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let is_changed = formatted != text;
        Some(Vec::from_iter(is_changed.then(|| json!({"range": document.range(0..text.len()), "newText": formatted}))))
    }
}
