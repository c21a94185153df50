// The picture of who sends how much to whom. Ranks share a cell where they are too many to see.
/** @import { Format } from "./format.js" */
import { cssPart, el, styled } from "./dom.js";
import { asCount, asSize, highestOf } from "./format.js";
import { HEAT_COLOUR } from "./heat.js";
import { choose } from "./state.js";
import { hideTip, showTip, tipLine } from "./tooltip.js";

/** @typedef {Record<"from" | "to" | "messages" | "bytes", number>} Pair */
/** @typedef {Record<"first" | "last" | "width" | "count", number>} Side cells of `width` ranks */

const MOST_CELLS = 256;
const LARGEST_CELL = 48;
const MOST_LABELS = 10;
/** Of the lightest cell, which must still stand out from an empty one. As in charts.css. */
const LEAST_OPACITY = 0.2;

/** @param {Pair[]} pairs @param {"from" | "to"} key @returns {[number, number]} */
function extentOf(pairs, key) {
    const last = highestOf(pairs, (pair) => pair[key]);
    return [last - highestOf(pairs, (pair) => last - pair[key]), last];
}

/** The least power of two that is at least that, and at least 1. @param {number} least */
function powerOfTwoFor(least) {
    return 2 ** Math.max(0, Math.ceil(Math.log2(least)));
}

/** @param {number} first @param {number} last @param {number} block @returns {Side} */
function sideOver(first, last, block) {
    const width = Math.max(block, powerOfTwoFor((last - first + 1) / MOST_CELLS));
    return { first, last, width, count: Math.floor((last - first) / width) + 1 };
}

/** "3", or "64-127". @param {Side} side @param {number} index */
function ranksAt(side, index) {
    const first = side.first + index * side.width,
        last = Math.min(first + side.width - 1, side.last);
    return first === last ? `${first}` : `${first}-${last}`;
}

/** @param {Side} side @param {"across" | "down"} kind */
function sideLabels(side, kind) {
    const every = powerOfTwoFor(side.count / MOST_LABELS);
    return Array.from({ length: Math.ceil(side.count / every) }, (_, i) => {
        const at = cssPart((i * every + 0.5) / side.count);
        const style = { [kind === "down" ? "top" : "left"]: at };
        return el("span", { class: kind, style }, String(side.first + i * every * side.width));
    });
}

/** On a logarithmic scale. @param {Float64Array} values @param {number} columns */
function paintCells(values, columns) {
    const used = [...values.filter(Boolean)],
        most = highestOf(used, (value) => value);
    // Within a factor of ten, cells that are about equal would look far apart.
    const least = used.reduce((a, b) => Math.min(a, b), most / 10);
    const canvas = el("canvas", { width: columns, height: values.length / columns });
    const image = new ImageData(canvas.width, canvas.height);
    values.forEach((value, i) => {
        const part = Math.log(value / least) / Math.log(most / least);
        const opacity = LEAST_OPACITY + (1 - LEAST_OPACITY) * part;
        if (value) image.data.set([...HEAT_COLOUR, 255 * opacity], 4 * i);
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return { canvas, least, most };
}

/**
 * It spans the ranks that send, and those and their partners across.
 * @param {Pair[]} pairs at least one @param {"messages" | "bytes"} shown
 * @param {number} block the ranks that each end of a pair stands for @param {number} size of all
 */
export function matrixPicture(pairs, shown, block, size) {
    const [top, bottom] = extentOf(pairs, "from"),
        partners = extentOf(pairs, "to");
    const [left, right] = [Math.min(top, partners[0]), Math.max(bottom, partners[1])];
    const down = sideOver(top, Math.min(bottom + block, size) - 1, block),
        across = sideOver(left, Math.min(right + block, size) - 1, block);
    const count = down.count * across.count;
    const sums = { messages: new Float64Array(count), bytes: new Float64Array(count) };
    for (const { from, to, messages, bytes } of pairs) {
        const at =
            Math.floor((from - down.first) / down.width) * across.count +
            Math.floor((to - across.first) / across.width);
        sums.messages[at] += messages;
        sums.bytes[at] += bytes;
    }
    const { canvas, least, most } = paintCells(sums[shown], across.count);
    const pointed = styled(el("div", { class: "pointed" }), {
        width: cssPart(1 / across.count),
        height: cssPart(1 / down.count),
    });
    const style = {
        "max-width": `${LARGEST_CELL * across.count}px`,
        "aspect-ratio": `${across.count} / ${down.count}`,
        "min-height": "24px",
    };
    const cells = el(
        "div",
        { class: "cells", role: "img", "aria-label": `The ${shown} from rank to rank`, style },
        canvas,
        pointed,
        sideLabels(across, "across"),
        sideLabels(down, "down"),
        el("span", { class: "receiver" }, "Receiver"),
        el("span", { class: "sender" }, "Sender"),
    );
    const cellAt = (/** @type {MouseEvent} */ { clientX, clientY }) => {
        const box = canvas.getBoundingClientRect();
        /** @type {(fraction: number, side: Side) => number} */
        const index = (fraction, side) =>
            Math.max(0, Math.min(side.count - 1, Math.floor(fraction * side.count)));
        return [
            index((clientY - box.top) / box.height, down),
            index((clientX - box.left) / box.width, across),
        ];
    };
    cells.addEventListener("pointermove", (event) => {
        const [y, x] = cellAt(event);
        styled(pointed, { left: cssPart(x / across.count), top: cssPart(y / down.count) });
        showTip(
            event.clientX,
            event.clientY,
            el("strong", {}, `From ${ranksAt(down, y)} to ${ranksAt(across, x)}`),
            tipLine("Bytes", asSize(sums.bytes[y * across.count + x])),
            tipLine("Messages", asCount(sums.messages[y * across.count + x])),
        );
    });
    cells.addEventListener("pointerleave", hideTip);
    cells.addEventListener("click", (event) =>
        choose({ rank: ranksAt(down, cellAt(event)[0]) }),
    );
    /** @type {Format} */
    const format = shown === "bytes" ? asSize : (value) => asCount(Math.ceil(value));
    const ramp = el("i", { class: "ramp floored", style: { "--colour": `rgb(${HEAT_COLOUR})` } });
    return {
        picture: el("div", { class: "matrix" }, cells),
        scale:
            most > 0 &&
            el("div", { class: "legend" }, format(least), ramp, `${format(most)}, logarithmic`),
        joined: across.width > 1 && `A cell adds up ${down.width} by ${across.width} ranks.`,
    };
}
