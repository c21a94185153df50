// The section Functions: a table of all, and one function's callers, callees and source.
/** @import { Cost } from "./costs.js" */
/** @import { Metric, Row } from "./data.js" */
/** @import { Change } from "./state.js" */
/** @import { Column } from "./table.js" */
import { describeTotal, functionCosts, neighbourCosts } from "./costs.js";
import { PRUNED, page, theCode } from "./data.js";
import { el, panel, remarks } from "./dom.js";
import { asCount, asPercent, baseName, capitalised, formatOf, printable } from "./format.js";
import { chosenMetric } from "./selection.js";
import { sourceListings } from "./source.js";
import { chosen, fragmentWith, searchMatcher } from "./state.js";
import { table } from "./table.js";

const FUNCTION_ROWS = 40;
const NEIGHBOUR_ROWS = 6;

/** @param {Row} routine with `name` and `module` @param {Change} also */
export function functionLink({ name, module }, also = {}, text = printable(name)) {
    const change = { view: "functions", function: name, module: baseName(module ?? ""), ...also };
    return el("a", { href: fragmentWith(change), title: text, "data-key": `link-${text}` }, text);
}

/** @param {Cost[]} costs @param {number} whole */
export function costRows(costs, whole) {
    return costs.map((cost) => ({
        ...theCode().functions[cost.id],
        ...cost,
        self_share: cost.self / (whole || 1),
        total_share: cost.total / (whole || 1),
    }));
}

/** @param {string} title @param {Change} also @returns {Column} */
export function nameColumn(title = capitalised(page.by), also = {}) {
    return { title, key: "name", kind: "wide name", show: (row) => functionLink(row, also) };
}

/** @param {Metric} metric @param {Cost} cost @param {-1 | 1} side */
function neighbourTable(metric, cost, side) {
    const rows = costRows(neighbourCosts(metric, cost.id, side), cost.total);
    return (
        rows.length > 0 &&
        table(
            side < 0 ? "callers" : "callees",
            [
                nameColumn(side < 0 ? "Called by" : "Calls"),
                { title: "Times", key: "calls", format: asCount },
                { title: "Cost", key: "total", format: formatOf(metric), kind: "fixed" },
                {
                    title: "%",
                    key: "total_share",
                    format: asPercent,
                    bar: true,
                    kind: "fixed",
                    help: "Of this function's total",
                },
            ],
            rows,
            { sort: "total", limit: NEIGHBOUR_ROWS },
        )
    );
}

/** @param {Metric} metric @param {Row & Cost} row @param {number} whole */
function functionDetail(metric, row, whole) {
    const format = formatOf(metric),
        listings = sourceListings(metric, row, whole);
    const exactly = `^${row.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
    const hasNoLines = !listings.length && row.module && ["function", "line"].includes(page.by);
    const detail = panel(
        printable(row.name),
        null,
        el(
            "p",
            { class: "muted" },
            row.module && `In ${printable(row.module)}. `,
            `Total ${format(row.total)} (${asPercent(row.total_share)}), `,
            `self ${format(row.self)} (${asPercent(row.self_share)}). `,
            !page.has_only_pairs &&
                el(
                    "a",
                    { href: fragmentWith({ view: "flame", search: exactly, zoom: null }) },
                    "Find in the flame graph",
                ),
        ),
        remarks([
            metric.pruned &&
                row.id !== PRUNED &&
                "Callers, callees and lines lack the call paths that were pruned.",
        ]),
        neighbourTable(metric, row, -1),
        neighbourTable(metric, row, 1),
        listings,
        remarks([hasNoLines && "No line numbers: build it with -g, or give --debug-dir."]),
    );
    detail.id = "detail";
    return detail;
}

export function functionsSection() {
    const metric = chosenMetric(),
        format = formatOf(metric),
        matches = searchMatcher();
    const { costs, total, remarks: said, missing } = functionCosts(metric);
    const all = costRows(costs, total).sort((a, b) => b.self - a.self || b.total - a.total);
    const rows = all.filter((row) => !matches || matches(row.name));
    const named = all.filter((row) => row.name === chosen("function"));
    const picked = named.find((row) => row.module === chosen("module")) ?? named[0] ?? rows[0];
    const list = panel(
        metric.title,
        !missing && el("span", { id: "total" }, describeTotal(metric, total)),
        remarks([
            ...said,
            metric.metric === "calls" &&
                !page.has_only_pairs &&
                "Self is how often a function was called, and Total adds the calls that it made.",
            chosen("function") !== "" &&
                !named.length &&
                all.length > 0 &&
                `${printable(chosen("function"))} has none of this here.`,
        ]),
        rows.length
            ? table(
                  "functions",
                  [
                      nameColumn(),
                      { title: "Self", key: "self", format, help: "In the function itself" },
                      { title: "%", key: "self_share", format: asPercent, bar: true },
                      { title: "Total", key: "total", format, help: "With all that it calls" },
                      { title: "%", key: "total_share", format: asPercent, bar: true },
                      { title: "Calls", key: "calls", format: asCount },
                      { title: "Module", key: "module", kind: "muted module" },
                  ],
                  rows,
                  {
                      sort: "self",
                      limit: FUNCTION_ROWS,
                      classOf: (row) => (row === picked ? "picked" : null),
                  },
              )
            : el("p", { class: "empty" }, missing ?? "Nothing matches the filters."),
    );
    return [el("div", { class: "split" }, list, picked && functionDetail(metric, picked, total))];
}
