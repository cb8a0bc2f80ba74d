//! Scripts on their own, with no store that outlives them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Name, Result, Rows};
use whilom_import::files::{self, Gathered};
use whilom_import::{DataFile, Expected, ExpectedColumn};
use whilom_lang::checked::Rule;
use whilom_lang::{
    Alteration, BodyAtom, Context, Parsed, Relation, RuleSet, Script, Write, parse_script, parse_script_within,
    yielding_names,
};

use crate::call::state::{State, copy_numbers_of};
use crate::options::SCRIPT;
use crate::write::Writing;
use crate::write::seeding;
use crate::{Database, ImportOptions, Options, Outcome, When};

/// Runs a script in memory, checks its constraints, and answers its goals over the whole timeline.
///
/// Its rules need no program, and an undeclared column may mix types.
///
/// ```
/// let outcome = whilom::run(
///     "edge(1, 2). edge(2, 3).
///      path(A, B) :- edge(A, B).
///      path(A, C) :- path(A, B), edge(B, C).
///      ?- path(1, X).",
/// )?;
/// assert_eq!(outcome.answers[0].len(), 2);
/// # Ok::<(), whilom::Error>(())
/// ```
pub fn run(script: &str) -> Result<Outcome> {
    run_with(script, None, &ImportOptions::default(), &Options::new())
}

/// [`run`], after loading each data file of the folder `facts`, such as `NAME.csv`, as the relation `NAME`.
pub fn run_with(script: &str, facts: Option<&Path>, import: &ImportOptions, options: &Options) -> Result<Outcome> {
    let paths = facts.map(files::in_folder).transpose()?.unwrap_or_default();
    run_over(script, paths.iter().map(DataFile::at).collect(), import, options)
}

/// [`run_with`], over a folder in memory: the name and the bytes of each of its files.
pub fn run_on(script: &str, files: &[(&str, &[u8])], import: &ImportOptions, options: &Options) -> Result<Outcome> {
    let mut facts: Vec<_> = files.iter().map(DataFile::holding).filter(|file| files::holds_facts(file.path)).collect();
    facts.sort_by_key(|file| file.path);
    run_over(script, facts, import, options)
}

fn run_over(script: &str, mut facts: Vec<DataFile>, import: &ImportOptions, options: &Options) -> Result<Outcome> {
    if options.asks_for_the_past() {
        let message = "a script that runs in memory has no earlier transaction: ";
        return Err(Error::new(ErrorCode::Input, message).hint("for a valid time, use <at>"));
    }
    crate::write::reload::refuse_reloads(import)?;
    let guard = options.guard()?;
    let mut parsed = parse_script_within(options.source(script, SCRIPT), &guard)?;
    if let Some(place) = parsed.first_as_of() {
        let message = "a script that runs in memory has no earlier transaction: use `as of` against a store, or for a \
                       valid time write `at`";
        return Err(Error::new(ErrorCode::Input, message).at(place));
    }
    keep_wanted(&mut facts, &parsed);
    for (name, _) in files::by_relation(facts.iter().copied(), None, None)? {
        parsed = parsed.beside_relation(&name);
    }
    let database = options.model.iter().fold(Database::memory(), Database::with_model);
    let mut writer = database.store().writer(database.clock(), options.patience(), &guard)?;
    writer.infer_types(false);
    let mut writing = Writing::new(writer, RuleSet::default(), options, &guard);

    let (files, schema) =
        if facts.is_empty() { Default::default() } else { read_folder(facts, &parsed, import, &mut writing)? };
    let mut script = check_alone(parsed, &schema)?;
    // Nothing outlives the script, so its local rules and constraints count as stored.
    script.stored = script.rules.clone();
    load(&mut writing, files, &script, import)?;
    writing.apply_script(&script)?;
    script.writes = Vec::new();

    let _charge = guard.charge(writing.tables.values().map(|rows| rows.bytes()).sum())?;
    writing.finish(None)?;
    let answers = writing.answer(&script, writing.tx(), When::Ever)?;
    let state = State { view: &writing.writer.view()?, rules: &script.rules, tables: &writing.tables, guard: &guard };
    let constraints = if options.explain { seeding::explain(state)? } else { Vec::new() };
    Ok(Outcome { constraints, ..Outcome::new(None, answers, writing.report.warnings) })
}

/// A workbook or an archive in a folder is often the source of a plain file there, or no facts at all. So it is read only
/// if the script names its relation, and no plain file has that.
fn keep_wanted(facts: &mut Vec<DataFile>, parsed: &Parsed) {
    if facts.iter().any(|file| files::is_packed(file.path)) {
        let plain = facts.iter().filter(|file| !files::is_packed(file.path));
        let plain = HashSet::from_iter(plain.filter_map(|file| files::relation_of(file.path).ok()));
        let named = HashSet::from_iter(parsed.relations().into_iter().map(|relation| relation.name));
        let is_wanted =
            |name: Name| (named.contains(&name) || yielding_names().any(|own| *own == *name)) && !plain.contains(&name);
        facts.retain(|file| !files::is_packed(file.path) || files::relation_of(file.path).is_ok_and(is_wanted));
    }
}

/// The dependency graph of a script, as DOT. A relation that it only reads is drawn as an input.
pub fn graph(script: &str, options: &Options) -> Result<String> {
    let parsed = parse_script(options.source(script, SCRIPT));
    let inputs = parsed.relations().into_iter().filter(|relation| !relation.declared).collect();
    let script = check_alone(parsed, &inputs)?;
    Ok(script.rules.dot(&script.goals))
}

/// A script in the standard layout, with its comments. Of the options, only `script_name` is read.
pub fn format(script: &str, options: &Options) -> Result<String> {
    whilom_lang::format(options.source(script, SCRIPT))
}

fn check_alone(parsed: Parsed, schema: &Vec<Relation>) -> Result<Script> {
    parsed.check(Context { schema, rules: &RuleSet::default(), against_store: false })
}

/// The relations of a folder, with the declaration that the script has for each.
type Files = BTreeMap<Name, (Gathered, Option<Relation>)>;

/// Reads the files as the script declares them, and gives the shapes to check the script against.
fn read_folder(
    facts: Vec<DataFile>,
    parsed: &Parsed,
    import: &ImportOptions,
    writing: &mut Writing,
) -> Result<(Files, Vec<Relation>)> {
    // A misspelt script fails at once, not after the load.
    parsed.errors()?;
    let mentioned: BTreeMap<_, _> = parsed.relations().into_iter().map(|shape| (shape.name.clone(), shape)).collect();
    let (mut files, mut schema) = (Files::new(), Vec::new());
    for (name, mut paths) in files::by_relation(facts.into_iter(), None, None)? {
        // An empty file has no header to say how many columns there are, so the script does.
        paths.retain(|file| !file.is_empty());
        if paths.is_empty() {
            schema.extend(mentioned.get(&name).cloned());
            continue;
        }
        let declaration = mentioned.get(&name).filter(|shape| shape.declared);
        let columns = declaration.map(|shape| {
            let column = |(at, whilom_lang::Column { name, kind, nullable }): (usize, whilom_lang::Column)| {
                ExpectedColumn { name, kind, nullable, required: !shape.takes_null(at) }
            };
            shape.columns.iter().cloned().enumerate().map(column).collect()
        });
        let expected = Expected { relation: name.clone(), columns, declared: declaration.is_some(), may_replay: false };
        let mut gathered =
            Gathered::read(&paths, import, expected, false, &mut writing.call.dictionary, writing.call.guard)?;
        writing.report.warnings.append(&mut gathered.warnings);
        let mut shape = Relation::undeclared(name.clone(), vec![None; gathered.names.len()]);
        shape.columns.iter_mut().zip(&gathered.names).for_each(|(column, name)| column.name = Some(name.clone()));
        schema.push(shape);
        files.insert(name, (gathered, declaration.cloned()));
    }
    Ok((files, schema))
}

/// Puts each file where the script needs it, and makes a table for each relation whose facts need no statements.
fn load(writing: &mut Writing, files: Files, script: &Script, import: &ImportOptions) -> Result<()> {
    let needs = Needs::of(script);
    for (name, (gathered, declaration)) in files {
        if needs.statements_of(&name) {
            declaration.map_or(Ok(()), |declaration| writing.declare(&declaration))?;
            writing.load(&name, &gathered, import)?;
        } else {
            if needs.counted.contains(&*name)
                && !import.distinct
                && let Some(numbers) = gathered.copy_numbers(writing.call.guard)?
            {
                writing.tables.insert(copy_numbers_of(&name), Arc::new(numbers));
            }
            writing.tables.insert(name, Arc::new(gathered.rows));
        }
    }
    // Where ids show, facts take the ids that they would take in a store.
    for write in script.writes.iter().filter(|_| !needs.ids) {
        let Write::Facts(facts) = write else { continue };
        let mut seen = vec![false; facts.relations().len()];
        for fact in facts.iter().filter(|fact| !std::mem::replace(&mut seen[fact.relation_index], true)) {
            if !needs.statements_of(fact.relation) && !writing.tables.contains_key(fact.relation) {
                writing.tables.insert(fact.relation.clone(), Arc::new(Rows::new(fact.values.len(), false)));
            }
        }
    }
    Ok(())
}

/// What a script needs of the store. The rest of its facts go straight to the engine.
#[derive(Default)]
struct Needs<'a> {
    /// The relations that must be statements.
    statements: HashSet<&'a str>,
    /// The relations whose repeated rows an aggregate would count.
    counted: HashSet<&'a str>,
    /// Whether it can reach any statement, whatever the relation.
    everything: bool,
    /// Whether it can see a statement's id.
    ids: bool,
}

impl<'a> Needs<'a> {
    fn of(script: &'a Script) -> Self {
        let mut needs = Self::default();
        let mut asserted = HashSet::default();
        for write in &script.writes {
            match write {
                Write::Facts(facts) => asserted.extend(facts.relations()),
                // The store enforces keys, and holds a late declaration against the facts before it.
                Write::Declare(relation, _) if !relation.key.is_empty() || asserted.contains(&relation.name) => {
                    needs.statements.insert(&relation.name);
                }
                Write::Assert(assertion) => {
                    needs.statements.insert(&assertion.relation);
                    needs.ids |= assertion.binds.is_some();
                }
                Write::Retract(pattern) => needs.statements.extend([&*pattern.relation]),
                Write::Alter(name, change, _) => {
                    let new = if let Alteration::Rename(new) = change { Some(&**new) } else { None };
                    needs.statements.extend(new.into_iter().chain([&**name]));
                }
                Write::RetractStatement { .. } | Write::Replace { .. } | Write::Merge(..) => {
                    (needs.everything, needs.ids) = (true, true)
                }
                Write::Derive(derivation) => derivation.heads.iter().for_each(|derived| {
                    needs.statements.extend(derived.goal.heads.iter().map(|head| &*head.relation));
                    needs.read_by(&derived.goal);
                }),
                Write::Define(program) => program.rules.iter().for_each(|rule| needs.read_by(rule)),
                Write::Declare(..) | Write::Drop(..) => {}
            }
        }
        let rules = &script.rules;
        rules.relations().iter().flat_map(|relation| rules.rules(relation)).for_each(|rule| needs.read_by(rule));
        rules.constraints().for_each(|constraint| needs.read_by(&constraint.rule));
        script.goals.iter().for_each(|goal| needs.read_by(&goal.rule));
        needs
    }

    fn read_by(&mut self, rule: &'a Rule) {
        for BodyAtom { atom, counts_copies, .. } in rule.reads() {
            self.counted.extend(counts_copies.then_some(&*atom.relation));
            if atom.statement.is_some() {
                self.statements.insert(&atom.relation);
            }
            self.everything |= matches!(&*atom.relation, "sys_statement" | "sys_value" | whilom_lang::SEARCH);
            self.ids |= self.everything || atom.statement.is_some();
        }
    }

    fn statements_of(&self, relation: &str) -> bool {
        self.everything || self.statements.contains(relation)
    }
}
