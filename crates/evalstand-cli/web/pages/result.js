// One result: its texts, its scores with their reasons, and its trace.

import { useData } from "app/data.js";
import { whole } from "app/format.js";
import { html } from "app/html.js";
import { useKeys } from "app/keys.js";
import { report } from "app/offline.js";
import { Repeats } from "app/pages/repeats.js";
import { ScoreBadge } from "app/pages/results.js";
import { RunName } from "app/pages/runs.js";
import { Steps } from "app/pages/steps.js";
import { Waterfall } from "app/pages/trace.js";
import { Badge, Card, Loaded, Tags } from "app/parts.js";
import { address, go, Link, resultPath, useTitle } from "app/router.js";
import { Field, Pictures, Text, Value } from "app/values.js";
import { useState } from "preact/hooks";

const PAGE = 50;
/** Keys of a score's metadata that are shown in another way, or mean nothing to a reader. */
const SHOWN_ELSEWHERE = ["reason", "reasoning", "rating", "scale", "frames", "fingerprint", "criterion", "skipped"];

const isFilled = (object) => Object.keys(object).length > 0;

/** The scores that name a turn of a conversation. */
function scoresOfTurn({ scores, badges }, turn) {
  const named = badges.filter((_, at) => scores[at].metadata.turn === turn && scores[at].passed !== true);
  const score = (badge) => html`<span>${badge.name} <${ScoreBadge} badge=${badge} /></span>`;
  return named.length > 0 && html`<p class="meta">${named.map(score)}</p>`;
}

function Texts({ result }) {
  const { input, output, expected, ending } = result.shown;
  const hasTurnMarks = output?.turns?.some((it) => it.diff);
  // Marks on two texts with nothing in common say nothing.
  const hasLikeness = result.diff?.some(({ kind, text }) => kind === "same" && /[\p{L}\p{N}]/u.test(text));
  const [isMarked, setMarked] = useState(hasLikeness || hasTurnMarks);
  const toggle =
    (result.diff || hasTurnMarks) &&
    html`<label><input type="checkbox" checked=${isMarked} onChange=${() => setMarked(!isMarked)} /> Mark differences</label>`;
  const failure = [result.error, ...result.error_frames].join("\n");
  return html`<${Card} title="Input and output" aside=${toggle}>
    <div class="fields"><${Field} label="Input"><${Value} of=${input} /><//></div>
    <div class="fields">
      ${
        output &&
        html`<${Field} label="Output" startsLarge=${Boolean(output.turns) && !hasTurnMarks}>
          <${Value} of=${output} diff=${result.diff} side=${isMarked && "added"} notesOn=${(turn) => scoresOfTurn(result, turn)} />
          ${ending && html`<p class="note">Ended ${ending}</p>`}
        <//>`
      }
      ${result.error !== null && html`<${Field} label="Error"><div class="text code toned error">${failure}</div><//>`}
      ${expected && html`<${Field} label="Expected"><${Value} of=${expected} diff=${result.diff} side=${isMarked && "removed"} /><//>`}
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
  const list = report?.runs.length === 1 ? "/" : `/runs/${id}`;
  return {
    back: address(list, { ...view, offset: Math.floor(place / PAGE) * PAGE || null }),
    row: page?.results[place - first] && resultPath(id, page.results[place - first]),
    previous: link(place - 1),
    next: link(place + 1),
    label: page && `${whole(place + 1)} of ${whole(page.total)}`,
  };
}

export function Result({ id, position, repeat, query: { span, ...query } }) {
  const [run, result] = [useData(`/runs/${id}`).data, useData(resultPath(id, { position, repeat }))];
  const { back, row = resultPath(id, { position, repeat }), previous, next, label } = useNeighbours(id, query);
  useKeys({ j: () => next && go(next), k: () => previous && go(previous), Escape: () => go(back, { row }) });
  useTitle(result.data?.case_id ?? "Result");
  const step = (to, name, key) =>
    html`<button disabled=${!to} onClick=${() => go(to)}>${name} <kbd>${key}</kbd></button>`;
  const addressOf = (it) => address(resultPath(id, { position, repeat: it.repeat }), query);
  const other = (it) =>
    html`<${Link} to=${addressOf(it)} class="badge ${it.status}"
      aria-label="Repeat ${it.repeat}, ${it.status}" aria-current=${String(it.repeat) === repeat ? "page" : null}>#${it.repeat}<//>`;
  const draw = (it) => html`<div class="heading">
      <div>
        <p class="meta"><${Link} to=${back} row=${row}>← ${run && html`<${RunName} run=${run} />`} <code>${id}</code><//></p>
        <h1><bdi>${it.case_id}</bdi> <${Badge} kind=${it.status} /></h1>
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
    <${Steps} steps=${it.steps} />
    ${it.repeats.length > 1 && html`<${Repeats} id=${id} position=${position} link=${(other, text) => html`<${Link} to=${addressOf(other)}>${text}<//>`} />`}
    <${Waterfall} traces=${it.traces} chosenId=${span} />`;
  return html`<${Loaded} from=${result}>${(it) => html`<${Pictures} of=${it}>${draw(it)}<//>`}<//>`;
}
