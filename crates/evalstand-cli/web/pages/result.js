// One result: its texts, its scores with their reasons, and its trace.

import { useData } from "app/data.js";
import { whole } from "app/format.js";
import { html } from "app/html.js";
import { useKeys } from "app/keys.js";
import { ScoreBadge } from "app/pages/results.js";
import { RunName } from "app/pages/runs.js";
import { Waterfall } from "app/pages/trace.js";
import { Badge, Card, Field, Loaded, Marked, Tags, Text } from "app/parts.js";
import { address, go, Link, resultPath, useTitle } from "app/router.js";
import { useState } from "preact/hooks";

const PAGE = 50;
/** Keys of a score's metadata that are shown in another way, or mean nothing to a reader. */
const SHOWN_ELSEWHERE = ["reason", "reasoning", "rating", "scale", "frames", "fingerprint", "criterion", "skipped"];

const isFilled = (object) => Object.keys(object).length > 0;

function Texts({ result }) {
  const { input, output, expected } = result.texts;
  // Marks on two texts with nothing in common say nothing.
  const [isMarked, setMarked] = useState(result.diff?.some(({ kind, text }) => kind === "same" && text.trim()));
  const diff = isMarked ? result.diff : null;
  const toggle =
    result.diff &&
    html`<label><input type="checkbox" checked=${isMarked} onChange=${() => setMarked(!isMarked)} /> Mark differences</label>`;
  const answer =
    result.error === null
      ? html`<${Field} label="Output"><${Marked} text=${output} diff=${diff} side="added" /><//>`
      : html`<${Field} label="Error"><div class="text code toned error">${[result.error, ...result.error_frames].join("\n")}</div><//>`;
  return html`<${Card} title="Input and output" aside=${toggle}>
    <div class="fields"><${Field} label="Input"><${Text} value=${input} /><//></div>
    <div class="fields">
      ${answer}
      ${expected !== null && html`<${Field} label="Expected"><${Marked} text=${expected} diff=${diff} side="removed" /><//>`}
    </div>
    ${isFilled(result.columns) && html`<div class="padded meta"><${Tags} of=${result.columns} /></div>`}
    ${result.printed && html`<div class="fields"><${Field} label="Printed"><div class="text code">${result.printed}</div><//></div>`}
  <//>`;
}

function Score({ score, badge }) {
  const { reason, reasoning, frames } = score.metadata;
  const brief = (value) =>
    typeof value === "number" && value % 1 && Math.abs(value) < 1 ? Number(value.toPrecision(4)) : value;
  const details = Object.entries(score.metadata)
    .filter(([key]) => !SHOWN_ELSEWHERE.includes(key))
    .map(([key, value]) => [key, brief(value)]);
  const why = score.error ?? reason ?? reasoning;
  return html`<li>
    <h3>${score.name}<${ScoreBadge} badge=${badge} /></h3>
    ${why && html`<${Text} value=${why} />`}
    ${Array.isArray(frames) && html`<div class="text code">${frames.join("\n")}</div>`}
    ${details.length > 0 && html`<p class="meta"><${Tags} of=${Object.fromEntries(details)} /></p>`}
  </li>`;
}

/** The results before and after this one in the table that led here, and the way back to it. */
function useNeighbours(id, { at, ...view }) {
  const place = at === undefined ? null : Number(at);
  const first = Math.max(0, place - 1);
  const page = useData(place !== null && address(`/runs/${id}/results`, { ...view, offset: first, limit: 3 })).data;
  const link = (to) =>
    page?.results[to - first] && address(resultPath(id, page.results[to - first]), { ...view, at: to });
  const back = address(`/runs/${id}`, { ...view, offset: Math.floor(place / PAGE) * PAGE || null });
  return {
    back,
    previous: link(place - 1),
    next: link(place + 1),
    label: page && `${whole(place + 1)} of ${whole(page.total)}`,
  };
}

export function Result({ id, position, repeat, query }) {
  const [run, result] = [useData(`/runs/${id}`).data, useData(resultPath(id, { position, repeat }))];
  const { back, previous, next, label } = useNeighbours(id, query);
  useKeys({ j: () => next && go(next), k: () => previous && go(previous), Escape: () => go(back) });
  useTitle(result.data?.case_id ?? "Result");
  const step = (to, name, key) =>
    html`<button disabled=${!to} onClick=${() => go(to)}>${name} <kbd>${key}</kbd></button>`;
  const other = (it) =>
    html`<${Link} to=${resultPath(id, { position, repeat: it.repeat })} class="badge ${it.status}"
      aria-label="Repeat ${it.repeat}, ${it.status}" aria-current=${String(it.repeat) === repeat ? "page" : null}>#${it.repeat}<//>`;
  const draw = (it) => html`<div class="heading">
      <div>
        <p class="meta"><${Link} to=${back}>← ${run && html`<${RunName} run=${run} />`} <code>${id}</code><//></p>
        <h1>${it.case_id} <${Badge} kind=${it.status} /></h1>
        <p class="meta">
          ${it.latency_ms !== null && html`<span>${it.shown.latency_ms}</span>`}
          ${it.cost_usd !== null && html`<span>${it.shown.cost_usd}</span>`}
          <${Tags} of=${it.metadata} />${it.repeats.length > 1 && it.repeats.map(other)}
        </p>
      </div>
      ${label && html`<div class="aside"><span class="muted">${label}</span>${step(previous, "Previous", "k")}${step(next, "Next", "j")}</div>`}
    </div>
    <div class="split">
      <${Texts} result=${it} />
      <${Card} title="Scores">
        ${it.scores.length === 0 && html`<p class="padded muted">There was no output to score.</p>`}
        <ul class="scores">${it.scores.map((score, at) => html`<${Score} score=${score} badge=${it.badges[at]} />`)}</ul>
      <//>
    </div>
    <${Waterfall} traces=${it.traces} />`;
  return html`<${Loaded} from=${result}>${draw}<//>`;
}
