// A heat map of ranks or threads over time.
import { timeChart } from "./chart.js";
import { page } from "./data.js";
import { cssPart, el, styled } from "./dom.js";
import { asCores, asDuration, asPercent, counted, highestOf } from "./format.js";
import { positionOf } from "./range.js";
import { tipLine } from "./tooltip.js";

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
export const HEAT_COLOUR = [38, 128, 224];
/** A short interval with a sample too many must not set the scale. */
const SCALE_QUANTILE = 0.98;

/** The busy cores in each column. @param {Pick<HeatRow, "spells">} row */
export function heatsOf(row) {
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

/** A whole number of steps. @param {Float32Array[]} heats @param {number} step */
function fullHeat(heats, step) {
    const highOf = (/** @type {Float32Array} */ row) =>
        row.slice().sort()[Math.floor(SCALE_QUANTILE * HEAT_COLUMNS)];
    return step * Math.max(1, Math.round(highestOf(heats, highOf) / step));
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

/**
 * @param {HeatRow[]} rows @param {string} what is counted
 * @param {boolean} isShare of the time, and not a number of cores
 */
export function heatMap(rows, what, isShare = false) {
    const heats = rows.map(heatsOf),
        full = fullHeat(heats, isShare ? 0.05 : 1),
        format = isShare ? asPercent : asCores,
        top = isShare ? `${Math.round(100 * full)}%` : counted(full, "core");
    const room = HEAT_HEIGHT / rows.length;
    const height = Math.min(TALLEST_ROW, Math.floor(room) || room);
    const every =
        height >= LABEL_HEIGHT ? 1 : 2 ** Math.ceil(Math.log2((2 * LABEL_HEIGHT) / height));
    const isNarrowed = rows.some((row) => !row.isChosen);
    const bands = rows.map((row, y) => {
        const isNamed = y % every === 0,
            isMarked = isNarrowed && row.isChosen;
        if (!isNamed && !isMarked) return null;
        const kind = `band${isMarked ? " chosen" : ""}${every === 1 ? " tall" : ""}`;
        const style = { top: cssPart(y / rows.length), height: `${height}px` };
        return el("div", { class: kind, style }, isNamed && el("span", {}, row.name));
    });
    /** @type {(fraction: number, count: number) => number} */
    const indexAt = (fraction, count) => Math.min(count - 1, Math.floor(fraction * count));
    const map = timeChart("heat", what, [heatCanvas(heats, full), ...bands], {
        describe({ ns, down }) {
            const y = indexAt(down, rows.length);
            return [
                el("strong", {}, `${rows[y].name} at ${asDuration(ns)}`),
                tipLine(what, format(heats[y][indexAt(positionOf(ns), HEAT_COLUMNS)])),
            ];
        },
        click: ({ down }) => rows[indexAt(down, rows.length)].pick(),
    });
    const ramp = el("i", { class: "ramp", style: { "--colour": `rgb(${HEAT_COLOUR})` } });
    return {
        map: styled(map, { "--height": `${height * rows.length}px` }),
        scale: el("div", { class: "legend" }, `${what}: 0`, ramp, top),
    };
}
