// Ties the form to the views. After any change, the current view is redrawn.
import { ask, ApiError, surveyOf } from "./api.js";
import { input, make } from "./dom.js";
import { fleet } from "./fleet.js";
import { narrow } from "./narrow.js";
import { race } from "./race.js";
import { results } from "./results.js";
import { offer } from "./suggestions.js";

/** @typedef {import("./api.js").Json} Json */
/** @typedef {import("./api.js").Scene} Scene */
/** @typedef {import("./api.js").Survey} Survey */

/** @type {Record<string, (scene: Scene) => Promise<HTMLElement>>} */
const VIEWS = { results, race, narrow };
const PAUSE_MS = 80;
const HEALTH_MS = 2000;

/** @type {Survey | undefined} */
let survey;
let view = "results";
let drawing = new AbortController();
let timer = 0;
/** @type {Set<string>} */
const conditions = new Set();

/** @param {() => Promise<void>} work */
async function attempt(work) {
  try {
    await work();
    input("error").hidden = true;
  } catch (error) {
    if (error instanceof DOMException && error.name === "AbortError") return;
    const isLockedOut = error instanceof ApiError && error.code === "unauthorized";
    input("login").hidden = !isLockedOut;
    input("error").hidden = isLockedOut && !sessionStorage.getItem("token");
    input("error").textContent = error instanceof Error ? error.message : String(error);
    input("view").replaceChildren(); // what it showed was the answer to something else
    if (isLockedOut) input("token").focus();
  }
}

/** @param {Survey} survey @param {AbortSignal} signal @returns {Scene} */
function sceneOf(survey, signal) {
  const text = input("words").value.trim();
  const typed = input("filter").value.trim();
  const mode = survey.embedded ? input("mode").value : "words";
  /** @type {Json} */
  const request = {};
  if (text && mode !== "meaning") request.text = text;
  if (text && mode !== "words") request.vector = { field: survey.embedded, text };
  return {
    survey, request, attempt,
    conditions: [...conditions],
    search(body, more = []) {
      const and = [...conditions, ...more].map((each) => JSON.parse(each));
      const filter = and.length ? { and: typed ? [typed, ...and] : and } : typed || undefined;
      return ask(`collections/${survey.name}/search`, { ...body, filter }, signal);
    },
    toggle(condition) {
      if (!conditions.delete(condition)) conditions.add(condition);
      draw();
    },
  };
}

/** The control that had the focus keeps it, if the new view has it too. @param {HTMLElement} element */
function show(element) {
  const key = document.activeElement?.getAttribute("data-key");
  input("view").replaceChildren(element);
  for (const control of element.querySelectorAll("button")) {
    if (key && control.getAttribute("data-key") === key) control.focus();
  }
}

function draw(suggests = false) {
  clearTimeout(timer);
  drawing.abort();
  const { signal } = (drawing = new AbortController());
  input("query").hidden = view === "fleet" || !survey;
  for (const button of input("views").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", String(button.value === view));
  }
  const prefix = input("words").value;
  if (suggests && prefix.trim() && survey?.schema.suggest) {
    // A failure here is also that of the search, which shows it.
    ask(`collections/${survey.name}/suggest`, { prefix, k: 6 }, signal).then((answer) => offer(answer.suggestions), () => {});
  } else {
    offer([]);
  }
  if (view === "fleet") timer = setTimeout(draw, HEALTH_MS);
  attempt(async () => {
    const empty = make("p.card", {}, "There are no documents yet. Add some with ", make("code", {}, "tutti ingest"), ".");
    const element = view === "fleet" ? await fleet() : survey ? await VIEWS[view](sceneOf(survey, signal)) : empty;
    if (!signal.aborted) show(element);
  });
}

async function openCollection() {
  const name = input("collection").value;
  const surveyed = name ? await surveyOf(name) : undefined;
  if (name !== input("collection").value) return;
  survey = surveyed;
  conditions.clear();
  input("mode").hidden = !survey?.embedded;
  draw();
}

async function enter() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", location.pathname);
  }
  await ask("nodes");
  input("login").hidden = true;
  input("views").hidden = false;
  /** @type {Json[]} */
  const collections = (await ask("collections")).collections;
  input("collection").replaceChildren(...collections.map(({ name }) => make("option", { selected: name === "default" }, name)));
  input("collection").hidden = collections.length === 0;
  await openCollection();
  input("words").focus();
}

input("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", input("token").value.trim());
  attempt(enter);
});
input("query").addEventListener("submit", (event) => {
  event.preventDefault();
  draw();
});
input("words").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(draw, PAUSE_MS, true);
});
input("filter").addEventListener("change", () => draw());
input("mode").addEventListener("change", () => draw());
input("collection").addEventListener("change", () => attempt(openCollection));
input("views").addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  view = target.value;
  draw();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  input("words").focus();
});
addEventListener("hashchange", () => attempt(enter));
attempt(enter);
