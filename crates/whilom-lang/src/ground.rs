//! The values of expressions and times in which no variable occurs.

use whilom_core::{Error, ErrorCode, Interval, Result, Term, Time, Value, hinted};

use crate::checked::Expr;

/// What an expression may read apart from variables.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// The value of a parameter, named without its `$`.
    pub parameter: &'a dyn Fn(&str) -> Option<Value>,
    /// The value of `now`.
    pub now: Time,
}

impl Expr {
    /// The value of an expression in which no variable occurs.
    pub fn evaluate(&self, environment: Environment<'_>) -> Result<Value> {
        match self {
            Self::Const(value) => Ok(value.clone()),
            Self::Now => Ok(Value::Time(environment.now)),
            Self::Param(name) => (environment.parameter)(name).ok_or_else(|| missing_parameter(name)),
            Self::Var(_) | Self::Any | Self::Aggregate(_) => {
                Err(Error::new(ErrorCode::Unsafe, "a variable has no value here: write a constant"))
            }
            Self::Apply(function, arguments) => {
                let values: Result<Vec<_>> = arguments.iter().map(|argument| argument.evaluate(environment)).collect();
                function.apply(&values?)
            }
        }
    }
}

/// The error for a parameter that the caller has not bound.
pub fn missing_parameter(name: &str) -> Error {
    Error::new(
        ErrorCode::Input,
        hinted(format!("`${name}` has no value"), ": bind the parameter, as with ").term(Term::Parameter(name.into())),
    )
}

/// The time suffix of a write. No variable occurs in it.
#[derive(Clone, Debug)]
pub enum Timing {
    /// `[from A] [to B]`.
    Between(Option<Expr>, Option<Expr>),
    /// `at T`.
    At(Expr),
}

impl Timing {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let (first, second) = match self {
            Self::Between(from, to) => (from.as_ref(), to.as_ref()),
            Self::At(instant) => (Some(instant), None),
        };
        first.into_iter().chain(second)
    }

    /// The ends that it names, or an error if one is no time or no instant lies between them.
    pub fn evaluate(&self, environment: Environment<'_>) -> Result<Ends> {
        let time = |expr: &Expr| match expr.evaluate(environment)? {
            Value::Time(time) => Ok(time),
            other => {
                let message = format!("{other} is a {}, and a time such as 2024-03-01 belongs here", other.kind());
                Err(Error::new(ErrorCode::Type, message))
            }
        };
        match self {
            Self::Between(from, to) => {
                Ends::new(from.as_ref().map(time).transpose()?, to.as_ref().map(time).transpose()?)
            }
            Self::At(instant) => Ends::at(time(instant)?),
        }
    }
}

/// The ends that a write names. To a keyed relation, one that is left out is not the same as an infinite one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ends {
    /// The first instant.
    pub from: Option<Time>,
    /// The first instant after.
    pub to: Option<Time>,
}

impl Ends {
    /// These ends, or an error if no instant lies between them.
    pub fn new(from: Option<Time>, to: Option<Time>) -> Result<Self> {
        let ends = Self { from, to };
        let Interval { from, to } = ends.interval();
        if from < to {
            return Ok(ends);
        }
        let message = format!(
            "`from {} to {}` is {}: `to` is the first instant after the fact, so it must be later than `from`; \
             for one instant, write `at T`",
            from.short(),
            to.short(),
            if from == to { "empty" } else { "reversed" }
        );
        Err(Error::new(ErrorCode::Input, message))
    }

    /// The one millisecond at `time`, or an error if that is infinite.
    pub fn at(time: Time) -> Result<Self> {
        if !time.is_finite() {
            return Err(Error::new(ErrorCode::Input, format!("nothing holds at {time}: give `at` a finite time")));
        }
        Ok(Self { from: Some(time), to: Some(Interval::instant(time).to) })
    }

    /// The interval, open where an end is left out.
    pub fn interval(self) -> Interval {
        Interval::new(self.from.unwrap_or(Time::NEG_INF), self.to.unwrap_or(Time::INF))
    }
}
