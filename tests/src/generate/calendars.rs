//! Calendars, and the functions of strings and angles.
//!
//! The oracle tries a window at every millisecond. So programs with windows keep their times beside the epoch, where
//! every period ends, and programs with real dates have no windows.

use fastrand::Rng;

use super::body::Position;
use super::program::program_from;
use super::{Generator, Kind, Scope};
use crate::oracle::calendar::{DAY, midnight, spelled};
use crate::oracle::store::Permits;
use crate::{Case, View};

pub(super) const BESIDE_THE_EPOCH: [&str; 7] =
    ["1970", "1970-01", "1970-01-01", "1970", "1969", "1969-12-31", "1970-02"];
const UNITS: [&str; 6] = ["day", "week", "month", "month", "quarter", "year"];
const ZONES: [&str; 5] = ["", "", ", \"+05:30\"", ", \"-11:00\"", ", \"+14:00\""];

/// A random program that also has these forms.
pub fn program_with_calendars(seed: u64) -> Case {
    program_from(Generator { calendars: true, gaps: seed.is_multiple_of(3), ..Generator::new(seed) })
}

impl Generator {
    /// `every`, or a function beside `=`.
    pub(super) fn calendar_literal(&mut self, at: Position, scope: &mut Scope) -> String {
        use Kind::{Duration, Number, String, Time};
        let (shape, operands, kind): (&str, &[Kind], _) = self.pick(&[
            ("every(day, max(@, time(-2)), time(9), #)", &[Time][..], Time),
            ("every(year, time(-2), min(@, time(9)), #)", &[Time], Time),
            ("every(week, time(-2), time(2), #)", &[], Time),
            ("# = minute(min(max(@, time(-2)), time(5)), \"+00:01\")", &[Time], Number),
            ("# = start_of(max(@, time(0)), month)", &[Time], Time),
            ("# = replace(@, @, \"\")", &[String; 2], String),
            ("# = replace(@, a, b)", &[String], String),
            ("# = str_extract(concat(@, b), \"a(.)\")", &[String], String),
            ("[#, _] = split(concat(@, b), @)", &[String; 2], String),
            ("member(#, split(@, \"\"))", &[String], String),
            ("# = duration(concat(string(length(@)), \"ms\"))", &[String], Duration),
            ("# = round(2 * sin(@) + cos(@))", &[Number; 2], Number),
            ("# = round(atan2(@, @))", &[Number; 2], Number),
            ("# = min(round(ln(1 + exp(min(@, 9)))), 3)", &[Number], Number),
        ]);
        let text = operands.iter().fold(shape.to_owned(), |text, &kind| text.replacen('@', &self.term(kind, scope), 1));
        let result = if at.binds && self.chance(75) { self.fresh(kind, scope) } else { self.term(kind, scope) };
        text.replace('#', &result)
    }
}

/// Bodies that bind `K` and `V`. `@` is a time, `%` a period, `&` a unit, `~` any zone, and `#` a number of months.
const BODIES: [&str; 24] = [
    "r(K, V) during %",
    "r(K, V), not r(K, _) during %",
    "r(K, _), V = count : { r(K, _) during % }",
    "r(K, _), V = sum N : { r(K, N) as _ during % }",
    "(r(K, V) during % ; d(K, V) during %)",
    "walk(K, V) during %",
    "every(&, @, @, K~), V = count : { r(_, _) at K }",
    "every(&, @, @, K~), V = count : { e(_, T), K = start_of(T, month) }",
    "e(K, T), every(&, T, @, V~)",
    "e(K, V), every(&, @, @, V)",
    "e(K, V), not every(&, @, @, V)",
    "e(K, T), V = count : { every(&, T, @, _~) }",
    "e(K, V), (every(&, V, @, _~) ; K = 0)",
    "ever r(K, _) from A to B, every(&, A, B, V~)",
    "ever r(K, _) from A to B, every(&, max(A, @), min(B, @), V~)",
    "e(K, T), V = add_months(T, #~)",
    "e(K, T), r(K, V) at add_months(T, #~)",
    "e(K, T), V = start_of(T, &~)",
    "ever r(K, _) from A to B, V = start_of(add_months(B, #), &~), A < V",
    "e(_, T), K = weekday(T~), V = [year(T~), month(T~), day(T~), hour(T~), minute(T~)]",
    "e(K, T), V = date(year(T), month(T), day(T)~)",
    "e(K, T), V = date(year(T), 2, 28 + K mod 2~)",
    "e(_, K), V = time(^, \"-03:30\")",
    "e(K, T), u(U), V = start_of(T, U)",
];

/// Facts and rules with real dates, in the months around one end of February. With `history`, they are also kept as
/// beliefs and constraints while the facts change.
pub fn dated(seed: u64, history: bool) -> Case {
    let mut random = Rng::with_seed(seed);
    let year = [1900, 1969, 2000, 2023, 2024, 2024, 2100, 0][random.usize(..8)];
    let (mut dates, mut case) = (Dates { random, year }, Case::large());
    // With no windows, no recursion moves through time.
    case.bounds.horizon = i64::MAX;
    let mut facts = String::from("relation e(key, time). e(2, null). u(week). u(quarter). ");
    for _ in 0..8 {
        facts += &format!("{} e({}, {}). ", dates.fact(), dates.random.u8(..3), dates.fill("@"));
    }
    let mut rules = dates.fill("d(K, V) during % :- r(K, V). d(1, 1) during %. walk(K, V) :- r(K, V). ");
    rules += &dates.fill("walk(K, W) during % :- walk(K, V) during %, r(V, W). ");
    let count = if history { 2 } else { 5 };
    (0..count).for_each(|n| rules += &format!("p{n}(K, V) :- {}. ", dates.body()));
    case.write(&format!("{facts} program main {{ {rules} }}"));
    if history {
        let kept = format!("materialize p0. materialize walk. constraint c :- {}, K = 4.", dates.body());
        case.write_with(&format!("program kept {{ {kept} }}"), Permits { allow_existing: true, ..Permits::default() });
        case.write(&format!("{} {}", dates.fact(), dates.fill("e(1, @).")));
        case.write(&dates.fill("retract r(_, _) during %."));
        case.write(&dates.fill("assert r(K, 2) during % :- r(K, 1) during %."));
    }
    for n in 0..count {
        let view = [View::Ever, View::At(dates.instant())][dates.random.usize(..2)];
        case.ask(&format!("p{n}(K, V)"), View::Ever).ask(&format!("e(K, _), p{n}(K, V)"), view);
    }
    case.ask("walk(1, V)", View::Ever);
    if history { case.following_changes() } else { case }
}

struct Dates {
    random: Rng,
    year: i64,
}

impl Dates {
    /// Mostly at the ends of months and of days.
    fn instant(&mut self) -> i64 {
        let (year, month) = [(-1, 12), (0, 1), (0, 2), (0, 3), (0, 3), (0, 4), (0, 7)][self.random.usize(..7)];
        let days = [0, 0, 0, -1, -2, 14][self.random.usize(..6)];
        let millis = [0, 0, 0, -1, 1, self.random.i64(..).rem_euclid(DAY)][self.random.usize(..6)];
        midnight(self.year + year, month, 1) + days * DAY + millis
    }

    fn fact(&mut self) -> String {
        let (a, b) = (self.instant(), self.instant());
        let time = match self.random.u8(..8) {
            0 => format!("from time({a}) to inf"),
            1 => format!("at time({a})"),
            2..5 => self.fill("during %"),
            _ => format!("from time({}) to time({})", a.min(b), a.max(b) + 1),
        };
        format!("r({}, {}) {time}.", self.random.u8(..3), self.random.u8(..3))
    }

    fn body(&mut self) -> String {
        let body = BODIES[self.random.usize(..BODIES.len())];
        // A range whose ends are both random is empty half of the time.
        self.fill(&body.replace("@, @", &format!("time({}), @", midnight(self.year - 1, 12, 1))))
    }

    fn fill(&mut self, template: &str) -> String {
        let fill = |mark: char| match mark {
            '@' => format!("time({})", self.instant()),
            '^' => format!("\"{}\"", spelled(self.instant())),
            '%' => {
                let text = spelled(self.instant());
                text[..[4, 7, 7, 7, 10][self.random.usize(..5)] + usize::from(text.starts_with('-'))].to_owned()
            }
            '&' => UNITS[self.random.usize(..UNITS.len())].into(),
            '~' => ZONES[self.random.usize(..ZONES.len())].into(),
            '#' => self.random.i8(-13..14).to_string(),
            other => other.into(),
        };
        template.chars().map(fill).collect()
    }
}
