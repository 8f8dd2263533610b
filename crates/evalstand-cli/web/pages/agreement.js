// How far people agree with each other, and each judge with them.

import { Matrix } from "app/charts.js";
import { useData } from "app/data.js";
import { count, moment, tick, whole } from "app/format.js";
import { html } from "app/html.js";
import { ReviewHeading } from "app/pages/review.js";
import { Badge, Card, Empty, Field, Loaded, Notices, Stat, Tags, Text, Verdict } from "app/parts.js";
import { Trend } from "app/trend.js";

function Disputed({ title, items, ratings }) {
  const item = (it) => html`<article class="flip">
    <div class="meta">${ratings(it).map((of) => html`<${Tags} of=${of} />`)}</div>
    <div class="fields">
      <${Field} label="Question"><${Text} value=${it.question} /><//>
      <${Field} label="Response"><${Text} value=${it.response} /><//>
      ${it.reasoning && html`<${Field} label="The judge's reasoning"><${Text} value=${it.reasoning} /><//>`}
    </div>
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

/** `history` holds the calibrations of one criterion and model, oldest first. */
function Judge({ history }) {
  const it = history.at(-1);
  const explain = (at) => {
    const { shown, model, items, calibrated_at: time } = history[at];
    return html`<p><strong>Error ${shown.mae}</strong></p><p class="muted">${model} · ${count(items, "labelled item")} · ${moment(time)}</p>`;
  };
  const state = html`<span class="muted">${it.model} · ${count(it.items, "labelled item")} · ${moment(it.calibrated_at)}</span>
    ${it.errors > 0 && html`<${Badge} kind="error">${count(it.errors, "error")}<//>`}
    <${Verdict} of=${it.shown.verdict} />`;
  const people = (figure) => it.ceiling && html`<span class="muted"> people ${it.ceiling.shown[figure]}</span>`;
  return html`<${Card} title=${it.criterion} aside=${state}>
    <div class="pairs">
      <div class="pair">
        <${Stat} label="Mean error of the judge" value=${it.shown.mae} suffix=" points">
          <p class="note">${it.ceiling && `People differ by ${it.ceiling.shown.mae}`}</p>
          <dl class="list">
            <dt>Bias</dt><dd>${it.shown.bias}</dd>
            <dt>Rank correlation</dt><dd>${it.shown.spearman}</dd>
            <dt>Weighted kappa</dt><dd>${it.shown.kappa_quadratic}${people("kappa_quadratic")}</dd>
          </dl>
        <//>
        <${Matrix} confusion=${it.confusion} rows="people" columns="judge" />
      </div>
      <div class="stat">
        <h3 class="meta">Drift over time <span class="key call">mean error</span><span class="key limit">limit</span></h3>
        <${Trend} label="Drift over time" times=${history.map((each) => each.calibrated_at)} show=${tick} explain=${explain} height=${210}
          lines=${["mae", "max_drift"].map((figure) => history.map((each) => ({ mean: each[figure] })))} />
      </div>
    </div>
    <${Disputed} title="Where the judge is furthest from people" items=${it.misses} ratings=${(miss) => [{ judge: miss.judge }, miss.people]} />
  <//>`;
}

export function Calibration() {
  const draw = ({ calibrations }) =>
    calibrations.length
      ? [...Map.groupBy(calibrations, (it) => `${it.criterion} ${it.model}`)].map(
          ([name, all]) => html`<${Judge} key=${name} history=${all.toReversed()} />`,
        )
      : html`<${Empty} title="No judge is calibrated yet" command="evalstand calibrate">Label a sample, then set the judge against those labels.<//>`;
  const calibrations = useData("/calibrations?limit=500", { every: () => 5000 });
  return html`<${ReviewHeading} path="/review/calibration" /><${Loaded} from=${calibrations}>${draw}<//>`;
}
