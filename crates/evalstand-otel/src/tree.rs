//! [`Tree`]: the reported spans of one result, each under its parent, with each step in it once.

use evalstand_core::value::Value;
use evalstand_core::{Billing, ModelCall, Span, SpanKind};
use foldhash::{HashMap, HashSet};

use crate::dialects::UNNAMED;
use crate::reported::{Reported, fill};
use crate::twins::{self, OWN, Sighting};

/// The spans of one result, in the order in which they began.
pub struct Tree {
    pub(crate) nodes: Vec<Reported>,
    pub(crate) parents: Vec<Option<usize>>,
    /// Whether some of its spans never came.
    pub lacks_spans: bool,
    /// The place of each of evalstand's own steps that was reported too, with that of each report, in order.
    pub own_twins: Vec<(usize, usize)>,
}

impl Tree {
    /// Joins `spans`, in any order and with repeats. Times count from `origin_ns`, or else from the first span.
    /// `own` are the steps that evalstand saw for itself, whose reports become plain spans.
    pub fn new(mut spans: Vec<Reported>, origin_ns: Option<u64>, own: &[&Span]) -> Self {
        // Exporters send a batch again when they miss the answer.
        let mut seen = HashSet::with_capacity_and_hasher(spans.len(), Default::default());
        spans.retain(|it| it.id == 0 || seen.insert((it.trace_id, it.id)));
        spans
            .sort_by_cached_key(|it| (it.start_ns, std::cmp::Reverse(it.span.duration_ms.map(f64::to_bits))));
        let origin_ns = origin_ns.into_iter().chain(spans.first().map(|it| it.start_ns)).min().unwrap_or(0);
        spans.iter_mut().for_each(|it| it.span.start_ms = ((it.start_ns - origin_ns) / 1000) as f64 / 1e3);

        let mut parents = parents_of(&spans);
        let lacks_spans = has_orphans(&spans, &parents);
        let downwards = downwards(&mut parents);
        let mut tree = Self { nodes: spans, parents, lacks_spans, own_twins: Vec::new() };
        tree.join_nested(&downwards);
        tree.join_twins(own);
        // A span that has lost what says its kind may have been any step.
        let is_lost = |it: &Reported| it.is_cut && it.span.kind == SpanKind::Span;
        tree.lacks_spans |= tree.nodes.iter().any(is_lost) || lacks_tokens(&tree.nodes, own);
        tree
    }

    /// The mark of what it lacks, if anything. Where that is only content, its cost is still known.
    pub fn mark(&self) -> Option<Span> {
        if self.lacks_spans {
            return Some(Span::cut_mark("has a trace with spans missing; have it flush them all"));
        }
        let cut = self.nodes.iter().find(|it| it.is_cut).map(|it| {
            format!(
                "has a span `{}` that was cut short; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT or \
                 OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
                it.span.name
            )
        });
        let silent = || {
            let name = &self.silent_call()?.name;
            Some(format!("has a span `{name}` without the model's reply; have it record message content"))
        };
        cut.or_else(silent).map(|what| Span { unseen: false, ..Span::cut_mark(what) })
    }

    /// The anchor of each span, by its place.
    pub fn anchors(&self) -> Vec<Option<usize>> {
        self.nodes.iter().map(|it| it.anchor).collect()
    }

    /// Whether any span says anything of models, tools or agents.
    pub fn is_of_a_dialect(&self) -> bool {
        self.nodes.iter().any(|it| it.is_of_a_dialect)
    }

    /// The spans, priced by `price` and named by `id` from their places. A top one has no `parent_id`.
    pub fn into_spans(
        self,
        id: impl Fn(usize) -> String,
        price: impl Fn(&ModelCall, &Billing) -> Option<f64>,
    ) -> impl Iterator<Item = Span> {
        self.nodes.into_iter().zip(self.parents).enumerate().map(move |(place, (node, parent))| {
            let Reported { mut span, billing, is_embedding, .. } = node;
            if span.kind == SpanKind::Model {
                span.call.cost_usd = price(&span.call, &billing);
                if is_embedding {
                    span.name = "llm.embed".into();
                }
            }
            (span.id, span.parent_id) = (id(place), parent.map(&id));
            span
        })
    }

    /// A model's span with another inside is a wrapper of that call, or the sum of several. A tool or a
    /// retrieval right inside its like is a part of it.
    fn join_nested(&mut self, downwards: &[usize]) {
        // For chats and for embeddings: how many calls each span holds, and one of them.
        let mut inside = vec![[(0, 0); 2]; self.nodes.len()];
        for &place in downwards.iter().rev() {
            let (node, parent) = (&self.nodes[place], self.parents[place]);
            let outer = parent.map(|parent| &self.nodes[parent].span).filter(|it| it.kind == node.span.kind);
            match node.span.kind {
                SpanKind::Model => match &mut inside[place][usize::from(node.is_embedding)] {
                    none @ (0, _) => *none = (1, place),
                    (1, only) => self.merge(place, *only),
                    _ => self.demote(place),
                },
                SpanKind::Tool if outer.is_some_and(|it| it.name == node.span.name) => {
                    parent.into_iter().for_each(|parent| self.merge(place, parent));
                }
                SpanKind::Retrieval if outer.is_some_and(|it| !it.output.is_null()) => self.demote(place),
                _ => {}
            }
            for (class, calls) in inside[place].into_iter().enumerate() {
                if let (Some(parent), (count @ 1.., one)) = (parent, calls) {
                    inside[parent][class] = (inside[parent][class].0 + count, one);
                }
            }
        }
    }

    fn join_twins(&mut self, own: &[&Span]) {
        let is_step =
            |place: &usize| matches!(self.nodes[*place].span.kind, SpanKind::Model | SpanKind::Tool);
        let places = Vec::from_iter((0..self.nodes.len()).filter(is_step));
        let reported = places.iter().map(|place| &self.nodes[*place]);
        let reported = reported.map(|it| Sighting { span: &it.span, recorder: it.recorder });
        let sightings =
            Vec::from_iter(own.iter().map(|span| Sighting { span, recorder: OWN }).chain(reported));
        for (repeated, first) in twins::find(&sightings) {
            let repeated = places[repeated - own.len()];
            if let Some(first) = first.checked_sub(own.len()) {
                self.merge(repeated, places[first]);
            } else {
                self.demote(repeated);
                self.own_twins.push((first, repeated));
            }
        }
        self.own_twins.sort_unstable();
    }

    /// Gives the span at `kept` what only its twin at `repeated` knows.
    fn merge(&mut self, repeated: usize, kept: usize) {
        let Ok([twin, it]) = self.nodes.get_disjoint_mut([repeated, kept]) else { return };
        let (from, to) = (&mut twin.span, &mut it.span);
        let is_better = it.is_cut && !twin.is_cut && !from.output.is_null();
        if to.input.is_null() || is_better && !from.input.is_null() {
            to.input = from.input.take();
        }
        if to.output.is_null() || is_better {
            (to.output, to.call.tool_calls) = (from.output.take(), std::mem::take(&mut from.call.tool_calls));
            it.is_cut = twin.is_cut || it.is_cut && !is_better;
        }
        if to.call.tool_calls.is_empty() {
            to.call.tool_calls = std::mem::take(&mut from.call.tool_calls);
        }
        if to.call.model.as_deref() == Some(UNNAMED) {
            to.call.model = from.call.model.take();
        }
        if to.call.input_tokens.and(to.call.output_tokens).is_none() && from.call.input_tokens.is_some() {
            let ModelCall { input_tokens, output_tokens, cached_input_tokens, reasoning_tokens, .. } =
                from.call;
            (to.call.input_tokens, to.call.output_tokens) = (input_tokens, output_tokens);
            (to.call.cached_input_tokens, to.call.reasoning_tokens) = (cached_input_tokens, reasoning_tokens);
            it.billing.cache_write_tokens = twin.billing.cache_write_tokens;
        }
        fill(&mut to.call.cost_usd, || from.call.cost_usd);
        fill(&mut to.call.finish_reason, || from.call.finish_reason.take());
        fill(&mut to.outside_id, || from.outside_id.take());
        if to.kind == SpanKind::Tool {
            fill(&mut to.error, || from.error.clone());
        }
        self.demote(repeated);
    }

    /// Leaves the span at `place` only its name, its time and its attributes.
    fn demote(&mut self, place: usize) {
        let Reported { span, is_cut, .. } = &mut self.nodes[place];
        // A plain span with a tool's name could be taken for the tool's.
        if span.kind == SpanKind::Tool {
            span.name.insert_str(0, "execute_tool ");
        }
        (span.kind, span.outside_id, *is_cut) = (SpanKind::Span, None, false);
        (span.input, span.output, span.call) = (Value::Null, Value::Null, ModelCall::default());
    }

    /// A call whose reply was not recorded may have asked for any tool, unless the application records its tools.
    /// Its finish reason is no guide, since Gemini and the Responses API say `stop` either way.
    fn silent_call(&self) -> Option<&Span> {
        let mut spans = self.nodes.iter().filter(|it| !it.is_embedding).map(|it| &it.span);
        let has_tools = spans.clone().any(|it| it.kind == SpanKind::Tool);
        spans.find(|it| !has_tools && it.kind == SpanKind::Model && it.output.is_null() && it.error.is_none())
    }
}

/// When the last of `spans` ended, in nanoseconds since 1970, unless more may come. Their trace began with
/// the span `caller`.
pub fn end_of_whole(spans: &[Reported], caller: u64) -> Option<u64> {
    let has_parent =
        |(it, parent): (&Reported, Option<usize>)| parent.is_some() || [0, caller].contains(&it.parent_id);
    let is_whole = spans.iter().any(|it| it.is_of_a_dialect)
        && spans.iter().zip(parents_of(spans)).all(has_parent)
        && !lacks_tokens(spans, &[]);
    let end_ns =
        |it: &Reported| it.start_ns.saturating_add((it.span.duration_ms.unwrap_or(0.0) * 1e6) as u64);
    spans.iter().map(end_ns).max().filter(|_| is_whole)
}

/// Whether a span sums up more tokens than the calls that came add up to.
fn lacks_tokens(spans: &[Reported], own: &[&Span]) -> bool {
    let Some(total) = spans.iter().filter_map(|it| it.total_output_tokens).max() else { return false };
    let calls = spans.iter().map(|it| &it.span).chain(own.iter().copied());
    let calls = calls.filter(|it| it.kind == SpanKind::Model && it.error.is_none());
    calls.map(|it| it.call.output_tokens).sum::<Option<u64>>().is_some_and(|sum| sum < total)
}

fn parents_of(spans: &[Reported]) -> Vec<Option<usize>> {
    let places =
        HashMap::from_iter(spans.iter().enumerate().map(|(place, it)| ((it.trace_id, it.id), place)));
    let parent_of =
        |it: &Reported| places.get(&(it.trace_id, it.parent_id)).filter(|_| it.parent_id != 0).copied();
    spans.iter().map(parent_of).collect()
}

/// Whether a span's parent never came, though it was the application's. A trace may begin elsewhere, so a lone
/// top span is given the benefit of the doubt if it is no step and does not say.
fn has_orphans(spans: &[Reported], parents: &[Option<usize>]) -> bool {
    let tops = || spans.iter().zip(parents).filter(|(_, parent)| parent.is_none()).map(|(it, _)| it);
    let is_alone = tops().count() == 1;
    tops().any(|it| {
        let may_be_first = !it.is_step() && it.has_outside_parent.is_none();
        it.parent_id != 0 && it.has_outside_parent != Some(true) && !(is_alone && may_be_first)
    })
}

/// The places of all spans, each after its parent's. A circle of parents is broken.
fn downwards(parents: &mut [Option<usize>]) -> Vec<usize> {
    let (mut order, mut reached_from) = (Vec::with_capacity(parents.len()), vec![None; parents.len()]);
    for start in 0..parents.len() {
        let (before, mut next) = (order.len(), Some(start));
        while let Some(place) = next.filter(|place| reached_from[*place].is_none()) {
            reached_from[place] = Some(start);
            order.push(place);
            parents[place].take_if(|parent| reached_from[*parent] == Some(start));
            next = parents[place];
        }
        order[before..].reverse();
    }
    order
}
