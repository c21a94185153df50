// A chart over time. It is drawn in parts of its box, so it needs no code for resizing.
/** @import { Format } from "./format.js" */
import { cssPart, el, styled, svg, swatch } from "./dom.js";
import { asDuration, highestOf } from "./format.js";
import { draggable, positionOf, roundStep, timeAt } from "./range.js";
import { hideTip, showTip, tipLine } from "./tooltip.js";

/** @typedef {[ns: number, value: number]} Point */
/**
 * Areas are stacked, and must have the same moments.
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour
 * @property {"area" | "line" | "dashed"} kind
 * @property {Point[]} points
 */
/** @typedef {{ format: Format, isBinary: boolean }} Scale */

const GRID_LINES = 4;

/** @param {Series[]} all @returns {{ series: Series, top: Point[], bottom: Point[] }[]} */
function stackAreas(all) {
    /** @type {Point[] | null} */
    let below = null;
    return all.map((series) => {
        if (series.kind !== "area") return { series, top: series.points, bottom: [] };
        /** @type {Point[]} */
        const bottom = below ?? series.points.map(([ns]) => [ns, 0]);
        below = series.points.map(([ns, value], i) => [ns, value + bottom[i][1]]);
        return { series, top: below, bottom };
    });
}

/** @param {Series[]} all @param {number} ceiling the value at the top */
export function drawSeries(all, ceiling) {
    const shapes = stackAreas(all).map(({ series, top, bottom }) => {
        const points = [...top, ...[...bottom].reverse()].map(([ns, value]) =>
            [1000 * positionOf(ns), 100 - (100 * value) / ceiling].join(),
        );
        const shape = svg("polyline", { class: series.kind, points: points.join(" ") });
        return styled(shape, { "--colour": series.colour });
    });
    return svg("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none" }, shapes);
}

/** @param {Series[]} all */
export function highestPoint(all) {
    return highestOf(stackAreas(all).flatMap(({ top }) => top.map(([, value]) => value)));
}

/** @param {HTMLElement} plot @param {Series[]} all @param {Format} format */
function followPointer(plot, all, format) {
    const cursor = plot.appendChild(el("div", { class: "cursor" }));
    plot.addEventListener("pointermove", (event) => {
        const ns = timeAt(plot, event);
        styled(cursor, { left: cssPart(positionOf(ns)) });
        showTip(
            event.clientX,
            event.clientY,
            el("strong", {}, asDuration(ns)),
            all.map((series) => {
                const point = series.points.filter(([at]) => at <= ns).at(-1);
                return (
                    point &&
                    tipLine([swatch(series.colour, series.kind), series.name], format(point[1]))
                );
            }),
        );
    });
    plot.addEventListener("pointerleave", hideTip);
}

/** @param {string} name @param {Series[]} all @param {Scale} scale */
export function chart(name, all, { format, isBinary }) {
    const highest = highestPoint(all) || 1;
    const least = highest / GRID_LINES;
    const step = isBinary ? 2 ** Math.ceil(Math.log2(least)) : roundStep(least),
        ceiling = 1.08 * highest,
        lines = [];
    for (let i = 0; i * step <= ceiling; i++) {
        const text = i ? format(i * step).replace(/\.0+ |(\.\d)0 /, "$1 ") : "0";
        lines.push(
            styled(el("div", { class: "grid" }, el("span", {}, text)), {
                bottom: cssPart((i * step) / ceiling),
            }),
        );
    }
    const plot = draggable(el("div", { class: "plot" }, lines, drawSeries(all, ceiling)), name);
    followPointer(plot, all, format);
    return plot;
}
