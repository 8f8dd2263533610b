//! The full screen of a review, on which one key scores.

use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use evalstand::Exit;
use evalstand::internal::report;
use evalstand::internal::report::{Line, Screen, Tone, inert, wrap};
use evalstand_history::labels::{Reveal, Review};
use ratatui::Frame;
use ratatui::text::{Span, Text};

use crate::output::{Error, Result};
use crate::terminal::{self, FullScreen};

/// The item keeps at least this many rows, though the rubric must then scroll with it.
const FEWEST_ROWS: usize = 6;

struct View<'a> {
    review: &'a mut Review,
    /// What the last score revealed.
    reveal: Option<Reveal>,
    /// The answer to the last key, where it did not do what was meant.
    message: String,
    notes: String,
    is_noting: bool,
    /// The rating so far, on a scale whose ratings take more than one key.
    typed: String,
    scroll: usize,
    page: usize,
}

/// Shows the items until the person quits.
pub fn run(review: &mut Review) -> Result {
    let mut screen = FullScreen::enter()?;
    let (reveal, message, notes, typed) = Default::default();
    let mut view = View { review, reveal, message, notes, is_noting: false, typed, scroll: 0, page: 1 };
    loop {
        screen.draw(|frame| view.draw(frame))?;
        match event::read().map_err(|error| Error::not_measured(format!("cannot read a key: {error}")))? {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            // Windows reports AltGr as Ctrl with Alt, and that types a letter.
            Event::Key(key) if key.modifiers == KeyModifiers::CONTROL => match key.code {
                KeyCode::Char('c') => return Ok(Exit::Interrupted),
                _ => continue,
            },
            Event::Key(key) if view.is_noting => view.note(key.code),
            Event::Key(key) if key.code == KeyCode::Char('q') => return Ok(Exit::Passed),
            Event::Key(key) => view.press(key.code).map_err(Error::not_measured)?,
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => view.scroll_by(3),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => view.scroll_by(-3),
            _ => {}
        }
    }
}

impl View<'_> {
    fn note(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char(letter) => self.notes.push(letter),
            KeyCode::Backspace => drop(self.notes.pop()),
            KeyCode::Enter | KeyCode::Esc => self.is_noting = false,
            _ => {}
        }
    }

    fn press(&mut self, key: KeyCode) -> std::result::Result<(), String> {
        self.message.clear();
        let has_item = self.review.current().is_some();
        match key {
            KeyCode::Char(digit @ ('0'..='9' | '-')) if has_item => {
                self.typed.push(digit);
                // A minus waits for its digit, or -2 would be saved as 2.
                if self.review.is_one_key() && digit != '-' {
                    self.score()?;
                }
            }
            KeyCode::Enter if !self.typed.is_empty() => self.score()?,
            KeyCode::Backspace => drop(self.typed.pop()),
            KeyCode::Char('n') => self.is_noting = has_item,
            KeyCode::Char('s') => {
                self.review.skip();
                self.turn(None, String::new());
            }
            KeyCode::Char('u') => match self.review.undo()? {
                Some(notes) => self.turn(None, notes),
                None => self.message = "There is nothing to undo.".into(),
            },
            KeyCode::Down | KeyCode::Char('j') => self.scroll_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.scroll_by(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll_by(self.page.cast_signed()),
            KeyCode::PageUp => self.scroll_by(-self.page.cast_signed()),
            KeyCode::Home => self.scroll = 0,
            KeyCode::End => self.scroll = usize::MAX,
            _ => {}
        }
        Ok(())
    }

    fn score(&mut self) -> std::result::Result<(), String> {
        let (typed, [low, high]) = (std::mem::take(&mut self.typed), self.review.rubric.scale());
        match typed.parse().ok().filter(|score| (low..=high).contains(score)) {
            Some(score) => {
                let reveal = self.review.score(score, &self.notes)?;
                self.turn(Some(reveal), String::new());
            }
            None => self.message = format!("{typed} is off the scale of {low} to {high}."),
        }
        Ok(())
    }

    fn turn(&mut self, reveal: Option<Reveal>, notes: String) {
        (self.reveal, self.notes, self.typed, self.scroll) = (reveal, notes, String::new(), 0);
    }

    fn scroll_by(&mut self, rows: isize) {
        self.scroll = self.scroll.saturating_add_signed(rows);
    }

    fn draw(&mut self, frame: &mut Frame) {
        let (width, height) = (usize::from(frame.area().width), usize::from(frame.area().height));
        let review = &*self.review;
        let mut lines = Screen::lines(width, |screen| report::draw_progress(review, screen));
        // The last item's scores stay up here, apart from the new item, whose own are still hidden.
        let mut revealed = Screen::lines(width, |screen| {
            self.reveal.iter().try_for_each(|it| report::draw_reveal(it, screen))
        });
        revealed.resize(2, Line::new());
        lines.extend(revealed);
        let mut body = Screen::lines(width, |screen| report::draw_item(review, screen));
        let mut foot = self.footer(width);
        let rubric = Screen::lines(width, |screen| report::draw_rubric(review, screen));
        if review.current().is_none() {
            body = vec![vec![(Tone::Strong, "That was the last one.".into())]];
        } else if lines.len() + FEWEST_ROWS + rubric.len() + foot.len() + 2 <= height {
            foot.splice(..0, rubric);
        } else {
            body.extend(rubric);
        }
        self.page = height.saturating_sub(lines.len() + foot.len() + 2).max(1);
        let rows = body.len() - usize::from(body.last().is_some_and(Vec::is_empty));
        self.scroll = self.scroll.min(rows.saturating_sub(self.page));
        let below = rows.saturating_sub(self.scroll + self.page);
        lines.push(rule(width, "↑", self.scroll));
        lines
            .extend(body.into_iter().skip(self.scroll).chain(std::iter::repeat(Line::new())).take(self.page));
        lines.push(rule(width, "↓", below));
        let styled = |line: Line| -> ratatui::text::Line {
            line.into_iter().map(|(tone, text)| Span::styled(text, terminal::style(tone))).collect()
        };
        frame.render_widget(Text::from_iter(lines.into_iter().chain(foot).map(styled)), frame.area());
    }

    fn footer(&self, width: usize) -> Vec<Line> {
        let [low, high] = self.review.rubric.scale();
        let notes = inert(&self.notes);
        let mut lines = match (self.is_noting, &*self.message) {
            (true, _) => wrap(&[(Tone::Strong, "Note: "), (Tone::Plain, &notes), (Tone::Strong, "▏")], width),
            (_, "") if !self.typed.is_empty() => {
                wrap(&[(Tone::Strong, "Score: "), (Tone::Plain, &self.typed)], width)
            }
            (_, "") if !notes.is_empty() => wrap(&[(Tone::Dim, "Note: "), (Tone::Plain, &notes)], width),
            (_, message) => wrap(&[(Tone::Warning, message)], width),
        };
        lines = vec![lines.pop().unwrap_or_default()];
        let enter = if self.review.is_one_key() { "" } else { " Enter" };
        let keys = match self.review.current() {
            None => "u undo · q quit".into(),
            Some(_) if self.is_noting => "Enter ends the note, which is saved with your score".into(),
            Some(_) => format!("{low}-{high}{enter} score · n note · s skip · u undo · ↑↓ scroll · q quit"),
        };
        lines.extend(wrap(&[(Tone::Dim, &keys)], width));
        lines
    }
}

/// A line across the screen, which says how many rows are out of sight beyond it.
fn rule(width: usize, arrow: &str, hidden: usize) -> Line {
    let more = if hidden > 0 { format!(" {arrow} {hidden} more ") } else { String::new() };
    vec![(Tone::Dim, "──".into()), (Tone::Warning, more), (Tone::Dim, "─".repeat(width))]
}
