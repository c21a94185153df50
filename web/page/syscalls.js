// The section System calls: totals by call and by file.
/** @import { Row } from "./data.js" */
/** @import { Column } from "./table.js" */
import { part } from "./data.js";
import { panel, remarks } from "./dom.js";
import { asCount, asDuration, asPercent, asSize } from "./format.js";
import { table } from "./table.js";

/** @type {Column[]} */
const SHARED_COLUMNS = [
    { title: "Calls", key: "calls", format: asCount },
    { title: "Errors", key: "errors", format: asCount },
    { title: "Failed with", key: "failures", kind: "muted" },
    { title: "Read", key: "read_bytes", format: asSize },
    { title: "Written", key: "written_bytes", format: asSize },
];

/** @param {Row} row */
function withoutZeros(row) {
    return {
        ...row,
        errors: row.errors || null,
        failures: Object.keys(row.error_counts).join(", ") || null,
        read_bytes: row.read_bytes || null,
        written_bytes: row.written_bytes || null,
    };
}

export function syscallsSection() {
    const { calls, files, list, omitted_files: omitted } = part("syscalls"),
        time = { title: "Time", key: "time_ns", format: asDuration },
        options = { sort: "time_ns", limit: 20 };
    return [
        panel(
            "System calls",
            list && `Only ${list}`,
            remarks([
                "The flame graph has their stacks, and assay report --view syscalls their log.",
            ]),
            table(
                "syscalls",
                [
                    { title: "Call", key: "name", kind: "wide name" },
                    time,
                    { title: "%", key: "time_share", format: asPercent, bar: true },
                    ...SHARED_COLUMNS,
                ],
                calls.map(withoutZeros),
                options,
            ),
        ),
        panel(
            "Files",
            null,
            remarks([
                omitted > 0 && `To keep the page small, ${asCount(omitted)} files are left out.`,
            ]),
            table(
                "files",
                [{ title: "File", key: "path", kind: "wide name" }, time, ...SHARED_COLUMNS],
                files.map(withoutZeros),
                options,
            ),
        ),
    ];
}
