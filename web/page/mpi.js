// The section MPI: calls, waiting, sizes and pairs of ranks, under the reader's filters.
/** @import { Column } from "./table.js" */
/** @import { FilterName } from "./selection.js" */
/** @import { Metric, Mpi, MpiDelay, MpiFigure, MpiSums, RankSpread, Site } from "./types.js" */
import { seriesChart } from "./chart.js";
import { isByLabel, metrics, part } from "./data.js";
import { cssPart, el, figure, legend, panel, remarks } from "./dom.js";
import { switcher } from "./filters.js";
import {
    asCount,
    asDuration,
    asPercent,
    asSize,
    counted,
    formatOf,
    highestOf,
    ifMeasured,
    leftOut,
    placeOf,
    printable,
    sumOf,
} from "./format.js";
import { functionLink } from "./functions.js";
import { heatMap, heatsOf } from "./heat.js";
import { matrixPicture } from "./matrix.js";
import {
    ALL_FILTERS,
    chosenLanes,
    chosenRegions,
    flowIn,
    notNarrowed,
    valueOfRun,
} from "./selection.js";
import { choose, chosen, chosenRange, linkTo, rankMatcher } from "./state.js";
import { table } from "./table.js";
import { asSteps } from "./timeline.js";

/** @type {MpiFigure[]} in the order of MpiFigure in C */
const MPI_FIGURES = ["time_ns", "wait_ns", "calls", "messages", "bytes"];
const MPI_ROWS = 10;
const asEstimate = formatOf({ unit: "nanoseconds", estimated: true });

/** A program that no launcher started is the only rank of its world. @param {number} lane */
function rankOfLane(lane) {
    const { lanes, processes } = part("dimensions");
    return processes[lanes[lane].process].rank ?? 0;
}

/** The chosen ones of those that started MPI. */
function chosenMpiRanks() {
    const hasMpi = rankMatcher(part("mpi").ranks);
    const ranks = new Set(chosenLanes().flatMap((is, lane) => (is ? [rankOfLane(lane)] : [])));
    return [...ranks].filter((rank) => hasMpi?.(rank)).sort((a, b) => a - b);
}

/** @template K @param {Map<K, number>} sums @param {K} key @param {number} value */
function addTo(sums, key, value) {
    sums.set(key, (sums.get(key) ?? 0) + value);
}

/**
 * The chosen values of the table that follows the most filters.
 * @param {keyof Mpi["tables"]} name
 */
function mpiValues(name) {
    const range = chosenRange(),
        lanes = chosenLanes(),
        regions = chosenRegions();
    const all = part("mpi").tables[name];
    const source =
        all.find((each) => (lanes.includes(false) || !range ? each.by_lane : each.by_time)) ??
        all.find((each) => range && each.by_time) ??
        all[0];
    const isOfLanes = source.by_lane && lanes.includes(false),
        span = source.by_time ? range : null;
    const { runs, remarks: cut } = flowIn(
        part(source.part).runs.filter((run) => (!isOfLanes || lanes[run[0]]) && regions[run[1]]),
        span,
    );
    /** @type {[key: number, value: number, rank: number][]} */
    const values = [];
    for (const [[lane, , , , pairs], share] of runs)
        for (let i = 0; i < pairs.length; i += 2)
            values.push([pairs[i], share * pairs[i + 1], rankOfLane(lane)]);
    /** @type {FilterName[]} */
    const ignored = source.by_time ? [] : ["time"];
    if (!source.by_lane) ignored.push("rank", "thread");
    return {
        values,
        cut,
        hasRanks: source.by_lane,
        isWhole: !chosen("region") && !span && !isOfLanes,
        unmet: notNarrowed("the page has no room for that", "--view mpi", ignored),
    };
}

/** The messages and bytes of each row of a table. @param {"sizes" | "pairs"} name */
function volumesOf(name) {
    const found = mpiValues(name);
    /** @type {Map<number, { index: number, messages: number, bytes: number }>} */
    const rows = new Map();
    for (const [key, value] of found.values) {
        const index = Math.floor(key / 2),
            row = rows.get(index) ?? { index, messages: 0, bytes: 0 };
        row[key % 2 ? "bytes" : "messages"] += value;
        rows.set(index, row);
    }
    return { ...found, rows: [...rows.values()] };
}

/** @param {Map<number, number>} times by rank @param {number} count @returns {RankSpread} */
function spreadOfRanks(times, count) {
    const all = [...times].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
    return {
        min_ns: all.length < count ? 0 : (all.at(-1)?.[1] ?? 0),
        mean_ns: sumOf(all, ([, time]) => time) / count,
        max_ns: all[0]?.[1] ?? 0,
        max_rank: all[0]?.[0] ?? null,
    };
}

/** The document's rows, with the figures that the filters leave. @param {boolean} byLine */
function chosenCalls(byLine) {
    const { lines, calls, total } = part("mpi"),
        found = mpiValues("lines");
    const zero = () =>
        /** @type {MpiSums} */ (
            Object.fromEntries(MPI_FIGURES.map((key) => [key, total[key] === null ? null : 0]))
        );
    const whole = byLine ? lines : calls;
    const rows = whole.map((row) => ({ row, sums: zero(), times: new Map() }));
    const byName = new Map(rows.map((each) => [each.row.call, each]));
    const [all, setup] = [zero(), zero()];
    for (const [key, value, rank] of found.values) {
        const index = Math.floor(key / MPI_FIGURES.length),
            name = MPI_FIGURES[key % MPI_FIGURES.length];
        const own = byLine ? rows[index] : byName.get(lines[index]?.call);
        for (const sums of own ? [own.sums, all] : [setup]) sums[name] = (sums[name] ?? 0) + value;
        if (own && name === "time_ns") addTo(own.times, rank, value);
    }
    const count = found.hasRanks ? chosenMpiRanks().length : part("mpi").rank_count;
    const unknown = { min_ns: null, mean_ns: null, max_ns: null, max_rank: null };
    const shown = rows
        .filter(({ sums }) => sums.time_ns || sums.calls)
        .map(({ row, sums, times }) => ({
            function: null,
            file: null,
            line: null,
            module: null,
            ...row,
            ...(found.isWhole ? {} : found.hasRanks ? spreadOfRanks(times, count) : unknown),
            ...sums,
            wait_ns: sums.wait_ns || null,
            bytes: sums.bytes || null,
            share: (sums.time_ns ?? 0) / (all.time_ns || 1),
        }));
    return { ...found, rows: shown, all, setup, count };
}

/** @param {ReturnType<typeof chosenCalls>} calls */
function mpiFigures({ all, setup, count }) {
    const forEach = (/** @type {MpiSums} */ sums) =>
        count > 1 && `${asDuration((sums.time_ns ?? 0) / count)} for each rank`;
    const share = all.wait_ns && all.time_ns && `${asPercent(all.wait_ns / all.time_ns)} of that`;
    return el(
        "dl",
        { class: "figures small" },
        figure("Ranks", asCount(count)),
        figure("Calls", ifMeasured(asCount, all.calls)),
        figure(
            "Sent",
            ifMeasured(asSize, all.bytes),
            all.messages !== null && `in ${counted(all.messages, "message")}`,
        ),
        figure("Time in MPI", ifMeasured(asDuration, all.time_ns), forEach(all)),
        figure(
            "Waiting for a later rank",
            all.wait_ns === 0 ? "none found" : ifMeasured(asEstimate, all.wait_ns),
            share || null,
        ),
        figure("Start-up and shut-down, apart", asDuration(setup.time_ns ?? 0), forEach(setup)),
    );
}

/** @param {string} metric @param {boolean} hasLine */
function siteCell(metric, hasLine = true) {
    return (/** @type {Site} */ site) =>
        site.function && [
            isByLabel
                ? printable(site.function)
                : functionLink({ ...site, name: site.function }, { metric }),
            el("span", { class: "muted" }, ` ${placeOf(hasLine ? site : { ...site, line: null })}`),
        ];
}

/** @param {ReturnType<typeof chosenCalls>} calls @param {boolean} byLine */
function mpiCallsPanel({ rows, count }, byLine) {
    const hidden = count < 2;
    const list = table(
        "mpi-calls",
        rows,
        [
            { title: "Call", key: "call", kind: byLine ? "" : "wide name" },
            { title: "From", key: "function", kind: "wide name", show: siteCell("mpi-time") },
            { title: "Time", key: "time_ns", format: asDuration },
            { title: "%", key: "share", format: asPercent, bar: true },
            { title: "Waiting", key: "wait_ns", format: asEstimate },
            { title: "Calls", key: "calls", format: asCount },
            { title: "Sent", key: "bytes", format: asSize },
            { title: "Least", key: "min_ns", format: asDuration, hidden, help: "Of a rank's time" },
            { title: "Most", key: "max_ns", format: asDuration, hidden, help: "Of a rank's time" },
            { title: "In rank", key: "max_rank", format: String, hidden },
        ],
        { sort: "time_ns", limit: MPI_ROWS },
    );
    const options = [
        ["", "By calling line"],
        ["name", "By call"],
    ];
    const bar = el("div", { class: "toolbar" }, switcher("calls", options));
    return rows.length > 0 && panel("Calls", null, bar, list);
}

/** By rank, when it had how much of a metric. @param {Metric | undefined} metric */
function spellsByRank(metric) {
    const source = metric?.tables.find((each) => each.by_lane && each.by_time),
        regions = chosenRegions(),
        lanes = chosenLanes();
    /** @type {Map<number, [from: number, to: number, ns: number][]>} */
    const spells = new Map(chosenMpiRanks().map((rank) => [rank, []]));
    for (const run of source ? part(source.part).runs : [])
        if (regions[run[1]] && lanes[run[0]])
            spells.get(rankOfLane(run[0]))?.push([run[2], run[3], valueOfRun(run)]);
    return source && spells.size ? spells : null;
}

function waitingPanel() {
    const [times, waits] = ["mpi-time", "mpi-wait"].map((name) =>
        spellsByRank(metrics.find(({ metric }) => metric === name)),
    );
    if (!times) return null;
    const [inMpi, waiting] = [times, waits].map((spells) =>
        [...heatsOf({ spells: [...(spells?.values() ?? [])].flat() })].map((n) => n / times.size),
    );
    const rest = inMpi.map((share, i) => Math.max(0, share - waiting[i]));
    const kinds = /** @type {const} */ ([
        ["series-6", "Waiting for a later rank", waiting],
        ["mpi", waits ? "Other time in MPI" : "In MPI", rest],
    ]).slice(waits ? 0 : 1);
    const chart = seriesChart(
        "MPI",
        kinds.map(([colour, name, values]) => ({
            name,
            colour: `var(--${colour})`,
            kind: "area",
            points: asSteps(values),
        })),
        { format: (share) => asPercent(share).replace(".0%", "%"), isBinary: false },
        [],
    );
    const rows = [...(waits ?? [])].map(([rank, spells]) => ({
        name: `rank ${rank}`,
        spells,
        isChosen: true,
        pick: () => choose({ rank }),
    }));
    const heat = rows.length > 1 && heatMap(rows, "Waiting", true);
    const about = "As a part of the ranks' time, with start-up and shut-down.";
    return panel(
        waits ? "Waiting over time" : "MPI over time",
        legend(kinds.map(([colour, name]) => [colour, name])),
        remarks([about]),
        chart,
        heat && [el("div", { class: "toolbar" }, heat.scale), heat.map],
    );
}

function latePanels() {
    const { late_functions: functions, late_ranks: ranks, omitted_late_ranks: more } = part("mpi");
    const { values, hasRanks, isWhole, unmet } = mpiValues("delays");
    const whole = sumOf(values, ([, value]) => value);
    /** @type {Map<number, number>[]} */
    const [ofRanks, ofFunctions] = [new Map(), new Map()];
    for (const [key, value, rank] of values) {
        addTo(ofFunctions, key, value);
        if (hasRanks) addTo(ofRanks, rank, value);
    }
    const delay = (/** @type {number} */ ns) => ({ delay_ns: ns, share: ns / whole });
    /** @type {{ rank: number, delay_ns: number, share: number | null }[]} */
    const rankRows =
        isWhole && !hasRanks ? ranks : [...ofRanks].map(([rank, ns]) => ({ rank, ...delay(ns) }));
    /** @type {Column<{ delay_ns: number, share: number | null }>[]} */
    const caused = [
        { title: "Waiting caused", key: "delay_ns", format: asEstimate },
        { title: "%", key: "share", format: asPercent, bar: true },
    ];
    const options = /** @type {const} */ ({ sort: "delay_ns", limit: 5 });
    const link = (/** @type {{ rank: number }} */ { rank }) =>
        linkTo({ view: "flame", metric: "mpi-delay", zoom: null, rank }, `rank ${rank}`, {
            title: "What it did while others waited",
        });
    const who = table(
        "late-ranks",
        rankRows,
        [{ title: "Rank", key: "rank", show: link }, ...caused],
        options,
    );
    // The costliest line is that of the whole job.
    const site = siteCell("mpi-delay", isWhole);
    const show = (/** @type {MpiDelay} */ row) => [
        ...(site(row) || []),
        printable(row.call ? `, in ${row.call}` : row.caller ? `, under ${row.caller}` : ""),
    ];
    const what = table(
        "late-functions",
        [...ofFunctions].map(([index, ns]) => ({ ...functions[index], ...delay(ns) })),
        [
            { title: "Function", key: "function", kind: "wide name", show },
            ...caused,
        ],
        options,
    );
    const omitted = remarks([!hasRanks && leftOut(more, "ranks")]);
    return el(
        "div",
        { class: "pair late" },
        rankRows.length > 0 && panel("Who was late", null, who, omitted),
        whole > 0 && panel("What the late ranks did meanwhile", null, remarks([unmet]), what),
    );
}

/** "8-15 B", or "4-8 KiB". @param {number} index of the class */
function sizeClassName(index) {
    if (index < 2) return `${index} B`;
    const unit = Math.floor((index - 1) / 10),
        least = 2 ** ((index - 1) % 10);
    return `${least}-${2 * least - Number(!unit)} ${asSize(1024 ** unit).split(" ")[1]}`;
}

function sizesPanel() {
    const { rows, unmet } = volumesOf("sizes");
    const all = rows
        .sort((a, b) => a.index - b.index)
        .map((row) => ({ ...row, name: sizeClassName(row.index) }));
    /** @type {(title: string, key: "messages" | "bytes") => Column<(typeof all)[number]>[]} */
    const withBar = (title, key) => {
        const most = highestOf(all, (row) => row[key]) || 1;
        const show = (/** @type {(typeof all)[number]} */ row) => {
            const style = { width: cssPart(row[key] / most), background: "var(--bar)" };
            return el("div", { class: "stack" }, el("i", { style }));
        };
        return [
            { title, key, format: key === "bytes" ? asSize : asCount },
            { title: "", key, kind: "half", show },
        ];
    };
    const list = table("mpi-sizes", all, [
        { title: "Size", key: "name" },
        ...withBar("Messages", "messages"),
        ...withBar("Sent", "bytes"),
    ]);
    const about = "Of messages, and of contributions to collectives";
    return all.length > 0 && panel("Sizes", about, remarks([unmet]), list);
}

function pairsPanel() {
    const { block, world_size: size, pairs: heaviest, omitted_pairs: more } = part("mpi");
    const { rows, unmet } = volumesOf("pairs");
    if (!rows.length || !size) return null;
    const side = Math.ceil(size / block),
        shown = chosen("matrix") === "messages" ? "messages" : "bytes";
    const pairs = rows
        .sort((a, b) => b.messages - a.messages || a.index - b.index)
        .map((row) => ({
            ...row,
            from: Math.floor(row.index / side) * block,
            to: (row.index % side) * block,
        }));
    const { picture, scale, joined } = matrixPicture(pairs, shown, block, size);
    const options = [
        ["", "Bytes"],
        ["messages", "Messages"],
    ];
    const list = table(
        "mpi-pairs",
        block > 1 ? heaviest : pairs,
        [
            { title: "From", key: "from", format: String },
            { title: "To", key: "to", format: String },
            { title: "Sent", key: "bytes", format: asSize },
            { title: "Messages", key: "messages", format: asCount },
        ],
        { sort: shown, limit: 2 * MPI_ROWS },
    );
    const bar = el("div", { class: "toolbar" }, switcher("matrix", options), scale);
    const said = [
        leftOut(more, "pairs with fewer bytes"),
        notNarrowed("this table is of the whole job", "--view mpi", ALL_FILTERS),
    ];
    const about = `${joined || ""} Click to choose a row's senders. Collectives are not included.`;
    return el(
        "div",
        { class: "split" },
        panel("From rank to rank", null, remarks([unmet, about.trim()]), bar, picture),
        panel("The heaviest pairs", null, remarks(block > 1 ? said : []), list),
    );
}

export function mpiSection() {
    const { library, bytes_not_measured: noBytes, wait_not_measured: noWait } = part("mpi");
    const noDelay = chosen("region") ? "it is not kept by region" : part("mpi").delay_not_measured;
    const byLine = chosen("calls") !== "name",
        calls = chosenCalls(byLine);
    if (!calls.count) return [el("p", { class: "empty" }, "No rank of MPI matches the filters.")];
    return [
        mpiFigures(calls),
        ...remarks([
            calls.unmet,
            ...calls.cut,
            noBytes && `Bytes and messages were not measured: ${noBytes}.`,
            noWait
                ? `Waiting was not measured: ${noWait}.`
                : noDelay && `Who was late was not measured: ${noDelay}.`,
        ]),
        mpiCallsPanel(calls, byLine),
        waitingPanel(),
        latePanels(),
        sizesPanel(),
        pairsPanel(),
        library && el("footer", {}, printable(library)),
    ];
}
