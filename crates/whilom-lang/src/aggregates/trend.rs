//! Which way an expression moves when some of its variables do.

use whilom_core::{Comparison, Function, Value};

use crate::checked::Expr;

/// How a value changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trend {
    Same,
    /// It goes up or down. Unless it does so `strictly`, it may also stay the same.
    Moves {
        up: bool,
        strictly: bool,
    },
    Unknown,
}

impl Trend {
    fn reversed(self) -> Self {
        if let Self::Moves { up, strictly } = self { Self::Moves { up: !up, strictly } } else { self }
    }

    fn weakened(self) -> Self {
        if let Self::Moves { up, .. } = self { Self::Moves { up, strictly: false } } else { self }
    }

    /// That of a sum.
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Same, only) | (only, Self::Same) => only,
            (Self::Moves { up, strictly }, Self::Moves { up: other_up, strictly: other }) if up == other_up => {
                Self::Moves { up, strictly: strictly || other }
            }
            _ => Self::Unknown,
        }
    }

    /// That of a pair which is ordered by its first part, and then by the `later`.
    fn then(self, later: Self) -> Self {
        if let Self::Moves { strictly: true, .. } = self { self } else { self.plus(later) }
    }

    /// Whether it never goes the other way than `up`.
    pub fn keeps_to(self, up: bool) -> bool {
        self == Self::Same || matches!(self, Self::Moves { up: own, .. } if own == up)
    }
}

/// One supposed change to the variables of a rule.
pub(super) struct Change<'e> {
    /// For each variable.
    pub trends: Vec<Trend>,
    /// The expressions that were taken not to be negative, or with `true` to be positive. Only the data can tell.
    pub factors: Vec<(&'e Expr, bool)>,
    /// Whether to take every factor to be positive, so that a product moves strictly.
    pub are_factors_positive: bool,
    /// Whether a list or a string that changes gets more after it. See [`super::Recursion::appends`].
    pub appends: bool,
}

impl<'e> Change<'e> {
    pub fn of(&mut self, expr: &'e Expr) -> Trend {
        let (function, arguments) = match expr {
            Expr::Var(var) => return self.trends[*var],
            Expr::Apply(function, arguments) => (*function, arguments),
            _ => return Trend::Same,
        };
        let trends = Vec::from_iter(arguments.iter().map(|argument| self.of(argument)));
        let only_first_moves = trends.iter().skip(1).all(|&trend| trend == Trend::Same);
        let sum = trends.iter().copied().fold(Trend::Same, Trend::plus);
        match function {
            _ if sum == Trend::Same => Trend::Same,
            Function::Add => sum,
            Function::Subtract => trends[0].plus(trends[1].reversed()),
            Function::Negate => sum.reversed(),
            Function::Multiply => {
                self.scaled(trends[0], &arguments[1], false).plus(self.scaled(trends[1], &arguments[0], false))
            }
            Function::Divide if only_first_moves => self.scaled(sum, &arguments[1], true),
            Function::FloorDivide if only_first_moves => self.scaled(sum, &arguments[1], true).weakened(),
            Function::Min | Function::Max => sum.weakened(),
            Function::Floor | Function::Ceil | Function::Round | Function::StartOf if only_first_moves => {
                sum.weakened()
            }
            Function::Sqrt | Function::Ln | Function::Exp => sum.weakened(),
            Function::Coalesce | Function::EpochMs if only_first_moves => sum,
            Function::List | Function::Concat => {
                self.appends |= function == Function::Concat && trends.iter().rev().skip(1).any(|&t| t != Trend::Same);
                trends.into_iter().rfold(Trend::Same, |later, own| own.then(later))
            }
            _ => Trend::Unknown,
        }
    }

    /// The trend of a value once it is multiplied or divided by `factor`.
    fn scaled(&mut self, trend: Trend, factor: &'e Expr, is_divisor: bool) -> Trend {
        let zero = Value::Int(0);
        match factor {
            _ if trend == Trend::Same => trend,
            Expr::Const(number) if number.kind() == zero.kind() && *number != zero => {
                if *number > zero {
                    trend
                } else {
                    trend.reversed()
                }
            }
            _ => {
                let is_positive = self.are_factors_positive || is_divisor;
                self.factors.push((factor, is_positive));
                if is_positive { trend } else { trend.weakened() }
            }
        }
    }

    /// Whether a comparison that held still does.
    pub fn keeps(&mut self, how: Comparison, left: &'e Expr, right: &'e Expr) -> bool {
        let (left, right) = (self.of(left), self.of(right));
        match how {
            Comparison::Less | Comparison::LessOrEqual => left.keeps_to(false) && right.keeps_to(true),
            Comparison::Greater | Comparison::GreaterOrEqual => left.keeps_to(true) && right.keeps_to(false),
            Comparison::Equal | Comparison::NotEqual => (left, right) == (Trend::Same, Trend::Same),
        }
    }
}
