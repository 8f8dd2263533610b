//! `evalstand watch`: makes a pass over the evals whenever a file changes, and shows what became of them.
//!
//! Files, passes, keys and signals all send a [`Message`] to one loop, which sleeps between them.

mod board;
mod changes;
mod draw;
mod pages;
mod pass;
mod rows;
mod schedule;
mod table;
mod triggers;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use evalstand::internal::report::{Detail, Line};
use evalstand::{Exit, Report};
use evalstand_core::event::Event;
use evalstand_history::store::Store;
use evalstand_project::settings::Settings;

use self::changes::Change;
use self::schedule::Schedule;
use self::view::{Request, View};
use crate::output::{self, Error, ReportFlags, Result};
use crate::terminal::FullScreen;
use crate::{interrupt, stderr_capture};

/// The shortest time between two frames that no key asked for.
const FRAME: Duration = Duration::from_millis(30);

/// What to watch, and how to show it.
pub struct Options {
    pub paths: Vec<PathBuf>,
    pub settings: Box<dyn Fn() -> std::result::Result<Settings, String> + Send + Sync>,
    pub python: Option<PathBuf>,
    /// The names given to `--eval`.
    pub evals: Vec<String>,
    pub once: bool,
    pub quiet: bool,
    pub report: ReportFlags,
    pub has_screen: bool,
}

#[expect(clippy::large_enum_variant, reason = "nearly every message is a result")]
enum Message {
    Changed(Vec<Change>),
    /// Watching cannot go on, for this reason.
    Broken(String),
    /// The pass runs only these eval files, or for `None` all of them.
    Began(Option<Vec<PathBuf>>),
    Event(Event),
    Ended(Arc<Report>),
    /// Every change that the pass with this number made has been sent.
    CaughtUp(u32),
    /// Text that belongs to no result.
    Printed(Vec<u8>),
    /// The lines of the page that was asked for under this number.
    Page(u32, Vec<Line>),
    Input(crossterm::event::Event),
    Interrupt,
}

/// Watches until the user quits or, with `once`, for one pass.
pub fn watch(options: Options) -> Result {
    let checked =
        (options.settings)().and_then(|it| evalstand_project::discover::discover(&options.paths).and(Ok(it)));
    let settings = match checked {
        Ok(settings) => settings,
        Err(reason) => return options.report.deliver(&Error::from(reason).into(), Detail::Quiet),
    };
    let (sender, messages) = mpsc::channel();
    let on_signal = sender.clone();
    let _signals = interrupt::handle(move || drop(on_signal.send(Message::Interrupt)));
    let options = Arc::new(options);
    let mut schedule = Schedule::new(options.clone(), &settings, sender.clone())?;
    if !options.has_screen {
        return print_passes(&mut schedule, &messages, &options);
    }
    let printed = sender.clone();
    let diverted = stderr_capture::divert(move |text| drop(printed.send(Message::Printed(text.into()))));
    let ending = show_passes(&mut schedule, &messages, sender, &options);
    let board = schedule.close();
    drop(diverted);
    let exit = ending?;
    // What the screen last said stays in the scrollback.
    let mut report = board.summary();
    if board.findings.is_none() && !options.once && exit != Exit::Interrupted {
        report.exit_code = None;
        report.notes.push("The last pass had not ended, so there is no verdict.".into());
    }
    if !settings.no_store {
        report.store = Store::read(&settings.db)?;
    }
    output::draw(|screen| report.draw(screen, Detail::Figures))?;
    Ok(if options.once { exit.max(report.exit()) } else { exit })
}

/// Without a screen, each pass prints what `run` would.
fn print_passes(schedule: &mut Schedule, messages: &Receiver<Message>, options: &Options) -> Result {
    let detail = output::detail(options.quiet);
    schedule.rerun();
    for message in messages {
        match &message {
            Message::Interrupt if options.once => schedule.cancel(),
            Message::Interrupt => break,
            Message::Ended(report) if options.once => return options.report.deliver(report, detail),
            Message::Ended(report) if !schedule.is_superseded(report) => {
                options.report.deliver(report, detail)?;
            }
            Message::Began(files) if !options.once => {
                let only = if files.is_some() { "; other eval files keep their results" } else { "" };
                output::say(&format!("{}{only}", schedule.title()));
            }
            _ => {}
        }
        schedule.take(message)?;
    }
    Ok(Exit::Interrupted)
}

fn show_passes(
    schedule: &mut Schedule,
    messages: &Receiver<Message>,
    sender: Sender<Message>,
    options: &Options,
) -> Result {
    schedule.rerun();
    let mut screen = FullScreen::enter()?;
    let mut view = View::new(sender.clone(), options.once);
    thread::spawn(move || {
        while crossterm::event::read().is_ok_and(|input| sender.send(Message::Input(input)).is_ok()) {}
        sender.send(Message::Interrupt).is_ok()
    });
    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    loop {
        let message = match due {
            Some(due) if due <= Instant::now() => Err(RecvTimeoutError::Timeout),
            Some(due) => messages.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => messages.recv().map_err(Into::into),
        };
        match message {
            Ok(Message::Interrupt) => return Ok(Exit::Interrupted),
            Ok(Message::Input(input)) => {
                match view.press(&input, schedule) {
                    Request::Nothing => continue,
                    Request::Redraw => {}
                    Request::Rerun => schedule.rerun(),
                    Request::Copy(text) => screen.copy(&text)?,
                    Request::Quit(exit) => return Ok(exit),
                }
                // Keys that are already waiting, as from a spun wheel, share one frame.
                due = Some(due.map_or(Instant::now(), |due| due.min(Instant::now())).max(drawn + FRAME / 6));
            }
            Ok(Message::Page(number, lines)) => {
                view.fill(number, lines);
                due = Some(Instant::now());
            }
            Ok(message) => {
                if matches!(message, Message::Ended(_)) {
                    view.outdate();
                }
                schedule.take(message)?;
                due.get_or_insert(drawn + FRAME);
            }
            Err(_) => {
                screen.draw(|frame| draw::draw(frame, &mut view, schedule))?;
                (drawn, due) = (Instant::now(), None);
            }
        }
    }
}
