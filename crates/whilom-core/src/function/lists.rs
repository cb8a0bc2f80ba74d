//! Functions that make lists and take them apart.

use super::{Fault, Outcome};
use crate::Value;

pub(super) fn list(items: impl IntoIterator<Item = Value>) -> Outcome {
    Value::list(items).map_err(|_| Fault::ListTooLarge)
}

pub(super) fn concat(parts: &[Value]) -> Outcome {
    let items = |part: &'_ Value| if let Value::List(list) = part { Ok(list.clone()) } else { Err(Fault::WrongType) };
    let lists = parts.iter().map(items).collect::<Outcome<Vec<_>>>()?;
    if parts.iter().map(Value::heap_bytes).sum::<usize>() > Value::MAX_BYTES {
        return Err(Fault::ListTooLarge);
    }
    list(lists.iter().flat_map(|list| list.iter().cloned()))
}

/// Any other value has `null` for each item, so that matching it with a pattern is no error.
pub(super) fn item(list: &Value, index: i64) -> Value {
    let Value::List(list) = list else { return Value::Null };
    usize::try_from(index).ok().and_then(|index| list.get(index)).cloned().into()
}
