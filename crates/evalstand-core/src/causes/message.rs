//! What kind of message a message is, once its particulars are left out, and what several have in common.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// How far a message is read.
const MOST_BYTES: usize = 2000;
const MOST_WORDS: usize = 40;
/// Messages that share fewer words than this have nothing in common.
const FEWEST_WORDS: usize = 2;
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
/// These come and go with the size of a number, the length of a list or the form of a name.
const FILLERS: [&str; 19] = [
    "a", "an", "and", "or", "more", "is", "are", "was", "were", "ms", "s", "min", "x", "the", "of", "de",
    "da", "van", "von",
];
/// These join the parts of a path, an address or an id.
const JOINERS: &str = "./\\@:=#?&%+";

fn start_of(message: &str) -> &str {
    &message[..message.floor_char_boundary(MOST_BYTES)]
}

/// `KeyError`, of `KeyError: 'name'`.
pub(super) fn error_type(message: &str) -> Option<&str> {
    let end = message.find(|letter: char| !letter.is_ascii_alphanumeric()).unwrap_or(message.len());
    let (name, rest) = message.split_at(end);
    let is_name = name.starts_with(char::is_uppercase) && name.ends_with(char::is_lowercase);
    (is_name && (rest.is_empty() || rest.starts_with([':', ',']))).then_some(name)
}

/// A hash of the words of `message` that are no particulars.
pub(super) fn kind(message: &str, is_error: bool, seed: u64) -> u64 {
    let mut sum = 0;
    each_word(message, is_error, |word| sum = followed_by(sum, hash(word)));
    sealed(sum, seed)
}

/// The [`kind`] that `message` would be of without one of its words, for each word that might be a name.
pub(super) fn shorter_kinds(message: &str, is_error: bool, seed: u64) -> Vec<u64> {
    let (mut sum, mut words) = (0, Vec::new());
    each_word(message, is_error, |word| {
        words.push((sum, hash(word), word.starts_with(char::is_numeric)));
        sum = followed_by(sum, hash(word));
    });
    let (mut kinds, mut after, mut shift) = (Vec::new(), 0_u64, 1_u64);
    for (before, word, is_status) in words.iter().rev().filter(|_| words.len() > FEWEST_WORDS) {
        kinds.extend((!is_status).then(|| sealed(before.wrapping_mul(shift).wrapping_add(after), seed)));
        (after, shift) = (word.wrapping_mul(shift).wrapping_add(after), shift.wrapping_mul(BASE));
    }
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}

fn hash(word: &str) -> u64 {
    xxh3_64(word.strip_suffix('s').unwrap_or(word).as_bytes())
}

/// Words are summed like the digits of a number, so that one can be taken out again.
fn followed_by(sum: u64, word: u64) -> u64 {
    sum.wrapping_mul(BASE).wrapping_add(word)
}

fn sealed(sum: u64, seed: u64) -> u64 {
    xxh3_64_with_seed(&sum.to_le_bytes(), seed)
}

/// Gives `take` each HTTP status, and each word that is not quoted, in brackets, a number, an id or a name.
fn each_word(message: &str, is_error: bool, mut take: impl FnMut(&str)) {
    let (mut rest, mut words, mut before) = (start_of(message), 0, "");
    // A capital marks a name only where a sentence cannot start.
    let mut is_in_sentence = false;
    while let Some(first) = rest.chars().next().filter(|_| words < MOST_WORDS) {
        let end = match first {
            '"' | '\'' | '`' | '“' | '‘' | '«' | '「' => quoted(rest, first),
            '[' | '{' => bracketed(rest),
            _ if is_spelled(first) => word(rest),
            _ => first.len_utf8(),
        };
        let piece;
        (piece, rest) = rest.split_at(end);
        let is_word = first.is_alphanumeric() && !is_id(piece);
        let is_name = is_in_sentence && first.is_uppercase() && !is_type(piece);
        let kept = match is_word {
            true => (!is_name && !FILLERS.contains(&piece)).then_some(piece),
            false => http_status(before, piece, rest),
        };
        words += usize::from(kept.is_some());
        kept.into_iter().for_each(&mut take);
        is_in_sentence = is_word || (is_in_sentence && first == ' ');
        if piece.len() > 1 && piece != "code" {
            before = piece;
        }
        if is_error && matches!(first, '[' | '{') {
            rest = said_in(piece).unwrap_or(rest);
        }
    }
}

/// The status in `HTTP 429`, `status_code=429`, `error '429 Too Many Requests'` or `returned 429`.
fn http_status<'a>(before: &str, piece: &'a str, rest: &str) -> Option<&'a str> {
    let (before, piece) = match piece.strip_prefix(['\'', '"']) {
        Some(quotation) => (before, quotation),
        None => piece.split_once('=').unwrap_or((before, piece)),
    };
    let status = piece.get(..3).filter(|it| matches!(it.parse::<u16>(), Ok(400..=599)))?;
    let before = before.to_ascii_lowercase();
    let is_count = rest.strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_lowercase));
    let is_announced = before == "error"
        || before.contains("http")
        || before.contains("status")
        || (before == "returned" && !is_count);
    (is_announced && (piece.len() == 3 || piece[3..].starts_with(' '))).then_some(status)
}

/// What went wrong, by the body of a service's reply, which SDKs put whole in their errors.
fn said_in(body: &str) -> Option<&str> {
    ["message", "detail", "error"].into_iter().flat_map(|key| body.match_indices(key)).find_map(
        |(at, key)| {
            let value = body[at + key.len()..].strip_prefix(['"', '\''])?.strip_prefix(':')?.trim_start();
            let opening = value.chars().next().filter(|it| matches!(it, '"' | '\''))?;
            Some(&value[1..quoted(value, opening)])
        },
    )
}

/// In a script without capitals, which may have no spaces either, each letter is a word.
fn is_spelled(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase() || letter.is_numeric()
}

fn word(text: &str) -> usize {
    let mut end = 0;
    for (at, letter) in text.char_indices() {
        if is_spelled(letter) {
            end = at + letter.len_utf8();
        } else if !(matches!(letter, '_' | '-') || JOINERS.contains(letter) || (letter == '\'' && at == end))
        {
            break;
        }
    }
    end
}

fn is_type(word: &str) -> bool {
    word.ends_with("Error") || word.ends_with("Exception")
}

fn is_id(word: &str) -> bool {
    let is_hex = |part: &str| part.len() >= 4 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_odd = |(at, letter): (usize, char)| {
        !letter.is_lowercase()
            && (letter.is_numeric() || (at > 0 && letter.is_uppercase()) || JOINERS.contains(letter))
    };
    (word.char_indices().any(is_odd) || word.split(['_', '-']).any(is_hex)) && !is_type(word)
}

/// The length of the quotation that `text` starts with. It may hold others, and one that was cut ends at its `…`.
fn quoted(text: &str, opening: char) -> usize {
    let closing = match opening {
        '“' => '”',
        '‘' => '’',
        '«' => '»',
        '「' => '」',
        same => same,
    };
    let (mut depth, mut before, mut first_end) = (1, opening, None);
    for (at, letter) in text.char_indices().skip(1) {
        if letter == closing && before != '\\' {
            let end = at + letter.len_utf8();
            if !text[end..].starts_with(is_spelled) {
                depth -= 1;
                first_end.get_or_insert(end);
            } else if !before.is_alphanumeric() {
                depth += 1;
            }
            if depth == 0 || before == '…' {
                return end;
            }
        }
        before = letter;
    }
    first_end.unwrap_or(if opening == '\'' { 1 } else { text.len() })
}

/// The length of the list or the object that `text` starts with. One that was cut ends at its `…`.
fn bracketed(text: &str) -> usize {
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        depth += i32::from(matches!(letter, '[' | '{')) - i32::from(matches!(letter, ']' | '}'));
        if depth == 0 || letter == '…' {
            return at + letter.len_utf8();
        }
    }
    text.len()
}

/// The words of one message, and which of them all the others have too.
pub(super) struct Shared(Vec<Word>);

struct Word {
    text: Box<str>,
    follows_space: bool,
    is_shared: bool,
}

impl Shared {
    pub fn new(message: &str) -> Self {
        let word =
            |(text, follows_space): (&str, bool)| Word { text: text.into(), follows_space, is_shared: true };
        Self(words_of(message).map(word).collect())
    }

    pub fn add(&mut self, message: &str) {
        self.keep(&words_of(message).map(|it| it.0).collect::<Vec<_>>());
    }

    pub fn add_all(&mut self, other: &Self) {
        self.keep(&other.0.iter().filter(|it| it.is_shared).map(|it| &*it.text).collect::<Vec<_>>());
    }

    fn keep(&mut self, words: &[&str]) {
        for (at, Word { text, is_shared, .. }) in self.0.iter_mut().enumerate() {
            *is_shared = *is_shared && (words.get(at) == Some(&&**text) || words.contains(&&**text));
        }
    }

    /// Whether enough is shared to read as a message.
    pub fn is_telling(&self) -> bool {
        2 * self.0.iter().filter(|it| it.is_shared).count() >= self.0.len()
    }

    /// The message with `…` for what is not shared.
    pub fn text(&self) -> String {
        let stretch = |words: &[Word]| {
            let (first, last) = (&words[0].text, &words[words.len() - 1].text);
            let space = if words[0].follows_space { " " } else { "" };
            if words[0].is_shared {
                return format!("{space}{first}");
            }
            let opening = &first[..first.len() - first.trim_start_matches('(').len()];
            let closing = &last[last.trim_end_matches([')', ',', ';', ':', '.']).len()..];
            format!("{space}{opening}…{}", closing.trim_start_matches('.'))
        };
        self.0.chunk_by(|a, b| !a.is_shared && !b.is_shared).map(stretch).collect::<String>().trim().into()
    }
}

/// Each word, and whether a space is before it. In a script without spaces, a number or a Latin word ends one.
fn words_of(message: &str) -> impl Iterator<Item = (&str, bool)> {
    start_of(message).split_ascii_whitespace().flat_map(parts_of).take(MOST_WORDS)
}

fn parts_of(word: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_caseless = |letter: char| !letter.is_ascii() && letter.is_alphabetic() && !is_spelled(letter);
    let mut rest = word;
    std::iter::from_fn(move || {
        let (first, follows_space) = (rest.chars().next()?, rest.len() == word.len());
        let end = rest.find(|letter| is_caseless(letter) != is_caseless(first));
        let part;
        (part, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some((part, follows_space))
    })
}
