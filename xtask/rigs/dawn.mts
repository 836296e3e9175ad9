// Dawn in Node, dressed as a browser's WebGPU.

/** npm's package `webgpu`. */
interface Dawn {
    create(options: string[]): GPU;
    globals: object;
}

/** Gives Node what wgpu and other libraries expect of a browser. `options` are those of Dawn's `create`. */
export function installDawn({ create, globals }: Dawn, options: string[] = []): GPU {
    const gpu = create(options);
    Object.assign(globalThis, globals, { Window: class {}, self: globalThis });
    Object.defineProperty(globalThis, "navigator", { value: { gpu, userAgent: "Chrome" } });
    (GPUSupportedFeatures.prototype as any).values ??= function (this: Iterable<string>): Iterator<string> {
        return [...this].values();
    };
    return gpu;
}
