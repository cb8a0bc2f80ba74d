//! One pass over a query's tokens, before it is parsed.
//!
//! The parser and the evaluator both recurse, and neither can be stopped while it reads or plans. So this refuses a
//! query that would take them too deep or too long. It also finds the few tokens that the parser does not report.

use std::ops::Range;

use whilom::front_end::Reader;
use whilom::{Error, ErrorCode, Place, Result, Value};

/// The greatest height of a query's tree. Each bracket adds a level, and so does each link in a chain of operators,
/// groups or steps of a path.
const MOST_LEVELS: usize = 512;

/// The most tokens, where one that is read several times counts as often.
pub(crate) const MOST_TOKENS: usize = 1 << 21;

/// The parser tries each form of these in turn, and reads their arguments again for each.
const READ_TWICE: [&str; 3] = ["REGEX", "SUBSTR", "REPLACE"];

/// The words that an update starts with.
const UPDATES: [&str; 10] = ["INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH"];

/// What one level takes of the stack where the libraries are not optimised, and what a query with none takes.
const LEVEL_BYTES: usize = 96 << 10;
const BASE_BYTES: usize = 512 << 10;

/// A goal is read with one more level for each variable, and has no more variables than this.
const MOST_COLUMNS: usize = 255;

/// What the pass found.
#[derive(Default)]
pub(crate) struct Outline {
    levels: usize,
    variables: usize,
    /// Where the `*` of each `SELECT *` is.
    pub stars: Vec<usize>,
}

/// A bracket that is open, or the query itself.
#[derive(Clone, Copy, Default)]
struct Bracket {
    holds: Content,
    /// Whether it is a `SELECT` or the query, in which any parenthesis outside `VALUES` holds an expression.
    is_query: bool,
    /// What the next bracket in it holds, if a keyword has said.
    next: Option<Content>,
    /// The links that the brackets around it had when it opened.
    outer_links: usize,
    links: usize,
    /// The height of the highest bracket in it.
    inner_levels: usize,
    has_path: bool,
    /// Whether it is a parenthesis among patterns, which holds a collection or a part of a path.
    is_collection: bool,
    /// Each token in it is read two to this power times.
    doublings: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Content {
    #[default]
    Patterns,
    Expression,
    Values,
}

impl Outline {
    pub fn of(text: &str, reader: &Reader) -> Result<Self> {
        if text.len() > Value::MAX_BYTES {
            return Err(Error::new(ErrorCode::Limit, "a query may have at most 16 MiB: import its data, and ask that"));
        }
        let current = Bracket { is_query: true, ..Bracket::default() };
        let mut pass = Pass { current, ..Pass::default() };
        let mut start = 0;
        while let Some(token) = next_token(text, start, pass.expects_operator()) {
            let place = || Place { source: reader.source(text), range: token.clone() };
            pass.take(&text[token.clone()], token.start).map_err(|error| error.at(&place()))?;
            start = token.end;
        }
        Ok(pass.outline)
    }

    /// How much stack it may take to parse and evaluate the query.
    pub fn stack_bytes(&self) -> usize {
        BASE_BYTES + LEVEL_BYTES * (self.levels + self.variables.min(MOST_COLUMNS))
    }
}

#[derive(Default)]
struct Pass<'t> {
    outline: Outline,
    outer: Vec<Bracket>,
    current: Bracket,
    /// The last two tokens, the later one first.
    previous: [&'t str; 2],
    tokens: usize,
    has_form: bool,
    /// Levels whose ends cannot be told, and which therefore count to the end of the query.
    hidden_levels: usize,
}

impl<'t> Pass<'t> {
    /// Whether a `<` here compares, and starts no IRI.
    fn expects_operator(&self) -> bool {
        let ends_operand = |last: char| is_name(last) || matches!(last, ')' | '}' | '"' | '\'' | ':');
        let [last, _] = self.previous;
        let is_operand = last.ends_with(ends_operand) || (last.len() > 1 && last.starts_with('<'));
        self.current.holds == Content::Expression && is_operand && !last.eq_ignore_ascii_case("DISTINCT")
    }

    fn take(&mut self, token: &'t str, at: usize) -> Result<()> {
        let is_after = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(self.previous[0]));
        let current = &mut self.current;
        match token {
            "(" | "[" | "{" => self.open(token),
            ")" | "]" | "}" => self.close(),
            "<<" => self.hidden_levels += 1,
            _ if current.holds == Content::Values => {}
            "*" if current.is_query && is_after(&["SELECT", "DISTINCT", "REDUCED"]) => self.outline.stars.push(at),
            // Each object of a path is a join of its own.
            "," => current.links += usize::from(current.has_path && current.holds == Content::Patterns),
            "|" | "/" | "*" | "+" | "?" | "!" | "^" | "-" | "&&" | "||" => {
                (current.links, current.has_path) = (current.links + 1, true)
            }
            // This may be a comparison after all, in an expression that was taken for a collection.
            _ if token.starts_with('<')
                && current.is_collection
                && !matches!(self.previous[0], "(" | "|" | "/" | "^" | "!") =>
            {
                self.hidden_levels += token.matches(['(', '[', '{', '<', '+', '-', '*', '/', '|', '&', '!']).count()
            }
            _ if token.starts_with(['?', '$']) => self.outline.variables += 1,
            _ if token.starts_with(is_name) => self.word(token)?,
            _ => {}
        }
        self.previous = [token, self.previous[0]];
        let Bracket { outer_links, links, inner_levels, doublings, .. } = self.current;
        self.outline.levels = self.outline.levels.max(outer_links + links + inner_levels + self.hidden_levels);
        self.tokens += 1 << doublings;
        let message = if self.outline.levels > MOST_LEVELS {
            format!(
                "a query may have at most {MOST_LEVELS} levels of brackets and chained operators, groups and steps: \
                 list alternatives with VALUES or IN, or store a rule"
            )
        } else if self.tokens > MOST_TOKENS {
            format!(
                "a query may have at most {MOST_TOKENS} tokens, where one counts double for each OPTIONAL, `!`, REGEX, \
                 SUBSTR, REPLACE or cast around it: ask for less, or nest less with BIND"
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Limit, message))
    }

    fn word(&mut self, word: &str) -> Result<()> {
        // The parser needs no space after a keyword.
        let starts_with =
            |keyword: &&str| word.get(..keyword.len()).is_some_and(|own| own.eq_ignore_ascii_case(keyword));
        let is_any = |keywords: &[&str]| keywords.iter().any(starts_with) && !word.contains(':');
        if !self.has_form && is_any(&UPDATES) {
            let name = word.to_ascii_uppercase();
            let message = format!("{name} is SPARQL Update, and only queries are answered: ");
            return Err(
                Error::new(ErrorCode::Syntax, message).hint("to change the store, import a file or run a script")
            );
        }
        self.has_form |= is_any(&["SELECT", "ASK", "CONSTRUCT", "DESCRIBE"]);
        self.current.is_query |= is_any(&["SELECT"]);
        // Nor does it need one before a keyword, as in `1FILTER(`.
        let start = word.split(':').next().unwrap_or_default().to_ascii_uppercase();
        if start.ends_with("BIND") || start.contains("FILTER") {
            self.current.next = Some(Content::Expression);
        } else if is_any(&["VALUES"]) && self.current.holds == Content::Patterns {
            self.current.next = Some(Content::Values);
        }
        Ok(())
    }

    fn open(&mut self, bracket: &str) {
        let outer = &mut self.current;
        let holds = match (outer.holds, outer.next, bracket) {
            (Content::Values, ..) | (_, Some(Content::Values), _) => Content::Values,
            (Content::Expression, _, "(") | (_, Some(Content::Expression), "(") => Content::Expression,
            (.., "(") if outer.is_query => Content::Expression,
            _ => Content::Patterns,
        };
        // The variables of `VALUES` come before its rows.
        outer.next = outer.next.filter(|&next| next == Content::Values && bracket == "(");
        // The rows of `VALUES` and the arguments of a function are lists, and no chain.
        outer.links += usize::from(outer.holds == Content::Patterns && bracket != "[");
        let [last, before] = self.previous;
        let is = |word: &&str| word.eq_ignore_ascii_case(last);
        let is_cast = holds == Content::Expression && (last.contains(':') && !last.starts_with(['"', '\'']));
        let is_negated = last == "!" || (before == "!" && last.starts_with(is_name));
        let doublings = u32::from(is_cast || READ_TWICE.iter().any(is) || is(&"OPTIONAL"))
            + u32::from(is_negated)
            + 2 * u32::from(is(&"GROUP_CONCAT"));
        let (outer_links, doublings) = (outer.outer_links + outer.links, outer.doublings + doublings);
        let is_collection = bracket == "(" && holds == Content::Patterns;
        let inner = Bracket { holds, is_collection, outer_links, links: 1, doublings, ..Bracket::default() };
        self.outer.push(std::mem::replace(&mut self.current, inner));
    }

    fn close(&mut self) {
        let Some(outer) = self.outer.pop() else { return };
        let inner_levels = outer.inner_levels.max(self.current.links + self.current.inner_levels);
        self.current = Bracket { inner_levels, ..outer };
    }
}

fn is_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii()
}

/// The first token at or after `start`.
pub(super) fn next_token(text: &str, mut start: usize, expects_operator: bool) -> Option<Range<usize>> {
    loop {
        let rest = text[start..].trim_ascii_start();
        start = text.len() - rest.len();
        let up_to = |end: Option<usize>| end.unwrap_or(rest.len());
        let length = match rest.chars().next()? {
            '#' => {
                start += up_to(rest.find(['\n', '\r']));
                continue;
            }
            '"' | '\'' => string_length(rest),
            '<' if rest.starts_with("<<") => 2,
            '<' if !expects_operator => rest.find('>').map_or(rest.len(), |end| end + 1),
            '?' | '$' => 1 + rest[1..].find(|letter| !is_name(letter)).unwrap_or(rest.len() - 1),
            first if is_name(first) || matches!(first, ':' | '@') => name_length(rest),
            _ if ["&&", "||", "^^", "!="].iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => 1,
        };
        return Some(start..start + length);
    }
}

fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let mut at = quote.len();
    while at < bytes.len() && !bytes[at..].starts_with(quote) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + quote.len()).min(bytes.len())
}

/// The length of a keyword, a number, a prefixed name or a language tag.
fn name_length(text: &str) -> usize {
    let (mut letters, mut is_prefixed) = (text.char_indices(), text.starts_with('@'));
    while let Some((at, letter)) = letters.next() {
        match letter {
            ':' => is_prefixed = true,
            '\\' if is_prefixed => _ = letters.next(),
            '-' | '%' if is_prefixed => {}
            '.' if is_prefixed && text[at + 1..].starts_with(is_name) => {}
            _ if is_name(letter) || at == 0 => {}
            _ => return at,
        }
    }
    text.len()
}
