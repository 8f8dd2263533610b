//! [`Race`]: how the variants of one eval fared under `--race`.

use evalstand_core::exit::Exit;
use evalstand_core::sequential::standing;
use evalstand_core::tally::Tally;
use serde::Serialize;

use crate::store::Run;

/// How the variants of one eval fared under `--race`.
#[derive(Clone, Debug, Serialize)]
pub struct Race {
    /// The eval's name.
    pub eval: String,
    /// The variant that beat every other, if the data show one.
    pub winner: Option<String>,
    /// Otherwise the variants that the data cannot tell from the best, the highest mean first.
    pub tied: Vec<String>,
    /// The variants that were dropped on the way.
    pub dropped: Vec<String>,
    /// Every variant, the highest mean first and the dropped ones last.
    pub variants: Vec<Rival>,
    /// How many results were made.
    pub results: u64,
    /// How many were not.
    pub results_saved: u64,
}

/// One variant in a race.
#[derive(Clone, Debug, Serialize)]
pub struct Rival {
    /// Its name.
    pub variant: String,
    /// `winner`, `tied`, `beaten`, `dropped`, or `undecided` where a run was not measured.
    pub outcome: &'static str,
    /// How many cases it ran.
    pub cases: u64,
    /// The mean of its scorers over those.
    pub mean: Option<f64>,
    /// What one result cost, in dollars, with cache hits at their first price.
    pub cost_per_result_usd: Option<f64>,
    /// The median latency of its task.
    pub p50_latency_ms: Option<f64>,
}

impl Race {
    /// The races among `runs`, which have their verdicts.
    pub fn all(runs: &[(&Run, &Tally)]) -> Vec<Self> {
        let mut rivals = Vec::from_iter(runs.iter().copied().filter(|(run, _)| run.info.is_rival));
        rivals.sort_by_key(|(run, _)| &run.info.eval);
        rivals.chunk_by(|a, b| a.0.info.eval == b.0.info.eval).map(Self::of).collect()
    }

    fn of(runs: &[(&Run, &Tally)]) -> Self {
        let is_measured = |run: &Run| {
            run.is_complete() && run.verdict.as_ref().is_some_and(|it| it.exit_code < Exit::NotMeasured)
        };
        let is_decided = runs.len() > 1 && runs.iter().all(|(run, _)| is_measured(run));
        let (finishers, dropped): (Vec<_>, Vec<_>) = runs.iter().partition(|(run, _)| !run.info.is_dropped());
        let standings =
            standing(&Vec::from_iter(finishers.iter().map(|it: &&(&Run, &Tally)| it.1)), runs.len());
        let unbeaten = standings.iter().filter(|it| !it.is_beaten).count();
        let outcome = |is_beaten| match unbeaten {
            _ if !is_decided => "undecided",
            _ if is_beaten => "beaten",
            1 => "winner",
            _ => "tied",
        };
        let finishers = finishers.into_iter().zip(standings);
        let mut variants = Vec::from_iter(finishers.map(|(run, it)| Rival::of(*run, outcome(it.is_beaten))));
        variants.extend(dropped.into_iter().map(|run| Rival::of(*run, "dropped")));
        let order = |it: &Rival| (it.outcome == "dropped", -it.mean.unwrap_or(-1.0));
        variants.sort_by(|a, b| order(a).partial_cmp(&order(b)).unwrap_or(std::cmp::Ordering::Equal));
        let named = |outcome| {
            Vec::from_iter(variants.iter().filter(|it| it.outcome == outcome).map(|it| it.variant.clone()))
        };
        Self {
            eval: runs[0].0.info.eval.clone(),
            winner: named("winner").pop(),
            tied: named("tied"),
            dropped: named("dropped"),
            results: runs.iter().map(|(run, _)| u64::from(run.summary.overall.total)).sum(),
            results_saved: runs
                .iter()
                .flat_map(|(run, _)| &run.info.ended_early)
                .map(|it| it.results_saved)
                .sum(),
            variants,
        }
    }
}

impl Rival {
    fn of((run, tally): (&Run, &Tally), outcome: &'static str) -> Self {
        Self {
            variant: run.info.variant.clone().unwrap_or_default(),
            outcome,
            cases: tally.cases.len() as u64,
            mean: standing(&[tally], 1)[0].mean,
            cost_per_result_usd: run.cost_per_result_usd(),
            p50_latency_ms: run.summary.p50_latency_ms,
        }
    }
}
