// Debian's Chromium, driven by Playwright.

import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";

// Unlike `import`, this finds the packages through NODE_PATH.
const require = createRequire(import.meta.url);

/** WebGPU needs a secure origin. Requests to this one are answered from a folder, with no server. */
export const ORIGIN = "http://localhost";

/** Playwright's, whose types are not installed. */
export type Page = any;

/** Gives `use` a blank page, from which the files of `site` are at ORIGIN. */
export async function withPage<T>(site: string, use: (page: Page) => Promise<T>): Promise<T> {
    const browser = await require("playwright-core").chromium.launch({
        executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
        args: ["--enable-unsafe-webgpu", "--disable-quic", "--disable-gpu-watchdog"],
    });
    try {
        const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
        await context.route(`${ORIGIN}/**`, (route: any): Promise<void> => {
            const name = new URL(route.request().url()).pathname;
            return route.fulfill(name === "/" ? { contentType: "text/html", body: "" } : { path: join(site, name) });
        });
        const page = await context.newPage();
        await page.goto(ORIGIN);
        // After a panic, the promise of the call never settles.
        const crashed = new Promise<never>((_, reject) => page.on("pageerror", reject));
        return await Promise.race([use(page), crashed]);
    } finally {
        await browser.close();
    }
}
