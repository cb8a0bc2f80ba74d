//! Holds constants against the types that this transaction's own values have fixed.
//!
//! The checker cannot know the types of parameters, derived rows or files.

use whilom_core::Result;
use whilom_lang::RuleSet;
use whilom_lang::checked::{Expr, Rule};
use whilom_store::View;

use super::Writing;

impl Writing<'_> {
    /// Fails as `type` if a constant or parameter of `goals` or `rules` cannot stand where it is read.
    pub(super) fn check_constants<'r>(
        &self,
        view: &View,
        rules: &'r RuleSet,
        goals: impl Iterator<Item = &'r Rule>,
    ) -> Result<()> {
        // Unless this transaction has changed a shape, the checker knew every type.
        if view.schema_version()?.is_some() {
            return Ok(());
        }
        let relations = rules.relations();
        let concluding = relations.iter().flat_map(|relation| rules.rules(relation)).map(|rule| &**rule);
        let all = concluding.chain(rules.constraints().map(|constraint| &constraint.rule)).chain(goals);
        // Rules may conclude values of any type, whatever the statements hold.
        for read in all.flat_map(Rule::reads).filter(|read| !rules.defines(&read.atom.relation)) {
            // Within a script, a rule may be waiting for the version that fits an altered relation.
            let relation = view.relation(&read.atom.relation)?.filter(|own| own.arity() == read.atom.arguments.len());
            let Some(relation) = relation else { continue };
            for (column, argument) in read.atom.arguments.iter().enumerate() {
                if let Some(constant @ (Expr::Const(_) | Expr::Param(_) | Expr::Now)) = argument {
                    relation.check(column, &self.call.value(constant)?).map_err(|error| error.at(read.place))?;
                }
            }
        }
        Ok(())
    }
}
