// usage: web.mts chromium|dawn SITE      Runs `browser::run` from the wasm and the request in SITE.
//        web.mts tint FILE.wgsl...       Builds a pipeline of each file on Dawn.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

// Unlike `import`, this finds the packages through NODE_PATH.
const require = createRequire(import.meta.url);

type Print = (line: string) => void;

/** Runs in the page or in Node, so it may name nothing outside itself. */
async function runRequest([glue, wasm, request]: [string, string | Buffer, string]): Promise<boolean> {
    const scope = globalThis as typeof globalThis & { printLine: Print; rig: object };
    let broken = false;
    const create = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (descriptor: GPUShaderModuleDescriptor): GPUShaderModule {
        const code = broken ? "this is not WGSL" : descriptor.code;
        broken = false;
        return create.call(this, { ...descriptor, code });
    };
    scope.rig = { print: scope.printLine, breakNextShader: (): void => void (broken = true) };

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

/** Gives Node what wgpu expects of a browser. */
function installDawn(): GPU {
    const { create, globals } = require("webgpu");
    const gpu: GPU = create([]);
    Object.assign(globalThis, globals, { Window: class {}, printLine: console.log });
    Object.defineProperty(globalThis, "navigator", { value: { gpu } });
    (GPUSupportedFeatures.prototype as any).values ??= function (this: Iterable<string>): Iterator<string> {
        return [...this].values();
    };
    return gpu;
}

function onDawn(site: string, request: string): Promise<boolean> {
    installDawn();
    const glue = pathToFileURL(join(site, "xtask.js")).href;
    return runRequest([glue, readFileSync(join(site, "xtask_bg.wasm")), request]);
}

/** Prints `ok FILE`, or `FAIL FILE` and the reason. */
async function compileWithTint(files: string[]): Promise<boolean> {
    const adapter = (await installDawn().requestAdapter())!;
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
