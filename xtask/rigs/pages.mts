// Uses the page of `cargo xtask web`, and that of `examples/web`, as a visitor would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { ORIGIN, type Page } from "./chromium.mts";

const PHONE = { width: 360, height: 740 };
const LAPTOP = { width: 1000, height: 700 };
const MOST_GZIPPED_BYTES = 550_000;
const LONGEST_RUN_MS = 1_800_000;

/** Takes `most` problems of each list, and leaves screenshots in `site`. */
export async function visitPage(page: Page, site: string, most: string): Promise<void> {
    const photograph = (name: string): Promise<Buffer> => page.screenshot({ path: join(site, `${name}.png`), fullPage: true });
    await page.setViewportSize(LAPTOP);
    await page.goto(`${ORIGIN}/index.html?most=${most}`);
    await page.click("#start");
    await page.waitForSelector("#step:has-text('Checking')", { timeout: LONGEST_RUN_MS });
    await photograph("running");
    await page.waitForSelector("#start:enabled", { timeout: LONGEST_RUN_MS });

    await page.click("#copy");
    const report: string = await page.evaluate((): Promise<string> => navigator.clipboard.readText());
    console.log(report);
    assert.match(await page.textContent("#gpu"), /swiftshader/i);
    assert.match(report, /^self-check: [1-9]\d* passed, 0 failed.*^square f32 .* µs.*^finished$/ms);
    assert.ok(await page.isHidden("#problem"));
    assert.equal(await page.locator("figure .bar").count(), report.match(/ µs, /g)!.length);
    await photograph("laptop");

    await page.setViewportSize(PHONE);
    assert.equal(await page.evaluate((): number => document.documentElement.scrollWidth), PHONE.width);
    await photograph("phone");

    await page.addInitScript((): boolean => Reflect.deleteProperty(Navigator.prototype, "gpu"));
    await page.reload();
    await page.waitForSelector("#problem:has-text('no WebGPU')");
    assert.ok(await page.isDisabled("#start"));
    await photograph("no-webgpu");
}

/** It is in the folder `example` of `site`. */
export async function visitExample(page: Page, site: string): Promise<void> {
    const bytes = gzipSync(readFileSync(join(site, "example/web_example_bg.wasm")), { level: 9 }).length;
    console.log(`the example is ${Math.round(bytes / 1000)} KB of gzipped wasm`);
    assert.ok(bytes <= MOST_GZIPPED_BYTES);

    await page.goto(`${ORIGIN}/example/index.html`);
    await page.waitForSelector("output:not(:empty)", { timeout: LONGEST_RUN_MS });
    assert.equal(await page.textContent("output"), "4,5,10,11");
}
