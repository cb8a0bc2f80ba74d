//! What sorts: the aggregates that go by place, and a goal's `order by` and `limit`.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::mem::discriminant;

use super::arithmetic::{self, Computed, Faults};
use super::instants::Instants;
use super::print::list;
use super::syntax::{Expr, Formula, Var};
use super::value::{INF, NEG_INF, Tuple, Value};

pub fn is_ranked(name: &str) -> bool {
    matches!(name, "median" | "collect") || name.ends_with(']')
}

/// `median`, `collect`, `top[N]` or `bottom[N]` of values that are not `null`.
pub fn aggregate(name: &str, mut values: Vec<&Value>) -> Computed<Option<Value>> {
    values.sort();
    if name != "collect" && values.iter().any(|value| discriminant(*value) != discriminant(values[0])) {
        return Err(Faults::TYPE);
    }
    if name == "median" {
        let middle = |at: usize| values[at / 2];
        return if values.is_empty() { Ok(None) } else { halfway(middle(values.len() - 1), middle(values.len())) };
    }
    if name.starts_with("top") {
        values.reverse();
    }
    let most = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(usize::MAX);
    Ok(Some(Value::List(values.into_iter().take(most).cloned().collect())))
}

fn halfway(low: &Value, high: &Value) -> Computed<Option<Value>> {
    let between = |low: i64, high: i64| match (low, high) {
        (NEG_INF, INF) => Err(Faults::ARITHMETIC),
        (NEG_INF, _) => Ok(NEG_INF),
        (_, INF) => Ok(INF),
        _ => Ok(low + (high - low) / 2),
    };
    match (low, high) {
        (Value::Number(_), _) if low == high => Ok(Some(low.clone())),
        (Value::Number(_), _) => arithmetic::aggregate("mean", &[low, high]),
        (Value::Time(low), Value::Time(high)) => Ok(Some(Value::Time(between(*low, *high)?))),
        (Value::Duration(low), Value::Duration(high)) => Ok(Some(Value::Duration(between(*low, *high)?))),
        _ => Err(Faults::TYPE),
    }
}

/// A tuple and its intervals.
type Row = (Tuple, Vec<(i64, i64)>);

/// The end of a goal.
pub struct Order {
    /// Each with `asc`, `desc` or nothing.
    pub keys: Vec<(Expr, &'static str)>,
    /// The number, and whether a parameter gives it.
    pub limit: Option<(usize, bool)>,
}

impl Order {
    /// The goal that has each key as one more column.
    pub fn with_keys(&self, goal: &Formula) -> Formula {
        let name = |at: usize| Expr::Var(Var::named(&format!("Key{at}")));
        let keys =
            self.keys.iter().enumerate().map(|(at, key)| Formula::Test("=".into(), vec![name(at), key.0.clone()]));
        let parts = if let Formula::And(parts) = goal { parts.clone() } else { vec![goal.clone()] };
        Formula::And(parts.into_iter().chain(keys).collect())
    }

    /// The answer, from the rows of [`Order::with_keys`], and what was notable about it.
    pub fn apply(&self, keyed: Vec<Row>) -> (Vec<Row>, Vec<&'static str>) {
        let split = |(mut tuple, intervals): Row| (tuple.split_off(tuple.len() - self.keys.len()), tuple, intervals);
        let mut rows = Vec::from_iter(keyed.into_iter().map(split));
        rows.sort_by(|a, b| self.compare(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)));
        let mut seen = BTreeSet::new();
        let first = Vec::from_iter(rows.iter().filter(|row| seen.insert(&row.1)));
        let kept = self.limit.map_or(first.len(), |limit| limit.0.min(first.len()));
        let with_validity = |tuple: &Tuple| {
            let spans = rows.iter().filter(|row| row.1 == *tuple).flat_map(|row| &row.2);
            (
                tuple.clone(),
                spans.fold(Instants::NEVER, |all, span| all.or(&Instants::between(span.0, span.1))).intervals(),
            )
        };
        let answer = Vec::from_iter(first[..kept].iter().map(|row| with_validity(&row.1)));
        let is_cut = 0 < kept && kept < first.len();
        let events = [
            ("rows reordered", !answer.is_sorted()),
            ("rows cut", is_cut),
            ("tie at the cut", is_cut && !self.keys.is_empty() && first[kept - 1].0 == first[kept].0),
            ("row with several keys", first.len() < rows.len()),
            ("null key", rows.len() > 1 && rows.iter().any(|row| row.0.contains(&Value::Null))),
        ];
        (answer, events.into_iter().filter(|event| event.1).map(|event| event.0).collect())
    }

    fn compare(&self, a: &[Value], b: &[Value]) -> Ordering {
        let by_key = |((a, b), key): ((&Value, &Value), &(Expr, &str))| {
            (*a == Value::Null).cmp(&(*b == Value::Null)).then(if key.1 == "desc" { b.cmp(a) } else { a.cmp(b) })
        };
        a.iter().zip(b).zip(&self.keys).map(by_key).fold(Ordering::Equal, Ordering::then)
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.keys.is_empty() {
            write!(f, "order by {} ", list(self.keys.iter().map(|(key, direction)| format!("{key} {direction}"))))?;
        }
        match self.limit {
            Some((rows, true)) => write!(f, "limit $n{rows}"),
            Some((rows, false)) => write!(f, "limit {rows}"),
            None => Ok(()),
        }
    }
}
