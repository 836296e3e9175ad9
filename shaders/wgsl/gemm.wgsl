// One GEMM kernel: a scheduler, two loaders, a main loop and an epilogue.
//
// A main loop supplies:
//   fn sum_tile(tile)             sums the tile's slice of K
//   ROUNDS, QUADS                 an invocation yields QUADS quads of sums in each of ROUNDS rounds
//   fn take(round) -> Quads       one round's sums; every invocation calls it
//   fn place(round, i) -> vec2u   where quad i lies in the tile, or NOWHERE
// A quad is four neighbours in a row of C.
# set together = [rounds_together, main.rounds] | min
# if main.kind == "matrices"
enable wgpu_cooperative_matrix;
# endif
# if needs_f16
enable f16;
# endif
# if main.kind == "matrices"
// naga asks for workgroup-uniform control flow around matrices, where subgroup-uniform is enough.
diagnostic(off, derivative_uniformity);
# endif

const THREADS = {{ threads }}u;
const TILE_M = {{ tile[0] }}u;
const TILE_N = {{ tile[1] }}u;
const TILE_K = {{ tile[2] }}u;
const NOWHERE = vec2u(0x80000000u, 0u);
alias Sum = {{ sum }};
alias Quads = array<vec4<Sum>, QUADS>;

var<private> thread: u32;

# include "interface.wgsl"
# include "types.wgsl"
# include "scheduler.wgsl"
# for side in sides
# include "side.wgsl"
# endfor
# for x in loaders
# include "loader.wgsl"
# endfor
# if integer
# include "integer.wgsl"
# endif
# include "loops/" ~ main.kind ~ ".wgsl"
# include "output.wgsl"
# include "epilogue.wgsl"

// Finishes and stores {{ together }} rounds. Their inputs are asked for first, so that the waits overlap.
fn emit(tile: Tile, first: u32) {
# for r in range(together)
# for i in range(main.quads)
    let at{{ r }}_{{ i }} = tile.corner + place(first + {{ r }}u, {{ i }}u);
    let inputs{{ r }}_{{ i }} = fetch_inputs(at{{ r }}_{{ i }});
# endfor
# endfor
# for r in range(together)
    let sums{{ r }} = take(first + {{ r }}u);
# for i in range(main.quads)
    store(at{{ r }}_{{ i }}, tile.slice, finish(sums{{ r }}[{{ i }}], inputs{{ r }}_{{ i }}));
# endfor
# endfor
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) local: u32,
# if main.kind == "matrices"
    @builtin(subgroup_id) subgroup_id: u32,
# endif
) {
    thread = local;
# if main.kind == "matrices"
    subgroup = subgroup_id;
# endif
    let tile = schedule(params.first_workgroup + workgroup_index(id, grid));
    if tile.batch >= params.batches {
        return;
    }
    enter_batch(tile.batch);
    sum_tile(tile);
# if unroll_rounds
# for round in range(0, main.rounds, together)
    emit(tile, {{ round }}u);
# endfor
# else
    for (var round = 0u; round < ROUNDS; round += {{ together }}u) {
        emit(tile, round);
    }
# endif
}
