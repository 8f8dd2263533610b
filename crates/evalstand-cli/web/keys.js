import { useLayoutEffect } from "preact/hooks";

/** Calls the handler named as the key that is pressed, unless the user is typing or a dialog is open. */
export function useKeys(handlers) {
  useLayoutEffect(() => {
    const listen = (event) => {
      const isBusy = event.target.closest?.("input:not([type=checkbox]), textarea, select, dialog");
      if (isBusy || event.ctrlKey || event.metaKey || event.altKey || !handlers[event.key]) return;
      event.preventDefault();
      handlers[event.key](event);
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
}

/** Moves the focus among the links that stand for a table's rows. */
export function moveAmongRows(step) {
  const rows = [...document.querySelectorAll("a.row-link")];
  rows[Math.min(rows.length - 1, Math.max(0, rows.indexOf(document.activeElement) + step))]?.focus();
}
