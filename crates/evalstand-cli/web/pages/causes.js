// A run's failures by their cause. Each group is a filter of its results.

import { useData } from "app/data.js";
import { count, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { showOnly } from "app/pages/results.js";
import { Card, Notice, Verdict } from "app/parts.js";
import { Clamped } from "app/values.js";
import { useState } from "preact/hooks";

const FIRST_GROUPS = 5;

export const useCauses = (run, version) =>
  useData(run.failed + run.errors > 0 && `/runs/${run.id}/causes`, { version });

export function Causes({ run, causes: { data, error }, chosen }) {
  const [isWhole, setWhole] = useState(false);
  if (error && !data) return html`<${Notice} kind="error" text="The causes of the failures are unknown: ${error}" />`;
  if (!data?.total) return null;
  const row = ({ key, cause, count: results, status, shown }) => html`<li>
    <button class="cause ${status}" aria-pressed=${key === chosen}
      onClick=${() => showOnly({ cause: key === chosen ? null : key, status: null })}>
      <span class="size">
        <span class="toned">${shown.size}</span>
        <span class="outcomes"><i style=${{ width: percentOf(results / (run.failed + run.errors)) }} /></span>
      </span>
      <${Clamped} text=${cause} />
      <${Verdict} of=${shown.growth} />
    </button>
  </li>`;
  const groups = isWhole ? data.groups : data.groups.slice(0, FIRST_GROUPS);
  const rest = data.total - groups.length;
  const aside =
    groups.length < data.groups.length
      ? html`<button onClick=${() => setWhole(true)}>Show ${whole(data.groups.length - groups.length)} more</button>`
      : rest > 0 && html`<span class="muted">The largest ${whole(groups.length)}</span>`;
  const title = `${count(data.total, "cause")} of failure`;
  return html`<${Card} title=${title} aside=${aside}><ul class="causes">${groups.map(row)}</ul><//>`;
}
