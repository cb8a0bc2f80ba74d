use super::*;

fn words(text: &str) -> String {
    let mut words = Vec::new();
    Splitter::default().each_word(text, |word| words.push(word.to_owned()));
    words.join(" ")
}

fn terms(query: &str, language: &str) -> String {
    query_terms(query, Language::named(language).unwrap()).join(" ")
}

#[test]
fn words_are_split_by_unicodes_rules_and_at_underscores() {
    assert_eq!(words("Can’t stop: 3.14, e-mail ann@example.org!"), "can't stop 3.14 e mail ann example.org");
    assert_eq!(words("works_at\n__x__ 🙂 Acme™"), "works at x acme");
    assert_eq!(words("नमस्ते दुनिया"), "नमस्ते दुनिया");
    assert_eq!(words(&"é".repeat(100)), "e".repeat(64));
    assert_eq!(words(&format!("ж1{}", "ж".repeat(100))).len(), 63);
}

#[test]
fn case_accents_and_width_are_folded() {
    for (text, folded) in [
        ("CAFÉ cafe\u{301} Ｃａｆｅ", "cafe cafe cafe"),
        ("Straße STRAẞE Łódź Søren İstanbul ﬁne Việt", "strasse strasse lodz soren istanbul fine viet"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("Ёлка НОВЫЙ новыи\u{306}", "елка новый новый"),
        ("مُحَمَّد שָׁלוֹם", "محمد שלום"),
        ("ｶﾞｽ", "ガス"),
    ] {
        assert_eq!(words(text), folded);
    }
}

#[test]
fn scripts_without_spaces_give_bigrams() {
    assert_eq!(words("東京都はUSB、猫"), "東 東京 京 京都 都 都は usb 猫");
    assert_eq!(words("ภาษา"), "ภา าษ ษา");
    assert_eq!(words("학교에"), "학 학교 교 교에 에");
}

#[test]
fn a_query_has_single_characters_unless_two_are_one_word() {
    for (query, expected) in [
        ("我的猫", "我 我的 猫 的 的猫"),
        ("猫が", "猫 猫が"),
        ("京都 猫", "京都 猫"),
        ("서울", "서울"),
        ("내 개가", "가 개 개가 내"),
    ] {
        assert_eq!(terms(query, "english"), expected);
    }
}

#[test]
fn a_query_has_stems_and_no_stop_words() {
    assert_eq!(terms("What did Melanie's agencies do about the agency?", "english"), "agenc melani");
    assert_eq!(terms("The Who", "english"), "the who");
    assert_eq!(terms("the agencies", "none"), "agencies the");
    assert_eq!(terms("chevaux cheval", "french"), "cheval");
    assert_eq!(terms("Häuser Haus", "german"), "haus");
    assert_eq!(terms("новый новая", "russian"), "нов");
    assert_eq!(terms(" ?! ", "english"), "");
}

/// An index ends each term with a zero byte, and has its own use for the empty one.
#[test]
fn no_term_is_empty_or_has_a_control_character() {
    let (mut splitter, languages) = (Splitter::default(), Vec::from_iter(Language::all()));
    for (at, own) in ('\0'..='\u{3100}').chain('\u{FB00}'..='\u{FFFF}').enumerate() {
        splitter.each_word(&format!("{own} a{own}s\0{own}{own}"), |word| {
            let term = languages[at % languages.len()].stem(word);
            assert!(!term.is_empty() && !term.contains(char::is_control), "{own:?} gives {term:?}");
        });
    }
}
