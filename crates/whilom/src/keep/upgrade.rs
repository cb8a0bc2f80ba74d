//! What a history of format 1 needs of the language, whether it comes from a store or from a dump.

use whilom_core::Value;
use whilom_store::Record;

/// Makes a record mean now what it meant then. Only the text of a program changes.
pub(super) fn amend(record: &mut Record) {
    if let Record::Version { relation, values, .. } = record
        && **relation == *"sys_program"
        && let [_, Value::String(text)] = &mut values[..]
    {
        *text = whilom_lang::upgrade_program(text).into();
    }
}

/// Derives the beliefs with exact arithmetic. Rules that now pass a limit must not keep the store from opening, so they
/// get no beliefs, and fail the goals that need them.
#[cfg(not(target_family = "wasm"))]
pub(super) fn derive(writer: &mut whilom_store::Writer) -> crate::Result<()> {
    let options = crate::Options::new();
    match crate::call::beliefs::derive_afresh(writer, &options, &options.guard()?) {
        Err(error) if error.code == crate::ErrorCode::Limit => Ok(()),
        derived => derived,
    }
}
