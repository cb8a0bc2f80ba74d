//! Seeded generators of safe, stratified programs, and of histories of writes.
//!
//! They write text, and ask the oracle about it, so as to try again when a rule or a goal would give no rows.

mod body;
mod calendars;
mod closures;
mod comparisons;
mod expression;
mod forms;
mod groups;
mod history;
mod lists;
mod news;
mod program;
mod ranking;
pub(crate) mod rewrites;
mod schema;
mod search;

pub use calendars::{dated, program_with_calendars};
pub use closures::{CLASS_STRUCTURES, CLOSURES, closure};
pub use comparisons::comparisons;
pub use groups::{GROUPINGS, accepted_recursion, grouped, grouping};
pub use history::{history, history_of_news, history_with_forms, history_with_gaps, history_with_search};
pub use program::{program, program_with_forms, program_with_gaps};
pub(crate) use ranking::order;

use fastrand::Rng;

use schema::{Kind, Relation};

/// The variables that are bound so far.
type Scope = Vec<(String, Kind)>;

struct Generator {
    random: Rng,
    relations: Vec<Relation>,
    /// Whether some numbers are not whole.
    fractions: bool,
    /// Whether there are nulls, lists and long decimals.
    gaps: bool,
    /// Whether there are `during`, `every`, and the functions of calendars, strings and angles.
    calendars: bool,
    /// Whether sides of `;` have variables of their own, operators bind each other's, and all that is stored is declared.
    forms: bool,
    /// Whether a list may stand among the numbers of another. A write of such an item could have the wrong type.
    nested_lists: bool,
    /// Whether expressions that can fail may go unguarded.
    hazards: bool,
    /// Whether the text will be stored, and so may use no parameter and no `now`.
    stored: bool,
    /// The level of the relation being defined. Only lower ones may be read under `not`.
    level: usize,
    /// Whether the rule being written may read its own level.
    recursive: bool,
    /// Whether its next atom that can recurse must do so.
    owes_recursion: bool,
    /// How many variables have been named, outside braces and inside them.
    named: [usize; 2],
    in_braces: bool,
    /// Each guard that no conjunction has taken yet, after the variable that it is about.
    guards: Vec<(String, String)>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (fractions, hazards) = (random.u8(..4) == 0, random.u8(..4) == 0);
        Self {
            random,
            fractions,
            gaps: false,
            calendars: false,
            forms: false,
            nested_lists: false,
            hazards,
            relations: Vec::new(),
            stored: true,
            level: 0,
            recursive: false,
            owes_recursion: false,
            named: [0; 2],
            in_braces: false,
            guards: Vec::new(),
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Gets ready for a rule or a goal that reads the levels below `level`.
    fn begin(&mut self, level: usize, recursive: bool) {
        (self.level, self.recursive, self.owes_recursion, self.named) = (level, recursive, recursive, [0; 2]);
        self.guards.clear();
    }

    fn fresh_name(&mut self) -> String {
        let inside = usize::from(self.in_braces);
        self.named[inside] += 1;
        let hidden = if self.chance(6) { "_" } else { "" };
        format!("{hidden}{}{}", ["V", "L"][inside], self.named[inside])
    }

    fn fresh(&mut self, kind: Kind, scope: &mut Scope) -> String {
        let name = self.fresh_name();
        scope.push((name.clone(), kind));
        name
    }

    fn variable(&mut self, kind: Kind, scope: &Scope) -> Option<String> {
        let fitting: Vec<_> = scope.iter().filter(|variable| variable.1 == kind).collect();
        self.random.choice(fitting).map(|variable| variable.0.clone())
    }
}
