// The frame of the page: which sections it has, and drawing the chosen one when the state changes.
/** @import { Child } from "./dom.js" */
import { crashesSection } from "./crashes.js";
import { hasPart, hasTime, isByLabel, metrics, page, part, withParts } from "./data.js";
import { diffFlameSection, diffOverviewSection, diffTableSection } from "./diff.js";
import { button, el, fill, shellCommand } from "./dom.js";
import { errorsSection } from "./errors.js";
import { filterBar, filterRemarks, lackingMetric } from "./filters.js";
import { escaped, printable } from "./format.js";
import { functionsSection, revealDetail } from "./functions.js";
import { mpiSection } from "./mpi.js";
import { overviewSection } from "./overview.js";
import { processesSection } from "./processes.js";
import { shadeOutside } from "./range.js";
import { hasRanks, ranksSection } from "./ranks.js";
import { scaleSection } from "./scale.js";
import { isFiltered } from "./selection.js";
import { flameSection } from "./stacks.js";
import { choose, chosen, chosenRange, fragmentWith } from "./state.js";
import { marksPanel, timeStrip, timelineSection } from "./timeline.js";
import { syscallsSection } from "./syscalls.js";
import { timersSection } from "./timers.js";
import { hideTip } from "./tooltip.js";

/**
 * @param {string} name in the URL @param {string} title @param {() => Child[]} draw
 * @param {string[]} filters see filters.js; and `strip` for the small timeline
 */
function sectionOf(name, title, draw, filters = []) {
    return { name, title, draw, filters };
}

/** @returns {(ReturnType<typeof sectionOf> | false)[]} */
function reportSections() {
    const { crashes = [], stacks = [] } = part("summary"),
        hasCosts = metrics.length > 0;
    const ofStacks = ["metric", "lanes", "time", "search", "strip"];
    const hasWorkers =
        hasPart("ranks") &&
        (hasRanks()
            ? part("ranks").rows.length > 0
            : part("ranks").rows[0]?.threads > 1 || (hasPart("processes") && hasPart("activity")));
    const titles = () => new Map(allSections.map(({ name, title }) => [name, title]));
    const listTitle = isByLabel ? `By ${page.by}` : "Functions";
    const ofLanes = ["lanes", "time"];
    return [
        sectionOf("overview", "Overview", () => overviewSection(titles())),
        hasPart("errors") && sectionOf("errors", "Errors", errorsSection),
        crashes.length + stacks.length > 0 &&
            sectionOf("crashes", crashes.length ? "Crashes" : "Last stacks", crashesSection),
        hasTime && sectionOf("timeline", "Timeline", timelineSection, ["time"]),
        hasCosts &&
            !page.has_only_pairs &&
            sectionOf("flame", "Flame graph", flameSection, ofStacks),
        hasCosts && sectionOf("functions", listTitle, functionsSection, ofStacks),
        hasWorkers && sectionOf("ranks", hasRanks() ? "Ranks" : "Threads", ranksSection, ofLanes),
        hasPart("mpi") && sectionOf("mpi", "MPI", mpiSection, ofLanes),
        hasPart("timers") && sectionOf("timers", "Timers", timersSection, [...ofLanes, "strip"]),
        !hasTime && hasPart("marks") && sectionOf("marks", "Marks", () => [marksPanel()]),
        hasPart("syscalls") && sectionOf("syscalls", "System calls", syscallsSection),
        hasPart("processes") &&
            sectionOf("processes", "Processes", processesSection, ofStacks),
    ];
}

function diffSections() {
    return [
        sectionOf("overview", "Overview", diffOverviewSection),
        hasPart("tree") && sectionOf("flame", "Flame graph", diffFlameSection, ["search"]),
        part("diff").rows.length > 0 &&
            sectionOf("functions", "Functions", diffTableSection, ["search"]),
    ];
}

const possibleSections = hasPart("scale")
    ? [sectionOf("scaling", "Scaling", scaleSection)]
    : await withParts(hasPart("diff") ? diffSections : reportSections);
const allSections = possibleSections.filter((section) => section !== false);
const tabs = allSections.map((section) => el("a", {}, section.title));
const controlsBox = el("div", { id: "controls" }),
    contentBox = el("div", { id: "content" });
let shownControls = { key: "", update: () => {} };

/** Once the reader has chosen one, it stays through Back. */
let ownTheme = "";
/** @type {Map<number, number>} by entry of the history, how far it was scrolled */
const scrollPositions = new Map();
let shownEntry = 0;

function isDark() {
    return chosen("theme")
        ? chosen("theme") === "dark"
        : matchMedia("(prefers-color-scheme: dark)").matches;
}

/** @param {ReturnType<typeof sectionOf>} section */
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

/** No other metric stands in for a lacking one. @param {ReturnType<typeof sectionOf>} section */
function sectionContent(section) {
    const lacking = section.filters.includes("metric") && printable(lackingMetric());
    const why = `The page has no metric ${lacking}: it was not measured, or there was none of it.`;
    return [
        ...filterRemarks(section.filters),
        ...(lacking ? [el("p", { class: "empty" }, why)] : section.draw()),
    ];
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
    fill(contentBox, sectionContent(section));
    revealDetail();
    const heir = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (heir instanceof HTMLElement && !focused?.isConnected) heir.focus({ preventScroll: true });
}

/** The browser cannot restore the scroll position itself, since the content comes too late. */
async function redraw() {
    scrollPositions.set(shownEntry, scrollY);
    const entry = history.state ?? performance.timeOrigin + performance.now() + Math.random();
    const position = entry === shownEntry ? undefined : scrollPositions.get(entry);
    shownEntry = entry;
    const isStale = ownTheme && ownTheme !== chosen("theme");
    if (isStale || history.state === null)
        history.replaceState(entry, "", isStale ? fragmentWith({ theme: ownTheme }) : null);
    await withParts(drawPage);
    if (position !== undefined) scrollTo(0, position);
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
            choose({ theme: (ownTheme = isDark() ? "light" : "dark") }, true),
        ),
    ),
    el(
        "main",
        {},
        page.filter &&
            el(
                "p",
                { class: "remark", id: "written-with" },
                "This page was written with ",
                shellCommand(escaped(page.filter.trim())),
            ),
        controlsBox,
        contentBox,
    ),
);
history.scrollRestoration = "manual";
addEventListener("hashchange", redraw);
addEventListener("keydown", takeShortcut);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
await redraw();
