//! Folding away the differences of case, accent and width.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

const BREVE: char = '\u{306}';

/// Puts the folded text in `out`.
pub fn fold(text: &str, out: &mut String) {
    out.clear();
    if text.is_ascii() {
        out.push_str(text);
        return out.make_ascii_lowercase();
    }
    for own in text.chars() {
        match own {
            _ if own.is_ascii() => out.push(own.to_ascii_lowercase()),
            // A symbol stays whole, or the letters of `™` would join the word before it.
            _ if !own.is_alphanumeric() => push_plain(own, out),
            _ => decompose_compatible(own, |part| part.to_lowercase().for_each(|lower| push_plain(lower, out))),
        }
    }
    // The marks that are left belong to their letters, as in Japanese and Korean.
    if !out.is_ascii() {
        *out = out.nfc().collect();
    }
}

fn push_plain(own: char, out: &mut String) {
    match own {
        // `й` is a letter of its own, which Russian's stems depend on.
        BREVE if out.ends_with('и') => out.push(own),
        // Accents; and the soft hyphen, the Arabic stretch and the variation selectors, which only affect looks.
        '\u{300}'..='\u{36F}' | '\u{AD}' | '\u{640}' | '\u{FE00}'..='\u{FE0F}' => {}
        // The vowel marks of Hebrew and Arabic, which most texts leave out.
        '\u{591}'..='\u{6FF}' if is_combining_mark(own) => {}
        // Unicode does not take these apart.
        'ß' => out.push_str("ss"),
        'æ' => out.push_str("ae"),
        'œ' => out.push_str("oe"),
        'ø' => out.push('o'),
        'ł' => out.push('l'),
        'đ' => out.push('d'),
        'ħ' => out.push('h'),
        'ı' => out.push('i'),
        'ς' => out.push('σ'),
        '‘' | '’' | 'ʼ' => out.push('\''),
        _ => out.push(own),
    }
}
