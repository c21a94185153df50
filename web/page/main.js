// The frame of the page: which sections it has, and drawing the chosen one when the state changes.
/** @import { Child } from "./dom.js" */
import { crashesSection } from "./crashes.js";
import { hasPart, hasTime, metrics, page, part, withParts } from "./data.js";
import { diffFlameSection, diffOverviewSection, diffTableSection } from "./diff.js";
import { button, el, fill } from "./dom.js";
import { errorsSection } from "./errors.js";
import { filterBar } from "./filters.js";
import { printable } from "./format.js";
import { functionsSection } from "./functions.js";
import { overviewSection } from "./overview.js";
import { processesSection } from "./processes.js";
import { shadeOutside } from "./range.js";
import { hasRanks, ranksSection } from "./ranks.js";
import { isFiltered } from "./selection.js";
import { flameSection } from "./stacks.js";
import { choose, chosen, chosenRange, fragmentWith } from "./state.js";
import { marksPanel, timeStrip, timelineSection } from "./timeline.js";
import { syscallsSection } from "./syscalls.js";
import { timersSection } from "./timers.js";
import { hideTip } from "./tooltip.js";

/**
 * @typedef {object} Section
 * @property {string} name
 * @property {string} title
 * @property {() => Child[]} draw
 * @property {string[]} filters see filters.js; and `strip` for the small timeline
 */

/** @returns {Section[]} */
function reportSections() {
    const { crashes = [], stacks = [] } = part("summary"),
        hasCosts = metrics.length > 0;
    const ofStacks = ["metric", "lanes", "time", "search", "strip"];
    const hasWorkers =
        hasPart("ranks") &&
        (hasRanks()
            ? part("ranks").rows.length > 0
            : part("ranks").rows[0]?.threads > 1 || (hasPart("processes") && hasPart("activity")));
    return [
        {
            name: "overview",
            title: "Overview",
            filters: [],
            draw: () =>
                overviewSection(new Map(allSections.map(({ name, title }) => [name, title]))),
        },
        hasPart("errors") && { name: "errors", title: "Errors", filters: [], draw: errorsSection },
        crashes.length + stacks.length > 0 && {
            name: "crashes",
            filters: [],
            draw: crashesSection,
            title: crashes.length ? "Crashes" : "Last stacks",
        },
        hasTime && {
            name: "timeline",
            title: "Timeline",
            filters: ["time"],
            draw: timelineSection,
        },
        hasCosts &&
            !page.has_only_pairs && {
                name: "flame",
                title: "Flame graph",
                filters: ofStacks,
                draw: flameSection,
            },
        hasCosts && {
            name: "functions",
            title: "Functions",
            filters: ofStacks,
            draw: functionsSection,
        },
        hasWorkers && {
            name: "ranks",
            title: hasRanks() ? "Ranks" : "Threads",
            filters: ["lanes", "time"],
            draw: ranksSection,
        },
        hasPart("timers") && {
            name: "timers",
            title: "Timers",
            filters: ["lanes", "time", "strip"],
            draw: timersSection,
        },
        !hasTime &&
            hasPart("marks") && {
                name: "marks",
                title: "Marks",
                filters: [],
                draw: () => [marksPanel()],
            },
        hasPart("syscalls") && {
            name: "syscalls",
            title: "System calls",
            filters: [],
            draw: syscallsSection,
        },
        hasPart("processes") && {
            name: "processes",
            title: "Processes",
            filters: ["metric", "lanes", "time", "strip"],
            draw: processesSection,
        },
    ].filter((section) => section !== false);
}

/** @returns {Section[]} */
function diffSections() {
    return [
        { name: "overview", title: "Overview", filters: [], draw: diffOverviewSection },
        hasPart("tree") && {
            name: "flame",
            title: "Flame graph",
            filters: ["search"],
            draw: diffFlameSection,
        },
        part("diff").rows.length > 0 && {
            name: "functions",
            title: "Functions",
            filters: ["search"],
            draw: diffTableSection,
        },
    ].filter((section) => section !== false);
}

const allSections = await withParts(hasPart("diff") ? diffSections : reportSections);
const tabs = allSections.map((section) => el("a", {}, section.title));
const controlsBox = el("div", { id: "controls" }),
    contentBox = el("div", { id: "content" });
let shownControls = { key: "", update: () => {} };

function isDark() {
    return chosen("theme")
        ? chosen("theme") === "dark"
        : matchMedia("(prefers-color-scheme: dark)").matches;
}

/** @param {Section} section */
function drawControls(section) {
    const isOfReport = section.name === "overview" && !hasPart("diff");
    const kinds = isOfReport && isFiltered() ? ["lanes", "time"] : section.filters;
    const key = `${section.name} ${kinds}`;
    if (shownControls.key !== key) {
        const bar = filterBar(kinds.filter((kind) => kind !== "strip"));
        fill(
            controlsBox,
            kinds.length > 0 && bar.element,
            hasTime && kinds.includes("strip") && timeStrip(),
        );
        shownControls = { key, update: bar.update };
        scrollTo(0, 0);
    }
    shownControls.update();
}

/** An element that was built anew gets the focus of the one whose key it has. */
function drawPage() {
    const section = allSections.find(({ name }) => name === chosen("view")) ?? allSections[0];
    const focused = document.activeElement;
    const key = focused?.getAttribute("data-key") ?? focused?.getAttribute("data-heir");
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    document.body.dataset.view = section.name;
    tabs.forEach((tab, i) => {
        tab.href = fragmentWith({ view: allSections[i].name });
        tab.setAttribute("aria-current", allSections[i] === section ? "page" : "false");
    });
    hideTip();
    shadeOutside(chosenRange());
    drawControls(section);
    fill(contentBox, section.draw());
    const heir = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (heir instanceof HTMLElement && !focused?.isConnected) heir.focus({ preventScroll: true });
}

/** `/` searches, and a digit goes to that section. @param {KeyboardEvent} event */
function takeShortcut(event) {
    const isTyping = event.target instanceof Element && event.target.matches("input, select");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const search = document.querySelector("input[name=search]");
    if (event.key === "/" && search instanceof HTMLInputElement) {
        event.preventDefault();
        search.select();
        search.focus();
    } else if (/^[1-9]$/.test(event.key) && +event.key <= allSections.length) {
        choose({ view: allSections[+event.key - 1].name });
    }
}

document.title = `${printable(page.title)} \u2013 Assay`;
document.body.prepend(
    el(
        "header",
        { id: "top" },
        el("b", { class: "brand" }, "Assay"),
        el("nav", { "aria-label": "Sections" }, tabs),
        el("span", { class: "subject" }, printable(page.title)),
        button({ id: "theme", title: "Light or dark", "aria-label": "Light or dark" }, () =>
            choose({ theme: isDark() ? "light" : "dark" }, true),
        ),
    ),
    el("main", {}, controlsBox, contentBox),
);
const redraw = () => withParts(drawPage);
addEventListener("hashchange", redraw);
addEventListener("keydown", takeShortcut);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
await redraw();
