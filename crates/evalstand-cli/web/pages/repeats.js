// The repeats of one case, side by side.

import { useData } from "app/data.js";
import { html } from "app/html.js";
import { ScoreBadge } from "app/pages/results.js";
import { Badge, Card, Loaded } from "app/parts.js";
import { Field, Pictures, Value } from "app/values.js";

/** `link(repeat, children)` leads to one of them. */
export function Repeats({ id, position, link }) {
  const repeats = useData(`/runs/${id}/results/${position}`);
  const column = (it) => html`<article>
    <${Field} label=${html`${link(it, `Repeat ${it.repeat}`)} <${Badge} kind=${it.status} />`}>
      ${it.error === null ? html`<${Value} of=${it.shown.output} />` : html`<div class="text code toned error">${it.error}</div>`}
    <//>
    ${it.tools.length > 0 && html`<p class="note">Tools: ${it.tools.join(" → ")}</p>`}
    <p class="meta">${it.badges.map((badge) => html`<span>${badge.name} <${ScoreBadge} badge=${badge} /></span>`)}</p>
  </article>`;
  const draw = (it) => html`<${Pictures} of=${it}><div class="fields repeats">${it.repeats.map(column)}</div><//>`;
  return html`<${Card} title="Repeats"><${Loaded} from=${repeats}>${draw}<//><//>`;
}
