// Variants' quality against their cost.

import { costTitle, dollarTick, measuresOf, onScale, tick } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { RunState } from "app/pages/runs.js";
import { Card, Select } from "app/parts.js";
import { Link } from "app/router.js";
import { seriesColour } from "app/trend.js";
import { useState } from "preact/hooks";

/** Round values, about four steps apart, from at most `low` to at least `high`. */
function ticksOf(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step + 1e-9);
  const length = Math.max(2, Math.ceil(high / step - 1e-9) - first + 1);
  return Array.from({ length }, (_, at) => (first + at) * step);
}

const placeAmong = (ticks) => (value) => (value - ticks[0]) / (ticks.at(-1) - ticks[0]);

function Plot({ points, showQuality }) {
  const across = ticksOf(0, Math.max(...points.map((it) => it.cost)));
  const up = ticksOf(Math.min(...points.map((it) => it.ends[0])), Math.max(...points.map((it) => it.ends[1])));
  const [x, y] = [placeAmong(across), placeAmong(up)];
  const mark = ({ run, number, cost, mean, ends: [low, high], tone, label }) => {
    const left = percentOf(x(cost));
    return html`<i style=${{ ...tone, left, bottom: percentOf(y(low)), height: percentOf(y(high) - y(low)) }} />
      <${Link} to="/runs/${run.id}" class="point" title=${label} aria-label=${label}
        style=${{ ...tone, left, bottom: percentOf(y(mean)) }}>${number}<//>`;
  };
  return html`<div class="scatter">
    ${up.map((value) => html`<span class="level" style=${{ bottom: percentOf(y(value)) }}><span>${showQuality(value)}</span></span>`)}
    ${across.map((value) => html`<span class="price" style=${{ left: percentOf(x(value)) }}>${dollarTick(value)}</span>`)}
    ${points.map(mark)}
  </div>`;
}

/** Draws nothing unless two of `runs` are different variants whose cost is known. */
export function Tradeoff({ runs }) {
  const [chosen, choose] = useState(0);
  const priced = runs.filter((run) => run.shown.cost_of_one.usd !== null);
  const measures = measuresOf(priced);
  if (new Set(priced.map((run) => run.variant)).size < 2 || measures.length === 0) return null;
  const { name, scorer, of } = measures[chosen] ?? measures[0];
  const points = runs.map((run, at) => {
    const { mean = null, ci95, shown } = of(run);
    const place = (value) => onScale(of(run), value);
    const figures = `${shown.mean}${shown.suffix} for ${run.shown.cost_of_one.text}`;
    const [title, isKnown] = [run.variant ?? run.id, mean !== null && priced.includes(run)];
    return {
      ...{ run, title, figures, isKnown, number: at + 1, label: `${title}: ${figures}` },
      ...{ cost: run.shown.cost_of_one.usd, mean: place(mean), ends: (ci95 ?? [mean, mean]).map(place) },
      tone: { "--tone": `var(--${seriesColour(at)})` },
    };
  });
  const key = ({ run, number, tone, title, figures, isKnown }) => html`<li>
    <span class="point" style=${tone}>${number}</span>
    <span><strong>${title}</strong> <span class="muted">${figures}${!isKnown && ", so not drawn"}</span> <${RunState} run=${run} /></span>
  </li>`;
  const menu =
    measures.length > 1 &&
    html`<${Select} label="Quality" value=${chosen} options=${measures.map((it, at) => [at, it.name])} onPick=${choose} />`;
  const hasJudges = runs.some((run) => Object.values(run.scorers).some((it) => it.judge));
  const drawn = points.filter((it) => it.isKnown);
  return html`<${Card} title="Quality against cost" aside=${menu}><div class="tradeoff">
    <figure>
      <figcaption class="note">${name}, with its 95% interval</figcaption>
      ${drawn.length > 0 && html`<${Plot} points=${drawn} showQuality=${scorer === undefined ? (share) => `${tick(100 * share)}%` : tick} />`}
      <p class="note number">${costTitle(runs)} of a result${hasJudges && ", with its judges"}</p>
    </figure>
    <ol>${points.map(key)}</ol>
  </div><//>`;
}
