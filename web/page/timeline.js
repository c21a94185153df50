// The section Timeline: memory, the heap, CPU and I/O; and the strip of it above other sections.
/** @import { Point, Scale, Series } from "./chart.js" */
/** @import { Span } from "./state.js" */
/** @import { Counter, Reading } from "./types.js" */
import { drawSeries, highestPoint, seriesChart, timeChart } from "./chart.js";
import { hasPart, metrics, page, part } from "./data.js";
import { button, cssPart, el, figure, legend, panel, remarks, swatch } from "./dom.js";
import {
    SECOND,
    asCores,
    asCount,
    asDuration,
    asSize,
    formatOf,
    highestOf,
    ifMeasured,
    placeOf,
    printable,
    sumOf,
} from "./format.js";
import { positionOf } from "./range.js";
import { isFilteredByPlace, notNarrowed } from "./selection.js";
import { choose, chosen, chosenRange, linkTo } from "./state.js";
import { table } from "./table.js";

/** Address space that dwarfs the memory in use would flatten all else. */
const DWARFING = 3;
/** The least distance between two named marks, as a part of the time. */
const MARK_ROOM = 0.08;
const BYTES = { format: asSize, isBinary: true };

/** @param {Reading} key @returns {Point[]} */
function readingsOf(key) {
    return part("resources").series.flatMap((row) =>
        row[key] === null ? [] : [[row.time_ns, row[key]]],
    );
}

/** Memory does not dwindle to the 0 that is read after the end. @param {Reading} key */
function levelsOf(key) {
    return readingsOf(key).flatMap((point, i, all) =>
        i && !point[1] ? [/** @type {Point} */ ([point[0], all[i - 1][1]]), point] : [point],
    );
}

/** @param {number[]} values one for each of some equal parts of the time @returns {Point[]} */
export function asSteps(values) {
    const edge = (/** @type {number} */ i) =>
        page.from_ns + (i * (page.to_ns - page.from_ns)) / values.length;
    return values.flatMap((value, i) => [
        [edge(i), value],
        [edge(i + 1), value],
    ]);
}

/** A counter's gain for each second. @param {Counter} key @param {number} unit */
function ratesOf(key, unit = 1) {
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
    // PSS above RSS is a sum with some rank's stale reading in it.
    /** @type {Point[]} */
    const pss = part("resources").series.flatMap(({ time_ns: ns, pss: bytes, rss }) =>
        bytes && bytes <= (rss ?? Infinity) ? [[ns, bytes]] : [],
    );
    return [
        seriesOf("In use", 0, "area", levelsOf("memory")),
        seriesOf("RSS", 1, "line", levelsOf("rss")),
        seriesOf("PSS", 3, "dots", pss),
        seriesOf("VSIZE", 4, "dashed", levelsOf("vsize")),
        seriesOf("Swap", 2, "line", swap.some(([, bytes]) => bytes) ? swap : []),
        seriesOf("Limit", 6, "dashed", asSteps(limit ? [limit] : [])),
    ].filter((series) => series.points.length > 1 || series.kind === "dots");
}

function heapSeries() {
    const { sites, totals } = part("resources").heap_series;
    const rest = totals.map((total, i) => total - sumOf(sites, (site) => site.bytes[i]));
    const names = sites.map((site) => `${printable(site.function ?? "")} (${placeOf(site)})`);
    return [
        ...sites.map((site, i) =>
            seriesOf(names[i].replace(" ()", ""), i + 1, "area", asSteps(site.bytes)),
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
    let named = -1;
    return (hasPart("marks") ? part("marks").readings : [])
        .filter((reading) => reading.time_ns >= page.from_ns)
        .sort((a, b) => a.time_ns - b.time_ns)
        .map((reading) => {
            const position = positionOf(reading.time_ns),
                name = printable(reading.name);
            const hasRoom = position - named > MARK_ROOM;
            named = hasRoom ? position : named;
            const title = `${name}: RSS ${asSize(reading.rss)} at ${asDuration(reading.time_ns)}`;
            const kind = position > 1 - MARK_ROOM ? "pin last" : "pin";
            const style = { left: cssPart(position) };
            return el("div", { class: kind, title, style }, hasRoom && el("span", {}, name));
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
    const toggles = present.map((series) =>
        button(
            { "aria-pressed": isShown(series), "data-key": keyOf(series), title: series.name },
            () => choose({ [keyOf(series)]: chosen(keyOf(series)) ? null : 1 }, true),
            swatch(series.colour, series.kind),
            series.name,
        ),
    );
    const chart = seriesChart(
        name,
        present.filter(isShown),
        scale,
        name === "Memory" ? markPins() : [],
    );
    return present.length > 0 && panel(name, el("div", { class: "legend" }, toggles), chart);
}

/** A counter is taken to rise evenly between readings. @param {Counter} key @param {Span} range */
function gainIn(key, { from, to }) {
    const gains = part("resources").gains[key];
    const [first, last] = [from, to].map((ns) => positionOf(ns) * gains.length);
    const shares = gains.map((gain, i) => gain * (Math.min(last, i + 1) - Math.max(first, i)));
    return readingsOf(key).length ? sumOf(shares, (share) => Math.max(share, 0)) : null;
}

/** How far apart the readings are at the ends of a range. @param {Span} range */
function resolutionOf({ from, to }) {
    const spans = part("resources").gains.spans_ns;
    const at = (/** @type {number} */ ns) =>
        spans[Math.min(Math.floor(positionOf(ns) * spans.length), spans.length - 1)];
    return Math.max(at(from), at(to));
}

/**
 * The figure is that of --time, for which a level holds until the next reading. Where it comes
 * from before the range, nobody knows whether it lasted, so it is shown as a bound.
 * @param {Span} range
 */
function peakFigure({ from, to }) {
    const readings = readingsOf("memory");
    const inside = readings.filter(([ns]) => ns > from && ns <= to);
    const highest = highestOf(inside, ([, bytes]) => bytes);
    const [time, held] = readings.filter(([ns]) => ns <= from).at(-1) ?? [from, 0];
    const next = inside.length ? highest : (readings.find(([ns]) => ns > to)?.[1] ?? held);
    if (time === from || held === next || (inside.length && held < highest))
        return figure("Peak memory", ifMeasured(asSize, Math.max(held, highest) || null));
    return figure(
        "Peak memory",
        `${asSize(held)} or ${next < held ? "less" : "more"}`,
        `read ${asDuration(from - time)} before the range; ` +
            `${asSize(next)} ${inside.length ? "in" : "after"} it`,
    );
}

/** @param {Span} range */
function rangeFigures(range) {
    const [user, system] = [gainIn("user_ns", range), gainIn("system_ns", range)];
    const cpu = user === null && system === null ? null : (user ?? 0) + (system ?? 0);
    const roughly = (/** @type {string} */ unit, /** @type {number | null} */ value) =>
        ifMeasured(formatOf({ unit, estimated: true }), value);
    return [
        figure("Range", asDuration(range.to - range.from)),
        figure("CPU time", roughly("nanoseconds", cpu)),
        peakFigure(range),
        figure("Read", roughly("bytes", gainIn("read_chars", range))),
        figure("Written", roughly("bytes", gainIn("written_chars", range))),
    ];
}

function wholeFigures() {
    const { wall_ns: wall, cpu } = part("summary");
    const gain = (/** @type {Counter} */ key) => {
        const readings = readingsOf(key),
            last = readings.at(-1);
        const start = page.from_ns && readings[0]?.[0] <= page.from_ns ? readings[0][1] : 0;
        return last && last[1] - start;
    };
    return [
        figure("Wall time", asDuration(wall)),
        figure("CPU time", ifMeasured(asDuration, cpu.accounted_ns)),
        figure("Peak memory", ifMeasured(asSize, part("resources").peak_memory)),
        figure("Read", ifMeasured(asSize, gain("read_chars"))),
        figure("Written", ifMeasured(asSize, gain("written_chars"))),
    ];
}

/** The chart names the whole run's largest sites only. */
function heapPanel() {
    const { estimated } = part("resources").heap_series;
    const format = formatOf({ unit: "bytes", estimated });
    const chart = chartPanel("Heap", heapSeries(), { ...BYTES, format });
    const toSites = { view: "functions", metric: "heap-peak", function: null, search: null };
    const text = `What held the heap${chosenRange() ? " in this range" : ""}\u00a0\u2192`;
    if (chart && metrics.some((metric) => metric.metric === "heap-peak"))
        chart.append(linkTo(toSites, text, { class: "onward" }));
    return chart;
}

export function marksPanel() {
    const marks = hasPart("marks") ? part("marks").marks : [];
    if (!marks.length) return null;
    const rows = marks.map((mark) => ({ ...mark, ...mark.rss, vsize: mark.vsize.max }));
    const list = table("marks", rows, [
        { title: "Mark", key: "name", kind: "wide" },
        { title: "Count", key: "count", format: asCount },
        { title: "Least RSS", key: "min", format: asSize },
        { title: "Mean RSS", key: "mean", format: asSize },
        { title: "Most RSS", key: "max", format: asSize },
        { title: "Most VSIZE", key: "vsize", format: asSize },
    ]);
    const whole = notNarrowed("the table has all marks", "--view marks", ["time", "rank"], false);
    const said = remarks([whole]);
    return panel("Memory marks", null, list, said);
}

export function memoryPanel() {
    const memory = memorySeries();
    const inUse = highestPoint(memory.slice(0, 1));
    const isDwarfing = (/** @type {Series} */ series) => highestPoint([series]) > DWARFING * inUse;
    return chartPanel("Memory", memory, BYTES, isDwarfing);
}

export function timelineSection() {
    const { not_measured: noHeap } = part("resources").heap_series,
        range = chosenRange();
    const { limit, limit_source: source } = part("summary").memory ?? {};
    return [
        el("dl", { class: "figures small" }, range ? rangeFigures(range) : wholeFigures()),
        ...remarks([
            range
                ? `The readings here are up to ${asDuration(resolutionOf(range))} apart. What ` +
                  "was used between two counts in proportion, and a briefer peak is not seen."
                : "Drag across a chart to narrow every section to that time.",
            isFilteredByPlace() &&
                "The timeline is of all processes, whatever rank, thread or region is chosen.",
            limit &&
                part("summary").rank_count > 1 &&
                `The memory limit of ${asSize(limit)} ` +
                    `(${source}) is not drawn: it is a node's or a rank's, not the job's.`,
            noHeap && `The heap was not measured: ${noHeap}.`,
        ]),
        memoryPanel(),
        heapPanel(),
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
    const strip = timeChart("strip", "CPU and memory", drawings);
    strip.prepend(
        legend(
            [
                ["quiet", "CPU"],
                ["series-1", "Memory", "line"],
            ],
            "names",
        ),
    );
    return strip;
}
