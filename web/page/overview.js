// The section Overview: how the run ended, what to do next, and the key figures.
/** @import { Finding, Metric, Note, Summary } from "./types.js" */
import { describeTotal, functionCosts } from "./costs.js";
import { hasPart, hasTime, isByLabel, metrics, page, part } from "./data.js";
import { el, facts, figure, panel, remarks, shellCommand } from "./dom.js";
import { outcomePanel } from "./errors.js";
import {
    NOT_MEASURED,
    SECOND,
    asCores,
    asDuration,
    asPercent,
    asSize,
    baseName,
    capitalised,
    counted,
    formatOf,
    ifMeasured,
    placeOf,
    printable,
} from "./format.js";
import { costRows, nameColumn } from "./functions.js";
import { isFiltered } from "./selection.js";
import { chosen, linkTo } from "./state.js";
import { table } from "./table.js";
import { memoryPanel } from "./timeline.js";

const TOP_ROWS = 8;

/** From a finding's view to the sections that can stand for it, the best first. */
const EVIDENCE = /** @type {Record<string, string[]>} */ ({
    flat: ["functions"],
    source: ["functions"],
    tree: ["flame", "functions"],
    ranks: ["ranks", "flame"],
    mpi: ["mpi", "ranks"],
    threads: ["ranks", "flame"],
    resources: ["timeline"],
    crash: ["crashes"],
    errors: ["errors"],
    syscalls: ["syscalls"],
    processes: ["processes"],
});

/** It starts from no filter but the finding's own. @param {Finding} finding @param {string} view */
function evidenceFragment(finding, view) {
    const isOfCode = !isByLabel && (view === "functions" || view === "flame");
    const seconds = (/** @type {number | null} */ ns) => (ns ? ns / SECOND : null);
    const state = Object.entries({
        view,
        theme: chosen("theme"),
        metric: finding.metric,
        // One rank by itself shows no imbalance.
        rank: view === "ranks" ? null : finding.rank,
        from: seconds(finding.from_ns),
        to: seconds(finding.to_ns),
        rows: finding.view === "threads" ? "threads" : null,
        [view === "flame" ? "search" : "function"]: isOfCode ? finding.function : null,
        module: view === "functions" ? baseName(finding.module ?? "") : null,
    }).filter(([, value]) => value || value === 0);
    return `#${new URLSearchParams(state.map(([key, value]) => [key, String(value)]))}`;
}

/** @param {Finding} finding @param {Map<string, string>} sections the page's, with titles */
function findingCard(finding, sections) {
    const candidates = finding.code === "timed-out" ? ["crashes"] : EVIDENCE[finding.view ?? ""];
    const view = candidates?.find((name) => sections.has(name));
    const cost =
        finding.cost_ns !== null
            ? asDuration(finding.cost_ns)
            : finding.cost_bytes !== null
              ? asSize(finding.cost_bytes)
              : null;
    const place =
        finding.function &&
        [printable(finding.function), placeOf(finding)].filter(Boolean).join(", ");
    const isListed =
        sections.has("functions") && !isByLabel && finding.kind !== "crash" && view !== "errors";
    const where =
        place && isListed
            ? el("a", { href: evidenceFragment(finding, "functions") }, place)
            : place;
    const onward =
        view &&
        el(
            "a",
            { class: "evidence", href: evidenceFragment(finding, view) },
            `See ${sections.get(view)}\u00a0\u2192`,
        );
    return el(
        "li",
        { class: `finding ${finding.kind} ${finding.severity}`, "data-code": finding.code },
        el(
            "div",
            { class: "cost" },
            el("span", { class: "kind" }, finding.kind),
            cost && el("b", {}, cost),
            finding.cost_share !== null &&
                view !== "errors" &&
                finding.cost_bytes === null &&
                el("span", { class: "muted" }, asPercent(finding.cost_share)),
            finding.cost_ns !== null && el("span", { class: "muted" }, "of wall time"),
        ),
        el(
            "div",
            {},
            el("h3", {}, finding.title),
            el("p", {}, finding.evidence, " ", onward),
            facts([
                ["Where", where],
                ["Next", finding.advice, finding.command && shellCommand(finding.command)],
            ]),
        ),
    );
}

/** @param {Finding[]} findings @param {Map<string, string>} sections */
function findingsPanel(findings, sections) {
    return panel(
        "What to do next",
        findings.length > 1 && "faults first, each kind by its cost",
        findings.length
            ? el("ol", { id: "findings" }, ...findings.map((each) => findingCard(each, sections)))
            : el("p", { id: "findings", class: "healthy" }, "Nothing stands out."),
    );
}

/** What a check came to, unless it is an all-clear. */
function checkVerdict() {
    const { error_count: count, errors } = part("errors");
    if (count === null) return "nothing was checked";
    const first = errors[0] ? `${count > 1 ? ", first" : ""}: ${printable(errors[0].heading)}` : "";
    return count > 0 && `the check found ${counted(count, "error")}${first}`;
}

/** @param {Summary} summary */
function runHeading(summary) {
    const endings = summary.endings ?? [];
    const ofCheck = hasPart("errors") && checkVerdict();
    const hasFailed =
        endings.some((ending) => ending.exit_status || ending.signal) ||
        (hasPart("errors") && part("errors").error_count);
    const isSound = !ofCheck && endings.every((ending) => ending.exit_status === 0);
    const start = summary.recordings[0]?.start_unix_ns;
    const about = [
        page.job && `job ${printable(page.job)}`,
        summary.rank_count > 1 && counted(summary.rank_count, "rank"),
        summary.process_count > Math.max(summary.rank_count, 1) &&
            counted(summary.process_count, "process", "processes"),
        summary.recordings.length > 1 && counted(summary.recordings.length, "input"),
        start &&
            `started ${new Date(start / 1e6).toISOString().slice(0, 16).replace("T", " ")} UTC`,
    ].filter(Boolean);
    const ending = [
        page.ended && page.ended !== "unknown" ? page.ended : "how it ended is unknown",
        page.killed && `killed ${page.killed}`,
        page.stopped && `stopped ${page.stopped}`,
    ].filter(Boolean);
    const how = page.format ? `imported from a ${page.format} file` : ending.join("; ");
    const ended = capitalised([ofCheck, how].filter(Boolean).join("; "));
    const verdict = hasFailed ? "bad" : isSound && endings.length ? "good" : "";
    const line = [
        el("span", { id: "ended", class: `status ${verdict}` }, ended),
        el("span", { class: "muted" }, about.join(" \u00b7 ")),
    ];
    return el("div", { class: "heading" }, el("h1", {}, printable(page.title)), el("p", {}, line));
}

/** @param {NonNullable<Summary["heap"]>} heap */
function heapFigure({ peak, allocated, estimated, sums_peaks: isSum, not_measured: reason }) {
    if (!reason && estimated && !peak && !allocated)
        return figure("Heap peak", NOT_MEASURED, "too little was allocated for sampling to see it");
    return figure(
        "Heap peak",
        ifMeasured(formatOf({ unit: "bytes", estimated }), peak),
        reason ?? (isSum ? "sum of each process's own" : estimated && "~ marks an estimate"),
    );
}

/** @param {NonNullable<Summary["efficiency"]>} efficiency */
function efficiencyFigure(efficiency) {
    const { mpi, openmp, not_measured: reason } = efficiency;
    if (reason) return figure("Parallel efficiency", NOT_MEASURED, reason);
    const percent = (/** @type {number} */ share) => `${Math.round(100 * share)}%`;
    const about = [
        `load balance ${percent(efficiency.load_balance)} \u00d7 ` +
            `communication ${percent(efficiency.communication)}`,
        mpi && openmp && `MPI ${percent(mpi.parallel)} \u00d7 OpenMP ${percent(openmp.parallel)}`,
        efficiency.no_core_share !== null && "with too few free cores",
    ];
    return figure(
        "Parallel efficiency",
        (efficiency.estimated ? "~" : "") + percent(efficiency.parallel),
        about.filter(Boolean).join("; "),
    );
}

/** @param {Summary} summary */
function keyFigures(summary) {
    if (page.format && !page.has_only_resources)
        return metrics.map((metric) => figure(metric.title, formatOf(metric)(metric.total)));
    const { cpu, heap, memory, balance, openmp, wall_ns: wall } = summary;
    return [
        figure(
            "Wall time",
            ifMeasured(asDuration, wall),
            page.from_ns > 0 && `from ${asDuration(page.from_ns)} on`,
        ),
        figure(
            "CPU time",
            ifMeasured(asDuration, cpu.accounted_ns),
            wall && cpu.accounted_ns !== null
                ? `${asCores(cpu.accounted_ns / wall)} on average`
                : null,
        ),
        figure(
            "Peak memory",
            ifMeasured(asSize, summary.peak_memory),
            memory?.limit
                ? `the limit is ${asSize(memory.limit)}`
                : summary.process_count > 1 && "in all processes at once",
        ),
        heap && heapFigure(heap),
        summary.efficiency && efficiencyFigure(summary.efficiency),
        typeof balance?.mpi_share === "number" &&
            figure("In MPI", asPercent(balance.mpi_share), "of the ranks' time"),
        typeof openmp?.wait_share === "number" &&
            figure("OpenMP waits", asPercent(openmp.wait_share), "of the threads' time"),
    ];
}

/** @param {Metric} metric */
function topPanel(metric) {
    const { costs, total, remarks: said } = functionCosts(metric),
        also = { metric: metric.metric };
    const rows = costRows(costs, total).filter((row) => row.self);
    if (!rows.length) return null;
    const list = table(
        `top-${metric.metric}`,
        rows.sort((a, b) => b.self - a.self).slice(0, TOP_ROWS),
        [
            nameColumn(undefined, also),
            { title: "Self", key: "self", format: formatOf(metric) },
            { title: "%", key: "self_share", format: asPercent, bar: true },
        ],
    );
    const toAll = { view: "functions", function: null, search: null, ...also };
    const onward = linkTo(toAll, "All of them\u00a0\u2192", { class: "onward" });
    return panel(metric.title, describeTotal(metric, total), list, remarks(said), onward);
}

function topPanels() {
    const first = metrics[0];
    const second = ["resident", "heap-peak", "heap-live"].flatMap((name) =>
        metrics.filter((metric) => metric.metric === name && metric !== first),
    )[0];
    return el("div", { class: "pair" }, first && topPanel(first), second && topPanel(second));
}

/** @param {Note[]} notes */
export function notesPanel(notes) {
    const items = notes.map(({ warning, text }) =>
        el("li", {}, warning && el("b", {}, "Warning: "), text),
    );
    return (
        notes.length > 0 &&
        panel("Notes on the measurement", null, el("ul", { id: "notes" }, items))
    );
}

/** @param {Map<string, string>} sections */
export function overviewSection(sections) {
    const summary = part("summary");
    const pruned = metrics.filter((metric) => metric.pruned).map((metric) => metric.metric);
    const notes = [...page.notes];
    if (page.not_measured)
        notes.push({ text: `${page.metric_title} was not measured: ${page.not_measured}` });
    if (pruned.length)
        notes.push({
            text:
                `to keep the page small, the lightest call paths of ${pruned.join(", ")} are ` +
                "joined as [pruned]; totals are exact, and each section says how much that hides",
        });
    const command = shellCommand(`assay report ${page.arguments}`);
    return [
        runHeading(summary),
        el("dl", { class: "figures" }, keyFigures(summary)),
        ...remarks([
            isFiltered() &&
                "The figures above and the findings are of the whole run. " +
                    "The tables follow the filters.",
        ]),
        page.has_only_resources
            ? hasTime && memoryPanel()
            : summary.process_count > 0 && findingsPanel(summary.findings, sections),
        hasPart("errors") && outcomePanel(),
        topPanels(),
        notesPanel(notes),
        el("footer", {}, "The same in a terminal: ", command),
    ];
}
