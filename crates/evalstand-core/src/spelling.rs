//! Names that people type in more than one way, such as those of categories.

use std::borrow::Cow;
use std::collections::BTreeMap;

use icu_casemap::CaseMapperBorrowed;
use icu_normalizer::ComposingNormalizerBorrowed;

/// `text` with its accents composed. Systems differ in this, and no reader can see it.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { ComposingNormalizerBorrowed::new_nfc().normalize(text) }
}

/// `text` without letter case or Unicode form: NFKC, then full case folding.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    CaseMapperBorrowed::new().fold_string(&ComposingNormalizerBorrowed::new_nfkc().normalize(text)).into()
}

/// Whether two names differ only in letter case, Unicode form, the kind of separator or a final period.
pub fn is_alike(a: &str, b: &str) -> bool {
    a == b || plain(a) == plain(b)
}

/// A sentence for each set of `names` that [are alike](is_alike).
pub fn counted_apart<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut spellings = BTreeMap::<String, Vec<String>>::new();
    for name in names {
        spellings.entry(plain(name)).or_default().push(format!("`{name:.60}`"));
    }
    let several = spellings.values().filter(|names| names.len() > 1).map(|names| names.join(", "));
    several
        .map(|names| format!("{names} are counted apart. If they mean the same, spell them one way."))
        .collect()
}

fn plain(name: &str) -> String {
    fold(name.trim().trim_end_matches('.')).replace(['_', '-'], " ")
}
