// The section Errors: what a check found, and what it could not have found.
/** @import { Row } from "./data.js" */
import { backtrace } from "./crashes.js";
import { part } from "./data.js";
import { el, panel, remarks } from "./dom.js";
import { asCount, printable } from "./format.js";
import { isFiltered } from "./selection.js";

export function outcomePanel() {
    /** @type {Row[]} */
    const facts = part("errors").facts;
    return panel(
        "The check",
        null,
        el(
            "dl",
            { id: "outcome", class: "facts" },
            facts.flatMap(({ label, text }, i) => [
                el("dt", {}, label),
                el("dd", {}, i ? printable(text) : el("b", {}, text)),
            ]),
        ),
    );
}

/** @param {Row} error @param {number} index */
function errorPanel(error, index) {
    /** @type {Row[]} */
    const trails = error.trails;
    return panel(
        `${index + 1}. ${printable(error.heading)}`,
        printable(error.extent),
        error.remark && el("p", { class: "remark" }, printable(error.remark)),
        trails.flatMap((trail) => [
            el("h3", { class: "trail" }, printable(trail.label)),
            backtrace(trail.frames),
        ]),
    );
}

export function errorsSection() {
    const { errors, omitted_rows: omitted, next } = part("errors");
    return [
        ...remarks([isFiltered() && "The filters do not apply here."]),
        outcomePanel(),
        ...errors.map(errorPanel),
        ...remarks([omitted > 0 && `${asCount(omitted)} more are left out. To see all: \n${next}`]),
    ];
}
