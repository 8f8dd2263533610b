// Each eval's scores and cost over time.

import { Outcomes } from "app/charts.js";
import { useData } from "app/data.js";
import { costTitle, count, dollarTick, measuresOf, moment, onScale, tick } from "app/format.js";
import { html } from "app/html.js";
import { NoRuns, RunState, RunTable } from "app/pages/runs.js";
import { Loaded, Origin, Pager, Stat } from "app/parts.js";
import { address, comparisonPath, go, Link, useTitle } from "app/router.js";
import { seriesColour, Trend } from "app/trend.js";

const EVALS_A_PAGE = 8;

function Tip({ run, figure }) {
  return html`<p><strong>${figure}</strong></p>
    <p class="muted">
      <code>${run.id}</code> ${run.variant} · ${count(run.total, "result")}
      ${run.errors > 0 && ` · ${count(run.errors, "error")}`}${run.partial && " · selected cases only"}
    </p>
    <p class="meta"><${Origin} run=${run} /></p>`;
}

function Panel({ trend, variants, name, read, describe, headline, suffix, ...chart }) {
  const lines = variants.map((variant) => trend.map((run) => (run.variant === variant ? read(run) : null)));
  return html`<${Stat} label=${name} value=${headline(trend.at(-1))} suffix=${suffix}>
    <${Trend} label="${name} over time" times=${trend.map((run) => run.started_at)} lines=${lines} ...${chart}
      explain=${(at) => html`<${Tip} run=${trend[at]} figure=${describe(trend[at])} />`}
      onPick=${(at) => go(`/runs/${trend[at].id}`)} />
  <//>`;
}

function Panels({ trend, variants, height }) {
  const shared = { trend, variants, height };
  const ofLast = variants.length > 1 && trend.at(-1).variant !== null ? ` ${trend.at(-1).variant}` : "";
  const score = ({ name, scorer, of }) => {
    const headline = (run) => of(run).shown.mean;
    const describe = (run) => `${headline(run)}${of(run).shown.suffix} (95%: ${of(run).shown.ci95})`;
    const rated = trend.map(of).findLast((it) => it.rating);
    const place = (value) => onScale(rated, value);
    const read = (run) => of(run).ci95 && { mean: place(of(run).mean), ci95: of(run).ci95.map(place) };
    return html`<${Panel} ...${shared} name=${name} read=${read} headline=${headline} describe=${describe}
      suffix=${of(trend.at(-1)).shown.suffix + ofLast} bounds=${[0, 1].map(place)}
      show=${scorer === undefined ? (share) => `${tick(100 * share)}%` : tick} />`;
  };
  const spent = (run) => run.shown.uncached;
  return html`<div class="panels">
    ${measuresOf(trend).map(score)}
    ${
      trend.some((run) => run.uncached.cost_usd !== null) &&
      html`<${Panel} ...${shared} name="${costTitle(trend)} of a run" read=${(run) => ({ mean: run.uncached.cost_usd })}
        headline=${spent} describe=${spent} suffix=${ofLast} show=${dollarTick} />`
    }
  </div>`;
}

function Eval({ name, runs, latest, trend, usual, isAlone }) {
  const variants = [...new Set(trend.map((run) => run.variant))];
  const key = (variant, at) =>
    html`<span class="key" style=${{ "--tone": `var(--${seriesColour(at)})` }}>${variant ?? "no variant"}</span>`;
  return html`<section class="card">
    <header>
      <h2><${Link} to=${address("/", { eval: name })} class=${isAlone ? "" : "row-link"}>${name}<//></h2>
      <span class="muted">${count(runs, "run")}</span>
      ${variants.length > 1 && variants.map(key)}
      <div class="aside">
        <${RunState} run=${latest} />
        <${Outcomes} group=${latest} />
        <${Link} to="/runs/${latest.id}">Last run, ${moment(latest.started_at)}<//>
        ${usual.length > 1 && html`<${Link} to=${comparisonPath(usual)} class="button">Compare<//>`}
      </div>
    </header>
    ${
      trend.length
        ? html`<${Panels} trend=${trend} variants=${variants} height=${isAlone ? 200 : 130} />`
        : html`<p class="padded muted">The charts begin with the first complete run.</p>`
    }
  </section>`;
}

export function Overview({ query }) {
  const isAlone = Boolean(query.eval);
  const wanted = isAlone ? { eval: query.eval, points: 500 } : { offset: query.offset, limit: EVALS_A_PAGE };
  const evals = useData(address("/evals", wanted), { every: () => 2000 });
  useTitle(query.eval ?? "Overview");
  const draw = (page) =>
    page.total === 0
      ? html`<${NoRuns} name=${query.eval} />`
      : html`<div class="heading">
            <h1>${query.eval ?? "Overview"}</h1>
            <p class="muted">Complete runs, oldest first. Bands are 95% intervals.</p>
          </div>
          ${page.evals.map((it) => html`<${Eval} key=${it.name} ...${it} isAlone=${isAlone} />`)}
          ${isAlone ? html`<${RunTable} query=${query} />` : html`<${Pager} page=${page} />`}`;
  return html`<${Loaded} from=${evals}>${draw}<//>`;
}
