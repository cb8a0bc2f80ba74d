//! Messages name the command line's options. Other surfaces have their own words for those.

use crate::Error;

/// A surface's word for an `--option` or a `` `command` ``, if it has one.
pub type Spelling = fn(&str) -> Option<String>;

/// A message with a surface's own words in it.
pub fn respell(message: &str, spelling: Spelling) -> String {
    let respell_word = |piece: &str| {
        let word = piece.trim_end_matches([' ', ',', ';', ':', ')']);
        let word = if word.starts_with("`--") { word.trim_matches('`') } else { word };
        spelling(word).map_or_else(|| piece.to_owned(), |own| piece.replacen(word, &own, 1))
    };
    // What stands in quotes is the user's own text.
    let (mut is_quoted, mut respelled) = (false, String::new());
    for piece in message.split_inclusive(' ') {
        respelled += &if is_quoted { piece.to_owned() } else { respell_word(piece) };
        is_quoted ^= piece.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
    }
    respelled
}

/// An error with a surface's own words in each of its messages.
pub fn respell_error(mut error: Error, spelling: Spelling) -> Error {
    error.message = respell(&error.message, spelling);
    error.more = std::mem::take(&mut error.more).into_iter().map(|other| respell_error(other, spelling)).collect();
    error
}

#[test]
fn a_quoted_value_keeps_its_spelling() {
    let respelled =
        respell(r#"by X = "a \" --at b": use `--at T`, not --atom"#, |word| (word == "--at").then(|| ".at".into()));
    assert_eq!(respelled, r#"by X = "a \" --at b": use `.at T`, not --atom"#);
}
