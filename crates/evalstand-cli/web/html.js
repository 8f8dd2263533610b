// Templates make elements and text nodes, never markup, so users' text stays text.

import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);

/** A share from 0 to 1 as a CSS length. */
export const percentOf = (share) => `${100 * share}%`;
