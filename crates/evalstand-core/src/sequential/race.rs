//! [`Race`]: the bets between variants, and the [`Standing`] that they end in.

use super::CERTAIN;
use crate::compare::usable_mean;
use crate::stats::{Bet, paired_test_on_scale};
use crate::tally::{CaseTally, Tally};

/// What a variant is to a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrant {
    /// It may be dropped.
    Candidate,
    /// The baseline holds it, so only its whole run can show whether it has regressed.
    Held,
    /// The others are compared with it.
    Baseline,
}

pub(super) struct Race {
    /// `bets[a][b]` is the bet that `b` is better than `a`.
    bets: Vec<Vec<Bet>>,
    entrants: Vec<Entrant>,
    is_in: Vec<bool>,
}

/// What a variant is ranked by: the mean of its scorers. A case with an error has none.
fn merit(case: &CaseTally) -> Option<f64> {
    let means = Vec::from_iter(case.scores.iter().filter_map(|values| usable_mean(*values)));
    (case.counts.errors == 0 && !means.is_empty()).then(|| means.iter().sum::<f64>() / means.len() as f64)
}

impl Race {
    pub fn new(entrants: Vec<Entrant>) -> Self {
        let rivals = entrants.len();
        Self { bets: vec![vec![Bet::default(); rivals]; rivals], entrants, is_in: vec![true; rivals] }
    }

    /// Takes in one case of each rival, and returns those that cannot be the best any more.
    pub fn take(&mut self, cases: &[Option<&CaseTally>]) -> Vec<usize> {
        let running = Vec::from_iter((0..cases.len()).filter(|rival| self.is_in[*rival]));
        let merits = Vec::from_iter(running.iter().filter_map(|&rival| Some((rival, merit(cases[rival]?)?))));
        for (a, own) in &merits {
            merits.iter().filter(|(_, it)| it != own).for_each(|(b, it)| self.bets[*a][*b].observe(it - own));
        }
        let mut doubts = Vec::from_iter(running.into_iter().map(|rival| (rival, self.wealth_against(rival))));
        doubts.sort_by(|a, b| a.1.total_cmp(&b.1));
        // Someone must be left to meet the gate, so the least doubted of those that can stays.
        doubts.retain(|(rival, _)| self.entrants[*rival] != Entrant::Baseline);
        let beaten = doubts
            .into_iter()
            .skip(1)
            .filter(|(rival, it)| *it >= CERTAIN && self.entrants[*rival] == Entrant::Candidate);
        let dropped = Vec::from_iter(beaten.map(|(rival, _)| rival));
        dropped.iter().for_each(|rival| self.is_in[*rival] = false);
        dropped
    }

    /// The mean wealth of the bets against `rival`, which is a fair bet itself if that is the best.
    fn wealth_against(&self, rival: usize) -> f64 {
        (self.bets[rival].iter().map(Bet::wealth).sum::<f64>() - 1.0) / (self.bets.len() - 1).max(1) as f64
    }
}

/// How a variant that ran to the end has done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    /// The mean of its scorers.
    pub mean: Option<f64>,
    /// Whether the leader is significantly better.
    pub is_beaten: bool,
}

/// The standing of each of the `finishers` of a race that `rivals` began.
pub fn standing(finishers: &[&Tally], rivals: usize) -> Vec<Standing> {
    let mean = |tally: &Tally| {
        let merits = Vec::from_iter(tally.cases.values().filter_map(merit));
        (!merits.is_empty()).then(|| merits.iter().sum::<f64>() / merits.len() as f64)
    };
    let means = Vec::from_iter(finishers.iter().map(|tally| mean(tally)));
    let leader =
        (0..means.len()).max_by(|a, b| means[*a].unwrap_or(-1.0).total_cmp(&means[*b].unwrap_or(-1.0)));
    let is_beaten = |own: &Tally| {
        let best = &finishers[leader?].cases;
        let pair = |(position, case): (&usize, &CaseTally)| merit(case).zip(merit(best.get(position)?));
        let (own, best): (Vec<_>, Vec<_>) = own.cases.iter().filter_map(pair).unzip();
        let test = paired_test_on_scale(&own, &best, Some(1.0))?;
        Some(test.diff > 0.0 && test.p * CERTAIN * (rivals - 1) as f64 <= 1.0)
    };
    let of = |(tally, mean): (&&Tally, _)| Standing { mean, is_beaten: is_beaten(tally) == Some(true) };
    finishers.iter().zip(means).map(of).collect()
}
