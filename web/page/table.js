// Tables, which sort by any column and grow on request.
/** @import { Row } from "./data.js" */
/** @import { Child } from "./dom.js" */
/** @import { Format } from "./format.js" */
import { button, cssPart, el, styled } from "./dom.js";
import { asCount, printable } from "./format.js";
import { choose, chosen } from "./state.js";

/**
 * A column in which every value is null is left out.
 * @typedef {object} Column
 * @property {string} title
 * @property {string} key
 * @property {Format} [format] for a column of figures
 * @property {(row: Row) => Child | Child[]} [show] for one that is neither figures nor plain text
 * @property {string} [kind] its class; `wide` takes the room that the others leave
 * @property {boolean} [bar] its figures are fractions, and are drawn too
 * @property {string} [help]
 */
/**
 * @typedef {object} TableOptions
 * @property {string} [sort] the key to sort by at first; without it the rows keep their order
 * @property {number} [limit] of rows at first
 * @property {(row: Row) => string | null} [classOf]
 */

const MORE_ROWS = 200;

/** @param {Column} column */
function classOfColumn(column) {
    return `${column.format ? "number" : "text"} ${column.kind ?? ""}`;
}

/** @param {Column} column @param {Row} row */
function tableCell(column, row) {
    const value = row[column.key] ?? null,
        kind = classOfColumn(column);
    if (column.show) return el("td", { class: kind }, column.show(row));
    if (!column.format) {
        const text = printable(String(value ?? ""));
        return el("td", { class: kind, title: text }, text);
    }
    const cell = el(
        "td",
        {
            class: kind + (value || (value === 0 && column.format === String) ? "" : " faint"),
            "data-value": value,
        },
        value === null ? "\u2013" : column.format(value),
    );
    if (column.bar)
        cell.prepend(styled(el("i", { class: "bar" }), { "--part": cssPart(Math.min(value, 1)) }));
    return cell;
}

/** Figures fall and texts rise, unless reversed. @param {Row[]} rows @param {string} order */
function sortedRows(rows, order) {
    const key = order.replace(/^-/, ""),
        sign = key === order ? 1 : -1;
    const compare = (/** @type {any} */ a, /** @type {any} */ b) => {
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        return sign * (typeof a === "string" ? Number(a > b) - Number(a < b) : b - a);
    };
    return [...rows].sort((a, b) => compare(a[key] ?? null, b[key] ?? null));
}

/** @param {string} id @param {Column} column @param {string} order empty if it cannot be sorted */
function tableHeading(id, column, order) {
    const isSorted = order.replace(/^-/, "") === column.key;
    const falls = Boolean(column.format) === (order === column.key);
    const sort = () => choose({ [`sort-${id}`]: (order === column.key ? "-" : "") + column.key });
    return el(
        "th",
        {
            scope: "col",
            class: classOfColumn(column),
            title: column.help,
            "aria-sort": isSorted ? (falls ? "descending" : "ascending") : null,
        },
        order ? button({ "data-key": `${id}-${column.key}` }, sort, column.title) : column.title,
    );
}

/**
 * @param {string} id
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {TableOptions} options
 */
export function table(id, columns, rows, { sort, limit = MORE_ROWS, classOf } = {}) {
    const order = sort ? chosen(`sort-${id}`) || sort : "";
    const count = Math.max(Number(chosen(`rows-${id}`)) || 0, limit);
    const shown = (order ? sortedRows(rows, order) : rows).slice(0, count);
    const used = columns.filter((column) => rows.some((row) => (row[column.key] ?? null) !== null));
    const more = () => choose({ [`rows-${id}`]: count + MORE_ROWS }, true);
    return el(
        "div",
        { class: "table" },
        el(
            "table",
            { id },
            el(
                "thead",
                {},
                el(
                    "tr",
                    {},
                    used.map((column) => tableHeading(id, column, order)),
                ),
            ),
            el(
                "tbody",
                {},
                shown.map((row) =>
                    el(
                        "tr",
                        { class: classOf?.(row) },
                        used.map((column) => tableCell(column, row)),
                    ),
                ),
            ),
        ),
        rows.length > count &&
            button(
                { class: "more", "data-key": `${id}-more` },
                more,
                `Show more (${asCount(count)} of ${asCount(rows.length)} rows)`,
            ),
    );
}
