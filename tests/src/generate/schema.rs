//! Relations, their columns and their facts.

use super::Generator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    String,
    Bool,
    Time,
    Duration,
    Statement,
    Node,
    List,
    /// Numbers, strings and bools, in a column declared without a type.
    Mixed,
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub name: String,
    pub columns: Vec<Kind>,
    /// 0 if it has no rules.
    pub level: usize,
    /// Whether it has statements.
    pub stored: bool,
    /// Whether its first facts all hold always.
    pub timeless: bool,
    /// How many leading columns are its key.
    pub key: usize,
    /// Whether the other columns take `null`.
    pub nullable: bool,
}

impl Relation {
    pub fn atom(&self, arguments: &[String]) -> String {
        format!("{}({})", self.name, arguments.join(", "))
    }

    pub fn declaration(&self) -> String {
        let column = |(position, kind): (usize, &Kind)| match kind {
            Kind::Mixed => format!("c{position}"),
            _ => format!("c{position}: {kind:?}{}", if self.nullable && position >= self.key { "?" } else { "" })
                .to_lowercase(),
        };
        let key: Vec<_> = (0..self.key).map(|position| format!("c{position}")).collect();
        let key = if key.is_empty() { String::new() } else { format!(" key({})", key.join(", ")) };
        format!("relation {}{key}.", self.atom(&self.columns.iter().enumerate().map(column).collect::<Vec<_>>()))
    }
}

impl Generator {
    pub(super) fn kind(&mut self) -> Kind {
        match self.random.u8(..100) {
            0..20 if self.hazards => Kind::Mixed,
            35..60 if self.gaps => Kind::List,
            0..60 => Kind::Number,
            60..76 => Kind::String,
            76..86 => Kind::Time,
            86..92 => Kind::Mixed,
            92..96 => Kind::Duration,
            _ => Kind::Bool,
        }
    }

    pub(super) fn columns(&mut self) -> Vec<Kind> {
        (0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 6])).map(|_| self.kind()).collect()
    }

    pub(super) fn add_relation(&mut self, prefix: &str, columns: Vec<Kind>, level: usize) -> &mut Relation {
        let (name, timeless) = (format!("{prefix}{}", self.relations.len()), self.chance(25));
        self.relations.push_mut(Relation {
            name,
            columns,
            level,
            stored: level == 0,
            timeless,
            key: 0,
            nullable: self.gaps,
        })
    }

    /// Two graphs, `e0` and `e1`, a set `e2`, and some relations of any shape.
    pub(super) fn add_stored_relations(&mut self) {
        for arity in [2, 2, 1] {
            self.add_relation("e", vec![Kind::Number; arity], 0);
        }
        for _ in 0..self.random.usize(1..4) {
            let columns = self.columns();
            self.add_relation("s", columns, 0);
        }
    }

    pub(super) fn instant(&mut self) -> i64 {
        self.random.i64(-3..14)
    }

    /// There is no constant for a statement.
    pub(super) fn constant(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Number if self.gaps && self.chance(22) => "null".into(),
            Kind::Number if self.gaps && self.fractions && self.chance(25) => {
                self.pick(&["0.1", "0.2", "0.30", "19.99", "1.000000000000000000001", "12345678901234567890123"]).into()
            }
            Kind::List => self.list_constant(),
            Kind::Number if self.fractions && self.chance(25) => self.pick(&["0.5", "-1.5", "2.0", "2.25"]).into(),
            Kind::Number => self.pick(&[0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, -1]).to_string(),
            Kind::String => self.pick(&["a", "a", "a", "b", "b", "c", "\"ab\"", "\"É b \"", "\"1\"", "\"\""]).into(),
            Kind::Bool => self.random.bool().to_string(),
            Kind::Time if self.chance(4) => self.pick(&["inf", "-inf"]).into(),
            Kind::Time => format!("time({})", self.instant()),
            Kind::Duration => format!("{}ms", self.random.u8(..5)),
            Kind::Node => format!("node(a, {})", self.constant(Kind::Number)),
            Kind::Statement | Kind::Mixed => {
                let kind = self.pick(&[Kind::Number, Kind::Number, Kind::Number, Kind::String, Kind::Bool]);
                self.constant(kind)
            }
        }
    }

    /// The suffix of a write, which always names some instants.
    pub(super) fn validity(&mut self) -> String {
        let from = self.instant();
        match self.random.u8(..20) {
            0..11 => format!(" from time({from}) to time({})", from + self.random.i64(1..9)),
            11..14 => format!(" from time({from})"),
            14..16 => format!(" to time({from})"),
            16..18 => format!(" at time({from})"),
            18 => format!(" from time({from}) to inf"),
            _ => " from -inf to inf".into(),
        }
    }

    pub(super) fn tuple(&mut self, relation: &Relation) -> String {
        let cell = |(position, &kind): (usize, &Kind)| match self.constant(kind) {
            null if null == "null" && position < relation.key => "0".into(),
            _ if self.gaps && position >= relation.key && self.chance(6) => "null".into(),
            other => other,
        };
        relation.atom(&relation.columns.iter().enumerate().map(cell).collect::<Vec<_>>())
    }

    /// The declaration of a stored relation, where it needs one or by chance, and its first facts.
    pub(super) fn first_facts(&mut self, relation: &Relation) -> Vec<String> {
        let count = if self.chance(3) { 0 } else { self.random.usize(1..3 + 3 * relation.columns.len().min(2)) };
        let declared =
            self.forms || count == 0 || relation.key > 0 || relation.columns.contains(&Kind::Mixed) || self.chance(30);
        let mut lines: Vec<_> = declared.then(|| relation.declaration()).into_iter().collect();
        for _ in 0..count {
            let tuple = self.tuple(relation);
            for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
                let timeless = relation.key == 0 && (relation.timeless || self.chance(8));
                let validity = if timeless { String::new() } else { self.validity() };
                // With a key, a fact that leaves out its end could be refused.
                let is_doubtful = relation.key > 0 && validity.contains("from") && !validity.contains(" to ");
                lines.push(format!("{tuple}{validity}{}.", if is_doubtful { " to inf" } else { "" }));
            }
        }
        lines
    }
}
