// Users' values: text, JSON, pictures and conversations. Rust has read them, and this only draws.

import { asText, own, whole } from "app/format.js";
import { html } from "app/html.js";
import { report } from "app/offline.js";
import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";

/** Laying out more than this at once stalls a browser. */
const LONG_TEXT = 20_000;
const FIRST_TURNS = 200;
const IMAGE_NAME = /\[image [0-9a-f]{12}\]/g;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const JSON_STRING = /(?<=")(?:[^"\\]|\\.)*"?/y;

const Gallery = createContext({});

/** Gives `children` the pictures of an answer. A report holds those of all its answers together. */
export const Pictures = ({ of, children }) =>
  html`<${Gallery.Provider} value=${report?.images ?? of.images ?? {}}>${children}<//>`;

const isJson = (text) => /^(?:\[\s*)*\{\s*"|^(?:\[\s*)+"|^\[\n/.test(text);

/** The stretches of `text` between its JSON quotes, and those within. */
function stretchesOf(text) {
  const ends = [0];
  for (let at = text.indexOf('"'); at >= 0; at = text.indexOf('"', JSON_STRING.lastIndex)) {
    JSON_STRING.lastIndex = at + 1;
    const inner = JSON_STRING.exec(text)[0];
    ends.push(at + 1, at + 1 + inner.replace(/"$/, "").length);
  }
  return ends.map((from, at) => [from, ends[at + 1] ?? text.length]);
}

/**
 * `text`, with the pieces of a diff that only its `side` has marked.
 * JSON runs from left to right, and each of its strings in a direction of its own.
 */
function inline(text, diff, side) {
  const Mark = side === "added" ? "ins" : "del";
  const pieces = diff?.filter(({ kind }) => kind === "same" || kind === side) ?? [{ kind: "same", text }];
  const between = ([from, to]) => {
    let end = 0;
    return pieces.flatMap((piece) => {
      const start = end;
      end += piece.text.length;
      const part = piece.text.slice(Math.max(0, from - start), Math.max(0, to - start));
      return part ? [piece.kind === "same" ? part : html`<${Mark}>${part}<//>`] : [];
    });
  };
  if (!(isJson(text) && RIGHT_TO_LEFT.test(text))) return between([0, text.length]);
  return stretchesOf(text).map((it, at) => (at % 2 ? html`<bdi>${between(it)}</bdi>` : between(it)));
}

function Picture({ name }) {
  const [isWhole, setWhole] = useState(false);
  return html`<button class="picture" title=${name} aria-pressed=${isWhole} onClick=${() => setWhole(!isWhole)}>
    <img alt=${name} src=${useContext(Gallery)[name]} />
  </button>`;
}

/** The pictures that `text` names and that are stored, and whether it is nothing but those. */
function usePictures(text) {
  const [images, names] = [useContext(Gallery), [...new Set(text.match(IMAGE_NAME))]];
  const stored = names.filter((name) => own(images, name));
  const isAll = names.length > 0 && stored.length === names.length && !text.replace(IMAGE_NAME, "").trim();
  const lacking = report ? "this file does not hold" : "history does not keep";
  const note = stored.length < names.length && html`<p class="note">A name stands for a picture that ${lacking}.</p>`;
  const pictures = stored.map((name) => html`<${Picture} key=${name} name=${name} />`);
  return [names.length > 0 && html`<div class="pictures">${pictures}${note}</div>`, isAll];
}

/** `side` is `removed` for the first text of a `diff`, and `added` for the second. */
export function Text({ value, diff, side }) {
  const [isWhole, setWhole] = useState(false);
  const text = asText(value, 2);
  const [pictures, isAllPictures] = usePictures(text);
  const rest = isWhole ? 0 : text.length - LONG_TEXT;
  const more = html`… <button onClick=${() => setWhole(true)}>Show ${whole(rest)} more characters</button>`;
  const shown = inline(rest > 0 ? text.slice(0, LONG_TEXT) : text, diff, side);
  return html`${!isAllPictures && html`<div class=${isJson(text) ? "text code" : "text"}>${shown}${rest > 0 && more}</div>`}${pictures}`;
}

const directionOf = (text) => (isJson(text) ? "ltr" : "auto");

/** A text within a line, whose direction is its own. */
export const Isolated = ({ text }) => html`<bdi dir=${directionOf(text)}>${inline(text)}</bdi>`;

/** The first two lines of a text. */
export function Clamped({ text, kind = "" }) {
  const start = text.slice(0, 500).replace(IMAGE_NAME, "[image]");
  return html`<div class="clamped ${kind}" dir=${directionOf(start)}>${inline(start)}</div>`;
}

function Turns({ turns, side, notesOn }) {
  const [isWhole, setWhole] = useState(turns.length <= FIRST_TURNS);
  const hasNumbers = turns.at(-1).turn > 1;
  const part = (it, at) => {
    const [last, next] = [turns[at - 1], turns[at + 1]];
    const label = { tool_call: "calls", tool_result: "returns", tool_error: "fails" }[it.kind];
    const isFirst = last?.role !== it.role || last.turn !== it.turn;
    return html`<li class="said ${it.kind.replace("text", "words")}" data-role=${it.role}>
      <span class="speaker">${isFirst && html`${hasNumbers && last?.turn !== it.turn && html`<b>${it.turn}</b> `}${it.role}`}</span>
      <div>
        ${label && html`<p class="tool">${it.kind === "tool_call" ? html`${label} <code>${it.tool}</code>` : html`<code>${it.tool}</code> ${label}`}</p>`}
        <${Text} value=${it.text} diff=${side ? it.diff : null} side=${side} />
        ${next?.turn !== it.turn && notesOn?.(it.turn)}
      </div>
    </li>`;
  };
  return html`<ol class="turns">${(isWhole ? turns : turns.slice(0, FIRST_TURNS)).map(part)}</ol>
    ${!isWhole && html`<button onClick=${() => setWhole(true)}>Show ${whole(turns.length - FIRST_TURNS)} more</button>`}`;
}

/** A value as Rust has drawn it. Without a `side` nothing is marked. `notesOn(turn)` goes under a turn. */
export function Value({ of: { text, turns }, diff, side, notesOn }) {
  return html`${text !== null && html`<${Text} value=${text} diff=${side ? diff : null} side=${side} />`}
    ${turns && html`<${Turns} turns=${turns} side=${side} notesOn=${notesOn} />`}`;
}

/** A box for a value. One that is too small can be enlarged to the whole row and to all of its height. */
export function Field({ label, startsLarge = false, children }) {
  const [box, [isLarge, setLarge], [isTall, setTall]] = [useRef(), useState(startsLarge), useState(false)];
  useLayoutEffect(() => {
    const [outer, inner] = [box.current, box.current.firstChild];
    const limit = Number.parseFloat(getComputedStyle(outer).getPropertyValue("--tallest"));
    const observer = new ResizeObserver(() => setTall(inner.offsetHeight > limit));
    observer.observe(inner);
    return () => observer.disconnect();
  }, []);
  const toggle = html`<button class="link" onClick=${() => setLarge(!isLarge)}>${isLarge ? "Shrink" : "Enlarge"}</button>`;
  return html`<div class=${isLarge ? "field large" : "field"}>
    <div class="label"><h3>${label}</h3>${(isTall || (isLarge && !startsLarge)) && toggle}</div>
    <div class="box" ref=${box}><div>${children}</div></div>
  </div>`;
}
