// A result's spans and model calls as a waterfall, beside the messages of the chosen one.

import { whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { Card, Tags } from "app/parts.js";
import { amend } from "app/router.js";
import { Field, Text, Value } from "app/values.js";

/** Each span under its parent, with its depth. */
function inTreeOrder(traces) {
  const ids = new Set(traces.map(({ id }) => id));
  const children = Map.groupBy(traces, (span) => (ids.has(span.parent_id) ? span.parent_id : null));
  const below = (id, depth) =>
    (children.get(id) ?? []).flatMap((span) => [{ span, depth }, ...below(span.id, depth + 1)]);
  return below(null, 0);
}

/** A cached call keeps the duration of the call that filled the cache, but took no time here. */
const timeTaken = (span) => (span.cached ? 0 : span.duration_ms);

function Details({ span }) {
  const facts = {
    ...span.attributes,
    model: span.model,
    tokens: span.model && `${whole(span.input_tokens)} in, ${whole(span.output_tokens)} out`,
    "cached tokens": span.cached_input_tokens,
    "reasoning tokens": span.reasoning_tokens,
    cost: span.model && (span.cached ? "cached" : span.cost_usd === null ? "unknown" : span.shown.cost_usd),
    "took originally": span.cached && span.shown.duration_ms,
    "first token": span.first_token_ms && span.shown.first_token_ms,
    finish: span.finish_reason,
    from: span.reused && "an earlier run",
  };
  const field = (label, drawn) => drawn && html`<${Field} label=${label}><${Value} of=${drawn} /><//>`;
  const call = (it) =>
    html`<${Field} label="Calls ${it?.name ?? "a tool"}"><${Text} value=${it?.arguments ?? it} /><//>`;
  return html`<div class="span-details">
    <p class="meta"><strong>${span.name}</strong><${Tags} of=${Object.fromEntries(Object.entries(facts).filter(([, it]) => it))} /></p>
    ${field(span.model ? "Request" : "Input", span.shown.input)}
    ${field(span.model ? "Reply" : "Output", span.shown.output)}
    ${span.tool_calls.map(call)}
    ${span.error && html`<${Field} label="Error"><div class="text code toned error">${span.error}</div><//>`}
  </div>`;
}

export function Waterfall({ traces, chosenId }) {
  const preferred = [(it) => it.id === chosenId, (it) => it.error, (it) => it.model, () => true];
  const chosen = preferred.map((fits) => traces.find(fits)).find(Boolean);
  if (traces.length === 0) {
    return html`<${Card} title="Trace"><p class="padded muted">
      Nothing was traced. Model calls appear here, and so does each <code>with trace("name")</code> of the task.
    </p><//>`;
  }
  const end = traces.reduce((latest, span) => Math.max(latest, span.start_ms + (timeTaken(span) ?? 0)), 0.001);
  const row = ({ span, depth }) => {
    const kind = span.error ? "error" : span.scoring ? "scoring" : span.model ? "call" : "step";
    const place = {
      left: percentOf(span.start_ms / end),
      width: percentOf((timeTaken(span) ?? end - span.start_ms) / end),
    };
    return html`<button class="span ${kind}" aria-pressed=${span === chosen} onClick=${() => amend({ span: span.id }, { replace: true })}>
      <span class="name" style=${{ paddingLeft: `${Math.min(depth, 10) * 14}px` }}>${span.name} <span class="muted">${span.model}</span></span>
      <span class="lane"><i style=${place} /></span>
      <span class="number muted">${span.cached ? "cached" : span.duration_ms === null ? "never ended" : span.shown.duration_ms}</span>
    </button>`;
  };
  const legend = html`<span class="key step">span</span><span class="key call">model call</span><span class="key scoring">scoring</span>`;
  return html`<${Card} title="Trace" aside=${legend}><div class="waterfall">
    <div class="spans">
      <div class="span axis"><span /><span class="ticks"><span>0</span><span>${whole(Number(end.toPrecision(3)))} ms</span></span></div>
      ${inTreeOrder(traces).map(row)}
    </div>
    <${Details} key=${chosen.id} span=${chosen} />
  </div><//>`;
}
