// What src/html has put into the page. Each part is parsed when it is first needed.

/**
 * A view's JSON, or a row of it, as report.md and diff.md in docs/reference describe them.
 * @typedef {Record<string, any>} Row
 */
/** @typedef {{ name: string, module: string | null, role: string }} Routine */
/**
 * Path 0 is the root, and file 0 is unknown. Function 0 stands for what was pruned.
 * @typedef {object} Code
 * @property {Routine[]} functions
 * @property {{ path: string }[]} files
 * @property {[routine: number, file: number, line: number, inlined: number][]} places
 * @property {{ parent: number[], place: number[] }} paths
 */
/**
 * @typedef {object} Strands
 * @property {Row[]} processes
 * @property {{ process: number, tid: number | null, name: string | null }[]} lanes
 * @property {string[][]} regions each with the names of those around it, the outermost first
 */
/**
 * `values` has a path, its value, the next path, and so on.
 * @typedef {[lane: number, region: number, from: number, to: number, values: number[]]} Run
 */
/** @typedef {{ runs: Run[], pruned: boolean, names?: string[], time_parts?: number }} Table */
/**
 * @typedef {object} Graph
 * @property {[routine: number, self: number, total: number, calls: number | null][]} functions
 * @property {number} omitted
 * @property {[caller: number, callee: number, value: number, calls: number | null][]} [edges]
 * @property {[place: number, value: number][]} [call_lines]
 */
/**
 * @typedef {object} Metric
 * @property {string} metric
 * @property {string} title
 * @property {number} total
 * @property {number | null} samples
 * @property {number} [first_scan_ns]
 * @property {number} [last_scan_ns]
 * @property {boolean} sums_peaks
 * @property {boolean} pruned
 * @property {Record<number, string>} unmeasured the reason, by process
 * @property {{ part: string, by_lane: boolean, by_time: boolean }[]} tables
 * @property {string} [graph] the part with exact costs, if the stacks do not give them
 */

export const PRUNED = 0;

/** @type {Map<string, any>} */
const parsedParts = new Map();

/** What part() throws for one that is still deflated, since inflating cannot be done at once. */
class StillPacked extends Error {
    /** @param {string} partName @param {string} base64 */
    constructor(partName, base64) {
        super(`${partName} is not yet inflated`);
        this.partName = partName;
        this.base64 = base64;
    }
}

/** @param {string} base64 */
function inflatedJson(base64) {
    const characters = atob(base64),
        bytes = new Uint8Array(characters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
    const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
    return new Response(stream).json();
}

/**
 * Calls `use` again after inflating each part that it asks for. Meanwhile the page is busy.
 * @template T
 * @param {() => T} use
 */
export async function withParts(use) {
    for (;;) {
        try {
            const result = use();
            document.body.ariaBusy = null;
            return result;
        } catch (error) {
            if (!(error instanceof StillPacked)) throw error;
            document.body.ariaBusy = "true";
            parsedParts.set(error.partName, await inflatedJson(error.base64));
        }
    }
}

/** @param {string} name */
export function hasPart(name) {
    return document.getElementById(`data-${name}`) !== null;
}

/**
 * Null if the page has no such part. Call it within withParts().
 * @param {string} name
 * @returns {any}
 */
export function part(name) {
    if (!parsedParts.has(name)) {
        const element = document.getElementById(`data-${name}`),
            text = element?.textContent;
        if (text && element.getAttribute("type") === "application/zlib")
            throw new StillPacked(name, text);
        parsedParts.set(name, text ? JSON.parse(text) : null);
    }
    return parsedParts.get(name);
}

/** @type {Row} */
export const page = await withParts(() => part("page"));
/** @type {Metric[]} */
export const metrics = await withParts(() => part("metrics") ?? []);
export const hasTime = hasPart("resources");

/** @returns {Code} */
export function theCode() {
    return part("code");
}

/** @returns {Strands} */
export function theStrands() {
    return part("strands");
}

/** A path's places, the outermost first. @param {number} path */
export function placesOf(path) {
    const { parent, place } = theCode().paths;
    const places = [];
    for (; path; path = parent[path]) places.push(place[path]);
    return places.reverse();
}
