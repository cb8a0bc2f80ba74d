//! The one case in which adding to the end of two lists, or of two strings, may reverse their order.

use whilom_core::{Error, ErrorCode, Result, Value, wording};
use whilom_plan::Selection;

/// Fails if `new` may not replace `old` in a recursion that appends, since what `old` led to might stay the better.
pub(super) fn refuse_prefix(selection: &Selection, old: &Value, new: &Value) -> Result<()> {
    if !differ_only_in_length(old, new) {
        return Ok(());
    }
    let (name, old, new) = (&selection.name, wording::value(old), wording::value(new));
    let message = format!(
        "one group of `{name}` has the values {old} and {new}, of which one starts the other, so what is added to them \
         may reverse their order, and the result would depend on the order of evaluation: record a route as a list \
         with the number of its steps before it, as in `[Cost, Steps + 1, concat(Path, [Step])]`"
    );
    Err(Error::new(ErrorCode::Unstratified, message).at(&selection.place))
}

/// Whether it is the end of a list or a string that settles the order of two unequal values.
fn differ_only_in_length(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => {
            a.iter().zip(b.iter()).find(|(a, b)| a != b).is_none_or(|(a, b)| differ_only_in_length(a, b))
        }
        (Value::String(a), Value::String(b)) => a.starts_with(&**b) || b.starts_with(&**a),
        _ => false,
    }
}
