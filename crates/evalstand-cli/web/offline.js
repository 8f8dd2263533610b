// Answers the pages' requests from the data inside a report file.

import { STATUSES } from "app/charts.js";
import { parse } from "app/json.js";

const embedded = document.getElementById("report");

/** The report that this file holds; `null` on a server. */
export const report = embedded && parse(embedded.textContent);

const scoreOf = (result, name) => result.scores.find((score) => score.name === name)?.value ?? null;

/** As `simplified` in Rust has made each result's `searchable`. */
const simplified = (text) =>
  text
    .replace(/[ \t\n\f\r]+/g, " ")
    .replace(/^ | $| ?([{}[\],:]) ?/g, "$1")
    .toLowerCase();

function isInCell({ cell }, { expected, predicted, no_label: hasNoLabel }) {
  if (!expected && !predicted && !hasNoLabel) return true;
  return cell && (expected ?? cell[0]) === cell[0] && (predicted ?? cell[1]) === cell[1] && !(hasNoLabel && cell[1]);
}

/** By all but its status. */
function matches(result, query) {
  const value = scoreOf(result, query.scorer);
  return (
    ["category", "difficulty", "cause"].every((key) => !query[key] || result[key] === query[key]) &&
    isInCell(result, query) &&
    (!query.scorer || (value !== null && value >= Number(query.from ?? 0) && value < Number(query.below ?? 2))) &&
    (!query.q || result.searchable.includes(simplified(query.q)))
  );
}

function pageOf({ results, orders }, query) {
  const { sort = "attention", order = "asc", offset = 0, limit = 50 } = query;
  const sorted = orders[`${sort} ${order}`];
  if (!sorted) throw new Error(`this report cannot sort by ${sort}`);
  const matching = sorted.map((at) => results[at]).filter((result) => matches(result, query));
  const byStatus = Object.groupBy(matching, ({ status }) => status);
  const counts = Object.fromEntries(STATUSES.map(([status, key]) => [key, byStatus[status]?.length ?? 0]));
  const found = query.status ? matching.filter(({ status }) => status === query.status) : matching;
  const page = found.slice(Number(offset), Number(offset) + Number(limit));
  return { total: found.length, counts, offset: Number(offset), limit: Number(limit), results: page };
}

export function answer(request) {
  const url = new URL(request, "file:///");
  const [, , id, part, position, repeat] = url.pathname.split("/");
  const held = report.runs.find(({ run }) => run.id === id);
  if (!held) throw new Error(`this report does not hold run ${id}`);
  if (!part) return held.run;
  if (part !== "results") return held[part];
  if (!position) return pageOf(held, Object.fromEntries(url.searchParams));
  const isAsked = (it) => it.position === Number(position) && it.repeat === Number(repeat);
  const result = repeat ? held.results.find(isAsked) : held.cases[position];
  if (!result) throw new Error("this result was left out of the report; `evalstand serve` shows them all");
  return result;
}
