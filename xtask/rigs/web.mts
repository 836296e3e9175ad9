// usage: web.mts chromium|dawn SITE      Runs `browser::run` from the wasm and the request in SITE.
//        web.mts tint FILE.wgsl...       Builds a pipeline of each file on Dawn.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { installDawn } from "./dawn.mts";

// Unlike `import`, this finds the packages through NODE_PATH.
const require = createRequire(import.meta.url);

type Print = (line: string) => void;

/** Runs in the page or in Node, so it may name nothing outside itself. */
async function runRequest([glue, wasm, request]: [string, string | Buffer, string]): Promise<boolean> {
    const scope = globalThis as typeof globalThis & { printLine: Print; rig: object };
    // Once a shader has been broken, every module with its code is.
    let breaksNext = false;
    const broken = new Set<string>();
    const codes = new WeakMap<GPUShaderModule, string>();
    const compiledInBackground = new Set<string | undefined>();
    let compiledInForeground = 0;

    const device = GPUDevice.prototype;
    const { createShaderModule, createComputePipeline, createComputePipelineAsync } = device;
    device.createShaderModule = function (descriptor: GPUShaderModuleDescriptor): GPUShaderModule {
        if (breaksNext) {
            broken.add(descriptor.code);
            breaksNext = false;
        }
        const code = broken.has(descriptor.code) ? "this is not WGSL" : descriptor.code;
        const module = createShaderModule.call(this, { ...descriptor, code });
        codes.set(module, code);
        return module;
    };
    device.createComputePipelineAsync = async function (descriptor: GPUComputePipelineDescriptor): Promise<GPUComputePipeline> {
        const pipeline = await createComputePipelineAsync.call(this, descriptor);
        compiledInBackground.add(codes.get(descriptor.compute.module));
        return pipeline;
    };
    device.createComputePipeline = function (descriptor: GPUComputePipelineDescriptor): GPUComputePipeline {
        compiledInForeground += Number(!compiledInBackground.has(codes.get(descriptor.compute.module)));
        return createComputePipeline.call(this, descriptor);
    };
    scope.rig = {
        print: scope.printLine,
        breakNextShader: (): void => void (breaksNext = true),
        compiledInForeground: (): number => compiledInForeground,
    };

    const xtask = await import(glue);
    await xtask.default({ module_or_path: wasm });
    return xtask.run(request);
}

async function inChromium(site: string, request: string): Promise<boolean> {
    const browser = await require("playwright-core").chromium.launch({
        executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
        args: ["--enable-unsafe-webgpu", "--disable-quic", "--disable-gpu-watchdog"],
    });
    try {
        // WebGPU needs a secure origin. Requests to this one are answered here, with no server.
        const [page, origin] = [await browser.newPage(), "http://localhost"];
        await page.route(`${origin}/**`, (route: any): Promise<void> => {
            const name = new URL(route.request().url()).pathname;
            return route.fulfill(name === "/" ? { contentType: "text/html", body: "" } : { path: join(site, name) });
        });
        await page.exposeFunction("printLine", console.log);
        await page.goto(origin);
        const finished = page.evaluate(runRequest, ["/xtask.js", "/xtask_bg.wasm", request]);
        // After a panic, the request's promise never settles.
        const crashed = new Promise<never>((_, reject) => page.on("pageerror", reject));
        return await Promise.race([finished, crashed]);
    } finally {
        await browser.close();
    }
}

function onDawn(site: string, request: string): Promise<boolean> {
    installDawn(require("webgpu"));
    Object.assign(globalThis, { printLine: console.log });
    const glue = pathToFileURL(join(site, "xtask.js")).href;
    return runRequest([glue, readFileSync(join(site, "xtask_bg.wasm")), request]);
}

/** Prints `ok FILE`, or `FAIL FILE` and the reason. */
async function compileWithTint(files: string[]): Promise<boolean> {
    const adapter = (await installDawn(require("webgpu")).requestAdapter())!;
    const { maxComputeWorkgroupStorageSize, maxStorageBuffersPerShaderStage } = adapter.limits;
    const device = await adapter.requestDevice({
        requiredFeatures: ["shader-f16"],
        requiredLimits: { maxComputeWorkgroupStorageSize, maxStorageBuffersPerShaderStage },
    });
    let allCompiled = true;
    for (const file of files) {
        device.pushErrorScope("validation");
        const module = device.createShaderModule({ code: readFileSync(file, "utf8") });
        device.createComputePipeline({ layout: "auto", compute: { module, entryPoint: "main" } });
        const error = await device.popErrorScope();
        console.log(error ? `FAIL ${file}\n${error.message}` : `ok ${file}`);
        allCompiled &&= !error;
    }
    return allCompiled;
}

function main([command, ...paths]: string[]): Promise<boolean> {
    if (command === "tint") {
        return compileWithTint(paths);
    }
    const request = readFileSync(join(paths[0], "request.json"), "utf8");
    return (command === "chromium" ? inChromium : onDawn)(paths[0], request);
}

// If the event loop runs dry first, that is a failure. Dawn would keep it alive afterwards.
process.exitCode = 1;
process.exit((await main(process.argv.slice(2))) ? 0 : 1);
