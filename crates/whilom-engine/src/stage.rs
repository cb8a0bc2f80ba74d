//! A stage: what the planner makes, and what an executor runs.

use smallvec::SmallVec;
use whilom_core::{Code, Comparison, Function, Predicate, Shift};
use whilom_plan::{Expr, RelationRef, Term};

use crate::data::index::IndexSpec;
use crate::search::Search;

/// A pipeline of steps, through which batches of bindings pass without being stored.
///
/// A rule runs as one or more stages. A stage ends where its rows must be gathered: to drop repeats before a join
/// multiplies them, or to ask a relation for their keys.
///
/// For `path(X, Z) :- path(X, Y), edge(Y, Z)`, the input is the delta of `path`, with the columns `[X, Y]`. The one
/// step joins `edge` on input column 1, keeps column 0 and adds `Z`. The output is columns 0 and 1 of that.
///
/// A stage is plain data. It names the relations that it reads, and whoever runs it finds their indexes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub steps: Vec<Step>,
    /// The columns that it yields, taken from the result of the last step.
    pub output: Operands,
    /// For each of `output`, the first step whose input has it, and in which column. The end counts as one more step.
    pub origins: SmallVec<[Option<(usize, usize)>; 4]>,
    /// Whether it yields the rule's head, and not bindings for a further stage.
    pub is_last: bool,
    /// What happens to each interval at the end.
    pub shift: Option<Shift>,
    /// Whether its rows then lose their intervals, as those of a demand rule do.
    pub drops_time: bool,
    /// Whether its rows may have intervals.
    pub timed: bool,
    /// Whether it may yield a tuple twice, or intervals that touch.
    pub repeats: bool,
    /// The output column that the last join can supply as whole sets. At most one `!=` of that column follows it.
    pub set_column: Option<usize>,
    /// About how many rows pass through it for each that enters, not counting a probe that is requested.
    pub fan_out: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub action: Action,
    /// The input columns that stay, ahead of any that the action adds.
    pub keep: SmallVec<[usize; 6]>,
    /// The literals that it works on, as positions in the rule's body.
    pub literals: SmallVec<[usize; 2]>,
    /// If it can fail: for each variable of its literal, where the input has it, if it does.
    pub variables: SmallVec<[Option<Operand>; 3]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// Adds the probe's values.
    Join(Probe, When),
    /// One step of a generic join: adds one column, with the values that all the probes have.
    Intersect(Vec<Probe>),
    /// Takes from each row the instants at which the probe finds a match.
    Subtract(Probe),
    /// Keeps the rows in which two codes are equal (`true`), or those in which they differ.
    Match(Operand, Operand, bool),
    Compute(Purpose, Vec<Calculation>),
}

/// A lookup of each row's key in an index on a relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    pub relation: RelationRef,
    pub index: IndexSpec,
    /// The value for each of the index's key columns.
    pub keys: Operands,
    /// Whether the relation is not loaded, so that each run of the stage must first request its keys. Only a stage's
    /// first probe can be, since only its keys are known before the run.
    pub is_requested: bool,
    /// The comparisons that follow a join, by which it may skip rows.
    pub search: Option<Box<Search>>,
}

/// Where a step finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    /// A column of its input.
    Column(usize),
    Code(Code),
}

pub(crate) type Operands = SmallVec<[Operand; 4]>;

/// An expression over operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Calculation {
    Operand(Operand),
    Apply(Function, Vec<Calculation>),
}

/// What a step does with the values of its calculations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Compare(Comparison),
    Test(Predicate),
    /// Adds a column.
    Assign,
    /// Adds a column with each integer from the first value to the second.
    Range,
    /// Keeps a row whose third value is such an integer.
    Between,
    /// Only checks that the value is a time.
    Time,
    /// These three clip a row's interval.
    From,
    To,
    At,
}

/// How a join treats time.
#[derive(Clone, Copy, Debug)]
pub(crate) enum When {
    Same,
    At(Operand),
    /// Whether it adds a column for the start of the interval matched, and one for its end.
    Episode(bool, bool),
}

impl Stage {
    /// The probes of all its steps, in order.
    pub fn probes(&self) -> impl Iterator<Item = &Probe> {
        self.steps.iter().flat_map(|step| step.action.probes())
    }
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

impl Calculation {
    /// The expression, with each term found by `operand`.
    pub fn of(expr: &Expr, operand: &impl Fn(Term) -> Operand) -> Self {
        match expr {
            Expr::Term(term) => Self::Operand(operand(*term)),
            Expr::Apply(function, arguments) => {
                Self::Apply(*function, arguments.iter().map(|argument| Self::of(argument, operand)).collect())
            }
        }
    }
}

impl Operand {
    #[inline]
    pub fn code(self, columns: &[Vec<Code>], row: usize) -> Code {
        match self {
            Self::Column(column) => columns[column][row],
            Self::Code(code) => code,
        }
    }
}
