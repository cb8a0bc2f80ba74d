//! Lists, the patterns that take them apart, and `member`.

use super::body::Position;
use super::{Generator, Kind, Scope};

impl Generator {
    /// Mostly short and alike, so that two are often equal and a pattern often matches.
    pub(super) fn list_constant(&mut self) -> String {
        let items = Vec::from_iter((0..self.pick(&[0, 1, 2, 2, 2, 2, 3])).map(|_| self.constant(Kind::Number)));
        if self.nested_lists && self.chance(8) {
            format!("[{}, [1]]", self.constant(Kind::Number))
        } else {
            format!("[{}]", items.join(", "))
        }
    }

    /// A list with variables and `_` among its items. It binds new variables if the position does.
    pub(super) fn list_pattern(&mut self, at: Position, scope: &mut Scope) -> String {
        let before = scope.clone();
        let mut items = Vec::from_iter((0..self.pick(&[1, 2, 2, 2, 2])).map(|_| self.item(at, scope, &before)));
        if items.len() == 2 && self.chance(8) {
            items[1] = format!("[{}]", items[1]);
        }
        format!("[{}]", items.join(", "))
    }

    /// What an item, or an index, is matched with.
    fn item(&mut self, at: Position, scope: &mut Scope, before: &Scope) -> String {
        match self.random.u8(..100) {
            0..20 => self.term(Kind::Number, before),
            20..25 => format!("{} + 1", self.term(Kind::Number, before)),
            45.. if at.binds => self.fresh(Kind::Number, scope),
            _ => "_".into(),
        }
    }

    /// `member`, or a pattern beside `=`.
    pub(super) fn list_literal(&mut self, at: Position, scope: &mut Scope) -> String {
        let before = scope.clone();
        let list = match self.variable(Kind::Mixed, scope).filter(|_| self.hazards && self.chance(30)) {
            Some(mixed) => mixed,
            None => self.variable(Kind::List, scope).unwrap_or_else(|| self.expression(Kind::List, scope, 0)),
        };
        match self.random.u8(..10) {
            0..3 => format!("member({}, {list})", self.item(at, scope, &before)),
            3..5 => format!("member({}, {list}, {})", self.item(at, scope, &before), self.item(at, scope, &before)),
            5 => format!("member({}, [{list}, {}])", self.list_pattern(at, scope), self.list_constant()),
            6..8 => format!("{} = {list}", self.list_pattern(at, scope)),
            _ => format!("{list} = {}", self.list_pattern(at, scope)),
        }
    }
}
