// The table of a run's results. Its filters and its order are part of the address.

import { STATUSES } from "app/charts.js";
import { useData } from "app/data.js";
import { asText, count, onScale, own, tick, UNKNOWN, whole } from "app/format.js";
import { html } from "app/html.js";
import { useKeys } from "app/keys.js";
import { Badge, Card, Loaded, openRow, Pager, Select } from "app/parts.js";
import { address, amend, Link, resultPath } from "app/router.js";
import { Clamped } from "app/values.js";
import { useRef } from "preact/hooks";

export const NO_CELL = { expected: null, predicted: null, no_label: null };
export const NO_RANGE = { scorer: null, from: null, below: null };
const NO_FILTERS = { q: null, status: null, category: null, difficulty: null, cause: null, ...NO_CELL, ...NO_RANGE };
export const NO_LABEL = "(no label)";

const filter = (changes, options) => amend({ ...changes, offset: null }, options);

/** Filters the results from elsewhere on the page, and brings them into view. */
export function showOnly(changes) {
  filter(changes);
  document.querySelector(".listing").scrollIntoView();
}

export const ScoreBadge = ({ badge }) => html`<span class="score ${badge.status}">${badge.label}</span>`;

function Filters({ run, query, counts, difficulties }) {
  const search = useRef();
  useKeys({ "/": () => search.current.focus() });
  const tab = (status, label, amount) =>
    html`<button aria-pressed=${(query.status ?? null) === status} onClick=${() => filter({ status })}>
      ${label} <span class="muted">${whole(amount)}</span>
    </button>`;
  const choice = (key, all, names) =>
    names.length > 0 &&
    html`<${Select} label=${key} value=${query[key]} onPick=${(value) => filter({ [key]: value })}
      options=${[["", all], ...names.map((name) => [name, name])]} />`;
  const total = counts && Object.values(counts).reduce((sum, amount) => sum + amount);
  return html`<div class="filters">
    <div class="tabs">
      ${tab(null, "all", total)}${STATUSES.map(([status, key]) => run[key] > 0 && tab(status, key, counts?.[key]))}
    </div>
    ${choice("category", "All categories", Object.keys(run.categories))}
    ${choice("difficulty", "Any difficulty", difficulties)}
    ${Object.keys(NO_FILTERS).some((key) => query[key]) && html`<button class="link" onClick=${() => filter(NO_FILTERS)}>Clear</button>`}
    <input ref=${search} type="search" aria-label="Search" placeholder="Search the results" value=${query.q ?? ""}
      onInput=${(event) => filter({ q: event.target.value }, { replace: true })}
      onKeyDown=${(event) => event.key === "Enter" && event.target.blur()} />
  </div>`;
}

function Heading({ query, sort, first = "asc", children, ...attributes }) {
  const order = (query.sort ?? "attention") === sort ? (query.order ?? "asc") : null;
  const next = order ? { asc: "desc", desc: "asc" }[order] : first;
  return html`<th aria-sort=${order && `${order}ending`} ...${attributes}>
    <button class="sort" onClick=${() => filter({ sort, order: next })}>${children}</button>
  </th>`;
}

/** The filters that were chosen elsewhere on the page. */
function Chosen({ run, query, group }) {
  const chip = (name, text, changes) => html`<span class="tag">
    <span>${name}</span> <bdi>${text}</bdi> <button class="link" aria-label="Remove the filter of ${name}" onClick=${() => filter(changes)}>×</button>
  </span>`;
  const ends = [query.from ?? 0, query.below ?? 1].map((end) => tick(onScale(own(run.scorers, query.scorer), end)));
  const predicted = query.no_label ? NO_LABEL : query.predicted;
  const chips = [
    query.cause && chip("cause", group?.cause ?? query.cause, { cause: null }),
    query.expected && chip("expected", query.expected, { expected: null }),
    predicted && chip("predicted", predicted, { predicted: null, no_label: null }),
    query.scorer && chip(query.scorer, ends.join(" – "), NO_RANGE),
    group?.rerun && html`<span>Run these again: <code class="command">${group.rerun}</code></span>`,
  ];
  return chips.some(Boolean) && html`<p class="meta chosen">${chips}</p>`;
}

function Table({ run, query, page }) {
  const scorers = Object.keys(run.scorers);
  const columns = [...new Set(page.results.flatMap((result) => Object.keys(result.columns)))];
  const hasCost = run.usage.calls > 0;
  const { offset: _, ...view } = query;
  const row = (result, at) => {
    const badge = (name) => result.badges.find((it) => it.name === name);
    return html`<tr key="${result.position} ${result.repeat}" onClick=${openRow}>
      <td><${Badge} kind=${result.status} /></td>
      <td class="case">
        <${Link} class="row-link" to=${address(resultPath(run.id, result), { ...view, at: page.offset + at })}><bdi>${result.case_id}</bdi><//>
        ${run.repeat > 1 && html` <span class="muted">#${result.repeat}</span>`}
        <div class="note">${[result.category, result.difficulty].filter(Boolean).join(" · ")}</div>
      </td>
      <td class="prose"><${Clamped} text=${result.texts.input} /></td>
      <td class="prose wide"><${Clamped} text=${result.error ?? result.texts.output} kind=${result.error === null ? "" : "toned error"} /></td>
      ${scorers.map((name) => html`<td class="number">${badge(name) ? html`<${ScoreBadge} badge=${badge(name)} />` : UNKNOWN}</td>`)}
      ${columns.map((title) => html`<td class="own"><${Clamped} text=${asText(own(result.columns, title) ?? UNKNOWN)} /></td>`)}
      <td class="number muted">${result.shown.latency_ms}</td>
      ${hasCost && html`<td class="number muted">${result.shown.cost_usd}</td>`}
    </tr>`;
  };
  return html`<div class="scroll"><table class="rows results">
    <thead><tr>
      <${Heading} query=${query} sort="attention">Status<//>
      <${Heading} query=${query} sort="case">Case<//>
      <th>Input</th><th>Output</th>
      ${scorers.map((name) => html`<${Heading} query=${query} sort="score:${name}" class="number">${name}<//>`)}
      ${columns.map((title) => html`<th>${title}</th>`)}
      <${Heading} query=${query} sort="latency" first="desc" class="number">Latency<//>
      ${hasCost && html`<${Heading} query=${query} sort="cost" first="desc" class="number">Cost<//>`}
    </tr></thead>
    <tbody>${page.results.map(row)}</tbody>
  </table></div>`;
}

export function Results({ run, query, version, difficulties, group }) {
  const results = useData(address(`/runs/${run.id}/results`, query), { version });
  const none =
    run.total > 0
      ? `No result ${run.left_out ? "in this file " : ""}matches.`
      : run.status === "running"
        ? "Waiting for the first result…"
        : "No result came in.";
  const draw = (page) =>
    html`${page.total === 0 ? html`<p class="padded muted">${none}</p>` : html`<${Table} run=${run} query=${query} page=${page} />`}
      <${Pager} page=${page} />`;
  return html`<${Card} class="listing" title=${results.data ? count(results.data.total, "result") : "Results"}
    aside=${html`<${Filters} run=${run} query=${query} counts=${results.data?.counts} difficulties=${difficulties} />`}>
    <${Chosen} run=${run} query=${query} group=${group} />
    <div aria-busy=${results.isStale}><${Loaded} from=${results}>${draw}<//></div>
  <//>`;
}
