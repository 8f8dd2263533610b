// What a command, a run or a comparison comes to, in the words with which the terminal ends.

import { count } from "app/format.js";
import { html } from "app/html.js";
import { report } from "app/offline.js";
import { Sentence } from "app/parts.js";
import { address, Link } from "app/router.js";

export function Conclusion({ of, children }) {
  if (!of) return null;
  return html`<section class="verdict ${of.tone}">
    <h2>${of.word}</h2>
    <div>${of.reasons.map((text) => html`<p class="reason"><${Sentence} text=${text} /></p>`)}${children}</div>
  </section>`;
}

export const ErrorsLink = ({ run }) =>
  run?.errors > 0 &&
  html`<p><${Link} to=${address(`/runs/${run.id}`, { status: "error" })}>See the ${count(run.errors, "error")}<//></p>`;

/** With the way to what its gate found against a baseline. */
export function RunConclusion({ run }) {
  const baseline = run.verdict?.baseline;
  const comparison = report ? address("/", { show: run.id }) : address("/compare", { after: run.id });
  return html`<${Conclusion} of=${run.shown.conclusion}>
    ${baseline && html`<p class="note"><${Link} to=${comparison}>Against its baseline<//> · <${Sentence} text=${baseline.headline} /></p>`}
    ${run.shown.race && html`<p class="note">Its race: ${run.shown.race}</p>`}
  <//>`;
}
