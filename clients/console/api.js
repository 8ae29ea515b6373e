// Requests to the server, and what the views know of a collection.

/** @typedef {Record<string, any>} Json */
/**
 * @typedef {object} Survey
 * @property {string} name
 * @property {number} documents
 * @property {Json} schema
 * @property {string[]} texts the fields that words are searched in
 * @property {string | undefined} embedded the vector field that takes text
 * @property {string[]} facets
 * @property {Map<string, number | string>} intervals of the fields that get a histogram
 */
/**
 * What a view is given.
 * @typedef {object} Scene
 * @property {Survey} survey
 * @property {Json} request without its filter
 * @property {string[]} conditions
 * @property {(request: Json, more?: string[]) => Promise<Json>} search under the conditions
 * @property {(condition: string) => void} toggle
 * @property {(work: () => Promise<void>) => void} attempt shows any failure
 */

export class ApiError extends Error {
  /** @param {{code: string, message: string}} error */
  constructor(error) {
    super(`${error.code}: ${error.message}`);
    this.code = error.code;
  }
}

/**
 * @param {string} path under /v1/
 * @param {Json} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Json>}
 */
export async function ask(path, body, signal) {
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` },
    body: JSON.stringify(body),
    signal,
  });
  const answer = await response.json();
  if (!response.ok) throw new ApiError(answer.error);
  return answer;
}

const MOST_FIELDS = 12;
const MOST_FACET_VALUES = 300;
const DAYS = { day: 1, month: 30, year: 365 };

/**
 * A histogram interval that gives at most about 25 bars, or nothing if the field has too few values.
 * @param {string} type
 * @param {any} least
 * @param {any} most
 */
function intervalFor(type, least, most) {
  if (least === most) return undefined;
  if (type === "date") {
    const days = (Date.parse(most) - Date.parse(least)) / 864e5;
    return Object.entries(DAYS).find(([, length]) => days / length <= 60)?.[0];
  }
  const power = Math.floor(Math.log10((most - least) / 25));
  const steps = [1, 2, 5, 10].map((step) => Number(`${step}e${power}`));
  const interval = steps.find((step) => (most - least) / step <= 25);
  return type === "int" && interval ? Math.max(interval, 1) : interval;
}

/**
 * Chooses facets and histograms from a collection's own values.
 * @param {string} name
 * @returns {Promise<Survey>}
 */
export async function surveyOf(name) {
  const { schema, documents } = await ask(`collections/${name}`);
  /** @type {[string, Json][]} */
  const fields = Object.entries(schema.fields);
  /** @param {(field: Json) => unknown} test */
  const named = (test) => fields.filter(([, field]) => test(field)).map(([key]) => key);
  /** @param {string} field @param {...string} ops */
  const measure = async (field, ...ops) => {
    const aggregations = Object.fromEntries(ops.map((op) => [op, { op, field }]));
    const answer = await ask(`collections/${name}/search`, { k: 0, aggregations }).catch((error) => {
      if (error.code !== "limit") throw error; // too many values to be of use
    });
    return ops.map((op) => answer?.aggregations[op].value);
  };
  const facets = [];
  const intervals = new Map();
  for (const field of named((it) => it.keyword || ["keyword", "bool"].includes(it.type)).slice(0, MOST_FIELDS)) {
    const [values] = await measure(field, "distinct");
    if (values > 1 && values <= Math.min(MOST_FACET_VALUES, documents / 2)) facets.push(field);
  }
  for (const field of named((it) => ["int", "float", "date"].includes(it.type)).slice(0, MOST_FIELDS)) {
    const [least, most] = await measure(field, "min", "max");
    const interval = intervalFor(schema.fields[field].type, least, most);
    if (interval) intervals.set(field, interval);
  }
  const texts = named((it) => it.type === "text");
  return { name, documents, schema, texts, embedded: named((it) => it.embed)[0], facets, intervals };
}

/**
 * A condition for the tree of a filter, as text so that it can be compared and kept in a set.
 * @param {string} field
 * @param {string} op
 * @param {unknown} value
 */
export function condition(field, op, value) {
  return JSON.stringify({ field, op, value });
}
