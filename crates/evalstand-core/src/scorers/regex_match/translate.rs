//! Rewrites a pattern of Python's `re` in the syntax of Rust's engines, keeping its meaning.

use super::class::{Class, Item, shorthand};
use super::cursor::Cursor;

const IGNORE_CASE: u32 = 2;
const MULTILINE: u32 = 8;
const DOT_ALL: u32 = 16;
const UNICODE: u32 = 32;
const VERBOSE: u32 = 64;
const ASCII: u32 = 256;
const FLAG_LETTERS: [(&str, u32); 6] =
    [("i", IGNORE_CASE), ("m", MULTILINE), ("s", DOT_ALL), ("u", UNICODE), ("x", VERBOSE), ("a", ASCII)];
const MAX_DEPTH: usize = 50;

/// How to write `\b`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Boundaries {
    /// As the linear engine's own, which differs from Python's beside a few rare characters.
    Native,
    /// As lookarounds: exact, but slower.
    Spelled,
}

/// A pattern in Rust's syntax.
#[derive(Default)]
pub(super) struct Translation {
    pub source: String,
    /// Whether it needs the backtracking engine.
    pub backtracks: bool,
    pub has_boundary: bool,
}

/// Translates `pattern`, or says what is wrong with it. Only whether it matches is kept, not where.
pub(super) fn translate(
    pattern: &str,
    flags: u32,
    full: bool,
    boundaries: Boundaries,
) -> Result<Translation, String> {
    if FLAG_LETTERS.iter().fold(flags, |rest, (_, flag)| rest & !flag) != 0 {
        return Err("its flags may be only IGNORECASE, MULTILINE, DOTALL, VERBOSE, ASCII and UNICODE".into());
    }
    let cursor = Cursor { rest: pattern };
    let found = Translation::default();
    let mut parser = Parser { cursor, flags, full, boundaries, depth: 0, groups: Vec::new(), found };
    parser.global_flags();
    let source = parser.branches()?.join("|");
    if !parser.cursor.rest.is_empty() {
        return Err("a `)` closes nothing".into());
    }
    Ok(Translation { source: if full { format!(r"\A(?:{source})\z") } else { source }, ..parser.found })
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    flags: u32,
    full: bool,
    boundaries: Boundaries,
    depth: usize,
    /// The name of each capturing group so far. The translation numbers them all.
    groups: Vec<Option<&'a str>>,
    found: Translation,
}

impl<'a> Parser<'a> {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn global_flags(&mut self) {
        loop {
            self.skip_comments();
            let start = self.cursor.rest;
            let flags = if self.cursor.eat("(?") { self.flag_letters() } else { 0 };
            if flags == 0 || !self.cursor.eat(")") {
                self.cursor.rest = start;
                return;
            }
            self.flags |= flags;
        }
    }

    fn flag_letters(&mut self) -> u32 {
        let next = || FLAG_LETTERS.iter().find(|(letter, _)| self.cursor.eat(letter));
        std::iter::from_fn(next).fold(0, |flags, (_, flag)| flags | flag)
    }

    fn skip_comments(&mut self) {
        loop {
            let mut rest = self.cursor.rest;
            if self.has(VERBOSE) {
                rest = rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c']);
                if rest.starts_with('#') {
                    rest = rest.split_once('\n').map_or("", |(_, after)| after);
                }
            }
            if let Some((_, after)) = rest.strip_prefix("(?#").and_then(|comment| comment.split_once(')')) {
                rest = after;
            }
            if rest.len() == self.cursor.rest.len() {
                return;
            }
            self.cursor.rest = rest;
        }
    }

    fn at_branch_end(&mut self) -> bool {
        self.skip_comments();
        self.cursor.rest.is_empty() || self.cursor.rest.starts_with(['|', ')'])
    }

    fn branches(&mut self) -> Result<Vec<String>, String> {
        let mut branches = Vec::new();
        loop {
            let mut branch = String::new();
            while !self.at_branch_end() {
                branch += &self.repeated_atom()?;
            }
            branches.push(branch);
            if !self.cursor.eat("|") {
                return Ok(branches);
            }
        }
    }

    fn repeated_atom(&mut self) -> Result<String, String> {
        if self.cursor.repeat()?.is_some() {
            return Err("a repeat follows nothing that can be repeated".into());
        }
        if let Some(anchor) = self.anchor() {
            return Ok(anchor);
        }
        let atom = self.atom()?;
        self.skip_comments();
        let Some((least, most)) = self.cursor.repeat()? else { return Ok(atom) };
        // The backtracking engine will not repeat a lookaround or an empty group, but will a choice.
        let is_empty = ["(?=", "(?!", "(?<", "(?:)", "(?:(?"].iter().any(|start| atom.starts_with(start));
        let atom = if is_empty { format!(r"(?:{atom}|[^\s\S])") } else { atom };
        let repeated = format!("{atom}{{{least},{}}}", most.map(|most| most.to_string()).unwrap_or_default());
        Ok(if self.cursor.eat("?") {
            repeated + "?"
        } else if self.cursor.eat("+") {
            self.backtracking(format!("(?>{repeated})"))
        } else {
            repeated
        })
    }

    fn backtracking(&mut self, source: String) -> String {
        self.found.backtracks = true;
        source
    }

    fn anchor(&mut self) -> Option<String> {
        let anchors = ["^", "$", r"\A", r"\Z", r"\z", r"\b", r"\B"];
        Some(match anchors.into_iter().find(|anchor| self.cursor.eat(anchor))? {
            line @ ("^" | "$") if self.has(MULTILINE) => format!("(?m:{line})"),
            "^" | r"\A" => r"\A".into(),
            // Python's `$` also matches before a final newline. At the end, that needs no lookahead.
            "$" if self.depth == 0 && self.at_branch_end() => if self.full { "" } else { r"\n?\z" }.into(),
            "$" => self.backtracking(r"(?=\n?\z)".into()),
            r"\Z" | r"\z" => r"\z".into(),
            boundary => self.boundary(boundary),
        })
    }

    fn boundary(&mut self, boundary: &str) -> String {
        self.found.has_boundary = true;
        let word = shorthand('w', self.has(ASCII));
        match (self.boundaries, boundary) {
            (Boundaries::Spelled, r"\b") => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            (Boundaries::Spelled, _) => format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
            _ if !self.has(ASCII) => boundary.into(),
            (_, r"\b") => r"(?-u:\b)".into(),
            _ => self.backtracking(String::new()),
        }
    }

    fn atom(&mut self) -> Result<String, String> {
        let class = match self.cursor.next()? {
            '(' => return self.group(),
            '.' => return Ok(if self.has(DOT_ALL) { "(?s:.)" } else { "." }.into()),
            '[' => self.cursor.class()?,
            '\\' if self.at_group_number() => {
                let number = self.cursor.digits(10, 2);
                return self.backreference(number);
            }
            '\\' => Class::of(self.cursor.escape()?),
            c => Class::of(Item::Char(c.into())),
        };
        Ok(class.render(self.has(IGNORE_CASE), self.has(ASCII)))
    }

    /// After a backslash, a zero or three octal digits spell a character instead.
    fn at_group_number(&self) -> bool {
        let rest = self.cursor.rest;
        rest.starts_with(|c| matches!(c, '1'..='9')) && Cursor { rest }.digits(8, 3).len() < 3
    }

    fn group_number(&self, name: &str) -> Result<usize, String> {
        let by_name = self.groups.iter().position(|group| *group == Some(name)).map(|index| index + 1);
        let by_number = name.parse().ok().filter(|number| (1..=self.groups.len()).contains(number));
        by_name.or(by_number).ok_or_else(|| format!("it refers to a group `{name}` that it does not have"))
    }

    fn backreference(&mut self, name: &str) -> Result<String, String> {
        let case = if self.has(IGNORE_CASE) { "i" } else { "" };
        Ok(self.backtracking(format!(r"(?{case}:\k<{}>)", self.group_number(name)?)))
    }

    fn group(&mut self) -> Result<String, String> {
        if self.cursor.eat("?P=") {
            let name = self.cursor.until(')')?;
            return self.backreference(name);
        }
        if self.depth == MAX_DEPTH {
            return Err(format!("its groups nest more than {MAX_DEPTH} deep"));
        }
        let outer_flags = self.flags;
        let opening = self.opening()?;
        self.depth += 1;
        let mut branches = self.branches()?;
        self.depth -= 1;
        self.flags = outer_flags;
        if !self.cursor.eat(")") {
            return Err("a `)` is missing".into());
        }
        if opening.starts_with("?(") {
            if branches.len() > 2 {
                return Err("a condition has more than two branches".into());
            }
            branches.resize(2, String::new());
        }
        Ok(format!("({opening}{})", branches.join("|")))
    }

    /// Reads what sets a group's kind, after its `(`.
    fn opening(&mut self) -> Result<String, String> {
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.cursor.eat(kind)) {
            return Ok(self.backtracking(kind.into()));
        }
        if self.cursor.eat("?(") {
            let name = self.cursor.until(')')?;
            return Ok(self.backtracking(format!("?({})", self.group_number(name)?)));
        }
        let name = if self.cursor.eat("?P<") { Some(self.cursor.until('>')?) } else { None };
        if name.is_some() && self.groups.contains(&name) {
            return Err("two groups have the same name".into());
        }
        if name.is_some() || !self.cursor.eat("?") {
            self.groups.push(name);
            return Ok(String::new());
        }
        let added = self.flag_letters();
        let removed = if self.cursor.eat("-") { self.flag_letters() } else { 0 };
        self.flags = (self.flags | added) & !removed & !(if added & UNICODE == 0 { 0 } else { ASCII });
        match self.cursor.next()? {
            ':' => Ok("?:".into()),
            ')' => Err("flags such as (?i) belong at the very start".into()),
            '<' => Err("a named group is written (?P<name>...)".into()),
            c => Err(format!("`{c}` cannot follow `(?`")),
        }
    }
}
