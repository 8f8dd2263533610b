//! [`Compared`]: a comparison, with the names of its two sides and the outputs behind its flips.

use std::borrow::Cow;

use evalstand_core::CaseResult;
use evalstand_core::compare::{self, Flip, Options};
use evalstand_core::gate::{AgainstBaseline, Finding, Gate};
use evalstand_core::summary::Group;
use evalstand_core::tally::Tally;
use evalstand_core::value::Value;
use evalstand_core::vary::as_pairs_of;
use serde::Serialize;

use crate::baseline::Baseline;
use crate::store::{Run, Store, Which};

/// One run against another.
#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    /// The later run's eval.
    pub eval: String,
    /// The later run's variant.
    pub variant: Option<String>,
    /// The later run's id.
    pub after_run: String,
    /// The earlier run, the verdict and the figures.
    #[serde(flatten)]
    pub against: AgainstBaseline,
    /// What is known of each of the worst flips, in the same order.
    pub flip_outputs: Vec<FlipOutputs>,
    /// What the gate finds in it, if it was made by itself and not for the later run's verdict.
    #[serde(skip)]
    #[doc(hidden)]
    pub findings: Option<Vec<Finding>>,
}

/// The texts of a case that got worse. A baseline file holds none, so they may be unknown.
#[derive(Clone, Debug, Serialize)]
pub struct FlipOutputs {
    /// The case's id.
    pub case_id: String,
    /// Its input.
    pub input: Option<Value>,
    /// Its expected value.
    pub expected: Option<Value>,
    /// What the scorer that fell, and any that failed it, said of `after`.
    pub reason: Option<String>,
    /// Its best output before.
    pub before: Option<Value>,
    /// Its worst output after.
    pub after: Option<Value>,
    /// The repeat that gave `before`.
    pub before_repeat: Option<u32>,
    /// The repeat that gave `after`.
    pub after_repeat: Option<u32>,
}

/// One side of a comparison.
pub struct Side<'a> {
    eval: &'a str,
    variant: &'a Option<String>,
    id: &'a str,
    tally: &'a Tally,
    /// Where its outputs are, if anywhere.
    stored: Option<Stored<'a>>,
}

type Stored<'a> = (Cow<'a, Run>, &'a Store);

impl<'a> Side<'a> {
    /// A run in `store`.
    pub fn of_run(run: &'a Run, tally: &'a Tally, store: &'a Store) -> Self {
        let stored = Some((Cow::Borrowed(run), store));
        Self { eval: &run.info.eval, variant: &run.info.variant, id: &run.id, tally, stored }
    }

    /// A baseline, whose run `history` may still hold.
    pub fn of_baseline(baseline: &'a Baseline, history: Option<&'a Store>) -> Self {
        let stored = history.and_then(|store| Some((Cow::Owned(store.find(&baseline.run_id).ok()?), store)));
        Self {
            eval: &baseline.eval,
            variant: &baseline.variant,
            id: &baseline.run_id,
            tally: &baseline.tally,
            stored,
        }
    }
}

/// The repeats of a flipped case, from the lowest value of the scorer that fell to the highest.
fn repeats(stored: Option<&Stored>, flip: &Flip, position: usize) -> Vec<CaseResult> {
    let read = |(run, store): &Stored| store.results(run, Which::Case(position), usize::MAX).ok();
    let value = |result: &CaseResult| match result.status() {
        evalstand_core::Status::Passed if flip.scorer == Flip::PASS_RATE => Some(1.0),
        evalstand_core::Status::Failed if flip.scorer == Flip::PASS_RATE => Some(0.0),
        _ => result.scores.iter().find(|score| score.name == flip.scorer)?.value,
    };
    let mut results = stored.and_then(read).unwrap_or_default();
    results.retain(|result| value(result).is_some());
    results.sort_by(|a, b| value(a).unwrap_or_default().total_cmp(&value(b).unwrap_or_default()));
    results
}

/// A Rust program reads `comparison` and `headline` as fields of the whole.
impl std::ops::Deref for Compared {
    type Target = AgainstBaseline;

    fn deref(&self) -> &AgainstBaseline {
        &self.against
    }
}

impl Compared {
    /// Compares two sides.
    pub fn new(before: &Side, after: &Side, options: &Options) -> Self {
        let is_partial = after.stored.as_ref().is_some_and(|(run, _)| run.info.partial);
        let varied = after.stored.as_ref().and_then(|(run, _)| run.info.varied.as_ref());
        let paired =
            varied.filter(|it| it.of == *before.variant).map(|_| as_pairs_of(before.tally, after.tally));
        let comparison = compare::compare(
            before.tally,
            paired.as_ref().unwrap_or(after.tally),
            &Options { is_partial, ..options.clone() },
        );
        let against = AgainstBaseline {
            before_run: before.id.into(),
            before_variant: before.variant.clone(),
            headline: comparison.headline(),
            comparison,
        };
        Self::with_outputs(against, before.stored.as_ref(), after)
    }

    /// Compares two sides under `gate`, which also counts the errors among the later side's figures, `overall`.
    #[doc(hidden)]
    pub fn judged(before: &Side, after: &Side, gate: &Gate, overall: &Group, options: &Options) -> Self {
        let compared = Self::new(before, after, options);
        let findings = [gate.judge_comparison(&compared.comparison, options), gate.judge_errors(overall)];
        Self { findings: Some(findings.concat()), ..compared }
    }

    /// The comparison that the gate made of `run`, if it made one.
    pub fn stored(run: &Run, store: &Store) -> Option<Self> {
        let against = run.verdict.as_ref()?.baseline.clone()?;
        let before = store.find(&against.before_run).ok().map(|before| (Cow::Owned(before), store));
        Some(Self::with_outputs(against, before.as_ref(), &Side::of_run(run, &Tally::default(), store)))
    }

    fn with_outputs(against: AgainstBaseline, before: Option<&Stored>, after: &Side) -> Self {
        let outputs = |flip: &Flip| {
            let worst = repeats(after.stored.as_ref(), flip, flip.after_position).into_iter().next();
            let best = repeats(before, flip, flip.before_position).pop();
            let scores = worst.iter().flat_map(|result| &result.scores);
            let poor = scores.filter(|score| score.name == flip.scorer || score.passed == Some(false));
            let reasons =
                Vec::from_iter(poor.filter_map(|it| Some(format!("{}: {}", it.name, it.reason()?))));
            FlipOutputs {
                reason: (!reasons.is_empty()).then(|| reasons.join("\n")),
                expected: worst.as_ref().map(|it| it.case.expected.clone()).filter(|it| !it.is_null()),
                case_id: flip.case_id.clone(),
                input: worst.as_ref().map(|result| result.case.input.clone()),
                before_repeat: best.as_ref().map(|result| result.repeat),
                after_repeat: worst.as_ref().map(|result| result.repeat),
                before: best.map(|result| result.output),
                after: worst.map(|result| result.output),
            }
        };
        Self {
            eval: after.eval.into(),
            variant: after.variant.clone(),
            after_run: after.id.into(),
            flip_outputs: against.comparison.flips.worst.iter().map(outputs).collect(),
            against,
            findings: None,
        }
    }

    /// Which run is set against which.
    pub fn title(&self) -> String {
        let name = |id: &str, variant: &Option<String>| {
            variant.as_ref().map_or(id.into(), |name| format!("{name} ({id})"))
        };
        let (after, before) =
            (name(&self.after_run, &self.variant), name(&self.before_run, &self.before_variant));
        format!("{}: {after} against {before}", self.eval)
    }
}
