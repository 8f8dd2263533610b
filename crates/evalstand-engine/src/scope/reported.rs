//! [`Scope::report`]: takes OpenTelemetry's spans, which join the result's own once the task has ended.
//!
//! Only then can they be told apart, since children come before their parents, and a call may be seen twice.

use std::sync::Arc;
use std::time::SystemTime;

use evalstand_core::{Role, Span, SpanKind};
use evalstand_otel::{Reported, Tree};
use foldhash::{HashMap, HashSet};

use super::{Progress, Recording, Scope, millis};

/// How many spans one call of a task may report.
pub(crate) const MOST_REPORTED: usize = 50_000;

/// The present moment, on OpenTelemetry's clock.
pub(crate) fn nanos_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64)
}

impl Scope {
    /// Takes a task's span that has ended. If it has no parent among those, it goes here.
    #[doc(hidden)]
    pub fn report(&self, mut span: Reported) {
        let mut progress = self.recording.progress.lock();
        if self.role == Role::Task && progress.result.is_some() && progress.reported.len() <= MOST_REPORTED {
            span.anchor = self.span;
            progress.reported.push(span);
        }
    }
}

impl Recording {
    /// Makes the reported spans the result's. A step that we saw for ourselves takes the place of its report.
    pub(crate) fn add_reported(self: &Arc<Self>, progress: &mut Progress) {
        let Some(result) = progress.result.as_mut().filter(|_| !progress.reported.is_empty()) else { return };
        let (spans, elapsed) = (std::mem::take(&mut progress.reported), progress.began.elapsed());
        let excess = (spans.len() > MOST_REPORTED).then(|| format!("reported over {MOST_REPORTED} spans"));
        let is_step = |it: &Span| {
            matches!(it.kind, SpanKind::Model | SpanKind::Tool)
                && it.role == Role::Task
                && !it.earlier
                && it.start_ms >= progress.step_start_ms
        };
        let (indexes, own): (Vec<_>, Vec<_>) =
            result.traces.iter().enumerate().filter(|it| is_step(it.1)).unzip();
        let tree = Tree::new(spans, nanos_now().checked_sub(elapsed.as_nanos() as u64), &own);
        let (mark, anchors) = (excess.map(Span::cut_mark).or_else(|| tree.mark()), tree.anchors());

        let mut matched = HashSet::default();
        let twins = tree.own_twins.iter().filter(|(own, _)| matched.insert(*own));
        let twins = HashMap::from_iter(twins.map(|(own, place)| (*place, indexes[*own])));
        let mut fresh = result.traces.len()..;
        let homes =
            (0..anchors.len()).filter_map(|place| twins.get(&place).copied().or_else(|| fresh.next()));
        let ids = Vec::from_iter(homes.map(|index| Span::id_of(result.position, result.repeat, index)));

        let (scope, client) = (Scope::new(self.clone(), Role::Task), self.context.runner.client());
        let spans =
            tree.into_spans(|place| ids[place].clone(), |call, billing| client.price_reported(call, billing));
        let mut has_calls = false;
        for (place, mut span) in spans.enumerate() {
            let (anchor, parent_id) = (anchors[place], span.parent_id.take());
            let index = match twins.get(&place) {
                Some(&index) => {
                    result.traces[index].attributes.extend(span.attributes);
                    index
                }
                None => {
                    if span.is_call() {
                        client.charge_reported(&span.call, span.error.is_some());
                        has_calls = true;
                    }
                    scope.push(result, anchor, span)
                }
            };
            let is_at_anchor =
                result.traces[index].parent_id.as_ref() == anchor.map(|it| &result.traces[it].id);
            if is_at_anchor && parent_id.is_some() {
                result.traces[index].parent_id = parent_id;
            }
        }
        if let Some(mark) = mark {
            scope.push(result, anchors[0], Span { start_ms: millis(elapsed), ..mark });
        }
        if has_calls {
            self.note_call(progress);
        }
    }
}
