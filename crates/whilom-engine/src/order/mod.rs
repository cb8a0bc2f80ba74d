//! Turns a rule into steps, choosing their order from the sizes at hand.
//!
//! A rule runs in stages. A stage is a pipeline; it ends where its rows must be gathered, to drop duplicates or to
//! ask a relation for their keys. Each stage is planned only when the one before it has run.

mod choose;
mod progress;
mod steps;

use smallvec::SmallVec;
use whilom_core::{Code, Comparison, Function, Predicate, Rows};

pub(crate) use choose::first_scan;
pub(crate) use progress::Progress;
pub(crate) use steps::plan_stage;

use crate::scope::Read;

/// Where a step finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    /// A column of its input.
    Column(usize),
    Code(Code),
}

impl Operand {
    #[inline]
    pub fn code(self, rows: &Rows, row: usize) -> Code {
        match self {
            Self::Column(column) => rows.columns[column][row],
            Self::Code(code) => code,
        }
    }
}

pub(crate) type Operands = SmallVec<[Operand; 4]>;

/// A relation to look into, and the key to look up.
pub(crate) struct Probe {
    pub read: Read,
    pub keys: Operands,
}

/// An expression over operands.
pub(crate) enum Calculation {
    Operand(Operand),
    Apply(Function, Vec<Calculation>),
}

/// What a step does with the values of its calculations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Compare(Comparison),
    Test(Predicate),
    /// Adds a column.
    Assign,
    /// Adds a column with each integer from the first to the second.
    Count,
    /// Keeps a row whose third value is such an integer.
    Between,
    /// Only checks that it is a time.
    Time,
    From,
    To,
    At,
}

/// How a join treats time.
#[derive(Clone, Copy)]
pub(crate) enum When {
    Same,
    At(Operand),
    /// Whether it adds a column for the start of the interval matched, and one for its end.
    Episode(bool, bool),
}

pub(crate) enum Action {
    /// Adds the probe's values.
    Join(Probe, When),
    /// Adds one column: the values that all probes have.
    Intersect(Vec<Probe>),
    Subtract(Probe),
    /// Keeps the rows in which two codes are equal, or are not.
    Match(Operand, Operand, bool),
    Compute(Use, Vec<Calculation>),
}

pub(crate) struct Step {
    pub action: Action,
    /// The input columns that stay, ahead of any that the action adds.
    pub keep: SmallVec<[usize; 6]>,
    /// The literals that it works on, as positions in the rule's body.
    pub literals: SmallVec<[usize; 2]>,
    /// If it can fail, where its input has each variable of its literal that is bound.
    pub variables: SmallVec<[Option<Operand>; 3]>,
}

pub(crate) struct Stage {
    pub steps: Vec<Step>,
    /// The columns that it yields.
    pub output: Operands,
    /// For each of `output`, the first step whose input has it and where; the number of steps stands for the end.
    pub origins: SmallVec<[Option<(usize, usize)>; 4]>,
    /// Whether it may yield a tuple twice, or intervals that touch.
    pub repeats: bool,
    pub timed: bool,
    /// The output column that the last step can supply as whole sets.
    pub set_column: Option<usize>,
    /// About how many rows pass through it for each that enters, but for a probe that is yet to be fetched.
    pub fan_out: f64,
    /// The state after it, unless it yields the head.
    pub next: Option<Progress>,
}

impl Action {
    pub fn probes(&self) -> &[Probe] {
        match self {
            Self::Join(probe, _) | Self::Subtract(probe) => std::slice::from_ref(probe),
            Self::Intersect(probes) => probes,
            Self::Match(..) | Self::Compute(..) => &[],
        }
    }
}
