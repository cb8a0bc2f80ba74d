//! A translated expression, with what is known of its values before any row is read.

use whilom_core::{Type, Value};

use crate::tree::{self, Term, constant};

/// What an expression's values are, apart from `null`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// There is no other.
    Null,
    /// Values of one type, which is not that of lists.
    Of(Type),
    /// Any values that a store can hold. Each may stand for a node.
    Value,
    List(Box<Kind>),
    /// `[from, type, to]`, then a `[key, value]` for each property, and then the number of any later copy.
    Relationship,
    /// Nodes and relationships in turn.
    Path,
    /// The length of a path, in the place of one that nothing else is asked of.
    Length,
    /// Relationships or paths among other values. They look like lists, so nothing may look into them.
    Mixed,
}

impl Kind {
    pub const NUMBER: Self = Self::Of(Type::Number);
    pub const STRING: Self = Self::Of(Type::String);
    pub const BOOL: Self = Self::Of(Type::Bool);
    pub const TIME: Self = Self::Of(Type::Time);
    pub const DURATION: Self = Self::Of(Type::Duration);

    /// That of a column, which may have no one type.
    pub fn of(known: Option<Type>) -> Self {
        match known {
            None => Self::Value,
            Some(Type::Null) => Self::Null,
            Some(Type::List) => Self::Value.listed(),
            Some(scalar) => Self::Of(scalar),
        }
    }

    pub fn listed(self) -> Self {
        Self::List(self.into())
    }

    /// The one type of its values.
    pub fn known_type(&self) -> Option<Type> {
        match self {
            Self::Of(scalar) => Some(*scalar),
            Self::List(_) | Self::Relationship | Self::Path => Some(Type::List),
            _ => None,
        }
    }

    /// Whether it has neither a relationship nor a path, at any depth.
    pub fn is_plain(&self) -> bool {
        if let Self::List(item) = self {
            item.is_plain()
        } else {
            matches!(self, Self::Null | Self::Of(_) | Self::Value)
        }
    }

    /// Whether it has [`Kind::Mixed`] at any depth.
    pub fn is_mixed(&self) -> bool {
        if let Self::List(item) = self { item.is_mixed() } else { *self == Self::Mixed }
    }

    /// Whether its values may be of the kind `wanted`. Any list fits a list.
    pub fn may_be(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Null, _) | (Self::List(_), Self::List(_)) | (Self::Value, Self::Of(_) | Self::List(_)) => true,
            (_, Self::Value) => self.is_plain(),
            _ => self == wanted,
        }
    }

    /// That of the values of both.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Null, kind) | (kind, Self::Null) => kind.clone(),
            (Self::List(a), Self::List(b)) => a.or(b).listed(),
            _ if self == other => self.clone(),
            _ if self.is_plain() && other.is_plain() => Self::Value,
            _ => Self::Mixed,
        }
    }

    /// That of a list's items.
    pub fn item(&self) -> Self {
        if let Self::List(item) = self { (**item).clone() } else { self.clone() }
    }

    /// How a message names it.
    pub fn name(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Of(scalar) => format!("a {scalar}"),
            Self::Value => "a node or a value".into(),
            Self::List(_) => "a list".into(),
            Self::Relationship => "a relationship".into(),
            Self::Path | Self::Length => "a path".into(),
            Self::Mixed => "a mix of relationships or paths with other values".into(),
        }
    }
}

/// Which whole numbers are floats to Cypher. To whilom, `2.0` is `2`, so the value alone cannot say.
#[derive(Clone, Debug)]
pub enum Floats {
    Never,
    Always,
    /// Where this has a fraction.
    When(Term),
    /// An operation whose result depends on it fails.
    Unknown,
}

impl Floats {
    /// A term that has a fraction where a whole number is a float, and is `null` where that is unknown.
    pub fn witness(&self) -> Term {
        match self {
            Self::Never => constant(0),
            Self::Always => constant(Value::Float(0.5)),
            Self::When(term) => term.clone(),
            Self::Unknown => tree::null(),
        }
    }

    /// What is still known where the row that the number came from is gone.
    pub fn detached(&self) -> Self {
        if let Self::When(_) = self { Self::Unknown } else { self.clone() }
    }
}

/// A translated expression. For a list, `floats` is about the numbers inside it.
#[derive(Clone, Debug)]
pub struct Typed {
    pub term: Term,
    pub kind: Kind,
    pub is_nullable: bool,
    pub floats: Floats,
}

impl Typed {
    /// One that may be `null`, unless it is another constant.
    pub fn new(term: Term, kind: Kind) -> Self {
        Self { is_nullable: tree::value_of(&term).is_none_or(Value::is_null), term, kind, floats: Floats::Never }
    }

    /// One that is never `null`.
    pub fn present(term: Term, kind: Kind) -> Self {
        Self { is_nullable: false, ..Self::new(term, kind) }
    }

    pub fn constant(value: Value) -> Self {
        let kind = Kind::of(Some(value.kind()));
        Self::new(constant(value), kind)
    }

    /// `term`, which has the values of any of `choices`.
    pub fn one_of<'t>(term: Term, choices: impl IntoIterator<Item = &'t Self>) -> Self {
        let (mut kind, mut floats) = (Kind::Null, None);
        for choice in choices {
            kind = kind.or(&choice.kind);
            if choice.kind.item().may_be(&Kind::NUMBER) && choice.kind.item() != Kind::Null
                || !matches!(choice.floats, Floats::Never)
            {
                floats = Some(match (floats, &choice.floats) {
                    (None | Some(Floats::Never), Floats::Never) => Floats::Never,
                    (None | Some(Floats::Always), Floats::Always) => Floats::Always,
                    _ => Floats::Unknown,
                });
            }
        }
        Self::new(term, kind).with_floats(floats.unwrap_or(Floats::Never))
    }

    pub fn with_floats(self, floats: Floats) -> Self {
        Self { floats, ..self }
    }

    /// `term`, which is an item of this list.
    pub fn item(&self, term: Term) -> Self {
        Self::new(term, self.kind.item()).with_floats(self.floats.detached())
    }

    /// `term`, which is a list of this.
    pub fn listed(&self, term: Term) -> Self {
        Self::present(term, self.kind.clone().listed()).with_floats(self.floats.detached())
    }

    /// The terms whose variables a row must keep for it.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        [&self.term].into_iter().chain(if let Floats::When(witness) = &self.floats { Some(witness) } else { None })
    }
}
