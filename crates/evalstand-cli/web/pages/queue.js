// The items of a blind review, scored one key at a time.

import { isPassing, post, RETRY } from "app/data.js";
import { count, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { useKeys } from "app/keys.js";
import { ItemFields } from "app/pages/item.js";
import { Card, Empty, Loaded, Notice, Tags } from "app/parts.js";
import { Link } from "app/router.js";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

const REOPENED = "Your last key was not saved, as the review had to be opened again. Go on with the item below.";

const DIGITS = [..."0123456789"];

function Reveal({ reveal: { score, judge, reasoning, others, shown } }) {
  const ratings = judge === null ? { you: score } : { you: score, judge: shown.judge };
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

/** For a scale whose ratings are not all one digit. Nothing is saved before Enter. */
function TypedRating({ scale: [low, high], score }) {
  const field = useRef();
  const begin = ({ key }) => {
    field.current.focus();
    field.current.value = key;
  };
  useKeys(Object.fromEntries([...DIGITS, "-"].map((key) => [key, begin])));
  const submit = (event) => {
    event.preventDefault();
    field.current.select();
    score(field.current.value)(event);
  };
  return html`<form class="stack" onSubmit=${submit}>
    <input ref=${field} pattern="-?[0-9]{1,9}" inputmode=${low < 0 ? "text" : "numeric"} required autocomplete="off"
      aria-label="Rating" title="A whole number from ${low} to ${high}" placeholder="Type a rating from ${low} to ${high}, then Enter"
      onKeyDown=${(event) => event.key === "Escape" && event.target.blur()} />
  </form>`;
}

/** A digit scores at once. After a minus it is a negative rating, which the server then refuses. */
function OneKeyRating({ score }) {
  const sign = useRef("");
  const press = (event) => {
    score(sign.current + event.key)(event);
    sign.current = "";
  };
  const negate = () => {
    sign.current = "-";
  };
  useKeys({ ...Object.fromEntries(DIGITS.map((digit) => [digit, press])), "-": negate });
  return null;
}

export function Queue({ query, annotator, onLeave, onState }) {
  const [outcome, setOutcome] = useState({});
  const { state, error, isAway } = outcome;
  const [top, notes, isSending] = [useRef(), useRef(), useRef(false)];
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
      setOutcome({ state, error: (state ? "Not saved: " : "") + failure.message, isAway: isPassing(failure) });
    }
    isSending.current = false;
  };
  useEffect(() => {
    if (state || (error && !isAway)) return;
    const timer = setTimeout(() => send(open), error ? RETRY : 0);
    return () => clearTimeout(timer);
  }, [outcome]);
  useLayoutEffect(() => {
    if (state) onState(state);
  }, [state]);
  // The button that was pressed must not keep the focus, or Space would score the next item too.
  useLayoutEffect(() => {
    if (!state) return;
    document.activeElement.blur();
    if (top.current.getBoundingClientRect().top < 0) top.current.scrollIntoView();
  }, [state?.turn]);
  const act = (action, more) => (event) => {
    const isDoubled = event.repeat || event.detail > 1;
    if (!state || isDoubled || (!state.item && ["score", "skip"].includes(action))) return;
    const step = { action, turn: state.turn, notes: notes.current.value, ...more };
    send(() => post(`/reviews/${state.id}`, step).catch(reopen));
  };
  const levels = Object.entries(state?.levels ?? {}).sort(([a], [b]) => a - b);
  const score = (rating) => act("score", { score: Number(rating) });
  useKeys({ s: act("skip"), u: act("undo"), n: () => notes.current?.focus() });
  const leave = html`<button class="link" onClick=${onLeave}>Change the name or the sample</button>`;
  const draw = ({ item, rubric, progress, reveal, caveat }) => html`<div class="progress" ref=${top}>
      <span><strong>${whole(progress.labelled)}</strong> of ${whole(progress.total)} labelled by ${annotator}</span>
      <div class="outcomes"><i class="call" style=${{ width: percentOf(progress.labelled / (progress.total || 1)) }} /></div>
      ${progress.skipped > 0 && html`<button class="link" onClick=${act("revisit")}>Go back to the ${whole(progress.skipped)} skipped</button>`}
      ${leave}
    </div>
    ${caveat && html`<${Notice} text=${caveat} />`}
    <div class="split">
      <div class="stack">
      ${
        item
          ? html`<${Card} key=${state.turn} class="item"><${ItemFields} item=${item} /><//>`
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
          ${item && html`<${state.one_key ? OneKeyRating : TypedRating} key=${state.turn} scale=${state.scale} score=${score} />`}
          <input ref=${notes} aria-label="Note" placeholder="A note, before you score (n)"
            onKeyDown=${(event) => ["Enter", "Escape"].includes(event.key) && event.target.blur()} />
          <div class="meta">
            <button disabled=${!item} onClick=${act("skip")}>Skip <kbd>s</kbd></button>
            <button disabled=${!state.can_undo} onClick=${act("undo")}>Undo <kbd>u</kbd></button>
          </div>
        </div><//>
      </div>
    </div>`;
  if (error && !state) return html`<${Notice} kind="error" text=${error}> ${leave}<//>`;
  return html`<${Loaded} from=${{ data: state, error }}>${draw}<//>`;
}
