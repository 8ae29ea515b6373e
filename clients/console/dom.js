// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @param {string} tag with any classes, as in "div.card"
 * @param {Record<string, string | boolean | (() => void)>} attributes "--x" is a style variable
 * @param {...Child} children
 */
export function make(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (key.startsWith("--")) element.style.setProperty(key, String(value));
    else if (value !== false) element.setAttribute(key, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} id */
export function input(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {number} number */
export function count(number) {
  return number.toLocaleString("en");
}

/** @param {unknown} value */
export function shown(value, most = 240) {
  const letters = [...(typeof value === "string" ? value : JSON.stringify(value)).slice(0, 2 * most + 2)];
  return letters.slice(0, most).join("") + (letters.length > most ? "…" : "");
}

/**
 * @param {string} text
 * @param {number[][]} ranges in code points
 */
export function marked(text, ranges) {
  const letters = [...text];
  let done = 0;
  const parts = ranges.flatMap(([start, end]) => {
    const before = letters.slice(done, start).join("");
    done = end;
    return [before, make("mark", {}, letters.slice(start, end).join(""))];
  });
  return [...parts, letters.slice(done).join("")];
}
