//! Where in a query an error is.

use std::ops::Range;

use whilom::front_end::Reader;
use whilom::{Error, ErrorCode, Place};

use super::outline::next_token;
use super::{PARSER, PREFIXES};

/// More spaces than any keyword has letters.
const GAP: &str = "                ";

fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Only messages use these, so it is enough to take a `<` for an IRI's start where a `>` comes before any space.
    let next = |start: usize| {
        let rest = text[start..].trim_ascii_start().strip_prefix('<');
        let end = rest.map(|rest| rest.bytes().find(|byte| matches!(byte, b'>' | b'<') || byte.is_ascii_whitespace()));
        next_token(text, start, end.is_some_and(|end| end != Some(b'>')))
    };
    std::iter::successors(next(0), move |last| next(last.end))
}

/// Points an error at an IRI. If the text does not have it, it points at the first `keyword`.
pub(crate) fn at_iri(error: Error, iri: &str, keyword: &str, text: &str, reader: &Reader) -> Error {
    let find = |wanted: &str| tokens(text).find(|token| text[token.clone()].eq_ignore_ascii_case(wanted));
    let abbreviates = |token: &Range<usize>| {
        text[token.clone()].split_once(':').is_some_and(|(_, name)| !name.is_empty() && iri.ends_with(name))
    };
    match find(&format!("<{iri}>")).or_else(|| tokens(text).find(abbreviates)).or_else(|| find(keyword)) {
        Some(range) => error.at(&Place { source: reader.source(text), range }),
        None => error,
    }
}

/// The error in a text that the parser has refused with `complaint`.
pub(super) fn syntax_error(complaint: &str, text: &str, reader: &Reader) -> Error {
    let range = unexpected_token(text).unwrap_or(text.trim_end().len()..text.trim_end().len());
    let (token, before) = (&text[range.clone()], &text[..range.start]);
    let message = match token {
        _ if let Some(prefix) = undeclared_prefix(token, before) => {
            format!("no prefix `{prefix}:` is declared: start with `PREFIX {prefix}: <…>`")
        }
        _ if let Some(rule) = broken_rule(complaint) => rule,
        "" => "the query ends too soon: look for a missing bracket, quote or operand".into(),
        _ if token.starts_with('<')
            && token.ends_with('>')
            && oxrdf::NamedNode::new(&token[1..token.len() - 1]).is_err() =>
        {
            "this is no absolute IRI: write it in full, or start with BASE <…>".into()
        }
        _ if before.trim().is_empty() => "a query starts with PREFIX, SELECT, ASK, CONSTRUCT or DESCRIBE".into(),
        _ => "SPARQL 1.1 does not allow this here: look for a slip in it, or for something missing before it".into(),
    };
    Error::new(ErrorCode::Syntax, message).at(&Place { source: reader.source(text), range })
}

/// The token at which the parser gives up, unless that is the end of the text.
///
/// It tries a keyword by taking as many letters as that has, so the place that it reports may lie several tokens too far.
/// With a gap after each token, that place is in the right token or in its gap.
fn unexpected_token(text: &str) -> Option<Range<usize>> {
    let (mut spread, mut starts) = (String::new(), Vec::new());
    let is_mark = |letter: char| letter.is_whitespace() || "(){}[],;#".contains(letter);
    for token in tokens(text) {
        starts.push((spread.len(), token.clone()));
        spread += &text[token.clone()];
        if spread.ends_with(is_mark) || text[token.end..].chars().next().is_none_or(is_mark) {
            spread += GAP;
        }
    }
    let complaint = PARSER.clone().parse_query(&spread).err()?.to_string();
    let (line, column) = complaint.strip_prefix("error at ")?.split_once(": ")?.0.split_once(':')?;
    let [line, column] = [line, column].map(|number| number.parse::<usize>().ok()?.checked_sub(1));
    let line_start: usize = spread.split_inclusive('\n').take(line?).map(str::len).sum();
    let offset = line_start + spread[line_start..].char_indices().nth(column?)?.0;
    starts.into_iter().rfind(|(start, _)| *start <= offset).map(|(_, token)| token)
}

/// A token's prefix, if the text before it does not declare that.
fn undeclared_prefix<'t>(token: &'t str, before: &str) -> Option<&'t str> {
    let (prefix, _) = token.split_once(':').filter(|_| token.starts_with(char::is_alphabetic))?;
    let is_declared = PREFIXES.iter().any(|(own, _)| *own == prefix)
        || tokens(before).any(|earlier| before[earlier].strip_suffix(':') == Some(prefix));
    (!is_declared).then_some(prefix)
}

/// The parser lists all that it expected, and among that may be a sentence about a rule beyond the grammar.
fn broken_rule(complaint: &str) -> Option<String> {
    let items = complaint.split_once("expected ")?.1.trim_start_matches("one of ").split(", ");
    let is_sentence = |item: &&str| item.split(' ').count() > 3 && item.starts_with(char::is_alphabetic);
    let sentence = items.filter(|item| !item.contains("1.2")).find(is_sentence)?;
    let fix = if sentence.ends_with("that is unbound") { ": put it in GROUP BY, or in an aggregate" } else { "" };
    Some(format!("{sentence}{fix}"))
}
