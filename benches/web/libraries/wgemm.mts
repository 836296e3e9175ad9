// wgemm, from the folder that `cargo xtask web --out` wrote. Its own reference checks each result.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import type { Job, Library, Work } from "../work.mts";

const TYPES = { f32: "--dt=f32", f16: "--dt=f16", q4: "--dt=f16:q4_0:f16" };

export async function open(site: string, int8: boolean): Promise<Library> {
    const xtask = await import(pathToFileURL(join(site, "xtask.js")).href);
    await xtask.default({ module_or_path: readFileSync(join(site, "xtask_bg.wasm")) });
    const gpu = await xtask.Gpu.open();

    return async ({ kind, name, m, n, k }: Work): Promise<Job | undefined> => {
        if (int8 && kind !== "q4") {
            return undefined;
        }
        // These are the layouts of the headline sizes: a layer's weights are stored [N, K].
        const flags = [TYPES[kind], name.startsWith("square") ? "" : "--wtag=ba", int8 ? "--math=int8" : ""];
        const job = await gpu.prepare(`${flags.join(" ")} ${m}x${k}:${k}x${n}`);
        return { error: JSON.parse(job.facts()).error, run: (count) => job.run(count), free: () => job.free() };
    };
}
