//! [`CrashRecovery`]: what the processes of one command have done, so that another can take over from one that died.
//!
//! The cases that were in flight are the first missing ones. The next process runs those one at a time
//! and announces each call, so a second death has a culprit.

mod done;
mod spending;
mod supervision;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use evalstand_core::event::{Event, Problem, Repeating, RunKey, Sink, Stop};
use evalstand_core::origin::RunFingerprint;
use evalstand_core::{CaseResult, Status, Unit};
use evalstand_project as project;
use evalstand_project::FilesUsed;
use evalstand_project::language::is_typescript;
use evalstand_project::settings::Settings;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use self::done::Done;
use self::spending::Spending;
pub(crate) use self::supervision::Supervision;
use crate::timeout::timed_out;

/// After this many processes in a row have made no result of their own, the fault is not in the cases.
const MOST_WITHOUT_RESULT: u32 = 20;

/// Passes events on, and remembers what a new process would have to know.
pub struct CrashRecovery {
    sink: Arc<dyn Sink>,
    settings: Settings,
    state: Mutex<State>,
}

/// How a process ended before its work did.
pub enum Ending {
    /// It died, in this way.
    Died(String),
    /// The Node process that it had started died, in this way.
    HostDied(String),
    /// It said that a task or a scorer had blocked it.
    Stalled,
}

/// What the next process is to do.
pub struct Restart {
    /// The command's settings, less the failures that it has had.
    pub settings: Settings,
    /// An eval file that must not be imported again.
    pub without: Option<PathBuf>,
    /// What is done.
    pub recovery: Recovery,
}

/// What earlier processes of the command have done.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recovery {
    pub(crate) runs: Vec<Progress>,
    /// What they have used of the budget.
    pub(crate) spent_usd: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub key: RunKey,
    pub fingerprint: Option<RunFingerprint>,
    pub repeat: u32,
    pub done: Done,
    /// What is paid for, but has no result yet.
    pub held: Vec<CaseResult>,
    /// The scores so far, where a referee watches them.
    pub scored: Vec<CaseResult>,
    /// How many results it still lacks, once a referee has ended it.
    pub owed: Option<usize>,
    /// How many were planned and are not in.
    pub missing: u64,
}

#[derive(Default)]
struct State {
    runs: Vec<Progress>,
    problems: Vec<Problem>,
    files: FilesUsed,
    importing: Option<PathBuf>,
    /// Whether the run that the present process began last is of a TypeScript eval.
    is_in_node: bool,
    /// Whether the present process has got as far as running cases, and whether any has.
    is_running: bool,
    has_run: bool,
    is_stopped: bool,
    /// Whether there is a referee, which waits for every score.
    keeps_scores: bool,
    /// The one call that is under way, with the result that it gets if the process ends in it.
    alone: Option<(RunKey, CaseResult)>,
    /// The deaths that no case has been blamed for, each with the name of the program that died.
    unexplained: Vec<(&'static str, String)>,
    without_result: u32,
    failures: u32,
    /// Kept only under a budget.
    spending: Option<Spending>,
}

impl Sink for CrashRecovery {
    fn send(&self, event: Event) -> bool {
        let event = self.state.lock().note(event);
        event.is_none_or(|event| self.sink.send(event))
    }

    fn ask_for_repeats(&self) -> Vec<Repeating> {
        self.sink.ask_for_repeats()
    }
}

impl CrashRecovery {
    /// For the command with `settings`, whose events go on to `sink`.
    pub fn new(settings: Settings, sink: Arc<dyn Sink>) -> Self {
        let spending = settings.budget.map(|_| Spending::default());
        let state = State {
            keeps_scores: settings.early_flag().is_some() || settings.race,
            spending,
            ..State::default()
        };
        Self { sink, settings, state: Mutex::new(state) }
    }

    /// Reports what `ending` is known to have come from, and says how to go on, if that has a point.
    pub fn restart(&self, ending: &Ending) -> Option<Restart> {
        let mut state = self.state.lock();
        let (without, alone) = (state.importing.take(), state.alone.take());
        let was_running = std::mem::take(&mut state.is_running);
        let spent_usd = state.spending.as_mut().map_or(0.0, Spending::write_off);
        let (without_result, is_stopped) = (state.without_result + 1, state.is_stopped);
        let is_in_node = std::mem::take(&mut state.is_in_node) || matches!(ending, Ending::HostDied(_));
        let (program, rule) = match is_in_node {
            true => ("Node", "A task must not hold up the event loop."),
            false => ("Python", "An `async def` task must not make blocking calls."),
        };
        let fate = match ending {
            Ending::Died(how) | Ending::HostDied(how) => format!("killed the {program} process ({how})"),
            Ending::Stalled => {
                format!(
                    "{}, and blocked all other {program} code",
                    timed_out(self.settings.timeout.unwrap_or_default())
                )
            }
        };
        match ending {
            // The suspects come first in each new process, so the culprit accounts for the death before.
            _ if alone.is_some() => drop(state.unexplained.pop()),
            Ending::Died(how) | Ending::HostDied(how) if was_running => {
                state.unexplained.push((program, how.clone()))
            }
            _ => {}
        }
        drop(state);
        if let Some(file) = &without {
            self.send(Event::Problem(Problem::new(project::shown(file), format!("importing it {fate}"))));
        } else if !was_running {
            self.send(Event::Problem(Problem::new(
                program.to_lowercase(),
                format!("loading the cases {fate}"),
            )));
            return None;
        } else if let Some((key, mut result)) = alone {
            let scores = result.scores.iter_mut().flat_map(|score| &mut score.error);
            for culprit in result.error.iter_mut().map(|failure| &mut failure.message).chain(scores) {
                *culprit = format!("{culprit} {fate}");
            }
            self.send(Event::Result(key, result));
        } else if matches!(ending, Ending::Stalled) {
            self.send(Event::Note(format!(
                "{program} was blocked when a deadline passed, so the cases in flight were run again, one at a \
                 time. {rule}"
            )));
        }
        let mut settings = self.settings.clone();
        let (recovery, failures) = {
            let mut state = self.state.lock();
            state.without_result = if was_running { without_result } else { state.without_result };
            (Recovery { runs: state.runs.clone(), spent_usd }, state.failures)
        };
        settings.max_failures = settings.max_failures.map(|most| most.saturating_sub(failures));
        let changed = self.state.lock().files.changed(&settings.root).map(String::from);
        if settings.max_failures == Some(0) {
            self.send(Event::Stopped(Stop::FirstFailure));
        } else if without_result > MOST_WITHOUT_RESULT {
            let reason =
                format!("gave up after {without_result} {program} processes in a row made no result");
            self.send(Event::Stopped(Stop::Halted(reason)));
        } else if let Some(file) = changed {
            self.send(Event::Stopped(Stop::Halted(format!(
                "no new process can go on, since {file} has changed"
            ))));
        } else if !is_stopped {
            return Some(Restart { settings, without, recovery });
        }
        None
    }

    /// Reports the deaths that no case was blamed for. Every result may be in, but the code is not sound.
    pub fn close(&self) {
        let deaths = std::mem::take(&mut self.state.lock().unexplained);
        for (program, how) in deaths {
            self.send(Event::Problem(Problem::new(
                program.to_lowercase(),
                format!(
                    "the process that ran the evals died ({how}), and no case did that when run alone; \
                 look for a lack of memory, or for code that is not safe on several threads"
                ),
            )));
        }
    }
}

impl State {
    /// Returns the event to pass on, unless an earlier process has said the same.
    fn note(&mut self, event: Event) -> Option<Event> {
        if let Event::RunStarted(info) = &event {
            self.is_in_node = is_typescript(info.file.as_ref());
        }
        match &event {
            Event::Result(key, result) => {
                (self.alone, self.without_result) = (None, 0);
                self.failures += u32::from(result.status() <= Status::Failed);
                self.spending.iter_mut().for_each(|spending| spending.settle(*key, result));
                let (keeps_scores, run, unit) = (self.keeps_scores, self.run(*key)?, Unit::of(result));
                run.done.add(unit);
                run.missing = run.missing.saturating_sub(1);
                run.owed = run.owed.map(|owed| owed.saturating_sub(1));
                run.held.retain(|held| Unit::of(held) != unit);
                if keeps_scores {
                    run.scored.push(CaseResult {
                        traces: Vec::new(),
                        output: Default::default(),
                        ..result.clone()
                    });
                }
            }
            Event::Output(key, result) => {
                let unit = Unit::of(result);
                self.spending.iter_mut().for_each(|spending| spending.note(*key, result));
                if let Some((_, alone)) =
                    self.alone.as_mut().filter(|(of, it)| of == key && Unit::of(it) == unit)
                {
                    alone.traces.clone_from(&result.traces);
                }
                let run = self.run(*key)?;
                run.held.retain(|held| Unit::of(held) != unit);
                run.held.push(result.clone());
            }
            Event::Spent(usd) => {
                self.spending.iter_mut().for_each(|it| it.counted_usd = it.counted_usd.max(*usd));
                return None;
            }
            // A resumed invocation has the flag of its first command.
            Event::Invoked(invocation) => {
                self.keeps_scores |= invocation.stop_early || invocation.quick || invocation.race
            }
            Event::Alone(key, result) => self.alone = Some((*key, result.clone())),
            Event::FileUsed(path, hash) if !self.files.add(path, *hash) => return None,
            Event::Importing(file) => self.importing.clone_from(file),
            Event::RunStarted(info) if self.run(info.key()).is_some() => return None,
            Event::RunStarted(info) => self.runs.push(Progress {
                key: info.key(),
                fingerprint: info.fingerprint.clone(),
                repeat: info.repeat,
                done: Done::default(),
                held: Vec::new(),
                scored: Vec::new(),
                owed: None,
                missing: info.planned,
            }),
            Event::Repeating(repeating) => self.run(repeating.key)?.repeat = repeating.repeat,
            Event::StoppedEarly(key, _) => self.run(*key)?.owed = Some(0),
            Event::EndedEarly(key, end, _) => {
                // A new process finds the same ending again.
                let run = self.run(*key).filter(|run| run.owed.is_none())?;
                run.owed = Some(run.missing.saturating_sub(end.results_saved) as usize);
            }
            Event::Planned(_) => {
                self.is_running = true;
                return (!std::mem::replace(&mut self.has_run, true)).then_some(event);
            }
            Event::Problem(problem) if self.problems.contains(problem) => return None,
            Event::Problem(problem) => self.problems.push(problem.clone()),
            // A refusal would say that nothing has run.
            Event::Refused(reason) if self.has_run => {
                return Some(Event::Stopped(Stop::Halted(reason.clone())));
            }
            Event::Stopped(_) => self.is_stopped = true,
            _ => {}
        }
        Some(event)
    }

    fn run(&mut self, key: RunKey) -> Option<&mut Progress> {
        self.runs.iter_mut().rfind(|run| run.key == key)
    }
}

impl Recovery {
    /// Whether any run had begun, and so may have had cases in flight.
    pub(crate) fn has_suspects(&self) -> bool {
        !self.runs.is_empty()
    }

    /// Whether one of those processes made `unit` of the run `key`.
    pub fn has_made(&self, key: RunKey, unit: Unit) -> bool {
        self.runs.iter().any(|run| run.key == key && run.done.has(unit))
    }
}
