// One run: its figures, its categories and its results. It fills while the run is going.

import { Histogram, Interval, Outcomes, STATUSES } from "app/charts.js";
import { RunConclusion } from "app/conclusion.js";
import { useData } from "app/data.js";
import { count, measuresOf, own, whole } from "app/format.js";
import { html } from "app/html.js";
import { report } from "app/offline.js";
import { Causes, useCauses } from "app/pages/causes.js";
import { Metrics } from "app/pages/metrics.js";
import { NO_RANGE, Results, showOnly } from "app/pages/results.js";
import { RunName, RunState } from "app/pages/runs.js";
import { Card, Loaded, Notice, Origin, Stat } from "app/parts.js";
import { address, Link, useTitle } from "app/router.js";
import { useState } from "preact/hooks";

const FIRST_CATEGORIES = 8;

function Counts({ run }) {
  const item = ([status, key]) =>
    run[key] > 0 &&
    html`<span class="key ${status}">${key === "errors" ? count(run[key], status) : `${whole(run[key])} ${key}`}</span>`;
  return html`<${Outcomes} group=${run} /><p class="meta">${STATUSES.map(item)}</p>`;
}

function Facts({ run }) {
  const { usage, repeats, shown } = run;
  const k = Object.keys(repeats?.pass_at_k ?? {}).at(-1);
  const tokens = (total) => `${total !== null && usage.uncounted_calls > 0 ? "≥ " : ""}${whole(total)}`;
  const facts = [
    ["Results", run.planned > run.total ? `${whole(run.total)} of ${whole(run.planned)}` : whole(run.total)],
    run.duration_ms !== null && ["Took", shown.duration_ms],
    ["Latency", shown.p50_latency_ms, `p95 ${shown.p95_latency_ms}`],
    usage.calls > 0 && ["Cost", shown.cost, usage.judge_cost_usd !== null && `judges ${usage.shown.judge_cost_usd}`],
    usage.calls > 0 && [
      "Model calls",
      whole(usage.calls),
      usage.cached_calls > 0 && `(${whole(usage.cached_calls)} cached)`,
    ],
    usage.failed_calls > 0 && ["Failed calls", whole(usage.failed_calls)],
    usage.outside_calls > 0 && ["Calls outside results", whole(usage.outside_calls)],
    usage.unpriced_calls > 0 && ["Unpriced calls", whole(usage.unpriced_calls)],
    usage.calls > 0 && ["Tokens", `${tokens(usage.input_tokens)} in`, `${tokens(usage.output_tokens)} out`],
    k && [`pass@${k}`, repeats.shown.pass_at_k, `pass^${k} ${repeats.shown.pass_hat_k}`],
    k && ["Flaky cases", whole(repeats.flaky.length)],
  ];
  const fact = ([name, value, more]) =>
    html`<div><dt>${name}</dt><dd>${value} <span class="muted">${more}</span></dd></div>`;
  return html`<dl class="facts">${facts.filter(Boolean).map(fact)}</dl>`;
}

function Judge({ judge: { model, standing, corrected, shown } }) {
  return html`<p class="note">${model}${standing && html` · <span class="toned ${shown.tone}">${standing.text}</span>`}</p>
    ${corrected && html`<p class="note">Corrected by ${count(corrected.labelled, "labelled item")}: <strong>${corrected.shown.rating}</strong> (${corrected.shown.ci95})</p>`}`;
}

function Measure({ run, measure: { name, scorer, of }, bins, judge, query }) {
  const { shown, errors, n, skipped } = of(run);
  const bounds = (bin) => ({ scorer, from: bin.from?.toString(), below: bin.below?.toString() });
  const isChosen = (bin) => Object.entries(bounds(bin)).every(([key, value]) => query[key] === value);
  const pick = (bin) => showOnly(isChosen(bin) ? NO_RANGE : bounds(bin));
  return html`<${Stat} label=${name} value=${shown.mean} suffix=${shown.suffix}>
    <p class="note">95%: ${shown.ci95}${skipped > 0 && ` · on ${whole(n)} of ${count(run.total, "result")}`}${errors > 0 && html` · <span class="toned error">${whole(errors)} missing</span>`}</p>
    ${scorer === undefined && html`<${Counts} run=${run} />`}
    ${bins && html`<${Histogram} scorer=${name} bins=${bins} isChosen=${isChosen} onPick=${pick} />`}
    ${judge && html`<${Judge} judge=${judge} />`}
  <//>`;
}

function Categories({ run, chosen }) {
  const [isWhole, setWhole] = useState(false);
  const [all, measures] = [Object.entries(run.categories), measuresOf([run])];
  if (all.length === 0) return null;
  const cell = (group, { of }) => {
    const { mean, ci95, shown, n, skipped } = of(group);
    return html`<td title="95%: ${shown.ci95}">
      <div class="measured"><span>${shown.mean}${skipped > 0 && n > 0 && html` <span class="muted">n=${whole(n)}</span>`}</span><${Interval} mean=${mean} ends=${ci95} /></div>
    </td>`;
  };
  const row = ([name, group]) => html`<tr>
    <th scope="row"><button class="link" aria-pressed=${name === chosen}
      onClick=${() => showOnly({ category: name === chosen ? null : name })}>${name}</button></th>
    <td class="number">${whole(group.total)}${group.errors > 0 && html` <span class="toned error">(${count(group.errors, "error")})</span>`}</td>
    ${measures.map((measure) => cell(group, measure))}
  </tr>`;
  const more =
    !isWhole &&
    all.length > FIRST_CATEGORIES &&
    html`<button onClick=${() => setWhole(true)}>Show all ${whole(all.length)}</button>`;
  return html`<${Card} title="Categories" aside=${more}><div class="scroll"><table class="compact">
    <thead><tr><th>Category</th><th class="number">Results</th>${measures.map(({ name }) => html`<th>${name}</th>`)}</tr></thead>
    <tbody>${(more ? all.slice(0, FIRST_CATEGORIES) : all).map(row)}</tbody>
  </table></div><//>`;
}

function LeftOut({ run: { left_out: counts, total, id, stored } }) {
  const parts = STATUSES.filter(([, key]) => counts[key]).map(([, key]) => `${whole(counts[key])} ${key}`);
  const where = stored ? ` \`evalstand serve\` and \`evalstand export ${id}\` have every one.` : "";
  const text = `To stay small, this file leaves out some results: ${parts.join(", ")}. The figures cover all ${whole(total)}.${where}`;
  return html`<${Notice} text=${text} />`;
}

export function RunBody({ run, query }) {
  const version = `${run.status} ${run.total}`;
  const breakdown = useData(`/runs/${run.id}/breakdown`, { version }).data;
  const causes = useCauses(run, version);
  const hasJudges = !report && run.status !== "running" && Object.values(run.scorers).some((it) => it.judge);
  const appraisal = useData(hasJudges && `/runs/${run.id}/judges`);
  const measure = (it) => html`<${Measure} run=${run} measure=${it} query=${query}
    bins=${breakdown?.histograms.find(({ scorer }) => scorer === it.scorer)?.bins}
    judge=${own(appraisal.data?.judges, it.scorer) ?? it.of(run).judge} />`;
  return html`${run.status === "incomplete" && html`<${Notice} kind="error" text="This run stopped early, so its figures cover only the results that came in." />`}
    ${run.left_out && html`<${LeftOut} run=${run} />`}
    ${appraisal.error && html`<${Notice} kind="error" text="The judges' standing is unknown: ${appraisal.error}" />`}
    <${Causes} run=${run} causes=${causes} chosen=${query.cause} />
    <${Card}><div class="panels figures">${measuresOf([run]).map(measure)}</div><${Facts} run=${run} /><//>
    <${Metrics} run=${run} query=${query} />
    <${Categories} run=${run} chosen=${query.category} />
    <${Results} run=${run} query=${query} version=${version} difficulties=${breakdown?.difficulties ?? []}
      group=${causes.data?.groups.find(({ key }) => key === query.cause)} />`;
}

export function RunHeading({ run }) {
  return html`<div class="heading">
    <div>
      <h1><${RunName} run=${run} /> <${RunState} run=${run} /></h1>
      <p class="meta"><code>${run.id}</code><${Origin} run=${run} /></p>
    </div>
    ${
      !report &&
      html`<div class="aside">
        <${Link} class="button" to=${address("/", { eval: run.eval })}>History<//>
        <${Link} class="button" to=${address("/review", { run: run.id })}>Review<//>
        ${
          run.previous &&
          run.status === "completed" &&
          html`<${Link} class="button primary" to=${address("/compare", { before: run.previous, after: run.id })}>Compare with previous<//>`
        }
      </div>`
    }
  </div>`;
}

export function Run({ id, query }) {
  const run = useData(`/runs/${id}`, {
    every: (it) => (it?.status === "completed" ? null : it?.status === "running" ? 600 : 3000),
  });
  useTitle(run.data ? `${run.data.eval} ${run.data.id}` : id);
  const draw = (it) => html`<${RunHeading} run=${it} />
    <${RunConclusion} run=${it} />
    <${RunBody} run=${it} query=${query} />`;
  return html`<${Loaded} from=${run}>${draw}<//>`;
}
