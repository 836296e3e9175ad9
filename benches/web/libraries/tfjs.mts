// TensorFlow.js, which has only f32.

import { createRequire } from "node:module";

import { checked, type Job, type Library, randomValues, type Work } from "../work.mts";

export async function open(): Promise<Library> {
    const require = createRequire(import.meta.url);
    const tf = require("@tensorflow/tfjs-core");
    require("@tensorflow/tfjs-backend-webgpu");
    await tf.setBackend("webgpu");
    tf.env().set("WEBGPU_CPU_FORWARD", false);

    return async (work: Work): Promise<Job | undefined> => {
        const { kind, m, n, k } = work;
        if (kind !== "f32") {
            return undefined;
        }
        const [a, b] = [randomValues(m * k), randomValues(k * n)];
        const inputs = [tf.tensor(a, [m, k]), tf.tensor(b, [k, n])];
        const c = tf.matMul(...inputs);
        const error = checked(work, a, (depth, column) => b[depth * n + column], await c.data());

        const run = async (count: number): Promise<void> => {
            for (let call = 0; call < count; call++) {
                tf.matMul(...inputs).dispose();
            }
            tf.backend().endComputePassEncoder();
            if (tf.backend().commandEncoder) {
                tf.backend().submitQueue();
            }
            await tf.backend().queue.onSubmittedWorkDone();
        };
        return { error, run, free: () => tf.dispose([c, ...inputs]) };
    };
}
