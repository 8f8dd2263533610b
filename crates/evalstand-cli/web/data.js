// Requests to the API.

import { parse } from "app/json.js";
import { answer, report } from "app/offline.js";
import { useEffect, useState } from "preact/hooks";

/** The milliseconds between tries while the server is away. */
export const RETRY = 1000;

/** Whether asking again may succeed: the server may come back, and another tab may bring its new token. */
export const isPassing = ({ status }) => status === undefined || status === 401 || status >= 500;

function unreachable() {
  throw new Error("cannot reach the server; is `evalstand serve` still running?");
}

async function fetchText(path, options) {
  const response = await fetch(`/api${path}`, options).catch(unreachable);
  const text = await response.text().catch(unreachable);
  if (response.ok) return text;
  const message = response.headers.get("content-type")?.includes("json") ? parse(text).error : text;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function post(path, body) {
  const headers = { "content-type": "application/json" };
  return parse(await fetchText(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

/**
 * The answer at `path`, asked again whenever `version` changes and after `every(data)` milliseconds.
 * One request is out at a time, and is sent again while the server is away.
 * While a new one loads, the last answer stays and `isStale` is true.
 */
export function useData(path, { every, version } = {}) {
  const [state, setState] = useState({});
  const [asking] = useState(() => ({ queue: Promise.resolve() }));
  useEffect(() => {
    if (!path) return;
    let [isWanted, timer, lastText, data] = [true];
    const ask = async () => {
      if (!isWanted) return;
      let wait;
      try {
        const text = report ? null : await fetchText(path);
        if (text !== lastText) {
          data = report ? answer(path) : parse(text);
          setState({ path, data });
        }
        lastText = text;
      } catch (error) {
        lastText = undefined;
        if (isWanted) setState({ path, data, error: error.message });
        if (isPassing(error)) wait = RETRY;
      }
      wait ||= every?.(data);
      if (wait && isWanted && !report) timer = setTimeout(enqueue, document.hidden ? 5 * wait : wait);
    };
    const enqueue = () => {
      asking.queue = asking.queue.then(ask);
    };
    enqueue();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [path, version]);
  return path ? { ...state, isStale: state.path !== path } : {};
}
