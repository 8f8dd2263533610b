//! Lines up the cases and the scorers of two runs, and sets apart those that cannot be compared.

use super::lineup::Lineup;
use super::{Comparison, Options};
use crate::Case;
use crate::tally::{CaseTally, Moments, Tally};

/// The same case in both runs.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub before: &'a CaseTally,
    pub after: &'a CaseTally,
    pub before_position: usize,
    pub after_position: usize,
}

/// Something that both runs measured in the same way.
#[derive(Clone, Copy)]
pub(super) enum Measure<'a> {
    PassRate,
    /// A scorer, with its column in each run.
    Scorer {
        name: &'a str,
        before: usize,
        after: usize,
    },
}

impl Measure<'_> {
    /// A scorer's column in each run.
    pub fn columns(self) -> Option<(usize, usize)> {
        if let Self::Scorer { before, after, .. } = self { Some((before, after)) } else { None }
    }
}

/// The cases of two runs.
#[derive(Default)]
pub(super) struct Cases<'a> {
    /// In the later run's order.
    pub pairs: Vec<Pair<'a>>,
    /// As each was, and as it is.
    pub edited: Vec<(&'a CaseTally, &'a CaseTally)>,
    pub added: Vec<&'a CaseTally>,
    pub removed: Vec<&'a CaseTally>,
    /// The earlier run's cases that a partial run left out.
    pub unselected: Vec<&'a CaseTally>,
}

/// A case's mean, unless it has none that could be on the scale.
pub(crate) fn usable_mean(values: Moments) -> Option<f64> {
    values.mean().filter(|mean| mean.is_finite()).map(|mean| mean.clamp(0.0, 1.0))
}

impl Pair<'_> {
    pub fn values(&self, measure: Measure) -> (Moments, Moments) {
        match measure {
            Measure::PassRate => (self.before.counts.verdicts(), self.after.counts.verdicts()),
            Measure::Scorer { before, after, .. } => (self.before.values(before), self.after.values(after)),
        }
    }

    pub fn means(&self, measure: Measure) -> Option<(f64, f64)> {
        let (before, after) = self.values(measure);
        Some((usable_mean(before)?, usable_mean(after)?))
    }

    pub fn now_errors(&self) -> bool {
        self.after.counts.errors > 0 && self.before.counts.errors == 0
    }

    pub fn has_values(&self) -> bool {
        self.before.has_values() && self.after.has_values()
    }
}

/// Pairs cases by id, and lists the rest in `comparison`.
pub(super) fn pair_cases<'a>(
    before: &'a Tally,
    after: &'a Tally,
    options: &Options,
    comparison: &mut Comparison,
) -> Cases<'a> {
    let mut lineup = Lineup::of(before, after, options.is_partial);
    let edited = lineup.take_edited().into_iter().map(|pair| (pair.before, pair.after)).collect();
    let Lineup { pairs, rest, mut unpaired } = lineup;
    let added = rest.into_iter().map(|(_, case)| case).collect();
    let mut cases = Cases { pairs, edited, added, ..Cases::default() };
    if options.is_of_every_case() {
        cases.removed = unpaired.into_values().map(|(_, case)| case).collect();
    } else {
        let removed = options.removed.iter().filter_map(|id| unpaired.remove(&*Case::pairing_key(id)));
        cases.removed = removed.map(|(_, case)| case).collect();
        cases.unselected = unpaired.into_values().map(|(_, case)| case).collect();
    }
    let paired = |test: fn(&Pair) -> bool| ids(cases.pairs.iter().filter(|it| test(it)).map(|it| it.after));
    comparison.errored_before =
        paired(|pair| !pair.before.has_values() && !pair.before.counts.are_all_skipped());
    comparison.now_errors = paired(|pair| pair.now_errors());
    comparison.edited = ids(cases.edited.iter().map(|(_, now)| *now));
    comparison.added = ids(cases.added.iter().copied());
    comparison.removed = ids(cases.removed.iter().copied());
    cases
}

pub(super) fn ids<'a>(cases: impl Iterator<Item = &'a CaseTally>) -> Vec<String> {
    let mut ids: Vec<String> = cases.map(|case| case.id.clone()).collect();
    ids.sort_unstable();
    ids
}

/// Pairs scorers by name, in the order of their names, and lists the rest in `comparison`.
/// The pass rate comes last, if the same scorers decide it in both runs.
pub(super) fn pair_measures<'a>(
    before: &'a Tally,
    after: &'a Tally,
    pairs: &[Pair],
    options: &Options,
    comparison: &mut Comparison,
) -> Vec<Measure<'a>> {
    let mut measures = Vec::new();
    let mut same_rules = true;
    for (name, column) in columns_by_name(before) {
        let Some(later) = column_of(after, name) else {
            let was_due = pairs.iter().any(|pair| pair.before.values(column).n > 0);
            same_rules &= !was_due;
            // A run of only some cases may have none that this scorer applies to.
            if was_due || options.is_of_every_case() {
                comparison.gone_scorers.push(name.into());
            }
            continue;
        };
        if is_same_scorer((before, column), (after, later)) {
            measures.push(Measure::Scorer { name, before: column, after: later });
        } else {
            same_rules = false;
            comparison.changed_scorers.push(name.into());
        }
    }
    for (name, column) in columns_by_name(after) {
        if column_of(before, name).is_none() {
            same_rules &= pairs.iter().all(|pair| pair.after.values(column).n == 0);
            comparison.new_scorers.push(name.into());
        }
    }
    measures.extend(same_rules.then_some(Measure::PassRate));
    measures
}

pub(crate) fn column_of(tally: &Tally, name: &str) -> Option<usize> {
    tally.scorers.iter().position(|column| column.name == name)
}

fn columns_by_name(tally: &Tally) -> Vec<(&str, usize)> {
    let mut columns: Vec<_> = tally.scorers.iter().map(|column| column.name.as_str()).zip(0..).collect();
    columns.sort_unstable();
    columns
}

fn is_same_scorer(before: (&Tally, usize), after: (&Tally, usize)) -> bool {
    // A judge that failed checks kept from every call scored only zeros, and may never have named itself.
    let never_called = |(tally, column): (&Tally, usize)| {
        tally.scorers[column].fingerprint.is_none()
            && tally.cases.values().all(|case| case.values(column).sum == 0.0)
    };
    let (then, now) = (&before.0.scorers[before.1], &after.0.scorers[after.1]);
    !then.is_redefined_in(now)
        && (then.fingerprint == now.fingerprint || never_called(before) || never_called(after))
}
