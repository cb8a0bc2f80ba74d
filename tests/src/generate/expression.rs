//! Expressions and tests over bound variables.

use super::{Generator, Kind, Scope};

const COMPARISONS: [&str; 8] = ["=", "!=", "!=", "<", "<=", "<=", ">", ">="];
const ALLEN: [&str; 13] = [
    "before",
    "after",
    "meets",
    "met_by",
    "overlaps",
    "overlapped_by",
    "starts",
    "started_by",
    "during",
    "contains",
    "finishes",
    "finished_by",
    "equals",
];

impl Generator {
    /// A constant or a parameter.
    pub(super) fn given(&mut self, kind: Kind) -> String {
        match kind {
            _ if self.stored || self.chance(70) => self.constant(kind),
            Kind::Number => format!("$n{}", self.random.u8(..4)),
            Kind::String => format!("$s{}", self.pick(&["a", "b"])),
            Kind::Time => format!("$t{}", self.random.u8(..12)),
            _ => self.constant(kind),
        }
    }

    /// Mostly a variable.
    pub(super) fn term(&mut self, kind: Kind, scope: &Scope) -> String {
        let variable = self.variable(kind, scope).filter(|_| kind == Kind::Statement || self.chance(85));
        variable.unwrap_or_else(|| self.given(kind))
    }

    /// An expression whose value may reach a head. In a recursion, it has few values.
    pub(super) fn result(&mut self, kind: Kind, scope: &Scope) -> String {
        match kind {
            Kind::Number if self.recursive => format!("floor({}) mod 4", self.expression(kind, scope, 1)),
            Kind::String | Kind::Time | Kind::Duration | Kind::Mixed | Kind::List if self.recursive => {
                self.term(kind, scope)
            }
            _ => self.expression(kind, scope, 1),
        }
    }

    pub(super) fn expression(&mut self, kind: Kind, scope: &Scope, depth: u8) -> String {
        use Kind::{Duration, List, Mixed, Node, Number, String, Time};
        let shapes: &[(&str, &[Kind])] = match kind {
            Number if self.gaps && self.chance(25) => {
                &[("coalesce(@, @)", &[Number; 2]), ("round(@ / 3, 2)", &[Number]), ("length(@)", &[List])]
            }
            List => &[("[@, @]", &[Number; 2]), ("[@]", &[Number]), ("concat(@, [@])", &[List, Number])],
            Number if self.chance(25) => return self.quotient(scope),
            Number if self.hazards && self.chance(25) => &[
                ("@ * 1e308", &[Number]),
                ("99999999999999999999999999999999999998 + @", &[Number]),
                ("sqrt(@ - 1)", &[Number]),
                ("@ + 1", &[Mixed]),
                ("length(@)", &[Mixed]),
            ],
            Number if self.chance(70) => {
                &[("@ + @", &[Number; 2]), ("@ - @", &[Number; 2]), ("@ * @", &[Number; 2]), ("@ + 1", &[Number])]
            }
            Number => &[
                ("- @", &[Number]),
                ("abs(@)", &[Number]),
                ("round(@ / 3)", &[Number]),
                ("floor(@)", &[Number]),
                ("ceil(@)", &[Number]),
                ("pow(@, 2)", &[Number]),
                ("sqrt(abs(@))", &[Number]),
                ("min(@, @)", &[Number; 2]),
                ("max(@, @)", &[Number; 2]),
                ("length(@)", &[String]),
                ("number(string(floor(@)))", &[Number]),
                ("epoch_ms(min(max(@, time(-2)), time(5)))", &[Time]),
                ("hour(min(max(@, time(-2)), time(5))) mod 4", &[Time]),
                ("min(@, 4ms) / 2ms", &[Duration]),
            ],
            String => &[
                ("concat(@, @)", &[String; 2]),
                ("lower(@)", &[String]),
                ("upper(@)", &[String]),
                ("trim(@)", &[String]),
                ("string(floor(@))", &[Number]),
            ],
            Time => &[
                ("@ + 2ms", &[Time]),
                ("@ - 1ms", &[Time]),
                ("@ + @", &[Time, Duration]),
                ("max(@, @)", &[Time; 2]),
                ("time(floor(@))", &[Number]),
            ],
            Duration => {
                &[("@ - time(1)", &[Time]), ("@ - @", &[Time; 2]), ("3ms * @", &[Number]), ("@ / 2", &[Duration])]
            }
            Node => &[("node(a, @)", &[Number]), ("node(@, @)", &[String, Number])],
            Mixed => &[("@", &[Mixed]), ("@", &[Number]), ("@", &[String])],
            _ => return self.term(kind, scope),
        };
        let (shape, operands) = self.pick(shapes);
        let text = operands.iter().fold(shape.to_owned(), |text, &kind| {
            let operand = match kind {
                // A constant of the wrong type might be refused before any binding is tried.
                Mixed if shape != "@" => self
                    .variable(Mixed, scope)
                    .unwrap_or_else(|| if shape.starts_with("length") { "a" } else { "1" }.into()),
                _ if depth > 0 && self.chance(20) => format!("({})", self.expression(kind, scope, depth - 1)),
                _ => self.term(kind, scope),
            };
            text.replacen('@', &operand, 1)
        });
        // A constant `null` where a time belongs is refused before any binding is tried.
        if kind == Time { text.replace("null", "0") } else { text }
    }

    /// A division by a variable that may be zero, which a guard somewhere else mostly rules out.
    fn quotient(&mut self, scope: &Scope) -> String {
        let (dividend, operator) = (self.term(Kind::Number, scope), self.pick(&["/", "div", "mod"]));
        let Some(divisor) = self.variable(Kind::Number, scope).filter(|_| self.chance(75)) else {
            return format!("{dividend} {operator} {}", self.pick(&[2, 3, -2]));
        };
        if !self.hazards || self.chance(35) {
            let guard = self.pick(&["@ != 0", "@ != 0", "@ > 0", "not @ = 0", "(@ < 0 ; @ > 0)"]);
            self.guards.push((divisor.clone(), guard.replace('@', &divisor)));
        }
        format!("{dividend} {operator} {divisor}")
    }

    /// A literal that binds nothing and reads no relation.
    pub(super) fn test(&mut self, scope: &Scope) -> String {
        let (left, kind) = self.random.choice(scope).cloned().unwrap_or_else(|| ("1".into(), Kind::Number));
        let comparison = self.pick(&COMPARISONS);
        match kind {
            _ if self.gaps && self.chance(12) => format!("{left} {} null", self.pick(&["=", "!="])),
            Kind::String if self.chance(50) => match self.pick(&["contains", "starts", "ends", "matches"]) {
                "matches" => format!("str_matches({left}, {})", self.pick(&["\"^a\"", "b"])),
                test => format!("str_{test}({left}, {})", self.term(kind, scope)),
            },
            Kind::Time if self.chance(40) => {
                let ends = [(); 3].map(|()| self.term(kind, scope)).join(", ");
                let relations = [(); 4].map(|()| format!("allen_{}({left}, {ends})", self.pick(&ALLEN)));
                format!("({})", relations.join(" ; "))
            }
            Kind::Mixed if self.chance(60) => {
                if !self.hazards || self.chance(35) {
                    let guard = self.pick(&["e2(@)", "ever e0(@, _)", "(@ = 0 ; @ = 1 ; @ = 2)"]);
                    self.guards.push((left.clone(), guard.replace('@', &left)));
                }
                format!("{left} {comparison} {}", self.term(Kind::Number, scope))
            }
            Kind::Mixed | Kind::Statement | Kind::Node | Kind::Bool => {
                format!("{left} {} {}", self.pick(&["=", "!=", "!="]), self.term(kind, scope))
            }
            _ if self.chance(35) => format!("{} {comparison} {left}", self.expression(kind, scope, 1)),
            _ => {
                let right = Some(self.term(kind, scope)).filter(|right| *right != left);
                format!("{left} {comparison} {}", right.unwrap_or_else(|| self.given(kind)))
            }
        }
    }
}
