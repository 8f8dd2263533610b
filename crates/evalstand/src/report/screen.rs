//! [`Screen`]: writes lines to a terminal or a pipe. Users' text reaches it only through [`inert`].

use std::borrow::Cow;
use std::io::{self, Write};

use console::Style;
use evalstand_core::Status;
use evalstand_core::compare::Verdict;
use evalstand_core::exit::Exit;
use evalstand_core::standing::Trust;

/// What a piece of text means, which decides its colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    /// Nothing in particular.
    #[default]
    Plain,
    /// A name or a verdict.
    Strong,
    /// A label or a detail.
    Dim,
    /// A pass or a gain.
    Good,
    /// A failure or a drop.
    Bad,
    /// Something unknown or not measured.
    Warning,
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::Error => Self::Warning,
            Status::Failed => Self::Bad,
            Status::Scored => Self::Plain,
            Status::Passed => Self::Good,
            Status::Skipped => Self::Dim,
        }
    }
}

impl From<Exit> for Tone {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Passed => Self::Good,
            Exit::Failed | Exit::Refused => Self::Bad,
            Exit::Inconclusive | Exit::NotMeasured | Exit::Interrupted => Self::Warning,
        }
    }
}

impl From<Trust> for Tone {
    fn from(trust: Trust) -> Self {
        match trust {
            Trust::Calibrated => Self::Good,
            Trust::Drifted | Trust::NoBetterThanChance => Self::Bad,
            _ if trust.needs_attention() => Self::Warning,
            _ => Self::Dim,
        }
    }
}

impl From<Option<Verdict>> for Tone {
    fn from(verdict: Option<Verdict>) -> Self {
        match verdict {
            Some(Verdict::Pass) => Self::Plain,
            Some(Verdict::Improvement) => Self::Good,
            Some(Verdict::Regression) => Self::Bad,
            Some(Verdict::Inconclusive) | None => Self::Warning,
        }
    }
}

/// `text` on one line, with every character that could steer a terminal or reorder the line spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    let steers = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let mut spelled = String::with_capacity(text.len() + 8);
    for letter in text.chars() {
        if steers(letter) { spelled.extend(letter.escape_default()) } else { spelled.push(letter) }
    }
    spelled.into()
}

/// `text` made inert, and cut to `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    // A megabyte of output is not measured to show one line of it.
    let start = &text[..text.floor_char_boundary(width.saturating_mul(16))];
    let line = inert(start);
    if start.len() == text.len() && console::measure_text_width(&line) <= width {
        return line.into();
    }
    format!("{}…", console::truncate_str(&line, width.saturating_sub(1), ""))
}

/// One line of a screen, in parts that each have a tone.
pub type Line = Vec<(Tone, String)>;

/// A place to write lines.
pub struct Screen<'a> {
    out: &'a mut dyn Write,
    colour: bool,
    /// Takes the lines in place of `out`.
    kept: Option<Vec<Line>>,
    /// The columns that a line may fill.
    pub width: usize,
}

impl<'a> Screen<'a> {
    /// The width where there is no terminal to ask.
    pub const DEFAULT_WIDTH: usize = 120;

    /// A screen that writes to `out`.
    pub fn new(out: &'a mut dyn Write, colour: bool, width: usize) -> Self {
        Self { out, colour, kept: None, width: width.max(40) }
    }

    /// A screen for `out`, which leads to standard output.
    pub fn for_stdout(out: &'a mut dyn Write) -> Self {
        let width =
            console::Term::stdout().size_checked().map_or(Self::DEFAULT_WIDTH, |(_, columns)| columns.into());
        Self::new(out, console::colors_enabled(), width)
    }

    /// What `draw` writes, followed by its error if it has one.
    pub fn capture(colour: bool, width: usize, draw: impl FnOnce(&mut Screen) -> io::Result<()>) -> String {
        let mut bytes = Vec::new();
        let error = draw(&mut Screen::new(&mut bytes, colour, width)).err();
        String::from_utf8_lossy(&bytes).into_owned()
            + &error.map(|error| error.to_string()).unwrap_or_default()
    }

    /// The lines that `draw` writes, followed by its error if it has one.
    pub fn lines(width: usize, draw: impl FnOnce(&mut Screen) -> io::Result<()>) -> Vec<Line> {
        let mut nowhere = io::sink();
        let mut screen = Screen { kept: Some(Vec::new()), ..Screen::new(&mut nowhere, false, width) };
        let _ = draw(&mut screen).or_else(|error| screen.line(&[(Tone::Warning, &error.to_string())]));
        screen.kept.unwrap_or_default()
    }

    /// Writes one line that was built beforehand.
    pub fn put(&mut self, line: &Line) -> io::Result<()> {
        self.line(&line.iter().map(|(tone, text)| (*tone, text.as_str())).collect::<Vec<_>>())
    }

    /// Writes one line made of `parts`.
    pub fn line(&mut self, parts: &[(Tone, &str)]) -> io::Result<()> {
        if let Some(kept) = &mut self.kept {
            kept.push(parts.iter().map(|(tone, text)| (*tone, inert(text).into())).collect());
            return Ok(());
        }
        for (tone, text) in parts {
            let style = Style::new().force_styling(self.colour);
            let style = match tone {
                Tone::Plain => style,
                Tone::Strong => style.bold(),
                Tone::Dim => style.dim(),
                Tone::Good => style.green(),
                Tone::Bad => style.red(),
                Tone::Warning => style.yellow(),
            };
            write!(self.out, "{}", style.apply_to(inert(text)))?;
        }
        writeln!(self.out)
    }

    /// Writes an empty line.
    pub fn gap(&mut self) -> io::Result<()> {
        self.line(&[])
    }
}
