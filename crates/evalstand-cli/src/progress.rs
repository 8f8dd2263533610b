//! The live view of `evalstand run`: a progress bar over the latest rows, or plain lines in a log.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use console::Term;
use evalstand::internal::report;
use evalstand::internal::report::{Cell, Line, Running, Screen, Table, Tone, clip};
use evalstand_core::event::{Event, RunInfo, RunKey};
use evalstand_core::{CaseResult, Usage, result_name};
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle, WeakProgressBar};
use parking_lot::Mutex;

use crate::stderr_capture::{self, Diverted};

const FRAME: Duration = Duration::from_millis(80);
/// How many rows are shown, and the most that are built for one frame.
const ROWS: usize = 10;
/// When a log gets its first line of progress, and how far apart the others are.
const LOG_TIMES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];

static SHOWN: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

fn is_live() -> bool {
    let is_ci = std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    Term::stderr().is_term() && !console::is_dumb() && !is_ci
}

/// While the returned value lives, what children print goes above the live view.
pub fn make_room(is_wanted: bool) -> Option<Diverted> {
    let print = |bytes: &[u8]| {
        let bar = SHOWN.lock().as_ref().and_then(WeakProgressBar::upgrade).filter(|bar| !bar.is_finished());
        let _ = match bar {
            // The view would be drawn over a line that has not ended.
            Some(bar) => bar.suspend(|| {
                io::stderr().write_all(&[bytes.strip_suffix(b"\n").unwrap_or(bytes), b"\n"].concat())
            }),
            None => io::stderr().write_all(bytes),
        };
    };
    (is_wanted && is_live()).then(|| stderr_capture::divert(print).ok()).flatten()
}

/// Draws on standard error. On a terminal, it leaves nothing behind. `history` has the judges' calibrations.
pub fn observer(is_wanted: bool, history: &Path) -> impl FnMut(&Event) + Send + use<> {
    let view = View { history: history.into(), ..View::default() };
    let (view, is_live) = (Arc::new(Mutex::new(view)), is_live());
    let (mut bar, mut log_at) = (None, LOG_TIMES[0]);
    move |event| {
        if !is_wanted {
            return;
        }
        if is_live && bar.is_none() && matches!(event, Event::Planned(1..)) {
            bar = Some(show(view.clone()));
        }
        let mut view = view.lock();
        view.take(event);
        if let Event::Repeating(repeating) = event
            && let Some((run, _)) = view.runs.get(&repeating.key).filter(|_| !is_live)
        {
            crate::output::say(&format!("{}: {}", run.title(), repeats_text(run)));
        }
        if !is_live && matches!(event, Event::Result(..)) && view.elapsed() >= log_at {
            log_at = view.elapsed() + LOG_TIMES[1];
            let line = view.headlines(0, usize::MAX).join(&(Tone::Plain, " · ".into()));
            let _ = Screen::new(&mut io::stderr(), false, Screen::DEFAULT_WIDTH).put(&line);
        }
    }
}

fn show(view: Arc<Mutex<View>>) -> ProgressBar {
    let draw = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        let (rows, columns) = Term::stderr().size();
        // One column is left free, since some terminals wrap at a full line.
        let width = usize::from(columns).saturating_sub(1);
        let lines = view.lock().lines(width, usize::from(rows).saturating_sub(3).max(2));
        let text = Screen::capture(console::colors_enabled_stderr(), width, |screen| {
            lines.iter().try_for_each(|line| screen.put(line))
        });
        let cut: Vec<_> = text.lines().map(|line| console::truncate_str(line, width, "…")).collect();
        let _ = out.write_str(&cut.join("\n"));
    };
    let style = ProgressStyle::with_template("{view}").unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style.with_key("view", draw))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(FRAME);
    *SHOWN.lock() = Some(bar.downgrade());
    bar
}

#[derive(Default)]
struct View {
    history: PathBuf,
    began: Option<Instant>,
    planned: u64,
    done: u64,
    usage: Usage,
    runs: HashMap<RunKey, (RunInfo, Running)>,
    /// The run of the latest result.
    latest: Option<RunKey>,
    rows: VecDeque<Vec<Cell>>,
    /// How many more rows the next frame can show. The rest of a fast run's results get none.
    room: usize,
}

impl View {
    fn take(&mut self, event: &Event) {
        match event {
            Event::Planned(results) if self.began.is_none() => {
                (self.planned, self.began, self.room) = (*results, Some(Instant::now()), ROWS);
            }
            Event::Repeating(repeating) => {
                self.planned += repeating.results;
                if let Some((run, _)) = self.runs.get_mut(&repeating.key) {
                    run.add_repeats(repeating.repeat, repeating.results);
                }
            }
            Event::RunStarted(info) => {
                self.runs.entry(info.key()).or_insert_with(|| ((**info).clone(), Running::default()));
            }
            Event::Result(key, result) => {
                let Some((info, running)) = self.runs.get_mut(key) else { return };
                running.add(result, &self.history);
                result.traces.iter().for_each(|trace| self.usage.add(trace));
                (self.done, self.latest) = (self.done + 1, Some(*key));
                if let Some(room) = self.room.checked_sub(1) {
                    self.room = room;
                    self.rows.truncate(ROWS - 1);
                    self.rows.push_front(row(info, result));
                }
            }
            _ => {}
        }
    }

    fn elapsed(&self) -> Duration {
        self.began.map(|began| began.elapsed()).unwrap_or_default()
    }

    /// The progress of the whole command, then the figures of the run that is under way.
    fn headlines(&self, bar_width: usize, width: usize) -> Vec<Line> {
        let mut progress = report::progress(self.done, self.planned, self.elapsed(), bar_width);
        progress.extend(
            (self.usage.calls > 0).then(|| (Tone::Dim, format!(" · {}", report::spend(&self.usage)))),
        );
        let repeated =
            self.latest.and_then(|key| self.runs.get(&key)).filter(|(run, _)| run.added_repeats > 0);
        progress.extend(repeated.map(|(run, _)| (Tone::Warning, format!(" · {}", repeats_text(run)))));
        let figures = self.latest.and_then(|key| self.runs.get(&key)).map(|(info, running)| {
            running.lines(vec![(Tone::Strong, info.title()), (Tone::Plain, ": ".into())], None, width)
        });
        [progress].into_iter().chain(figures.into_iter().flatten()).collect()
    }

    fn lines(&mut self, width: usize, height: usize) -> Vec<Line> {
        let mut headlines = self.headlines(width / 5, width);
        headlines.truncate(height);
        self.room = ROWS;
        let mut table = Table::new(["status", "case", "output", "latency", "cost"]);
        table.rows.extend(self.rows.iter().take(height - headlines.len()).rev().cloned());
        let rows = Screen::lines(width, |screen| table.trimmed().draw(screen, 2));
        headlines.into_iter().chain(rows.into_iter().skip(1)).collect()
    }
}

fn repeats_text(run: &RunInfo) -> String {
    let aim = if run.for_baseline { "steady the baseline" } else { "settle a drop" };
    format!("up to repeat {}, to {aim}", run.repeat)
}

fn row(info: &RunInfo, result: &CaseResult) -> Vec<Cell> {
    let name = result_name(&result.case.id, result.repeat, info.repeat);
    vec![
        Cell::toned(result.status().as_str(), result.status()),
        clip(&name, 28).into(),
        Cell::of_output(result),
        Cell::of_latency(result),
        Cell::of_cost(result),
    ]
}

/// Shows one line of progress: in place on a terminal, and now and then in a log.
pub fn line(is_wanted: bool) -> impl FnMut(String) {
    let bar =
        (is_wanted && is_live()).then(|| ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
    bar.iter().for_each(|bar| bar.enable_steady_tick(FRAME));
    let (began, mut log_at) = (Instant::now(), LOG_TIMES[0]);
    move |text| match &bar {
        Some(bar) => bar.set_message(text),
        None if is_wanted && began.elapsed() >= log_at => {
            log_at = began.elapsed() + LOG_TIMES[1];
            crate::output::say(&text);
        }
        None => {}
    }
}

/// The observer of a run of unknown size, which counts the results.
pub fn counter(is_wanted: bool) -> impl FnMut(&Event) + Send + 'static {
    let style = ProgressStyle::with_template("{human_pos} scored  {elapsed}");
    let bar = if is_wanted { ProgressBar::no_length() } else { ProgressBar::hidden() }
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    let is_shown = !bar.is_hidden();
    move |event| {
        if is_shown && matches!(event, Event::Result(..)) {
            bar.inc(1);
        }
    }
}
