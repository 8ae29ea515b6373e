// The list under the search box: a combobox, as WAI-ARIA describes it.
import { input, make, marked } from "./dom.js";

const box = input("words");
const list = input("suggestions");

/** @param {import("./api.js").Json[]} suggestions */
export function offer(suggestions) {
  list.replaceChildren(...suggestions.map(({ text, highlights }, at) =>
    make("li", { id: `suggestion-${at}`, role: "option", "aria-selected": "false" }, ...marked(text, highlights))));
  list.hidden = suggestions.length === 0 || document.activeElement !== box;
  box.setAttribute("aria-expanded", String(!list.hidden));
  box.removeAttribute("aria-activedescendant");
}

/** @param {Element} option */
function take(option) {
  box.value = option.textContent ?? "";
  box.form?.requestSubmit();
}

box.addEventListener("keydown", (event) => {
  if (list.hidden) return;
  const options = [...list.children];
  const at = options.findIndex((option) => option.id === box.getAttribute("aria-activedescendant"));
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const next = event.key === "ArrowDown" ? (at + 1) % options.length : (at > 0 ? at : options.length) - 1;
    options.forEach((option, place) => option.setAttribute("aria-selected", String(place === next)));
    box.setAttribute("aria-activedescendant", options[next].id);
  } else if (event.key === "Enter" && at >= 0) {
    take(options[at]);
  } else if (event.key === "Escape") {
    offer([]);
  } else {
    return;
  }
  event.preventDefault();
});
box.addEventListener("blur", () => offer([]));
list.addEventListener("mousedown", (event) => {
  const option = /** @type {Element} */ (event.target).closest("li");
  event.preventDefault();
  if (option) take(option);
});
