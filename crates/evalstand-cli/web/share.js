// A link to the present view that a teammate can open.

import { useData } from "app/data.js";
import { html } from "app/html.js";
import { Loaded } from "app/parts.js";
import { useRef, useState } from "preact/hooks";

const OWN_MACHINE = ["127.0.0.1", "localhost", "[::1]", "0.0.0.0"];

function Address({ token, machine }) {
  const field = useRef();
  const [isCopied, setCopied] = useState(false);
  if (!token) {
    return html`<p>
      Only this machine can open these pages. Start the server with <code>evalstand serve --host 0.0.0.0</code> to get
      a link here, or send the file that <code>evalstand show --html report.html</code> writes.
    </p>`;
  }
  const url = new URL(location.href);
  if (OWN_MACHINE.includes(url.hostname) && machine) url.hostname = machine;
  url.searchParams.set("token", token);
  // A page without TLS has no `navigator.clipboard`.
  const copy = () => {
    field.current.select();
    setCopied(document.execCommand("copy"));
  };
  return html`<div class="filters">
      <input ref=${field} readonly aria-label="Link" value=${url.href} />
      <button class="primary" onClick=${copy}>${isCopied ? "Copied" : "Copy"}</button>
    </div>
    <p class="muted">Whoever has this link can read every prompt and add labels, until the server stops.</p>`;
}

export function Share() {
  const [dialog, [isOpen, setOpen]] = [useRef(), useState(false)];
  const sharing = useData(isOpen && "/sharing");
  const open = () => {
    setOpen(true);
    dialog.current.showModal();
  };
  return html`<button class="quiet" onClick=${open}>Share</button>
    <dialog ref=${dialog} class="sharing" aria-label="Share" closedby="any" onClose=${() => setOpen(false)}>
      <div class="stack">
        <h2>Share this page</h2>
        ${isOpen && html`<${Loaded} from=${sharing}>${(it) => html`<${Address} ...${it} />`}<//>`}
        <button onClick=${() => dialog.current.close()}>Close</button>
      </div>
    </dialog>`;
}
