// The section Processes: who started whom, when each lived, and how it ended.
/** @import { Row } from "./data.js" */
import { hasTime, page, part, theStrands } from "./data.js";
import { cssPart, el, panel, remarks, styled } from "./dom.js";
import { asCount, asDuration, asSize, formatOf, printable } from "./format.js";
import { positionOf } from "./range.js";
import { chosenMetric, select, valueOfRun } from "./selection.js";
import { chosen, chosenRange, rankMatcher } from "./state.js";
import { table } from "./table.js";

/** A pid may be used again, and on other hosts. @param {Row} process */
function identityOf({ host, pid, start_ns: start }) {
    return JSON.stringify([host, pid, start]);
}

/** Each after its parent, with its `depth`. @param {Row[]} rows */
function inTreeOrder(rows) {
    /** @type {Map<Row | undefined, Row[]>} */
    const children = new Map();
    /** @type {Map<string, Row>} */
    const latest = new Map();
    const parents = new Map(
        [...rows]
            .sort((a, b) => a.start_ns - b.start_ns)
            .map((row) => {
                const parent = latest.get(`${row.parent_pid} ${row.host}`);
                latest.set(`${row.pid} ${row.host}`, row);
                return [row, parent];
            }),
    );
    for (const row of rows) {
        const siblings = children.get(parents.get(row)) ?? [];
        children.set(parents.get(row), siblings);
        siblings.push(row);
    }
    /** @type {(parent: Row | undefined, depth: number) => Row[]} */
    const below = (parent, depth) =>
        (children.get(parent) ?? []).flatMap((row) => [
            { ...row, depth },
            ...below(row, depth + 1),
        ]);
    return below(undefined, 0);
}

/** By identity, each measured process's part of the chosen metric. */
function valuesByProcess() {
    const metric = chosenMetric(),
        { processes, lanes } = theStrands();
    const found = metric ? select(metric, true) : { runs: [], remarks: [], missing: "" };
    const values = processes.map(() => 0);
    for (const [run, share] of found.runs) values[lanes[run[0]].process] += share * valueOfRun(run);
    const isMeasured = (/** @type {number} */ i) =>
        metric && !found.missing && !metric.unmeasured[i];
    return {
        said: [...found.remarks, found.missing ?? null],
        values: new Map(
            processes.map((process, i) => [identityOf(process), isMeasured(i) ? values[i] : null]),
        ),
    };
}

/** @param {Row} row */
function lifeBar(row) {
    const end = row.end_ns ?? page.to_ns,
        left = positionOf(row.start_ns);
    return el(
        "div",
        { class: "life", title: `${asDuration(row.start_ns)} to ${asDuration(end)}` },
        styled(el("i"), { left: cssPart(left), width: cssPart(positionOf(end) - left) }),
    );
}

export function processesSection() {
    const { rows: all, omitted_rows: omitted } = part("processes"),
        metric = chosenMetric();
    const range = chosenRange(),
        hasRank = chosen("rank") && rankMatcher(chosen("rank"));
    const { values, said } = valuesByProcess();
    const rows = inTreeOrder(all)
        .filter(
            (row) => !range || (row.start_ns <= range.to && (row.end_ns ?? Infinity) >= range.from),
        )
        .filter((row) => !hasRank || hasRank(row.rank))
        .map((row) => ({ ...row, value: values.get(identityOf(row)) }));
    const command = (/** @type {Row} */ row) => {
        const text = printable(row.command.join(" "));
        return styled(
            el("div", { class: row.depth ? "branch child" : "branch top", title: text }, text),
            { "--depth": row.depth },
        );
    };
    const ended = (/** @type {Row} */ row) =>
        el("span", { class: row.signal || row.exit_status ? "bad" : "muted" }, row.ended);
    const hosts = new Set(all.map((/** @type {Row} */ row) => row.host));
    return [
        panel(
            "Processes",
            null,
            remarks([
                ...said,
                range && "These lived in the range. Peak RSS is of their whole lives.",
                omitted > 0 &&
                    `To keep the page small, ${asCount(omitted)} light processes are left out.`,
            ]),
            table(
                "processes",
                [
                    { title: "Command", key: "command", kind: "wide name", show: command },
                    { title: "Rank", key: "rank", format: String },
                    { title: "PID", key: "pid", format: String },
                    { title: "Host", key: hosts.size > 1 ? "host" : "", kind: "muted" },
                    { title: "Lifetime", key: hasTime ? "start_ns" : "", show: lifeBar },
                    { title: metric?.title, key: "value", format: formatOf(metric ?? {}) },
                    { title: "Peak RSS", key: "peak_rss", format: asSize },
                    { title: "Ended", key: "ended", show: ended },
                ],
                rows,
            ),
        ),
    ];
}
