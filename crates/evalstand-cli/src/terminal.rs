//! [`FullScreen`]: takes over the terminal, and gives it back after any exit, signal or panic.

use std::io::{self, BufWriter, IsTerminal, Stdout};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{DisableMouseCapture, EnableMouseCapture};
use crossterm::terminal::{DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use evalstand::internal::report::Tone;
use parking_lot::ReentrantMutex;
use ratatui::backend::CrosstermBackend;
use ratatui::style::Style;
use ratatui::{Frame, Terminal};

use crate::output::{Error, Result};

/// Whether the terminal is taken. Held while drawing, so that no frame follows [`restore`].
static IS_TAKEN: ReentrantMutex<std::cell::Cell<bool>> = ReentrantMutex::new(std::cell::Cell::new(false));

/// Whether there is a person to show a full screen to.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && !console::is_dumb()
}

/// The terminal in raw mode, on its alternate screen, until this is dropped.
pub struct FullScreen(Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl FullScreen {
    /// Takes the terminal. Keys and the mouse wheel then come from [`crossterm::event::read`].
    pub fn enter() -> Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = Self(Terminal::new(backend).map_err(failure)?);
        IS_TAKEN.lock().set(true);
        crossterm::terminal::enable_raw_mode().map_err(failure)?;
        // Without wrapping, text that a terminal finds wider than we do spoils only its own row.
        execute!(io::stdout(), EnterAlternateScreen, DisableLineWrap, EnableMouseCapture).map_err(failure)?;
        Ok(screen)
    }

    /// Draws one frame, at the terminal's present size.
    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        let is_taken = IS_TAKEN.lock();
        if !is_taken.get() {
            return Err(Error::not_measured("the screen was closed"));
        }
        self.0.draw(draw).map(drop).map_err(failure)
    }

    /// Asks the terminal to put `text` on the clipboard, which also works over SSH.
    pub fn copy(&mut self, text: &str) -> Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text)).map_err(failure)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        restore();
    }
}

/// Gives the terminal back, if it is taken.
pub fn restore() {
    if IS_TAKEN.lock().replace(false) {
        // A terminal that has gone needs nothing back.
        let _ =
            execute!(io::stdout(), DisableMouseCapture, EnableLineWrap, LeaveAlternateScreen, cursor::Show);
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

/// How `tone` is drawn. Under `NO_COLOR`, only bold and dim are left.
pub fn style(tone: Tone) -> Style {
    let style = Style::new();
    match tone {
        Tone::Strong => style.bold(),
        Tone::Dim => style.dim(),
        Tone::Good if console::colors_enabled() => style.green(),
        Tone::Bad if console::colors_enabled() => style.red(),
        Tone::Warning if console::colors_enabled() => style.yellow(),
        _ => style,
    }
}

fn failure(error: io::Error) -> Error {
    Error::not_measured(format!("cannot use the terminal: {error}"))
}
