// What a narrowing filter does to a search that applies it first, and to one that applies it last.
import { condition } from "./api.js";
import { count, make } from "./dom.js";
import { titleOf } from "./results.js";

/** @typedef {import("./api.js").Json} Json */
/** @typedef {import("./api.js").Scene} Scene */

const POOL = 100;
const PAGE = 10;
const SQUARES = 400;
const PERCENTS = [0, 50, 75, 90, 95, 98, 99, 99.5, 99.9];

/** Conditions on the collection's own values, from wide to narrow. @param {Scene} scene @returns {Promise<string[]>} */
async function filterSteps(scene) {
  const [measure] = scene.survey.intervals.keys();
  const field = measure ?? scene.survey.facets[0];
  if (!field) return [];
  const wanted = measure ? { op: "percentiles", field, percents: PERCENTS } : { op: "terms", field, size: 20 };
  const { values, buckets } = (await scene.search({ k: 0, aggregations: { wanted } })).aggregations.wanted;
  const steps = measure
    ? Object.values(values).filter((value) => value !== null).map((value) => condition(field, ">=", value))
    : buckets.map((/** @type {Json} */ bucket) => condition(field, "=", bucket.key));
  return [...new Set(/** @type {string[]} */ (steps))];
}

/** @param {Scene} scene @param {string} step @param {Set<string>} pool the best hits before it is applied */
async function outcome(scene, step, pool) {
  const [passing, exact] = await Promise.all([
    scene.search({ k: 0, count: true }, [step]),
    scene.search({ ...scene.request, k: PAGE }, [step]),
  ]);
  const share = passing.total / scene.survey.documents;
  // A stride that is coprime to SQUARES spreads the passing squares out.
  const squares = Array.from({ length: SQUARES }, (_, at) => make((at * 149) % SQUARES < share * SQUARES ? "i.passes" : "i"));
  /** @type {Json[]} */
  const hits = exact.hits;
  const kept = hits.filter((hit) => pool.has(hit.id));
  /** @param {string} heading @param {Json[]} found */
  const column = (heading, found) => make("section.card", {},
    make("h2", {}, `${heading}: ${found.length} of ${hits.length}`),
    make("ol", {}, ...hits.map((hit) => make(found.includes(hit) ? "li" : "li.missed", {}, titleOf(hit, scene.survey)))));
  const { field, op, value } = JSON.parse(step);
  return [
    make("p", { role: "status" }, make("code", {}, `${field} ${op} ${value}`),
      ` lets through ${count(passing.total)} of ${count(scene.survey.documents)} documents.`),
    make("div.squares", { "aria-hidden": "true" }, ...squares),
    make("div.pair", {}, column("Filtered first, as tutti does", hits), column(`The best ${POOL}, filtered afterwards`, kept)),
  ];
}

/** @param {Scene} scene */
export async function narrow(scene) {
  const steps = await filterSteps(scene);
  if (steps.length === 0) return make("p", {}, "There is no number, date or category here to narrow by.");
  const best = await scene.search({ ...scene.request, k: POOL, select: [] });
  const pool = new Set(best.hits.map((/** @type {Json} */ hit) => hit.id));
  const middle = Math.floor(steps.length / 2);
  const shown = make("div", {}, ...(await outcome(scene, steps[middle], pool)));
  const slider = /** @type {HTMLInputElement} */ (make("input", {
    type: "range", max: String(steps.length - 1), value: String(middle), "aria-label": "How narrow the filter is",
    input: () => scene.attempt(async () => {
      const position = slider.value;
      const parts = await outcome(scene, steps[Number(position)], pool);
      if (position === slider.value) shown.replaceChildren(...parts);
    }),
  }));
  return make("div", {}, make("p", {}, "An engine that chooses its candidates before it filters them loses hits as the filter narrows."), slider, shown);
}
