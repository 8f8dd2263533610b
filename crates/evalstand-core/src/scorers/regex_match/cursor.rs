//! [`Cursor`]: reads the small pieces of a Python pattern: escapes, classes and repeat counts.

use super::class::{Class, Item};

/// The part of a pattern that is still to be read.
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// Takes one character.
    pub fn next(&mut self) -> Result<char, String> {
        let c = self.rest.chars().next().ok_or("it ends too early")?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    /// Takes `prefix` if it comes next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes everything up to `end`, and `end` too.
    pub fn until(&mut self, end: char) -> Result<&'a str, String> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| format!("a `{end}` is missing"))?;
        self.rest = rest;
        Ok(taken)
    }

    /// Takes at most `most` digits.
    pub fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits
    }

    /// Takes a repeat, as its least and most counts. A brace that opens no count is left as text.
    pub fn repeat(&mut self) -> Result<Option<(u32, Option<u32>)>, String> {
        for (sign, counts) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(sign) {
                return Ok(Some(counts));
            }
        }
        let mut ahead = Cursor { rest: self.rest };
        if !ahead.eat("{") || ahead.eat("}") {
            return Ok(None);
        }
        let least = ahead.digits(10, usize::MAX);
        let most = if ahead.eat(",") { ahead.digits(10, usize::MAX) } else { least };
        if !ahead.eat("}") {
            return Ok(None);
        }
        self.rest = ahead.rest;
        let count = |digits: &str| {
            (!digits.is_empty()).then(|| digits.parse::<u32>()).transpose().or(Err("a repeat is too large"))
        };
        match (count(least)?.unwrap_or(0), count(most)?) {
            (least, Some(most)) if most < least => Err(format!("{{{least},{most}}} counts backwards")),
            counts => Ok(Some(counts)),
        }
    }

    /// Takes what follows a backslash, where that stands for one character.
    pub fn escape(&mut self) -> Result<Item, String> {
        if let Ok(code) = u32::from_str_radix(self.digits(8, 3), 8) {
            return if code <= 0o377 {
                Ok(Item::Char(code))
            } else {
                Err(r"octal escapes end at \377".into())
            };
        }
        let literal = match self.next()? {
            letter @ ('d' | 'D' | 's' | 'S' | 'w' | 'W') => return Ok(Item::Shorthand(letter)),
            'x' => return self.code_point(2),
            'u' => return self.code_point(4),
            'U' => return self.code_point(8),
            'N' => return Err(r"\N{...} is not supported; write the character itself".into()),
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            c if c.is_ascii_alphanumeric() => return Err(format!(r"\{c} is not an escape of Python's re")),
            c => c,
        };
        Ok(Item::Char(literal.into()))
    }

    /// Takes what follows a `[`.
    pub fn class(&mut self) -> Result<Class, String> {
        let mut class = Class { negated: self.eat("^"), ..Class::default() };
        loop {
            let first = self.class_item()?;
            if !self.rest.starts_with("-]") && self.eat("-") {
                match (first, self.class_item()?) {
                    (Item::Char(low), Item::Char(high)) if low <= high => class.ranges.push((low, high)),
                    _ => return Err("a range in [...] must go from one character up to another".into()),
                }
            } else {
                class.add(first);
            }
            if self.eat("]") {
                return Ok(class);
            }
        }
    }

    fn class_item(&mut self) -> Result<Item, String> {
        match self.next().or(Err("a `]` is missing"))? {
            '\\' => self.escape(),
            c => Ok(Item::Char(c.into())),
        }
    }

    fn code_point(&mut self, length: usize) -> Result<Item, String> {
        let digits = self.digits(16, length);
        let code = u32::from_str_radix(digits, 16).ok().filter(|&code| code <= char::MAX.into());
        let code = code.filter(|_| digits.len() == length);
        code.map(Item::Char).ok_or_else(|| format!("an escape needs a code point of {length} hex digits"))
    }
}
