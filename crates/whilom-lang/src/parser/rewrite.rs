//! Parses the statements that change what is stored already: `alter`, `drop relation`, `replace` and `merge`.

use whilom_core::{Comparison, Result};

use super::Parser;
use crate::Alteration;
use crate::lexer::Kind;
use crate::syntax::Statement;

impl<'a> Parser<'a> {
    /// Whether the statement is a `merge` whose first value could be taken for a relation's arguments or time, as in
    /// `merge (1 + 2) into 4.` and `merge at into on.`
    pub(super) fn merges_first_token(&self) -> bool {
        let next = self.after(1);
        self.is_word(0, "merge")
            && self.is_word(next, "into")
            && (self.kind_at(1) == Kind::OpenParen
                || (self.kind_at(1) == Kind::Word && self.kind_at(next + 2) == Kind::Dot))
    }

    pub(super) fn alteration(&mut self) -> Result<Statement<'a>> {
        self.expect_word("relation", "`relation`, as in `alter relation emp add email: string?.`")?;
        let name = self.relation_name()?;
        let change = if self.eat_word("add") {
            self.refuse_word_column()?;
            let column = self.column()?;
            Alteration::AddColumn(column, self.eat(Kind::Compare(Comparison::Equal)).then(|| self.term()).transpose()?)
        } else if self.eat_word("drop") {
            self.refuse_word_column()?;
            Alteration::DropColumn(self.identifier("a column's name")?.0.into())
        } else {
            self.expect_word("rename", "`add COLUMN`, `drop COLUMN` or `rename to NAME`")?;
            self.expect_word("to", "`to` and the relation's new name (a new declaration renames its columns)")?;
            Alteration::Rename(self.relation_name()?.into())
        };
        if self.kind() != Kind::Dot && !self.is_on_a_new_line() {
            let expected = "`.`, since `alter` makes one change, such as `add grade: number = 1`";
            return Err(self.unexpected(expected));
        }
        Ok(Statement::Alter(name, change))
    }

    /// SQL's `add column email`.
    fn refuse_word_column(&self) -> Result<()> {
        if self.word() == "column" && self.at_identifier(self.position + 1) {
            return Err(self.refuse(self.token().span, "the column's name comes next: remove `column`"));
        }
        Ok(())
    }

    pub(super) fn replacement(&mut self) -> Result<Statement<'a>> {
        let is_id = matches!(self.kind(), Kind::StatementId | Kind::Parameter | Kind::Variable);
        if !is_id || self.kind_at(self.position + 1) == Kind::OpenParen {
            return Err(self.unexpected("a statement's id, as in `replace #42 with job(alice, acme).`"));
        }
        let id = self.leaf()?;
        self.expect_word("with", "`with` and the right fact")?;
        let fact = self.name_and_arguments()?;
        if matches!(self.word(), "from" | "to" | "at" | "during" | "as") {
            let message = "`replace` keeps the statement's id and validity, so its fact takes no suffix: to change \
                           when it holds, use `retract` or assert the fact";
            return Err(self.refuse(self.token().span, message));
        }
        Ok(Statement::Replace(id, fact))
    }

    pub(super) fn merger(&mut self) -> Result<Statement<'a>> {
        let from = self.term()?;
        self.expect_word("into", "`into`, as in `merge mel into melanie.`")?;
        Ok(Statement::Merge(from, self.term()?))
    }

    fn expect_word(&mut self, word: &str, expected: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(expected)) }
    }
}
