//! Labels, properties and relationships, as reads of the relations that they stand for.

use open_cypher::Span;
use open_cypher::ast::{LabelExpression, LabelExpressionKind, Name};
use whilom::front_end::{Relation, Role};
use whilom::{ErrorCode, Result, Value};
use whilom_core::Function;
use whilom_lang::checked::Aggregation;
use whilom_lang::syntax::{FormulaKind, TermKind};

use crate::compiler::Compiler;
use crate::operators::{AS_NODE, AT_MOST_ONE, IN, PROPERTY, RELATIONSHIP};
use crate::rows::Rows;
use crate::tree::{self, Formula, Term, all, any, apply, atom, blank, constant, differs, equal, never, not, null};
use crate::typed::{Kind, Typed};

/// A relation of this name and one column says which values are nodes. Without it, each end of any row is one.
const NODES: &str = "node";

/// The relationships that a pattern may follow.
#[derive(Clone)]
pub struct Links<'q> {
    pub relations: Vec<Relation>,
    /// What lists the nodes, where the pattern names no type and so must not follow properties.
    pub nodes: Option<Relation>,
    /// For each way that one may be followed, whether that is from its second end.
    pub ways: Vec<bool>,
    /// The properties that each must have.
    pub properties: Vec<(&'q Name, Typed)>,
}

impl Links<'_> {
    pub fn reversed(&self) -> Self {
        Self { ways: self.ways.iter().map(|way| !way).collect(), ..self.clone() }
    }

    /// Whether one relationship could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.relations.iter().any(|own| other.relations.iter().any(|theirs| own.name == theirs.name))
    }
}

/// The arguments of [`RELATIONSHIP`], if a term is a call of it.
pub fn parts(relationship: &Term) -> Option<&[Term]> {
    match &relationship.kind {
        TermKind::Apply(function, parts) if *function == RELATIONSHIP => Some(parts),
        _ => None,
    }
}

/// The key of the property in a column after the first two.
fn key(relation: &Relation, column: usize) -> String {
    relation.columns[column].name.as_ref().map_or_else(|| format!("c{}", column + 1), ToString::to_string)
}

/// Whether a label's formula lists the nodes that have it, and does not only test them.
pub fn lists_nodes(labels: &LabelExpression) -> bool {
    match &labels.kind {
        LabelExpressionKind::And(parts) => parts.iter().any(lists_nodes),
        LabelExpressionKind::Or(sides) => sides.iter().all(lists_nodes),
        LabelExpressionKind::Parenthesized(inner) => lists_nodes(inner),
        other => matches!(other, LabelExpressionKind::Name(_)),
    }
}

/// Whether a relationship of the type `name` fits.
fn admits(types: &LabelExpression, name: &str) -> bool {
    match &types.kind {
        LabelExpressionKind::Name(own) => own.kind.text == name,
        LabelExpressionKind::And(parts) => parts.iter().all(|part| admits(part, name)),
        LabelExpressionKind::Or(sides) => sides.iter().any(|side| admits(side, name)),
        LabelExpressionKind::Parenthesized(inner) => admits(inner, name),
        LabelExpressionKind::Not(inner) => !admits(inner, name),
        _ => true,
    }
}

impl<'q> Compiler<'q> {
    /// The relation that a name means in one of some roles. Cypher takes any other name as empty, so that only warns.
    fn relation(&mut self, name: &Name, roles: &[Role]) -> Result<Option<Relation>> {
        let (text, found) = (&name.kind.text, self.reader.relation(&name.kind.text)?);
        let cause = match &found {
            Some(relation) if relation.role().is_some_and(|role| roles.contains(&role)) => return Ok(found),
            Some(relation) => format!("`{text}` has {} columns", relation.columns.len()),
            None => {
                let is_near = |other: &Relation| {
                    whilom_lang::are_near_twins(&other.name.to_lowercase(), &text.to_lowercase())
                        || other.name.eq_ignore_ascii_case(text)
                };
                let near = self.reader.relations()?.into_iter().find(is_near);
                format!(
                    "there is no relation `{text}`{}",
                    near.map_or(String::new(), |near| format!(", only `{}`", near.name))
                )
            }
        };
        let consequence = match roles {
            [Role::Label] => "no node has this label. A label is a relation of one column",
            [Role::Pair] => "this property is always null. A node's property is a relation of two columns",
            _ => "no relationship has this type. A type is a relation of two or more columns",
        };
        self.warn(name.span, format!("{cause}, so {consequence}"));
        Ok(None)
    }

    /// The relation that lists the nodes, if there is one.
    fn listed_nodes(&self) -> Result<Option<Relation>> {
        Ok(self.reader.relation(NODES)?.filter(|relation| relation.role() == Some(Role::Label)))
    }

    fn labels(&self) -> Result<Vec<Relation>> {
        let is_label = |relation: &Relation| relation.role() == Some(Role::Label) && *relation.name != *NODES;
        Ok(self.reader.relations()?.into_iter().filter(is_label).collect())
    }

    /// Adds an atom of variables, which counts once however many copies its row has. Its first `ends` are not `null`.
    fn read(&mut self, relation: &Relation, variables: &[Term], ends: usize) {
        let name = match relation.has_copies {
            true => self.define(
                "once",
                variables_for(relation).iter(),
                vec![atom(&relation.name, &variables_for(relation))],
            ),
            false => relation.name.to_string(),
        };
        self.add(atom(&name, variables));
        self.note_columns(relation, variables, ends);
    }

    fn note_columns(&mut self, relation: &Relation, variables: &[Term], ends: usize) {
        for (position, (column, variable)) in relation.columns.iter().zip(variables).enumerate() {
            if column.nullable && position < ends {
                self.add(differs(variable, &null()));
            }
            let (Some(kind), Some(name)) = (column.kind, tree::variable_name(variable)) else { continue };
            if *self.rows.types.entry(name.to_owned()).or_insert(kind) != kind {
                // A join of two types is an error to whilom. To Cypher it only matches nothing.
                let is_atom = |literal: &&mut Formula| matches!(*literal.kind, FormulaKind::Atom(_));
                let other = self.variable();
                if let Some(FormulaKind::Atom(last)) =
                    self.rows.body.iter_mut().rfind(is_atom).map(|last| &mut *last.kind)
                {
                    last.arguments[position] = other.clone();
                }
                self.add(equal(variable, &other));
            }
        }
    }

    /// Fails unless a value could be a node.
    pub fn check_node(&self, value: &Typed, span: Span) -> Result<()> {
        let nodes = self.listed_nodes()?.and_then(|nodes| nodes.columns[0].kind);
        let message = match (value.kind.known_type(), nodes) {
            _ if !value.kind.is_plain() => format!("this is {}, and a node belongs here", value.kind.name()),
            (Some(own), Some(nodes)) if own != nodes => {
                format!("this is a {own}, and each node in `{NODES}` is a {nodes}")
            }
            _ => return Ok(()),
        };
        Err(self.error(ErrorCode::Type, span, message))
    }

    /// Lets a variable be any node.
    pub fn any_node(&mut self, node: &Term) -> Result<()> {
        if let Some(nodes) = self.listed_nodes()? {
            self.read(&nodes, std::slice::from_ref(node), 1);
            return Ok(());
        }
        let nodes = self.define("nodes", [&null()], vec![never()]);
        for relation in self.reader.relations()? {
            let columns = variables_for(&relation);
            let ends = &columns[..columns.len().min(2)];
            let mut body = vec![atom(&relation.name, &columns)];
            body.extend(
                ends.iter()
                    .zip(&relation.columns)
                    .filter(|(_, column)| column.nullable)
                    .map(|(end, _)| differs(end, &null())),
            );
            ends.iter().for_each(|end| self.rule(&nodes, [end], body.clone()));
        }
        self.add(atom(&nodes, [node]));
        Ok(())
    }

    /// Requires a node to have labels. Where [`lists_nodes`], this binds the variable.
    pub fn require_labels(&mut self, node: &Term, labels: &'q LabelExpression) -> Result<()> {
        match &labels.kind {
            LabelExpressionKind::Name(name) => match self.relation(name, &[Role::Label])? {
                Some(label) => self.read(&label, std::slice::from_ref(node), 1),
                None => {
                    let nothing = self.define("nothing", [&null()], vec![never()]);
                    self.add(atom(&nothing, [node]));
                }
            },
            LabelExpressionKind::And(parts) => parts.iter().try_for_each(|part| self.require_labels(node, part))?,
            LabelExpressionKind::Parenthesized(inner) => self.require_labels(node, inner)?,
            LabelExpressionKind::Or(sides) => {
                let side = |side| Ok(all(self.nested(|this| this.require_labels(node, side))?.1));
                let sides = sides.iter().map(side).collect::<Result<_>>()?;
                self.add(any(sides));
            }
            LabelExpressionKind::Not(inner) => {
                let ((), inner) = self.nested(|this| this.require_labels(node, inner))?;
                self.add(not(inner));
            }
            _ => self.add(tree::exists(vec![any(self
                .labels()?
                .iter()
                .map(|label| atom(&label.name, [node]))
                .collect())])),
        }
        Ok(())
    }

    /// `labels(node)`.
    pub fn labels_of(&mut self, node: &Typed) -> Result<Term> {
        let [own, name, names] = self.variables();
        let labelled = self.define("labels", [&null(), &null()], vec![never()]);
        for label in self.labels()? {
            self.rule(&labelled, [&own, &constant(&*label.name)], vec![atom(&label.name, [&own])]);
        }
        let node = match self.listed_nodes()?.and_then(|nodes| nodes.columns[0].kind) {
            Some(kind) => self.bind(&self.attempt(AS_NODE, [&node.term, &constant(kind.name())])),
            None => self.bind(&node.term),
        };
        let body = vec![atom(&labelled, [&own, &name]), equal(&own, &node)];
        self.add(tree::braces(&names, Aggregation::Collect, Some(name), body));
        Ok(tree::unless_null([&node], names))
    }

    /// A node's property. With `is_required`, a node that has none gives no row.
    pub fn node_property(&mut self, node: &Typed, key: &'q Name, is_required: bool) -> Result<Typed> {
        let is_read =
            |(own, own_key, _): &&(Term, &str, Typed)| tree::is_same(own, &node.term) && *own_key == key.kind.text;
        if let Some((_, _, value)) = self.rows.properties.iter().find(is_read) {
            return Ok(value.clone());
        }
        let Some(relation) = self.relation(key, &[Role::Pair])? else { return Ok(Typed::constant(Value::Null)) };
        let (owner, value) = (self.bind_for_atom(node), self.variable());
        self.require_one_value(&relation.name, &owner);
        if is_required {
            self.read(&relation, &[owner, value.clone()], 2);
        } else {
            let lacks = vec![not(vec![atom(&relation.name, [&owner, &blank()])]), equal(&value, &null())];
            let lacks = if relation.columns[0].nullable {
                any(vec![all(lacks), all(vec![equal(&owner, &null()), equal(&value, &null())])])
            } else {
                all(lacks)
            };
            let mut has = vec![atom(&relation.name, [&owner, &value])];
            has.extend(relation.columns[0].nullable.then(|| differs(&owner, &null())));
            self.add(any(vec![all(has), lacks]));
        }
        self.rows.identity.push(value.clone());
        let value = Typed { is_nullable: !is_required, ..Typed::new(value, Kind::of(relation.columns[1].kind)) };
        self.rows.properties.push((node.term.clone(), &key.kind.text, value.clone()));
        Ok(value)
    }

    /// Fails for a node with several values. A row for each would count the node again in every aggregate beside it.
    fn require_one_value(&mut self, property: &str, node: &Term) {
        let [own, value, count] = self.variables();
        // A rule's conclusions have no copies, so a repeated row is one value.
        let values = self.define("values", [&own, &value], vec![atom(property, [&own, &value])]);
        let body = vec![atom(&values, [&own, &value]), equal(&own, node)];
        self.add(tree::braces(&count, Aggregation::Count, None, body));
        self.add(tree::is_true(&apply(AT_MOST_ONE, [&constant(property), node, &count])));
    }

    pub fn relationship_property(&mut self, relationship: &Term, key: &Name) -> Typed {
        let wanted = constant(&*key.kind.text);
        let Some(parts) = parts(relationship) else {
            return Typed::new(apply(PROPERTY, [relationship, &wanted]), Kind::Value);
        };
        match parts[4..].chunks(2).find(|pair| tree::is_same(&pair[0], &wanted)) {
            Some(pair) => self.rows.refined(&Typed::new(pair[1].clone(), Kind::Value)),
            None => Typed::constant(Value::Null),
        }
    }

    /// Warns of a property that no relationship has.
    pub fn check_relationship_key(&mut self, name: &Name) -> Result<()> {
        let has =
            |relation: &Relation| (2..relation.columns.len()).any(|column| key(relation, column) == name.kind.text);
        if !self.reader.relations()?.iter().any(has) {
            let text = &name.kind.text;
            self.warn(
                name.span,
                format!("no relation has a column `{text}` after its first two, so this property is always null"),
            );
        }
        Ok(())
    }

    /// Whether a relationship has one of some types.
    pub fn has_type(&mut self, type_name: &Term, types: &'q LabelExpression) -> Result<Term> {
        let names = Vec::from_iter(self.links(Some(types))?.relations.iter().map(|own| constant(&*own.name)));
        let test = apply(IN, [type_name, &apply(Function::List, &names)]);
        Ok(tree::unless_null([type_name], test))
    }

    /// The relationships of some types or of all, followed from their first end.
    pub fn links(&mut self, types: Option<&'q LabelExpression>) -> Result<Links<'q>> {
        let mut links = Links { relations: Vec::new(), nodes: None, ways: vec![false], properties: Vec::new() };
        let mut pending = vec![types];
        while let Some(next) = pending.pop() {
            match next.map(|types| &types.kind) {
                Some(LabelExpressionKind::Name(name)) => {
                    links.relations.extend(self.relation(name, &[Role::Pair, Role::Wide])?)
                }
                Some(LabelExpressionKind::Or(sides)) => pending.extend(sides.iter().map(Some)),
                _ => {
                    let nodes = self.listed_nodes()?;
                    let wanted = nodes.as_ref().and_then(|nodes| nodes.columns[0].kind);
                    let may_link = |own: &Relation| {
                        own.columns[..2].iter().all(|end| end.kind.zip(wanted).is_none_or(|(a, b)| a == b))
                    };
                    let fits = |own: &Relation| {
                        own.is_relationship() && may_link(own) && types.is_none_or(|types| admits(types, &own.name))
                    };
                    return Ok(Links {
                        relations: self.reader.relations()?.into_iter().filter(fits).collect(),
                        nodes,
                        ..links
                    });
                }
            }
        }
        links.relations.sort_by(|a, b| a.name.cmp(&b.name));
        links.relations.dedup_by(|a, b| a.name == b.name);
        Ok(links)
    }

    /// Adds one step from a node to another, and returns the relationship. Unless `is_counted`, that means nothing, and
    /// the step may hold more or less often than there are relationships.
    pub fn step(&mut self, links: &Links<'q>, from: &Term, to: &Term, is_counted: bool) -> Result<Term> {
        let oriented = |is_backward: bool, a: &Term, b: &Term| {
            if is_backward { [b.clone(), a.clone()] } else { [a.clone(), b.clone()] }
        };
        if let ([relation], [way]) = (&links.relations[..], &links.ways[..]) {
            return self.row(links, relation, oriented(*way, from, to), is_counted);
        }
        let (steps, [first, second, mut relationship]) = (self.name("step"), self.variables());
        let mut carried = Vec::from_iter(is_counted.then(|| relationship.clone()));
        for relation in &links.relations {
            let ends = [first.clone(), second.clone()];
            let (own, rows) = self.with_rows(Rows::default(), |this| this.row(links, relation, ends, is_counted))?;
            let mut rest = Vec::from_iter(is_counted.then(|| own.clone()));
            if is_counted && links.relations.len() == 1 {
                // The columns of one relation cost less than a list of them.
                (carried, rest, relationship) = (tree::variables([&own]), tree::variables([&own]), own);
                self.rows.types.extend(rows.types);
            }
            for &way in &links.ways {
                self.rule(&steps, oriented(way, &first, &second).iter().chain(&rest), rows.body.clone());
            }
        }
        if links.relations.is_empty() {
            self.rule(&steps, &vec![null(); 2 + carried.len()], vec![never()]);
        }
        self.add(atom(&steps, [from, to].into_iter().chain(&carried)));
        let mut kinds = links.relations.iter().flat_map(|own| &own.columns[..2]).map(|end| end.kind);
        if let Some(Some(kind)) = kinds.next().filter(|kind| kinds.all(|other| other == *kind)) {
            [from, to]
                .into_iter()
                .filter_map(tree::variable_name)
                .for_each(|end| _ = self.rows.types.entry(end.to_owned()).or_insert(kind));
        }
        Ok(relationship)
    }

    /// Adds a row of one relation, and returns it as a relationship. Each copy of a row is a relationship of its own.
    fn row(&mut self, links: &Links<'q>, relation: &Relation, ends: [Term; 2], is_counted: bool) -> Result<Term> {
        let columns = Vec::from_iter(ends.iter().cloned().chain((2..relation.columns.len()).map(|_| self.variable())));
        let mut copy = constant(1);
        if relation.has_copies && is_counted {
            let (own, count) = (variables_for(relation), self.variable());
            let counted = tree::aggregate(Aggregation::Count, None);
            let copies = self.define("copies", own.iter().chain([&counted]), vec![atom(&relation.name, &own)]);
            copy = self.variable();
            self.add(FormulaKind::Between([constant(1), count.clone(), copy.clone()]).into());
            self.add(atom(&copies, columns.iter().chain([&count])));
        } else {
            self.add(atom(&relation.name, &columns));
        }
        self.note_columns(relation, &columns, 2);
        for (nodes, end) in links.nodes.iter().flat_map(|nodes| ends.iter().map(move |end| (nodes, end))) {
            self.read(nodes, std::slice::from_ref(end), 1);
        }
        let mut parts = vec![ends[0].clone(), constant(&*relation.name), ends[1].clone(), copy];
        (2..columns.len()).for_each(|column| parts.extend([constant(key(relation, column)), columns[column].clone()]));
        let relationship = apply(RELATIONSHIP, &parts);
        for (key, wanted) in &links.properties {
            let value = self.relationship_property(&relationship, key);
            self.require_equal(&value, wanted, key.span)?;
        }
        Ok(relationship)
    }
}

/// A variable for each column, for a rule that has no others.
fn variables_for(relation: &Relation) -> Vec<Term> {
    (0..relation.columns.len()).map(|column| Term::variable(format!("_c{column}"))).collect()
}
