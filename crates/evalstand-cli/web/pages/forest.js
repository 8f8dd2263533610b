// A forest plot: each difference with its interval, by scorer and then by category.

import { Interval } from "app/charts.js";
import { own, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { Badge, Card } from "app/parts.js";
import { useState } from "preact/hooks";

/** With more rows than this, a scorer's categories are folded unless one of them regressed. */
const MOST_UNFOLDED = 30;

/** The difference of a scorer, or of the pass rate where none is named. */
export const differenceOf = (group, scorer) => (scorer === undefined ? group.pass_rate : own(group.scorers, scorer));

function Row({ label, difference: it, place: placeShare, width = 1, tolerance, kind }) {
  const place = (diff) => placeShare(diff / width);
  return html`<tr class=${kind}>
    <th scope="row">${label}</th>
    <td class="number muted">${whole(it.pairs)}</td>
    <td class="number">${it.shown.before} <span class="muted">→</span> ${it.shown.after}</td>
    <td class="plot" style=${{ "--tolerance": percentOf(placeShare(-tolerance)) }}>
      <${Interval} mean=${place(it.diff)} ends=${it.ci95.map(place)} kind=${it.shown.tone} />
    </td>
    <td class="number toned ${it.shown.tone}">${it.shown.diff}</td>
    <td class="number muted">${it.shown.ci95}</td>
    <td class="number muted" title="Before correction: ${it.shown.p} (${it.test})">${it.shown.p_adjusted}</td>
    <td>${it.verdict !== "pass" && html`<${Badge} kind=${it.shown.tone}>${it.verdict}<//>`}</td>
  </tr>`;
}

function Measure({ name, overall, categories, isOpenAtFirst, ...shared }) {
  const [isOpen, setOpen] = useState(isOpenAtFirst || categories.some(([, it]) => it.verdict === "regression"));
  const label = categories.length
    ? html`<button class="fold" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>${name}</button>`
    : name;
  return html`<tbody>
    <${Row} label=${label} difference=${overall} kind="overall" ...${shared} />
    ${isOpen && categories.map(([category, it]) => html`<${Row} label=${category} difference=${it} kind="part" ...${shared} />`)}
  </tbody>`;
}

export function Forest({ comparison }) {
  const measure = (scorer) => ({
    name: scorer ?? "Pass rate",
    overall: differenceOf(comparison, scorer),
    categories: Object.entries(comparison.categories)
      .map(([name, group]) => [name, differenceOf(group, scorer)])
      .filter(([, it]) => it),
  });
  const means = [undefined, ...Object.keys(comparison.scorers)].map(measure).filter(({ overall }) => overall);
  const metric = ([name, overall]) => ({ name, overall, categories: [], width: name === "mcc" ? 2 : 1 });
  const measures = [...means, ...Object.entries(comparison.metrics).map(metric)];
  if (measures.length === 0) return null;
  const rows = measures.reduce((sum, { categories }) => sum + 1 + categories.length, 0);
  const ends = measures.flatMap(({ overall, categories, width = 1 }) =>
    [overall, ...categories.map(([, it]) => it)].flatMap(({ ci95 }) => ci95.map((end) => Math.abs(end) / width)),
  );
  const widest = ends.reduce((most, end) => Math.max(most, end), comparison.tolerance + 0.01);
  const reach = Math.ceil(widest * 10) / 10;
  const shared = { place: (diff) => 0.5 + diff / (2 * reach), tolerance: comparison.tolerance };
  const note = html`<span class="muted">95% intervals, as a share of each scale. The dashed line is the tolerance, ${comparison.tolerance}.</span>`;
  return html`<${Card} title="Differences" aside=${note}><div class="scroll"><table class="compact forest">
    <thead><tr>
      <th>Scorer and category</th><th class="number">Cases</th><th class="number">Before → after</th>
      <th class="axis"><div class="ticks"><span>−${reach} worse</span><span>0</span><span>better +${reach}</span></div></th>
      <th class="number">Change</th><th class="number">95% interval</th>
      <th class="number" title="Corrected for ${comparison.tests} tests by Holm's method">Adjusted p</th><td />
    </tr></thead>
    ${measures.map((it) => html`<${Measure} ...${it} ...${shared} isOpenAtFirst=${rows <= MOST_UNFOLDED} />`)}
  </table></div><//>`;
}
