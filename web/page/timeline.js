// The section Timeline: memory, the heap, CPU and I/O; and the strip of it above other sections.
/** @import { Point, Scale, Series } from "./chart.js" */
/** @import { Row } from "./data.js" */
import { chart, drawSeries, highestPoint } from "./chart.js";
import { page, part } from "./data.js";
import { button, cssPart, el, figure, panel, remarks, styled, swatch } from "./dom.js";
import {
    SECOND,
    asCores,
    asCount,
    asDuration,
    asSize,
    highestOf,
    ifMeasured,
    placeOf,
    printable,
} from "./format.js";
import { draggable, positionOf, timeAxis } from "./range.js";
import { notNarrowed } from "./selection.js";
import { choose, chosen, chosenRange } from "./state.js";
import { table } from "./table.js";

/** Address space that dwarfs the memory in use would flatten all else. */
const DWARFING = 3;
/** The least distance between two named marks, as a part of the time. */
const MARK_ROOM = 0.08;
const BYTES = { format: asSize, isBinary: true };

/** @param {string} key @returns {Point[]} */
function readingsOf(key) {
    /** @type {Row[]} */
    const rows = part("resources").series;
    return rows.filter((row) => row[key] !== null).map((row) => [row.time_ns, row[key]]);
}

/**
 * Memory does not dwindle to the 0 that is read after the end.
 * @param {string} key
 * @returns {Point[]}
 */
function levelsOf(key) {
    return readingsOf(key).flatMap((point, i, all) =>
        i && !point[1] ? [[point[0], all[i - 1][1]], point] : [point],
    );
}

/** @param {number[]} values one for each of some equal parts of the time @returns {Point[]} */
function asSteps(values) {
    const edge = (/** @type {number} */ i) =>
        page.from_ns + (i * (page.to_ns - page.from_ns)) / values.length;
    return values.flatMap((value, i) => [
        [edge(i), value],
        [edge(i + 1), value],
    ]);
}

/** A counter's gain for each second. @param {string} key @param {number} unit */
function ratesOf(key, unit = 1) {
    /** @type {number[]} */
    const gains = part("resources").gains[key];
    const seconds = (page.to_ns - page.from_ns) / gains.length / SECOND;
    return asSteps(gains.map((gain) => gain / unit / seconds));
}

/**
 * @param {string} name
 * @param {number} colour
 * @param {Series["kind"]} kind
 * @param {Point[]} points
 */
function seriesOf(name, colour, kind, points) {
    return { name, colour: `var(--series-${colour})`, kind, points };
}

function memorySeries() {
    const { memory, rank_count: ranks } = part("summary"),
        swap = readingsOf("swap");
    // The limit is one node's or one rank's, and the readings are the whole job's.
    const limit = ranks > 1 ? null : memory?.limit;
    return [
        seriesOf("In use", 0, "area", levelsOf("memory")),
        seriesOf("RSS", 1, "line", levelsOf("rss")),
        seriesOf("PSS", 3, "line", levelsOf("pss")),
        seriesOf("VSIZE", 4, "dashed", levelsOf("vsize")),
        seriesOf("Swap", 2, "line", swap.some(([, bytes]) => bytes) ? swap : []),
        seriesOf(
            "Limit",
            6,
            "dashed",
            limit
                ? [
                      [page.from_ns, limit],
                      [page.to_ns, limit],
                  ]
                : [],
        ),
    ].filter((series) => series.points.length > 1);
}

function heapSeries() {
    /** @type {{ sites: Row[], totals: number[], times_ns: number[] }} */
    const { sites, totals } = part("resources").heap_series;
    const rest = totals.map((total, i) =>
        sites.reduce((left, site) => left - site.bytes[i], total),
    );
    return [
        ...sites.map((site, i) =>
            seriesOf(
                `${printable(site.function ?? "")} (${placeOf(site)})`.replace(" ()", ""),
                i + 1,
                "area",
                asSteps(site.bytes),
            ),
        ),
        seriesOf("All other sites", 7, "area", asSteps(rest)),
    ];
}

function cpuSeries() {
    return [
        seriesOf("User", 2, "area", ratesOf("user_ns", SECOND)),
        seriesOf("System", 4, "area", ratesOf("system_ns", SECOND)),
    ];
}

function ioSeries() {
    return [
        seriesOf("Read", 1, "line", ratesOf("read_chars")),
        seriesOf("Written", 2, "line", ratesOf("written_chars")),
        seriesOf("Read from storage", 1, "dashed", ratesOf("read_bytes")),
        seriesOf("Written to storage", 2, "dashed", ratesOf("written_bytes")),
    ];
}

function markPins() {
    /** @type {Row[]} */
    const readings = [...(part("marks")?.readings ?? [])].sort((a, b) => a.time_ns - b.time_ns);
    let named = -1;
    return readings
        .filter((reading) => reading.time_ns >= page.from_ns)
        .map((reading) => {
            const position = positionOf(reading.time_ns),
                name = printable(reading.name);
            const hasRoom = position - named > MARK_ROOM;
            named = hasRoom ? position : named;
            const title = `${name}: RSS ${asSize(reading.rss)} at ${asDuration(reading.time_ns)}`;
            return styled(
                el(
                    "div",
                    { class: position > 1 - MARK_ROOM ? "pin last" : "pin", title },
                    hasRoom && el("span", {}, name),
                ),
                { left: cssPart(position) },
            );
        });
}

/**
 * @param {string} name @param {Series[]} all @param {Scale} scale
 * @param {(series: Series) => boolean} startsHidden
 */
function chartPanel(name, all, scale, startsHidden = () => false) {
    const present = all.filter((series) => series.points.some(([, value]) => value));
    const keyOf = (/** @type {Series} */ series) => `flip-${name}-${all.indexOf(series)}`;
    const isShown = (/** @type {Series} */ series) =>
        startsHidden(series) === Boolean(chosen(keyOf(series)));
    const legend = el(
        "div",
        { class: "legend" },
        present.map((series) =>
            button(
                { "aria-pressed": isShown(series), "data-key": keyOf(series), title: series.name },
                () => choose({ [keyOf(series)]: chosen(keyOf(series)) ? null : 1 }, true),
                swatch(series.colour, series.kind),
                series.name,
            ),
        ),
    );
    const plot = chart(name, present.filter(isShown), scale);
    plot.append(...(name === "Memory" ? markPins() : []));
    return (
        present.length > 0 &&
        panel(name, legend, el("div", { class: `chart ${name.toLowerCase()}` }, plot, timeAxis()))
    );
}

function rangeFigures() {
    const range = chosenRange(),
        { from, to } = range ?? { from: page.from_ns, to: page.to_ns };
    const at = (/** @type {string} */ key, /** @type {number} */ ns) =>
        readingsOf(key)
            .filter(([time]) => time <= ns)
            .at(-1)?.[1] ?? 0;
    const gain = (/** @type {string} */ key) =>
        readingsOf(key).length ? at(key, to) - (from ? at(key, from) : 0) : null;
    const levels = readingsOf("memory").filter(([ns]) => ns > from && ns <= to);
    const peak = range
        ? highestOf([at("memory", from), ...levels.map(([, bytes]) => bytes)]) || null
        : part("resources").peak_memory;
    const user = gain("user_ns");
    const cpu = range ? user && user + (gain("system_ns") ?? 0) : part("summary").cpu.accounted_ns;
    return el(
        "dl",
        { class: "figures small" },
        figure(
            range ? "Range" : "Wall time",
            asDuration(range ? to - from : part("summary").wall_ns),
        ),
        figure("CPU time", ifMeasured(asDuration, cpu)),
        figure("Peak memory", ifMeasured(asSize, peak)),
        figure("Read", ifMeasured(asSize, gain("read_chars"))),
        figure("Written", ifMeasured(asSize, gain("written_chars"))),
    );
}

export function marksPanel() {
    /** @type {Row[]} */
    const marks = part("marks")?.marks ?? [];
    return (
        marks.length > 0 &&
        panel(
            "Memory marks",
            null,
            table(
                "marks",
                [
                    { title: "Mark", key: "name", kind: "wide" },
                    { title: "Count", key: "count", format: asCount },
                    { title: "Least RSS", key: "min", format: asSize },
                    { title: "Mean RSS", key: "mean", format: asSize },
                    { title: "Most RSS", key: "max", format: asSize },
                    { title: "Most VSIZE", key: "vsize", format: asSize },
                ],
                marks.map((mark) => ({ ...mark, ...mark.rss, vsize: mark.vsize.max })),
            ),
            remarks([notNarrowed("the table has all marks", "--view marks")]),
        )
    );
}

export function memoryPanel() {
    const memory = memorySeries();
    const inUse = highestPoint(memory.slice(0, 1));
    const isDwarfing = (/** @type {Series} */ series) => highestPoint([series]) > DWARFING * inUse;
    return chartPanel("Memory", memory, BYTES, isDwarfing);
}

export function timelineSection() {
    const { estimated, not_measured: noHeap } = part("resources").heap_series;
    const { limit, limit_source: source } = part("summary").memory ?? {};
    return [
        rangeFigures(),
        ...remarks([
            chosenRange()
                ? "These figures are as coarse as the kernel's readings."
                : "Drag across a chart to narrow every section to that time.",
            Boolean(chosen("rank") || chosen("thread") || chosen("region")) &&
                "The timeline is of all processes, whatever rank, thread or region is chosen.",
            limit &&
                part("summary").rank_count > 1 &&
                `The memory limit of ${asSize(limit)} ` +
                    `(${source}) is not drawn: it is a node's or a rank's, not the job's.`,
            noHeap && `The heap was not measured: ${noHeap}.`,
        ]),
        memoryPanel(),
        chartPanel("Heap", heapSeries(), {
            ...BYTES,
            format: (value) => (estimated ? "~" : "") + asSize(value),
        }),
        chartPanel("CPU", cpuSeries(), { format: asCores, isBinary: false }),
        chartPanel("I/O", ioSeries(), { ...BYTES, format: (value) => `${asSize(value)}/s` }),
        marksPanel(),
    ];
}

/** CPU and memory in small, each on a scale of its own. */
export function timeStrip() {
    const cpu = cpuSeries().map((series) => ({ ...series, colour: "var(--quiet)" }));
    const memory = [seriesOf("Memory", 1, "line", levelsOf("memory"))];
    const drawings = [cpu, memory].map((all) => drawSeries(all, 1.1 * highestPoint(all) || 1));
    return el(
        "div",
        { class: "chart strip" },
        el(
            "div",
            { class: "names" },
            el("span", {}, swatch("var(--quiet)"), "CPU"),
            el("span", {}, swatch(memory[0].colour, "line"), "Memory"),
        ),
        draggable(el("div", { class: "plot" }, drawings), "CPU and memory"),
        timeAxis(),
    );
}
