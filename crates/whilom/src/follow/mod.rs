//! A goal's answer over transaction time: `diff`, `history` and `watch`.

mod agenda;
mod carried;
mod diff;
mod history;
mod ordered;
mod text;
mod watch;

use std::sync::Arc;

use whilom_core::{Error, Interval, Result, Rows};
use whilom_lang::Goal;
use whilom_lang::checked::Rule;
use whilom_plan::Plan;
use whilom_store::View;

pub use diff::Diff;
pub use history::{History, Run};
pub use watch::Watch;

use crate::call::state::{NO_TABLES, State, Tables};
use crate::call::{Call, Question, column_types, is_evaluation_error};
use crate::change::{Aids, Difference, Footprint, Found, Tracked, Transition};
use crate::{Answer, When};
use carried::Carried;
use ordered::{Leaders, Ordered};
use text::Text;

/// One goal's evaluations in one call, over the valid time that it asks for.
struct Follower<'a> {
    call: Call<'a>,
    text: &'a Text,
    window: Interval,
    /// In a history, what the answer so far depends on.
    footprint: Option<Footprint<'a>>,
    /// In a history or a watch of aggregates, their summaries in the last state that was looked at.
    carried: Option<Carried>,
    ordered: Ordered<'a>,
}

impl<'a> Follower<'a> {
    fn new(call: Call<'a>, text: &'a Text) -> Result<Self> {
        call.check_parameters(&text.script.parameters)?;
        call.order(&text.goal)?;
        let (window, ordered) = (call.window(When::Ever)?.0, Ordered::new(call.guard));
        Ok(Self { window, call, text, footprint: None, carried: None, ordered })
    }

    /// The whole answer in one state.
    fn in_full(&mut self, tracked: &Tracked, view: &View) -> Result<Rows> {
        let mut state = State { view, rules: &self.text.script.rules, tables: &NO_TABLES, guard: self.call.guard };
        self.footprint.iter_mut().for_each(Footprint::clear);
        let plan = Plan::new(&tracked.goal, tracked);
        self.carried.iter_mut().for_each(Carried::clear);
        let mut aids = Aids { footprint: self.footprint.as_mut(), summaries: None };
        let outcome = aids.evaluate(&mut self.call, (&mut state, [view; 2]), &plan, self.window);
        self.cut(outcome.map_err(|error| in_state(error, view))?.rows())
    }

    /// How the answer differs, worked out from the change if that can be done and costs less.
    fn seeded(&mut self, [old, new]: [&Tracked; 2], transition: &mut Transition) -> Result<Option<Difference>> {
        if !(std::ptr::eq(old, new) || (new.is_like(old) && new.covers(old)))
            || (transition.is_large(new)? && new.is_bound())
        {
            return Ok(None);
        }
        let (call, footprint) = (&mut self.call, self.footprint.as_mut());
        let found = match &mut self.carried {
            Some(carried) => carried.follow((call, footprint), transition, new, self.window)?,
            None => transition.follow(call, new, self.window, &mut Aids { footprint, summaries: None })?,
        };
        let difference = match found {
            Found::Nothing => Difference::none(new.arity()),
            Found::Rows(outcome) => Difference::from_labelled(outcome.rows(), &mut self.call.dictionary),
            Found::Unknown => return Ok(None),
        };
        self.cut_difference(difference)
    }

    /// How the answer differs, where `tracked` is the goal under the rules of each state.
    fn difference(&mut self, tracked: [&Tracked; 2], before: &View, after: &View) -> Result<Difference> {
        let guard = self.call.guard;
        if let Some(difference) = self.seeded(tracked, &mut Transition::new(before.clone(), after.clone(), guard))? {
            return Ok(difference);
        }
        let old = self.in_full(tracked[0], before)?;
        let _charge = guard.charge(old.bytes())?;
        Difference::between(old, self.in_full(tracked[1], after)?, guard)
    }

    /// Rows as the options show an answer. Columns past the goal's own sort the rows, and are not shown.
    fn answer(&mut self, rows: Arc<Rows>, view: &View) -> Result<Answer> {
        let (name, Goal { columns, rule, .. }) = ("#rows".into(), &self.text.goal);
        let (rows, order) = self.with_keys(rows);
        let goal = Goal { columns: columns.clone(), rule: Rule::all_of(&name, rows.columns.len()), order };
        let tables = Tables::from([(name, rows)]);
        let state = State { view, rules: &self.text.script.rules, tables: &tables, guard: self.call.guard };
        let question = Question { goal: &goal, plan: &state.plan(&goal.rule), arguments: &[] };
        let answer = self.call.answer(state, question, view.tx(), When::Ever)?;
        let of_goal = |_| column_types::of_goal(rule, state, &self.call.dictionary);
        let known_types = answer.known_types.first().map(of_goal).unwrap_or_default();
        Ok(Answer { goal: rule.place.text().to_owned(), explanation: None, known_types, ..answer })
    }
}

fn in_state(mut error: Error, view: &View) -> Error {
    if is_evaluation_error(&error) {
        error.message.insert_str(0, &format!("as of transaction {}: ", view.tx()));
    }
    error
}
