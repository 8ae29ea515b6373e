// The query twice: with the shards sharing one cutoff, and with each on its own.
import { count, make } from "./dom.js";

/** @typedef {import("./api.js").Json} Json */

const SLOWEST_SECONDS = 1.5;

/** @param {string} heading @param {Json} stats @param {number} most candidates of any lane */
function lanes(heading, stats, most, slowestMs = 0) {
  const rows = stats.shards.map((/** @type {Json} */ shard) => {
    const bar = make("div.bar", {
      "--share": `${(100 * shard.candidates) / most}%`,
      "--time": `${slowestMs && (SLOWEST_SECONDS * shard.took_ms) / slowestMs}s`,
    });
    return make("div.lane", { title: `${shard.took_ms} ms on ${shard.node}` },
      make("span.soft", {}, `shard ${shard.shard}`), make("div", {}, bar), make("span.score", {}, count(shard.candidates)));
  });
  const totals = `${count(stats.candidates)} candidates, ${count(stats.scored)} rows scored, ` +
    `${(stats.bytes_read / 1e6).toFixed(2)} MB read, ${stats.took_ms.toFixed(1)} ms`;
  return make("section.card", {}, make("h2", {}, heading), make("p.soft", {}, totals), ...rows);
}

/** @param {import("./api.js").Scene} scene */
export async function race(scene) {
  const request = { ...scene.request, k: 100, select: [] };
  const shared = await scene.search(request);
  const alone = await scene.search({ ...request, share_cutoff: false });
  /** @type {Json[]} */
  const shards = [...shared.stats.shards, ...alone.stats.shards];
  const most = Math.max(1, ...shards.map((shard) => shard.candidates));
  const slowestMs = Math.max(...shards.map((shard) => shard.took_ms));
  const verdict = JSON.stringify(shared.hits) === JSON.stringify(alone.hits)
    ? make("p.good", {}, `Both found the same ${shared.hits.length} hits, in the same order, with the same score bits.`)
    : make("p.bad", {}, `The hits differ. They are of versions ${shared.version} and ${alone.version}.`);
  return make("div", {},
    make("p", {}, "A row below the 100th best score that any shard has seen cannot be among the best 100. " +
      "Each bar is the candidates that a shard had to consider, and grows for as long as it worked."),
    shards.length === 2 && make("p.soft", {}, "This collection has one shard. To see a race: ", make("code", {}, "tutti reshard DB --shards 8")),
    make("div.pair", {}, lanes("Sharing one cutoff", shared.stats, most, slowestMs), lanes("Each on its own", alone.stats, most, slowestMs)),
    verdict);
}
