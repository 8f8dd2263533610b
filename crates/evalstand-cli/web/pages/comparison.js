// Runs set against a baseline: the verdict, the runs as columns, the differences and the flips.

import { AgainstBaseline, Conclusion, ErrorsLink } from "app/conclusion.js";
import { costTitle, count, measuresOf, own, UNKNOWN, whole } from "app/format.js";
import { html } from "app/html.js";
import { report } from "app/offline.js";
import { differenceOf, Forest } from "app/pages/forest.js";
import { RunState } from "app/pages/runs.js";
import { Tradeoff } from "app/pages/tradeoff.js";
import { Badge, Card, Origin, Sentence, Verdict } from "app/parts.js";
import { amend, Link, resultPath } from "app/router.js";
import { Clamped, Field, Pictures, Text, Value } from "app/values.js";

const LEFT_OUT = {
  now_errors: "Now errors",
  errored_before: "Errored before, so not compared",
  edited: "Edited, so not compared",
  added: "Added",
  removed: "Removed",
  changed_scorers: "Scorer changed",
  new_scorers: "New scorers",
  new_metrics: "Metrics that the baseline lacks",
  gone_scorers: "Scorers that are gone",
};
const LISTED = 8;
const MOST_FLIPS = 1000;

const nameOf = (id, variant) => (variant ? `${variant} (${id})` : id);

/** `comparisons` holds those of the runs that were compared with a baseline. */
export function Columns({ runs, comparisons }) {
  const comparisonOf = (run) => comparisons.find((it) => it.after_run === run.id);
  const isBaseline = (run) => comparisons.some((it) => it.before_run === run.id);
  const row = (name, cell) =>
    html`<tr><th scope="row">${name}</th>${runs.map((run) => html`<td>${cell(run)}</td>`)}</tr>`;
  const metric = (name) => ({
    name,
    of: ({ metrics }) => {
      const { value = UNKNOWN, ci95 = UNKNOWN } = own(metrics, name)?.shown ?? {};
      return { shown: { mean: value, ci95 } };
    },
    change: (comparison) => comparison.metrics[name],
  });
  const metrics = [...new Set(runs.flatMap((run) => Object.keys(run.metrics)))].map(metric);
  const measure = ({ name, scorer, of, change = differenceOf }) =>
    row(name, (run) => {
      const difference = comparisonOf(run) && change(comparisonOf(run), scorer);
      const baseline = difference && runs.find(({ id }) => id === comparisonOf(run).before_run);
      const { before, after, diff, tone } = difference?.shown ?? {};
      // A change is of the cases in both runs, so it stands beside whole runs' figures only if they are its own.
      const isOfWholeRuns = baseline && before === of(baseline).shown.mean && after === of(run).shown.mean;
      const chip = html`<span class="score ${tone}">${diff}</span>`;
      return html`<div class="meta plain">
          <strong>${of(run).shown.mean}${of(run).shown.suffix}</strong><span class="muted">${of(run).shown.ci95}</span>
          ${isOfWholeRuns && chip}
        </div>
        ${difference && !isOfWholeRuns && html`<p class="meta paired">On the ${count(difference.pairs, "case")} in both: ${before} → ${after} ${chip}</p>`}`;
    });
  const heading = (run) => html`<th>
    <div class="meta">
      <${Link} to="/runs/${run.id}" class="strong">${nameOf(run.id, run.variant)}<//>
      ${comparisonOf(run) ? html`<${Verdict} of=${comparisonOf(run).shown.verdict} />` : isBaseline(run) && html`<${Badge} kind="scored">baseline<//>`}
      <${RunState} run=${run} />
    </div>
    <div class="meta"><${Origin} run=${run} /></div>
  </th>`;
  return html`<${Card}><div class="scroll"><table class="compact columns">
    <thead><tr><td />${runs.map(heading)}</tr></thead>
    <tbody>
      ${[...measuresOf(runs), ...metrics].map(measure)}
      ${runs.some((run) => run.usage.calls > 0) && row(costTitle(runs), (run) => html`${run.shown.uncached} <span class="muted">for ${count(run.total, "result")}</span>`)}
      ${runs.some((run) => run.shown.verdict.text) && row("Its own gate", (run) => html`<${Verdict} of=${run.shown.verdict} />`)}
      ${row("Latency", (run) => html`${run.shown.p50_latency_ms} <span class="muted">p95 ${run.shown.p95_latency_ms}</span>`)}
    </tbody>
  </table></div><//>
  <${Tradeoff} runs=${runs} />`;
}

function Flips({ comparison, runs }) {
  const { worse, better, worst } = comparison.flips;
  const errors = comparison.counts.now_errors;
  const calm = comparison.pairs
    ? `No score fell in the ${count(comparison.pairs, "case")} that could be compared.`
    : "No case could be compared.";
  const flip = (it, at) => {
    const texts = comparison.flip_outputs[at];
    const side = (label, id, place, text, marks) => {
      const held = place.repeat !== null && runs.find((run) => run.id === id);
      const link =
        held && html`<${Link} to=${resultPath(id, place)}>${label}${held.repeat > 1 && ` #${place.repeat}`}<//>`;
      return html`<${Field} label=${link || label}>
        ${text === null ? html`<p class="muted">This output is not in the history.</p>` : html`<${Value} of=${text} diff=${texts.diff} side=${marks} />`}
      <//>`;
    };
    return html`<article class="flip">
      <div class="meta plain">
        <strong>${it.case_id}</strong><${Clamped} text=${texts.shown.input ?? ""} />
        <span class="score failed">${it.scorer} ${it.shown.before} → ${it.shown.after}</span>
      </div>
      <div class="fields">
        ${side("Before", comparison.before_run, { position: it.before_position, repeat: texts.before_repeat }, texts.shown.before, "removed")}
        ${side("After", comparison.after_run, { position: it.after_position, repeat: texts.after_repeat }, texts.shown.after, "added")}
        ${texts.expected !== null && html`<${Field} label="Expected"><${Value} of=${texts.shown.expected} /><//>`}
      </div>
      ${texts.reason && html`<div class="fields"><${Field} label="Why it scored so"><${Text} value=${texts.reason} /><//></div>`}
    </article>`;
  };
  const showMore = () => amend({ flips: Math.min(MOST_FLIPS, 5 * worst.length) }, { replace: true });
  return html`<${Card} title="Cases that got worse" aside=${html`<span class="muted">${whole(worse)} worse, ${whole(better)} better</span>`}>
    ${
      errors > 0 &&
      html`<div class="padded meta plain">
        <span class="toned error">${count(errors, "case")} had no error before, and ${errors === 1 ? "has" : "have"} one now.</span>
        <${ErrorsLink} run=${runs.find(({ id }) => id === comparison.after_run)} />
      </div>`
    }
    ${worse === 0 ? html`<p class="padded muted">${calm}</p>` : worst.map(flip)}
    ${
      worst.length < worse &&
      html`<div class="pager">
        <span>The ${whole(worst.length)} largest falls of ${whole(worse)}</span>
        ${!report && worst.length < MOST_FLIPS && html`<button onClick=${showMore}>Show more</button>`}
      </div>`
    }
  <//>`;
}

function Headline({ comparison: it, hasRatings }) {
  const leftOut = Object.entries(LEFT_OUT).filter(([key]) => it[key].length > 0);
  const list = ([key, label]) => {
    const rest = (it.counts[key] ?? it[key].length) - LISTED;
    return html`<p class="note"><strong>${label}:</strong> ${it[key].slice(0, LISTED).join(", ")}${rest > 0 && ` and ${whole(rest)} more`}</p>`;
  };
  return html`<${Card} class="headline"><div class="padded">
    <p class="meta plain">
      <strong>${it.eval}: ${nameOf(it.after_run, it.variant)} against ${nameOf(it.before_run, it.before_variant)}</strong>
      <${Verdict} of=${it.shown.verdict} />
    </p>
    <p>
      <span class="muted">On the ${count(it.pairs, "case")} with a score in both runs${hasRatings && ", with ratings counted from 0 to 1"} · </span>
      <${Sentence} text=${it.headline} />
    </p>
    ${leftOut.map(list)}
  </div><//>`;
}

/** `children` go between the verdict and the details. The address says which is shown, or else the first that fell short. */
export function Comparisons({ runs, comparisons, query, children }) {
  const chosen = comparisons.find((it) => it.after_run === query.show);
  const shown = chosen ?? comparisons.find((it) => it.shown.conclusion?.exit_code) ?? comparisons[0];
  const run = runs.find(({ id }) => id === shown.after_run);
  // A pass here must not hide what the run came to against another baseline.
  const ownGate =
    run &&
    run.verdict?.baseline?.before_run !== shown.before_run &&
    html`<${AgainstBaseline} run=${run}>${nameOf(run.id, run.variant)} <${Verdict} of=${run.shown.verdict} />${" "}<//>`;
  const label = (it) => {
    const hasTwin = comparisons.some((other) => other !== it && other.eval === it.eval && other.variant === it.variant);
    return hasTwin ? nameOf(it.after_run, it.variant) : (it.variant ?? it.after_run);
  };
  const tab = (
    it,
  ) => html`<button aria-pressed=${it === shown} onClick=${() => amend({ show: it.after_run }, { replace: true })}>
    ${it.eval === shown.eval ? "" : `${it.eval} `}${label(it)} <${Verdict} of=${it.shown.verdict} />
  </button>`;
  return html`${comparisons.length > 1 && html`<div class="tabs">${comparisons.map(tab)}</div>`}
    ${!report && html`<${Conclusion} of=${shown.shown.conclusion}><${ErrorsLink} run=${run} />${ownGate}<//>`}
    <${Headline} comparison=${shown} hasRatings=${Object.values(run?.scorers ?? {}).some((it) => it.rating)} />
    ${children}
    <${Forest} key="${shown.before_run} ${shown.after_run}" comparison=${shown} />
    <${Pictures} of=${shown}><${Flips} comparison=${shown} runs=${runs} /><//>`;
}
