//! What is known of each name at a point in a script.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Message, Name, Predicate, hinted};

use super::Context;
use crate::schema::{SYSTEM, VALUES};
use crate::yielding::Yielding;
use crate::{Relation, RuleSet, names, split_as_of};

/// How many names one script may compare in search of near twins, which would otherwise take quadratic time.
const TWIN_COMPARISONS: usize = 20_000;
/// The same, in search of what an unknown name was meant to be.
const SUGGESTION_COMPARISONS: usize = 100_000;

pub(super) struct Catalog<'a> {
    pub context: Context<'a>,
    /// The stored programs as the script leaves them.
    pub stored: &'a RuleSet,
    /// Those, with the local rules.
    pub rules: &'a RuleSet,
    pub doubtful: &'a HashSet<Name>,
    /// What the writes so far have declared or created.
    written: HashMap<Name, Rc<Relation>>,
    /// The names that they have taken from their relations, each with any new name.
    vacated: HashMap<Name, Option<Name>>,
    /// The names whose relations they have altered or dropped.
    pub altered: HashSet<Name>,
    /// The relations that they have dropped a column from, each as it was before the first drop.
    pub narrowed: HashMap<Name, Relation>,
    /// Whether any of the script's writes, even a later one, is an alteration.
    pub has_alterations: bool,
    pub is_writing: bool,
    /// The relations that are read with `as of`, and that stored rules concluded then.
    pub derived_in_the_past: HashSet<Name>,
    /// The names from before the script.
    old_names: OnceCell<Vec<Name>>,
    comparisons: usize,
    suggestion_comparisons: Cell<usize>,
}

/// A relation that borrows nothing from the catalog, so that the catalog can change meanwhile.
#[derive(Clone)]
pub(super) enum KnownRelation<'a> {
    Old(Cow<'a, Relation>),
    Written(Rc<Relation>),
}

impl Deref for KnownRelation<'_> {
    type Target = Relation;

    fn deref(&self) -> &Relation {
        match self {
            Self::Old(relation) => relation,
            Self::Written(relation) => relation,
        }
    }
}

impl<'a> Catalog<'a> {
    pub fn new(context: Context<'a>, stored: &'a RuleSet, rules: &'a RuleSet, doubtful: &'a HashSet<Name>) -> Self {
        let (written, vacated, altered, old_names, suggestion_comparisons) = Default::default();
        Self {
            context,
            stored,
            rules,
            doubtful,
            written,
            vacated,
            altered,
            narrowed: HashMap::default(),
            has_alterations: false,
            is_writing: true,
            derived_in_the_past: HashSet::default(),
            old_names,
            comparisons: 0,
            suggestion_comparisons,
        }
    }

    pub fn finish_writes(&mut self) {
        self.is_writing = false;
    }

    /// The relation, if it is declared or has statements.
    pub fn relation(&self, name: &str) -> Option<KnownRelation<'a>> {
        if let Some(relation) = self.written.get(name) {
            return Some(KnownRelation::Written(relation.clone()));
        } else if self.vacated.contains_key(name) {
            return None;
        } else if let Some((plain, _)) = split_as_of(name) {
            let is_taken = || self.rules.defines(name) || self.context.schema.relation(name).is_some();
            let system = Relation::system(plain).filter(|_| plain != VALUES || !is_taken());
            let then = system.map(Cow::Borrowed).or_else(|| self.context.schema.relation(name));
            // What only the script or its files bring was empty then.
            let is_new = || (self.has_written(plain) || !self.context.against_store) && !self.rules.defines(name);
            return then.map(KnownRelation::Old).or_else(|| self.relation(plain).filter(|_| is_new()));
        }
        self.system(name).map(Cow::Borrowed).or_else(|| self.context.schema.relation(name)).map(KnownRelation::Old)
    }

    /// The same, for a write that may create it.
    pub fn writable(&self, name: &str) -> Option<KnownRelation<'a>> {
        self.relation(name).filter(|_| self.system(name).is_none())
    }

    /// The `sys_` relation that a name means here.
    pub fn system(&self, name: &str) -> Option<&'static Relation> {
        let is_taken =
            || self.has_written(name) || self.rules.defines(name) || self.context.schema.relation(name).is_some();
        Relation::system(name).filter(|_| name != VALUES || !is_taken())
    }

    /// Whether the script declares or creates the relation.
    pub fn has_written(&self, name: &str) -> bool {
        self.written.contains_key(name)
    }

    pub fn insert(&mut self, relation: Relation) -> KnownRelation<'a> {
        let relation = Rc::new(relation);
        self.vacated.remove(&relation.name);
        self.written.insert(relation.name.clone(), relation.clone());
        KnownRelation::Written(relation)
    }

    /// Notes that a relation is dropped, or has a `new` name.
    pub fn vacate(&mut self, name: &Name, new: Option<&Name>) {
        self.written.remove(name);
        self.vacated.insert(name.clone(), new.cloned());
    }

    /// Whether the types of a relation's columns bind its writes.
    pub fn fixes_types(&self, relation: &Relation) -> bool {
        relation.declared || self.context.against_store
    }

    /// Whether every tuple has those types, where it is read by this `name`. Rules may add others to a relation that
    /// is not declared.
    pub fn has_fixed_types(&self, name: &str, relation: &Relation) -> bool {
        let is_derived = || match split_as_of(name) {
            Some(_) => self.derived_in_the_past.contains(name) || self.rules.derives_locally(name),
            None => self.stored.defines(name) || self.rules.derives_locally(name),
        };
        relation.declared || (self.context.against_store && !is_derived())
    }

    fn names(&self) -> impl Iterator<Item = &Name> {
        let old = self.old_names.get_or_init(|| [self.context.schema.names(), self.stored.relations()].concat());
        old.iter().filter(|name| !self.vacated.contains_key(*name)).chain(self.written.keys())
    }

    /// A known name that a new one is probably a slip for.
    pub fn near_twin(&mut self, name: &str) -> Option<Name> {
        if self.comparisons >= TWIN_COMPARISONS || self.stored.defines(name) {
            return None;
        }
        self.comparisons += self.names().count();
        self.names().filter(|known| names::are_near_twins(name, known)).min().cloned()
    }

    pub fn suggestion(&self, name: &str, visible: &RuleSet) -> Option<String> {
        if self.suggestion_comparisons.get() >= SUGGESTION_COMPARISONS {
            return None;
        }
        let defined = visible.relations();
        self.suggestion_comparisons.update(|count| count + self.names().count() + defined.len());
        let known = self.names().chain(&defined).chain(SYSTEM.iter().map(|relation| &relation.name));
        let known = known.map(|name| crate::as_written(name));
        let built_in = Predicate::all().map(Predicate::name).chain(["between"]).filter(|_| name.len() > 5);
        let near = names::nearest(name, known.chain(built_in.map(|name| name as &str)))?;
        Some(format!("did you mean `{near}`?"))
    }

    /// What to do about a text that an alteration has left behind.
    pub fn how_to_follow(&self) -> &'static str {
        match self.is_writing {
            true => "writes apply in order, so change this or move it up",
            false => "change it too; a stored program can get its new version, or be dropped, in the same script",
        }
    }

    pub fn why_unknown(&self, name: &str, visible: &RuleSet) -> Message {
        if let Some((plain, tx)) = split_as_of(name) {
            if self.context.schema.is_defined_later(name) || self.stored.defines(plain) {
                let cause = format!("only the rules of a transaction after {tx} define `{plain}`");
                return hinted(cause, ": add `<rules_as_of> latest` to use today's rules on those facts");
            }
            return self.context.schema.fate(name).unwrap_or_else(|| self.why_unknown(plain, visible));
        }
        if let Some(new) = self.vacated.get(name) {
            let fate = new.as_ref().map_or(format!("drops `{name}`"), |new| format!("renames `{name}` to `{new}`"));
            return format!("this script {fate}, and this still has it: {}", self.how_to_follow()).into();
        }
        if self.rules.defines_locally(name) {
            return format!(
                "`{name}` has only local rules, which serve goals alone: put them in `program NAME {{ … }}`"
            )
            .into();
        }
        if self.is_writing && self.stored.defines(name) {
            return format!(
                "`{name}` is defined only later in the script, whose writes apply in order: move this down"
            )
            .into();
        }
        if self.context.rules.defines(name) {
            return format!(
                "this script removes the only rules for `{name}`, and this still reads it: change both, or neither"
            )
            .into();
        }
        if self.context.schema.is_defined_later(name) {
            let cause = format!("only the rules of a later transaction define `{name}`");
            return hinted(cause, ": add `<rules_as_of> latest` to use today's rules on these facts");
        }
        if let Some(fate) = self.context.schema.fate(name) {
            return fate;
        }
        if let Some(Yielding { form, make, .. }) = Yielding::named(name) {
            let rest = if make.is_some() { "no suffix" } else { "no `as`, since `S` is the statement that it finds" };
            return format!("the built-in is written `{form}`, with {rest}; and no relation is named `{name}`").into();
        }
        let fix = self.suggestion(name, visible).unwrap_or_else(|| match name {
            "true" | "false" => "a fact needs no body, and `1 = 2` never holds".into(),
            _ if Predicate::from_name(&format!("str_{name}")).is_some() => format!("did you mean `str_{name}`?"),
            _ => format!("check the name, or declare it with `relation {name}(…).` if it may be empty"),
        });
        let so_far = if self.is_writing { " before this write" } else { "" };
        format!("nothing{so_far} declares, defines or has stored `{name}`: {fix}").into()
    }
}
