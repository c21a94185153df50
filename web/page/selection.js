// A metric under the reader's filters. It works as --rank, --thread, --region and --time do.
/** @import { Metric, Run } from "./types.js" */
/** @import { Span } from "./state.js" */
import { hasPart, metrics, page, part } from "./data.js";
import { asDuration, highestOf, shellWord } from "./format.js";
import { chosen, chosenRange, rankMatcher } from "./state.js";

/**
 * @typedef {object} Chosen
 * @property {[run: Run, part: number][]} runs each with the part of it that counts
 * @property {string[]} remarks
 * @property {string} [missing] why there are no figures
 */

export function chosenMetric() {
    return metrics.find((metric) => metric.metric === chosen("metric")) ?? metrics[0];
}

/** By anything but time. */
export function isFilteredByPlace() {
    return Boolean(chosen("rank") || chosen("thread") || chosen("region"));
}

export function isFiltered() {
    return chosenRange() !== null || isFilteredByPlace();
}

/** By lane, whether it is chosen. */
export function chosenLanes() {
    const { lanes, processes } = part("dimensions");
    const thread = chosen("thread"),
        ranks = chosen("rank"),
        hasRank = rankMatcher(ranks);
    return lanes.map(
        (lane) =>
            (!ranks || Boolean(hasRank?.(processes[lane.process].rank))) &&
            (!thread || thread === lane.name || thread === String(lane.tid)),
    );
}

/** For each region of the program's, its name after those around it. */
export function regionPaths() {
    const paths = part("dimensions").regions.flatMap((names) =>
        names.map((_, depth) => names.slice(0, depth + 1)),
    );
    return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

/**
 * What chooses the one region at the end of a path: its name, unless others have that too.
 * @param {string[]} path @param {string[][]} all of regionPaths()
 */
export function regionChoice(path, all) {
    const name = path[path.length - 1];
    return all.filter((each) => each.at(-1) === name).length > 1 ? JSON.stringify(path) : name;
}

/** The chosen region's path, if it was chosen by that. */
function chosenRegionPath() {
    const choice = chosen("region");
    return choice ? regionPaths().find((path) => JSON.stringify(path) === choice) : undefined;
}

/** By region, whether it is chosen. */
export function chosenRegions() {
    const name = chosen("region"),
        path = chosenRegionPath();
    return part("dimensions").regions.map((names) =>
        path ? path.every((each, depth) => each === names[depth]) : !name || names.includes(name),
    );
}

/** The part of a flow's run that lies in the range. @param {Run} run @param {Span | null} range */
function partIn([, , from, to], range) {
    if (!range) return 1;
    if (from > range.to || (range.from && to <= range.from)) return 0;
    return to > from ? (Math.min(to, range.to) - Math.max(from, range.from)) / (to - from) : 1;
}

/** @param {Run} run */
export function valueOfRun(run) {
    let sum = 0;
    for (let i = 1; i < run[4].length; i += 2) sum += run[4][i];
    return sum;
}

/** @param {Run[]} runs @param {Span | null} range @returns {Chosen} */
export function flowIn(runs, range) {
    /** @type {[Run, number][]} */
    const parts = runs.map((run) => [run, partIn(run, range)]);
    const cut = highestOf(parts, ([run, share]) => (share % 1 ? run[3] - run[2] : 0));
    const remark =
        `The range cuts stored intervals of up to ${asDuration(cut)}, ` +
        "which count in proportion.";
    return { runs: parts.filter(([, share]) => share > 0), remarks: cut ? [remark] : [] };
}

/** @param {Run} run */
function processOfRun(run) {
    const { processes, lanes } = part("dimensions");
    return processes[lanes[run[0]].process];
}

/** By process, the `moment` in the range at which its heap was largest. @param {Span} range */
function largestMoments(range) {
    const changes = [...part("heap").runs].sort((a, b) => a[2] - b[2]);
    /** @type {Map<object, { level: number, since: number, largest: number, moment: number }>} */
    const heaps = new Map();
    for (const run of changes.filter((change) => change[2] <= range.to)) {
        const heap = heaps.get(processOfRun(run)) ?? { level: 0, since: 0, largest: 0, moment: -1 };
        if (run[2] > Math.max(range.from, heap.since) && heap.level > heap.largest)
            Object.assign(heap, { largest: heap.level, moment: heap.since });
        heap.level += valueOfRun(run);
        heap.since = run[2];
        heaps.set(processOfRun(run), heap);
    }
    for (const heap of heaps.values()) if (heap.level > heap.largest) heap.moment = heap.since;
    return heaps;
}

/** @param {Metric} metric @param {Run[]} runs @param {Span} range @returns {Chosen} */
function heapIn(metric, runs, range) {
    const { runs: changes, time_parts: parts } = part("heap");
    const thinned = parts ? [`The page keeps ${parts} states of the heap.`] : [];
    const answer = (/** @type {Run[]} */ kept, /** @type {string} */ remark) => ({
        runs: flowIn(kept, null).runs,
        remarks: [remark, ...thinned],
    });
    if (metric.metric === "heap-live" && range.to < page.to_ns) {
        return answer(
            changes.filter((run) => run[2] <= range.to),
            `This is the last stored state of the heap at ${asDuration(range.to)}.`,
        );
    }
    if (metric.metric === "heap-live") {
        return answer(
            runs.filter((run) => (processOfRun(run).end_ns ?? Infinity) >= range.from),
            "This is what each process of the range held at its end.",
        );
    }
    const moments = largestMoments(range);
    const hasPeak = (/** @type {Run} */ run) => {
        const peak = processOfRun(run).heap_peak_ns;
        return peak !== null && peak >= range.from && peak <= range.to;
    };
    const stored = changes.filter(
        (run) => !hasPeak(run) && run[2] <= (moments.get(processOfRun(run))?.moment ?? -1),
    );
    return answer(
        [...runs.filter(hasPeak), ...stored],
        "This is each process's true peak if that lies in the range, else its largest stored " +
            "state there.",
    );
}

/** @typedef {"time" | "rank" | "thread" | "region"} FilterName */

/** @type {FilterName[]} */
export const ALL_FILTERS = ["time", "rank", "thread", "region"];

/** The filters as `assay report` takes them, or "". @returns {Record<FilterName, string>} */
function filterValues() {
    const range = chosenRange();
    const seconds = (/** @type {number} */ ns) => `${Number((ns / 1e9).toFixed(6))}s`;
    return {
        time: range ? `${seconds(range.from)}:${seconds(range.to)}` : "",
        rank: chosen("rank").replace(/\s/g, ""),
        thread: chosen("thread"),
        region: chosenRegionPath()?.at(-1) ?? chosen("region"),
    };
}

/**
 * The command that has the reader's filters. The last of an option counts, so they replace the
 * page's own.
 * @param {string} options @param {boolean} hasRegions the figures are kept by region
 */
function commandWith(options, hasRegions) {
    const filters = Object.entries(filterValues())
        .filter(([name, value]) => value && (hasRegions || name !== "region"))
        .map(([name, value]) => `--${name} ${shellWord(value)}`);
    return `assay report ${page.arguments} ${options} ${filters.join(" ")}`;
}

/**
 * A remark, if a filter is set that some figures do not follow.
 * @param {string} what @param {string} options those of `assay report` that show them
 * @param {FilterName[]} ignored @param {boolean} hasRegions the figures are kept by region
 */
export function notNarrowed(what, options, ignored = ["time"], hasRegions = true) {
    const values = filterValues(),
        unmet = ignored.filter((name) => values[name]);
    if (!unmet.length) return null;
    const names = unmet.map((name) => (name === "time" ? "range" : name)).join(" and ");
    const said = `Not narrowed to the ${names}: ${what}.`;
    if (!hasRegions && String(unmet) === "region") return said;
    const caveat =
        hasRegions && chosenRegionPath() ? ", though for every region of that name" : "";
    return `${said} This does it${caveat}: \n${commandWith(options, hasRegions)}`;
}

/** @param {Metric} metric @param {boolean[]} lanes */
function whyMissing(metric, lanes) {
    if (chosen("region") && !metric.labels.includes("region"))
        return "Not measured: it is not kept by region.";
    const reasons = part("dimensions")
        .lanes.filter((_, i) => lanes[i])
        .map((lane) => metric.unmeasured[lane.process]);
    if (!reasons.length) return "No thread matches the filters.";
    return reasons.every(Boolean) ? `Not measured: ${reasons[0]}.` : undefined;
}

/**
 * @param {Metric} metric
 * @param {boolean} byLane the runs must tell their lanes
 * @returns {Chosen}
 */
export function select(metric, byLane = false) {
    const range = chosenRange(),
        lanes = chosenLanes(),
        regions = chosenRegions();
    const missing = whyMissing(metric, lanes);
    if (missing) return { runs: [], remarks: [], missing };
    const isHeap =
        range &&
        ["heap-live", "heap-peak"].includes(metric.metric) &&
        !chosen("region") &&
        hasPart("heap");
    const needsLanes = byLane || isHeap || lanes.includes(false);
    const able = metric.tables.filter((each) => each.by_lane || !needsLanes);
    const isTimed = range && able.some((each) => each.by_time);
    const source = able.find((each) => each.by_time || !isTimed);
    const runs = source ? part(source.part).runs : [];
    const wanted = (/** @type {Run} */ run) => lanes[run[0]] && regions[run[1]];
    const found = isHeap
        ? heapIn(metric, runs, range)
        : flowIn(runs.filter(wanted), isTimed ? range : null);
    const whole =
        !isHeap &&
        !isTimed &&
        notNarrowed(
            "the page has this metric for the whole run only",
            `--view tree --metric ${metric.metric}`,
        );
    return {
        runs: found.runs.filter(([run]) => wanted(run)),
        remarks: whole ? [whole] : found.remarks,
    };
}
