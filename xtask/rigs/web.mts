// usage: web.mts chromium|dawn SITE      Runs `browser::run` from the wasm and the request in SITE.
//        web.mts pages SITE MOST         Visits the pages in SITE, with MOST problems of each list.
//        web.mts tint FILE.wgsl...       Builds a pipeline of each file on Dawn.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { type Page, withPage } from "./chromium.mts";
import { installDawn } from "./dawn.mts";
import { visitExample, visitPage } from "./pages.mts";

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

function inChromium(site: string, request: string): Promise<boolean> {
    return withPage(site, async (page: Page): Promise<boolean> => {
        await page.exposeFunction("printLine", console.log);
        return page.evaluate(runRequest, ["/xtask.js", "/xtask_bg.wasm", request]);
    });
}

function visitPages([site, most]: string[]): Promise<boolean> {
    return withPage(site, async (page: Page): Promise<boolean> => {
        await visitExample(page, site);
        await visitPage(page, site, most);
        return true;
    });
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
    } else if (command === "pages") {
        return visitPages(paths);
    }
    const request = readFileSync(join(paths[0], "request.json"), "utf8");
    return (command === "chromium" ? inChromium : onDawn)(paths[0], request);
}

// If the event loop runs dry first, that is a failure. Dawn would keep it alive afterwards.
process.exitCode = 1;
process.exit((await main(process.argv.slice(2))) ? 0 : 1);
