// The health of the nodes, and the size of the collections.
import { ask } from "./api.js";
import { count, make } from "./dom.js";

/** @typedef {import("./api.js").Json} Json */

/** @param {string} heading @param {string[]} columns @param {(string | Node)[][]} rows */
function table(heading, columns, rows) {
  const head = make("tr", {}, ...columns.map((column) => make("th", { scope: "col" }, column)));
  const body = rows.map((row) => make("tr", {}, ...row.map((cell) => make("td", {}, cell))));
  return make("section.card.scrolls", {}, make("h2", {}, heading), make("table", {}, head, ...body));
}

/** A node that is cut off cannot give its status, but still knows the nodes. */
export async function fleet() {
  const status = await ask("status").catch(() => ask("nodes"));
  const nodes = status.nodes.map((/** @type {Json} */ node) => [
    node.name, make(`span.${node.state}`, {}, `● ${node.state}`),
    ...[node.version, node.lag, node.weight, node.threads, Object.values(node.shards).flat().length].map(count),
    node.cause ?? "",
  ]);
  const collections = (status.collections ?? []).map((/** @type {Json} */ it) => [
    it.name, ...[it.documents, it.deleted, it.shards, it.segments].map(count), (it.bytes / 1e6).toFixed(1),
  ]);
  return make("div", {},
    table("Nodes", ["Name", "State", "Version", "Lag", "Weight", "Threads", "Shards", "Cause"], nodes),
    table("Collections", ["Name", "Documents", "Deleted", "Shards", "Segments", "MB"], collections));
}
