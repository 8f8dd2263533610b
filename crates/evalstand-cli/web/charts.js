// Charts that are plain elements, so that they follow the theme and take the keyboard.

import { count, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";

/** Each status, and its key among a run's figures. */
export const STATUSES = Object.entries({
  passed: "passed",
  scored: "scored",
  skipped: "skipped",
  failed: "failed",
  error: "errors",
});

/** A mean and its interval, each placed from 0 to 1. */
export function Interval({ mean, ends, kind = "" }) {
  if (!ends) return html`<div class="interval" />`;
  return html`<div class="interval ${kind}" aria-hidden="true">
    <i style=${{ left: percentOf(ends[0]), width: percentOf(ends[1] - ends[0]) }} />
    <b style=${{ left: percentOf(mean) }} />
  </div>`;
}

/** How the results ended, out of those that are planned. */
export function Outcomes({ group }) {
  const all = Math.max(group.total, group.planned ?? 0, 1);
  const label = STATUSES.filter(([, key]) => group[key]).map(([, key]) => `${whole(group[key])} ${key}`);
  return html`<div class="outcomes" role="img" aria-label=${label.join(", ")} title=${label.join(", ")}>
    ${STATUSES.map(
      ([status, key]) => group[key] > 0 && html`<i class=${status} style=${{ width: percentOf(group[key] / all) }} />`,
    )}
  </div>`;
}

export function Histogram({ scorer, bins, isChosen, onPick }) {
  const tallest = Math.max(1, ...bins.map((bin) => bin.count));
  const isDense = bins.length > 6 && bins[0].label.includes("–");
  const bar = (bin) => {
    const label = `${scorer} ${bin.label}: ${count(bin.count, "result")}`;
    return html`<button title=${label} aria-label=${label} aria-pressed=${isChosen(bin)} disabled=${!bin.count}
      onClick=${() => onPick(bin)}>
      <span class="column"><i style=${{ height: percentOf(bin.count / tallest) }} /></span>
      ${!isDense && html`<span>${bin.label}</span>`}
    </button>`;
  };
  return html`<div class="histogram">${bins.map(bar)}</div>
    ${isDense && html`<div class="ticks"><span>0</span><span>0.5</span><span>1</span></div>`}`;
}

export function Matrix({ confusion: { levels, counts }, rows, columns }) {
  const most = Math.max(1, ...counts.flat());
  const cell = (amount, isAgreed) =>
    html`<td class=${isAgreed ? "agreed" : "differs"} style=${{ "--share": percentOf((0.6 * amount) / most) }}>${amount || ""}</td>`;
  return html`<table class="matrix">
    <thead>
      <tr><td /><td /><th colspan=${levels.length} scope="colgroup">${columns}</th></tr>
      <tr><td /><td />${levels.map((level) => html`<th scope="col">${level}</th>`)}</tr>
    </thead>
    <tbody>
      ${counts.map(
        (row, at) => html`<tr>
          ${at === 0 && html`<th rowspan=${levels.length} scope="rowgroup"><span class="upright">${rows}</span></th>`}
          <th scope="row">${levels[at]}</th>
          ${row.map((amount, column) => cell(amount, column === at))}
        </tr>`,
      )}
    </tbody>
  </table>`;
}
