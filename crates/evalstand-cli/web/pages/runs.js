// The list of runs, from which some can be chosen for a comparison.

import { Outcomes } from "app/charts.js";
import { useData } from "app/data.js";
import { commit, count, measuresOf, moment, whole } from "app/format.js";
import { html } from "app/html.js";
import { Badge, Card, Empty, Loaded, openRow, Pager, Tags, Verdict } from "app/parts.js";
import { address, comparisonPath, go, Link, useTitle } from "app/router.js";
import { useState } from "preact/hooks";

export function NoRuns({ name }) {
  return html`<${Empty} title=${name ? `No runs of ${name}` : "No runs yet"} command="evalstand run">
    Run your evals, and they appear here as they go. <code>evalstand init</code> writes a first one.
  <//>`;
}

export const RunName = ({ run }) =>
  html`${run.eval}${run.variant !== null && html` <span class="variant">${run.variant}</span>`}`;

function partOf({ shard, ended_early: end }) {
  if (end) return `${end.reason === "dropped" ? "dropped" : "ended"} after ${count(end.cases, "case")}`;
  return shard ? `shard ${shard.index}/${shard.count}` : "selected cases";
}

/** Whatever keeps a run's figures from being the whole story. */
export function RunState({ run }) {
  return html`${run.status !== "completed" && html`<${Badge} kind=${run.status} />`}
    ${run.partial && html`<${Badge} kind="scored">${partOf(run)}<//>`}
    ${run.errors > 0 && html`<${Badge} kind="error">${count(run.errors, "error")}<//>`}`;
}

function Row({ run, isChosen, onChoose }) {
  const means = measuresOf([run]).filter(({ scorer }) => scorer !== undefined);
  const mean = ({ name, of }) =>
    html`<span><span class="muted">${name}</span> ${of(run).shown.mean}${of(run).shown.suffix}${of(run).skipped > 0 && ` n=${of(run).n}`}</span>`;
  return html`<tr onClick=${openRow}>
    ${
      onChoose &&
      html`<td><input type="checkbox" aria-label="Choose ${run.id}" checked=${isChosen} onChange=${onChoose}
        disabled=${run.status !== "completed"} /></td>`
    }
    <td class="tight"><${Link} to="/runs/${run.id}" class="row-link"><code>${run.id}</code><//></td>
    <td class="which"><div class="meta strong"><span class="name"><${RunName} run=${run} /></span><${Verdict} of=${run.shown.verdict} /><${RunState} run=${run} /></div></td>
    <td class="tight muted">${moment(run.started_at)}</td>
    <td class="number" data-label="Results">${whole(run.total)}</td>
    <td class="bar"><${Outcomes} group=${run} /></td>
    <td class="number rate" data-label="Pass rate">${run.shown.pass_rate}</td>
    <td><div class="meta plain">${means.map(mean)}</div></td>
    <td class="number" data-label="Cost">${run.shown.cost}</td>
    <td><div class="meta">${run.commit && html`<code>${commit(run)}</code>`}<${Tags} of=${run.metadata} /></div></td>
  </tr>`;
}

export function RunRows({ runs, chosen, onChoose }) {
  return html`<div class="scroll"><table class="rows runs">
    <thead><tr>
      ${onChoose && html`<td />`}<th>Run</th><th>Eval</th><th>Started</th><th class="number">Results</th><td />
      <th class="number">Pass rate</th><th>Means</th><th class="number">Cost</th><th>Commit and metadata</th>
    </tr></thead>
    <tbody>${runs.map(
      (run) => html`<${Row} key=${run.id} run=${run} isChosen=${chosen?.some(({ id }) => id === run.id)}
        onChoose=${onChoose && (() => onChoose(run))} />`,
    )}</tbody>
  </table></div>`;
}

export function RunTable({ query }) {
  const runs = useData(address("/runs", { eval: query.eval, offset: query.offset }), { every: () => 2000 });
  const [chosen, setChosen] = useState([]);
  const choose = (run) => {
    const others = chosen.filter(({ id }) => id !== run.id);
    setChosen(others.length < chosen.length ? others : [...chosen, run]);
  };
  const compare = () =>
    go(
      comparisonPath(
        chosen.toSorted((a, b) => Date.parse(a.started_at) - Date.parse(b.started_at)).map(({ id }) => id),
      ),
    );
  const action = html`<button class="primary" disabled=${chosen.length < 2} onClick=${compare}>
    ${chosen.length < 2 ? "Choose runs to compare" : `Compare ${chosen.length} runs`}
  </button>`;
  const draw = (page) =>
    page.total === 0
      ? html`<${NoRuns} name=${query.eval} />`
      : html`<${Card} title=${count(page.total, "run")} aside=${action}>
          <${RunRows} runs=${page.runs} chosen=${chosen} onChoose=${choose} /><${Pager} page=${page} />
        <//>`;
  return html`<${Loaded} from=${runs}>${draw}<//>`;
}

export function Runs({ query }) {
  useTitle("Runs");
  return html`<div class="heading"><h1>Runs</h1></div><${RunTable} query=${query} />`;
}
