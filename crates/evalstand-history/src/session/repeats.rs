//! Decides which runs get more repeats: those with a drop in doubt, and those that are to be steady baselines.

use std::collections::BTreeMap;

use evalstand_core::compare::{repeats_to_settle, repeats_to_steady};
use evalstand_core::event::Repeating;

use super::recorder::{Recorded, Recorder};
use super::verdict::{compare_with_baseline, variant_before};
use crate::baseline::agreeing_tally;

pub(super) fn wanted(recorder: &mut Recorder) -> Vec<Repeating> {
    let mut repeats = BTreeMap::new();
    for index in 0..recorder.runs.len() {
        let Some(repeat) = repeats_of(recorder, index) else { continue };
        // A variant that is the baseline is as noisy as the run, and as easily repeated.
        for index in [index].into_iter().chain(variant_before(&recorder.runs, index)) {
            repeats.entry(index).and_modify(|most| *most = repeat.max(*most)).or_insert(repeat);
        }
    }
    repeats.into_iter().filter_map(|(index, repeat)| repeating(&recorder.runs[index], repeat)).collect()
}

fn repeats_of(recorder: &mut Recorder, index: usize) -> Option<u32> {
    let Recorded { run, tally, .. } = &recorder.runs[index];
    let (repeat, most) = (run.info.repeat, run.info.most_repeats?);
    if !run.is_complete() || !run.info.gate.judge_errors(&run.summary.overall).is_empty() {
        return None;
    }
    if run.info.for_baseline {
        let joined = agreeing_tally(&recorder.outcome.store, run, tally);
        return repeats_to_steady(joined.as_ref().unwrap_or(tally), repeat, most);
    }
    repeats_to_settle(&compare_with_baseline(recorder, index).ok()??.against.comparison, repeat, most)
}

fn repeating(Recorded { run, tally, .. }: &Recorded, repeat: u32) -> Option<Repeating> {
    let more =
        repeat.checked_sub(run.info.repeat).filter(|more| *more > 0 && run.info.most_repeats.is_some())?;
    let cost_usd = tally.usage.without_cache().cost_usd;
    Some(Repeating {
        key: run.info.key(),
        repeat,
        results: tally.cases.len() as u64 * u64::from(more),
        cost_usd: cost_usd.map(|cost| cost * f64::from(more) / f64::from(run.info.repeat)),
    })
}
