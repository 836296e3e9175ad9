// ONNX Runtime Web, on graphs of CALLS_TOGETHER products that share their weights.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

import { CALLS_TOGETHER, checked, GROUP, type Job, type Library, randomValues, type Work } from "../work.mts";

const require = createRequire(import.meta.url);
const { onnx } = require("onnx-proto");
const { FLOAT, FLOAT16, UINT8 } = onnx.TensorProto.DataType;

/** A graph's weights, the node that multiplies by them, and their values for the reference. */
interface Weights {
    initializer: object[];
    node: object;
    at(depth: number, column: number): number;
}

function bytesOf(array: ArrayBufferView): Uint8Array {
    return new Uint8Array(array.buffer);
}

function typed(values: Float32Array, { kind }: Work): Float32Array | Float16Array {
    return kind === "f32" ? values : new Float16Array(values);
}

function denseWeights(work: Work, dataType: number): Weights {
    const { n, k } = work;
    const values = randomValues(k * n);
    return {
        initializer: [{ name: "b", dataType, dims: [k, n], rawData: bytesOf(typed(values, work)) }],
        node: { opType: "MatMul", input: ["a", "b"] },
        at: (depth, column) => values[depth * n + column],
    };
}

/** Accuracy level 4 lets it quantize the activations to 8 bits. */
function fourBitWeights({ n, k }: Work, int8: boolean): Weights {
    const codes = new Uint8Array((n * k) / 2).map(() => Math.random() * 256);
    const scales = new Float16Array((n * k) / GROUP).map(() => 0.01 + 0.01 * Math.random());
    const settings = { K: k, N: n, bits: 4, block_size: GROUP, accuracy_level: int8 ? 4 : 0 };
    const attribute = Object.entries(settings).map(([name, i]) => ({ name, i, type: onnx.AttributeProto.AttributeType.INT }));
    return {
        initializer: [
            { name: "b", dataType: UINT8, dims: [n, k / GROUP, GROUP / 2], rawData: codes },
            { name: "scales", dataType: FLOAT16, dims: [scales.length], rawData: bytesOf(scales) },
        ],
        node: { opType: "MatMulNBits", domain: "com.microsoft", input: ["a", "b", "scales"], attribute },
        at: (depth, column) => {
            const index = column * k + depth;
            return (((codes[index >> 1] >> (4 * (index & 1))) & 15) - 8) * scales[Math.floor(index / GROUP)];
        },
    };
}

function model({ m, n, k }: Work, elemType: number, { initializer, node }: Weights): Uint8Array {
    const tensor = (name: string, dims: number[]): object => ({
        name,
        type: { tensorType: { elemType, shape: { dim: dims.map((dimValue) => ({ dimValue })) } } },
    });
    const outputs = Array.from({ length: CALLS_TOGETHER }, (_, call) => `c${call}`);
    const graph = {
        name: "products",
        initializer,
        input: [tensor("a", [m, k])],
        node: outputs.map((name) => ({ ...node, output: [name] })),
        output: outputs.map((name) => tensor(name, [m, n])),
    };
    const opsetImport = [{ version: 17 }, { domain: "com.microsoft", version: 1 }];
    return onnx.ModelProto.encode({ irVersion: 9, opsetImport, graph }).finish();
}

async function load(): Promise<any> {
    // Dawn's binding for Node refuses the shared memory that the runtime writes from.
    const write = GPUQueue.prototype.writeBuffer;
    GPUQueue.prototype.writeBuffer = function (buffer: GPUBuffer, offset: number, data: any, ...rest: any[]): undefined {
        return write.call(this, buffer, offset, data.buffer instanceof SharedArrayBuffer ? data.slice() : data, ...rest);
    };
    const folder = dirname(require.resolve("onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm"));
    const ort = await import(pathToFileURL(join(folder, "ort.webgpu.bundle.min.mjs")).href);
    ort.env.wasm.numThreads = 1;
    ort.env.wasm.wasmBinary = readFileSync(join(folder, "ort-wasm-simd-threaded.asyncify.wasm"));
    return ort;
}

export async function open(int8: boolean): Promise<Library> {
    const ort = await load();
    return async (work: Work): Promise<Job | undefined> => {
        const { kind, m, k } = work;
        if (int8 && kind !== "q4") {
            return undefined;
        }
        const [elemType, dataType] = kind === "f32" ? [FLOAT, "float32"] : [FLOAT16, "float16"];
        const weights = kind === "q4" ? fourBitWeights(work, int8) : denseWeights(work, elemType);
        // Optimising would merge the graph's products into one.
        const session = await ort.InferenceSession.create(model(work, elemType, weights), {
            executionProviders: ["webgpu"],
            preferredOutputLocation: "gpu-buffer",
            graphOptimizationLevel: "disabled",
        });

        const device: GPUDevice = await ort.env.webgpu.device;
        const values = randomValues(m * k);
        const data = bytesOf(typed(values, work));
        const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
        const buffer = device.createBuffer({ size: data.length, usage });
        device.queue.writeBuffer(buffer, 0, data);
        const a = ort.Tensor.fromGpuBuffer(buffer, { dataType, dims: [m, k] });
        const dispose = (outputs: object): void => Object.values(outputs).forEach((output) => output.dispose());

        const first = await session.run({ a });
        const c = await first.c0.getData();
        const error = checked(work, values, weights.at, kind === "f32" ? c : new Float16Array(c.buffer));
        dispose(first);

        const run = async (count: number): Promise<void> => {
            for (let call = 0; call < count; call += CALLS_TOGETHER) {
                dispose(await session.run({ a }));
            }
            await device.queue.onSubmittedWorkDone();
        };
        return { error, run, free: () => session.release() };
    };
}
