// Light or dark: the system's choice, until the user makes one.

const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** A file, or a browser's settings, may forbid storage. A preference is then not remembered. */
export function remembered(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(`evalstand.${key}`, value);
    return localStorage.getItem(`evalstand.${key}`);
  } catch {
    return value;
  }
}

function apply(theme) {
  root.dataset.theme = theme ?? (system.matches ? "dark" : "light");
  dispatchEvent(new Event("themechange"));
}

export const toggleTheme = () => apply(remembered("theme", root.dataset.theme === "dark" ? "light" : "dark"));

/** The colour that a variable of the style sheet has now, for a canvas. */
export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();

system.addEventListener("change", () => apply(remembered("theme")));
apply(remembered("theme"));
