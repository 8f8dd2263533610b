//! How many results a case a run needs next: to settle a doubtful drop, or to be a steady baseline.

use super::noise::{FEWEST_REPEATS, Spread};
use super::{Comparison, Verdict};
use crate::tally::{CaseTally, Moments, Tally};

/// The repeats with which to compare again, if `comparison` has a drop in doubt and none that is certain.
/// The run has `repeats` now, and may have `most`.
pub fn repeats_to_settle(comparison: &Comparison, repeats: u32, most: u32) -> Option<u32> {
    let differences = || comparison.findings().map(|finding| finding.difference);
    let is_open = comparison.not_measured.is_empty()
        && differences().any(|it| it.in_doubt)
        && !differences().any(|it| it.verdict == Verdict::Regression && !it.in_doubt);
    (is_open && repeats < most).then(|| (repeats + 1).max(FEWEST_REPEATS).min(most))
}

/// One repeat more, if any mean or metric of `run` is not steady yet.
pub fn repeats_to_steady(run: &Tally, repeats: u32, most: u32) -> Option<u32> {
    let is_steady = |values: &dyn Fn(&CaseTally) -> Moments| {
        let mut spread = Spread::default();
        run.cases.values().for_each(|case| spread.add(values(case)));
        spread.repeats == 0 || spread.is_steady()
    };
    let are_steady = is_steady(&|case| case.counts.verdicts())
        && (0..run.scorers.len()).all(|column| is_steady(&|case| case.values(column)))
        && super::metrics::are_steady(run);
    (!are_steady && repeats < most).then_some(repeats + 1)
}
