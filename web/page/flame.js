// A flame graph, of one profile or of two: its boxes, zoom, search, inversion and keys.
/** @import { Routine } from "./data.js" */
/** @import { Child } from "./dom.js" */
import { cssPart, el, styled } from "./dom.js";
import { switcher } from "./filters.js";
import { asPercent, printable, sumOf } from "./format.js";
import { choose, chosen, searchMatcher } from "./state.js";
import { hideTip, showTip } from "./tooltip.js";

/**
 * @typedef {object} Strip a stack, the outermost function first
 * @property {number[]} routines
 * @property {(frame: number) => boolean} isInlined
 * @property {number} width
 * @property {number[]} values for the painter
 */
/**
 * @typedef {object} Box
 * @property {number} routine -1 for the root
 * @property {number} depth
 * @property {number} width
 * @property {Strip[]} strips those that pass through it
 * @property {Box | null} parent
 * @property {Box[]} [children] the widest first
 */
/**
 * @typedef {object} Painter
 * @property {Routine[]} functions
 * @property {(box: Box) => string} classOf
 * @property {(box: Box) => Child[]} describe
 * @property {(width: number) => string} describeMatch
 */

const ROW_HEIGHT = 20;
const NARROWEST = 0.002;
const LETTER_WIDTH = 7.5;
const FEWEST_LETTERS = 4;
const MOST_BOXES = 8000;

function isInverted() {
    return chosen("invert") === "1";
}

/** Where a strip has the frame of a box of that depth. */
function frameAt(/** @type {Strip} */ strip, /** @type {number} */ depth, inverted = isInverted()) {
    return inverted ? strip.routines.length - depth : depth - 1;
}

/** The strips in which the box's function is itself at work. @param {Box} box */
export function ownStrips(box) {
    const inverted = isInverted();
    return box.strips.filter(
        (strip) => frameAt(strip, box.depth, inverted) === strip.routines.length - 1,
    );
}

/** They are found only when they are to be drawn. @param {Box} box @param {boolean} inverted */
function childrenOf(box, inverted) {
    if (!box.children) {
        /** @type {Map<number, Box>} */
        const children = new Map();
        const depth = box.depth + 1;
        for (const strip of box.strips) {
            if (strip.routines.length < depth) continue;
            const routine = strip.routines[frameAt(strip, depth, inverted)];
            let child = children.get(routine);
            if (!child)
                children.set(
                    routine,
                    (child = { routine, depth, width: 0, strips: [], parent: box }),
                );
            child.width += strip.width;
            child.strips.push(strip);
        }
        box.children = [...children.values()].sort(
            (a, b) => b.width - a.width || a.routine - b.routine,
        );
    }
    return box.children;
}

/** From below the root down to the box. @param {Box} box */
function lineageOf(box) {
    const boxes = [];
    for (let each = box; each.parent; each = each.parent) boxes.push(each);
    return boxes.reverse();
}

/** @param {Box} box */
function zoomKey(box) {
    return lineageOf(box)
        .map((each) => each.routine)
        .join(".");
}

/** As far as the filters have left that path. @param {Box} root */
function zoomedBox(root) {
    let box = root;
    for (const routine of chosen("zoom").split(".")) {
        const child = childrenOf(box, isInverted()).find(
            (each) => String(each.routine) === routine,
        );
        if (!child) break;
        box = child;
    }
    return box;
}

/** Outer scopes are the first to go. @param {string} name @param {number} room in letters */
function fittedName(name, room) {
    const scope = /^\w+::/;
    while (name.length >= room && scope.test(name)) name = name.replace(scope, "");
    return room >= FEWEST_LETTERS && name;
}

/** Row by row, each from the left. @param {Box} root @param {Box} zoomed */
function layOut(root, zoomed) {
    const above = [root, ...lineageOf(zoomed)].slice(0, -1),
        inverted = isInverted();
    const placed = [...above, zoomed].map((box) => ({ box, left: 0, width: 1 }));
    for (let i = above.length; i < placed.length && placed.length < MOST_BOXES; i++) {
        let { left } = placed[i];
        for (const box of childrenOf(placed[i].box, inverted)) {
            const width = box.width / zoomed.width;
            if (width < NARROWEST) break;
            placed.push({ box, left, width });
            left += width;
        }
    }
    return placed;
}

/**
 * @param {HTMLElement} graph
 * @param {Map<EventTarget | null, Box>} boxes
 * @param {Painter} painter
 */
function listenToFlame(graph, boxes, painter) {
    const elements = new Map([...boxes].map(([element, box]) => [box, element]));
    const tell = (/** @type {Box} */ box, /** @type {number} */ x, /** @type {number} */ y) => {
        const routine = painter.functions[box.routine];
        showTip(
            x,
            y,
            el("strong", {}, printable(routine?.name ?? "all")),
            routine?.module && el("div", { class: "muted" }, printable(routine.module)),
            painter.describe(box),
        );
    };
    graph.addEventListener("pointermove", (event) => {
        const box = boxes.get(event.target);
        return box ? tell(box, event.clientX, event.clientY) : hideTip();
    });
    graph.addEventListener("pointerleave", hideTip);
    graph.addEventListener("focusout", hideTip);
    graph.addEventListener("click", (event) => {
        const box = boxes.get(event.target);
        return box && choose({ zoom: zoomKey(box) });
    });
    graph.addEventListener("keydown", (event) => {
        const box = boxes.get(event.target);
        if (!box || event.altKey) return;
        const row = [...boxes.values()].filter((each) => each.depth === box.depth);
        const next = {
            ArrowUp: box.parent,
            ArrowDown: box.children?.find((each) => elements.has(each)),
            ArrowLeft: row[row.indexOf(box) - 1],
            ArrowRight: row[row.indexOf(box) + 1],
        }[event.key];
        const element = next && elements.get(next);
        if (event.key.startsWith("Arrow")) event.preventDefault();
        if (event.key === "Escape") choose({ zoom: null });
        if (next && element instanceof HTMLElement) {
            element.focus();
            tell(
                next,
                element.getBoundingClientRect().left,
                element.getBoundingClientRect().bottom,
            );
        }
    });
}

/** @param {Strip[]} strips @param {Painter} painter @param {Child[]} legend */
export function flameGraph(strips, painter, legend) {
    const widthOf = (/** @type {Strip[]} */ some) => sumOf(some.map((strip) => strip.width));
    /** @type {Box} */
    const root = { routine: -1, depth: 0, width: widthOf(strips), strips, parent: null };
    const zoomed = zoomedBox(root),
        matches = searchMatcher(),
        inverted = isInverted();
    const found = matches && painter.functions.map((routine) => matches(routine.name));
    const placed = layOut(root, zoomed),
        letters = innerWidth / LETTER_WIDTH,
        graph = el("div", { id: "flame", class: found && "searched" });
    /** @type {Map<EventTarget | null, Box>} */
    const boxes = new Map();
    for (const { box, left, width } of placed) {
        const name = printable(painter.functions[box.routine]?.name ?? "all");
        const classes = [
            painter.classOf(box),
            box.depth < zoomed.depth && "above",
            found?.[box.routine] && "found",
            box.strips.every((strip) => strip.isInlined(frameAt(strip, box.depth, inverted))) &&
                "inlined",
        ];
        const element = el(
            "button",
            {
                class: classes.filter(Boolean).join(" "),
                tabindex: box === zoomed ? 0 : -1,
                "aria-label": `${name}, ${asPercent(box.width / root.width)}`,
                "data-value": box.width,
                "data-key": box === zoomed ? "box" : null,
                "data-heir": "box",
            },
            fittedName(name, width * letters),
        );
        boxes.set(
            graph.appendChild(
                styled(element, {
                    left: cssPart(left),
                    width: cssPart(width),
                    top: `${box.depth * ROW_HEIGHT}px`,
                }),
            ),
            box,
        );
    }
    styled(graph, { height: `${(placed[placed.length - 1].box.depth + 1) * ROW_HEIGHT}px` });
    listenToFlame(graph, boxes, painter);

    const matched = found && strips.filter((strip) => strip.routines.some((id) => found[id]));
    const status = !matched
        ? "Click a box to zoom in, and the top one to zoom out."
        : matched.length
          ? `Matched${zoomed === root ? "" : ", also outside the zoom"}: ` +
            painter.describeMatch(widthOf(matched))
          : "Nothing matches.";
    const bar = el(
        "div",
        { class: "toolbar" },
        switcher(
            "invert",
            [
                ["", "Callers first"],
                ["1", "Inverted"],
            ],
            { zoom: null },
        ),
        el("span", { id: "matched", class: matched ? "" : "muted", role: "status" }, status),
        el("div", { class: "legend" }, legend),
    );
    return { elements: [bar, graph], zoomed };
}
