//! The values in a scenario's table, and whether whilom's are the same.

use std::collections::{BTreeMap, BTreeSet};

use whilom::{Duration, Time, Value};

use crate::graph::{Graph, Properties};

type Entries = BTreeMap<String, Expected>;

pub enum Expected {
    Value(Value),
    List(Vec<Expected>),
    Node(BTreeSet<String>, Entries),
    /// With its type. In a path, also whether it points forward.
    Relationship(BTreeSet<String>, Entries, Option<bool>),
    Path(Vec<Expected>),
    /// A map, or a number that is not finite. Nothing of whilom's equals it.
    Other,
}

/// Whether two lists have the same items, in the same order or in any.
pub fn pair_off<A, B>(wanted: &[A], found: &[B], is_ordered: bool, is_same: impl Fn(&A, &B) -> bool) -> bool {
    let mut left = Vec::from_iter(found);
    let mut take = |wanted: &A| {
        let position =
            left.iter().take(if is_ordered { 1 } else { usize::MAX }).position(|found| is_same(wanted, found));
        position.map(|position| left.remove(position)).is_some()
    };
    wanted.len() == found.len() && wanted.iter().all(&mut take)
}

impl Expected {
    pub fn read(text: &str) -> Self {
        Reader(text).value()
    }

    pub fn fits(&self, found: &Value, graph: &Graph, is_ordered: bool) -> bool {
        let fits = |wanted: &Self, found: &Value| wanted.fits(found, graph, is_ordered);
        let has = |wanted: &Entries, found: &Properties| {
            wanted.keys().eq(found.keys()) && wanted.values().zip(found.values()).all(|(a, b)| fits(a, b))
        };
        match (self, found) {
            // The TCK writes times and durations as strings.
            (Self::Value(Value::String(text)), Value::Time(time)) => {
                is_in_milliseconds(text) && Time::parse(&with_seconds(text)) == Some(*time)
            }
            (Self::Value(Value::String(text)), Value::Duration(length)) => {
                is_in_milliseconds(text) && Duration::parse(text) == Some(*length)
            }
            (Self::Value(wanted), _) => wanted == found,
            (Self::List(wanted), Value::List(items)) => pair_off(wanted, items, is_ordered, fits),
            (Self::Node(labels, entries), _) => {
                graph.node(found).is_some_and(|(own, properties)| own == labels && has(entries, properties))
            }
            (Self::Relationship(types, entries, _), Value::List(own))
                if let [Value::Node(_), Value::String(name), Value::Node(_), rest @ ..] = &own[..] =>
            {
                let pair = |item: &Value| {
                    if let Value::List(pair) = item {
                        Some((pair[0].as_str()?.to_owned(), pair[1].clone()))
                    } else {
                        None
                    }
                };
                types.contains(&**name) && has(entries, &rest.iter().filter_map(pair).collect())
            }
            (Self::Path(wanted), Value::List(own)) => {
                let leads_on = |(at, step): (usize, &Self)| match (step, &own[at]) {
                    (Self::Relationship(_, _, Some(is_forward)), Value::List(link)) => {
                        let (from, to) = if *is_forward { (at - 1, at + 1) } else { (at + 1, at - 1) };
                        link[0] == own[from] && link[2] == own[to]
                    }
                    _ => true,
                };
                pair_off(wanted, own, true, fits) && wanted.iter().enumerate().all(leads_on)
            }
            _ => false,
        }
    }
}

fn is_in_milliseconds(text: &str) -> bool {
    text.split('.').nth(1).unwrap_or_default().bytes().take_while(u8::is_ascii_digit).count() <= 3
}

/// The TCK leaves out seconds that are 0, also before an offset.
fn with_seconds(text: &str) -> String {
    match text.split_at_checked(16) {
        Some((minute, rest)) if !rest.starts_with(':') => format!("{minute}:00{rest}"),
        _ => text.into(),
    }
}

struct Reader<'t>(&'t str);

impl Reader<'_> {
    fn take(&mut self, word: &str) -> bool {
        self.0.trim_start().strip_prefix(word).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self, ends: &str) -> String {
        let (word, rest) = self
            .0
            .trim_start()
            .split_at(self.0.trim_start().find(|c| ends.contains(c)).unwrap_or(self.0.trim_start().len()));
        self.0 = rest;
        word.trim_matches('`').into()
    }

    fn until<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.take(end) && !self.0.is_empty() {
            items.push(item(self));
            self.take(",");
        }
        items
    }

    fn entries(&mut self) -> Entries {
        let entry = |this: &mut Self| (this.word(":"), if this.take(":") { this.value() } else { Expected::Other });
        if self.take("{") { self.until("}", entry).into_iter().collect() } else { Entries::new() }
    }

    fn element(&mut self, end: &str) -> (BTreeSet<String>, Entries) {
        let names = std::iter::from_fn(|| self.take(":").then(|| self.word(": {)]"))).collect();
        let entries = self.entries();
        self.take(end);
        (names, entries)
    }

    fn value(&mut self) -> Expected {
        if self.take("(") {
            let (labels, entries) = self.element(")");
            Expected::Node(labels, entries)
        } else if let Some(way) = [("-[", Some(true)), ("<-[", Some(false))].iter().find(|(start, _)| self.take(start))
        {
            let (types, entries) = self.element("]");
            _ = self.take("->") || self.take("-");
            Expected::Relationship(types, entries, way.1)
        } else if self.take("<") {
            Expected::Path(self.until(">", Self::value))
        } else if self.0.trim_start().starts_with("[:") && self.take("[") {
            let (types, entries) = self.element("]");
            Expected::Relationship(types, entries, None)
        } else if self.take("[") {
            Expected::List(self.until("]", Self::value))
        } else if self.0.trim_start().starts_with('{') {
            self.entries();
            Expected::Other
        } else if self.take("'") {
            Expected::Value(self.string().into())
        } else {
            match &*self.word(",]} ") {
                "null" => Expected::Value(Value::Null),
                word => (word.parse().map(Value::Bool).or(word.parse().map(Value::Int)).ok())
                    .or_else(|| Value::number(word.parse().ok()?))
                    .map_or(Expected::Other, Expected::Value),
            }
        }
    }

    fn string(&mut self) -> String {
        let (mut text, mut characters) = (String::new(), self.0.chars());
        while let Some(character) = characters.next().filter(|character| *character != '\'') {
            text.push(match (character == '\\').then(|| characters.next()).flatten() {
                Some('n') => '\n',
                Some('t') => '\t',
                escaped => escaped.unwrap_or(character),
            });
        }
        self.0 = characters.as_str();
        text
    }
}
