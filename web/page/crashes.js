// The section Crashes: what crashed, or where the threads were when the job was cut short.
/** @import { Crash, Frame, LastStack } from "./types.js" */
import { part } from "./data.js";
import { el, facts, panel, remarks } from "./dom.js";
import { SECOND, asDuration, capitalised, counted, escaped, placeOf, printable } from "./format.js";
import { isFiltered } from "./selection.js";

const LONGEST_CYCLE = 8;
const FEWEST_REPEATS = 3;
const NAMED_THREADS = 8;
const MOST_OPERATIONS = 12;
const LONGEST_RANK_LIST = 40;

/** @param {Frame} frame @param {number | null} number null where the depth is not known */
function frameItem(frame, number) {
    const list = frame.arguments?.map(({ name, value }) => printable(`${name}=${value ?? "?"}`));
    const classes = [frame.role === "user" ? "own" : "muted", number === null && "unnumbered"];
    return el(
        "li",
        { class: classes.filter(Boolean).join(" "), value: number },
        el("span", { class: "routine" }, printable(frame.function ?? "")),
        list && list.length > 0 && el("span", { class: "arguments" }, ` (${list.join(", ")})`),
        el("span", { class: "muted place", title: frame.file }, placeOf(frame)),
        frame.source && el("code", {}, printable(frame.source)),
        frame.no_source &&
            el("p", { class: "remark" }, `No source: ${printable(frame.no_source)}.`),
    );
}

/** The frames before `start` that come again from there on, as the text folds them. */
function recursionAt(/** @type {Frame[]} */ frames, /** @type {number} */ start) {
    const isSame = (/** @type {Frame} */ a, /** @type {Frame} */ b) =>
        a.function === b.function && a.line === b.line;
    for (let length = 1; length <= Math.min(LONGEST_CYCLE, start); length++) {
        let end = start;
        while (end < frames.length && isSame(frames[end], frames[end - length])) end++;
        const repeats = Math.floor((end - start) / length);
        if (repeats >= FEWEST_REPEATS) return { length, repeats };
    }
    return null;
}

/** @param {Frame[]} frames @param {string} whyNone */
export function backtrace(frames, whyNone = "No stack was taken.") {
    const items = [],
        gap = frames.findIndex((frame) => frame.function === "[gap]");
    for (let at = 0; at < frames.length; ) {
        items.push(frameItem(frames[at], gap < 0 || at < gap ? at : null));
        const cycle = recursionAt(frames, ++at);
        if (!cycle) continue;
        const which = cycle.length > 1 ? `those ${cycle.length} frames` : "that frame";
        const text = `... ${which} ${cycle.repeats} more times`;
        items.push(el("li", { class: "muted unnumbered" }, text));
        at += cycle.length * cycle.repeats;
    }
    return items.length
        ? el("ol", { class: "backtrace" }, items)
        : el("p", { class: "muted" }, whyNone);
}

/** @param {string | null} ranks */
function ofRankList(ranks) {
    return ranks ? ` in ${/[,-]/.test(ranks) ? "ranks" : "rank"} ${ranks}` : "";
}

/** @param {Crash} crash */
function crashPanel(crash) {
    const what = crash.signal
        ? `${crash.signal_name} (signal ${crash.signal})`
        : `MPI_Abort with status ${crash.abort_status}`;
    const where = [
        crash.host,
        crash.pid && `process ${crash.pid}`,
        crash.tid && `thread ${crash.tid} (${crash.thread_name})`,
    ];
    const rows = [
        ["Cause", crash.cause],
        ["Address", crash.address],
        ["Exception", crash.exception],
        ["Message", crash.message],
        ["Sent by", crash.sender_pid && `process ${crash.sender_pid}`],
        ["Command", crash.command?.join(" ")],
        ["Where", where.filter(Boolean).join(", ")],
        ["Depth", crash.cause === "stack overflow" && crash.depth && counted(crash.depth, "frame")],
        ["Alike", crash.count > 1 && counted(crash.count, "crash", "crashes")],
    ];
    return panel(
        `${crash.suspected ? "Suspected: " : ""}${what}${ofRankList(crash.ranks)}`,
        crash.time_ns !== null && `after ${asDuration(crash.time_ns)}`,
        facts(rows.map((row) => row.map((text) => printable(text || "")))),
        backtrace(
            crash.frames,
            "No stack was taken: the program blocked or ignored the signal, or had no agent.",
        ),
    );
}

/** @param {LastStack} group */
function stateOf({ kind, frames, blocked_ns: blocked, mpi }) {
    if (kind === "crashed") return null;
    if (mpi && frames[0]?.function !== "[stopped]")
        return `${mpi.polls ? "polling" : "in MPI"} for at least ${asDuration(mpi.waited_ns)}`;
    if (blocked !== null)
        return blocked < SECOND ? "blocked" : `blocked for at least ${asDuration(blocked)}`;
    const leaf = frames[0]?.function;
    return leaf === "[stopped]" ? "stopped" : leaf === "[OpenMP wait]" ? "waiting" : "running";
}

/** @param {LastStack["threads"][0]} thread */
function threadName({ rank, host, pid, tid, thread_name: name }) {
    const parts = [
        rank !== null && `rank ${rank}`,
        host,
        pid && `process ${pid}`,
        tid && `thread ${tid}${name ? ` (${name})` : ""}`,
    ];
    return parts.filter(Boolean).join(", ");
}

/** What the threads wait for in MPI, as rows of facts. @param {LastStack} group */
function operationFacts({ mpi, ranks: all }) {
    if (!mpi) return [];
    const lines = mpi.operations.slice(0, MOST_OPERATIONS).map(({ ranks, text }) => {
        if (!ranks || ranks === all) return text;
        const cut = ranks.indexOf(",", LONGEST_RANK_LIST);
        return `${text} (${ofRankList(cut < 0 ? ranks : `${ranks.slice(0, cut)},...`).trim()})`;
    });
    if (mpi.operations.length > lines.length)
        lines.push(`${mpi.operations.length - lines.length} more`);
    if (mpi.partial) lines.push("requests that are not known");
    return lines.map((line, index) => [index ? "" : "Waits for", printable(line)]);
}

/** @param {LastStack} group */
function lastStackPanel(group) {
    const { threads, command } = group;
    const names = threads.slice(0, NAMED_THREADS).map(threadName);
    if (threads.length > names.length) names.push(`${threads.length - names.length} more`);
    return panel(
        `${capitalised(group.kind)}: ${counted(threads.length, "thread")}` +
            ofRankList(group.ranks),
        stateOf(group),
        facts([
            ...operationFacts(group),
            ["Where", escaped(names.join("; "))],
            [threads.length > 1 ? "First command" : "Command", printable(command?.join(" ") ?? "")],
        ]),
        backtrace(group.frames, "No stack was taken: it was running, and no sample caught it."),
    );
}

export function crashesSection() {
    const { crashes = [], stacks = [] } = part("summary");
    return [
        ...remarks([isFiltered() && "The filters do not apply here."]),
        ...crashes.map(crashPanel),
        ...stacks.map(lastStackPanel),
    ];
}
