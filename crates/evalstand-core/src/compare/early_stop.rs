//! [`EarlyStop`]: watches a run against its baseline and says when a regression is certain.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Options;
use super::options::ALPHA;
use super::pairing::{column_of, usable_mean};
use super::series::is_zeros_and_ones;
use crate::Case;
use crate::stats::Bet;
use crate::tally::{CaseTally, Moments, ScorerColumn, Tally};

/// What the sequential test had seen when it called a regression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoppedEarly {
    /// The scorer with the most evidence against it; `None` for the pass rate.
    pub scorer: Option<String>,
    /// The cases that it was compared on.
    pub cases: u64,
    /// Their mean in the baseline.
    pub before: f64,
    /// Their mean in the run. Stopping on bad news overstates the drop.
    pub after: f64,
    /// Whether every value was 0 or 1.
    pub is_rate: bool,
    /// The anytime-valid p-value against a drop no larger than the tolerance.
    pub p: f64,
}

/// A sequential test of every scorer and the pass rate, over all cases. Categories wait for the end.
#[derive(Clone, Debug)]
pub struct EarlyStop {
    options: Options,
    /// The baseline's cases, in the run's shuffled order.
    queue: Vec<Slot>,
    places: HashMap<String, usize>,
    consumed: usize,
    scorers: Vec<(ScorerColumn, Watch)>,
    pass_rate: Option<Watch>,
    stopped: Option<StoppedEarly>,
}

#[derive(Clone, Debug)]
struct Slot {
    baseline: CaseTally,
    /// The case's position in the run, once it has finished.
    finished_at: Option<usize>,
}

/// The bet on one measure, and the sums that describe it.
#[derive(Clone, Debug)]
struct Watch {
    bet: Bet,
    cases: u64,
    before: f64,
    after: f64,
    is_rate: bool,
}

impl EarlyStop {
    /// `order` is the ids of the cases that will run, shuffled without regard to their scores.
    /// Under options that are not valid it never stops.
    pub fn new(baseline: &Tally, options: &Options, order: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut by_id: HashMap<_, &CaseTally> = HashMap::new();
        if options.validate().is_ok() {
            by_id.extend(baseline.cases.values().map(|case| (Case::pairing_key(&case.id), case)));
        }
        let queue: Vec<Slot> = order
            .into_iter()
            .filter_map(|id| {
                let case = *by_id.get(&*Case::pairing_key(id.as_ref()))?;
                Some(Slot {
                    baseline: CaseTally { id: id.as_ref().into(), ..case.clone() },
                    finished_at: None,
                })
            })
            .collect();
        let watch =
            Watch { bet: Bet::new(options.tolerance), cases: 0, before: 0.0, after: 0.0, is_rate: true };
        let has_verdicts = queue.iter().any(|slot| slot.baseline.counts.verdicts().n > 0);
        Self {
            options: options.clone(),
            places: queue.iter().map(|slot| slot.baseline.id.clone()).zip(0..).collect(),
            queue,
            consumed: 0,
            scorers: baseline.scorers.iter().map(|column| (column.clone(), watch.clone())).collect(),
            pass_rate: has_verdicts.then_some(watch),
            stopped: None,
        }
    }

    /// Takes note that every repeat of the case at `position` is in `run`, and returns the finding once
    /// a regression is certain. Cases may finish in any order, but count only in the shuffled one,
    /// because how soon a case finishes can depend on its outcome.
    pub fn case_finished(&mut self, run: &Tally, position: usize) -> Option<&StoppedEarly> {
        if let Some(&place) = run.cases.get(&position).and_then(|case| self.places.get(&case.id)) {
            self.queue[place].finished_at = Some(position);
        }
        while self.stopped.is_none() {
            let Some(slot) = self.queue.get(self.consumed) else { break };
            let Some(case) = slot.finished_at.and_then(|position| run.cases.get(&position)) else { break };
            self.consumed += 1;
            if case.fingerprint != slot.baseline.fingerprint {
                continue;
            }
            for (column, (scorer, watch)) in self.scorers.iter_mut().enumerate() {
                if let Some(later) = column_of(run, &scorer.name) {
                    watch.observe(slot.baseline.values(column), case.values(later));
                }
            }
            if let Some(watch) = &mut self.pass_rate {
                watch.observe(slot.baseline.counts.verdicts(), case.counts.verdicts());
            }
            self.stopped = self.decide(run);
        }
        self.stopped()
    }

    /// The finding, to put in [`Options::stopped_early`].
    pub fn stopped(&self) -> Option<&StoppedEarly> {
        self.stopped.as_ref()
    }

    /// Averages the bets, so that measures which move together cost no more evidence than one.
    fn decide(&self, run: &Tally) -> Option<StoppedEarly> {
        let is_unchanged = |scorer: &ScorerColumn| {
            run.scorers.iter().any(|now| now.name == scorer.name && now.fingerprint == scorer.fingerprint)
        };
        let unchanged = self.scorers.iter().filter(|(scorer, _)| is_unchanged(scorer));
        let same_rules =
            run.scorers.len() == self.scorers.len() && unchanged.clone().count() == self.scorers.len();
        let pass_rate = self.pass_rate.iter().filter(|_| same_rules).map(|watch| (None, watch));
        let watches = pass_rate.chain(unchanged.map(|(scorer, watch)| (Some(&scorer.name), watch)));

        let bets = (self.scorers.len() + usize::from(self.pass_rate.is_some())).max(1);
        let wealth = watches.clone().map(|(_, watch)| watch.bet.wealth()).sum::<f64>() / bets as f64;
        if wealth * ALPHA / 2.0 < 1.0 {
            return None;
        }
        let (scorer, watch) = watches.max_by(|(_, a), (_, b)| a.bet.wealth().total_cmp(&b.bet.wealth()))?;
        let (before, after) = (watch.before / watch.cases as f64, watch.after / watch.cases as f64);
        self.options.is_beyond_tolerance(after - before).then(|| StoppedEarly {
            scorer: scorer.cloned(),
            cases: watch.cases,
            before,
            after,
            is_rate: watch.is_rate,
            p: 1.0 / wealth,
        })
    }
}

impl Watch {
    fn observe(&mut self, earlier: Moments, later: Moments) {
        let (Some(before), Some(after)) = (usable_mean(earlier), usable_mean(later)) else { return };
        self.bet.observe(after - before);
        self.cases += 1;
        self.before += before;
        self.after += after;
        self.is_rate &= is_zeros_and_ones(earlier) && is_zeros_and_ones(later);
    }
}
