//! What every part of whilom shares: values, instants, validity sets, rows of codes, errors and limits.
//!
//! This crate knows nothing of rules or storage, and never reads the clock.

mod bound;
mod calendar;
mod checked;
mod decimal;
mod dictionary;
mod duration;
mod error;
mod function;
mod guard;
mod heartbeat;
mod interval;
pub mod json;
mod list;
mod message;
mod open_table;
pub mod parallel;
mod printable;
mod rows;
mod time;
mod validity;
mod value;
pub mod wording;
mod zone;

pub use bound::Bound;
pub use calendar::Unit;
pub use checked::{checked_time, checked_value};
pub use decimal::{Decimal, ExactSum, ParseDecimalError};
pub use dictionary::{Code, Dictionary, Incoming};
pub use error::{Error, ErrorCode, ErrorDetails, Place, Result, Severity, SourceText, Violation, Warning};
pub use function::{Allen, Comparison, Foreign, Function, Predicate};
pub use guard::{Cancel, Charge, Guard, Quota};
pub use heartbeat::with_heartbeat;
pub use interval::{Interval, Shift};
pub use list::List;
pub use message::{Hint, Message, Spelling, Term, hinted};
pub use open_table::{OpenTable, Slot};
pub use printable::{is_unprintable, printable};
pub use rows::{ColumnUse, Rows};
pub use time::{Duration, Time};
pub use validity::Validity;
pub use value::{Name, Type, Value};
pub use zone::{Shown, Zone};
