// A classifier's figures: its metrics, how each label fares, and what was taken for what.

import { Interval } from "app/charts.js";
import { count, UNKNOWN, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { Card, Stat } from "app/parts.js";
import { useState } from "preact/hooks";

/** With more labels than this, the weakest come first, and the matrix waits to be asked for. */
const FIRST_LABELS = 12;
/** A larger matrix stalls a browser, and cannot be read. */
const MOST_IN_MATRIX = 80;
const NO_LABEL = "(no label)";

function Labels({ confusion, labels, shown }) {
  const figure = (it) => html`<td title="95%: ${it?.shown.ci95 ?? UNKNOWN}">
    <div class="measured"><span>${it?.shown.value ?? UNKNOWN}</span><${Interval} mean=${it?.value} ends=${it?.ci95} /></div>
  </td>`;
  const row = (at) => {
    const [name, wrong] = [confusion.labels[at], confusion.counts[at].with(at, 0)];
    const [{ support, precision, recall }, most] = [labels[name], Math.max(...wrong)];
    return html`<tr>
      <th scope="row" class="case">${name}</th><td class="number">${whole(support)}</td>
      ${figure(precision)}${figure(recall)}<td class="number">${labels[name].shown.f1}</td>
      <td class="case">${most > 0 && html`${confusion.labels[wrong.indexOf(most)] ?? NO_LABEL} <span class="muted">${whole(most)}</span>`}</td>
    </tr>`;
  };
  return html`<div class="scroll"><table class="compact">
    <thead><tr><th>Label</th><th class="number">Cases</th><th>Precision</th><th>Recall</th><th class="number">F1</th><th>Most often taken for</th></tr></thead>
    <tbody>${shown.map(row)}</tbody>
  </table></div>`;
}

function Matrix({ confusion: { labels, counts } }) {
  const row = (cells, at) => {
    const total = cells.reduce((sum, results) => sum + results, 0);
    const cell = (
      results,
      column,
    ) => html`<td class="number ${results === 0 ? "muted" : column === at ? "right" : "wrong"}"
      style=${{ "--share": percentOf(results && 0.08 + (0.3 * results) / total) }}>${whole(results)}</td>`;
    return html`<tr><th scope="row" class="case">${labels[at]}</th>${cells.map(cell)}</tr>`;
  };
  return html`<${Card} title="Confusion matrix"><div class="scroll"><table class="compact confusion">
    <thead><tr><th>Expected ↓ predicted →</th>${counts[0].map((_, at) => html`<th class="number">${labels[at] ?? NO_LABEL}</th>`)}</tr></thead>
    <tbody>${counts.map(row)}</tbody>
  </table></div><//>`;
}

export function Metrics({ run: { metrics, labels, confusion } }) {
  const [isWhole, setWhole] = useState(false);
  if (Object.keys(metrics).length === 0) return null;
  const stat = ([name, { shown }]) =>
    html`<${Stat} label=${name} value=${shown.value}><p class="note">95%: ${shown.ci95}</p><//>`;
  const all = Object.keys(labels).length > 0 ? [...confusion.labels.keys()] : [];
  const f1 = (at) => labels[confusion.labels[at]].f1 ?? 0;
  if (all.length > FIRST_LABELS) all.sort((a, b) => f1(a) - f1(b));
  const isCut = !isWhole && all.length > FIRST_LABELS;
  const aside = html`${confusion?.errors > 0 && html`<span class="toned error">${count(confusion.errors, "error")} left out</span>`}
    ${isCut && html`<button onClick=${() => setWhole(true)}>Show all ${count(all.length, "label")}</button>`}`;
  return html`<${Card} title="Metrics" aside=${aside}>
      <div class="panels figures">${Object.entries(metrics).map(stat)}</div>
      ${all.length > 0 && html`<${Labels} confusion=${confusion} labels=${labels} shown=${isCut ? all.slice(0, FIRST_LABELS) : all} />`}
    <//>
    ${all.length > 0 && !isCut && all.length <= MOST_IN_MATRIX && html`<${Matrix} confusion=${confusion} />`}`;
}
