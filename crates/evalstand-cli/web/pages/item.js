// What people and judges rate.

import { html } from "app/html.js";
import { Field, Pictures, Value } from "app/values.js";

const FIELDS = { goal: "Goal", question: "Question", response: "Response", expected: "Expected" };

export function ItemFields({ item }) {
  const field = ([key, label]) =>
    item.shown[key] && html`<div class="fields"><${Field} label=${label}><${Value} of=${item.shown[key]} /><//></div>`;
  return html`<${Pictures} of=${item}>${Object.entries(FIELDS).map(field)}<//>`;
}
