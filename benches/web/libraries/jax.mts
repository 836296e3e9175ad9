// jax-js, in f32 and f16.

import { checked, type Job, type Library, randomValues, type Work } from "../work.mts";

export async function open(): Promise<Library> {
    const jax = await import("@jax-js/jax");
    const np = jax.numpy;
    await jax.init("webgpu");
    jax.defaultDevice("webgpu");

    return async (work: Work): Promise<Job | undefined> => {
        const { kind, m, n, k } = work;
        if (kind === "q4") {
            return undefined;
        }
        const dtype = kind === "f32" ? np.float32 : np.float16;
        const [a, b] = [randomValues(m * k), randomValues(k * n)];
        const x = np.array(a, { shape: [m, k] }).astype(dtype);
        const w = np.array(b, { shape: [k, n] }).astype(dtype);
        await jax.blockUntilReady([x, w]);
        const c = await np.matmul(x.ref, w.ref).astype(np.float32).data();
        const error = checked(work, a, (depth, column) => b[depth * n + column], c);

        const run = async (count: number): Promise<void> => {
            // This submits a call. It does not wait for the GPU.
            for (let call = 0; call < count; call++) {
                (await np.matmul(x.ref, w.ref).blockUntilReady()).dispose();
            }
            await jax.getWebGPUDevice().queue.onSubmittedWorkDone();
        };
        return { error, run, free: () => [x, w].forEach((array) => array.dispose()) };
    };
}
