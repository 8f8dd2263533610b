//! Changes the words of a text, and leaves its numbers, links, names in code and acronyms alone.

use std::ops::Range;

use super::Dice;

/// One of this many words gets a typo.
const TYPO_EVERY: usize = 4;
/// A slip in a shorter word often makes another word.
const LONG_ENOUGH: usize = 4;
const KEY_ROWS: [&str; 3] = ["qwertyuiop", "asdfghjkl", "zxcvbnm"];
const NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred \
    thousand million billion half twice";

pub(super) fn with_typos(text: &str, dice: &mut Dice) -> Option<String> {
    let mut words = prose_words(text);
    words.retain(|word| !NUMBERS.split(' ').any(|number| number.eq_ignore_ascii_case(&text[word.clone()])));
    let length = |word: &Range<usize>| text[word.clone()].chars().count();
    let shortest = words.iter().map(length).max()?.clamp(2, LONG_ENOUGH);
    words.retain(|word| length(word) >= shortest);
    let chosen: Vec<_> = words.chunks(TYPO_EVERY).map(|some| some[dice.below(some.len())].clone()).collect();
    replaced(text, &chosen, |word| mistyped(word, dice))
}

pub(super) fn in_other_case(text: &str, dice: &mut Dice) -> Option<String> {
    let (words, first) = (prose_words(text), dice.below(2));
    let ways = [str::to_uppercase, str::to_lowercase];
    [first, 1 - first].into_iter().find_map(|way| replaced(text, &words, ways[way]))
}

/// `text` with each of `words` changed, unless that changes nothing.
fn replaced(text: &str, words: &[Range<usize>], mut change: impl FnMut(&str) -> String) -> Option<String> {
    let (mut changed, mut done) = (String::with_capacity(text.len()), 0);
    for word in words {
        changed.extend([&text[done..word.start], &change(&text[word.clone()])]);
        done = word.end;
    }
    Some(changed + &text[done..]).filter(|changed| changed != text)
}

/// One slip, never in the first letter, so that a reader still knows the word.
fn mistyped(word: &str, dice: &mut Dice) -> String {
    let mut letters: Vec<char> = word.chars().collect();
    let at = 1 + dice.below(letters.len() - 1);
    match (dice.below(4), neighbour(letters[at])) {
        (0, _) if letters.get(at + 1).is_some_and(|next| *next != letters[at]) => letters.swap(at, at + 1),
        (1, _) if letters.len() > LONG_ENOUGH => drop(letters.remove(at)),
        (2, Some(key)) => letters[at] = key,
        _ => letters.insert(at, letters[at]),
    }
    letters.into_iter().collect()
}

fn neighbour(key: char) -> Option<char> {
    let (before, after) = KEY_ROWS.iter().find_map(|row| row.split_once(key))?;
    after.chars().next().or(before.chars().next_back())
}

/// Where the words are that hold only letters and stand outside code.
fn prose_words(text: &str) -> Vec<Range<usize>> {
    let is_shouted = !text.chars().any(char::is_lowercase);
    let is_word = |word: &str| {
        word.split(['\'', '’']).all(|part| !part.is_empty() && part.chars().all(char::is_alphabetic))
            && (is_shouted || !word.chars().skip(1).any(char::is_uppercase))
    };
    let (mut words, mut fence) = (Vec::new(), None);
    for line in text.lines() {
        let mark = ["```", "~~~"].into_iter().find(|mark| line.matches(mark).count() % 2 == 1);
        let is_code = fence.or(mark).is_some()
            || line.starts_with("    ")
            || line.starts_with('\t')
            || line.trim_end().ends_with([';', '{', '}']);
        fence = if fence.is_some() { fence.filter(|_| fence != mark) } else { mark };
        if is_code {
            continue;
        }
        let outside_ticks = line.split('`').filter(|part| !part.is_empty());
        // A run of backticks opens or closes as one does.
        let skipped = usize::from(line.starts_with('`'));
        for prose in outside_ticks.skip(skipped).step_by(2) {
            for token in prose.split(|it: char| it.is_whitespace() || "，。、？！：；".contains(it)) {
                let word = token.trim_start_matches(|it| "(\"'“‘¿¡«".contains(it));
                let word = word.trim_end_matches(|it| ".,;:!?)\"'”’»…".contains(it));
                if is_word(word) {
                    let start = word.as_ptr().addr() - text.as_ptr().addr();
                    words.push(start..start + word.len());
                }
            }
        }
    }
    words
}
