//! The stated limits on a text. Passing one is a `limit` error.

/// The most levels of parentheses, operators and function calls.
pub const NESTING: usize = 256;
/// The most columns of a relation, and the most arguments of a function.
pub const ARITY: usize = 255;
/// The most literals in a body, and the most heads.
pub const LITERALS: usize = 256;
/// The most tokens between one `.` and the next.
pub const STATEMENT_TOKENS: usize = 1 << 20;
/// The most bytes in a script.
pub const SCRIPT_BYTES: usize = 256 << 20;
