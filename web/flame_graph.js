// Zoom, search and keys for the flame graphs that src/formats/flame_svg.c writes. It draws only the
// boxes that are wide enough to see, so the size of the profile does not slow the page.
"use strict";

/**
 * @typedef {object} Path
 * @property {Path | null} parent
 * @property {Path[]} callees The widest first.
 * @property {number} depth
 * @property {string} name
 * @property {string} details
 * @property {string} classes
 * @property {number} width
 * @property {number} omitted The width of the callees that the file had no room for.
 * @property {number[]} totals Before and after, or the only one.
 * @property {boolean} matches
 * @property {boolean} holdsMatch It matches, or a path below it does.
 */

/**
 * @typedef {object} Box
 * @property {Path} path What a click on it leads to.
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {"path" | "caller" | "rest"} kind
 * @property {boolean} matches
 * @property {string} [text] In the place of the path's name.
 */

(() => {
    const MOST_CALLERS = 10;
    const NARROWEST_PAGE = 720;
    const CONTROLS_WIDTH = 300;
    const KEYS = "Click or Enter: zoom. Arrows: move. /: search. Esc: reset.";
    const STYLE = `
        #boxes g { cursor: pointer }
        #boxes g:hover rect { stroke: #555 }
        #boxes .caller rect { fill-opacity: .35 }
        #boxes.searched g:not(.match) rect { fill-opacity: .2 }
        #boxes.searched g:not(.match) text { fill: #666 }
        #boxes .match rect { fill-opacity: 1; stroke: #111; stroke-width: .6 }
        #boxes .match.rest rect { fill: #555 }
        #boxes g.chosen rect { stroke: #000; stroke-width: 2 }
        #status.details { fill: #111 }
        #matched { text-anchor: end; font-weight: bold }
        form { display: flex; gap: 6px; margin: 2px }
        input { flex: 1; min-width: 0 }
        input, button { font: 13px sans-serif; padding: 3px 8px }`;

    /** @param {string} id */
    const part = (id) => /** @type {SVGElement} */ (document.querySelector(`#${id}`));
    const page = /** @type {SVGSVGElement} */ (part("boxes").ownerSVGElement);
    const layout = Object.fromEntries(
        Object.entries(part("layout").dataset).map(([key, value]) => [key, Number(value)]));
    const headings = ["title", "subtitle"].map((id) => ({ id, text: part(id).textContent ?? "" }));

    /**
     * A line for each path, depth first: its depth; the lines of "texts" that hold its name,
     * details and classes; its width; the omitted width; and in a comparison the two totals.
     */
    function readPaths() {
        const texts = (part("texts").textContent ?? "").split("\n");
        /** @type {Path[]} */
        const callers = [];
        return (part("paths").textContent ?? "").trim().split("\n").map((line) => {
            const [depth, name, details, classes, width, omitted, ...totals] =
                line.split(" ").map(Number);
            /** @type {Path} */
            const path = {
                parent: callers[depth - 1] ?? null, callees: [], depth, width, omitted,
                name: texts[name], details: texts[details], classes: texts[classes],
                totals: totals.length ? totals : [width], matches: false, holdsMatch: false,
            };
            path.parent?.callees.push(path);
            callers[depth] = path;
            return path;
        });
    }

    const paths = readPaths();
    const root = paths[0];
    const pathCount = Number(part("paths").dataset.count);
    const omittedCount = pathCount - (paths.length - 1);
    let zoomed = root;
    /** @type {Path | null} Where the keys act. */
    let chosen = null;
    /** @type {Path[]} The matches that have none among their callers, the widest first. */
    let found = [];
    /** @type {Map<Element, Box>} */
    let drawn = new Map();

    /**
     * @param {string} tag
     * @param {Record<string, string | number>} attributes
     * @param {(Node | string)[]} children
     */
    function make(tag, attributes, ...children) {
        const element = document.createElementNS(page.namespaceURI, tag);
        for (const [name, value] of Object.entries(attributes))
            element.setAttribute(name, String(value));
        element.append(...children);
        return element;
    }

    /** @param {number} number */
    const count = (number) => number.toLocaleString("en-US");
    const pageWidth = () => Math.max(page.getBoundingClientRect().width, NARROWEST_PAGE);
    const span = () => pageWidth() - 2 * layout.margin;

    /** @param {string} text */
    function columnsOf(text) {
        const wide = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/g;
        return text.length + (text.match(wide)?.length ?? 0);
    }

    /**
     * @param {string} text
     * @param {number} columns
     */
    function clip(text, columns) {
        if (columnsOf(text) <= columns)
            return text;
        const kept = [...text].slice(0, Math.max(columns - 3, 0));
        while (kept.length && columnsOf(kept.join("")) > columns - 3)
            kept.pop();
        return `${kept.join("")}...`;
    }

    /**
     * Outer scopes and folders are the first to go.
     * @param {string} name
     * @param {number} columns
     */
    function shorten(name, columns) {
        const outer = /^[^:/<([ ]*(::|\/)(?=.)/;
        while (columnsOf(name) > columns && outer.test(name))
            name = name.replace(outer, "");
        return clip(name, columns);
    }

    /** The root and the nearest callers of the zoomed path, with one box for those between. */
    function placeCallers() {
        /** @type {Box[]} */
        const boxes = [];
        const whole = { row: 0, x: layout.margin, width: span() };
        for (let path = zoomed.parent; path; path = path.parent)
            boxes.push({ ...whole, path, kind: "caller", matches: path.matches });
        boxes.reverse();
        if (boxes.length > MOST_CALLERS) {
            const between = boxes.splice(1, boxes.length - MOST_CALLERS + 1);
            boxes.splice(1, 0, {
                ...between[between.length - 1], text: `${count(between.length)} more callers`,
                matches: between.some((box) => box.matches),
            });
        }
        return boxes.map((box, row) => ({ ...box, row }));
    }

    /**
     * @param {number} top The row of the zoomed path.
     * @param {number} narrowest In pixels.
     */
    function placeCallees(top, narrowest) {
        const scale = span() / zoomed.width;
        /** @type {Box[]} */
        const boxes = [];
        /** @type {(path: Path, x: number, row: number) => void} */
        const place = (path, x, row) => {
            const width = path.width * scale;
            boxes.push({ path, row, x, width, kind: "path", matches: path.matches });
            /** @type {Path[]} */
            const rest = [];
            for (const callee of path.callees) {
                if (callee.width * scale < narrowest || row + 1 - top >= layout.mostRows) {
                    rest.push(callee);
                    continue;
                }
                place(callee, x, row + 1);
                x += callee.width * scale;
            }
            const left = rest.reduce((sum, callee) => sum + callee.width, path.omitted) * scale;
            const matches = rest.some((callee) => callee.holdsMatch);
            if (left >= layout.narrowest || matches)
                boxes.push({
                    path: path === zoomed ? rest[0] ?? path : path, row: row + 1, x,
                    width: Math.max(left, layout.narrowest), kind: "rest", matches,
                });
        };
        place(zoomed, layout.margin, top);
        return boxes;
    }

    function placeBoxes() {
        const callers = placeCallers();
        for (let narrowest = layout.narrowest; ; narrowest *= 2) {
            const callees = placeCallees(callers.length, narrowest);
            if (callees.length <= layout.mostBoxes)
                return [...callers, ...callees];
        }
    }

    /** @param {Box} box */
    function describe(box) {
        if (box.kind === "rest")
            return box.path === zoomed
                ? "Too narrow to be kept in this file: export again with --focus"
                : "Too narrow or too deep to draw: click to zoom in";
        return box.text ?? `${box.path.name} (${box.path.details})`;
    }

    /** @param {Box} box */
    function drawBox(box) {
        const { path, x, width, kind } = box;
        const y = layout.head + box.row * layout.row;
        const classes = [kind === "rest" ? "" : box.text ? "root" : path.classes,
            kind === "path" ? "" : kind, box.matches ? "match" : ""];
        const group = make("g", { class: classes.filter(Boolean).join(" ") },
            make("title", {}, describe(box)),
            make("rect", { x, y, width: width - Math.min(1, width / 4), height: layout.row - 1 }));
        const name = box.text ?? path.name;
        const columns = Math.floor((width - 2 * layout.padding) / layout.column);
        if (kind !== "rest" && columns >= Math.min(layout.fewestColumns, columnsOf(name)))
            group.append(make("text", { x: x + layout.padding, y: y + layout.row - 6 },
                shorten(name, columns)));
        return group;
    }

    /** @param {Path | null} path */
    function elementOf(path) {
        return [...drawn].find(([, box]) => box.path === path && box.kind === "path")?.[0];
    }

    function describeView() {
        const shown = [...drawn.values()].filter((box) => box.kind === "path").length - 1;
        const start = paths.indexOf(zoomed) + 1;
        let end = start;
        while (end < paths.length && paths[end].depth > zoomed.depth)
            end++;
        const hidden = end - start - shown;
        return [
            hidden ? `Call paths too narrow or deep to draw: ${count(hidden)}.` : "",
            omittedCount ? `Too narrow to keep in this file: ${count(omittedCount)}.` : "",
            KEYS,
        ].filter(Boolean).join(" ");
    }

    /** @param {Box} [box] The one under the pointer. */
    function showStatus(box) {
        const path = box?.path ?? chosen;
        const columns = Math.floor(span() / layout.column);
        let text;
        if (box && (box.kind === "rest" || box.text))
            text = describe(box);
        else if (path)
            text = `${shorten(path.name, columns - path.details.length - 3)} (${path.details})`;
        part("status").textContent = clip(text ?? describeView(), columns);
        part("status").classList.toggle("details", Boolean(text));
    }

    function draw() {
        const boxes = placeBoxes();
        drawn = new Map(boxes.map((box) => [drawBox(box), box]));
        part("boxes").replaceChildren(...drawn.keys());
        elementOf(chosen)?.classList.add("chosen");
        const rows = boxes.reduce((most, box) => Math.max(most, box.row), 0) + 2;
        const bottom = layout.head + rows * layout.row;
        part("notes").setAttribute("transform", `translate(0 ${bottom})`);
        page.setAttribute("height",
            String(bottom + part("notes").childElementCount * layout.row + layout.margin));
        showStatus();
    }

    /** @param {Path} path */
    function zoom(path) {
        zoomed = path;
        chosen &&= path;
        draw();
        scrollTo(0, 0);
    }

    /**
     * Zooms as little as it takes to show the path, and scrolls to it.
     * @param {Path | null | undefined} path
     */
    function choose(path) {
        if (!path)
            return;
        elementOf(chosen)?.classList.remove("chosen");
        chosen = path;
        for (const wider of [path.parent ?? root, path])
            if (!elementOf(path)) {
                zoomed = wider;
                draw();
                scrollTo(0, 0);
            }
        const element = /** @type {Element} */ (elementOf(path));
        element.classList.add("chosen");
        const { top, bottom } = element.getBoundingClientRect();
        const above = layout.head - top, below = bottom + layout.row - innerHeight;
        scrollBy(0, Math.max(below, 0) - Math.max(above, 0));
        showStatus();
    }

    /**
     * A name matches as plain text or as a regular expression. Case counts if there is a capital.
     * @param {string} text
     * @returns {(name: string) => boolean}
     */
    function matcherFor(text) {
        const anyCase = text === text.toLowerCase();
        /** @param {string} name */
        const holds = (name) => (anyCase ? name.toLowerCase() : name).includes(text);
        try {
            const pattern = new RegExp(text, anyCase ? "i" : "");
            return (name) => holds(name) || pattern.test(name);
        } catch {
            return holds;
        }
    }

    function describeMatches() {
        if (!found.length)
            return omittedCount ? "No match in this file" : "No match";
        const shares = root.totals.map((whole, side) => {
            const sum = found.reduce((total, path) => total + path.totals[side], 0);
            const percent = whole ? 100 * sum / whole : 0;
            return sum && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
        });
        const share = shares.length > 1 ? `${shares[0]} before, ${shares[1]} after` : shares[0];
        return `Matched: ${omittedCount ? "at least " : ""}${share}`;
    }

    /** @param {string} text */
    function search(text) {
        const matches = matcherFor(text);
        let outermost = Infinity;
        found = [];
        for (const path of paths) {
            path.holdsMatch = path.matches = Boolean(text) && path !== root && matches(path.name);
            if (path.depth <= outermost)
                outermost = path.matches ? path.depth : Infinity;
            if (path.depth === outermost)
                found.push(path);
            for (let up = path.parent; path.matches && up && !up.holdsMatch; up = up.parent)
                up.holdsMatch = true;
        }
        found.sort((a, b) => b.width - a.width);
        part("boxes").classList.toggle("searched", Boolean(text));
        part("matched").textContent = text && describeMatches();
        draw();
    }

    /** @param {number} step */
    function chooseMatch(step) {
        const at = chosen ? found.indexOf(chosen) : -1;
        choose(found[at < 0 ? 0 : (at + step + found.length) % found.length]);
    }

    /** @param {number} step */
    function chooseSibling(step) {
        const siblings = chosen?.parent?.callees;
        choose(chosen ? siblings?.[siblings.indexOf(chosen) + step] : zoomed);
    }

    /** @param {string} tag */
    const makeHtml = (tag) => document.createElementNS("http://www.w3.org/1999/xhtml", tag);
    const form = makeHtml("form");
    const field = /** @type {HTMLInputElement} */ (Object.assign(makeHtml("input"),
        { placeholder: "Search names", ariaLabel: "Search names", spellcheck: false }));
    const button = Object.assign(makeHtml("button"), { type: "button", textContent: "Reset" });
    const controls = make("foreignObject", { y: 6, width: CONTROLS_WIDTH, height: 32 }, form);

    function reset() {
        field.value = "";
        field.blur();
        chosen = null;
        zoomed = root;
        search("");
        scrollTo(0, 0);
    }

    /** @type {Record<string, () => void>} */
    const actions = {
        "ArrowUp": () => choose(chosen ? chosen.parent : zoomed),
        "ArrowDown": () => choose(chosen ? chosen.callees[0] : zoomed),
        "ArrowLeft": () => chooseSibling(-1),
        "ArrowRight": () => chooseSibling(1),
        "Enter": () => zoom(chosen ?? zoomed),
        "Backspace": () => zoom(zoomed.parent ?? root),
        "Escape": reset,
        "/": () => field.select(),
        "n": () => chooseMatch(1),
        "N": () => chooseMatch(-1),
    };

    /** @param {KeyboardEvent} event */
    function onKey(event) {
        const isCommand = event.ctrlKey || event.metaKey || event.altKey;
        const key = !isCommand ? event.key : event.key === "f" && !event.altKey ? "/" : "";
        const isForControl = event.target === field ? !isCommand && key !== "Escape"
            : event.target === button && key === "Enter";
        if (isForControl || !Object.hasOwn(actions, key))
            return;
        event.preventDefault();
        if (key === "/")
            field.focus();
        actions[key]();
    }

    /** @param {Event} event */
    function boxUnder(event) {
        return drawn.get(/** @type {Element} */ (event.target).closest("g") ?? page);
    }

    function fitPage() {
        const right = pageWidth() - layout.margin;
        controls.setAttribute("x", String(right - CONTROLS_WIDTH));
        part("matched").setAttribute("x", String(right));
        for (const { id, text } of headings) {
            const column = layout.column * parseFloat(getComputedStyle(part(id)).fontSize) / 11;
            const room = span() - (id === "title" ? CONTROLS_WIDTH : 0);
            part(id).textContent = clip(text, Math.floor(room / column));
        }
        draw();
    }

    form.append(field, button);
    page.append(make("style", {}, STYLE));
    part("head").append(controls, make("text", { id: "matched", y: 66 }));
    for (const id of ["status", "matched"])
        part(id).setAttribute("aria-live", "polite");
    page.removeAttribute("viewBox");
    page.setAttribute("width", "100%");
    page.style.minWidth = `${NARROWEST_PAGE}px`;
    // A scroll bar that came and went with the depth of a zoom would change the width.
    page.style.overflowY = "scroll";

    field.addEventListener("input", () => search(field.value));
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        field.blur();
        chooseMatch(1);
    });
    button.addEventListener("click", () => {
        button.blur();
        reset();
    });
    part("boxes").addEventListener("click", (event) => zoom(boxUnder(event)?.path ?? zoomed));
    part("boxes").addEventListener("mouseover", (event) => showStatus(boxUnder(event)));
    part("boxes").addEventListener("mouseleave", () => showStatus());
    addEventListener("keydown", onKey);
    addEventListener("scroll", () =>
        part("head").setAttribute("transform", `translate(0 ${scrollY})`));
    addEventListener("resize", fitPage);
    fitPage();
})();
