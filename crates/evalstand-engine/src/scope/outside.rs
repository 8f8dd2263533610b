//! [`Scope::add`]: takes spans that were recorded elsewhere, and keeps what is seen twice once.

use evalstand_core::{ModelCall, Span, SpanKind};

use super::{Progress, Scope, millis};

/// The span that an outside id stands for.
#[derive(Clone, Copy)]
pub(crate) struct Sighting {
    index: usize,
    /// Whether we made or watched the call ourselves, and so know it best.
    is_own: bool,
}

impl Scope {
    /// The present moment on the clock of the result's spans.
    #[doc(hidden)]
    pub fn now_ms(&self) -> f64 {
        millis(self.recording.progress.lock().began.elapsed())
    }

    /// Adds a span that was recorded elsewhere. Its `parent_id` is its parent's outside id; if that is
    /// unknown, the span goes here. Its cost counts against the budget.
    ///
    /// One outside id is one span. A second sighting replaces a span that had not ended, and otherwise
    /// adds only its attributes.
    #[doc(hidden)]
    pub fn add(&self, mut span: Span) {
        let progress = &mut *self.recording.progress.lock();
        let Some(result) = &mut progress.result else { return };
        let known = |id: &Option<String>| Some(progress.sightings.get(id.as_ref()?)?.index);
        let (twin, parent) = (known(&span.outside_id), known(&span.parent_id).or(self.span));
        (span.reused, span.earlier, span.unclaimed, span.tool_number) = Default::default();
        span.unseen = span.cut;
        span.call.cost_usd.take_if(|cost| !(0.0..f64::INFINITY).contains(cost));
        span.infer_kind();
        let (mut cost_usd, is_call) = (span.call.cost_usd.unwrap_or(0.0), span.is_call());
        match twin.map(|index| &mut result.traces[index]) {
            Some(ended) if ended.duration_ms.is_some() => return ended.attributes.extend(span.attributes),
            Some(open) => {
                cost_usd -= open.call.cost_usd.unwrap_or(0.0);
                let Span { id, parent_id, role, turn, .. } = std::mem::take(open);
                *open = Span { id, parent_id, role, turn, ..span };
            }
            None => {
                let outside_id = span.outside_id.clone();
                let sighting = Sighting { index: self.push(result, parent, span), is_own: false };
                progress.sightings.extend(outside_id.map(|id| (id, sighting)));
            }
        }
        self.client().charge(cost_usd);
        if is_call {
            self.recording.note_call(progress);
        }
    }

    /// Our own span at `index` has ended. If another has reported the same call, that becomes a plain span.
    pub(super) fn claim_outside_id(&self, progress: &mut Progress, index: usize) {
        let Some(result) = &mut progress.result else { return };
        let Some(id) = result.traces[index].outside_id.clone() else { return };
        let before = progress.sightings.insert(id, Sighting { index, is_own: true });
        if let Some(reported) = before.filter(|it| !it.is_own).map(|it| &mut result.traces[it.index]) {
            self.client().charge(-reported.call.cost_usd.unwrap_or(0.0));
            (reported.kind, reported.call) = (SpanKind::Span, ModelCall::default());
        }
    }
}
