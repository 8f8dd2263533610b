// The small pieces that every page is made of.

import { asText, commit, moment, whole } from "app/format.js";
import { html } from "app/html.js";
import { amend } from "app/router.js";
import { Isolated } from "app/values.js";
import { useEffect, useState } from "preact/hooks";

/** In characters: tags that are shown whole, and one of those that are not. */
const [ALL_TAGS, ONE_TAG] = [240, 40];
const FIRST_TAGS = 4;

export const Badge = ({ kind, children }) => html`<span class="badge ${kind}">${children ?? kind}</span>`;
export const Verdict = ({ of: { text, tone } }) => text && html`<${Badge} kind=${tone}>${text}<//>`;

export function Card({ title, aside, children, class: kind = "" }) {
  const heading = title && html`<header><h2>${title}</h2>${aside && html`<div class="aside">${aside}</div>`}</header>`;
  return html`<section class="card ${kind}">${heading}${children}</section>`;
}

/** One of our own sentences, in which backticks mark a command or a name. */
export const Sentence = ({ text }) => text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

export function Notice({ kind = "scored", text, children }) {
  const role = kind === "error" ? "alert" : null;
  return html`<div class="notice ${kind}" role=${role}>${text && html`<${Sentence} text=${text} />`}${children}</div>`;
}

export const Notices = ({ kind, texts }) => texts.map((text) => html`<${Notice} kind=${kind} text=${text} />`);

export function Empty({ title, command, children }) {
  return html`<div class="empty"><h2>${title}</h2><p>${children}</p>${command && html`<code>${command}</code>`}</div>`;
}

/** Draws `children(data)` once it is there, under the error if there is one. */
export function Loaded({ from: { data, error }, children }) {
  const waiting = !error && html`<p class="loading" role="status">Loading…</p>`;
  return html`${error && html`<${Notice} kind="error" text=${error} />`}${data ? children(data) : waiting}`;
}

export function Pager({ page: { offset, limit, total } }) {
  // An old link, or a prune, can leave the address past the last page.
  const last = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const isPast = offset > 0 && offset >= total;
  useEffect(() => {
    if (isPast) amend({ offset: last || null }, { replace: true });
  }, [isPast, last]);
  if (isPast || (total <= limit && offset === 0)) return null;
  const turn = (to) => (event) => {
    amend({ offset: to > 0 ? to : null });
    (event.target.closest(".card") ?? document.body).scrollIntoView();
  };
  return html`<nav class="pager" aria-label="Pages">
    <span>${whole(offset + 1)}–${whole(Math.min(total, offset + limit))} of ${whole(total)}</span>
    <button disabled=${offset === 0} onClick=${turn(offset - limit)}>Previous</button>
    <button disabled=${offset + limit >= total} onClick=${turn(offset + limit)}>Next</button>
  </nav>`;
}

/** Past a line or two, the rest waits to be asked for. */
export function Tags({ of }) {
  const [isWhole, setWhole] = useState(false);
  const all = Object.entries(of).map(([key, value]) => [key, asText(value)]);
  const lengthOf = (tags) => tags.flat().join("").length;
  const tag = ([key, text]) => html`<span class="tag"><span>${key}</span> <${Isolated} text=${text} /></span>`;
  if (lengthOf(all) <= ALL_TAGS) return all.map(tag);
  const clipped = (text) => (text.length > ONE_TAG ? `${text.slice(0, ONE_TAG)}…` : text);
  const first = all.slice(0, FIRST_TAGS).map((it) => it.map(clipped));
  return html`${(isWhole ? all : first).map(tag)}
    <button class="link" onClick=${() => setWhole(!isWhole)}>${isWhole ? "Show less" : "Show all"}</button>`;
}

/** When a run was made, and from which code and settings. */
export function Origin({ run }) {
  const code =
    run.commit && html`<span class="tag"><span>${run.branch ?? "commit"}</span> <code>${commit(run)}</code></span>`;
  return html`<span>${moment(run.started_at)}</span>${code}<${Tags} of=${run.metadata} />`;
}

/** `options` are pairs of a value and its label. */
export function Select({ label, value, options, onPick }) {
  return html`<select aria-label=${label} value=${value ?? ""} onChange=${(event) => onPick(event.target.value)}>
    ${options.map(([option, text]) => html`<option value=${option}>${text}</option>`)}
  </select>`;
}

export function Stat({ label, value, suffix, children }) {
  return html`<div class="stat">
    <h3 title=${label}>${label}</h3>
    <p class="figure">${value}<small>${suffix}</small></p>
    ${children}
  </div>`;
}

/** Makes a whole row follow its link, unless the click was on a control or selected text. */
export function openRow(event) {
  if (event.target.closest("a, button, input, label") || !getSelection().isCollapsed) return;
  event.currentTarget.querySelector("a.row-link").click();
}
