// The sections of a comparison.
/** @import { Row } from "./data.js" */
/** @import { Painter, Strip } from "./flame.js" */
/** @import { Format } from "./format.js" */
/** @import { Column } from "./table.js" */
import { prunedRemark } from "./costs.js";
import { PRUNED, page, part } from "./data.js";
import { cssPart, el, figure, panel, remarks, styled, swatch } from "./dom.js";
import { flameGraph, ownStrips } from "./flame.js";
import {
    NOT_MEASURED,
    asCount,
    asDuration,
    asPercent,
    asSize,
    baseName,
    capitalised,
    formatOf,
    highestOf,
    ifMeasured,
    printable,
    signed,
    sumOf,
} from "./format.js";
import { notesPanel } from "./overview.js";
import { fragmentWith, searchMatcher } from "./state.js";
import { table } from "./table.js";
import { tipLine } from "./tooltip.js";

const SHADES = 5;
const CHANGE_ROWS = 40;
const NOISE_DEVIATIONS = 3;

/** @param {string} name @param {Row} change @param {Format} format */
function changeFigure(name, change, format) {
    const share = change.change_share ? ` (${signed(asPercent)(change.change_share)})` : "";
    const text =
        change.change === null
            ? NOT_MEASURED
            : change.change
              ? signed(format)(change.change) + share
              : "no change";
    return figure(
        name,
        text,
        `${ifMeasured(format, change.base)} \u2192 ` +
            ifMeasured(format, change.new) +
            (change.change && change.within_noise ? ", within noise" : ""),
    );
}

/** @param {Row[]} rows @param {string} id @param {number} limit */
function changesTable(rows, id, limit) {
    const diff = part("diff"),
        format = formatOf(diff.new);
    const largest = highestOf(diff.rows.map((/** @type {Row} */ row) => Math.abs(row.self.change)));
    const bar = (/** @type {Row} */ row) =>
        el(
            "div",
            { class: "swing" },
            styled(el("i", { class: row.change > 0 ? "more" : "less" }), {
                width: cssPart(row.size / (largest || 1) / 2),
            }),
        );
    /** @type {Column[]} */
    const columns = [
        { title: capitalised(diff.by), key: "name", kind: "wide name" },
        { title: "Remark", key: "remark", kind: "muted" },
        { title: "Self before", key: "base", format },
        { title: "Self after", key: "new", format },
        { title: "Change", key: "change", format: signed(format) },
        { title: "Size of change", key: "size", format, show: bar },
        {
            title: "Change of total",
            key: "total",
            format: signed(format),
            help: "With all that it calls",
        },
        { title: "Module", key: "module", kind: "muted module" },
    ];
    return table(
        id,
        columns,
        rows.map((row) => ({
            ...row.self,
            name: row.name,
            module: row.module && baseName(row.module),
            size: Math.abs(row.self.change),
            total: row.total.change,
            remark:
                [
                    row.only_in && (row.only_in === "new" ? "new" : "gone"),
                    row.self.change && row.self.within_noise && "within noise",
                    !row.self.change &&
                        row.total.change &&
                        row.total.within_noise &&
                        "total within noise",
                ]
                    .filter(Boolean)
                    .join(", ") || null,
        })),
        { sort: "size", limit, classOf: (row) => (row.within_noise ? "noise" : null) },
    );
}

export function diffOverviewSection() {
    const diff = part("diff");
    const side = (/** @type {string} */ name, /** @type {Row} */ run) => [
        el("dt", {}, name),
        el(
            "dd",
            {},
            printable(run.recordings.map((/** @type {Row} */ each) => each.path).join(", ")),
            String(diff.base.command) !== String(diff.new.command) &&
                el("span", { class: "muted" }, ` ${printable(run.command?.join(" ") ?? "")}`),
            run.not_measured && ` (${run.metric} was not measured: ${run.not_measured})`,
        ),
    ];
    const real = diff.rows.filter(
        (/** @type {Row} */ row) => row.self.change && !row.self.within_noise,
    );
    return [
        el(
            "div",
            { class: "heading" },
            el("h1", {}, printable(page.title)),
            el(
                "dl",
                { class: "facts" },
                side("Before (BASE)", diff.base),
                side("After (NEW)", diff.new),
            ),
        ),
        el(
            "dl",
            { class: "figures" },
            changeFigure(diff.new.title, diff.total, formatOf(diff.new)),
            [
                ["Wall time", diff.wall_ns, asDuration],
                ["Peak memory", diff.peak_memory, asSize],
            ]
                .filter(([, change]) => change.base !== null || change.new !== null)
                .map(([name, change, format]) => changeFigure(name, change, format)),
        ),
        diff.rows.length > 0 &&
            panel(
                "What changed",
                diff.total.noise !== null && "more than sampling noise explains",
                real.length
                    ? changesTable(real, "largest", 10)
                    : el("p", { class: "healthy" }, "Nothing stands out."),
                el(
                    "a",
                    { class: "onward", href: fragmentWith({ view: "functions" }) },
                    "All rows\u00a0\u2192",
                ),
            ),
        notesPanel(diff.notes),
    ];
}

export function diffTableSection() {
    const diff = part("diff"),
        matches = searchMatcher();
    const rows = diff.rows.filter((/** @type {Row} */ row) => !matches || matches(row.name));
    return [
        panel(
            diff.new.title,
            null,
            remarks([
                diff.omitted_rows > 0 &&
                    `To keep the page small, ${asCount(diff.omitted_rows)} smaller changes ` +
                        "are left out.",
            ]),
            rows.length
                ? changesTable(rows, "changes", CHANGE_ROWS)
                : el("p", { class: "empty" }, "Nothing matches."),
        ),
    ];
}

/** Their values are those before and after. @returns {Strip[]} */
function changedStrips() {
    /** @type {number[][]} */
    const paths = part("tree").paths;
    return paths
        .filter(([, , , before, after]) => before || after)
        .map((path) => {
            /** @type {number[][]} */
            const chain = [];
            for (let each = path; each !== paths[0]; each = paths[each[0]]) chain.push(each);
            chain.reverse();
            return {
                routines: chain.map((each) => each[1]),
                isInlined: (frame) => chain[frame]?.[2] === 1,
                width: Math.max(path[3], path[4]),
                values: path.slice(3),
            };
        });
}

/**
 * The rule of `assay diff`, where both inputs count their samples.
 * @param {Row} diff @param {number} before @param {number} after
 */
function isNoise(diff, before, after) {
    if (!diff.base.samples || !diff.new.samples) return false;
    const [u, v] = [diff.base, diff.new].map((side) => side.total / side.samples);
    const deviation = Math.max(Math.sqrt(before * v + after * u), u, v);
    return Math.abs(after - before) <= NOISE_DEVIATIONS * deviation;
}

export function diffFlameSection() {
    const diff = part("diff"),
        format = formatOf(diff.new),
        strips = changedStrips();
    const sums = (/** @type {Strip[]} */ some) =>
        [0, 1].map((side) => sumOf(some.map((strip) => strip.values[side])));
    const rise = (/** @type {Strip[]} */ some) => sums(some)[1] - sums(some)[0];
    const whole = sumOf(strips.map((strip) => strip.width));
    const gained = sumOf(strips.map((strip) => Math.max(0, rise([strip]))));
    const largest = Math.max(gained, gained - rise(strips), 1);
    /** @type {Painter} */
    const painter = {
        functions: part("tree").functions,
        // The square root keeps small changes visible beside the largest.
        classOf: (box) => {
            const [before, after] = sums(box.strips);
            const change = isNoise(diff, before, after) ? 0 : Math.abs(after - before);
            const shade = Math.round(Math.sqrt(change / largest) * SHADES);
            return (
                (shade ? `${after > before ? "more" : "less"}${shade}` : "same") +
                (after ? (before ? "" : " new") : " gone")
            );
        },
        describe: (box) => [
            tipLine("Before", format(sums(box.strips)[0])),
            tipLine("After", format(sums(box.strips)[1])),
            tipLine("Change", signed(format)(rise(box.strips))),
            tipLine("Change of self", signed(format)(rise(ownStrips(box)))),
        ],
        describeMatch: (width) => `${asPercent(width / whole)} of the width`,
    };
    const legend = [
        ["less4", "less"],
        ["same", diff.new.samples ? "the same, or within noise" : "much the same"],
        ["more4", "more"],
    ].map(([colour, name]) => el("span", {}, swatch(`var(--${colour})`), name));
    const pruned = sumOf(
        strips.map((strip) => (strip.routines.at(-1) === PRUNED ? strip.width : 0)),
    );
    return [
        panel(
            diff.new.title,
            `${format(diff.total.base)} \u2192 ${format(diff.total.new)}`,
            remarks([
                "Each function's own part is as wide as the larger of its two values, so what is " +
                    "gone still has a box.",
                pruned > 0 && prunedRemark(pruned / whole),
            ]),
            flameGraph(strips, painter, legend).elements,
        ),
    ];
}
