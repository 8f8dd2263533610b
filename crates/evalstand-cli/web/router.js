// Each view has an address: a path on the server, and what follows `#` in a file.

import { html } from "app/html.js";
import { report } from "app/offline.js";
import { placeOfRow, releasePlace, savePlace, takePlace } from "app/place.js";
import { useEffect, useState } from "preact/hooks";

/** `path` with the parameters that have a value. */
export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const resultPath = (run, { position, repeat }) => `/runs/${run}/results/${position}/${repeat}`;

/** Of runs by their ids, the baseline first. */
export function comparisonPath([before, ...after]) {
  return address("/compare", { before, after: after.join(",") });
}

const href = (to) => (report ? `#${to}` : to);

function here() {
  const text = report ? location.hash.slice(1) || "/" : location.pathname + location.search;
  const [path, ...search] = text.split("?");
  return { path, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

/** `row` is the path of a link in the list at `to`, which is then in view and has the focus. */
export function go(to, { replace = false, row } = {}) {
  const from = here().path;
  savePlace();
  if (replace) history.replaceState(history.state, "", href(to));
  else history.pushState(row ? placeOfRow(href(to), row) : null, "", href(to));
  if (here().path !== from) takePlace();
  else if (!replace) releasePlace();
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes some parameters of the current address. */
export function amend(changes, options) {
  const { path, query } = here();
  go(address(path, { ...query, ...changes }), options);
}

export function useAddress() {
  const [current, setCurrent] = useState(here);
  useEffect(() => {
    const update = (event) => {
      if (event.isTrusted) takePlace();
      setCurrent(here());
    };
    addEventListener("popstate", update);
    // The server has put the token in a cookie, and a copied link should not give it away.
    if (here().query.token) amend({ token: null }, { replace: true });
    return () => removeEventListener("popstate", update);
  }, []);
  return current;
}

export function useTitle(title) {
  useEffect(() => {
    document.title = `${title} · evalstand`;
  }, [title]);
}

export function Link({ to, row, children, ...attributes }) {
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    event.currentTarget.focus({ preventScroll: true });
    go(to, { row });
  };
  return html`<a href=${href(to)} onClick=${follow} ...${attributes}>${children}</a>`;
}
