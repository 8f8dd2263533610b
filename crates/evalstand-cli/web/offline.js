// Answers the pages' requests from the data inside a report file.

import { parse } from "app/json.js";

const embedded = document.getElementById("report");

/** The report that this file holds; `null` on a server. */
export const report = embedded && parse(embedded.textContent);

const scoreOf = (result, name) => result.scores.find((score) => score.name === name)?.value ?? null;

function matches(result, query) {
  const value = scoreOf(result, query.scorer);
  return (
    ["status", "category", "difficulty"].every((key) => !query[key] || result[key] === query[key]) &&
    (!query.scorer || (value !== null && value >= Number(query.from ?? 0) && value < Number(query.below ?? 2))) &&
    (!query.q || result.searchable.includes(query.q.toLowerCase()))
  );
}

function pageOf({ results, orders }, query) {
  const { sort = "attention", order = "asc", offset = 0, limit = 50 } = query;
  const sorted = orders[`${sort} ${order}`];
  if (!sorted) throw new Error(`this report cannot sort by ${sort}`);
  const found = sorted.map((at) => results[at]).filter((result) => matches(result, query));
  const page = found.slice(Number(offset), Number(offset) + Number(limit));
  return { total: found.length, offset: Number(offset), limit: Number(limit), results: page };
}

export function answer(request) {
  const url = new URL(request, "file:///");
  const [, , id, part, position, repeat] = url.pathname.split("/");
  const held = report.runs.find(({ run }) => run.id === id);
  if (!held) throw new Error(`this report does not hold run ${id}`);
  if (!part) return held.run;
  if (part === "breakdown") return held.breakdown;
  if (!position) return pageOf(held, Object.fromEntries(url.searchParams));
  const result = held.results.find((it) => it.position === Number(position) && it.repeat === Number(repeat));
  if (!result) throw new Error("this result was left out of the report; `evalstand serve` shows them all");
  return result;
}
