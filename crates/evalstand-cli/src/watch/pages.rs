//! The pages of the watch screen that are only read: comparison, history, problems and help.

use std::io;
use std::path::Path;

use evalstand::internal::report::{Cell, Detail, Line, Screen, Table, Tone, wrap};
use evalstand::{Report, Run};
use evalstand_history::compared::{Compared, Side};
use evalstand_history::store::{Store, StoreError};

use super::board::Scoreboard;
use super::rows::ReportedRun;
use super::schedule::Schedule;

/// How many stored runs the history lists.
const STORED: usize = 50;

const KEYS: &[[&str; 2]] = &[
    ["↑ ↓  j k  wheel", "move; PgUp, PgDn, g and G go further"],
    ["← →", "more columns; in a case, the previous or the next case"],
    ["Enter", "open the case; in a case, open or close a node of its trace"],
    ["Tab", "in a case, the next node of its trace"],
    ["Esc", "back, or clear the search and the filter"],
    ["f", "only what needs attention: failures, errors and drops"],
    ["/", "search the cases, outputs, errors and reasons"],
    ["r", "run everything again"],
    ["c", "compare with the previous pass"],
    ["h", "history"],
    ["p", "problems, the whole verdict, and text printed outside cases"],
    ["y", "copy the case's id"],
    ["q", "quit"],
    ["", ""],
    ["▲ ▼", "better or worse than in the previous pass"],
    ["~ * +", "another output with the same scores; an edited case; a new one"],
    ["stale", "made before the latest change"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Comparison,
    History,
    Problems,
    Help,
}

impl Topic {
    pub fn of_key(letter: char) -> Option<Self> {
        Some(match letter {
            'c' => Self::Comparison,
            'h' => Self::History,
            'p' => Self::Problems,
            '?' => Self::Help,
            _ => return None,
        })
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Comparison => "Compared with the previous pass",
            Self::History => "History",
            Self::Problems => "Problems and printed text",
            Self::Help => "Keys",
        }
    }
}

type Work = Box<dyn FnOnce() -> Vec<Line> + Send>;
type Draw = Box<dyn FnOnce(&mut Screen) -> io::Result<()> + Send>;

/// Takes from the board what the page needs. The rest of the work may be slow.
pub(super) fn prepare(topic: Topic, schedule: &Schedule, width: usize) -> Work {
    let board = &schedule.board;
    let draw: Draw = match topic {
        Topic::Comparison => {
            let pairs = board.worst_first().map(|eval| {
                let runs = eval.previous.as_ref().zip(eval.run.clone());
                let runs =
                    runs.map(|(before, after)| ([before.pass, eval.pass()], [before.run.clone(), after]));
                (eval.info.title(), runs)
            });
            let pairs: Vec<_> = pairs.collect();
            Box::new(|screen| pairs.into_iter().try_for_each(|(title, runs)| compare(screen, &title, runs)))
        }
        Topic::History => {
            let (passes, db) = (board.history.clone(), board.db.clone());
            Box::new(move |screen| history(screen, passes, &db))
        }
        Topic::Problems => {
            let (report, printed) =
                (verdict(board), String::from_utf8_lossy(&board.pass.printed).into_owned());
            Box::new(move |screen| problems(screen, &report, &printed))
        }
        Topic::Help => Box::new(|screen| {
            KEYS.iter().try_for_each(|[key, use_]| {
                screen.line(&[(Tone::Strong, &format!("{key:17}")), (Tone::Plain, use_)])
            })
        }),
    };
    Box::new(move || {
        let lines = Screen::lines(width, draw);
        let parts = |line: &'_ Line| {
            wrap(&line.iter().map(|(tone, text)| (*tone, &**text)).collect::<Vec<_>>(), width)
        };
        lines.iter().flat_map(parts).collect()
    })
}

fn verdict(board: &Scoreboard) -> Report {
    let mut report = board.summary();
    report.exit_code = report.exit_code.filter(|_| board.findings.is_some());
    report
}

fn compare(screen: &mut Screen, title: &str, runs: Option<([u32; 2], [ReportedRun; 2])>) -> io::Result<()> {
    let Some((passes, runs)) = runs else {
        screen.line(&[(Tone::Strong, title), (Tone::Dim, "  needs two complete passes")])?;
        return screen.gap();
    };
    let [before, after] = runs.each_ref().map(|(report, index)| (&report.runs[*index], &report.store));
    let tally = |(run, store): (&Run, &Store)| store.tally(run).map_err(io::Error::other);
    let tallies = [tally(before)?, tally(after)?];
    let sides = [Side::of_run(before.0, &tallies[0], before.1), Side::of_run(after.0, &tallies[1], after.1)];
    let mut compared = Compared::new(&sides[0], &sides[1], &after.0.info.gate.comparison_options());
    [compared.against.before_run, compared.after_run] = passes.map(|pass| format!("pass {pass}"));
    let mut report = Report::new(Store::empty());
    report.comparisons.push(compared);
    report.runs.push(after.0.clone());
    report.draw(screen, Detail::Comparisons)
}

fn history(screen: &mut Screen, passes: Vec<(u32, Run)>, db: &Path) -> io::Result<()> {
    let (numbers, runs): (Vec<u32>, Vec<Run>) = passes.into_iter().rev().unzip();
    let mut table = Table::of_runs(&runs).without(&["started", "commit"]);
    if let Some(title) = table.header.first_mut() {
        *title = "pass".into();
    }
    table
        .rows
        .iter_mut()
        .zip(numbers)
        .for_each(|(row, pass)| row[0] = Cell::toned(pass.to_string(), Tone::Strong));
    table.draw(screen, 0)?;
    screen.gap()?;
    let stored: Result<_, StoreError> = Store::read(db).and_then(|store| {
        let mut runs = store.runs(None, STORED)?;
        Run::add_standings(&mut runs, &store).map(|()| runs)
    });
    match &stored.map_err(io::Error::other)?[..] {
        [] => {
            screen.line(&[(Tone::Dim, "No run is stored. `evalstand run` and `watch --store` keep theirs.")])
        }
        runs if screen.width < Screen::DEFAULT_WIDTH => {
            Table::of_runs(runs).without(&["commit", "metadata"]).draw(screen, 0)
        }
        runs => Table::of_runs(runs).draw(screen, 0),
    }
}

fn problems(screen: &mut Screen, report: &Report, printed: &str) -> io::Result<()> {
    report.draw_ending(screen)?;
    if !printed.is_empty() {
        screen.gap()?;
        screen.line(&[(Tone::Strong, "printed outside any case")])?;
    }
    printed.lines().try_for_each(|line| screen.line(&[(Tone::Plain, "  "), (Tone::Plain, line)]))
}
