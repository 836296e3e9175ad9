// usage: node peers.mts SITE [--library=NAME]... [--divide=N] [--dawn=OPTION]...
//
// Times wgemm beside its peers, through Dawn. SITE is the folder that `cargo xtask web --out=SITE` wrote.
// `--divide` shrinks every size, to try this out on a slow adapter.

import { fork } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

import { installDawn } from "../../xtask/rigs/dawn.mts";
import * as jax from "./libraries/jax.mts";
import * as onnxruntime from "./libraries/onnxruntime.mts";
import * as tfjs from "./libraries/tfjs.mts";
import * as wgemm from "./libraries/wgemm.mts";
import { allWork, CALLS_TOGETHER, type Job, type Library } from "./work.mts";

const LIBRARIES: Record<string, (site: string) => Promise<Library>> = {
    wgemm: (site) => wgemm.open(site, false),
    "wgemm int8": (site) => wgemm.open(site, true),
    "TF.js": tfjs.open,
    ORT: () => onnxruntime.open(false),
    "ORT int8": () => onnxruntime.open(true),
    "jax-js": jax.open,
};

/** A GPU that has idled needs seconds to reach its clock, and less from then on. */
const FIRST_WARM_UP_MS = 3000;
const WARM_UP_MS = 500;
const LAP_MS = 60;
const LAPS = 5;

/** Browsers turn f16 on for NVIDIA's Vulkan driver only by this toggle. */
const DAWN_OPTIONS = ["enable-dawn-features=vulkan_enable_f16_on_nvidia"];

interface Measurement {
    work: string;
    us: number;
    error: number;
}

const { values: flags, positionals } = parseArgs({
    allowPositionals: true,
    options: {
        library: { type: "string", multiple: true, default: Object.keys(LIBRARIES) },
        divide: { type: "string", default: "1" },
        dawn: { type: "string", multiple: true, default: DAWN_OPTIONS },
    },
});

/** The median microseconds of a call, by the host's clock over many queued calls. */
async function time(job: Job, warmUpMs: number): Promise<number> {
    const lap = async (count: number): Promise<number> => {
        const start = performance.now();
        await job.run(count);
        return (performance.now() - start) / count;
    };
    let count = CALLS_TOGETHER;
    for (const start = performance.now(); performance.now() - start < warmUpMs; ) {
        count = CALLS_TOGETHER * Math.ceil(LAP_MS / (await lap(count)) / CALLS_TOGETHER);
    }
    const times: number[] = [];
    while (times.length < LAPS) {
        times.push(1000 * (await lap(count)));
    }
    return times.sort((a, b) => a - b)[LAPS >> 1];
}

/** Runs in a process of its own, since the libraries all change globals. */
async function measure(name: string): Promise<void> {
    installDawn(createRequire(import.meta.url)("webgpu"), flags.dawn);
    const library = await LIBRARIES[name](resolve(positionals[0]));
    let warmUpMs = FIRST_WARM_UP_MS;
    for (const work of allWork(Number(flags.divide))) {
        const job = await library(work);
        if (job) {
            const us = await time(job, warmUpMs);
            const measurement: Measurement = { work: `${work.kind} ${work.name}`, us, error: job.error };
            await new Promise((sent) => process.send!(measurement, sent));
            await job.free();
            warmUpMs = WARM_UP_MS;
        }
    }
}

/** Prints each result as it comes, and then a table. Says whether every library was right. */
async function compare(): Promise<boolean> {
    const table: Record<string, Record<string, number>> = {};
    let allRight = true;
    for (const name of flags.library) {
        const child = fork(import.meta.filename, process.argv.slice(2), { env: { ...process.env, LIBRARY: name } });
        child.on("message", ({ work, us, error }: Measurement) => {
            console.log(`${name}, ${work}: ${us.toFixed(1)} µs, relative error ${error.toExponential(1)}`);
            (table[work] ??= {})[name] = Number(us.toFixed(1));
        });
        const [status] = await once(child, "exit");
        allRight &&= status === 0;
    }
    console.table(table);
    return allRight;
}

if (positionals.length !== 1 || flags.library.some((name) => !(name in LIBRARIES))) {
    console.error(`usage: node peers.mts SITE [--library=NAME]...\nThe libraries are: ${Object.keys(LIBRARIES).join(", ")}`);
    process.exit(2);
} else if (process.send) {
    await measure(process.env.LIBRARY!);
    // Dawn would keep the process alive.
    process.exit(0);
} else {
    process.exit((await compare()) ? 0 : 1);
}
