// The review page, and the form that chooses its sample.

import { useData } from "app/data.js";
import { html } from "app/html.js";
import { runOptions } from "app/pages/menus.js";
import { Queue } from "app/pages/queue.js";
import { NoRuns } from "app/pages/runs.js";
import { Card, Loaded } from "app/parts.js";
import { address, go, Link, useTitle } from "app/router.js";
import { remembered } from "app/theme.js";
import { useEffect, useRef, useState } from "preact/hooks";

const TABS = { "/review": "Queue", "/review/agreement": "Agreement", "/review/calibration": "Calibration" };
const PICKS = { random: "A random sample", failures: "Failures", disagreements: "Disagreements" };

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
  const name = useRef();
  const takeGitsName = () => {
    name.current.value = options.annotator;
  };
  const given = { ...options, ...query };
  const option =
    (chosen) =>
    ([value, text]) =>
      html`<option value=${value} selected=${value === chosen}>${text}</option>`;
  const named = new Map(runOptions(runs.filter((run) => run.status !== "running")));
  if (query.run && !named.has(query.run)) named.set(query.run, query.run);
  const own = runs.flatMap((run) => (run.rubrics ?? []).map(({ name }) => name));
  const rubrics = [["", "The run's usual one"], ...[...new Set([...own, ...criteria])].map((name) => [name, name])];
  return html`<${Card} title="Start a review" class="narrow"><form class="setup" onSubmit=${start}>
    <p class="muted">
      You see no scores until you have given yours. Labels go to <code>${file}</code>, as those of
      ${" "}<code>evalstand review</code> do. Whoever uses the same seed gets the same items.
    </p>
    <label>Your name<input ref=${name} name="annotator" required pattern=".*\\S.*" defaultValue=${annotator ?? ""} /></label>
    ${!annotator && options.annotator && html`<button type="button" class="link" onClick=${takeGitsName}>I am ${options.annotator}</button>`}
    <label>Run<select name="run" required>${[...named].map(option(query.run))}</select></label>
    <label>Criterion<select name="criterion">${rubrics.map(option(query.criterion))}</select></label>
    <label>Items<select name="pick">${Object.entries(PICKS).map(option(given.pick))}</select></label>
    <label>How many<input name="sample" type="number" min="1" required defaultValue=${given.sample} /></label>
    <label>Seed<input name="seed" type="number" min="0" required defaultValue=${given.seed} /></label>
    <button class="primary">Start</button>
  </form><//>`;
}

function Start(properties) {
  const [defaults, runs] = [useData("/reviews"), useData("/runs")];
  const draw = (page) =>
    page.total ? html`<${Setup} ...${properties} defaults=${defaults.data} runs=${page.runs} />` : html`<${NoRuns} />`;
  return html`<${Loaded} from=${{ data: defaults.data && runs.data, error: defaults.error ?? runs.error }}>${draw}<//>`;
}

/**
 * The address holds the sample but not the name, so that a shared link never labels as someone else.
 * A bare address goes on with the review that this browser left unfinished.
 */
export function Review({ query }) {
  const [annotator, setAnnotator] = useState(remembered("annotator"));
  const unfinished = annotator && !query.run && remembered("review");
  useEffect(() => {
    if (unfinished) go(unfinished, { replace: true });
  }, [unfinished]);
  const leave = () => {
    remembered("review", "");
    go(address("/review", { ...query, sample: null }));
  };
  const keep = ({ run, progress }) => {
    // `last` names another run tomorrow.
    const pinned = address("/review", { ...query, token: null, run });
    remembered("review", progress.labelled < progress.total ? pinned : "");
    if (run !== query.run) go(pinned, { replace: true });
  };
  const start = (name) => setAnnotator(remembered("annotator", name.trim()));
  return html`<${ReviewHeading} path="/review" />
    ${
      annotator && query.run && query.sample
        ? html`<${Queue} key=${JSON.stringify(query)} query=${query} annotator=${annotator} onLeave=${leave} onState=${keep} />`
        : !unfinished && html`<${Start} query=${query} annotator=${annotator} onStart=${start} />`
    }`;
}
