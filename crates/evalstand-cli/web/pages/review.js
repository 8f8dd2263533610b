// The blind review: choose a sample, then score it one key at a time.

import { post, useData } from "app/data.js";
import { count, whole } from "app/format.js";
import { html, percentOf } from "app/html.js";
import { useKeys } from "app/keys.js";
import { runOption } from "app/pages/compare.js";
import { NoRuns } from "app/pages/runs.js";
import { Card, Empty, Field, Loaded, Notice, Tags, Text } from "app/parts.js";
import { address, go, Link, useTitle } from "app/router.js";
import { remembered } from "app/theme.js";
import { useEffect, useRef, useState } from "preact/hooks";

const TABS = { "/review": "Queue", "/review/agreement": "Agreement", "/review/calibration": "Calibration" };
const PICKS = { random: "A random sample", failures: "Failures", disagreements: "Disagreements" };
const REOPENED = "Your last key was not saved, as the review had to be opened again. Go on with the item below.";

export function ReviewHeading({ path }) {
  useTitle(path === "/review" ? "Review" : TABS[path]);
  const tab = ([to, name]) => html`<${Link} to=${to} aria-current=${to === path ? "page" : null}>${name}<//>`;
  return html`<div class="heading"><h1>Review</h1><nav class="tabs" aria-label="Review">${Object.entries(TABS).map(tab)}</nav></div>`;
}

function Setup({ query, defaults: { options, criteria, file }, runs, annotator, onStart }) {
  const start = (event) => {
    event.preventDefault();
    const { annotator, ...sample } = Object.fromEntries(new FormData(event.target));
    onStart(annotator);
    go(address("/review", sample));
  };
  const given = { ...options, ...query };
  const option =
    (chosen) =>
    ([value, text]) =>
      html`<option value=${value} selected=${value === chosen}>${text}</option>`;
  const named = new Map(runs.map((run) => [run.id, `${run.eval} · ${runOption(run)[1]}`]));
  if (query.run && !named.has(query.run)) named.set(query.run, query.run);
  const own = runs.flatMap((run) => (run.rubrics ?? []).map(({ name }) => name));
  const rubrics = [["", "The run's usual one"], ...[...new Set([...own, ...criteria])].map((name) => [name, name])];
  return html`<${Card} title="Start a review" class="narrow"><form class="setup" onSubmit=${start}>
    <p class="muted">
      You see no scores until you have given yours. Labels go to <code>${file}</code>, as those of
      ${" "}<code>evalstand review</code> do. Whoever uses the same seed gets the same items.
    </p>
    <label>Your name<input name="annotator" required pattern=".*\\S.*" defaultValue=${annotator ?? options.annotator} /></label>
    <label>Run<select name="run">${[...named].map(option(query.run))}</select></label>
    <label>Criterion<select name="criterion">${rubrics.map(option(query.criterion))}</select></label>
    <label>Items<select name="pick">${Object.entries(PICKS).map(option(given.pick))}</select></label>
    <label>How many<input name="sample" type="number" min="1" required defaultValue=${given.sample} /></label>
    <label>Seed<input name="seed" type="number" min="0" required defaultValue=${given.seed} /></label>
    <button class="primary">Start</button>
  </form><//>`;
}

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

function Queue({ query, annotator, onLeave }) {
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
  const levels = Object.entries(state?.rubric.levels ?? {}).sort(([a], [b]) => a - b);
  const keyOf = (rating) =>
    rating.length === 1 ? rating : rating === "10" && !(0 in state.rubric.levels) ? "0" : null;
  const score = (rating) => act("score", { score: Number(rating) });
  const digits = Object.fromEntries(levels.map(([rating]) => [keyOf(rating), score(rating)]));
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

function Start(properties) {
  const [defaults, runs] = [useData("/reviews"), useData("/runs")];
  const draw = (page) =>
    page.total ? html`<${Setup} ...${properties} defaults=${defaults.data} runs=${page.runs} />` : html`<${NoRuns} />`;
  return html`<${Loaded} from=${{ data: defaults.data && runs.data, error: defaults.error ?? runs.error }}>${draw}<//>`;
}

/** The address holds the sample but not the name, so that a shared link never labels as someone else. */
export function Review({ query }) {
  const [annotator, setAnnotator] = useState(remembered("annotator"));
  const leave = () => go(address("/review", { ...query, sample: null }));
  return html`<${ReviewHeading} path="/review" />
    ${
      annotator && query.run && query.sample
        ? html`<${Queue} key=${JSON.stringify(query)} query=${query} annotator=${annotator} onLeave=${leave} />`
        : html`<${Start} query=${query} annotator=${annotator} onStart=${(name) => setAnnotator(remembered("annotator", name.trim()))} />`
    }`;
}
