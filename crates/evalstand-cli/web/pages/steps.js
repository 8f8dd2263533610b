// What an agent did, in order. Each step leads to its span.

import { html } from "app/html.js";
import { Card } from "app/parts.js";
import { amend } from "app/router.js";
import { Clamped } from "app/values.js";

export function Steps({ steps }) {
  if (steps.length === 0) return null;
  const open = (span) => {
    amend({ span }, { replace: true });
    document.querySelector(".waterfall").scrollIntoView();
  };
  const row = ({ number, span_id: span, kind, name, input, output, error }, at) => html`<li>
    <button onClick=${() => open(span)}>
      <span class="muted">${number !== steps[at - 1]?.number && number}</span>
      <div>
        ${kind === "model" ? html`<span class="muted">says</span>` : html`<code class="strong">${name}</code>`}
        ${input !== null && html`<${Clamped} kind="code" text=${input} />`}
      </div>
      ${error === null ? html`<${Clamped} text=${output ?? ""} />` : html`<${Clamped} kind="toned error" text="failed: ${error}" />`}
    </button>
  </li>`;
  return html`<${Card} title="Steps"><ol class="steps">${steps.map(row)}</ol><//>`;
}
