// The page of `assay scale`: speed-up and efficiency by size, and the code that loses the time.
/** @import { Format } from "./format.js" */
/** @import { Note } from "./types.js" */
import { roundStep, ticksOf } from "./chart.js";
import { part } from "./data.js";
import { cssPart, el, figure, legend, panel, remarks, svg } from "./dom.js";
import {
    asCount,
    asDuration,
    asPercent,
    capitalised,
    counted,
    leftOut,
    placeOf,
    printable,
    signed,
} from "./format.js";
import { notesPanel } from "./overview.js";
import { table } from "./table.js";

/**
 * @typedef {{ wall_ns: number, speedup: number, efficiency: number }} ScalePoint
 * @typedef {ScalePoint & { ranks: number, threads: number, wall_deviation_ns: number | null,
 *   recordings: string[], parallel: number | null, load_balance: number | null,
 *   communication: number | null, is_pop_estimated: boolean }} ScaleRun
 * @typedef {ScalePoint & { workers: number, low_ns: number, high_ns: number }} ScaleEstimate
 * @typedef {{ function: string, caller: string | null, inside: string | null, file: string | null,
 *   line: number | null, module: string | null, base_ns: number, largest_ns: number,
 *   waited_ns: number, loss_ns: number, loss_share: number | null,
 *   within_noise: boolean }} ScaleRow
 * @typedef {{ scaling: "strong" | "weak", runs: ScaleRun[], ideal_ns: number, loss_ns: number,
 *   functions: ScaleRow[], rest: ScaleRow[], omitted_rows: number, notes: Note[],
 *   extrapolation: { fixed_ns: number, varying_ns: number, sizes: ScaleEstimate[] } | null,
 *   not_extrapolated: string | null }} Scaling
 */

const LOSS_ROWS = 15;
const SCALE_GRID_LINES = 5;

/** @type {Format} */
const asRatio = (ratio) => ratio.toFixed(2);
/** @param {Format} format @returns {Format} */
const withTilde = (format) => (value) => `~${format(value)}`;
const scaleWorkers = (/** @type {ScaleRun} */ run) => run.ranks * run.threads;

/**
 * Sizes usually double, so they lie on a logarithmic axis. So do speed-ups: the ideal is a line.
 * @param {"speedup" | "efficiency"} key @param {string} title
 */
function scalingChart(key, title) {
    const { runs, extrapolation } = part("scale"),
        isLog = key === "speedup",
        first = scaleWorkers(runs[0]);
    const measured = runs.map((run) => [scaleWorkers(run), run[key]]),
        last = measured.slice(-1),
        estimates = extrapolation?.sizes ?? [];
    const ahead = (/** @type {"wall_ns" | "low_ns" | "high_ns"} */ time) => [
        ...last,
        ...estimates.map((at) => [at.workers, (at[key] * at.wall_ns) / at[time]]),
    ];
    const band = [...ahead("low_ns"), ...ahead("high_ns").reverse()];
    const sizes = [...new Set([...measured, ...band].map(([workers]) => workers))];
    const ideal = sizes.map((workers) => [workers, isLog ? workers / first : 1]);
    const values = [...measured, ...band, ...ideal].map(([, value]) => value);
    const top = 1.08 * Math.max(...values),
        bottom = Math.min(...values) / 1.08;
    const across = (/** @type {number} */ workers) =>
        Math.log(workers / first) / (Math.log(Math.max(...sizes) / first) || 1);
    const up = (/** @type {number} */ value) =>
        isLog ? Math.log(value / bottom) / Math.log(top / bottom) : value / top;
    const ticks = isLog
        ? ticksOf(Math.log2(bottom), Math.log2(top), 1).map((power) => 2 ** power)
        : ticksOf(0, top, roundStep(top / SCALE_GRID_LINES / 1.1));
    const grid = ticks.map((value) => {
        const text = isLog ? String(value) : `${Math.round(100 * value)}%`;
        const style = { bottom: cssPart(up(value)) };
        return el("div", { class: "grid", style }, el("span", {}, text));
    });
    /** @type {(curve: number[][], colour: string, kind?: string) => SVGElement} */
    const shape = (curve, colour, kind = "line") => {
        const points = curve.map(([x, y]) => [1000 * across(x), 100 - 100 * up(y)]);
        const style = { "--colour": `var(--${colour})` };
        return kind === "dots"
            ? svg("path", { class: kind, d: points.map((point) => `M${point}h0`).join(""), style })
            : svg("polyline", { class: kind, points: points.join(" "), style });
    };
    const shapes = svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" }, [
        shape(ideal, "series-7"),
        extrapolation && shape(band, "series-2", "area"),
        extrapolation && shape(ahead("wall_ns"), "series-2", "dashed"),
        shape(measured, "series-1"),
        shape(measured, "series-1", "dots"),
    ]);
    // A label that would run into the one before is left out.
    let latest = -1;
    const labels = sizes
        .filter((workers) => across(workers) - latest > 0.04 && (latest = across(workers)) >= 0)
        .map((size) => el("span", { style: { left: cssPart(across(size)) } }, asCount(size)));
    const keys = [
        ["series-1", "measured", "dots"],
        ["series-7", "ideal", "line"],
        ...(extrapolation ? [["series-2", "extrapolated, with its interval", "dashed"]] : []),
    ];
    return panel(
        `${title} by number of workers`,
        legend(keys),
        el(
            "div",
            { class: "chart scaling", id: key },
            el("div", { class: "plot", role: "img", "aria-label": title }, grid, shapes),
            el("div", { class: "axis" }, labels),
        ),
    );
}

function scaleRunsPanel() {
    const { runs } = part("scale");
    const rows = runs.map((run) => ({ ...run, inputs: run.recordings.join(", ") }));
    const pop = runs.some((run) => run.is_pop_estimated) ? withTilde(asPercent) : asPercent;
    const help = "POP's efficiency within the run";
    const list = table("sizes", rows, [
        { title: "Ranks", key: "ranks", format: asCount },
        { title: "Threads", key: "threads", format: asCount },
        { title: "Wall time", key: "wall_ns", format: asDuration },
        { title: "Standard deviation", key: "wall_deviation_ns", format: asDuration },
        { title: "Speed-up", key: "speedup", format: asRatio },
        { title: "Efficiency", key: "efficiency", format: asPercent, bar: true },
        { title: "Parallel", key: "parallel", format: pop, help },
        { title: "Load balance", key: "load_balance", format: pop, help },
        { title: "Communication", key: "communication", format: pop, help },
        { title: "Recordings", key: "inputs", kind: "wide muted" },
    ]);
    return panel("Runs", null, list);
}

function scaleLossPanel() {
    const { functions, rest, omitted_rows: omitted } = part("scale");
    const rows = [...functions, ...rest].map((row) => ({
        ...row,
        name:
            row.function +
            (row.caller ? ` from ${row.caller}` : row.inside ? `, in ${row.inside}` : ""),
        place: placeOf(row),
        share: row.loss_ns > 0 ? row.loss_share : null,
        remark: row.within_noise ? "within noise" : null,
    }));
    const help = "The part of that in which other workers waited for it";
    const list = table(
        "losses",
        rows,
        [
            { title: "Code", key: "name", kind: "wide name" },
            { title: "Remark", key: "remark", kind: "muted" },
            { title: "Loss", key: "loss_ns", format: signed(asDuration) },
            { title: "Share", key: "share", format: asPercent, bar: true },
            { title: "Smallest size", key: "base_ns", format: asDuration },
            { title: "Largest size", key: "largest_ns", format: asDuration },
            { title: "Waited for", key: "waited_ns", format: asDuration, help },
            { title: "Place", key: "place", kind: "muted module" },
        ],
        { sort: "loss_ns", limit: LOSS_ROWS, classOf: (row) => row.remark && "noise" },
    );
    const said = remarks([leftOut(omitted, "functions that lose less")]);
    const aside = "wall time beyond perfect scaling";
    return rows.length > 0 && panel("What fails to scale", aside, said, list);
}

function extrapolationPanel() {
    const { scaling, extrapolation: model, not_extrapolated: why } = part("scale");
    if (!model) return panel("Extrapolation", null, el("p", { class: "empty" }, `None: ${why}.`));
    const terms = `${asDuration(model.fixed_ns)} + ${asDuration(model.varying_ns)}`;
    const law =
        scaling === "weak"
            ? `${terms} for each doubling of the workers`
            : `Amdahl's law as ${terms} / workers`;
    const list = table("estimates", model.sizes, [
        { title: "Workers", key: "workers", format: asCount },
        { title: "Wall time", key: "wall_ns", format: withTilde(asDuration) },
        { title: "From", key: "low_ns", format: asDuration },
        { title: "To", key: "high_ns", format: asDuration },
        { title: "Speed-up", key: "speedup", format: withTilde(asRatio) },
        { title: "Efficiency", key: "efficiency", format: withTilde(asPercent) },
    ]);
    return panel("Extrapolation", `The runs fit ${law}. If that holds:`, list);
}

export function scaleSection() {
    const { scaling, runs, loss_ns: loss, ideal_ns: ideal, notes } = part("scale"),
        largest = runs[runs.length - 1];
    const [least, most] = [runs[0], largest].map(scaleWorkers);
    const span = `from ${asCount(least)} to ${counted(most, "worker")}`;
    const charts = [scalingChart("speedup", "Speed-up"), scalingChart("efficiency", "Efficiency")];
    return [
        el("div", { class: "heading" }, el("h1", {}, `${capitalised(scaling)} scaling ${span}`)),
        el("dl", { class: "figures" }, [
            figure("Speed-up", asRatio(largest.speedup)),
            figure("Efficiency", asPercent(largest.efficiency)),
            figure("Wall time", asDuration(largest.wall_ns), `ideally ${asDuration(ideal)}`),
            figure("Loss", loss > 0 ? asDuration(loss) : "none"),
        ]),
        ...remarks(notes.map((note) => note.warning && printable(note.text))),
        ...(scaling === "weak" ? charts.slice(1) : charts),
        scaleRunsPanel(),
        scaleLossPanel(),
        extrapolationPanel(),
        notesPanel(notes.filter((note) => !note.warning)),
    ];
}
