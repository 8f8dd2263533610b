// The page that chooses runs and compares them.

import { useData } from "app/data.js";
import { html } from "app/html.js";
import { Columns, Comparisons } from "app/pages/comparison.js";
import { runOptions } from "app/pages/menus.js";
import { Empty, Loaded, Select } from "app/parts.js";
import { address, amend, comparisonPath, go, useTitle } from "app/router.js";
import { useEffect } from "preact/hooks";

/** Sends the browser on to the comparison that is most likely wanted. */
function Usual({ name }) {
  const evals = useData(address("/evals", { eval: name, points: 0 }), { every: () => 2000 });
  const usual = evals.data?.evals.find((it) => it.usual.length > 1)?.usual;
  useEffect(() => {
    if (usual) go(comparisonPath(usual), { replace: true });
  }, [usual]);
  const none = html`<${Empty} title="Nothing to compare yet" command="evalstand run">
    A comparison needs two complete runs of an eval, or two of its variants.
  <//>`;
  return html`<${Loaded} from=${evals}>${() => !usual && none}<//>`;
}

function Picker({ runs: [before, ...after] }) {
  const names =
    useData("/evals?points=0&limit=200").data?.evals.filter((it) => it.runs > 1 || it.name === before.eval) ?? [];
  const trend = useData(address("/evals", { eval: before.eval, points: 200 })).data?.evals[0]?.trend ?? [];
  const known = [...trend.toReversed(), before, ...after];
  const options = runOptions(known);
  const baselines = runOptions(known.filter((run) => !run.picked && !run.ended_early));
  const ids = after.map(({ id }) => id);
  const setAfter = (at) => (id) => amend({ after: ids.toSpliced(at, 1, id).filter(Boolean).join(",") });
  const choices = ids.length > 1 ? [...options, ["", "Remove this column"]] : options;
  return html`<div class="aside">
    ${
      names.length > 1 &&
      html`<${Select} label="Eval" value=${before.eval} options=${names.map(({ name }) => [name, name])}
      onPick=${(name) => go(address("/compare", { eval: name }))} />`
    }
    <${Select} label="Baseline" value=${before.id} options=${baselines} onPick=${(id) => amend({ before: id })} />
    <span class="muted">→</span>
    ${ids.map((id, at) => html`<${Select} label="Compared run" value=${id} options=${choices} onPick=${setAfter(at)} />`)}
    <${Select} key=${ids.length} label="Add a run" options=${[["", "Add…"], ...options]} onPick=${setAfter(ids.length)} />
  </div>`;
}

export function Compare({ query }) {
  const { before, after, tolerance, flips } = query;
  const compared = useData(after && address("/compare", { before, after, tolerance, flips }));
  useTitle("Compare");
  if (!after) return html`<${Usual} name=${query.eval} />`;
  const draw = (it) => html`<div class="heading picking">
      <h1>Compare</h1>
      ${before ? html`<${Picker} runs=${it.runs} />` : html`<p class="muted">With its baseline, as its gate found when it ran.</p>`}
    </div>
    <${Comparisons} ...${it} query=${query}><${Columns} ...${it} /><//>`;
  return html`<${Loaded} from=${compared}>${draw}<//>`;
}
