//! What kind of message a message is, once its particulars are left out, and what several have in common.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How far a message is read.
const MOST_BYTES: usize = 2000;
const MOST_WORDS: usize = 40;
/// These come and go with the size of a number or the length of a list.
const FILLERS: [&str; 13] =
    ["a", "an", "and", "or", "more", "is", "are", "was", "were", "ms", "s", "min", "x"];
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

/// A hash of the words of `message` that are no particulars: not quoted, in brackets, a number, an id or a name.
pub(super) fn kind(message: &str, seed: u64) -> u64 {
    let (mut rest, mut hash, mut words) = (start_of(message), xxh3_64_with_seed(b"", seed), 0);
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
        if is_word
            && !(is_in_sentence && first.is_uppercase() && !is_type(piece))
            && !FILLERS.contains(&piece)
        {
            hash = xxh3_64_with_seed(piece.strip_suffix('s').unwrap_or(piece).as_bytes(), hash);
            words += 1;
        }
        is_in_sentence = is_word || (is_in_sentence && first == ' ');
    }
    hash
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
pub(super) struct Shared(Vec<(Box<str>, bool)>);

impl Shared {
    pub fn new(message: &str) -> Self {
        Self(words_of(message).map(|word| (word.into(), true)).collect())
    }

    pub fn add(&mut self, message: &str) {
        self.keep(&words_of(message).collect::<Vec<_>>());
    }

    pub fn add_all(&mut self, other: &Self) {
        self.keep(&other.0.iter().filter(|(_, is_shared)| *is_shared).map(|it| &*it.0).collect::<Vec<_>>());
    }

    fn keep(&mut self, words: &[&str]) {
        for (at, (word, is_shared)) in self.0.iter_mut().enumerate() {
            *is_shared = *is_shared && (words.get(at) == Some(&&**word) || words.contains(&&**word));
        }
    }

    /// Whether enough is shared to read as a message.
    pub fn is_telling(&self) -> bool {
        2 * self.0.iter().filter(|(_, is_shared)| *is_shared).count() >= self.0.len()
    }

    /// The message with `…` for what is not shared.
    pub fn text(&self) -> String {
        let stretch = |words: &[(Box<str>, bool)]| match (&words[0], &words[words.len() - 1].0) {
            ((word, true), _) => word.to_string(),
            ((first, false), last) => {
                let opening = &first[..first.len() - first.trim_start_matches('(').len()];
                format!("{opening}…{}", &last[last.trim_end_matches([')', ',', ';', ':']).len()..])
            }
        };
        self.0.chunk_by(|a, b| !a.1 && !b.1).map(stretch).collect::<Vec<_>>().join(" ")
    }
}

fn words_of(message: &str) -> impl Iterator<Item = &str> {
    start_of(message).split_ascii_whitespace().take(MOST_WORDS)
}
