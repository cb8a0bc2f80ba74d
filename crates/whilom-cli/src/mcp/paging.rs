//! Cuts a result to a size that a model can read, and says how to get the rest.

use whilom::output::Json;
use whilom::{AsOf, Options};

/// How many rows a list has unless the call asks otherwise…
const DEFAULT_ROWS: usize = 100;
/// …and how many bytes, though it always has its first row.
const DEFAULT_BYTES: usize = 32 << 10;

/// The lists in a document that a limit cuts.
const LISTS: [&str; 7] = ["rows", "hits", "facts", "added", "removed", "violations", "steps"];

#[derive(Clone, Copy, Default)]
pub struct Page {
    pub offset: usize,
    /// What the call asked for.
    pub limit: Option<usize>,
    rules_as_of: Option<AsOf>,
    /// No `as_of` shows the rows of a dry run again.
    pub is_dry_run: bool,
}

impl Page {
    pub fn of(options: &Options) -> Self {
        let Options { offset, limit, rules_as_of, dry_run: is_dry_run, .. } = *options;
        Self { offset, limit, rules_as_of, is_dry_run }
    }

    /// The most rows that it has.
    pub fn rows(self) -> usize {
        self.limit.unwrap_or(DEFAULT_ROWS)
    }

    /// Cuts the lists of a document, which start at this page. If more follows, a note says that `again` gets it.
    pub fn cut(self, mut document: Json, again: &str) -> Json {
        let lists = || LISTS.iter().filter_map(|key| document.get(key)?.as_array());
        let kept = lists().map(|rows| self.fitting(rows)).min().unwrap_or(self.rows());
        let is_cut = document["truncated"] == true || lists().any(|rows| rows.len() > kept);
        // A verb may keep to a smaller default than the page's.
        let given = lists().map(Vec::len).max().filter(|&rows| rows > 0).unwrap_or(kept);
        let longest = lists().map(|rows| self.offset.saturating_add(rows.len()) as u64).max();
        let total = document["tuples"]
            .as_u64()
            .or(document["total"].as_u64())
            .or(longest.filter(|_| document["truncated"] != true));
        for key in LISTS {
            if let Some(Json::Array(rows)) = document.get_mut(key) {
                rows.truncate(kept);
            }
        }
        if is_cut {
            self.mark_cut(&mut document, kept.min(given), total, again);
        } else if let Some(tuples) = document["other_times"].as_u64() {
            let rows = crate::print::counted(tuples, "row");
            let note = format!("No row holds then, but the goal has {rows} at other times: ask with \"ever\": true.");
            document["note"] = note.into();
        }
        document
    }

    /// Says that more follows the `kept` rows of this page, and that `again` gets it.
    pub fn mark_cut(self, document: &mut Json, kept: usize, total: Option<u64>, again: &str) {
        let end = self.offset.saturating_add(kept);
        let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
        let same_state = if self.is_dry_run { String::new() } else { self.same_answer(document) };
        document["truncated"] = true.into();
        document["note"] = format!(
            "Cut after row {end}{of}. For the next rows, {again} with \"offset\": {end}{same_state}; or raise \
             `limit`, or ask for less."
        )
        .into();
    }

    /// The arguments under which another call sees the same rows, however late it comes and whatever is committed.
    fn same_answer(self, document: &Json) -> String {
        let rules = if let Some(AsOf::Tx(tx)) = self.rules_as_of { tx.into() } else { Json::Null };
        let [from, to] = [0, 1].map(|end| &document["during"][end]);
        let echoed = ["since", "until", "at", "from", "to", "now"].map(|name| (name, &document[name]));
        let others = [("from", from), ("to", to), ("rules_as_of", &rules)];
        let pinned = [("as_of", &document["tx"])].into_iter().chain(echoed).chain(others);
        // The tools list each of these as a string, and some clients send nothing else.
        let written = |(name, value): (&str, &Json)| match value {
            Json::Null => String::new(),
            Json::Number(tx) => format!(", \"{name}\": \"{tx}\""),
            _ => format!(", \"{name}\": {value}"),
        };
        pinned.map(written).collect()
    }

    /// How many of these rows the page has room for.
    pub fn fitting<'a>(self, rows: impl IntoIterator<Item = &'a Json>) -> usize {
        let mut bytes = 0;
        let is_over = |row: &Json| {
            bytes += row.to_string().len();
            bytes > DEFAULT_BYTES
        };
        let over = if self.limit.is_none() { rows.into_iter().position(is_over) } else { None };
        over.map_or(self.rows(), |fitting| fitting.clamp(1, self.rows()))
    }
}

/// Cuts the lists of rules in a report, which only repeat the call's own text.
pub fn shorten_programs(report: &mut Json) {
    for program in report.get_mut("programs").and_then(Json::as_array_mut).into_iter().flatten() {
        for key in ["rules_added", "rules_removed"] {
            if let Some(rules) = program[key].as_array_mut().filter(|rules| rules.len() > DEFAULT_ROWS) {
                let more = rules.drain(DEFAULT_ROWS..).len();
                rules.push(format!("… and {more} more").into());
            }
        }
    }
}
