//! Cypher's operators on values, where they differ from whilom's. The engine calls them like its own.

use std::cmp::Ordering;
use std::collections::HashSet;

use Value::{Bool, Int, List, Null};
use whilom_core::{Comparison, Error, ErrorCode, Foreign, Function, Predicate, Result, Type, Value};

/// Declares each function by the arguments that it takes. Of any others it is `null` if one is, and else an error.
macro_rules! functions {
    ($($(#[$doc:meta])* $constant:ident $name:literal { $($arguments:pat $(if $guard:expr)? => $result:expr),+ })*) => {$(
        $(#[$doc])*
        pub const $constant: Function = Function::Foreign(&Foreign {
            name: $name,
            apply: |all| match all {
                $($arguments $(if $guard)? => Ok(Value::from($result)),)+
                #[allow(unreachable_patterns)]
                _ => misfit($name, all),
            },
        });
    )*};
}

functions! {
    EQUAL "=" { [a, b] => equal(a, b) }
    LESS "<" { [a, b] => order(a, b).map(Ordering::is_lt) }
    LESS_OR_EQUAL "<=" { [a, b] => order(a, b).map(Ordering::is_le) }
    IS_NULL "IS NULL" { [a] => a.is_null() }
    NOT "NOT" { [Bool(a)] => !a }
    AND "AND" { [a, b] => every([truth(a)?, truth(b)?]) }
    OR "OR" { [a, b] => some([truth(a)?, truth(b)?]) }
    XOR "XOR" { [a, b] => truth(a)?.zip(truth(b)?).map(|(a, b)| a != b) }
    /// Its argument, which must be a truth value.
    CONDITION "a condition" { [Bool(a)] => *a }
    IN "IN" { [a, List(items)] => some(items.iter().map(|item| equal(a, item))) }
    STARTS "STARTS WITH" { [a, b] => a.as_str().zip(b.as_str()).map(|(a, b)| a.starts_with(b)) }
    ENDS "ENDS WITH" { [a, b] => a.as_str().zip(b.as_str()).map(|(a, b)| a.ends_with(b)) }
    CONTAINS "CONTAINS" { [a, b] => a.as_str().zip(b.as_str()).map(|(a, b)| a.contains(b)) }
    MATCHES "=~" {
        [a @ Value::String(_), Value::String(b)] => matches_whole(a, b)?,
        [_, _] => Null
    }
    /// Conditions and results in turn, and then the result if no condition is true.
    CASE "CASE" { [pairs @ .., last] => pairs.chunks(2).find(|pair| pair[0] == Bool(true)).map_or(last, |pair| &pair[1]).clone() }
    ALL "all" { [List(tests)] => every(truths(tests)) }
    ANY "any" { [List(tests)] => some(truths(tests)) }
    SINGLE "single" { [List(tests)] => single(tests) }

    ADD "Cypher's +" { [a, b] => add(a, b)? }
    /// Of two numbers and a witness of whether either is a float.
    DIVIDE "Cypher's /" { [a, b, witness] => divide(a, b, witness)? }
    REMAINDER "%" { [a, b] => remainder(a, b)? }
    /// The witness for what is computed from these values or witnesses.
    FRACTION "is a float" { all if !all.iter().any(Value::is_null) => if all.iter().any(is_float) { Value::Float(0.5) } else { Int(0) } }
    SIGN "sign" { [a] if a.kind() == Type::Number => a.cmp(&Int(0)) as i64 }
    TO_INTEGER "toInteger" { [Bool(a)] => i64::from(*a), [a] if is_numeric(a) => truncate(&to_number(a))? }
    TO_FLOAT "toFloat" { [a] if is_numeric(a) => to_number(a) }
    /// Of a value and a witness of whether it is a float, as the next is too.
    TO_BOOLEAN "toBoolean" {
        [Bool(a), _] => *a,
        [Int(a), Int(0)] => *a != 0,
        [Int(a), _] => Err::<Value, _>(unknown_floats(format!("`toBoolean({a})`")))?,
        [Value::String(a), _] => a.to_lowercase().parse::<bool>().ok()
    }
    TO_STRING "toString" { [a, witness] if !matches!(a, List(_) | Value::Node(_)) => to_string(a, witness)? }
    TO_TIME "datetime" { [a @ Value::Time(_)] => a.clone(), [Value::String(a)] => to_time(a)? }
    /// Its argument if that is a time, and else `null`.
    IF_TIME "if a time" { [a] => (a.kind() == Type::Time).then(|| a.clone()) }

    INDEX "[index]" { [List(items), Int(at)] => items.get(position(*at, items.len()).unwrap_or(usize::MAX)).cloned() }
    SLICE "[from..to]" { [List(items), Int(from), Int(to)] => slice(items, *from, *to)? }
    /// Its argument, which must be a list.
    AS_LIST "a walk through a list" { [a @ List(_)] => a.clone() }
    REVERSE "reverse" {
        [List(items)] => Value::list(items.iter().rev().cloned())?,
        [Value::String(text)] => String::from_iter(text.chars().rev())
    }
    RANGE "range" { [Int(from), Int(to), Int(step)] => range(*from, *to, *step)? }
    /// What `UNWIND` makes rows of.
    ITEMS "UNWIND" { [a @ List(_)] => a.clone(), [a] => Value::list((!a.is_null()).then(|| a.clone()))? }
    DISTINCT "the list of IN" { [List(items)] => distinct(items)? }
    /// The last item of each of a list of lists.
    LASTS "lasts" { [List(rows)] => Value::list(rows.iter().filter_map(|row| items(row).last().cloned()))? }
    WITHOUT_NULLS "without nulls" { [a] => Value::list(items(a).iter().filter(|item| !item.is_null()).cloned())? }
    /// Values in whilom's order as their arguments are in Cypher's, or in its reverse.
    ASCENDING "ASC" { [a] => sort_key(a, &RANKS, false)? }
    DESCENDING "DESC" { [a] => sort_key(a, &RANKS, true)? }
    /// The same for the reverse of whilom's own order, where `null` stays last.
    REVERSED "desc" { [a] if !a.is_null() => sort_key(a, &Type::ALL, true)? }

    /// A value, which must have the type that is named.
    AS_NODE "a function of nodes of this type" { [a, Value::String(name)] if a.kind().name() == &**name => a.clone() }
    /// Of a property's name, a node, and how many values that has.
    AT_MOST_ONE "one value" { [_, _, Int(0 | 1)] => true, [Value::String(key), node, count] => several_values(key, node, count)? }
    /// Of two ends with a type between them, a copy's number, and then keys and values in turn.
    RELATIONSHIP "relationship" { [from, name, to, copy, rest @ ..] => relationship([from, name, to], copy, rest)? }
    PROPERTY "property" { [List(own), key] => own.iter().skip(3).map(items).find(|pair| pair.first() == Some(key)).map(|pair| pair[1].clone()) }
    /// Whether two lists have no item in common.
    DISJOINT "disjoint" { [List(a), List(b)] => !a.iter().any(|item| b.contains(item)) }
    /// Of a node, and the relationships that lead on from it.
    PATH "path" { [start, List(steps)] => path(start, steps)? }
    /// Every second item of a path, after so many.
    EVERY_SECOND "every second" { [List(path), Int(first)] => Value::list(path.iter().skip(*first as usize).step_by(2).cloned())? }
}

/// The function and the order of its arguments that give a comparison's three truth values.
pub fn ordering(comparison: Comparison) -> (Function, bool) {
    let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
    (
        if is_strict { LESS } else { LESS_OR_EQUAL },
        matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual),
    )
}

fn misfit(name: &str, arguments: &[Value]) -> Result<Value> {
    if arguments.iter().any(Value::is_null) {
        return Ok(Null);
    }
    let found = Vec::from_iter(arguments.iter().map(|value| format!("the {} {}", value.kind(), value.brief())));
    Err(Error::new(ErrorCode::Type, format!("{name} cannot take {}", found.join(" and "))))
}

fn several_values(key: &str, node: &Value, count: &Value) -> Result<Value> {
    let message = format!(
        "{} has {count} values of `{key}`, and a property has one: match `(n)-[:{key}]->(v)` for a row each, \
         or write `[(n)-[:{key}]->(v) | v]` for a list",
        node.brief()
    );
    Err(Error::new(ErrorCode::Type, message))
}

fn items(value: &Value) -> &[Value] {
    if let List(items) = value { items } else { &[] }
}

fn truth(value: &Value) -> Result<Option<bool>> {
    Ok(if let Bool(truth) = CONDITION.apply(std::slice::from_ref(value))? { Some(truth) } else { None })
}

fn truths(values: &[Value]) -> impl Iterator<Item = Option<bool>> {
    values.iter().map(|value| (!value.is_null()).then(|| *value == Bool(true)))
}

/// `OR` of three-valued truths.
fn some(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for truth in truths {
        match truth {
            Some(true) => return truth,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

fn every(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    some(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|truth| !truth)
}

fn single(tests: &[Value]) -> Option<bool> {
    let count = truths(tests).filter(|truth| *truth == Some(true)).count();
    (count > 1 || !tests.contains(&Null)).then_some(count == 1)
}

fn equal(a: &Value, b: &Value) -> Option<bool> {
    match (a, b) {
        (Null, _) | (_, Null) => None,
        (List(a), List(b)) if a.len() == b.len() => every(a.iter().zip(b.iter()).map(|(a, b)| equal(a, b))),
        _ => Some(a == b),
    }
}

/// Values of two types are in no order.
fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (List(a), List(b)) => {
            let mut orders = a.iter().zip(b.iter()).map(|(a, b)| order(a, b));
            orders.find(|order| *order != Some(Ordering::Equal)).unwrap_or(Some(a.len().cmp(&b.len())))
        }
        _ => (a.kind() == b.kind() && !a.is_null()).then(|| a.cmp(b)),
    }
}

fn add(a: &Value, b: &Value) -> Result<Value> {
    let as_list = |value: &Value| if let List(_) = value { Ok(value.clone()) } else { Value::list([value.clone()]) };
    match (a, b) {
        (Null, _) | (_, Null) => Ok(Null),
        (List(_), _) | (_, List(_)) => Function::Concat.apply(&[as_list(a)?, as_list(b)?]),
        (Value::String(_), Value::String(_)) => Function::Concat.apply(&[a.clone(), b.clone()]),
        (Value::String(_), _) | (_, Value::String(_)) => {
            let message = format!("`{} + {}` joins a string to something else: use `toString`", a.brief(), b.brief());
            Err(Error::new(ErrorCode::Type, message))
        }
        _ => Function::Add.apply(&[a.clone(), b.clone()]),
    }
}

/// The pattern is first tried alone, as one such as `a)|(b` would get out of the anchors.
fn matches_whole(text: &Value, pattern: &str) -> Result<bool> {
    let holds = |pattern: &str| Predicate::Matches.holds(&[text.clone(), pattern.into()]);
    Ok(holds(pattern)? && holds(&format!("^(?:{pattern})$"))?)
}

fn is_float(value: &Value) -> bool {
    matches!(value, Value::Float(_)) || matches!(value, Value::Decimal(long) if long.exponent() < 0)
}

fn unknown_floats(what: String) -> Error {
    let cause = "whilom keeps `2.0` as `2`, and this may be either here: say which with `toFloat` or `toInteger`";
    Error::new(ErrorCode::Type, format!("{what} depends on whether a number is a float. {cause}"))
}

fn divide(a: &Value, b: &Value, witness: &Value) -> Result<Value> {
    let quotient = Function::Divide.apply(&[a.clone(), b.clone()])?;
    if [a, b].iter().any(|value| value.kind() != Type::Number || is_float(value)) || is_float(witness) {
        return Ok(quotient);
    }
    // The quotient of large integers is rounded, so cutting off its fraction would not do.
    match remainder(a, b)? {
        Int(0) => Ok(quotient),
        _ if witness.is_null() => Err(unknown_floats(format!("`{a} / {b}`"))),
        rest => Function::Divide.apply(&[Function::Subtract.apply(&[a.clone(), rest])?, b.clone()]),
    }
}

/// It has the sign of `a`.
fn remainder(a: &Value, b: &Value) -> Result<Value> {
    let size = |value: &Value| Function::Abs.apply(std::slice::from_ref(value));
    let rest = Function::Modulo.apply(&[size(a)?, size(b)?])?;
    if size(a)? == *a { Ok(rest) } else { Function::Negate.apply(&[rest]) }
}

fn is_numeric(value: &Value) -> bool {
    matches!(value.kind(), Type::Number | Type::String)
}

fn to_number(value: &Value) -> Value {
    Function::Number.apply(std::slice::from_ref(value)).unwrap_or(Null)
}

fn truncate(number: &Value) -> Result<Value> {
    (if *number < Int(0) { Function::Ceil } else { Function::Floor }).apply(std::slice::from_ref(number))
}

fn to_string(value: &Value, witness: &Value) -> Result<Value> {
    match value {
        Int(_) if witness.is_null() => Err(unknown_floats(format!("`toString({value})`"))),
        Int(_) if is_float(witness) => Ok(format!("{value}.0").into()),
        Value::Duration(_) => misfit("toString", std::slice::from_ref(value)),
        _ => Function::String.apply(std::slice::from_ref(value)),
    }
}

/// Reads only the forms of ISO 8601 that lose nothing, and that mean the same to both languages.
fn to_time(text: &str) -> Result<Value> {
    let fraction = text.split(['.', ',']).nth(1).unwrap_or_default().bytes().take_while(u8::is_ascii_digit).count();
    if fraction > 3 || text.get(4..5) != Some("-") || text.get(7..8) != Some("-") {
        let message = format!(
            "{} is no time that whilom reads: write it as 2024-03-01T09:30:00.250Z, or a start of that",
            Value::from(text).brief()
        );
        return Err(Error::new(ErrorCode::Type, message));
    }
    Function::Time.apply(&[text.into()])
}

/// An index from the start, given one that counts from the end if it is negative.
fn position(index: i64, len: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok()
}

fn slice(items: &[Value], from: i64, to: i64) -> Result<Value> {
    let [from, to] = [from, to].map(|end| position(end, items.len()).unwrap_or(0));
    Value::list(items.iter().take(to).skip(from).cloned())
}

fn range(from: i64, to: i64, step: i64) -> Result<Value> {
    if step == 0 {
        return Err(Error::new(ErrorCode::Arithmetic, "a range with a step of 0 never ends: give another step"));
    }
    let numbers = std::iter::successors(Some(from), |number| number.checked_add(step));
    let numbers = numbers.take_while(|number| if step > 0 { *number <= to } else { *number >= to });
    // One more than a list can hold, which is then refused.
    Value::list(numbers.take(Value::MAX_BYTES / 16 + 1).map(Int))
}

fn distinct(items: &[Value]) -> Result<Value> {
    let mut seen = HashSet::new();
    Value::list(items.iter().filter(|item| seen.insert(*item)).cloned())
}

/// The types in Cypher's order, which ends in `null`.
const RANKS: [Type; 8] =
    [Type::Node, Type::Statement, Type::List, Type::Time, Type::Duration, Type::String, Type::Bool, Type::Number];

/// `[rank of the type, value]`. In a list `null` is greatest, so ending a reversed one with it puts the longer first.
fn sort_key(value: &Value, ranks: &[Type], is_reversed: bool) -> Result<Value> {
    let rank = ranks.iter().position(|kind| *kind == value.kind()).unwrap_or(ranks.len()) as i64;
    let end = is_reversed.then_some(Value::Null);
    let key = match value {
        Value::List(items) => {
            let keys = items.iter().map(|item| sort_key(item, ranks, is_reversed));
            Value::list(keys.chain(end.map(Ok)).collect::<Result<Vec<_>>>()?)?
        }
        _ if !is_reversed => value.clone(),
        Value::String(text) => Value::list(text.bytes().map(|byte| Int(255 - i64::from(byte))).chain(end))?,
        Value::Bool(truth) => Value::Bool(!truth),
        Value::Time(whilom::Time(millis)) | Value::Duration(whilom::Duration(millis)) => Int(!millis),
        Value::Statement(id) => Value::Statement(!id),
        Value::Node(bytes) => Value::Node(bytes.map(|byte| !byte)),
        _ => Function::Negate.apply(std::slice::from_ref(value))?,
    };
    Value::list([Int(if is_reversed { -rank } else { rank }), key])
}

fn relationship(first: [&Value; 3], copy: &Value, properties: &[Value]) -> Result<Value> {
    let present = properties.chunks(2).filter(|pair| !pair[1].is_null());
    let pairs = present.map(|pair| Value::list(pair.to_vec())).collect::<Result<Vec<_>>>()?;
    Value::list(first.into_iter().cloned().chain(pairs).chain((*copy != Int(1)).then(|| copy.clone())))
}

fn path(start: &Value, steps: &[Value]) -> Result<Value> {
    let (mut path, mut here) = (vec![start.clone()], start);
    for step in steps {
        let [from, _, to, ..] = items(step) else { return Ok(Null) };
        here = if from == here { to } else { from };
        path.extend([step.clone(), here.clone()]);
    }
    Value::list(path)
}
