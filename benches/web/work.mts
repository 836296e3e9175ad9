// The products that are compared, their data, and how a peer's result is checked.

/** `q4` is f16 activations by 4-bit weights, with an f16 scale for each 32. */
export type Kind = "f32" | "f16" | "q4";

export interface Work {
    kind: Kind;
    name: string;
    m: number;
    n: number;
    k: number;
}

/** One product of one library, whose result has been checked. */
export interface Job {
    /** Relative, in the Frobenius norm. */
    error: number;
    /** Queues `count` calls, and waits for the last. The count is a multiple of CALLS_TOGETHER. */
    run(count: number): Promise<void>;
    free(): void | Promise<void>;
}

/** Gives nothing for a kind of work that the library lacks. */
export type Library = (work: Work) => Promise<Job | undefined>;

export const CALLS_TOGETHER = 16;
export const GROUP = 32;

const SIZES: [string, number, number, number][] = [
    ["square", 4096, 4096, 4096],
    ["square_small", 1024, 1024, 1024],
    ["prefill", 512, 14336, 4096],
    ["batch_decode", 16, 14336, 4096],
    ["decode", 1, 14336, 4096],
];

/** All the work, with each size divided by `divisor`. */
export function allWork(divisor: number): Work[] {
    const kinds: Kind[] = ["f32", "f16", "q4"];
    const smaller = (size: number): number => Math.ceil(size / divisor);
    const works = kinds.flatMap((kind) =>
        SIZES.map(([name, m, n, k]): Work => ({ kind, name, m: smaller(m), n: smaller(n), k: smaller(k) })),
    );
    return works.filter(({ kind, name }) => kind !== "q4" || !name.startsWith("square"));
}

/** Numbers from -0.5 to 0.5 that f16 holds exactly, so that one reference serves both types. */
export function randomValues(count: number): Float32Array {
    const values = new Float32Array(count);
    for (let i = 0; i < count; i++) {
        values[i] = (Math.floor(Math.random() * 2048) - 1024) / 2048;
    }
    return values;
}

/**
 * The relative error of 256 elements of `c`, for a row-major `a`. It throws if the result is wrong.
 * The limit is loose below f32, because the peers add up f16 products in f16.
 */
export function checked(
    { kind, m, n, k }: Work,
    a: Float32Array,
    weight: (depth: number, column: number) => number,
    c: ArrayLike<number>,
): number {
    let [wrong, whole] = [0, 0];
    for (let sample = 0; sample < 256; sample++) {
        const [row, column] = [m, n].map((size) => (sample === 0 ? size - 1 : Math.floor(Math.random() * size)));
        let exact = 0;
        for (let depth = 0; depth < k; depth++) {
            exact += a[row * k + depth] * weight(depth, column);
        }
        wrong += (c[row * n + column] - exact) ** 2;
        whole += exact ** 2;
    }
    const error = Math.sqrt(wrong / whole);
    if (!(error < (kind === "f32" ? 1e-4 : 5e-2))) {
        throw new Error(`the result is wrong: its relative error is ${error}`);
    }
    return error;
}
