// A figure over time, with its interval as a band. Runs come in bursts, so they are spaced evenly.

import { clock, day } from "app/format.js";
import { html } from "app/html.js";
import { colour } from "app/theme.js";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

const COLOURS = 6;
/** uPlot takes a click on a snapped cursor for the end of a drag, and would stop it. */
const NO_DRAG = { x: false, setScale: false, click: () => {} };
export const seriesColour = (at) => `series-${at % COLOURS}`;

function axes(times, show) {
  const style = { stroke: () => colour("muted"), font: `11px ${colour("sans")}`, ticks: { show: false } };
  const stamp = day(times[0]) === day(times.at(-1)) ? clock : day;
  const label = (at) => (times[at] ? stamp(times[at]) : "");
  const labels = (_, places) => places.map((at, nth) => (nth && label(at) === label(places[nth - 1]) ? "" : label(at)));
  const size = (_, values) => 14 + 7 * Math.max(3, ...(values ?? []).map((text) => text.length));
  const grid = { stroke: () => colour("line"), width: 1 };
  return [
    { ...style, grid: { show: false }, size: 24, space: 64, incrs: [1, 2, 5, 10, 20, 50, 100, 200], values: labels },
    { ...style, grid, size, space: 24, values: (_, values) => values.map(show) },
  ];
}

function snap(plot, left, top) {
  return [left < 0 ? left : plot.valToPos(plot.posToIdx(left), "x"), top];
}

/** Each line is three series: its mean, and the two ends of its band. */
function seriesOf(at, isSparse) {
  const stroke = () => colour(seriesColour(at));
  const edge = { stroke: "transparent", spanGaps: true, points: { show: false } };
  return [{ stroke, width: 2, spanGaps: true, points: { show: isSparse, size: 5, fill: stroke } }, edge, edge];
}

/** As wide as its chart at most, and under it unless there is more room above. */
function Tip({ children }) {
  const tip = useRef();
  useLayoutEffect(() => {
    const { top, bottom } = tip.current.parentElement.getBoundingClientRect();
    const room = innerHeight - bottom;
    tip.current.classList.toggle("above", tip.current.offsetHeight > room && top > room);
  });
  return html`<div ref=${tip} class="tip" role="status">${children}</div>`;
}

/**
 * `lines` hold a `{ mean, ci95 }` or nothing for each of `times`. `explain(at)` draws the tip of one time.
 * `bounds` are the ends of a scale; without them the axis starts at 0.
 */
export function Trend({ label, times, lines, show, explain, onPick, bounds, height = 140 }) {
  const [box, latest] = [useRef(), useRef()];
  const [hovered, setHovered] = useState(null);
  const columns = lines.flatMap((line) =>
    [(it) => it?.mean, (it) => it?.ci95?.[1], (it) => it?.ci95?.[0]].map((read) => line.map((it) => read(it) ?? null)),
  );
  useLayoutEffect(() => {
    const range = (_, low, high) => {
      if (low === null) return bounds ?? [0, 1];
      const margin = 0.1 * (high - low || high || 1);
      return bounds ? [Math.max(bounds[0], low - margin), Math.min(bounds[1], high + margin)] : [0, 1.15 * high || 1];
    };
    const options = {
      width: box.current.clientWidth,
      height,
      padding: [10, 16, 0, 0],
      legend: { show: false },
      cursor: { move: snap, y: false, drag: NO_DRAG, points: { show: false } },
      scales: { x: { time: false, range: [-0.25, times.length - 0.75] }, y: { range } },
      axes: axes(times, show),
      series: [{}, ...lines.flatMap((_, at) => seriesOf(at, times.length <= 60))],
      bands: lines.map((_, at) => ({ series: [3 * at + 2, 3 * at + 3], fill: () => `${colour(seriesColour(at))}24` })),
      hooks: { setCursor: [({ cursor }) => setHovered(cursor.idx ?? null)] },
    };
    const plot = new uPlot(options, [times.map((_, at) => at), ...columns], box.current);
    latest.current = plot;
    const resizing = new ResizeObserver(([{ contentRect }]) => plot.setSize({ width: contentRect.width, height }));
    const repaint = () => plot.redraw(true, true);
    resizing.observe(box.current);
    addEventListener("themechange", repaint);
    return () => {
      resizing.disconnect();
      removeEventListener("themechange", repaint);
      plot.destroy();
    };
  }, [JSON.stringify([times, columns])]);
  const point = (at) =>
    latest.current.setCursor({ left: at === null ? -10 : latest.current.valToPos(at, "x"), top: 1 });
  const pick = () => (latest.current.cursor.idx ?? null) !== null && onPick?.(latest.current.cursor.idx);
  const steer = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) point(Math.min(times.length - 1, Math.max(0, (hovered ?? times.length) + step)));
    if (key === "Enter") pick();
  };
  return html`<div class="trend" tabindex="0" role="group" aria-label="${label}. Arrow keys step through it."
    onClick=${pick} onKeyDown=${steer} onBlur=${() => point(null)}>
    <div ref=${box} />
    ${hovered !== null && hovered < times.length && html`<${Tip}>${explain(hovered)}<//>`}
  </div>`;
}
