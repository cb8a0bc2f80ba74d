//! Values for the variables of a rule.

use whilom_core::{Time, Value};
use whilom_engine::Table;
use whilom_lang::Environment;
use whilom_lang::checked::{Expr, Rule, Var};

use crate::proof::Bindings;

/// Values for some of the variables of one rule.
#[derive(Clone)]
pub(crate) struct Binding<'a> {
    pub rule: &'a Rule,
    environment: Environment<'a>,
    values: Vec<Option<Value>>,
}

impl<'a> Binding<'a> {
    /// No variable has a value yet.
    pub fn new(rule: &'a Rule, environment: Environment<'a>) -> Self {
        Self { rule, environment, values: vec![None; rule.variables.len()] }
    }

    /// Gives `vars` the values of a table's row, from column `first` on.
    pub fn with(mut self, vars: &[Var], table: &Table, row: usize, first: usize) -> Self {
        for (&var, column) in vars.iter().zip(first..) {
            self.values[var] = Some(table.value(row, column).into_owned());
        }
        self
    }

    /// The value of an expression, unless it fails or has a variable with no value.
    pub fn value(&self, expression: &Expr) -> Option<Value> {
        match expression {
            Expr::Var(var) => self.values[*var].clone(),
            Expr::Apply(function, arguments) => function.apply(&self.values(arguments)?).ok(),
            _ => expression.evaluate(self.environment).ok(),
        }
    }

    pub fn values<'e>(&self, expressions: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Value>> {
        expressions.into_iter().map(|expression| self.value(expression)).collect()
    }

    pub fn time(&self, expression: &Expr) -> Option<Time> {
        if let Value::Time(time) = self.value(expression)? { Some(time) } else { None }
    }

    /// The values of `vars`, by which to look up a table.
    pub fn key(&self, vars: &[Var]) -> Vec<Value> {
        vars.iter().filter_map(|&var| self.values[var].clone()).collect()
    }

    /// Those of `vars` that the user named, as a step shows them.
    pub fn named(&self, vars: &[Var]) -> Bindings {
        let named = vars.iter().filter(|&&var| &*self.rule.variables[var] != "_");
        named.filter_map(|&var| Some((self.rule.variables[var].clone(), self.values[var].clone()?))).collect()
    }
}
