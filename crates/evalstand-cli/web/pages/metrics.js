// A classifier's figures: its metrics, how each label fares, and what was taken for what.

import { Interval } from "app/charts.js";
import { count, UNKNOWN, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { NO_CELL, NO_LABEL, showOnly } from "app/pages/results.js";
import { Card, Stat } from "app/parts.js";
import { useState } from "preact/hooks";

/** With more labels than this, the weakest come first, and the matrix waits to be asked for. */
const FIRST_LABELS = 12;
/** A larger matrix stalls a browser, and cannot be read. */
const MOST_IN_MATRIX = 80;

/** Shows the results in a row of the matrix, or in one cell of it. */
function Pick({ labels, row, column, query, children }) {
  const hasNoLabel = column === labels.length;
  const cell = { expected: labels[row], predicted: labels[column], no_label: hasNoLabel ? "true" : undefined };
  const isChosen = Object.entries(cell).every(([key, value]) => query[key] === value);
  const label = `${labels[row]} taken for ${labels[column] ?? NO_LABEL}`;
  return html`<button class="link" aria-pressed=${isChosen} title=${column === undefined ? null : label}
    onClick=${() => showOnly(isChosen ? NO_CELL : { ...cell, status: null })}>${children}</button>`;
}

function Labels({ confusion, labels, shown, query }) {
  const figure = (it) => html`<td title="95%: ${it?.shown.ci95 ?? UNKNOWN}">
    <div class="measured"><span>${it?.shown.value ?? UNKNOWN}</span><${Interval} mean=${it?.value} ends=${it?.ci95} /></div>
  </td>`;
  const row = (at) => {
    const [name, wrong] = [confusion.labels[at], confusion.counts[at].with(at, 0)];
    const [{ support, precision, recall }, most] = [labels[name], Math.max(...wrong)];
    const pick = (text, column) =>
      html`<${Pick} labels=${confusion.labels} row=${at} column=${column} query=${query}>${text}<//>`;
    return html`<tr>
      <th scope="row" class="case">${pick(name)}</th><td class="number">${whole(support)}</td>
      ${figure(precision)}${figure(recall)}<td class="number">${labels[name].shown.f1}</td>
      <td class="case">${most > 0 && html`${pick(confusion.labels[wrong.indexOf(most)] ?? NO_LABEL, wrong.indexOf(most))} <span class="muted">${whole(most)}</span>`}</td>
    </tr>`;
  };
  return html`<div class="scroll"><table class="compact">
    <thead><tr><th>Label</th><th class="number">Cases</th><th>Precision</th><th>Recall</th><th class="number">F1</th><th>Most often taken for</th></tr></thead>
    <tbody>${shown.map(row)}</tbody>
  </table></div>`;
}

function Matrix({ confusion: { labels, counts }, query }) {
  const row = (cells, at) => {
    const total = cells.reduce((sum, results) => sum + results, 0);
    const cell = (
      results,
      column,
    ) => html`<td class="number ${results === 0 ? "muted" : column === at ? "right" : "wrong"}"
      style=${{ "--share": percentOf(results && 0.08 + (0.3 * results) / total) }}>
      ${results === 0 ? "0" : html`<${Pick} labels=${labels} row=${at} column=${column} query=${query}>${whole(results)}<//>`}
    </td>`;
    return html`<tr><th scope="row" class="case">${labels[at]}</th>${cells.map(cell)}</tr>`;
  };
  return html`<${Card} title="Confusion matrix"><div class="scroll"><table class="compact confusion">
    <thead><tr><th>Expected ↓ predicted →</th>${counts[0].map((_, at) => html`<th class="number">${labels[at] ?? NO_LABEL}</th>`)}</tr></thead>
    <tbody>${counts.map(row)}</tbody>
  </table></div><//>`;
}

export function Metrics({ run: { metrics, labels, confusion }, query }) {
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
      ${all.length > 0 && html`<${Labels} confusion=${confusion} labels=${labels} query=${query} shown=${isCut ? all.slice(0, FIRST_LABELS) : all} />`}
    <//>
    ${all.length > 0 && !isCut && all.length <= MOST_IN_MATRIX && html`<${Matrix} confusion=${confusion} query=${query} />`}`;
}
