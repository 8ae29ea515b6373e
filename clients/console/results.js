// A page of hits, with its facets, histograms and explanations.
import { condition } from "./api.js";
import { count, make, marked, shown } from "./dom.js";

/** @typedef {import("./api.js").Json} Json */
/** @typedef {import("./api.js").Scene} Scene */
/** @typedef {import("./api.js").Survey} Survey */

const PAGE = 10;

/** @param {Json} hit @param {Survey} survey */
function titleField(hit, survey) {
  const wanted = [survey.schema.suggest?.field, "title", "name", ...Object.keys(hit.document)];
  return wanted.find((name) => survey.texts.includes(name) && typeof hit.document[name] === "string");
}

/** @param {Json} hit @param {Survey} survey */
export function titleOf(hit, survey) {
  return shown(hit.document[titleField(hit, survey) ?? ""] || hit.id, 120);
}

/** A field's value, cut to the part that matches if there is one. @param {Json} hit @param {string} field */
function excerpt(hit, field) {
  const [highlight] = hit.highlights?.[field] ?? [];
  const value = hit.document[field];
  const text = Array.isArray(value) ? value.filter((item) => item !== null)[highlight?.index ?? 0] : value;
  if (!highlight || typeof text !== "string") return [shown(value)];
  const letters = [...text];
  const [start, end] = highlight.span ?? [0, letters.length];
  const ranges = highlight.ranges.map((/** @type {number[]} */ range) => range.map((at) => at - start));
  const parts = marked(letters.slice(start, end).join(""), ranges);
  return [start ? "…" : "", ...parts, end < letters.length ? "…" : ""];
}

/** @param {Json} node @returns {HTMLElement} */
function tree(node) {
  const line = make("div", {}, make("b", {}, String(node.value)), ` ${node.description}`);
  return make("div.tree", {}, line, ...(node.children ?? []).map(tree));
}

/** @param {Json} hit @param {Survey} survey */
function card(hit, survey) {
  const title = titleField(hit, survey);
  const others = Object.keys(hit.document).filter((name) => name !== title && hit.document[name] !== null);
  const long = others.filter((name) => shown(hit.document[name]).length > 40).slice(0, 3);
  const short = others.filter((name) => shown(hit.document[name]).length <= 40).slice(0, 10);
  const heading = make("h2", {}, ...(title ? excerpt(hit, title) : [hit.id]));
  return make("li.card", {},
    make("div.spread", {}, heading, make("span.score", {}, String(hit.score))),
    ...long.map((name) => make("p", {}, ...excerpt(hit, name))),
    make("dl", {}, ...short.map((name) => make("div", {}, make("dt", {}, name), make("dd", {}, ...excerpt(hit, name))))),
    make("details", {}, make("summary", {}, "Why this score"), tree(hit.explain)));
}

/** @param {Scene} scene @param {string} field @param {Json[]} buckets */
function facet(scene, field, buckets) {
  const buttons = buckets.map((bucket) => {
    const chosen = condition(field, "=", bucket.key);
    const attributes = { "aria-pressed": String(scene.conditions.includes(chosen)), "data-key": chosen };
    return make("button.facet", { ...attributes, click: () => scene.toggle(chosen) },
      make("span", {}, shown(bucket.key, 60)), make("span.soft", {}, count(bucket.count)));
  });
  return make("section.card", {}, make("h3", {}, field), ...buttons);
}

/** A response omits empty buckets, but a chart needs them. @param {Json[]} buckets @param {number | string} interval */
function withGaps(buckets, interval) {
  if (typeof interval === "string") return buckets;
  /** @param {Json} bucket */
  const place = (bucket) => Math.round((bucket.key - buckets[0].key) / interval);
  return Array.from({ length: place(buckets[buckets.length - 1]) + 1 }, (_, at) => buckets.find((bucket) => place(bucket) === at));
}

/** @param {Scene} scene @param {string} field @param {Json[]} buckets @param {number | string} interval */
function histogram(scene, field, buckets, interval) {
  const tallest = Math.max(...buckets.map((bucket) => bucket.count));
  /** @param {Json} bucket */
  const edge = ({ key }) => (typeof key === "string" ? key.slice(0, 10) : key.toLocaleString("en", { useGrouping: key > 9999 }));
  const bars = withGaps(buckets, interval).map((bucket) => {
    if (!bucket) return make("button", { disabled: true, "aria-hidden": "true", "--share": "0%" });
    const chosen = condition(field, ">=", bucket.key);
    const label = `${field} from ${edge(bucket)}: ${count(bucket.count)}`;
    const share = `${Math.max(3, (100 * bucket.count) / tallest)}%`;
    return make("button", { title: label, "aria-label": label, "data-key": chosen, "--share": share, click: () => scene.toggle(chosen) });
  });
  const ends = [buckets[0], buckets[buckets.length - 1]].map((bucket) => make("span.soft", {}, edge(bucket)));
  return make("section.card", {}, make("h3", {}, field), make("div.histogram", {}, ...bars), make("div.spread", {}, ...ends));
}

/** @param {Scene} scene @param {Json} first */
function pages(scene, first) {
  const seen = [first];
  const list = make("ol", { "aria-label": "Hits" });
  const place = make("span.soft");
  let at = 0;
  /** @param {number} step */
  const turn = (step) => scene.attempt(async () => {
    const wanted = at + step;
    seen[wanted] ??= await scene.search({ ...pageRequest(scene), after: seen[at].next });
    at = wanted;
    show();
    list.scrollIntoView({ block: "start" });
  });
  const back = make("button", { click: () => turn(-1) }, "Previous");
  const on = make("button", { click: () => turn(1) }, "Next");
  function show() {
    list.replaceChildren(...seen[at].hits.map((/** @type {Json} */ hit) => card(hit, scene.survey)));
    place.textContent = `Page ${at + 1}`;
    back.toggleAttribute("disabled", at === 0);
    on.toggleAttribute("disabled", !seen[at].next);
  }
  show();
  return [list, first.next && make("div.row", {}, back, place, on)];
}

/** @param {Scene} scene */
function pageRequest(scene) {
  return { ...scene.request, k: PAGE, explain: true, highlight: scene.survey.texts };
}

/** @param {Scene} scene */
export async function results(scene) {
  const { facets, intervals } = scene.survey;
  const aggregations = Object.fromEntries([
    ...facets.map((field) => [field, { op: "terms", field, size: 6 }]),
    ...[...intervals].map(([field, interval]) => [field, { op: "histogram", field, interval }]),
  ]);
  const first = await scene.search({ ...pageRequest(scene), count: true, aggregations });
  const side = Object.keys(aggregations).map((field) => {
    const { buckets } = first.aggregations[field];
    const interval = intervals.get(field);
    return buckets.length > 0 && (interval ? histogram(scene, field, buckets, interval) : facet(scene, field, buckets));
  });
  const chips = scene.conditions.map((chosen) => {
    const { field, op, value } = JSON.parse(chosen);
    return make("button", { "aria-pressed": "true", click: () => scene.toggle(chosen) }, `${field} ${op} ${shown(value, 40)} ×`);
  });
  const found = first.aggregated_over === "pool" ? `The best ${count(first.total)}` : `${count(first.total)} found`;
  const summary = `${found} in ${first.stats.took_ms.toFixed(1)} ms, ${first.exact ? "exact" : "approximate"}, at version ${first.version}`;
  return make("div", {},
    chips.length > 0 && make("p", {}, ...chips),
    make("p.soft", { role: "status" }, summary),
    make("div.results", {}, make("div", {}, ...pages(scene, first)), make("aside", { "aria-label": "Facets" }, ...side)));
}
