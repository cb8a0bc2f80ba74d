//! Text to tokens. It finds where each one ends; `literal.rs` says what a literal means.

use whilom_core::Comparison;

use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier that starts in lower case, or in a script without case.
    Word,
    /// Any other identifier, or `?name`.
    Variable,
    Parameter,
    /// Digits, with any fraction, exponent and unit.
    Quantity,
    /// Digits joined by `-`.
    Date,
    String,
    StatementId,
    Node,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Semicolon,
    Dot,
    Colon,
    /// `:-`
    If,
    /// `?-`
    Ask,
    /// The `?` of `number?`.
    Question,
    /// `=>`
    Implies,
    /// `!` or `\+`
    Not,
    Compare(Comparison),
    Plus,
    Minus,
    Star,
    Slash,
    Comment,
    Flawed(Flaw),
    End,
}

/// Why some text is no token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Stray,
    OpenString,
    OpenComment,
    CurlyQuotes,
    /// A line that starts like Soufflé's `.decl`.
    Directive,
    /// The rest of a statement with too many tokens.
    TooMany,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

/// What word processors and input methods put in place of `"` and `'`.
pub const CURLY_QUOTES: [char; 14] = ['“', '”', '„', '‟', '‘', '’', '‚', '‛', '«', '»', '‹', '›', '＂', '＇'];
const DIRECTIVES: [&str; 9] = ["decl", "input", "output", "type", "printsize", "comp", "init", "pragma", "functor"];

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    /// `position` is where a token starts.
    pub fn starting_at(text: &'a str, position: usize) -> Self {
        Self { text, position }
    }

    /// The next token that is no comment.
    pub fn significant(&mut self) -> Token {
        loop {
            let token = self.token();
            if token.kind != Kind::Comment {
                return token;
            }
        }
    }

    pub fn token(&mut self) -> Token {
        self.skip_chars(|c| c.is_whitespace() || c == '\u{feff}');
        let start = self.position;
        let kind = self.scan();
        Token { kind, span: Span::new(start, self.position) }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn scan(&mut self) -> Kind {
        use Comparison::*;
        let (kind, length) = match self.rest() {
            [] => (Kind::End, 0),
            [b'(', ..] => (Kind::OpenParen, 1),
            [b')', ..] => (Kind::CloseParen, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'.', b'a'..=b'z', ..] if self.at_directive() => return self.line(Kind::Flawed(Flaw::Directive)),
            [b'.', ..] => (Kind::Dot, 1),
            [b'0'..=b'9', ..] => return self.digits(),
            [quote @ (b'"' | b'\''), ..] => return self.string(*quote),
            [b'%', ..] | [b'/', b'/', ..] => return self.line(Kind::Comment),
            [b'/', b'*', ..] => match self.text[self.position + 2..].find("*/") {
                Some(inside) => (Kind::Comment, inside + 4),
                None => (Kind::Flawed(Flaw::OpenComment), self.rest().len()),
            },
            [b'[', ..] => (Kind::OpenBracket, 1),
            [b']', ..] => (Kind::CloseBracket, 1),
            [b'{', ..] => (Kind::OpenBrace, 1),
            [b'}', ..] => (Kind::CloseBrace, 1),
            [b';', ..] => (Kind::Semicolon, 1),
            [b':', b'-', ..] => (Kind::If, 2),
            [b':', ..] => (Kind::Colon, 1),
            [b'?', b'-', ..] => (Kind::Ask, 2),
            [b'=', b':' | b'\\', b'=', ..] | [b'\\', b'=', b'=', ..] => (Kind::Flawed(Flaw::Stray), 3),
            [b'<', b'>', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] | [b'*', b'*', ..] => (Kind::Flawed(Flaw::Stray), 2),
            [b'=', b'>', ..] => (Kind::Implies, 2),
            [b'=', b'=', ..] => (Kind::Compare(Equal), 2),
            [b'!' | b'\\', b'=', ..] => (Kind::Compare(NotEqual), 2),
            [b'=', b'<', ..] | [b'<', b'=', ..] => (Kind::Compare(LessOrEqual), 2),
            [b'>', b'=', ..] => (Kind::Compare(GreaterOrEqual), 2),
            [b'=', ..] => (Kind::Compare(Equal), 1),
            [b'<', ..] => (Kind::Compare(Less), 1),
            [b'>', ..] => (Kind::Compare(Greater), 1),
            [b'\\', b'+', ..] => (Kind::Not, 2),
            [b'!', ..] => (Kind::Not, 1),
            [b'+', ..] => (Kind::Plus, 1),
            [b'-', ..] => (Kind::Minus, 1),
            [b'*', ..] => (Kind::Star, 1),
            [b'/', ..] => (Kind::Slash, 1),
            [b'#', b'0'..=b'9', ..] => return self.name_after(1, Kind::StatementId),
            [b'_', b':', digit, ..] if digit.is_ascii_hexdigit() => return self.name_after(2, Kind::Node),
            [b'$', ..] => return self.name_after(1, Kind::Parameter),
            [b'?', ..] => {
                let kind = self.name_after(1, Kind::Variable);
                return if kind == Kind::Variable { kind } else { Kind::Question };
            }
            [b'a'..=b'z', ..] => return self.name_after(0, Kind::Word),
            [b'A'..=b'Z' | b'_', ..] => return self.name_after(0, Kind::Variable),
            _ => return self.other(),
        };
        self.position += length;
        kind
    }

    /// Skips characters, and says whether there were any.
    #[inline]
    fn skip_chars(&mut self, wanted: impl Fn(char) -> bool) -> bool {
        let start = self.position;
        self.position += self.rest().iter().take_while(|byte| byte.is_ascii() && wanted(char::from(**byte))).count();
        if self.rest().first().is_some_and(|byte| !byte.is_ascii()) {
            self.position = self.text.len() - self.text[self.position..].trim_start_matches(wanted).len();
        }
        self.position > start
    }

    fn skip_name(&mut self) -> bool {
        self.skip_chars(unicode_ident::is_xid_continue)
    }

    fn skip_digits(&mut self) {
        self.skip_chars(|c| c.is_ascii_digit());
    }

    /// Skips one of `separators` and the digits after it, if there are both.
    fn skip_group(&mut self, separators: &[u8]) -> bool {
        let found = matches!(self.rest(), [separator, b'0'..=b'9', ..] if separators.contains(separator));
        if found {
            self.position += 1;
            self.skip_digits();
        }
        found
    }

    fn name_after(&mut self, sigil: usize, kind: Kind) -> Kind {
        self.position += sigil;
        if self.skip_name() { kind } else { Kind::Flawed(Flaw::Stray) }
    }

    fn line(&mut self, kind: Kind) -> Kind {
        self.skip_chars(|c| c != '\n' && c != '\r');
        kind
    }

    /// In `p(1).input(2).` the dot ends a statement; a directive has a space after its word.
    fn at_directive(&self) -> bool {
        let after = |word: &&str| self.rest()[1..].strip_prefix(word.as_bytes());
        let follows_text = self.text[..self.position].ends_with(|c: char| c == ')' || c.is_alphanumeric());
        !follows_text
            && DIRECTIVES.iter().filter_map(after).any(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    }

    fn string(&mut self, quote: u8) -> Kind {
        self.position += 1;
        loop {
            match self.rest() {
                [] | [b'\n' | b'\r', ..] => return Kind::Flawed(Flaw::OpenString),
                [b'\\', b'"' | b'\'' | b'\\', ..] => self.position += 2,
                [byte, ..] => {
                    self.position += 1;
                    if *byte == quote {
                        return Kind::String;
                    }
                }
            }
        }
    }

    fn digits(&mut self) -> Kind {
        self.skip_digits();
        if self.skip_group(b"-") {
            return self.rest_of_date();
        }
        self.skip_group(b".");
        if matches!(self.rest(), [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) {
            self.position += 2;
        }
        self.skip_name();
        Kind::Quantity
    }

    fn rest_of_date(&mut self) -> Kind {
        self.skip_group(b"-");
        let spaced_clock = matches!(self.rest(), [b' ', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', ..]);
        let has_clock = self.skip_group(if spaced_clock { b" " } else { b"Tt" });
        if has_clock {
            while self.skip_group(b":") {}
            self.skip_group(b".");
        }
        let signs: &[u8] = if has_clock { b"+-" } else { b"-" };
        while !self.at_signed_duration() && self.skip_group(signs) {
            self.skip_group(b":");
        }
        self.skip_name();
        Kind::Date
    }

    /// In `2024-03-01T09:30+12h` the `+12` is no offset.
    fn at_signed_duration(&self) -> bool {
        let mut ahead = self.clone();
        let signed = ahead.skip_group(b"+-");
        ahead.skip_group(b".");
        signed && ahead.skip_name()
    }

    fn other(&mut self) -> Kind {
        let Some(first) = self.text[self.position..].chars().next() else { return Kind::End };
        if unicode_ident::is_xid_start(first) {
            let has_capital = first.is_uppercase() || !first.to_lowercase().eq([first]);
            return self.name_after(0, if has_capital { Kind::Variable } else { Kind::Word });
        }
        self.position += first.len_utf8();
        if CURLY_QUOTES.contains(&first) {
            // What they enclose goes with them, so that a `.` in it ends no statement.
            let mut ahead = self.text[self.position..].char_indices().take(1000).take_while(|(_, c)| *c != '\n');
            let close = ahead.find(|(_, c)| CURLY_QUOTES.contains(c));
            self.position += close.map_or(0, |(offset, c)| offset + c.len_utf8());
            return Kind::Flawed(Flaw::CurlyQuotes);
        }
        Kind::Flawed(Flaw::Stray)
    }
}
