// Every chart over time: its axes, scales, series and pointer. It is drawn in parts of its box, so
// it needs no code for resizing.
/** @import { Child } from "./dom.js" */
/** @import { Format } from "./format.js" */
import { page } from "./data.js";
import { cssPart, el, styled, svg, swatch } from "./dom.js";
import { SECOND, asDuration, highestOf } from "./format.js";
import { draggable, pointedAt, positionOf } from "./range.js";
import { hideTip, showTip, tipLine } from "./tooltip.js";

/** @typedef {[ns: number, value: number]} Point */
/**
 * Areas are stacked, and must have the same moments. Dots say nothing of the time between them.
 * @typedef {{ name: string, colour: string, kind: "area" | "line" | "dashed" | "dots",
 *   points: Point[] }} Series
 */
/** @typedef {{ format: Format, isBinary: boolean }} Scale */
/** @typedef {ReturnType<typeof pointedAt>} Spot */

const GRID_LINES = 4;
const MOST_TICKS = 12;
/** @type {[above: number, unit: number, name: string][]} by the distance between ticks */
const TIME_UNITS = [
    [1800 * SECOND, 3600 * SECOND, "h"],
    [30 * SECOND, 60 * SECOND, "min"],
    [SECOND / 20, SECOND, "s"],
];

/** The least of 1, 2, 5, 10, 20... times `unit` that is at least `least`. */
export function roundStep(/** @type {number} */ least, unit = 1) {
    const power = unit * 10 ** Math.floor(Math.log10(least / unit));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** The multiples of `step`. @param {number} from @param {number} to @param {number} step */
export function ticksOf(from, to, step) {
    const first = Math.ceil(from / step);
    return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

function timeAxis() {
    const least = (page.to_ns - page.from_ns) / MOST_TICKS;
    const [, unit, name] = TIME_UNITS.find(([above]) => least > above) ?? [0, SECOND / 1000, "ms"];
    const ticks = ticksOf(page.from_ns, page.to_ns, roundStep(least, unit)).map((ns) => {
        const text = `${Number((ns / unit).toPrecision(9))} ${name}`;
        return el("span", { style: { left: cssPart(positionOf(ns)) } }, text);
    });
    return el("div", { class: "axis", "aria-hidden": "true" }, ticks);
}

/**
 * A plot of all the time, above its axis. A range can be dragged on it.
 * @param {string} kind its class @param {string} name @param {Child[]} layers
 * @param {{ describe?: (spot: Spot) => Child[], click?: (spot: Spot) => void }} pointer
 */
export function timeChart(kind, name, layers, { describe, click } = {}) {
    const cursor = describe && el("div", { class: "cursor" });
    const plot = draggable(el("div", { class: "plot" }, layers, cursor), name, click);
    plot.addEventListener("pointermove", (event) => {
        if (!describe || !cursor) return;
        const spot = pointedAt(plot, event);
        styled(cursor, { left: cssPart(positionOf(spot.ns)) });
        showTip(event.clientX, event.clientY, describe(spot));
    });
    plot.addEventListener("pointerleave", hideTip);
    return el("div", { class: `chart ${kind}` }, plot, timeAxis());
}

/** The points of each series; of an area, its top and then its bottom. @param {Series[]} all */
function outlinesOf(all) {
    /** @type {Point[] | null} */
    let below = null;
    return all.map(({ kind, points }) => {
        if (kind !== "area") return points;
        /** @type {Point[]} */
        const bottom = below ?? points.map(([ns]) => [ns, 0]);
        below = points.map(([ns, value], i) => [ns, value + bottom[i][1]]);
        return [...below, ...[...bottom].reverse()];
    });
}

/** @param {Series[]} all */
export function highestPoint(all) {
    return highestOf(outlinesOf(all).flat(), ([, value]) => value);
}

/** @param {Series[]} all @param {number} ceiling the value at the top */
export function drawSeries(all, ceiling) {
    const shapes = outlinesOf(all).map((outline, i) => {
        const points = outline.map(([ns, y]) => [1000 * positionOf(ns), 100 - (100 * y) / ceiling]);
        const style = { "--colour": all[i].colour };
        if (all[i].kind === "dots") {
            const dots = points.map((point) => `M${point}h0`).join("");
            return svg("path", { class: "dots", d: dots, style });
        }
        return svg("polyline", { class: all[i].kind, points: points.join(" "), style });
    });
    return svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" }, shapes);
}

/** @param {string} name @param {Series[]} all @param {Scale} scale @param {Child[]} overlay */
export function seriesChart(name, all, { format, isBinary }, overlay) {
    const highest = highestPoint(all) || 1,
        least = highest / GRID_LINES,
        ceiling = 1.08 * highest;
    const step = isBinary ? 2 ** Math.ceil(Math.log2(least)) : roundStep(least);
    const grid = ticksOf(0, ceiling, step).map((value) => {
        const text = value ? format(value).replace(/\.0+ |(\.\d)0 /, "$1 ") : "0";
        const style = { bottom: cssPart(value / ceiling) };
        return el("div", { class: "grid", style }, el("span", {}, text));
    });
    const describe = (/** @type {Spot} */ { ns }) => [
        el("strong", {}, asDuration(ns)),
        ...all.map(({ name: title, colour, kind, points }) => {
            const point = points.filter(([at]) => at <= ns).at(-1);
            const when = point && kind === "dots" && `, read at ${asDuration(point[0])}`;
            return point && tipLine([swatch(colour, kind), title, when], format(point[1]));
        }),
    ];
    const layers = [...grid, drawSeries(all, ceiling), ...overlay];
    return timeChart(name.toLowerCase(), name, layers, { describe });
}
