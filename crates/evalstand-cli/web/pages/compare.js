// The page that chooses runs and compares them.

import { useData } from "app/data.js";
import { commit, moment } from "app/format.js";
import { html } from "app/html.js";
import { Columns, Comparisons } from "app/pages/comparison.js";
import { usualRuns } from "app/pages/overview.js";
import { Empty, Loaded, Select } from "app/parts.js";
import { address, amend, comparisonPath, go, useTitle } from "app/router.js";
import { useEffect } from "preact/hooks";

export const runOption = (run) => [
  run.id,
  [moment(run.started_at), run.variant, commit(run), run.id].filter(Boolean).join(" · "),
];

/** Sends the browser on to the comparison that is most likely wanted. */
function Usual({ name }) {
  const evals = useData(address("/evals", { eval: name }), { every: () => 2000 });
  const trend = evals.data?.evals.find((it) => it.trend.length > 1)?.trend;
  useEffect(() => {
    if (trend) go(comparisonPath(usualRuns(trend)), { replace: true });
  }, [trend]);
  const none = html`<${Empty} title="Nothing to compare yet" command="evalstand run">
    A comparison needs two complete runs of an eval, or two of its variants.
  <//>`;
  return html`<${Loaded} from=${evals}>${() => !trend && none}<//>`;
}

function Picker({ runs: [before, ...after] }) {
  const names =
    useData("/evals?points=0&limit=200").data?.evals.filter((it) => it.runs > 1 || it.name === before.eval) ?? [];
  const trend = useData(address("/evals", { eval: before.eval, points: 200 })).data?.evals[0]?.trend ?? [];
  const options = [...new Map([...trend.toReversed(), before, ...after].map(runOption))];
  const ids = after.map(({ id }) => id);
  const setAfter = (at) => (id) => amend({ after: ids.toSpliced(at, 1, id).filter(Boolean).join(",") });
  const choices = ids.length > 1 ? [...options, ["", "Remove this column"]] : options;
  return html`<div class="aside">
    ${
      names.length > 1 &&
      html`<${Select} label="Eval" value=${before.eval} options=${names.map(({ name }) => [name, name])}
      onPick=${(name) => go(address("/compare", { eval: name }))} />`
    }
    <${Select} label="Baseline" value=${before.id} options=${options} onPick=${(id) => amend({ before: id })} />
    <span class="muted">→</span>
    ${ids.map((id, at) => html`<${Select} label="Compared run" value=${id} options=${choices} onPick=${setAfter(at)} />`)}
    <${Select} key=${ids.length} label="Add a run" options=${[["", "Add…"], ...options]} onPick=${setAfter(ids.length)} />
  </div>`;
}

export function Compare({ query }) {
  const { before, after, tolerance, flips } = query;
  const compared = useData(before && after && address("/compare", { before, after, tolerance, flips }));
  useTitle("Compare");
  if (!before || !after) return html`<${Usual} name=${query.eval} />`;
  const draw = (it) => html`<div class="heading picking"><h1>Compare</h1><${Picker} runs=${it.runs} /></div>
    <${Comparisons} ...${it} query=${query}><${Columns} ...${it} /><//>`;
  return html`<${Loaded} from=${compared}>${draw}<//>`;
}
