// The axis of time, and choosing a range on it by pointer or keyboard.
/** @import { Span } from "./state.js" */
import { page } from "./data.js";
import { cssPart, el, styled } from "./dom.js";
import { SECOND } from "./format.js";
import { choose, chosenRange, rangeChange } from "./state.js";

const LEAST_DRAG = 4;
const KEY_STEPS = 40;
const MOST_TICKS = 12;

/** From 0 at the start to 1 at the end. @param {number} ns */
export function positionOf(ns) {
    return Math.min(Math.max((ns - page.from_ns) / (page.to_ns - page.from_ns), 0), 1);
}

/** @param {Element} plot @param {MouseEvent} event */
export function timeAt(plot, event) {
    const { left, width } = plot.getBoundingClientRect();
    const position = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    return page.from_ns + position * (page.to_ns - page.from_ns);
}

/** Shades what lies outside the range, in all plots at once. @param {Span | null} range */
export function shadeOutside(range) {
    document.body.classList.toggle("ranged", range !== null);
    styled(document.body, {
        "--from": cssPart(range ? positionOf(range.from) : 0),
        "--to": cssPart(range ? positionOf(range.to) : 1),
    });
}

/** The least of 1, 2, 5, 10, 20... times `unit` that is at least `least`. */
export function roundStep(/** @type {number} */ least, unit = 1) {
    const power = unit * 10 ** Math.floor(Math.log10(least / unit));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export function timeAxis() {
    const least = (page.to_ns - page.from_ns) / MOST_TICKS;
    const [unit, name] =
        least > 1800 * SECOND
            ? [3600 * SECOND, "h"]
            : least > 30 * SECOND
              ? [60 * SECOND, "min"]
              : least > SECOND / 20
                ? [SECOND, "s"]
                : [SECOND / 1000, "ms"];
    const step = roundStep(least, unit),
        ticks = [];
    for (let ns = Math.ceil(page.from_ns / step) * step; ns <= page.to_ns; ns += step) {
        const text = `${Number((ns / unit).toPrecision(9))} ${name}`;
        ticks.push(styled(el("span", {}, text), { left: cssPart(positionOf(ns)) }));
    }
    return el("div", { class: "axis", "aria-hidden": "true" }, ticks);
}

/** Arrows move the range's end, or with Shift its start. @param {KeyboardEvent} event */
function moveRange(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.key === "Escape") choose(rangeChange(null));
    if (!direction || event.altKey) return;
    event.preventDefault();
    const step = (page.to_ns - page.from_ns) / KEY_STEPS;
    const range = chosenRange() ?? { from: page.from_ns, to: page.to_ns };
    range[event.shiftKey ? "from" : "to"] += direction * step;
    if (range.to - range.from > step / 2) choose(rangeChange(range), true);
}

/**
 * Makes a plot of all the time one on which a range can be dragged.
 * @param {HTMLElement} plot @param {string} name
 * @param {(event: PointerEvent) => void} click by default, back to all of the time
 */
export function draggable(plot, name, click = () => chosenRange() && choose(rangeChange(null))) {
    /** @type {PointerEvent | null} */
    let press = null;
    const dragged = (/** @type {PointerEvent} */ event) => {
        if (!press || Math.abs(event.clientX - press.clientX) < LEAST_DRAG) return null;
        const ends = [timeAt(plot, press), timeAt(plot, event)];
        return { from: Math.min(...ends), to: Math.max(...ends) };
    };
    plot.addEventListener("pointerdown", (event) => {
        press = event.button ? null : event;
        plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener(
        "pointermove",
        (event) => press && shadeOutside(dragged(event) ?? chosenRange()),
    );
    plot.addEventListener("pointerup", (event) => {
        const range = dragged(event),
            wasPressed = press !== null;
        press = null;
        if (range) choose(rangeChange(range));
        else if (wasPressed) click(event);
    });
    plot.addEventListener("pointercancel", () => {
        press = null;
        shadeOutside(chosenRange());
    });
    plot.addEventListener("keydown", moveRange);
    plot.tabIndex = 0;
    plot.dataset.key = `plot-${name}`;
    plot.setAttribute("role", "application");
    plot.setAttribute(
        "aria-label",
        `${name} over time. The left and right arrows move the end ` +
            "of the range, or with Shift its start; Escape clears it.",
    );
    plot.append(el("div", { class: "shade" }));
    return plot;
}
