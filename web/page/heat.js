// A heat map of ranks or threads over time.
import { page } from "./data.js";
import { cssPart, el, styled } from "./dom.js";
import { asCores, asDuration, highestOf } from "./format.js";
import { draggable, positionOf, timeAt, timeAxis } from "./range.js";
import { hideTip, showTip, tipLine } from "./tooltip.js";

/**
 * @typedef {object} HeatRow
 * @property {string} name
 * @property {[from: number, to: number, ns: number][]} spells
 * @property {boolean} isChosen
 * @property {() => void} pick
 */

const HEAT_COLUMNS = 300;
const HEAT_HEIGHT = 512;
const TALLEST_ROW = 30;
const LABEL_HEIGHT = 16;
/** One hue, told apart by strength alone. It shows on light and dark. */
const HEAT_COLOUR = [38, 128, 224];
/** A short interval with a sample too many must not set the scale. */
const SCALE_QUANTILE = 0.98;

/** The busy cores in each column. @param {HeatRow} row */
function heatsOf(row) {
    const heats = new Float32Array(HEAT_COLUMNS),
        width = (page.to_ns - page.from_ns) / HEAT_COLUMNS;
    for (const [from, to, ns] of row.spells) {
        const first = positionOf(from) * HEAT_COLUMNS,
            last = positionOf(to) * HEAT_COLUMNS;
        for (let column = Math.floor(first); column < last && last > first; column++) {
            const overlap = Math.min(last, column + 1) - Math.max(first, column);
            heats[column] += (ns * overlap) / (last - first) / width;
        }
    }
    return heats;
}

/** A whole number of cores. @param {Float32Array[]} heats */
function fullHeat(heats) {
    const highs = heats.map((row) => row.slice().sort()[Math.floor(SCALE_QUANTILE * HEAT_COLUMNS)]);
    return Math.max(1, Math.round(highestOf(highs)));
}

/** @param {Float32Array[]} heats @param {number} full */
function heatCanvas(heats, full) {
    const canvas = el("canvas", { width: HEAT_COLUMNS, height: heats.length });
    const image = new ImageData(HEAT_COLUMNS, heats.length);
    heats.forEach((row, y) =>
        row.forEach((heat, x) => {
            image.data.set(HEAT_COLOUR, 4 * (y * HEAT_COLUMNS + x));
            image.data[4 * (y * HEAT_COLUMNS + x) + 3] = (255 * heat) / full;
        }),
    );
    // Rows that share a pixel are blended, so that none is lost.
    canvas.classList.toggle("crisp", heats.length <= HEAT_HEIGHT);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
}

/** @param {HeatRow[]} rows @param {string} what is counted */
export function heatMap(rows, what) {
    const heats = rows.map(heatsOf),
        full = fullHeat(heats);
    const room = HEAT_HEIGHT / rows.length;
    const height = Math.min(TALLEST_ROW, Math.floor(room) || room);
    const every =
        height >= LABEL_HEIGHT ? 1 : 2 ** Math.ceil(Math.log2((2 * LABEL_HEIGHT) / height));
    const isNarrowed = rows.some((row) => !row.isChosen);
    const bands = rows.map((row, y) => {
        const isNamed = y % every === 0,
            isMarked = isNarrowed && row.isChosen;
        return (
            (isNamed || isMarked) &&
            styled(
                el(
                    "div",
                    { class: `band${isMarked ? " chosen" : ""}${every === 1 ? " tall" : ""}` },
                    isNamed && el("span", {}, row.name),
                ),
                { top: cssPart(y / rows.length), height: `${height}px` },
            )
        );
    });
    const plot = styled(el("div", { class: "plot" }, heatCanvas(heats, full), bands), {
        height: `${height * rows.length}px`,
    });
    const rowAt = (/** @type {MouseEvent} */ event) =>
        Math.min(
            rows.length - 1,
            Math.max(0, Math.floor((event.clientY - plot.getBoundingClientRect().top) / height)),
        );
    plot.addEventListener("pointermove", (event) => {
        const ns = timeAt(plot, event),
            y = rowAt(event);
        const x = Math.min(HEAT_COLUMNS - 1, Math.floor(positionOf(ns) * HEAT_COLUMNS));
        showTip(
            event.clientX,
            event.clientY,
            el("strong", {}, `${rows[y].name} at ${asDuration(ns)}`),
            tipLine(what, asCores(heats[y][x])),
        );
    });
    plot.addEventListener("pointerleave", hideTip);
    draggable(plot, what, (event) => rows[rowAt(event)].pick());
    return {
        map: el("div", { id: "heat", class: "chart heat" }, plot, timeAxis()),
        legend: el(
            "div",
            { class: "legend" },
            `${what}: 0`,
            styled(el("i", { class: "ramp" }), { "--colour": `rgb(${HEAT_COLOUR})` }),
            full === 1 ? "1 core" : `${full} cores`,
        ),
    };
}
