// How far people agree with each other.

import { Matrix } from "app/charts.js";
import { useData } from "app/data.js";
import { count, whole } from "app/format.js";
import { html } from "app/html.js";
import { ItemFields } from "app/pages/item.js";
import { ReviewHeading } from "app/pages/review.js";
import { Card, Empty, Loaded, Notices, Stat, Tags } from "app/parts.js";
import { Field, Text } from "app/values.js";

export function Disputed({ title, items, ratings }) {
  const item = (it) => html`<article class="flip">
    <div class="meta">${ratings(it).map((of) => html`<${Tags} of=${of} />`)}</div>
    <${ItemFields} item=${it} />
    ${it.reasoning && html`<div class="fields"><${Field} label="The judge's reasoning"><${Text} value=${it.reasoning} /><//></div>`}
  </article>`;
  return items.length > 0 && html`<details><summary>${title}</summary>${items.map(item)}</details>`;
}

function Pair({ pair }) {
  const [first, second] = pair.annotators;
  return html`<div class="pair">
    <${Stat} label="Kappa of ${first} and ${second}" value=${pair.shown.kappa} suffix=${pair.interpretation && ` ${pair.interpretation}`}>
      <p class="note">${pair.kappa_ci95 && `95%: ${pair.shown.kappa_ci95}`}</p>
      <dl class="list">
        <dt>Weighted kappa</dt><dd>${pair.shown.kappa_quadratic}</dd>
        <dt>Same rating</dt><dd>${pair.shown.exact}</dd>
        <dt>Mean distance</dt><dd>${pair.shown.mae}</dd>
        <dt>Items</dt><dd>${whole(pair.items)}</dd>
      </dl>
    <//>
    <${Matrix} confusion=${pair.confusion} rows=${first} columns=${second} />
  </div>`;
}

function Criterion({ name, it }) {
  const figures = html`<span>Krippendorff's alpha <strong>${it.shown.alpha}</strong></span>
    <span class="muted">${whole(it.items)} of ${count(it.labelled_items, "item")} labelled twice or more</span>`;
  const ratings = ({ labels }) =>
    Object.entries(labels).map(([name, { score, notes }]) => ({ [name]: notes ? `${score}: ${notes}` : score }));
  return html`<${Card} title=${name} aside=${figures}>
    <div class="pairs">${it.pairs.map((pair) => html`<${Pair} pair=${pair} />`)}</div>
    <${Disputed} title="Where people differ most" items=${it.disagreements} ratings=${ratings} />
    ${it.notes.length > 0 && html`<div class="padded stack"><${Notices} texts=${it.notes} /></div>`}
  <//>`;
}

export function Agreement() {
  const draw = ({ criteria, problems, notes }) => html`<${Notices} kind="error" texts=${[...problems, ...notes]} />
    ${Object.entries(criteria).map(([name, it]) => html`<${Criterion} name=${name} it=${it} />`)}
    ${
      Object.keys(criteria).length === 0 &&
      html`<${Empty} title="No labels yet" command="evalstand review">Have two people score the same sample, in the queue here or in a terminal.<//>`
    }`;
  return html`<${ReviewHeading} path="/review/agreement" /><${Loaded} from=${useData("/agreement", { every: () => 5000 })}>${draw}<//>`;
}
