//! [`Against`]: the bets on one run against its baseline, which say when a regression or a pass is certain.

use foldhash::{HashMap, HashSet};

use super::draws::Drawn;
use super::{CERTAIN, Terms};
use crate::compare::{
    ALPHA, COLLAPSE, MARGIN, Options, StoppedEarly, Verdict, column_of, compare, is_zeros_and_ones, partners,
    usable_mean,
};
use crate::event::RunInfo;
use crate::stats::{Bet, Lot, Urn};
use crate::summary::Summary;
use crate::tally::{CaseTally, Moments, ScorerColumn, Tally};

/// Why only a regression can end `run` early, if it has a rule that no part of its cases can vouch for.
pub fn why_no_early_pass(run: &RunInfo) -> Option<&'static str> {
    let reasons = [
        (run.gate.require_improvement, "its gate requires an improvement"),
        (!run.metric_names.is_empty(), "its metrics are of a whole run"),
        (run.gate.max_cost.or(run.gate.max_p95_latency).is_some(), "its ceilings are on a whole run"),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

pub(super) struct Against {
    baseline: Tally,
    terms: Terms,
    options: Options,
    /// The baseline's position of each unedited case.
    partners: HashMap<usize, usize>,
    /// One for each scorer of the baseline, and one for the pass rate.
    watches: Vec<Watch>,
    /// What must all be certain for a pass, by the category that each is about.
    claims: HashMap<Option<String>, Vec<Claim>>,
    /// How many of the claims are still open, and which categories have had no case.
    open_claims: usize,
    unseen: HashSet<String>,
    taken: usize,
    /// The gate is not asked again before this many cases, since that takes a whole comparison.
    next_look: usize,
}

/// A scorer's column in the baseline, or the pass rate.
type Measure = Option<usize>;

/// The bets that one measure fell, and the sums that describe it.
#[derive(Default)]
struct Watch {
    measure: Measure,
    /// That the whole run would show a drop beyond the tolerance.
    beyond_tolerance: Urn,
    /// That the drop is no chance, which the whole run would have to show too.
    real: Bet,
    cases: u64,
    before: f64,
    after: f64,
    is_graded: bool,
}

/// That a mean of the whole run would reach its bar.
struct Claim {
    measure: Measure,
    bar: Bar,
    urn: Urn,
    is_certain: bool,
}

#[derive(Clone, Copy)]
enum Bar {
    /// This far below the baseline.
    Below(f64),
    Minimum(f64),
}

impl Bar {
    fn lot(self, earlier: Option<f64>) -> Option<Lot> {
        let bar = match self {
            Self::Below(drop) => earlier? - drop,
            Self::Minimum(minimum) => minimum,
        };
        Some(Lot { bar, earlier })
    }
}

fn values(case: &CaseTally, measure: Measure) -> Moments {
    measure.map_or_else(|| case.counts.verdicts(), |column| case.values(column))
}

fn mean(case: Option<&CaseTally>, measure: Measure) -> Option<f64> {
    usable_mean(values(case?, measure))
}

impl Against {
    /// Under options that are not valid it never decides.
    pub fn new(baseline: Tally, mut terms: Terms) -> Self {
        let options = terms.run.gate.comparison_options();
        let partners = partners(&baseline, &terms.cases, terms.run.partial);
        if !terms.run.partial {
            let kept: HashSet<usize> = partners.values().map(|it| it.position).collect();
            let gone = baseline.cases.iter().filter(|(position, _)| !kept.contains(position));
            terms.run.removed_cases = gone.map(|(_, case)| case.id.clone()).collect();
        }
        let has_verdicts = baseline.cases.values().any(|case| case.counts.verdicts().n > 0);
        let measures = has_verdicts.then_some(None).into_iter().chain((0..baseline.scorers.len()).map(Some));
        let watches = measures.filter(|_| options.validate().is_ok());
        let watches = Vec::from_iter(watches.map(|measure| Watch { measure, ..Watch::default() }));
        // The order did not allow for the errors of a baseline that ran after it was drawn.
        let is_unvouched = |(position, drawn): &(usize, Drawn)| {
            *drawn != Drawn::Chosen
                && partners.get(position).is_none_or(|it| baseline.cases[&it.position].counts.errors > 0)
        };
        terms.may_pass &= !terms.draws.0.iter().any(is_unvouched);
        terms.may_pass &=
            !watches.is_empty() && baseline.labels.is_none() && why_no_early_pass(&terms.run).is_none();
        let unedited = partners.into_iter().filter(|(_, it)| !it.was_edited);
        let mut against = Self {
            partners: unedited.map(|(position, it)| (position, it.position)).collect(),
            unseen: terms.cases.cases.values().filter_map(|case| case.category.clone()).collect(),
            baseline,
            terms,
            options,
            watches,
            claims: HashMap::default(),
            open_claims: 0,
            taken: 0,
            next_look: 0,
        };
        against.state_claims();
        against.fill_urns();
        against
    }

    fn tolerated(&self) -> Bar {
        Bar::Below(self.options.tolerance + MARGIN)
    }

    fn state_claims(&mut self) {
        let categories = self.unseen.iter().cloned().map(Some);
        for category in [None].into_iter().chain(categories).filter(|_| self.terms.may_pass) {
            let (gate, mut claims) = (&self.terms.run.gate, Vec::new());
            for &Watch { measure, .. } in &self.watches {
                let minimum = match (&category, measure.map(|column| &self.baseline.scorers[column])) {
                    (None, None) => gate.pass_rate,
                    (None, Some(scorer)) => gate.minimum_of(&scorer.name, scorer.namesake_of.as_deref()),
                    (Some(_), None) => None,
                    (Some(name), Some(_)) => gate.minimum_in(name),
                };
                let collapse = Bar::Below(COLLAPSE.1.max(self.options.tolerance) - 2.0 * MARGIN);
                let drop = if category.is_none() { self.tolerated() } else { collapse };
                let bars = [drop].into_iter().chain(minimum.map(Bar::Minimum));
                claims.extend(bars.map(|bar| Claim { measure, bar, urn: Urn::default(), is_certain: false }));
            }
            self.open_claims += claims.len();
            self.claims.insert(category, claims);
        }
    }

    fn fill_urns(&mut self) {
        let tolerated = self.tolerated();
        for (position, case) in &self.terms.cases.cases {
            let was = self.partners.get(position).map(|position| &self.baseline.cases[position]);
            for watch in &mut self.watches {
                tolerated
                    .lot(mean(was, watch.measure))
                    .into_iter()
                    .for_each(|it| watch.beyond_tolerance.add(it));
            }
            for group in groups_of(case) {
                for claim in self.claims.get_mut(group).into_iter().flatten() {
                    claim.bar.lot(mean(was, claim.measure)).into_iter().for_each(|lot| claim.urn.add(lot));
                }
            }
        }
    }

    /// Takes in the next case of the order, which `run` has finished. Returns the finding once a regression
    /// is certain.
    pub fn take(&mut self, run: &Tally) -> Option<StoppedEarly> {
        let (position, drawn) = self.terms.draws.0[self.taken];
        self.taken += 1;
        let (case, tolerated) = (run.cases.get(&position)?, self.tolerated());
        let was = self.partners.get(&position).map(|position| &self.baseline.cases[position]);
        let values_now = |measure: Measure| match measure {
            None => case.counts.verdicts(),
            Some(column) => column_of(run, &self.baseline.scorers[column].name)
                .map_or_else(Moments::default, |column| case.values(column)),
        };
        // What was not measured here may hide anything in the cases that have not run.
        self.terms.may_pass &= case.counts.errors == 0;
        for watch in &mut self.watches {
            let Some(was) = was else { break };
            let (earlier, later) = (values(was, watch.measure), values_now(watch.measure));
            let Some(lot) = tolerated.lot(usable_mean(earlier)) else { continue };
            watch.beyond_tolerance.take(lot, usable_mean(later), drawn == Drawn::AtRandom);
            self.terms.may_pass &= watch.observe(earlier, later);
        }
        for group in groups_of(&self.terms.cases.cases[&position]) {
            let is_random = drawn == Drawn::AtRandom || drawn == Drawn::InCategory && group.is_some();
            for claim in self.claims.get_mut(group).into_iter().flatten().filter(|it| !it.is_certain) {
                if let Some(lot) = claim.bar.lot(mean(was, claim.measure)) {
                    claim.urn.take(lot, usable_mean(values_now(claim.measure)), is_random);
                }
                claim.is_certain = claim.urn.wealth_on_enough() >= CERTAIN;
                self.open_claims -= usize::from(claim.is_certain);
            }
            group.iter().for_each(|name| _ = self.unseen.remove(name));
        }
        self.regression(run)
    }

    /// Averages the bets, so that measures which move together cost no more evidence than one.
    fn regression(&self, run: &Tally) -> Option<StoppedEarly> {
        let scorers = &self.baseline.scorers;
        let is_unchanged = |scorer: &ScorerColumn| {
            run.scorers.iter().any(|now| {
                now.name == scorer.name
                    && now.fingerprint == scorer.fingerprint
                    && !scorer.is_redefined_in(now)
            })
        };
        let same_rules = run.scorers.len() == scorers.len() && scorers.iter().all(is_unchanged);
        let is_comparable =
            |it: &&Watch| it.measure.map_or(same_rules, |column| is_unchanged(&scorers[column]));
        let watches = self.watches.iter().filter(is_comparable);
        let wealth = watches.clone().map(Watch::wealth).sum::<f64>() / self.watches.len().max(1) as f64;
        let watch = watches.max_by(|a, b| a.wealth().total_cmp(&b.wealth())).filter(|_| wealth >= CERTAIN)?;
        let (before, after) = (watch.before / watch.cases as f64, watch.after / watch.cases as f64);
        self.options.is_beyond_tolerance(after - before).then(|| StoppedEarly {
            scorer: watch.measure.map(|column| scorers[column].name.clone()),
            cases: watch.cases,
            before,
            after,
            is_rate: !watch.is_graded,
            p: 1.0 / wealth,
        })
    }

    /// Whether every bet on a pass is won. Each is a test of its own, so their number needs no correction.
    pub fn is_pass_certain(&self) -> bool {
        let is_past_chosen = self.terms.draws.0.get(self.taken).is_none_or(|(_, it)| *it != Drawn::Chosen);
        self.terms.may_pass
            && self.open_claims == 0
            && self.unseen.is_empty()
            && is_past_chosen
            && self.taken >= self.next_look
    }

    /// Whether the gate finds nothing in `run` as it stands, and nothing there calls for more cases.
    pub fn passes_gate(&mut self, run: &Tally) -> bool {
        self.next_look = self.taken + self.taken / 10;
        let RunInfo { gate, partial, scorer_names, .. } = &self.terms.run;
        let options = Options { is_partial: true, removed: self.removed(), ..self.options.clone() };
        let (comparison, summary) = (compare(&self.baseline, run, &options), Summary::of(run, scorer_names));
        let in_categories =
            comparison.categories.values().flat_map(|it| it.scorers.values().chain(&it.pass_rate));
        let mut differences = comparison.scorers.values().chain(&comparison.pass_rate).chain(in_categories);
        // A scorer that the baseline lacks is judged case by case, also where it has applied to none so far.
        summary.overall.scorers.keys().all(|name| column_of(&self.baseline, name).is_some())
            && matches!(comparison.verdict, Some(Verdict::Pass | Verdict::Improvement))
            && !differences.any(|it| it.in_doubt || it.verdict == Verdict::Inconclusive && it.p <= ALPHA)
            && gate.judge_comparison(&comparison, &options).is_empty()
            && gate.judge(&summary, *partial, 1.0).is_empty()
    }

    /// The ids of the baseline's cases that the eval no longer has.
    pub fn removed(&self) -> Vec<String> {
        self.terms.run.removed_cases.clone()
    }
}

/// The keys of the claims that are about `case`.
fn groups_of(case: &CaseTally) -> impl Iterator<Item = &Option<String>> {
    [&None].into_iter().chain(case.category.is_some().then_some(&case.category))
}

impl Watch {
    /// False if either run has no value.
    fn observe(&mut self, earlier: Moments, later: Moments) -> bool {
        let (Some(before), Some(after)) = (usable_mean(earlier), usable_mean(later)) else { return false };
        self.real.observe(before - after);
        self.cases += 1;
        self.before += before;
        self.after += after;
        self.is_graded |= !(is_zeros_and_ones(earlier) && is_zeros_and_ones(later));
        true
    }

    fn wealth(&self) -> f64 {
        self.beyond_tolerance.wealth_on_short().min(self.real.wealth())
    }
}
