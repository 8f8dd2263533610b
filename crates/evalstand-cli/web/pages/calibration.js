// How far each judge agrees with people, and can be trusted today.

import { Matrix } from "app/charts.js";
import { useData } from "app/data.js";
import { count, moment, tick, whole } from "app/format.js";
import { html } from "app/html.js";
import { Disputed } from "app/pages/agreement.js";
import { ReviewHeading } from "app/pages/review.js";
import { Card, Empty, Loaded, Notice, Sentence, Stat, Verdict } from "app/parts.js";
import { Link } from "app/router.js";
import { Trend } from "app/trend.js";
import { useState } from "preact/hooks";

const FIGURES = {
  bias: "Bias",
  mae: "Error",
  max_drift: "Limit",
  spearman: "Spearman",
  kappa_quadratic: "Kappa",
  cost: "Cost",
};

function InUse({ judges }) {
  const judge = ({ scorer, model, run, eval: name, shown }) => html`<li class="meta plain">
    <strong>${scorer}</strong><span class="toned standing ${shown.tone}">${shown.text}</span>
    <span class="muted">${model}, in <${Link} to="/runs/${run}">${name}<//></span>
  </li>`;
  const aside = html`<span class="muted">As each eval last ran</span>`;
  return html`<${Card} title="Judges in use" aside=${aside}><ul class="padded stack">${judges.map(judge)}</ul><//>`;
}

function Ranking({ judges, shown, onPick }) {
  const row = (it) => html`<tr>
    <th scope="row">
      <div class="meta">
        <button class="link" aria-pressed=${it === shown} onClick=${() => onPick(it.fingerprint)}>${it.model}</button>
        <${Verdict} of=${it.shown.verdict} />${it.in_use && html`<span>in use</span>`}
      </div>
    </th>
    <td class="number">${whole(it.items)}${it.errors > 0 && html` <span class="toned error">(${count(it.errors, "error")})</span>`}</td>
    ${Object.keys(FIGURES).map((key) => html`<td class="number">${it.shown[key]}</td>`)}
    <td class="number muted">${moment(it.calibrated_at)}</td>
  </tr>`;
  const titles = ["Items", ...Object.values(FIGURES), "Calibrated"];
  return html`<div class="scroll"><table class="compact ranking">
    <thead><tr><th>Judge${judges.length > 1 && ", the best first"}</th>${titles.map((title) => html`<th class="number">${title}</th>`)}</tr></thead>
    <tbody>${judges.map(row)}</tbody>
  </table></div>`;
}

function Judge({ it }) {
  const { history, shown } = it;
  const explain = (at) => {
    const { shown, items, calibrated_at: time } = history[at];
    return html`<p><strong>Error ${shown.mae}</strong></p><p class="muted">${count(items, "labelled item")} · ${moment(time)}</p>`;
  };
  const remark = ([label, text]) => html`<dt>${label}</dt><dd><${Sentence} text=${text} /></dd>`;
  return html`${shown.warnings.length > 0 && html`<div class="padded stack warnings">${shown.warnings.map(({ text, tone }) => html`<${Notice} kind=${tone} text=${text} />`)}</div>`}
    <div class="pairs">
      <div class="pair">
        <${Stat} label="Mean error of ${it.model}" value=${shown.mae} suffix=" points">
          <p class="note toned ${shown.verdict.tone}">${shown.standing}</p>
          <dl class="list remarks note">${shown.remarks.map(remark)}</dl>
        <//>
        <${Matrix} confusion=${it.confusion} rows="people" columns="judge" />
      </div>
      <div class="stat">
        <h3 class="meta">Drift over time <span class="key call">mean error</span><span class="key limit">limit</span></h3>
        <${Trend} label="Drift over time" times=${history.map((each) => each.calibrated_at)} show=${tick} explain=${explain} height=${210}
          lines=${["mae", "max_drift"].map((figure) => history.map((each) => ({ mean: each[figure] })))} />
      </div>
    </div>
    <${Disputed} title="Where the judge is furthest from people" items=${it.misses} ratings=${(miss) => [{ judge: miss.judge }, miss.people]} />`;
}

function Criterion({ name, judges }) {
  const [chosen, choose] = useState();
  const shown = judges.find((it) => it.fingerprint === chosen) ?? judges.find((it) => it.in_use) ?? judges[0];
  return html`<${Card} title=${name} aside=${html`<span class="muted">Each judge against people, in rating points</span>`}>
    <${Ranking} judges=${judges} shown=${shown} onPick=${choose} /><${Judge} it=${shown} />
  <//>`;
}

export function Calibration() {
  const draw = ({ in_use: used, criteria }) => html`${used.length > 0 && html`<${InUse} judges=${used} />`}
    ${Object.entries(criteria).map(([name, judges]) => html`<${Criterion} key=${name} name=${name} judges=${judges} />`)}
    ${
      Object.keys(criteria).length === 0 &&
      html`<${Empty} title="No judge is calibrated yet" command="evalstand calibrate">Label a sample, then set the judge against those labels.<//>`
    }`;
  const judges = useData("/judges", { every: () => 5000 });
  return html`<${ReviewHeading} path="/review/calibration" /><${Loaded} from=${judges}>${draw}<//>`;
}
