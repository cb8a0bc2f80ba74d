//! Atoms with `as of`: the transaction that each names, and the state in which its relation is read.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Result, Time, Value, Warning};
use whilom_lang::checked::Expr;
use whilom_lang::{Environment, split_as_of};
use whilom_store::{Relation, Tx, View};

use crate::call::clock;
use crate::options::limits::{checked_time, checked_value};
use crate::{Options, wording};

/// What settles the transaction that an `as of` names.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    /// The last state that is committed.
    pub latest: &'a View,
    pub options: &'a Options,
    pub now: Time,
    pub clock: Time,
}

impl Past<'_> {
    pub fn transaction(&self, moment: &Expr) -> Result<Tx> {
        let (latest, params) = (self.latest, &self.options.params);
        // A goal is prepared before its parameters are bound. A call that still lacks one fails at their own check.
        let mut is_unbound = false;
        moment.for_each_leaf(&mut |leaf| is_unbound |= matches!(leaf, Expr::Param(name) if !params.contains_key(name)));
        if is_unbound {
            return Ok(latest.tx());
        }
        let parameter = &|name: &str| checked_value(params.get(name)?).ok();
        match moment.evaluate(Environment { parameter, now: self.now })? {
            Value::Int(tx @ 0..) => Ok(latest.as_of(tx.unsigned_abs())?.tx()),
            Value::Time(time) => Ok(clock::tx_at(latest, checked_time(time)?, self.clock)?.min(latest.tx())),
            word if word.as_str() == Some("latest") => Ok(latest.tx()),
            other => {
                let (kind, other) = (other.kind(), wording::value(&other));
                let message =
                    format!("`as of` takes a transaction's number, a time or `latest`, not the {kind} {other}");
                Err(Error::new(ErrorCode::Type, message))
            }
        }
    }

    /// The option `as_of` keeps pages consistent, but an `as of latest` in the goal still moves with each commit.
    pub fn warn_of_moving_pages(&self, moments: &[(Expr, Tx)], view: &View) -> Option<Warning> {
        let (own, latest) = (view.tx(), self.latest.tx());
        let moves = |(moment, tx): &(Expr, Tx)| *tx == latest && !matches!(moment, Expr::Const(Value::Int(_)));
        (self.options.offset > 0 && own < latest && moments.iter().any(moves)).then(|| {
            let message = format!(
                "an `as of` in this goal now reads transaction {latest}, so this page may not follow on from those \
                 before it: write a transaction's number there, as in `as of {own}`"
            );
            Warning::new(message, None)
        })
    }
}

/// The state in which a rule of `view` reads the relation `name`, and the name that it has in the store.
pub(crate) fn locate<'v, 'n>(view: &'v View, name: &'n str) -> Result<(Cow<'v, View>, &'n str)> {
    Ok(match split_as_of(name) {
        Some((plain, tx)) => (Cow::Owned(view.as_of(tx)?.with_names_of(tx)), plain),
        None => (Cow::Borrowed(view), name),
    })
}

/// What the catalog says of the relation that a rule of `view` reads as `name`.
pub(crate) fn relation(view: &View, name: &str) -> Result<Option<Arc<Relation>>> {
    let (view, name) = locate(view, name)?;
    view.relation(name)
}
