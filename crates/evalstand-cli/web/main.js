// The frame around every page, and which page an address stands for.

import { html } from "app/html.js";
import { moveAmongRows, useKeys } from "app/keys.js";
import { report } from "app/offline.js";
import { Agreement } from "app/pages/agreement.js";
import { Calibration } from "app/pages/calibration.js";
import { Compare } from "app/pages/compare.js";
import { Overview } from "app/pages/overview.js";
import { Report } from "app/pages/report.js";
import { Result } from "app/pages/result.js";
import { Review } from "app/pages/review.js";
import { Run } from "app/pages/run.js";
import { Runs } from "app/pages/runs.js";
import { Empty, Notice } from "app/parts.js";
import { Link, useAddress } from "app/router.js";
import { Share } from "app/share.js";
import { toggleTheme } from "app/theme.js";
import { render } from "preact";
import { useErrorBoundary, useRef } from "preact/hooks";

const SERVED = [
  [/^\/$/, Overview],
  [/^\/runs$/, Runs],
  [/^\/compare$/, Compare],
  [/^\/review$/, Review],
  [/^\/review\/agreement$/, Agreement],
  [/^\/review\/calibration$/, Calibration],
];
const PAGES = [
  ...(report ? [[/^\/$/, Report]] : SERVED),
  [/^\/runs\/(?<id>\w+)$/, Run],
  [/^\/runs\/(?<id>\w+)\/results\/(?<position>\d+)\/(?<repeat>\d+)$/, Result],
];
const SECTIONS = report
  ? { "/": "Report" }
  : { "/": "Overview", "/runs": "Runs", "/compare": "Compare", "/review": "Review" };
const KEYS = {
  "j k": "The next or the previous row, or result",
  Enter: "Open it",
  Esc: "From a result back to its run",
  "/": "Search the results",
  "← →": "Step through a chart",
  "1 2 3 …": "Score an item under review",
  "n s u": "Write a note, skip, undo",
  t: "Light or dark",
};

const Missing = () => html`<${Empty} title="There is no such page"><${Link} to="/">Go to the start<//><//>`;

function Page({ path, query }) {
  const [error] = useErrorBoundary();
  if (error) return html`<${Notice} kind="error" text="This page has a bug: ${error.message}. Please report it." />`;
  const [pattern, Shown] = PAGES.find(([pattern]) => pattern.test(path)) ?? [/^/, Missing];
  return html`<${Shown} query=${query} ...${path.match(pattern).groups} />`;
}

function App() {
  const { path, query } = useAddress();
  const help = useRef();
  const showHelp = () => help.current.showModal();
  useKeys({ j: () => moveAmongRows(1), k: () => moveAmongRows(-1), t: toggleTheme, "?": showHelp });
  const section = `/${path.split("/")[1]}`;
  return html`<header class="top">
      <${Link} to="/" class="brand"><img alt="" src=${document.querySelector("link[rel=icon]").href} />evalstand<//>
      <nav aria-label="Sections">
        ${Object.entries(SECTIONS).map(
          ([to, name]) => html`<${Link} to=${to} aria-current=${to === section ? "page" : null}>${name}<//>`,
        )}
      </nav>
      ${!report && html`<${Share} />`}
      <button class="quiet keys" onClick=${showHelp}>Keys <kbd>?</kbd></button>
      <button class="quiet" onClick=${toggleTheme}>Theme <kbd>t</kbd></button>
    </header>
    <main><${Page} key=${path} path=${path} query=${query} /></main>
    <dialog ref=${help} aria-label="Keys" closedby="any">
      <h2>Keys</h2>
      <dl>
        ${Object.entries(KEYS).map(
          ([keys, meaning]) =>
            html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${meaning}</dd>`,
        )}
      </dl>
      <button onClick=${() => help.current.close()}>Close</button>
    </dialog>`;
}

document.body.replaceChildren();
render(html`<${App} />`, document.body);
