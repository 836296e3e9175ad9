// @ts-check
// Checks and times wgemm. It runs in a worker, because the reference products would hold up the page.

import load, { Gpu } from "./xtask.js";

/**
 * @typedef {object} Request
 * @property {number} mostBytes The largest operand that may be timed.
 * @property {number} mostProblems How many problems to take from each list.
 *
 * @typedef {object} Tally
 * @property {number} passed
 * @property {string[]} failed
 * @property {string[]} skipped
 *
 * @typedef {object} Timing
 * @property {string} name
 * @property {string} sizes
 * @property {string} type
 * @property {string} algorithm
 * @property {number} error
 * @property {number} flops
 * @property {number} bytes
 * @property {number} us
 *
 * @typedef {{ kind: "device", description: string }
 *     | { kind: "step", text: string, done?: number, total?: number }
 *     | { kind: "checked", tally: Tally }
 *     | { kind: "timed", timing: Timing }
 *     | { kind: "untimed", problem: string, reason: string }
 *     | { kind: "finished", reason?: string }} News
 */

/** @type {(news: News) => void} */
const tell = (news) => postMessage(news);

/** @type {(gpu: Gpu, problems: string[]) => Promise<void>} */
async function check(gpu, problems) {
    /** @type {Tally} */
    const tally = { passed: 0, failed: [], skipped: [] };
    for (const [done, problem] of problems.entries()) {
        tell({ kind: "step", text: "Checking results", done, total: problems.length });
        const { passed, failed, skipped } = JSON.parse(await gpu.check(problem));
        tally.passed += passed;
        tally.failed.push(...failed);
        tally.skipped.push(...skipped);
    }
    tell({ kind: "checked", tally });
}

/** @type {(gpu: Gpu, problems: string[]) => Promise<void>} */
async function time(gpu, problems) {
    for (const [done, problem] of problems.entries()) {
        tell({ kind: "step", text: "Timing", done, total: problems.length });
        let job;
        try {
            job = await gpu.prepare(problem);
            tell({ kind: "timed", timing: { ...JSON.parse(job.facts()), us: await job.time() } });
        } catch (error) {
            tell({ kind: "untimed", problem, reason: String(error) });
        } finally {
            job?.free();
        }
    }
}

/** @type {(request: Request) => Promise<void>} */
async function run({ mostBytes, mostProblems }) {
    tell({ kind: "step", text: "Loading wgemm" });
    await load();
    const gpu = await Gpu.open();
    tell({ kind: "device", description: gpu.describe() });
    await check(gpu, Gpu.selfCheck().slice(0, mostProblems));
    tell({ kind: "step", text: "Choosing sizes that suit this GPU" });
    await time(gpu, (await gpu.headline(mostBytes)).slice(0, mostProblems));
    tell({ kind: "finished" });
}

addEventListener("message", ({ data }) => run(data));
addEventListener("unhandledrejection", ({ reason }) => tell({ kind: "finished", reason: String(reason) }));
