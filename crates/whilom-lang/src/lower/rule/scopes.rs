//! The scopes of a statement, and the scope that owns each mention of a variable.
//!
//! An aggregate's braces and each side of a `;` are scopes. A name belongs to the outermost scope that needs it as one
//! variable. In `b(B), (w(A, B), f(A) ; e(A, B) ; p(B))` that is the whole body for `B`, and the two sides have an `A` each.

use foldhash::HashMap;

use crate::span::Span;
use crate::syntax::{FormulaKind, Node, Operator, Statement, Term, TermKind};

/// A scope, numbered in the order in which they open; `None` is the statement outside them all.
pub(super) type Scope = Option<usize>;

/// One occurrence of a named variable.
pub(super) struct Mention<'t> {
    pub name: &'t str,
    pub span: Span,
    /// The innermost scope around it.
    pub scope: Scope,
    /// The scope whose variable it is.
    pub owner: Scope,
    /// Whether no `not` stands between it and its scope.
    can_bind: bool,
}

/// A formula that opens scopes.
#[derive(Clone, Copy)]
enum Opener {
    Aggregate,
    /// `can_bind` is as for a mention.
    Disjunction {
        sides: usize,
        can_bind: bool,
    },
}

/// Where a part of a statement stands.
#[derive(Clone, Copy)]
struct Position {
    scope: Scope,
    can_bind: bool,
    /// The opener whose side it is, if it is one.
    side_of: Option<usize>,
}

/// How one scope, with those inside it, uses one name.
#[derive(Default)]
struct Usage {
    /// Whether it has the name outside all inner braces.
    is_visible: bool,
    /// Whether the name matters beyond the scopes of one opener.
    is_shared: bool,
    binds: bool,
    first_opener: Option<usize>,
}

#[derive(Default)]
struct Scopes {
    /// For each scope, the one around it, and the position of its opener.
    all: Vec<(Scope, usize)>,
    openers: Vec<Opener>,
}

/// The mentions of a statement's variables, in a text's order.
pub(super) fn mentions<'t>(statement: &'t Statement<'t>) -> Vec<Mention<'t>> {
    let mut scopes = Scopes::default();
    let mut mentions = scopes.gather(statement);
    if !scopes.all.is_empty() {
        let usages = scopes.usages(&mentions);
        for mention in &mut mentions {
            let outward = std::iter::successors(Some(mention.scope), |scope| scope.map(|inner| scopes.all[inner].0));
            let owns =
                |scope: &Scope| usages.get(&(*scope, mention.name)).is_some_and(|it| it.is_visible && it.is_shared);
            mention.owner = outward.filter(owns).last().flatten();
        }
    }
    mentions
}

impl Scopes {
    fn gather<'t>(&mut self, statement: &'t Statement<'t>) -> Vec<Mention<'t>> {
        // An aggregate's first part is its result, which stands outside the braces.
        let (mut mentions, mut result) = (Vec::new(), None);
        let outermost = Position { scope: None, can_bind: true, side_of: None };
        Node::Statement(statement).visit(outermost, |node, position: Position| {
            let position = position.side_of.map_or(position, |opener| self.open(position.scope, opener));
            match node {
                Node::Formula(formula) => match &*formula.kind {
                    FormulaKind::Aggregate { .. } => {
                        result = Some(position);
                        self.openers.push(Opener::Aggregate);
                        self.open(position.scope, self.openers.len() - 1)
                    }
                    FormulaKind::Any(sides) => {
                        self.openers.push(Opener::Disjunction { sides: sides.len(), can_bind: position.can_bind });
                        Position { side_of: Some(self.openers.len() - 1), ..position }
                    }
                    FormulaKind::Prefix(Operator::Not, _) => Position { can_bind: false, ..position },
                    _ => position,
                },
                Node::Term(Term { kind: TermKind::Variable(name), span }) => {
                    let Position { scope, can_bind, .. } = result.take().unwrap_or(position);
                    mentions.push(Mention { name, span: *span, scope, owner: None, can_bind });
                    position
                }
                _ => position,
            }
        });
        mentions
    }

    fn open(&mut self, outer: Scope, opener: usize) -> Position {
        self.all.push((outer, opener));
        Position { scope: Some(self.all.len() - 1), can_bind: true, side_of: None }
    }

    /// Takes each mention outward through the scopes around it.
    fn usages<'t>(&self, mentions: &[Mention<'t>]) -> HashMap<(Scope, &'t str), Usage> {
        let mut usages = HashMap::<_, Usage>::default();
        let mut binding_sides = HashMap::<_, usize>::default();
        for &Mention { name, mut scope, can_bind, .. } in mentions {
            let (mut is_visible, mut is_shared, mut binds, mut through) = (true, true, can_bind, None);
            loop {
                let usage = usages.entry((scope, name)).or_default();
                usage.first_opener = usage.first_opener.or(through);
                usage.is_visible |= is_visible;
                usage.is_shared |= is_shared || usage.first_opener != through;
                let binds_first = binds && !std::mem::replace(&mut usage.binds, true);
                let Some((outer, opener)) = scope.map(|inner| self.all[inner]) else { break };
                (scope, through) = (outer, Some(opener));
                if let Opener::Disjunction { sides, can_bind } = self.openers[opener] {
                    let count = binding_sides.entry((opener, name)).or_default();
                    *count += usize::from(binds_first);
                    (is_shared, binds) = (*count == sides, *count == sides && can_bind);
                } else {
                    (is_visible, is_shared, binds) = (false, false, false);
                }
            }
        }
        usages
    }
}
