// The section Flame graph of a report, coloured by whose code each function is.
/** @import { Stacks } from "./costs.js" */
/** @import { Painter, Strip } from "./flame.js" */
import { describeTotal, stacksOf } from "./costs.js";
import { theCode } from "./data.js";
import { el, panel, remarks, swatch } from "./dom.js";
import { flameGraph, ownStrips } from "./flame.js";
import { asPercent, formatOf, printable, sumOf } from "./format.js";
import { functionLink } from "./functions.js";
import { chosenMetric } from "./selection.js";
import { tipLine } from "./tooltip.js";

const ROLE_NAMES = {
    user: "your code",
    system: "system",
    mpi: "MPI",
    openmp: "OpenMP",
    marker: "[marker]",
};

/** @type {WeakMap<Stacks, Strip[]>} */
const knownStrips = new WeakMap();

/** @param {Stacks} found */
function stripsOf(found) {
    const { places } = theCode();
    const strips =
        knownStrips.get(found) ??
        found.stacks.map((stack) => ({
            routines: stack.places.map((place) => places[place][0]),
            isInlined: (/** @type {number} */ frame) => places[stack.places[frame]]?.[3] === 1,
            width: stack.value,
            values: [],
        }));
    knownStrips.set(found, strips);
    return strips;
}

export function flameSection() {
    const metric = chosenMetric(),
        found = stacksOf(metric),
        { functions } = theCode();
    if (!found.total) {
        return [
            panel(
                metric.title,
                null,
                remarks(found.remarks),
                el("p", { class: "empty" }, found.missing ?? "There is none under these filters."),
            ),
        ];
    }
    const amount = (/** @type {number} */ value) =>
        `${formatOf(metric)(value)} (${asPercent(value / found.total)})`;
    /** @type {Painter} */
    const painter = {
        functions,
        classOf: (box) => functions[box.routine]?.role ?? "root",
        describe: (box) => [
            tipLine("Total", amount(box.width)),
            tipLine("Self", amount(sumOf(ownStrips(box).map((strip) => strip.width)))),
        ],
        describeMatch: amount,
    };
    const legend = Object.entries(ROLE_NAMES)
        .filter(([role]) => functions.some((routine) => routine.role === role))
        .map(([role, name]) => el("span", {}, swatch(`var(--${role})`), name));
    const { elements, zoomed } = flameGraph(stripsOf(found), painter, legend);
    const routine = functions[zoomed.routine];
    return [
        panel(
            metric.title,
            el("span", { id: "total" }, describeTotal(metric, found.total)),
            remarks(found.remarks),
            elements,
            routine &&
                el(
                    "p",
                    { class: "zoomed" },
                    `${amount(zoomed.width)} on this path. `,
                    functionLink(routine, {}, `Callers and source of ${printable(routine.name)}`),
                ),
        ),
    ];
}
