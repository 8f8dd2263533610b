//! Names that people type in more than one way, such as those of categories.

use std::borrow::Cow;
use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

/// `text` with its accents composed. Systems differ in this, and no reader can see it.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// Whether two names differ only in letter case, Unicode form, the kind of separator or a final period.
pub fn is_alike(a: &str, b: &str) -> bool {
    a == b || plain(a).eq(plain(b))
}

/// A sentence for each set of `names` that [are alike](is_alike).
pub fn counted_apart<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut spellings = BTreeMap::<String, Vec<String>>::new();
    for name in names {
        spellings.entry(plain(name).collect()).or_default().push(format!("`{name:.60}`"));
    }
    let several = spellings.values().filter(|names| names.len() > 1).map(|names| names.join(", "));
    several
        .map(|names| format!("{names} are counted apart. If they mean the same, spell them one way."))
        .collect()
}

fn plain(name: &str) -> impl Iterator<Item = char> {
    let letters = name.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase);
    letters.map(|letter| if matches!(letter, '_' | '-') { ' ' } else { letter })
}
