// The section Ranks, or Threads: who computes when, and who waits for whom.
/** @import { Row, Run, Table } from "./data.js" */
/** @import { Column } from "./table.js" */
import { part, theStrands } from "./data.js";
import { cssPart, el, panel, remarks, styled, swatch } from "./dom.js";
import { switcher } from "./filters.js";
import {
    asCount,
    asDuration,
    asPercent,
    asSize,
    highestOf,
    placeOf,
    printable,
    sumOf,
} from "./format.js";
import { functionLink, nameColumn } from "./functions.js";
import { heatMap } from "./heat.js";
import { chosenLanes, chosenRegions, flowIn, notNarrowed } from "./selection.js";
import { choose, chosen, chosenRange, fragmentWith } from "./state.js";
import { table } from "./table.js";

/**
 * @typedef {object} Worker a rank or a thread
 * @property {string} name
 * @property {number} order
 * @property {Row} filter the state that chooses it
 * @property {Run[]} runs
 * @property {boolean} isChosen
 */

const RANK_ROWS = 16;
const ACTIVITIES = [
    { key: "compute_ns", name: "compute", title: "Computing", colour: "var(--user)" },
    { key: "mpi_ns", name: "mpi", title: "In MPI", colour: "var(--mpi)" },
    { key: "openmp_wait_ns", name: "openmp", title: "OpenMP wait", colour: "var(--openmp)" },
    { key: "io_ns", title: "I/O", colour: "var(--system)" },
    { key: "sleep_ns", title: "Asleep", colour: "var(--marker)" },
    { key: "no_core_ns", title: "No core", colour: "var(--series-6)" },
    { key: "mpi_setup_ns", title: "MPI set-up", colour: "var(--series-7)" },
];

export function hasRanks() {
    return new Set(theStrands().processes.map((process) => process.rank)).size > 1;
}

/** The CPU time of a run that went to an activity; to any, if it has no name. */
function timeOn(/** @type {Run} */ run, /** @type {string | undefined} */ activity) {
    const { names } = part("activity");
    return sumOf(
        run[4].map((value, i) =>
            i % 2 && (!activity || names[run[4][i - 1]] === activity) ? value : 0,
        ),
    );
}

/** The ranks or threads that used the CPU. @param {boolean} byRank */
function workersOf(byRank) {
    const { lanes, processes } = theStrands(),
        isChosen = chosenLanes(),
        regions = chosenRegions();
    /** @type {Map<number | null, Worker>} */
    const workers = new Map();
    for (const run of /** @type {Table} */ (part("activity")).runs) {
        const lane = lanes[run[0]],
            { rank, pid } = processes[lane.process];
        const thread = `${lane.tid ?? pid} ${printable(lane.name ?? "")}`;
        /** @type {Worker} */
        const worker = workers.get(byRank ? rank : run[0]) ?? {
            name: byRank
                ? rank === null
                    ? "no rank"
                    : `rank ${rank}`
                : (hasRanks() && rank !== null ? `${rank}: ` : "") + thread,
            order: (rank ?? -1) + (byRank ? 0 : run[0] / lanes.length),
            filter: {
                rank: chosen("rank") || hasRanks() ? rank : null,
                thread: byRank ? null : lane.tid,
            },
            runs: [],
            isChosen: false,
        };
        worker.isChosen ||= isChosen[run[0]];
        worker.runs.push(...(regions[run[1]] ? [run] : []));
        workers.set(byRank ? rank : run[0], worker);
    }
    return [...workers.values()].sort((a, b) => a.order - b.order);
}

/** @param {Worker[]} workers @param {boolean} byRank */
function heatPanel(workers, byRank) {
    const kinds = ACTIVITIES.filter(
        ({ name }) =>
            name &&
            (name === "compute" ||
                workers.some((worker) => worker.runs.some((run) => timeOn(run, name)))),
    );
    const options = [
        ...kinds.map(({ name, title }) => [name ?? "", title]),
        ["all", "All CPU time"],
    ];
    const [activity, title] = options.find(([name]) => name === chosen("heat")) ?? options[0];
    const isNarrowed = workers.some((worker) => !worker.isChosen);
    const { map, legend } = heatMap(
        workers.map(({ name, runs, isChosen, filter }) => ({
            name,
            isChosen,
            spells: runs.map((run) => [
                run[2],
                run[3],
                timeOn(run, activity === "all" ? "" : activity),
            ]),
            pick: () => choose(isChosen && isNarrowed ? { rank: null, thread: null } : filter),
        })),
        title,
    );
    return panel(
        `${byRank ? "Ranks" : "Threads"} over time`,
        null,
        el(
            "div",
            { class: "toolbar" },
            kinds.length > 1 && switcher("heat", options),
            hasRanks() &&
                switcher("rows", [
                    ["", "Ranks"],
                    ["threads", "Threads"],
                ]),
            el("span", { class: "muted" }, "Drag to choose a time; click to choose a row."),
            legend,
        ),
        map,
    );
}

/** @param {string} title @param {Row[]} rows @param {(string | null | false)[]} said */
function timesPanel(title, rows, said) {
    const kinds = ACTIVITIES.filter(({ key }) => rows.some((row) => row[key]));
    const longest = highestOf(rows.map((row) => sumOf(kinds.map(({ key }) => row[key] ?? 0))));
    const bars = (/** @type {Row} */ row) =>
        el(
            "div",
            { class: "stack" },
            kinds.map((kind) =>
                styled(el("i"), {
                    width: cssPart((row[kind.key] ?? 0) / longest),
                    background: kind.colour,
                }),
            ),
        );
    const link = (/** @type {Row} */ row) =>
        el(
            "a",
            {
                href: fragmentWith({ view: "flame", metric: "cpu", zoom: null, ...row.filter }),
                title: "Its flame graph",
            },
            row.name,
        );
    const legend = el(
        "div",
        { class: "legend" },
        kinds.map((kind) => el("span", {}, swatch(kind.colour), kind.title)),
    );
    const hosts = new Set(rows.map((row) => row.host));
    return (
        rows.length > 0 &&
        panel(
            title,
            legend,
            remarks(said),
            table(
                "times",
                [
                    { title: "Who", key: "place", show: link, format: asCount, kind: "who" },
                    { title: "Host", key: hosts.size > 1 ? "host" : "", kind: "muted" },
                    { title: "Time", key: "sum", kind: "wide who", show: bars, format: asDuration },
                    ...kinds.map(({ key, title: name }) => ({
                        title: name,
                        key,
                        format: asDuration,
                    })),
                    { title: "Peak memory", key: "peak_memory", format: asSize },
                ],
                rows.map((row, i) => ({
                    ...row,
                    place: -i,
                    sum: sumOf(kinds.map(({ key }) => row[key] ?? 0)),
                })),
                { sort: rows.length > RANK_ROWS ? "compute_ns" : "place", limit: RANK_ROWS },
            ),
        )
    );
}

/** @param {Worker[]} workers @param {boolean} byRank */
function cpuTimesPanel(workers, byRank) {
    const lanes = chosenLanes(),
        range = chosenRange();
    const shown = workers.filter((worker) => worker.isChosen);
    const rows = shown.map(({ name, filter, runs }) => {
        const parts = flowIn(
            runs.filter((run) => lanes[run[0]]),
            range,
        ).runs;
        const times = ACTIVITIES.filter((kind) => kind.name).map((kind) => [
            kind.key,
            sumOf(parts.map(([run, share]) => share * timeOn(run, kind.name))),
        ]);
        return { name, filter, ...Object.fromEntries(times) };
    });
    return timesPanel(
        `CPU time by ${byRank ? "rank" : "thread"}`,
        rows,
        flowIn(
            shown.flatMap((worker) => worker.runs),
            range,
        ).remarks,
    );
}

/** @param {string} id @param {string} title @param {Column[]} columns @param {string} sort */
function balancePanel(id, title, columns, sort) {
    /** @type {Row[]} */
    const rows = part("ranks")[id];
    const isOfLanes = Boolean(chosen("rank") || chosen("thread") || chosen("region"));
    return (
        rows.length > 0 &&
        panel(
            title,
            null,
            remarks([
                notNarrowed("this table is of the whole run", "--view ranks") ??
                    (isOfLanes && "This table is of all ranks, threads and regions."),
                id !== "regions" && "These times include sleep and waiting for a core.",
            ]),
            table(
                `balance-${id}`,
                columns,
                rows.map((row) => ({ ...row, excess: (row.max_ns ?? 0) - (row.mean_ns ?? 0) })),
                { sort, limit: 8 },
            ),
        )
    );
}

function balancePanels() {
    const cpu = { metric: "cpu" };
    const caller = (/** @type {Row} */ row) =>
        row.function && [
            functionLink({ ...row, name: row.function }, cpu),
            el("span", { class: "muted" }, ` ${placeOf(row)}`),
        ];
    const spread = [
        { title: "Least", key: "min_ns", format: asDuration },
        { title: "Mean", key: "mean_ns", format: asDuration },
        { title: "Most", key: "max_ns", format: asDuration },
        { title: "In rank", key: "max_rank", format: String },
        { title: "Above mean", key: "excess", format: asDuration },
    ];
    return [
        hasRanks() &&
            balancePanel(
                "functions",
                "Work that is spread unevenly",
                [nameColumn(undefined, cpu), ...spread],
                "excess",
            ),
        hasRanks() &&
            balancePanel(
                "mpi_calls",
                "MPI calls",
                [
                    { title: "Call", key: "call" },
                    { title: "From", key: "function", kind: "wide name", show: caller },
                    ...spread,
                ],
                "mean_ns",
            ),
        balancePanel(
            "regions",
            "OpenMP regions",
            [
                { title: "Body", key: "body" },
                { title: "Opened in", key: "function", kind: "wide name", show: caller },
                { title: "Threads", key: "threads", format: asCount },
                { title: "Work", key: "work_ns", format: asDuration },
                { title: "Wait", key: "wait_ns", format: asDuration },
                { title: "Imbalance", key: "imbalance", format: asPercent },
            ],
            "wait_ns",
        ),
    ];
}

export function ranksSection() {
    const byRank = hasRanks() && chosen("rows") !== "threads";
    const workers = part("activity") ? workersOf(byRank) : [];
    const isWhole = byRank && !chosenRange() && !chosen("thread") && !chosen("region");
    const isChosen = new Map(workers.map((worker) => [worker.filter.rank, worker.isChosen]));
    /** @type {Row[]} */
    const ranks = part("ranks").rows.map((/** @type {Row} */ row) => ({
        ...row,
        name: row.rank === null ? "all" : `rank ${row.rank}`,
        filter: { rank: row.rank },
    }));
    return [
        workers.length > 0 && heatPanel(workers, byRank),
        isWhole || !workers.length
            ? timesPanel(
                  "Time by rank",
                  ranks.filter((row) => isChosen.get(row.rank) ?? true),
                  [],
              )
            : cpuTimesPanel(workers, byRank),
        ...balancePanels(),
    ];
}
