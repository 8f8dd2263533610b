//! Finds the steps that were recorded more than once: by two instrumentations, or by one and by evalstand.

use evalstand_core::{Span, SpanKind};
use foldhash::HashMap;

use crate::dialects::UNNAMED;

/// How many earlier steps a sighting is held against, which keeps the search linear.
const REACH: usize = 256;
/// Stands for evalstand among the recorders.
pub(crate) const OWN: u64 = 0;

/// A model call or the use of a tool, as one recorder saw it.
pub(crate) struct Sighting<'a> {
    pub span: &'a Span,
    pub recorder: u64,
}

/// The sightings of one step, by their places. The first stands for them all.
struct Step {
    first: usize,
    recorders: Vec<u64>,
}

/// Each sighting that repeats an earlier one, with that one. `sightings` begin with evalstand's own, which
/// repeat nothing, and go on in the order in which they began.
///
/// A recorder sees a step once, so two sightings are one step if their recorders differ and they have the
/// same id or, for want of ids, took place together and are alike. One id at one time is one step anyway,
/// but an id alone is not enough, since some servers give every reply the same.
pub(crate) fn find(sightings: &[Sighting]) -> Vec<(usize, usize)> {
    let (mut steps, mut twins) = (Vec::<Step>::new(), Vec::new());
    let mut by_id: HashMap<&str, Vec<usize>> = HashMap::default();
    let mut unplaced = Vec::new();
    for (place, it) in sightings.iter().enumerate() {
        let namesakes = it.span.outside_id.as_deref().map(|id| by_id.entry(id).or_default());
        let candidates = || {
            let all = namesakes.as_deref().filter(|_| it.recorder != OWN).map_or(&[][..], Vec::as_slice);
            let begun =
                all.partition_point(|step| sightings[steps[*step].first].span.start_ms < it.span.start_ms);
            let near = all[begun.saturating_sub(REACH)..].iter().take(2 * REACH).copied();
            near.filter(|step| sightings[steps[*step].first].span.kind == it.span.kind)
        };
        let is_new_to = |step: &usize| !steps[*step].recorders.contains(&it.recorder);
        let is_together = |step: &usize| are_together(sightings[steps[*step].first].span, it.span);
        let found = candidates().find(|step| is_new_to(step) && is_together(step));
        match found.or_else(|| candidates().find(is_new_to)).or_else(|| candidates().find(is_together)) {
            Some(step) => {
                steps[step].recorders.push(it.recorder);
                twins.push((place, steps[step].first));
            }
            None => {
                namesakes.into_iter().for_each(|namesakes| namesakes.push(steps.len()));
                unplaced.push(steps.len());
                steps.push(Step { first: place, recorders: vec![it.recorder] });
            }
        }
    }
    if sightings.iter().any(|it| it.recorder != sightings[0].recorder) {
        unplaced.sort_by(|a, b| {
            let [a, b] = [a, b].map(|step| sightings[steps[*step].first].span.start_ms);
            a.total_cmp(&b)
        });
        join_by_time(sightings, &mut steps, &unplaced, &mut twins);
    }
    twins
}

fn join_by_time(
    sightings: &[Sighting],
    steps: &mut [Step],
    in_order: &[usize],
    twins: &mut Vec<(usize, usize)>,
) {
    let mut open: Vec<usize> = Vec::new();
    for &step in in_order {
        let span_of = |step: usize| sightings[steps[step].first].span;
        let span = span_of(step);
        open.retain(|earlier| end_ms(span_of(*earlier)) >= span.start_ms);
        let candidates = open.iter().copied().filter(|&earlier| {
            steps[earlier].recorders.iter().all(|it| !steps[step].recorders.contains(it))
                && are_together(span_of(earlier), span)
                && are_alike(span_of(earlier), span)
        });
        let differs = |earlier: &usize| {
            let other = span_of(*earlier);
            (other.call.output_tokens != span.call.output_tokens, other.output != span.output)
        };
        match candidates.min_by_key(differs) {
            Some(earlier) => {
                let (a, b) = (steps[earlier].first, steps[step].first);
                twins.push((a.max(b), a.min(b)));
                let recorders = std::mem::take(&mut steps[step].recorders);
                steps[earlier].recorders.extend(recorders);
                steps[earlier].first = a.min(b);
            }
            None => {
                open.drain(..open.len().saturating_sub(REACH));
                open.push(step);
            }
        }
    }
}

/// A cache hit's duration is that of the original call.
fn end_ms(span: &Span) -> f64 {
    span.start_ms + span.duration_ms.filter(|_| !span.call.cached).unwrap_or(0.0)
}

/// Whether the middle of one is inside the other, which holds though their clocks differ a little.
fn are_together(a: &Span, b: &Span) -> bool {
    let holds = |a: &Span, b: &Span| (a.start_ms..=end_ms(a)).contains(&b.start_ms.midpoint(end_ms(b)));
    holds(a, b) || holds(b, a)
}

fn are_alike(a: &Span, b: &Span) -> bool {
    if a.kind != b.kind {
        return false;
    }
    // Some frameworks give a reply an id of their own making.
    if a.outside_id.is_some() && b.outside_id.is_some() {
        let tokens = |it: &Span| it.call.input_tokens.zip(it.call.output_tokens);
        return tokens(a).is_some() && tokens(a) == tokens(b);
    }
    if a.kind == SpanKind::Tool {
        return a.name == b.name;
    }
    let [first, second] = [a, b].map(|it| it.call.model.as_deref().unwrap_or(UNNAMED));
    let [first, second] = [first, second].map(|name| name.rsplit('/').next().unwrap_or(name));
    first.contains(second)
        || second.contains(first)
        || [first, second].contains(&UNNAMED)
        || a.call.output_tokens.is_some() && a.call.output_tokens == b.call.output_tokens
}
