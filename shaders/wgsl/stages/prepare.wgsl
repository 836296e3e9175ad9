// A stage that rewrites an operand into scratch before the product. It reads the operand as `a`,
// a matrix of `params.m` lines of `params.k` elements, and writes whole 16-byte runs to `c`.
const THREADS = 256u;
const LINES = {{ lines }}u;
const LANES = THREADS / LINES;

# include "interface.wgsl"
# include "types.wgsl"
# for x in loaders
# include "loader.wgsl"
# endfor
// An invocation's line, and its lane along that. Neighbours read neighbouring elements.
fn lane(thread: u32) -> vec2u {
    return {{ "vec2u(thread % LINES, thread / LINES)" if transposing else "vec2u(thread / LANES, thread % LANES)" }};
}

// The run of `c` where a line starts.
fn line_start(line: u32, run: u32) -> u32 {
    return (origin(params.c) + line * params.c.at.y) / run;
}

# include "stages/" ~ stage ~ ".wgsl"

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let index = params.first_workgroup + workgroup_index(id, grid);
    let blocks = (params.m + LINES - 1u) / LINES;
    let block = index / params.slices;
    if block / blocks < params.batches {
        enter_batch(block / blocks);
        prepare(block % blocks * LINES + lane(thread).x, index % params.slices, thread);
    }
}
