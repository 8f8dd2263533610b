// The first page of a report file: how the command ended, and its runs and comparisons.

import { Conclusion } from "app/conclusion.js";
import { html } from "app/html.js";
import { report } from "app/offline.js";
import { Columns, Comparisons } from "app/pages/comparison.js";
import { RunBody, RunHeading } from "app/pages/run.js";
import { RunRows } from "app/pages/runs.js";
import { Card, Notice, Notices } from "app/parts.js";
import { useTitle } from "app/router.js";

export function Report({ query }) {
  const runs = report.runs.map(({ run }) => run);
  const { comparisons } = report;
  const evals = Map.groupBy(runs, (run) => run.eval);
  useTitle([...evals.keys()].join(", ") || "Report");
  const only = runs.length === 1 && runs[0];
  const problem = ({ place, message, frames = [] }) =>
    html`<${Notice} kind="error"><div class="text code">${[`${place}: ${message}`, ...frames].join("\n")}</div><//>`;
  const columns = [...evals.values()]
    .filter((them) => them.length > 1)
    .map((them) => html`<${Columns} runs=${them} comparisons=${comparisons} />`);
  return html`${only ? html`<${RunHeading} run=${only} />` : html`<div class="heading"><h1>Report</h1></div>`}
    ${report.problems.map(problem)}
    <${Conclusion} of=${report.conclusion} />
    <${Notices} texts=${[...report.races, ...report.notes]} />
    ${runs.length > 1 && html`<${Card} title="Runs"><${RunRows} runs=${runs} /><//>`}
    ${comparisons.length ? html`<${Comparisons} runs=${runs} comparisons=${comparisons} query=${query}>${columns}<//>` : columns}
    ${only && html`<${RunBody} run=${only} query=${query} />`}`;
}
