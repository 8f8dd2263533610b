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

/** What the gate of `run` found against a baseline, and the way there. */
export function AgainstBaseline({ run, children }) {
  const baseline = run.verdict?.baseline;
  if (!baseline) return null;
  const comparison = report ? address("/", { show: run.id }) : address("/compare", { after: run.id });
  return html`<p class="note">${children}<${Link} to=${comparison}>Against its baseline<//> · <${Sentence} text=${baseline.headline} /></p>`;
}

export function RunConclusion({ run }) {
  return html`<${Conclusion} of=${run.shown.conclusion}>
    <${AgainstBaseline} run=${run} />
    ${run.shown.race && html`<p class="note">Its race: ${run.shown.race}</p>`}
  <//>`;
}
