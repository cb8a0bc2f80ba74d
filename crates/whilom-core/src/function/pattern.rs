//! Regular expressions. Nothing can interrupt compiling one or searching with it, so each has a bounded cost.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use regex_automata::hybrid::{self, dfa::DFA};
use regex_automata::{Anchored, Input, PatternID, meta};
use regex_syntax::ast::{self, Ast, ClassSetItem, Flag};
use regex_syntax::hir::{self, Hir, HirKind};

use crate::{Error, ErrorCode, Result, Value};

const MOST_PATTERN_BYTES: usize = 64 << 10;
const MOST_COMPILED_BYTES: usize = 2 << 20;
/// Each class such as `\pL` is expanded to hundreds of ranges before the compiled size is known.
const MOST_WIDE_CLASSES: usize = 500;
/// Under `(?i)`, a wide class is gone through one character at a time.
const MOST_FOLDED_CLASSES: usize = 32;
/// The most steps of a search that follows every position of the pattern at every byte.
const MOST_STEPS: usize = 1 << 26;
/// How often a longer search may fill its automaton's memory.
const MOST_REFILLS: usize = 8;
/// A search for groups keeps the ends of them all at each position of the pattern.
const MOST_GROUPS: usize = 32;
const MOST_CACHED: usize = 64;
const MOST_CACHED_BYTES: usize = 16 << 20;

thread_local! {
    /// Failures are kept too, since a guarded one may be met on every row.
    static PATTERNS: RefCell<HashMap<Arc<str>, Result<Box<Pattern>>>> = RefCell::default();
}

struct Pattern {
    regex: meta::Regex,
    scratch: meta::Cache,
    /// The longest text that is within [`MOST_STEPS`].
    longest_text: usize,
    /// For longer texts, once there has been one.
    automaton: Option<hybrid::regex::Regex>,
}

pub(super) fn matches(text: &str, source: &Arc<str>) -> Result<bool> {
    with_pattern(source, |pattern| pattern.is_in(text, source))
}

/// The part of the first match that a group has, or `null`. By default that is the first group, or else all of it.
pub(super) fn extract(text: &str, source: &Arc<str>, group: Option<&Value>) -> Result<Value> {
    with_pattern(source, |pattern| {
        let group = pattern.group(group, source)?;
        Ok(pattern.find(text, group, source)?.map(|range| &text[range]).into())
    })
}

fn with_pattern<T>(source: &Arc<str>, search: impl FnOnce(&mut Pattern) -> Result<T>) -> Result<T> {
    if source.len() > MOST_PATTERN_BYTES {
        return Err(too_large(source));
    }
    let test = |compiled: &mut Result<Box<Pattern>>| match compiled {
        Ok(pattern) => search(pattern),
        Err(error) => Err(error.clone()),
    };
    PATTERNS.with_borrow_mut(|cache| {
        if let Some(compiled) = cache.get_mut(source) {
            return test(compiled);
        }
        // Only some are dropped, so that most lookups still hit when there are a few more patterns than fit.
        while cache.len() >= MOST_CACHED
            || cache.values().flatten().map(|p| p.bytes()).sum::<usize>() > MOST_CACHED_BYTES
        {
            cache.extract_if(|_, _| true).next();
        }
        test(cache.entry(source.clone()).or_insert(Pattern::new(source).map(Box::new)))
    })
}

impl Pattern {
    fn new(source: &str) -> Result<Self> {
        let malformed = |cause: String| {
            Error::new(ErrorCode::Type, format!("{} is not a regular expression: {cause}", Value::from(source).brief()))
        };
        let tree = ast::parse::Parser::new().parse(source).map_err(|error| malformed(error.kind().to_string()))?;
        ast::visit(&tree, Classes::default()).map_err(|()| too_large(source))?;
        let translated = hir::translate::Translator::new().translate(source, &tree);
        let tree = translated.map_err(|error| malformed(error.kind().to_string()))?;
        let config = meta::Regex::config().nfa_size_limit(Some(MOST_COMPILED_BYTES));
        let regex = meta::Regex::builder().configure(config).build_from_hir(&tree).map_err(|_| too_large(source))?;
        let longest_text = MOST_STEPS / positions(&tree).max(1);
        Ok(Self { scratch: regex.create_cache(), regex, longest_text, automaton: None })
    }

    fn bytes(&self) -> usize {
        let directions = self.automaton.iter().flat_map(|automaton| [automaton.forward(), automaton.reverse()]);
        let automaton: usize = directions.map(|direction| direction.get_nfa().memory_usage()).sum();
        self.regex.memory_usage() + self.scratch.memory_usage() + automaton
    }

    fn is_in(&mut self, text: &str, source: &str) -> Result<bool> {
        let input = Input::new(text).earliest(true);
        if text.len() <= self.longest_text {
            return Ok(self.regex.search_half_with(&mut self.scratch, &input).is_some());
        }
        let search = |automaton: &DFA| automaton.try_search_fwd(&mut automaton.create_cache(), &input).ok();
        let found = self.automaton(source).and_then(|automaton| search(automaton.forward()));
        found.map(|found| found.is_some()).ok_or_else(|| too_slow(source, text))
    }

    /// An automaton takes one step a byte for nearly every pattern, and gives up on the others.
    fn automaton(&mut self, source: &str) -> Option<&hybrid::regex::Regex> {
        if self.automaton.is_none() {
            let config = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(MOST_REFILLS));
            self.automaton =
                hybrid::regex::Regex::builder().dfa(config.skip_cache_capacity_check(true)).build(source).ok();
        }
        self.automaton.as_ref()
    }

    /// The number of the group that is asked for by its number or its name.
    fn group(&self, asked: Option<&Value>, source: &str) -> Result<usize> {
        let (count, brief) = (self.regex.captures_len() - 1, || Value::from(source).brief());
        if count > MOST_GROUPS {
            let fix = "write `(?:…)` for those that are not extracted";
            let message = format!("the regular expression {} has over {MOST_GROUPS} groups: {fix}", brief());
            return Err(Error::new(ErrorCode::Limit, message));
        }
        let Some(asked) = asked else { return Ok(count.min(1)) };
        let found = match asked {
            Value::Int(number) => usize::try_from(*number).ok().filter(|number| *number <= count),
            other => other.as_str().and_then(|name| self.regex.group_info().to_index(PatternID::ZERO, name)),
        };
        found.ok_or_else(|| {
            let fix = format!("give a number from 0, the whole match, to {count}, or the name of a `(?<name>…)`");
            let message = format!("the regular expression {} has no group {}: {fix}", brief(), asked.brief());
            Error::new(ErrorCode::Type, message)
        })
    }

    fn find(&mut self, text: &str, group: usize, source: &str) -> Result<Option<Range<usize>>> {
        let mut input = Input::new(text);
        if text.len() > self.longest_text {
            let search =
                |automaton: &hybrid::regex::Regex| automaton.try_search(&mut automaton.create_cache(), &input).ok();
            match self.automaton(source).and_then(search).ok_or_else(|| too_slow(source, text))? {
                found if found.is_none() || group == 0 => return Ok(found.map(|found| found.range())),
                // An automaton knows nothing of groups, so the match alone is searched again.
                Some(found) if found.len() <= self.longest_text => {
                    input = input.span(found.span()).anchored(Anchored::Yes)
                }
                _ => return Err(too_slow(source, text)),
            }
        }
        let mut ends = [None; 2 * (MOST_GROUPS + 1)];
        let found = self.regex.search_slots_with(&mut self.scratch, &input, &mut ends[..2 * (group + 1)]);
        Ok(found.and(ends[2 * group].zip(ends[2 * group + 1])).map(|(start, end)| start.get()..end.get()))
    }
}

/// How many characters a pattern names once its counted repetitions are written out.
fn positions(tree: &Hir) -> usize {
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(it) => positions(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        kind => kind.subs().iter().map(positions).reduce(usize::saturating_add).unwrap_or(1),
    }
}

/// Counts the classes that are costly to expand.
#[derive(Default)]
struct Classes {
    wide: usize,
    /// Those of them that `(?i)` would go through.
    folded: usize,
    ignores_case: bool,
}

impl Classes {
    fn add_folded(&mut self) {
        self.wide += 1;
        self.folded += 1;
    }
}

impl ast::Visitor for Classes {
    type Output = ();
    type Err = ();

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), ()> {
        let ignores_case = |flags: &ast::Flags| flags.flag_state(Flag::CaseInsensitive) == Some(true);
        match tree {
            Ast::Flags(set) => self.ignores_case |= ignores_case(&set.flags),
            Ast::Group(group) => self.ignores_case |= group.flags().is_some_and(ignores_case),
            Ast::ClassUnicode(_) => self.add_folded(),
            Ast::ClassPerl(_) => self.wide += 1,
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), ()> {
        match item {
            ClassSetItem::Range(range) if u32::from(range.end.c) - u32::from(range.start.c) < 0x1000 => {}
            ClassSetItem::Ascii(class) if !class.negated => {}
            ClassSetItem::Perl(class) if !class.negated && class.kind != ast::ClassPerlKind::Word => self.wide += 1,
            ClassSetItem::Empty(_) | ClassSetItem::Literal(_) | ClassSetItem::Union(_) => {}
            _ => self.add_folded(),
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), ()> {
        self.add_folded();
        Ok(())
    }

    fn finish(self) -> Result<(), ()> {
        let is_cheap = self.wide <= MOST_WIDE_CLASSES && (!self.ignores_case || self.folded <= MOST_FOLDED_CLASSES);
        if is_cheap { Ok(()) } else { Err(()) }
    }
}

fn too_slow(source: &str, text: &str) -> Error {
    let (pattern, bytes) = (Value::from(source).brief(), text.len());
    let fix = "simplify it, or search a part of the text";
    Error::new(ErrorCode::Limit, format!("the regular expression {pattern} is too slow on {bytes} bytes: {fix}"))
}

fn too_large(source: &str) -> Error {
    let message = format!(
        "the regular expression {} passes 64 KiB, 2 MiB once compiled, or {MOST_WIDE_CLASSES} classes such as `\\pL` \
         ({MOST_FOLDED_CLASSES} with `(?i)`): simplify it",
        Value::from(source).brief()
    );
    Error::new(ErrorCode::Limit, message)
}
