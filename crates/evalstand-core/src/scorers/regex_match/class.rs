//! [`Class`]: a set of characters, written out so that Rust's engines read it as Python would.

use std::fmt::Write;

/// One element of a pattern that stands for a single character.
pub(super) enum Item {
    /// A code point. Python allows surrogates here.
    Char(u32),
    /// The letter of `\d`, `\s`, `\w` or their capitals.
    Shorthand(char),
}

/// A set of characters.
#[derive(Default)]
pub(super) struct Class {
    pub negated: bool,
    pub ranges: Vec<(u32, u32)>,
    pub shorthands: Vec<char>,
}

impl Class {
    /// The set of one item.
    pub fn of(item: Item) -> Self {
        let mut class = Self::default();
        class.add(item);
        class
    }

    /// Adds one item.
    pub fn add(&mut self, item: Item) {
        match item {
            Item::Char(code) => self.ranges.push((code, code)),
            Item::Shorthand(letter) => self.shorthands.push(letter),
        }
    }

    /// The set in Rust's syntax, with every character escaped so that `[`, `&&` and `--` are literal.
    pub fn render(mut self, ignore_case: bool, ascii: bool) -> String {
        if ignore_case {
            self.add_other_cases(ascii);
        }
        let mut body: String = self.shorthands.iter().map(|&letter| shorthand(letter, ascii)).collect();
        for &(low, high) in &self.ranges {
            // Surrogates never occur in text, and the engines refuse to name them.
            for (low, high) in [(low, high.min(0xD7FF)), (low.max(0xE000), high)] {
                if low <= high {
                    let _ = write!(body, r"\x{{{low:X}}}-\x{{{high:X}}}");
                }
            }
        }
        if body.is_empty() {
            body.push_str(r"^\s\S");
            self.negated = false;
        }
        let class = format!("[{}{body}]", if self.negated { "^" } else { "" });
        if ignore_case && !ascii && !self.ranges.is_empty() { format!("(?i:{class})") } else { class }
    }

    /// Adds what the engines' own case folding would miss or overdo.
    fn add_other_cases(&mut self, ascii: bool) {
        let holds = |c: char| self.ranges.iter().any(|&(low, high)| (low..=high).contains(&c.into()));
        let others: Vec<char> = if ascii {
            let pairs = ('a'..='z').zip('A'..='Z');
            pairs.filter(|&(a, b)| holds(a) || holds(b)).flat_map(|(a, b)| [a, b]).collect()
        } else if "iİıI".chars().any(holds) {
            "iİı".chars().collect()
        } else {
            Vec::new()
        };
        others.into_iter().for_each(|c| self.add(Item::Char(c.into())));
    }
}

/// The class that `\d`, `\s`, `\w` or a capital of these stands for.
pub(super) fn shorthand(letter: char, ascii: bool) -> String {
    let members = match (letter.to_ascii_lowercase(), ascii) {
        ('d', true) => "0-9",
        ('d', false) => r"\d",
        ('s', true) => r"\x09-\x0D\x20",
        ('s', false) => r"\s\x1C-\x1F",
        (_, true) => "0-9A-Za-z_",
        (_, false) => r"\p{L}\p{N}_",
    };
    format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })
}
