// What src/html puts into a page, as far as the page reads it. This file is for the checker alone.
// The views' documents are described in report.md and diff.md in docs/reference.

/** @typedef {number | null} Figure null where it was not measured, or does not apply */
/** @typedef {string | null} Text */
/**
 * The last two are named by a Metric.
 * @typedef {{ page: Page, metrics: Metric[], code: Code, dimensions: Dimensions,
 *   sources: Record<string, Source>, heap: Table & { time_parts: Figure },
 *   activity: Activities, thread_times: Activities, summary: Summary, resources: Resources,
 *   mpi_times: Table & { names: string[] }, mpi: Mpi,
 *   ranks: Ranks, processes: Processes, timers: Timers, marks: Marks,
 *   syscalls: Syscalls, errors: Errors, diff: Diff, tree: DiffTree,
 *   scale: import("./scale.js").Scaling,
 *   [name: `table${number}`]: Table, [name: `graph${number}`]: Graph }} Parts
 */
/**
 * The page of a comparison has only a title and a filter.
 * @typedef {{ title: string, filter: string, arguments: string, by: string,
 *   from_ns: number, to_ns: number,
 *   has_only_pairs: boolean, has_only_resources: boolean, metric_title: string, not_measured: Text,
 *   format?: string, job?: Text, ended?: Text, stopped?: Text, killed?: Text, notes: Note[] }} Page
 * @typedef {{ text: string, warning?: boolean }} Note
 */

// The stacks, which the page filters by itself.
/**
 * `labels` are those that it is kept by. `unmeasured` has the reason by process. `graph` has the
 * exact costs, if the stacks do not give them.
 * @typedef {{ metric: string, title: string, unit: string, estimated: boolean, total: number,
 *   samples: Figure }} MetricTotal
 * @typedef {MetricTotal & { first_scan_ns?: number, last_scan_ns?: number, sums_peaks: boolean,
 *   pruned: boolean, unmeasured: Record<number, string>, labels: string[],
 *   tables: TableName[], by_label: { label: string, rows: { name: string, value: number }[],
 *   omitted: number }[], graph?: `graph${number}` }} Metric
 */
/**
 * Path 0 is the root, and file 0 is unknown. Function 0 stands for what was pruned.
 * @typedef {{ name: string, module: Text, role: string }} Routine
 * @typedef {{ functions: Routine[], files: { path: string }[],
 *   places: [routine: number, file: number, line: number, inlined: number][],
 *   paths: { parent: number[], place: number[] } }} Code
 * @typedef {{ unreadable: Text, withheld: boolean, changed: boolean,
 *   lines: Record<number, string> }} Source
 */
/**
 * A region has the names of those around it, the outermost first.
 * @typedef {{ rank: Figure, pid: Figure, host: Text, start_ns: number, end_ns: Figure }} Process
 * @typedef {{ processes: (Process & { heap_peak_ns: Figure })[], regions: string[][],
 *   lanes: { process: number, tid: Figure, name: Text }[] }} Dimensions
 */
/**
 * `values` has a path, its value, the next path, and so on.
 * @typedef {[lane: number, region: number, from: number, to: number, values: number[]]} Run
 * @typedef {{ runs: Run[] }} Table
 * @typedef {{ part: `table${number}`, by_lane: boolean, by_time: boolean }} TableName
 * @typedef {Table & { names: Activity[] }} Activities with a name's number in place of a path
 * @typedef {{ functions: [routine: number, self: number, total: number, calls: Figure][],
 *   omitted: number, edges?: [caller: number, callee: number, value: number, calls: Figure][],
 *   call_lines?: [place: number, value: number][] }} Graph
 */

// The views' documents.
/**
 * An import's summary has only the facts of the run and the findings.
 * @typedef {{ function: Text, file: Text, line: Figure, module: Text }} Site
 * @typedef {{ exit_status: Figure, signal: Figure }} Ending
 * @typedef {Record<"parallel" | "load_balance" | "communication", number>} Factors
 * @typedef {{ recordings: { start_unix_ns: Figure }[], rank_count: number, process_count: number,
 *   findings: Finding[], endings?: Ending[], crashes?: Crash[], stacks?: LastStack[],
 *   wall_ns: number, peak_memory: Figure, cpu: { accounted_ns: Figure },
 *   memory?: { limit: Figure, limit_source: Text }, balance?: { mpi_share: Figure },
 *   efficiency?: Factors & { not_measured: Text, estimated: boolean, no_core_share: Figure,
 *   mpi: Factors | null, openmp: Factors | null },
 *   heap?: { peak: Figure, allocated: Figure, estimated: boolean, sums_peaks: boolean,
 *   not_measured: Text }, openmp?: { wait_share: Figure, between_regions_ns: number } }} Summary
 * @typedef {Site & Record<"code" | "kind" | "severity" | "title" | "evidence" | "advice", string>
 *   & Record<"cost_ns" | "cost_bytes" | "cost_share" | "rank" | "from_ns" | "to_ns", Figure>
 *   & Record<"view" | "metric" | "command", Text>} Finding
 */
/**
 * @typedef {Site & { role: string, source: Text, no_source?: Text,
 *   arguments?: { name: string, value: Text }[] }} Frame
 * @typedef {Record<"signal" | "abort_status" | "sender_pid" | "pid" | "tid" | "time_ns"
 *   | "depth", Figure>
 *   & Record<"signal_name" | "cause" | "address" | "exception" | "message" | "host" | "ranks"
 *   | "thread_name", Text> & { command: string[] | null, count: number, suspected: boolean,
 *   frames: Frame[] }} Crash
 * @typedef {{ kind: string, ranks: Text, command: string[] | null, blocked_ns: Figure,
 *   threads: (Record<"rank" | "pid" | "tid", Figure> & Record<"host" | "thread_name", Text>)[],
 *   mpi?: { waited_ns: number, polls: boolean, partial: boolean,
 *   operations: { ranks: Text, text: string }[] },
 *   frames: Frame[] }} LastStack
 * @typedef {{ facts: { label: string, text: string }[], omitted_rows: number, next: string,
 *   error_count: Figure, errors: { heading: string, extent: string, remark: Text,
 *   trails: { label: string, frames: Frame[] }[] }[] }} Errors
 */
/**
 * @typedef {"user_ns" | "system_ns" | `${"read" | "written"}_${"chars" | "bytes"}`} Counter
 * @typedef {Counter | "memory" | "rss" | "pss" | "vsize" | "swap"} Reading
 * @typedef {{ peak_memory: Figure, series: ({ time_ns: number } & Record<Reading, Figure>)[],
 *   gains: Record<Counter | "spans_ns", number[]>,
 *   heap_series: { sites: (Site & { bytes: number[] })[],
 *   totals: number[], estimated: boolean, not_measured: Text } }} Resources
 * @typedef {Record<"min" | "mean" | "max", Figure>} Spread
 * @typedef {{ marks: { name: string, count: number, rss: Spread, vsize: Spread }[],
 *   readings: { name: string, time_ns: number, rss: number }[] }} Marks
 */
/**
 * @typedef {`${"compute" | "mpi" | "openmp_wait" | "io" | "sleep" | "no_core" | "mpi_setup"}_ns`}
 *   Activity
 * @typedef {Record<"min_ns" | "mean_ns" | "max_ns" | "max_rank", Figure>} RankSpread
 * @typedef {{ rows: ({ rank: Figure, host: Text, threads: number, peak_memory: Figure }
 *   & Record<Activity, Figure>)[], functions: (RankSpread & { name: string, module: Text })[],
 *   mpi_calls: (RankSpread & Site & { call: string })[], regions: (Site & { body: Text }
 *   & Record<"threads" | "work_ns" | "wait_ns" | "imbalance", Figure>)[] }} Ranks
 * @typedef {Process & Ending & { parent_pid: Figure, command: string[] | null, peak_rss: Figure,
 *   peak_rss_at_most: Figure, from_last_look: boolean, cpu_ns: Figure, wall_ns: Figure,
 *   ended: string, failed: boolean, program: string }} ProcessRow
 * @typedef {{ rows: ProcessRow[], omitted_rows: number, process_count: number,
 *   programs: ({ name: string, count: number, failures: number }
 *   & Record<"wall_ns" | "cpu_ns" | "peak_rss", Figure>)[] }} Processes
 * @typedef {{ rank_count: number, omitted_rows: number, timers: (RankSpread & { name: string,
 *   depth: number, threads: number, free: boolean, open: boolean }
 *   & Record<"wall_ns" | "self_ns" | "share" | "calls" | "ranks" | "imbalance",
 *   Figure>)[] }} Timers
 * @typedef {Record<"calls" | "errors" | "time_ns" | "read_bytes" | "written_bytes", Figure>
 *   & { error_counts: Record<string, number> }} SyscallTotals
 * @typedef {{ calls: (SyscallTotals & { name: string, time_share: Figure })[], list: Text,
 *   files: (SyscallTotals & { path: string })[], omitted_files: number }} Syscalls
 */
/**
 * src/html/mpi.c says what stands in place of a path in each of the `tables`.
 * @typedef {"time_ns" | "wait_ns" | "calls" | "messages" | "bytes"} MpiFigure
 * @typedef {Record<MpiFigure, Figure>} MpiSums
 * @typedef {Site & { caller: Text, call: Text, rank: number, delay_ns: number, share: Figure }}
 *   MpiDelay
 * @typedef {{ library: Text, world_size: Figure, ranks: string, rank_count: number,
 *   total: MpiSums, setup: MpiSums, calls: (MpiSums & RankSpread & { call: string })[],
 *   lines: (MpiSums & RankSpread & Site & { call: string })[],
 *   pairs: Record<"from" | "to" | "messages" | "bytes", number>[], omitted_pairs: number,
 *   late_ranks: MpiDelay[], omitted_late_ranks: number, late_functions: MpiDelay[],
 *   block: number, tables: Record<"lines" | "sizes" | "pairs" | "delays", TableName[]> }
 *   & Record<`${"bytes" | "wait" | "delay"}_not_measured`, Text>} Mpi
 */
/**
 * A row's figures are never null.
 * @typedef {Record<"base" | "new" | "change" | "change_share" | "noise", Figure>
 *   & { within_noise: boolean }} Difference
 * @typedef {{ name: string, module: Text, only_in: Text, self: Difference & { change: number },
 *   total: Difference }} DiffRow
 * @typedef {MetricTotal & { recordings: { path: string }[], command: string[] | null,
 *   not_measured: Text }} DiffSide
 * @typedef {{ by: string, base: DiffSide, new: DiffSide, rows: DiffRow[], omitted_rows: number,
 *   notes: Note[] } & Record<"total" | "wall_ns" | "peak_memory", Difference>} Diff
 * @typedef {{ precision: "unknown" | "exact" | "counted" | "heap", period: number }} Sampling
 * @typedef {{ functions: Routine[], samplings: Sampling[], largest_change: number,
 *   paths: [parent: number, routine: number, inlined: number, before: number, after: number,
 *   ...variances: number[]][] }} DiffTree
 */
export {};
