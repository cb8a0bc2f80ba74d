//! RDF terms as values. Each term is one value, and each value but `null` is one term.
//!
//! Stores keep these values, so the encoding must never change.
//!
//! | Term | Value |
//! | --- | --- |
//! | `<http://a>` | `["http://a"]` |
//! | A blank node | A node |
//! | `"chat"@fr` | `["chat", "@fr"]` |
//! | `"text"`, `42`, `1.5`, `true`, and a time or a duration in its canonical form | That value |
//! | Any other literal, such as `"042"^^xsd:integer` | `["042", ["http://www.w3.org/2001/XMLSchema#integer"]]` |
//!
//! One rule keeps the two directions inverse: a typed literal becomes a plain value only if that value is written back as
//! the very same literal.

use oxrdf::vocab::{rdf, xsd};
use oxrdf::{BlankNode, Literal, NamedNode, NamedNodeRef, Term, TermRef};
use whilom_core::json::{node_from_text, to_line, value_from_text};
use whilom_core::{Decimal, Duration, Function, Result, Time, Value};

/// The datatype of the values for which XML Schema has none. Such a literal's text is the value's JSON.
const OWN_DATATYPE: NamedNodeRef = NamedNodeRef::new_unchecked("urn:whilom:value");

/// The value of a term. It fails if the term is longer than a value may be.
///
/// A blank node is the node that its label spells, and any other label stands for a node of its own.
pub fn value_of(term: TermRef) -> Result<Value> {
    match term {
        TermRef::NamedNode(iri) => iri_value(iri.as_str()),
        TermRef::BlankNode(node) => {
            node_from_text(node.as_str()).map_or_else(|| Function::Node.apply(&[node.as_str().into()]), Ok)
        }
        TermRef::Literal(literal) => {
            let (text, datatype) = (literal.value(), literal.datatype());
            match (literal.language(), plain_value(text, datatype)) {
                (Some(language), _) => Value::list([text.into(), format!("@{language}").into()]),
                (None, Some(value)) => whilom_core::checked_value(&value),
                (None, None) => Value::list([text.into(), iri_value(datatype.as_str())?]),
            }
        }
    }
}

/// The term of a value. `null` has none.
pub fn term_of(value: &Value) -> Option<Term> {
    Some(match value {
        Value::Null => return None,
        Value::Node(bytes) => BlankNode::new_unchecked(format!("{:032x}", u128::from_be_bytes(*bytes))).into(),
        _ if let Some(iri) = as_iri(value) => NamedNode::new_unchecked(iri).into(),
        _ => encoded_literal(value).unwrap_or_else(|| plain_literal(value)).into(),
    })
}

/// The value of an IRI.
pub fn iri_value(iri: &str) -> Result<Value> {
    Value::list([iri.into()])
}

/// The IRI that a value stands for, if it stands for one.
pub fn as_iri(value: &Value) -> Option<&str> {
    value.as_wrapped().filter(|text| is_iri(text))
}

/// Whether a text has a scheme, and only characters that Turtle allows in an IRI.
fn is_iri(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'))
    };
    let is_forbidden = |byte| matches!(byte, 0..=b' ' | b'<' | b'>' | b'"' | b'{' | b'}' | b'|' | b'^' | b'`' | b'\\');
    text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme)) && !text.bytes().any(is_forbidden)
}

/// Whether a text is a language tag as the parsers give one, which is in lower case.
fn is_language(tag: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    tag.split('-').all(is_part) && !tag.bytes().take_while(|&byte| byte != b'-').any(|byte| byte.is_ascii_digit())
}

/// The literal that a list of a text and a language or a datatype stands for, if it is such a list.
fn encoded_literal(value: &Value) -> Option<Literal> {
    let Value::List(list) = value else { return None };
    let [Value::String(text), tag] = &list[..] else { return None };
    if let Some(language) = tag.as_str().and_then(|tag| tag.strip_prefix('@')) {
        return is_language(language).then(|| Literal::new_language_tagged_literal_unchecked(&**text, language));
    }
    let datatype = NamedNodeRef::new_unchecked(as_iri(tag)?);
    plain_value(text, datatype).is_none().then(|| Literal::new_typed_literal(&**text, datatype))
}

/// The value that is written as exactly this literal, if there is one.
fn plain_value(text: &str, datatype: NamedNodeRef) -> Option<Value> {
    let value = match datatype {
        xsd::STRING => return Some(text.into()),
        rdf::LANG_STRING => return None,
        xsd::INTEGER | xsd::DECIMAL | xsd::DOUBLE => text.parse::<Decimal>().ok()?.into(),
        xsd::BOOLEAN => Value::Bool(text.parse().ok()?),
        xsd::DATE_TIME => Value::Time(Time::parse(text)?),
        xsd::DAY_TIME_DURATION => Value::Duration(match text.strip_prefix('-') {
            Some(opposite) => Duration(Duration::parse(opposite)?.0.checked_neg()?),
            None => Duration::parse(text)?,
        }),
        OWN_DATATYPE => value_from_text(text).ok()?,
        _ => return None,
    };
    let is_same = |own: &Literal| own.value() == text && own.datatype() == datatype;
    matches!(term_of(&value), Some(Term::Literal(own)) if is_same(&own)).then_some(value)
}

fn plain_literal(value: &Value) -> Literal {
    let (text, datatype) = match *value {
        Value::String(ref text) => return Literal::new_simple_literal(&**text),
        Value::Int(int) => (int.to_string(), xsd::INTEGER),
        Value::Bool(bool) => (bool.to_string(), xsd::BOOLEAN),
        Value::Time(time) if time.is_finite() => (time.with_text(without_trailing_zeros), xsd::DATE_TIME),
        Value::Duration(duration) if duration.is_finite() => (duration_text(duration), xsd::DAY_TIME_DURATION),
        _ if let Some(number) = value.as_decimal() => number_text(number),
        _ => (to_line(value), OWN_DATATYPE),
    };
    Literal::new_typed_literal(text, datatype)
}

/// A number is a double only if its digits lie too far from the point to write out.
fn number_text(number: Decimal) -> (String, NamedNodeRef<'static>) {
    let (sign, digits) = (if number.coefficient() < 0 { "-" } else { "" }, number.coefficient().unsigned_abs());
    let (most, places) = (Decimal::DIGITS as i32, number.exponent().unsigned_abs() as usize);
    if number.magnitude() >= most || number.exponent() < -most {
        (format!("{sign}{digits}e{}", number.exponent()), xsd::DOUBLE)
    } else if number.exponent() >= 0 {
        (format!("{sign}{digits}{}", "0".repeat(places)), xsd::INTEGER)
    } else {
        let digits = format!("{digits:0width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        (format!("{sign}{whole}.{fraction}"), xsd::DECIMAL)
    }
}

fn without_trailing_zeros(time: &str) -> String {
    if time.contains('.') { format!("{}Z", time.trim_end_matches(['Z', '0'])) } else { time.into() }
}

fn duration_text(Duration(signed): Duration) -> String {
    let (sign, millis) = (if signed < 0 { "-" } else { "" }, signed.unsigned_abs());
    let part = |count: u64, unit: &str| if count == 0 { String::new() } else { format!("{count}{unit}") };
    let days = part(millis / 86_400_000, "D");
    let mut clock = part(millis / 3_600_000 % 24, "H") + &part(millis / 60_000 % 60, "M");
    if !millis.is_multiple_of(60_000) || millis == 0 {
        let seconds = format!("{}.{:03}", millis / 1000 % 60, millis % 1000);
        clock += &format!("{}S", seconds.trim_end_matches('0').trim_end_matches('.'));
    }
    format!("{sign}P{days}{}{clock}", if clock.is_empty() { "" } else { "T" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn each_kind_of_term_has_its_fixed_value() {
        let typed = |text: &str, kind: &str| format!("\"{text}\"^^<http://www.w3.org/2001/XMLSchema#{kind}>");
        let kept = |text: &str, kind: &str| {
            (typed(text, kind), format!("[\"{text}\", [\"http://www.w3.org/2001/XMLSchema#{kind}\"]]"))
        };
        let cases = [
            ("<http://a>".into(), r#"["http://a"]"#.into()),
            (r#""<http://a>""#.into(), r#""<http://a>""#.into()),
            (r#""chat"@fr"#.into(), r#"["chat", "@fr"]"#.into()),
            (typed("-42", "integer"), "-42".into()),
            (typed("100000000000000000000", "integer"), "100000000000000000000".into()),
            (typed("0.25", "decimal"), "0.25".into()),
            (typed("15e299", "double"), "1.5e300".into()),
            (typed("true", "boolean"), "true".into()),
            (typed("2024-03-01T09:30:00.25Z", "dateTime"), "2024-03-01T09:30:00.250Z".into()),
            (typed("-P1DT12H", "dayTimeDuration"), "-36h".into()),
            (r#""[1,\"a\"]"^^<urn:whilom:value>"#.replace(',', ", "), r#"[1, "a"]"#.into()),
            kept("042", "integer"),
            kept("42", "int"),
            kept("2.0", "decimal"),
            kept("2", "decimal"),
            kept("1.5e0", "double"),
            kept("1", "boolean"),
            kept("2024-03-01", "date"),
            kept("2024-03-01T09:30:00+01:00", "dateTime"),
            kept("PT36H", "dayTimeDuration"),
        ];
        for (text, expected) in cases {
            let term: Term = text.parse().unwrap();
            let value = value_of(term.as_ref()).unwrap();
            assert_eq!((value.to_string(), term_of(&value)), (expected, Some(term)));
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let texts = vec!["", "1", "01", "true", "@en", "@EN", "@", "a:b", "a b:c", "[1]", "PT1S", "inf"];
        let datatypes = vec![xsd::STRING, xsd::INTEGER, xsd::BOOLEAN, rdf::LANG_STRING, OWN_DATATYPE];
        let scalar = prop_oneof![
            4 => select(texts).prop_map(Value::from),
            2 => select(datatypes).prop_map(|datatype| iri_value(datatype.as_str()).unwrap()),
            1 => (any::<i64>(), -60..60).prop_map(|(digits, power)| Decimal::new(digits.into(), power).unwrap().into()),
            1 => (Time::FIRST.0..Time::LAST.0).prop_map(|millis| Value::Time(Time(millis))),
            1 => (any::<i64>(), 0..64).prop_map(|(millis, shift)| Value::Duration(Duration(millis >> shift))),
            1 => any::<[u8; 16]>().prop_map(Value::Node),
            1 => select(vec![Time::INF.into(), Duration::NEG_INF.into(), Value::Statement(7), true.into()]),
        ];
        let list = |item| proptest::collection::vec(item, 0..3).prop_map(|items| Value::list(items).unwrap());
        scalar.prop_recursive(2, 8, 2, list)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(18),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_value_comes_back_from_its_term(value in values()) {
            prop_assert_eq!(value_of(term_of(&value).unwrap().as_ref()).unwrap(), value);
        }
    }
}
