//! [`Referee`]: watches runs as their results land, and says which may end early.
//!
//! Cases may finish in any order, but count only in the order drawn, because how soon a case finishes can
//! depend on its outcome.

mod against;
mod draws;
mod race;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use self::against::Against;
pub use self::against::why_no_early_pass;
pub use self::draws::Draws;
use self::race::Race;
pub use self::race::{Entrant, Standing, standing};
use crate::CaseResult;
use crate::event::{EarlyEnd, Event, Reason, RunInfo, RunKey};
use crate::tally::Tally;

/// The wealth at which a bet is won. A false claim gets there at most 2.5% of the time.
const CERTAIN: f64 = 40.0;
/// How many times the concurrency a run may get ahead of its oldest open case.
const LOOKAHEAD: usize = 4;

/// Watches one run against its baseline, or the rivals of a race.
pub struct Referee {
    test: Test,
    /// The positions of the cases, in the order drawn, each with its number of results.
    order: Vec<(usize, u32)>,
    ranks: HashMap<usize, usize>,
    runs: Vec<Watched>,
    /// How many cases the test has seen.
    settled: usize,
}

enum Test {
    /// The baseline is the run with this key, which comes first.
    Awaiting(RunKey, Box<(Tally, Terms)>),
    Against(Box<Against>),
    Race(Race),
    Off,
}

/// What a run is watched for.
pub struct Terms {
    /// The run, with every rule that it is held to.
    pub run: RunInfo,
    /// Its cases, which have no results yet.
    pub cases: Tally,
    /// Their order.
    pub draws: Draws,
    /// Whether a certain pass ends it too, and not only a certain regression.
    pub may_pass: bool,
}

struct Watched {
    key: RunKey,
    tally: Tally,
    /// By rank, how many results each case still lacks.
    missing: Vec<u32>,
    /// How many cases, from the first, have been begun.
    begun: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Going,
    /// A pass is certain, unless a case in flight says otherwise.
    Pausing,
    /// It only finishes the cases that it has begun.
    Ended,
    Stopped,
}

/// Whether a result may be begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Yes.
    Now,
    /// Not before another result has landed.
    Later,
    /// Neither it, nor any after it.
    Never,
}

impl Referee {
    /// Watches a run against `baseline`. `results` gives the number of results of the case at a position.
    pub fn against(baseline: &Tally, terms: Terms, results: impl Fn(usize) -> u32) -> Self {
        let mut referee = Self::new(&terms.draws, &[terms.run.key()], results);
        referee.runs[0].tally.definitions.clone_from(&terms.run.scorer_definitions);
        Self { test: Test::Against(Box::new(Against::new(baseline.clone(), terms))), ..referee }
    }

    /// The same, against the run `baseline`, all of whose results are observed first.
    pub fn awaiting(baseline: RunKey, terms: Terms, results: impl Fn(usize) -> u32) -> Self {
        let referee = Self::new(&terms.draws, &[terms.run.key()], results);
        Self { test: Test::Awaiting(baseline, Box::new((Tally::default(), terms))), ..referee }
    }

    /// Watches `rivals` against each other.
    pub fn race(rivals: &[(RunKey, Entrant)], draws: &Draws, results: impl Fn(usize) -> u32) -> Self {
        let (keys, entrants): (Vec<_>, Vec<_>) = rivals.iter().copied().unzip();
        Self { test: Test::Race(Race::new(entrants)), ..Self::new(draws, &keys, results) }
    }

    fn new(draws: &Draws, keys: &[RunKey], results: impl Fn(usize) -> u32) -> Self {
        let order = Vec::from_iter(draws.positions().map(|position| (position, results(position))));
        let watched = |key: &RunKey| Watched {
            key: *key,
            tally: Tally::default(),
            missing: order.iter().map(|(_, results)| *results).collect(),
            begun: 0,
            state: State::Going,
        };
        let runs = keys.iter().map(watched).collect();
        Self { test: Test::Off, ranks: draws.positions().zip(0..).collect(), order, runs, settled: 0 }
    }

    /// Where the case at `position` comes in the order.
    pub fn rank(&self, position: usize) -> usize {
        self.ranks.get(&position).copied().unwrap_or_default()
    }

    /// Whether the run `key` has been ended or stopped.
    pub fn has_ended(&self, key: RunKey) -> bool {
        self.runs.iter().any(|run| run.key == key && matches!(run.state, State::Ended | State::Stopped))
    }

    /// Whether it has nothing more to decide.
    pub fn is_over(&self) -> bool {
        self.settled == self.order.len() || matches!(self.test, Test::Off)
    }

    /// Whether the run `key` may begin a result of the case at `position`, where `slots` results are made at
    /// once. While the engine `is_idle`, the result that the test waits for will never come.
    pub fn admit(&mut self, key: RunKey, position: usize, slots: usize, is_idle: bool) -> Admission {
        let (rank, going) = (self.rank(position), self.runs.iter().filter(|it| it.is_going()).count());
        let Some(run) = self.runs.iter_mut().find(|run| run.key == key) else { return Admission::Now };
        let width = going.max(1) * self.order[rank].1.max(1) as usize;
        let horizon = self.settled + LOOKAHEAD * slots.div_ceil(width);
        match run.state {
            _ if matches!(self.test, Test::Off) => return Admission::Now,
            State::Stopped => return Admission::Never,
            _ if rank < run.begun => return Admission::Now,
            State::Ended => return Admission::Never,
            State::Pausing if !is_idle => return Admission::Later,
            State::Going if !is_idle && rank >= horizon => return Admission::Later,
            State::Pausing | State::Going => {}
        }
        (run.begun, run.state) = (rank + 1, State::Going);
        Admission::Now
    }

    /// Takes in a result of the run `key`, and returns the events of the runs that it ends.
    pub fn observe(&mut self, key: RunKey, result: &CaseResult) -> Vec<Event> {
        match std::mem::replace(&mut self.test, Test::Off) {
            Test::Off => return Vec::new(),
            Test::Awaiting(baseline, mut awaited) if baseline == key => {
                awaited.0.add(result);
                self.test = Test::Awaiting(baseline, awaited);
                return Vec::new();
            }
            Test::Awaiting(_, awaited) => {
                self.test = Test::Against(Box::new(Against::new(awaited.0, awaited.1)))
            }
            test => self.test = test,
        }
        self.note(key, result);
        let mut events = Vec::new();
        while self.is_next_case_in() {
            self.settled += 1;
            events.extend(self.settle(self.order[self.settled - 1].0));
        }
        events
    }

    /// Takes in a result that an earlier process made. Whoever goes on with a run that had stopped wants
    /// all of it. A race catches up at its next result, and drops the same variants again.
    pub fn recall(&mut self, key: RunKey, result: &CaseResult) {
        if matches!(self.test, Test::Race(_)) {
            self.note(key, result);
        } else if !self.observe(key, result).is_empty() {
            self.test = Test::Off;
            self.runs.iter_mut().for_each(|run| run.state = State::Going);
        }
    }

    fn note(&mut self, key: RunKey, result: &CaseResult) {
        let run = self.runs.iter_mut().find(|run| run.key == key && run.is_going());
        let Some((run, &rank)) = run.zip(self.ranks.get(&result.position)) else { return };
        run.tally.add(result);
        (run.missing[rank], run.begun) = (run.missing[rank].saturating_sub(1), run.begun.max(rank + 1));
    }

    fn is_next_case_in(&self) -> bool {
        let mut going = self.runs.iter().filter(|run| run.is_going()).peekable();
        going.peek().is_some() && going.all(|run| run.missing.get(self.settled) == Some(&0))
    }

    fn settle(&mut self, position: usize) -> Vec<Event> {
        let Self { test, order, runs, settled, .. } = self;
        match test {
            Test::Race(race) => {
                let cases = runs.iter().map(|run| run.tally.cases.get(&position));
                let dropped = race.take(&cases.collect::<Vec<_>>());
                dropped.into_iter().map(|rival| runs[rival].end(Reason::Dropped, order, Vec::new())).collect()
            }
            Test::Against(against) => {
                let run = &mut runs[0];
                if let Some(regression) = against.take(&run.tally) {
                    run.state = State::Stopped;
                    return vec![Event::StoppedEarly(run.key, Box::new(regression))];
                }
                let is_certain = run.begun < order.len() && against.is_pass_certain();
                run.state = if is_certain { State::Pausing } else { State::Going };
                if is_certain && run.begun == *settled {
                    if against.passes_gate(&run.tally) {
                        return vec![run.end(Reason::Passed, order, against.removed())];
                    }
                    run.state = State::Going;
                }
                Vec::new()
            }
            Test::Awaiting(..) | Test::Off => Vec::new(),
        }
    }
}

impl Watched {
    fn is_going(&self) -> bool {
        matches!(self.state, State::Going | State::Pausing)
    }

    fn end(&mut self, reason: Reason, order: &[(usize, u32)], removed_cases: Vec<String>) -> Event {
        self.state = State::Ended;
        let results =
            |cases: &[(usize, u32)]| cases.iter().map(|(_, results)| u64::from(*results)).sum::<u64>();
        let end = EarlyEnd {
            reason,
            cases: self.begun as u64,
            cases_saved: (order.len() - self.begun) as u64,
            results_saved: results(&order[self.begun..]),
        };
        Event::EndedEarly(self.key, Box::new(end), removed_cases)
    }
}
