// Filling and copying words. This file is a whole module.

struct Params {
    first_workgroup: u32,
    count: u32,
    // Where the words start in `output`.
    to: u32,
    // For `fill`, the word. For `copy`, where the words start in `input`.
    source: u32,
}

var<immediate> params: Params;
// It may share a buffer with `output`, so it cannot be read-only.
@group(0) @binding(0) var<storage, read_write> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;

struct Place {
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
}

const THREADS = 64u;

fn word_index(at: Place) -> u32 {
    return params.first_workgroup * THREADS + invocation_index(at.id, at.grid, at.thread, THREADS);
}

@compute @workgroup_size(THREADS)
fn fill(at: Place) {
    let i = word_index(at);
    if i < params.count {
        output[params.to + i] = params.source;
    }
}

@compute @workgroup_size(THREADS)
fn copy(at: Place) {
    let i = word_index(at);
    if i < params.count {
        output[params.to + i] = input[params.source + i];
    }
}
