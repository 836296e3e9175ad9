// The sizes that a scheduler cuts into tiles. They are those in `params`, unless the kernel READS_SIZES from buffers.
// Those in `params` are then the most, and the workgroups that smaller ones do not need are the last.
//
// `kernels/sizes.rs` writes `fn read_sizes() -> vec4u`, which gives the batches, `m`, `n` and `k`.

// They mean what they do in `params`. If `batches` is zero there is nothing to do, and `m` and `n` are at least 1.
struct Sizes {
    m: u32,
    n: u32,
    k: u32,
    k0: u32,
    slices: u32,
    batches: u32,
}

var<workgroup> shared_sizes: vec4u;

fn sizes_of_call() -> Sizes {
    if READS_SIZES {
        if thread == 0u {
            shared_sizes = read_sizes();
        }
        return with_slices(workgroupUniformLoad(&shared_sizes));
    } else {
        return Sizes(params.m, params.n, params.k, params.k0, params.slices, params.batches);
    }
}

fn with_slices(read: vec4u) -> Sizes {
    let batches = select(read.x, 0u, read.y == 0u || read.z == 0u);
    var sizes = Sizes(max(read.y, 1u), max(read.z, 1u), read.w, params.k0, params.slices, batches);
    if READS_K && KEEPS_SLICES {
        sizes.k0 = ((max(sizes.k, 1u) - 1u) / (params.slices * TILE_K) + 1u) * TILE_K;
    } else if READS_K {
        sizes.slices = (max(sizes.k, 1u) - 1u) / params.k0 + 1u;
        sizes.batches = select(batches, 0u, sizes.k == 0u);
    }
    return sizes;
}

// How many tiles there are down C, and across it.
fn tiles_of(sizes: Sizes) -> vec2u {
    return (vec2u(sizes.m, sizes.n) + vec2u(TILE_M, TILE_N) - 1u) / vec2u(TILE_M, TILE_N);
}
