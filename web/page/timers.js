// The section Timers: the tree of the program's own regions.
/** @import { Row } from "./data.js" */
import { metrics, part, theStrands } from "./data.js";
import { button, el, panel, remarks, styled } from "./dom.js";
import { asCount, asDuration, asPercent, printable } from "./format.js";
import { isFiltered, notNarrowed, select, valueOfRun } from "./selection.js";
import { choose, chosen, fragmentWith } from "./state.js";
import { table } from "./table.js";

/** By the path of a region, the chosen CPU time in it and in those inside it. */
function cpuByRegion() {
    const cpu = metrics.find((metric) => metric.metric === "cpu"),
        { regions } = theStrands();
    const found = cpu && select(cpu);
    /** @type {Map<string, number>} */
    const times = new Map();
    for (const [run, share] of found?.runs ?? []) {
        regions[run[1]].forEach((_, depth, names) => {
            const path = JSON.stringify(names.slice(0, depth + 1));
            times.set(path, (times.get(path) ?? 0) + share * valueOfRun(run));
        });
    }
    return found && !found.missing ? times : null;
}

/** @param {Set<string>} closed the rows whose inner regions are folded away @returns {Row[]} */
function timerRows(closed) {
    /** @type {Row[]} */
    const timers = part("timers").timers;
    const cpu = cpuByRegion(),
        top = timers[0]?.depth;
    /** @type {string[]} */
    const path = [];
    let hiddenBelow = Infinity;
    return timers.flatMap((timer, index) => {
        const depth = timer.depth - top;
        path.splice(depth, Infinity, timer.name);
        if (depth > hiddenBelow) return [];
        hiddenBelow = closed.has(String(index)) ? depth : Infinity;
        return [
            {
                ...timer,
                depth,
                id: String(index),
                hasInner: timers[index + 1]?.depth > timer.depth,
                cpu_ns: cpu && !timer.free ? (cpu.get(JSON.stringify(path)) ?? 0) : null,
            },
        ];
    });
}

export function timersSection() {
    const { rank_count: processes, omitted_rows: omitted } = part("timers");
    const closed = new Set(chosen("closed").split(".").filter(Boolean));
    const fold = (/** @type {string} */ id) =>
        choose({ closed: [...(closed.delete(id) ? closed : closed.add(id))].join(".") }, true);
    const name = (/** @type {Row} */ row) =>
        styled(
            el(
                "div",
                { class: "branch" },
                row.hasInner &&
                    button(
                        {
                            class: "fold",
                            "aria-expanded": !closed.has(row.id),
                            "data-key": `fold-${row.id}`,
                            "aria-label": `The regions in ${printable(row.name)}`,
                        },
                        () => fold(row.id),
                    ),
                row.cpu_ns
                    ? el(
                          "a",
                          {
                              href: fragmentWith({
                                  view: "flame",
                                  metric: "cpu",
                                  region: row.name,
                                  zoom: null,
                              }),
                              title: "Its flame graph",
                          },
                          printable(row.name),
                      )
                    : printable(row.name),
                el("span", { class: "muted" }, row.free && " [free]", row.open && " [open]"),
            ),
            { "--depth": row.depth },
        );
    const rows = timerRows(closed),
        ofRanks = (/** @type {string} */ key) => (processes > 1 ? key : "");
    return [
        panel(
            "Timers",
            processes > 1 && "Wall and Self are means over the processes",
            remarks([
                isFiltered() && "Only the column CPU follows the filters.",
                notNarrowed("the timers are of the whole run", "--view timers"),
                omitted > 0 && `To keep the page small, ${asCount(omitted)} regions are left out.`,
            ]),
            table(
                "timers",
                [
                    { title: "Region", key: "name", kind: "wide name", show: name },
                    { title: "Wall", key: "wall_ns", format: asDuration },
                    { title: "%", key: "share", format: asPercent, bar: true },
                    { title: "Self", key: "self_ns", format: asDuration },
                    { title: "Calls", key: "calls", format: asCount },
                    {
                        title: "Threads",
                        key: rows.some((row) => row.threads > 1) ? "threads" : "",
                        format: asCount,
                    },
                    { title: "Least", key: ofRanks("min_ns"), format: asDuration },
                    { title: "Most", key: ofRanks("max_ns"), format: asDuration },
                    { title: "In rank", key: ofRanks("max_rank"), format: String },
                    { title: "Imbalance", key: ofRanks("imbalance"), format: asPercent },
                    {
                        title: "CPU",
                        key: "cpu_ns",
                        format: asDuration,
                        help: "Sampled, in all threads",
                    },
                ],
                rows,
            ),
        ),
    ];
}
