// The items of a blind review, scored one key at a time.

import { post } from "app/data.js";
import { count, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { useKeys } from "app/keys.js";
import { Card, Empty, Field, Loaded, Notice, Tags, Text } from "app/parts.js";
import { Link } from "app/router.js";
import { useEffect, useRef, useState } from "preact/hooks";

const REOPENED = "Your last key was not saved, as the review had to be opened again. Go on with the item below.";

function Reveal({ reveal: { score, judge, reasoning, others } }) {
  const ratings = Object.fromEntries([
    ["you", score],
    ...(judge === null ? [] : [["judge", Number(judge.toFixed(2))]]),
  ]);
  return html`<${Card} title="The previous item is saved"><div class="padded stack" role="status">
    <p class="meta"><${Tags} of=${ratings} /><${Tags} of=${Object.fromEntries(others)} /></p>
    ${reasoning && html`<p class="muted">${reasoning}</p>`}
  </div><//>`;
}

function Done({ state: { progress, file } }) {
  if (progress.total === 0) return html`<${Empty} title="Nothing to review">This run has no such results.<//>`;
  return html`<${Empty} title="That was the last item" command="evalstand calibrate">
    ${count(progress.labelled, "label")} of yours in <code>${file}</code>${progress.skipped > 0 && `, ${whole(progress.skipped)} skipped`}.
    ${" "}See <${Link} to="/review/agreement">how people agree<//>, or set the judge against the labels:
  <//>`;
}

/** For a scale that is too long to have a button for each rating. */
function TypedRating({ scale: [low, high], score }) {
  const field = useRef();
  const begin = ({ key }) => {
    field.current.focus();
    field.current.value = key;
  };
  useKeys(Object.fromEntries([..."0123456789"].map((digit) => [digit, begin])));
  const submit = (event) => {
    event.preventDefault();
    score(field.current.value)(event);
  };
  return html`<form class="stack" onSubmit=${submit}>
    <input ref=${field} type="number" min=${low} max=${high} required aria-label="Rating"
      placeholder="Any rating from ${low} to ${high}, then Enter" />
  </form>`;
}

export function Queue({ query, annotator, onLeave }) {
  const [{ state, error }, setOutcome] = useState({});
  const [notes, isSending] = [useRef(), useRef(false)];
  const open = () => {
    const { run, criterion, pick, sample, seed = 0 } = query;
    return post("/reviews", { run, criterion, pick, sample: Number(sample), seed: Number(seed), annotator });
  };
  // After a restart of the server, or an answer that got lost, the labels file says where the review stands.
  const reopen = async (failure) => {
    if (![404, 409].includes(failure.status)) throw failure;
    const next = await open();
    const isSameItem = JSON.stringify(next.item) === JSON.stringify(state.item);
    return { ...next, notes: isSameItem ? notes.current.value : "", warning: REOPENED };
  };
  const send = async (request) => {
    // A key that is pressed while the next item loads was not meant for it.
    if (isSending.current) return;
    isSending.current = true;
    try {
      const next = await request();
      if (notes.current) notes.current.value = next.notes ?? "";
      setOutcome({ state: next, error: next.warning });
    } catch (failure) {
      setOutcome({ state, error: failure.message });
    }
    isSending.current = false;
  };
  useEffect(() => {
    send(open);
  }, []);
  const act = (action, more) => (event) => {
    if (!state || event.repeat || (!state.item && action !== "undo")) return;
    const step = { action, turn: state.turn, notes: notes.current.value, ...more };
    send(() => post(`/reviews/${state.id}`, step).catch(reopen));
  };
  const levels = Object.entries(state?.levels ?? {}).sort(([a], [b]) => a - b);
  const isTyped = state && levels.length <= state.scale[1] - state.scale[0];
  const keyOf = (rating) => (rating.length === 1 ? rating : rating === "10" && !(0 in state.levels) ? "0" : null);
  const score = (rating) => act("score", { score: Number(rating) });
  const digits = isTyped ? {} : Object.fromEntries(levels.map(([rating]) => [keyOf(rating), score(rating)]));
  useKeys({ ...digits, s: act("skip"), u: act("undo"), n: () => notes.current?.focus() });
  const leave = html`<button class="link" onClick=${onLeave}>Change the name or the sample</button>`;
  const draw = ({ item, rubric, progress, reveal }) => html`<div class="progress">
      <span><strong>${whole(progress.labelled)}</strong> of ${whole(progress.total)} labelled by ${annotator}</span>
      <div class="outcomes"><i class="call" style=${{ width: percentOf(progress.labelled / (progress.total || 1)) }} /></div>
      ${leave}
    </div>
    <div class="split">
      <div class="stack">
      ${
        item
          ? html`<${Card} key=${state.turn} class="item">
              <div class="fields"><${Field} label="Question"><${Text} value=${item.question} /><//></div>
              <div class="fields"><${Field} label="Response"><${Text} value=${item.response} /><//></div>
              ${item.expected !== null && html`<div class="fields"><${Field} label="Expected"><${Text} value=${item.expected} /><//></div>`}
            <//>`
          : html`<${Done} state=${state} />`
      }
      ${reveal && html`<${Reveal} reveal=${reveal} />`}
      </div>
      <div class="stack">
        <${Card} title=${rubric.name}><div class="padded stack">
          <p class="muted">${rubric.description}</p>
          <div class="levels">${levels.map(
            ([rating, text]) =>
              html`<button disabled=${!item} onClick=${score(rating)}><kbd>${rating}</kbd><span>${text}</span></button>`,
          )}</div>
          ${isTyped && item && html`<${TypedRating} key=${state.turn} scale=${state.scale} score=${score} />`}
          <input ref=${notes} aria-label="Note" placeholder="A note, before you score (n)"
            onKeyDown=${(event) => ["Enter", "Escape"].includes(event.key) && event.target.blur()} />
          <div class="meta">
            <button disabled=${!item} onClick=${act("skip")}>Skip <kbd>s</kbd></button>
            <button onClick=${act("undo")}>Undo <kbd>u</kbd></button>
          </div>
        </div><//>
      </div>
    </div>`;
  if (error && !state) return html`<${Notice} kind="error" text=${error}> ${leave}<//>`;
  return html`<${Loaded} from=${{ data: state, error }}>${draw}<//>`;
}
