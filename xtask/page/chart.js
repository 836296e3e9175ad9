// @ts-check
// The two bar charts.

/** @typedef {import("./worker.js").Timing} Timing */

/** Products that do fewer operations than this for each byte wait for memory on most GPUs. */
const OPERATIONS_PER_BYTE = 20;

const RATE = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @type {(timings: Timing[]) => void} */
export function drawCharts(timings) {
    // The types of one size stand together, in the chart that the first of them belongs in.
    const sizes = [...Map.groupBy(timings, ({ name }) => name).values()];
    /** @type {(types: Timing[]) => boolean} */
    const waitsForMemory = ([{ flops, bytes }]) => flops < OPERATIONS_PER_BYTE * bytes;
    draw("arithmetic", sizes.filter((size) => !waitsForMemory(size)).flat(), "flops");
    draw("memory", sizes.filter(waitsForMemory).flat(), "bytes");
}

/** @type {(id: string, timings: Timing[], work: "flops" | "bytes") => void} */
function draw(id, timings, work) {
    const figure = /** @type {HTMLElement} */ (document.getElementById(id));
    const rates = timings.map((timing) => timing[work] / timing.us / 1000);
    const bars = timings.map((timing, index) => bar(timing, rates[index], Math.max(...rates)));
    figure.replaceChildren(figure.children[0], ...bars);
    figure.hidden = bars.length === 0;
}

/** @type {(timing: Timing, rate: number, fastest: number) => HTMLElement} */
function bar({ name, type, sizes }, rate, fastest) {
    const template = /** @type {HTMLTemplateElement} */ (document.getElementById("bar"));
    const row = /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
    /** @type {(selector: string) => HTMLElement} */
    const part = (selector) => /** @type {HTMLElement} */ (row.querySelector(selector));
    row.classList.add(type);
    part(".name").textContent = `${name} ${type}`;
    part(".sizes").textContent = sizes;
    part(".fill").style.width = `${(100 * rate) / fastest}%`;
    part(".rate").textContent = RATE.format(rate);
    return row;
}
