//! What a model is told of each tool.
//!
//! A client sends all of this with every prompt, so it is short. It also keeps to the part of JSON Schema that every
//! model's API takes: one type for each argument, and no object without properties.

use rmcp::model::ToolAnnotations;
use serde_json::json;
use whilom::output::Json;
use whilom_protocol::{Access, Object, Verb};

use super::{arguments, guide};

/// Only an administrator is told of these. Anyone else who passes them learns from the store why they do not help.
const WAIVERS: &[&str] = &["allow_existing", "allow_drop", "tx_time"];

/// The one tool for the other query languages, each of which is a verb that takes what `query` does.
pub const GRAPH_QUERY: &str = "graph_query";

/// A tool also takes the arguments of its verb that it does not list, and the other types that the verb reads.
pub struct Tool {
    /// That of its verb, if it has one.
    pub name: &'static str,
    description: &'static str,
    /// The arguments that need a word of their own.
    explained: &'static [(&'static str, &'static str)],
    /// Those that its description or `query` explains, with spaces between them.
    others: &'static str,
}

const TOOLS: &[Tool] = &[
    Tool {
        name: "query",
        description: include_str!("descriptions/query.md"),
        explained: &[
            ("text", "Any helper rules, then one goal"),
            ("params", "The string for each $name in the text"),
            ("at", "The instant to ask about, such as 2024-01-31"),
            ("from", "With `to`, a period to ask about"),
            ("ever", "Ask about all time"),
            ("as_of", "Read what the store believed after this transaction number, or at this time"),
            ("limit", "The most rows, by default 100"),
            ("count", "Only count the rows"),
            ("timeout", "By default 30s"),
        ],
        others: "to offset now rules_as_of",
    },
    Tool {
        name: GRAPH_QUERY,
        description: include_str!("descriptions/graph_query.md"),
        explained: &[],
        others: "text language params at as_of rules_as_of offset limit count now timeout",
    },
    Tool {
        name: "execute",
        description: include_str!("descriptions/execute.md"),
        explained: &[
            ("dry_run", "Keep nothing"),
            ("if_tx", "Commit only if the store is still at this transaction"),
            ("request_id", "A new id for each write, so that a retry writes nothing twice"),
            ("meta", "Notes for the log, such as the author"),
            ("allow_existing", "Store a constraint that the data breaks"),
            ("allow_drop", "Let a program lose or alter a constraint"),
            ("tx_time", "Backdate the commit"),
        ],
        others: "text params ever timeout",
    },
    Tool {
        name: "schema",
        description: "List the relations, each with its columns, doc comment and a few sample rows, then the programs \
                      and constraints. Call it first, and reuse the names that exist.",
        explained: &[],
        others: "as_of offset limit",
    },
    Tool {
        name: "recall",
        description: "Find the stored facts that best match some words or a question, in any relation and at any \
                      time. Start here to remember something. A hit has `valid`, `holds_now` and the facts that cite it.",
        explained: &[("about", "Keep only facts with this value, such as a name"), ("limit", "By default 10")],
        others: "text relation at from to as_of offset",
    },
    Tool {
        name: "about",
        description: "List every fact that has a value, such as a name, in any relation and at any time. For a string \
                      that is not stored, `nearest` has those that are.",
        explained: &[],
        others: "value relation at as_of offset limit",
    },
    Tool {
        name: "guide",
        description: "Learn one topic of the language, with examples. Read it before you use a form that `query` and \
                      `execute` do not show.",
        explained: &[],
        others: "topic",
    },
    Tool {
        name: "why",
        description: "Explain one fact with no variables, such as `colleague(alice, bob)`. If it `holds`, `steps` \
                      prove it from stored statements. If not, `failures` shows where each rule fails.",
        explained: &[],
        others: "text params at from to ever as_of offset now",
    },
    Tool {
        name: "diff",
        description: "Show the validity that a goal's rows gained (`added`) and lost (`removed`) between two \
                      transactions.",
        explained: &[("since", "A transaction number or a time"), ("until", "By default, the latest")],
        others: "text params at from to offset limit now",
    },
    Tool {
        name: "history",
        description: "Show every row that a goal has ever had. `valid` is when it held in the world, and `tx` is the \
                      transactions [first, end) during which the store believed that.",
        explained: &[],
        others: "text params at from to as_of offset limit now",
    },
    Tool {
        name: "check",
        description: "List the violations of the stored constraints, `warn` ones too.",
        explained: &[],
        others: "at from to as_of offset limit",
    },
    Tool {
        name: "erase",
        description: "Remove from all of history, for good, the statements that match one of `patterns`, such as \
                      `salary(alice, _)`, or have one of `values`, and those that cite them. Without `yes` it only \
                      shows what would go: look first. For a fact that ended or was wrong, use `retract` in `execute`.",
        explained: &[],
        others: "patterns params values yes if_tx",
    },
];

impl Tool {
    /// Those that a client with this access may call.
    pub fn offered(access: Access, has_graph_query: bool) -> impl Iterator<Item = &'static Self> {
        TOOLS.iter().filter(move |tool| tool.needs() <= access && (has_graph_query || tool.name != GRAPH_QUERY))
    }

    /// The verb whose arguments it takes.
    fn verb(&self) -> Option<&'static Verb> {
        Verb::named(if self.name == GRAPH_QUERY { "query" } else { self.name }).ok()
    }

    fn needs(&self) -> Access {
        self.verb().map_or(Access::Read, |verb| verb.needs)
    }

    pub fn describe(&self, access: Access) -> rmcp::model::Tool {
        let verb = self.verb();
        let taken = verb.map_or(Json::Null, |verb| verb.request_schema().into());
        let explained = self.explained.iter().map(|&(name, help)| (name, Some(help)));
        let mut listed = Vec::from_iter(explained.chain(self.others.split(' ').map(|name| (name, None))));
        listed.sort_by_key(|&(name, _)| name != "text");
        let mut properties = Object::new();
        for (name, help) in listed {
            if access == Access::Admin || !WAIVERS.contains(&name) {
                let mut property = argument_type(name, &taken["properties"][name]);
                if let Some(help) = help {
                    property["description"] = help.into();
                }
                properties.insert(name.into(), property);
            }
        }
        let mut schema =
            Object::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        let required = if self.name == GRAPH_QUERY {
            &["text", "language"]
        } else {
            verb.map_or(&["topic"][..], |verb| verb.required)
        };
        if !required.is_empty() {
            schema.insert("required".into(), json!(required));
        }
        let writes = self.needs() != Access::Read;
        let marks = ToolAnnotations::new().read_only(!writes).destructive(writes).open_world(false);
        rmcp::model::Tool::new(self.name, self.description.trim_end(), schema).annotate(marks.idempotent(!writes))
    }
}

/// One type for an argument that has the schema `full` in its verb. Whatever takes several types takes a string.
fn argument_type(name: &str, full: &Json) -> Json {
    let string = json!({"type": "string"});
    match (name, full["type"].as_str()) {
        ("topic", _) => json!({"type": "string", "enum": guide::topics()}),
        ("language", _) => json!({"type": "string", "enum": Vec::from_iter(Verb::languages())}),
        ("offset" | "limit", _) => json!({"type": "integer"}),
        _ if arguments::MAPS.contains(&name) => {
            json!({"type": "array", "items": {"type": "object", "properties": {"name": string, "value": string}}})
        }
        (_, Some("array")) => json!({"type": "array", "items": string}),
        (_, Some(kind)) => json!({"type": kind}),
        (_, None) => string,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_lists_what_its_verb_requires_and_nothing_that_it_refuses() {
        for tool in TOOLS.iter().filter(|tool| tool.name != "guide") {
            let verb = tool.verb().unwrap();
            let (taken, listed) = (verb.request_schema(), tool.describe(Access::Admin).input_schema);
            let listed = listed["properties"].as_object().unwrap();
            assert!(verb.required.iter().all(|name| listed.contains_key(*name)), "{}", tool.name);
            for name in listed.keys().filter(|name| tool.name != "schema" || !["offset", "limit"].contains(&&***name)) {
                assert!(taken["properties"].get(name).is_some() || name == "language", "{} takes no {name}", tool.name);
            }
        }
    }
}
