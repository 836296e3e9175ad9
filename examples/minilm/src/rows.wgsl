// Softmax and layer norm. A workgroup takes a row.

struct Scalars {
    rows: u32,
    width: u32,
    epsilon: f32,
}

var<immediate> scalars: Scalars;
// Both are pieces of one scratch buffer, so neither can be read-only.
@group(0) @binding(0) var<storage, read_write> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<storage, read> gain: array<f32>;
@group(0) @binding(3) var<storage, read> shift: array<f32>;

const THREADS = 64u;
var<workgroup> shares: array<f32, THREADS>;

// The sum of every invocation's share, or the greatest.
fn combine(share: f32, thread: u32, greatest: bool) -> f32 {
    workgroupBarrier();
    shares[thread] = share;
    workgroupBarrier();
    var all = shares[0];
    for (var i = 1u; i < THREADS; i++) {
        all = select(all + shares[i], max(all, shares[i]), greatest);
    }
    return all;
}

@compute @workgroup_size(THREADS)
fn softmax(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = workgroup_index(id, grid);
    if row >= scalars.rows { return; }
    let first = row * scalars.width + thread;
    let end = (row + 1u) * scalars.width;

    var top = -3e38;
    for (var i = first; i < end; i += THREADS) { top = max(top, output[i]); }
    top = combine(top, thread, true);
    var sum = 0.0;
    for (var i = first; i < end; i += THREADS) { sum += exp(output[i] - top); }
    sum = combine(sum, thread, false);
    for (var i = first; i < end; i += THREADS) { output[i] = exp(output[i] - top) / sum; }
}

@compute @workgroup_size(THREADS)
fn layer_norm(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) thread: u32) {
    let row = workgroup_index(id, grid);
    if row >= scalars.rows { return; }
    let start = row * scalars.width;

    var sum = 0.0;
    for (var i = thread; i < scalars.width; i += THREADS) { sum += input[start + i]; }
    let mean = combine(sum, thread, false) / f32(scalars.width);
    var squares = 0.0;
    for (var i = thread; i < scalars.width; i += THREADS) { squares += (input[start + i] - mean) * (input[start + i] - mean); }
    let scale = inverseSqrt(combine(squares, thread, false) / f32(scalars.width) + scalars.epsilon);
    for (var i = thread; i < scalars.width; i += THREADS) { output[start + i] = (input[start + i] - mean) * scale * gain[i] + shift[i]; }
}
