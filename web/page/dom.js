// Builds elements. Strings always become text nodes, so users' text cannot become markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function furnish(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value !== null && value !== undefined) element.setAttribute(name, String(value));
    }
    return fill(element, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
    return furnish(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
export function svg(tag, attributes = {}, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    return furnish(element, attributes, children);
}

/**
 * Replaces all children.
 * @template {Element} T
 * @param {T} element @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
    element.replaceChildren();
    for (const child of children.flat()) {
        if (child) element.append(child);
    }
    return element;
}

/**
 * The page's policy forbids the attribute `style`, but not this.
 * @template {HTMLElement | SVGElement} T
 * @param {T} element @param {Record<string, string | number>} properties
 */
export function styled(element, properties) {
    for (const [name, value] of Object.entries(properties))
        element.style.setProperty(name, String(value));
    return element;
}

/** A length in CSS. @param {number} fraction */
export function cssPart(fraction) {
    return `${100 * fraction}%`;
}

/**
 * `data-key` among the attributes lets it keep the focus when it is built anew.
 * @param {Attributes} attributes @param {() => void} act @param {(Child | Child[])[]} children
 */
export function button(attributes, act, ...children) {
    const element = el("button", { type: "button", ...attributes }, ...children);
    element.addEventListener("click", act);
    return element;
}

/** @param {string} title @param {Child} aside @param {(Child | Child[])[]} children */
export function panel(title, aside, ...children) {
    const head = el(
        "header",
        {},
        el("h2", {}, title),
        aside && el("div", { class: "aside" }, aside),
    );
    return el("section", { class: "panel", "aria-label": title }, head, ...children);
}

/**
 * What a reader must know about the figures nearby. A second line is a shell command.
 * @param {(string | null | false)[]} texts
 */
export function remarks(texts) {
    return texts.map((text) => {
        const [words, command] = (text || "").split("\n");
        return words && el("p", { class: "remark" }, words, command && shellCommand(command));
    });
}

/** @param {string} colour @param {string} kind */
export function swatch(colour, kind = "area") {
    return styled(el("i", { class: `swatch ${kind}` }), { "--colour": colour });
}

/** A large figure with its name. @param {string} name @param {string} value @param {Child} more */
export function figure(name, value, more = null) {
    return el(
        "div",
        { class: "figure" },
        el("dt", {}, name),
        el("dd", { class: "value" }, value),
        more && el("dd", { class: "muted" }, more),
    );
}

/** A shell command. One click selects all of it. @param {string} text */
export function shellCommand(text) {
    return el("code", { class: "command" }, text);
}
