// Requests to the API.

import { parse } from "app/json.js";
import { answer, report } from "app/offline.js";
import { useEffect, useState } from "preact/hooks";

async function fetchText(path, options) {
  const response = await fetch(`/api${path}`, options).catch(() => {
    throw new Error("cannot reach the server; is `evalstand serve` still running?");
  });
  const text = await response.text();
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
 * One request is out at a time. While a new one loads, the last answer stays and `isStale` is true.
 */
export function useData(path, { every, version } = {}) {
  const [state, setState] = useState({});
  const [asking] = useState(() => ({ queue: Promise.resolve() }));
  useEffect(() => {
    if (!path) return;
    let [isWanted, timer, lastText, data] = [true];
    const ask = async () => {
      if (!isWanted) return;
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
      }
      const wait = !report && isWanted && every?.(data);
      if (wait) timer = setTimeout(enqueue, document.hidden ? 5 * wait : wait);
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
