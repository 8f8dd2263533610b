// Runs as the options of a menu.

import { asText, commit, moment, own } from "app/format.js";

const LONGEST_VALUE = 40;

/** Each run's id and label. A label has what tells its run from the others first, since a menu may cut it. */
export function runOptions(runs) {
  const differs = (run, key) =>
    runs.some((it) => it.eval === run.eval && asText(own(it.metadata, key)) !== asText(run.metadata[key]));
  const hasManyEvals = runs.some((it) => it.eval !== runs[0].eval);
  const label = (run) => {
    const keys = Object.keys(run.metadata).filter((key) => differs(run, key));
    const metadata = keys.map((key) => `${key} ${asText(run.metadata[key]).slice(0, LONGEST_VALUE)}`);
    const limits = [run.partial && "selected cases", run.status !== "completed" && run.status];
    return [hasManyEvals && run.eval, run.variant, ...metadata, ...limits, moment(run.started_at), commit(run), run.id];
  };
  return [...new Map(runs.map((run) => [run.id, label(run).filter(Boolean).join(" · ")]))];
}
