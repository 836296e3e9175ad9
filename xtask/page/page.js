// @ts-check
// Starts the worker, and shows its news. `?most=N` takes only the first N problems of each list.

import { drawCharts } from "./chart.js";

/** @typedef {import("./worker.js").News} News */
/** @typedef {import("./worker.js").Timing} Timing */

/** A phone's browser ends a page that takes much memory. */
const MOST_BYTES = matchMedia("(pointer: coarse)").matches ? 32 << 20 : 256 << 20;
const MOST_PROBLEMS = Number(new URLSearchParams(location.search).get("most")) || Infinity;

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

/** @type {(id: string, text: string) => void} */
function show(id, text) {
    Object.assign(element(id), { textContent: text, hidden: false });
}

/** @type {(...lines: string[]) => void} */
function report(...lines) {
    element("report").value += lines.map((line) => `${line}\n`).join("");
    element("result").hidden = false;
}

/** @type {(adapter: GPUAdapter | null | undefined) => string | undefined} */
function whyNoWebGpu(adapter) {
    if (!isSecureContext) {
        return "Browsers offer WebGPU only to pages that come over HTTPS or from localhost, and this one did not.";
    } else if (adapter === undefined) {
        return "This browser has no WebGPU. Try a recent Chrome, Edge, Firefox or Safari.";
    } else if (adapter === null) {
        return "This browser has WebGPU, but offers no GPU. Check that graphics acceleration is on in its settings.";
    }
}

/**
 * WebGPU mostly hides the GPU's name, and WebGL mostly tells it.
 * @type {(info: GPUAdapterInfo) => string}
 */
function nameOf({ description, vendor, architecture }) {
    const gl = new OffscreenCanvas(1, 1).getContext("webgl", { powerPreference: "high-performance" });
    const renderer = gl?.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL;
    const family = `${vendor} ${architecture}`.trim() || "Unnamed";
    return description || (renderer ? `${family}, which WebGL calls ${gl?.getParameter(renderer)}` : family);
}

/** @type {(news: News, timings: Timing[]) => void} */
function hear(news, timings) {
    switch (news.kind) {
        case "device":
            report(news.description);
            break;
        case "step":
            show("step", news.total ? `${news.text}: ${news.done} of ${news.total} done` : news.text);
            element("progress").removeAttribute("value");
            Object.assign(element("progress"), news.total && { max: news.total, value: news.done });
            break;
        case "checked": {
            const { passed, failed, skipped } = news.tally;
            const counts = `${passed} passed, ${failed.length} failed, ${skipped.length} skipped`;
            show("check", failed.length > 0 ? `${counts}. Please report this.` : counts);
            element("check").className = failed.length > 0 ? "problem" : "passed";
            report(`self-check: ${counts}`, ...failed, ...skipped);
            break;
        }
        case "timed": {
            const { name, type, sizes, us, algorithm, error } = news.timing;
            timings.push(news.timing);
            drawCharts(timings);
            report(`${name} ${type} ${sizes}: ${us.toFixed(1)} µs, ${algorithm}, error ${error.toExponential(1)}`);
            break;
        }
        case "untimed":
            show("problem", "Some sizes could not be timed. The report below says why.");
            report(`not timed: ${news.problem}: ${news.reason}`);
            break;
        case "finished":
            if (news.reason) {
                show("problem", `The run stopped: ${news.reason}`);
            }
            report(news.reason ? `stopped: ${news.reason}` : "finished");
            element("running").hidden = true;
            element("start").disabled = false;
    }
}

/** @type {(name: string) => void} */
function start(name) {
    element("start").disabled = element("problem").hidden = true;
    element("running").hidden = element("summary").hidden = false;
    element("report").value = element("check").className = "";
    show("gpu", name);
    show("check", "Running");
    drawCharts([]);
    report(`GPU: ${name}`, `browser: ${navigator.userAgent}`);

    /** @type {Timing[]} */
    const timings = [];
    const worker = new Worker("worker.js", { type: "module" });
    /** @type {(news: News) => void} */
    const onNews = (news) => {
        hear(news, timings);
        if (news.kind === "finished") {
            worker.terminate();
        }
    };
    worker.onmessage = ({ data }) => onNews(data);
    worker.onerror = ({ message }) => onNews({ kind: "finished", reason: message ?? "wgemm did not load" });
    worker.postMessage({ mostBytes: MOST_BYTES, mostProblems: MOST_PROBLEMS });
}

/** @type {() => Promise<void>} */
async function copyReport() {
    // If the browser refuses, the visitor can still copy the selection.
    element("report").select();
    await navigator.clipboard.writeText(element("report").value);
    show("copy", "Copied");
    setTimeout(() => show("copy", "Copy"), 2000);
}

const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
const obstacle = whyNoWebGpu(adapter);
if (obstacle) {
    show("problem", obstacle);
} else {
    element("start").disabled = false;
    element("start").onclick = () => start(nameOf(/** @type {GPUAdapter} */ (adapter).info));
    element("copy").onclick = copyReport;
}
