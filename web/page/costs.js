// From the chosen stacks to costs by function, by pair of caller and callee, and by line.
/** @import { Metric } from "./types.js" */
import { PRUNED, isByLabel, metrics, page, part } from "./data.js";
import { asPercent, counted, formatOf, leftOut, sumOf } from "./format.js";
import { isFiltered, select } from "./selection.js";
import { chosen } from "./state.js";

/** @typedef {{ places: number[], value: number }} Stack */
/** @typedef {{ stacks: Stack[], total: number, missing?: string, remarks: string[] }} Stacks */
/** @typedef {{ id: number, self: number, total: number, calls: number | null }} Cost */

/** @type {{ key: string, found: Stacks }[]} those of a metric, and of the calls beside it */
const latestStacks = [];

/** @param {number} share */
export function prunedRemark(share) {
    return (
        `To keep the page small, the lightest call paths (${asPercent(share)} of this) are ` +
        "joined as [pruned] under their callers. The total is exact."
    );
}

/** A path's places, the outermost first. @param {number} path */
function placesOf(path) {
    const { parent, place } = part("code").paths;
    const places = [];
    for (; path; path = parent[path]) places.push(place[path]);
    return places.reverse();
}

/** @param {Metric} metric @returns {Stacks} */
function findStacks(metric) {
    const { runs, remarks: said, missing } = select(metric);
    const values = new Float64Array(part("code").paths.parent.length);
    for (const [[, , , , pairs], share] of runs) {
        for (let i = 0; i < pairs.length; i += 2) values[pairs[i]] += share * pairs[i + 1];
    }
    /** @type {Stack[]} */
    const stacks = [];
    values.forEach((value, path) => value > 0 && stacks.push({ places: placesOf(path), value }));
    const total = sumOf(stacks, (stack) => stack.value);
    const pruned = sumOf(stacks, (stack) => (stack.places.at(-1) === PRUNED ? stack.value : 0));
    if (pruned) said.push(prunedRemark(pruned / total));
    return { stacks, total, missing, remarks: said };
}

/** The same object for as long as the filters stay. @param {Metric} metric */
export function stacksOf(metric) {
    const filters = ["from", "to", "rank", "thread", "region"].map(chosen);
    const key = JSON.stringify([metric.metric, filters]);
    const slot = Number(metric.metric === "calls");
    if (latestStacks[slot]?.key !== key) latestStacks[slot] = { key, found: findStacks(metric) };
    return latestStacks[slot].found;
}

/** "4.17 s in 1,055 samples" @param {Metric} metric @param {number} total */
export function describeTotal(metric, total) {
    const samples = metric.samples !== null && !isFiltered();
    return (
        formatOf(metric)(total) +
        (samples ? ` in ${counted(metric.samples ?? 0, "sample")}` : "") +
        (metric.sums_peaks ? ", summed over each process's own peak" : "") +
        (metric.first_scan_ns !== metric.last_scan_ns ? ", summed over the ranks' scans" : "")
    );
}

/**
 * Adds up stacks by key. Recursion counts once.
 * @param {Stack[]} stacks
 * @param {(places: number[], depth: number) => number} keyAt below 0 for a frame that has none
 */
function tally(stacks, keyAt) {
    /** @type {Map<number, Cost & { last?: Stack }>} */
    const costs = new Map();
    for (const stack of stacks) {
        for (let depth = 0; depth < stack.places.length; depth++) {
            const id = keyAt(stack.places, depth);
            if (id < 0) continue;
            let cost = costs.get(id);
            if (!cost)
                costs.set(id, (cost = { id, self: 0, total: 0, calls: null, last: undefined }));
            cost.total += cost.last === stack ? 0 : stack.value;
            cost.self += depth === stack.places.length - 1 ? stack.value : 0;
            cost.last = stack;
        }
    }
    return [...costs.values()];
}

/**
 * The counts of --calls, by key. Pruned ones would be too low, and a label is not called.
 * @param {(caller: number | undefined, callee: number) => number | undefined} keyOf of functions
 */
function callCounts(keyOf) {
    const calls = metrics.find((metric) => metric.metric === "calls"),
        { places } = part("code");
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (const stack of calls && !calls.pruned && !isByLabel ? stacksOf(calls).stacks : []) {
        const [callee, caller] = stack.places.map((place) => places[place][0]).reverse();
        const key = keyOf(caller, callee);
        if (key !== undefined) counts.set(key, (counts.get(key) ?? 0) + stack.value);
    }
    return counts;
}

/** @param {Cost[]} costs @param {Map<number, number>} counts */
function withCalls(costs, counts) {
    return costs.map((cost) => ({ ...cost, calls: counts.get(cost.id) ?? null }));
}

/** @param {Metric} metric */
export function functionCosts(metric) {
    if (metric.graph && (page.has_only_pairs || !isFiltered())) {
        const graph = part(metric.graph);
        return {
            costs: graph.functions.map(([id, self, total, calls]) => ({ id, self, total, calls })),
            total: metric.total,
            remarks: [leftOut(graph.omitted, "functions with the least total")],
            missing: undefined,
        };
    }
    const { places } = part("code"),
        found = stacksOf(metric);
    const costs = tally(found.stacks, (own, depth) => places[own[depth]][0]),
        counts = callCounts((_, callee) => callee);
    return { ...found, costs: withCalls(costs, counts) };
}

/**
 * @param {Metric} metric @param {number} routine @param {-1 | 1} side callers, or callees
 * @returns {Cost[]}
 */
export function neighbourCosts(metric, routine, side) {
    const edges = page.has_only_pairs && metric.graph && part(metric.graph).edges;
    if (edges) {
        const [own, other] = side < 0 ? [1, 0] : [0, 1];
        return edges
            .filter((edge) => edge[own] === routine)
            .map((edge) => ({ id: Number(edge[other]), self: 0, total: edge[2], calls: edge[3] }));
    }
    const { places } = part("code");
    const costs = tally(stacksOf(metric).stacks, (own, depth) =>
        places[own[depth - side]]?.[0] === routine ? places[own[depth]][0] : -1,
    );
    const counts = callCounts((caller, callee) => {
        const [own, other] = side < 0 ? [callee, caller] : [caller, callee];
        return own === routine ? other : undefined;
    });
    // Most calls are too short to be in a sample.
    const sampled = new Set(costs.map((cost) => cost.id));
    for (const id of counts.keys())
        if (!sampled.has(id)) costs.push({ id, self: 0, total: 0, calls: null });
    return withCalls(costs, counts);
}

/**
 * By file, the costs of a function's lines.
 * @param {Metric} metric @param {Cost} whole that function's @returns {Map<number, Cost[]>}
 */
export function lineCosts(metric, whole) {
    const { places } = part("code");
    const isOwn = (/** @type {number} */ place) => places[place][0] === whole.id;
    const calls = page.has_only_pairs && metric.graph ? part(metric.graph).call_lines : [];
    const stacks = [
        ...stacksOf(metric).stacks,
        ...(calls ?? []).map(([place, value]) => ({ places: [place, PRUNED], value })),
    ].filter((stack) => stack.places.some(isOwn));
    const files = new Set(
        stacks.flatMap((stack) => stack.places.filter(isOwn).map((place) => places[place][1])),
    );
    files.delete(0);
    // Calls in a cycle of bare pairs count the same cost on each round.
    const bounded = (/** @type {Cost} */ cost) => ({
        ...cost,
        total: Math.min(cost.total, whole.total),
    });
    return new Map(
        [...files].map((file) => [
            file,
            tally(stacks, (own, depth) =>
                isOwn(own[depth]) && places[own[depth]][1] === file ? places[own[depth]][2] : -1,
            ).map(bounded),
        ]),
    );
}
