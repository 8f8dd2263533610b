// The reader's place on a page: how far it is scrolled, and which row has the focus. Each entry of the
// browser's history keeps its own. A page arrives in parts, so a place is held until the reader moves.

const rowOf = (link) => link?.getAttribute("href")?.split("?")[0].replace(/^#/, "");

/** The last place at each address. */
const left = new Map();
let [held, heldAt, timer] = [];

function settle() {
  if (!held) return;
  scrollTo(0, held.top);
  const link = [...document.querySelectorAll("a.row-link")].find((it) => rowOf(it) === held.row);
  link?.focus({ preventScroll: true });
  const box = held.isSought && link?.getBoundingClientRect();
  if (box && (box.top < -1 || box.bottom > innerHeight + 1)) link.scrollIntoView({ block: "center" });
  heldAt = { top: scrollY, height: document.body.offsetHeight };
}

export function savePlace() {
  clearTimeout(timer);
  const place = held ?? { top: scrollY, row: rowOf(document.activeElement?.closest("a.row-link")) };
  left.set(location.href, place);
  history.replaceState(place, "");
}

/** Goes to the place of the present entry, as the page fills. */
export function takePlace() {
  clearTimeout(timer);
  held = history.state ?? { top: 0 };
  heldAt = undefined;
  requestAnimationFrame(settle);
}

export function releasePlace() {
  held = undefined;
}

/** The place where the reader left the list at `href`, but with the link to `row` in view. */
export const placeOfRow = (href, row) => ({
  top: left.get(new URL(href, location).href)?.top ?? 0,
  row,
  isSought: true,
});

history.scrollRestoration = "manual";
new ResizeObserver(settle).observe(document.body);
for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, releasePlace, { capture: true });
addEventListener("beforeunload", savePlace);
addEventListener("scroll", () => {
  // A page that changes its height scrolls by itself.
  if (heldAt?.height === document.body.offsetHeight && Math.abs(scrollY - heldAt.top) > 2) releasePlace();
  clearTimeout(timer);
  timer = setTimeout(savePlace, 150);
});
takePlace();
