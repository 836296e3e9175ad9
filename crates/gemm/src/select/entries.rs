//! The catalog's entries. An id is for ever: saved choices refer to it.

use wgemm_catalog::{Entry, Features, Layouts, Restrictions, Selector, Types};

use super::Profile;
use crate::capabilities::Capabilities;
use crate::kernels::{Method, Tiling};

pub const PLAIN: u16 = 1;

/// Some drivers silently leave a shader's loops after 65,535 turns in all.
const MAX_STEPS: u64 = 32768;

/// Every entry can cover this much of K in one workgroup.
pub const UNSPLIT_K: u64 = 4 * MAX_STEPS;

const fn tiles(tile: [u32; 3], sums: [u32; 2], buffers: u32, ahead: u32) -> Tiling {
    Tiling { tile, method: Method::Registers { sums, dot4: false, buffers, ahead } }
}

const fn dot4(tile: [u32; 3], sums: [u32; 2], buffers: u32) -> Tiling {
    Tiling { tile, method: Method::Registers { sums, dot4: true, buffers, ahead: 1 } }
}

/// The side of the matrices, and whether they multiply integers.
type Matrices = (u32, bool);
const F16: Matrices = (16, false);
const I16: Matrices = (16, true);
const F8: Matrices = (8, false);
const I8: Matrices = (8, true);

const fn matrices(
    (side, integer): Matrices,
    tile: [u32; 3],
    subgroups: [u32; 2],
    ahead: u32,
    passes: u32,
) -> Tiling {
    let span = 16 / side;
    Tiling { tile, method: Method::Matrices { side, subgroups, span, integer, ahead, passes } }
}

/// Whether B is K-major, and the bits of its elements.
type Stream = (bool, u32);
const K32: Stream = (true, 32);
const K16: Stream = (true, 16);
const K4: Stream = (true, 4);
const N32: Stream = (false, 32);
const N16: Stream = (false, 16);

const fn rows(
    (k_major, bits): Stream,
    [m, n]: [u32; 2],
    threads: u32,
    cols: u32,
    unroll: u32,
) -> Tiling {
    // An invocation takes one load along K at a time, or less where it has many rows to multiply.
    let depth = match (k_major, bits) {
        (true, 4) if m == 1 => 32,
        (true, 4) => 64 / m,
        (true, 16) => 8,
        _ => 4,
    };
    let step = threads / (n / cols) * depth * unroll;
    let method = Method::Rows { threads, cols, unroll, k_major, bits };
    Tiling { tile: [m, n, step], method }
}

#[rustfmt::skip]
const TILINGS: &[(u16, Tiling)] = &[
    (PLAIN, Tiling { tile: [8, 32, 4], method: Method::Plain }),

    //         tile            sums     buffers, ahead
    (10, tiles([128, 128, 8],  [16, 8], 2, 1)),
    (11, tiles([128, 64, 16],  [8, 8],  1, 1)),
    (12, tiles([64, 128, 16],  [8, 8],  1, 1)),
    (13, tiles([64, 64, 16],   [8, 4],  1, 1)),
    (14, tiles([32, 128, 16],  [8, 4],  1, 1)),
    (15, tiles([32, 64, 16],   [4, 4],  1, 2)),
    (16, tiles([32, 32, 16],   [4, 4],  1, 1)),

    (30, dot4([128, 64, 32], [8, 8], 2)),
    (31, dot4([32, 32, 16],  [4, 4], 1)),

    //                 tile            subgroups, ahead, passes
    (40, matrices(F16, [128, 128, 32], [2, 2], 1, 1)),
    (41, matrices(F16, [128, 128, 64], [2, 4], 1, 1)),
    (42, matrices(F16, [128, 64, 32],  [2, 2], 1, 1)),
    (43, matrices(F16, [64, 128, 64],  [2, 4], 3, 1)),
    (44, matrices(F16, [64, 64, 128],  [2, 4], 2, 1)),
    (45, matrices(F16, [64, 64, 64],   [2, 2], 2, 1)),
    (46, matrices(F16, [64, 64, 32],   [2, 2], 1, 1)),
    (47, matrices(F16, [32, 64, 64],   [1, 4], 4, 1)),
    (48, matrices(F16, [32, 32, 256],  [2, 2], 2, 1)),
    (49, matrices(F16, [32, 32, 64],   [2, 2], 2, 1)),
    (50, matrices(F16, [16, 64, 64],   [1, 4], 4, 1)),
    (51, matrices(F16, [128, 256, 64], [2, 4], 1, 2)),
    (52, matrices(F16, [256, 128, 64], [4, 2], 1, 2)),

    (60, matrices(I16, [128, 128, 64], [2, 4], 1, 1)),
    (61, matrices(I16, [64, 64, 64],   [2, 2], 1, 1)),
    (62, matrices(I16, [16, 64, 64],   [1, 4], 2, 1)),
    (63, matrices(I16, [128, 128, 128], [2, 4], 1, 2)),

    (70, matrices(F8, [64, 64, 16], [2, 2], 1, 1)),
    (71, matrices(F8, [32, 32, 32], [2, 2], 1, 1)),
    (72, matrices(I8, [32, 32, 32], [2, 2], 1, 1)),
    (73, matrices(F8, [32, 64, 32], [2, 2], 1, 2)),

    //              tile      threads, columns, unroll
    (101, rows(K16, [1, 4],   256, 4, 2)),
    (102, rows(K16, [4, 16],  128, 4, 1)),
    (103, rows(K16, [8, 16],  64,  8, 1)),
    (104, rows(K16, [1, 8],   64,  8, 1)),
    (105, rows(K16, [1, 32],  128, 4, 1)),

    (110, rows(K32, [1, 16],  128, 4, 2)),
    (111, rows(K32, [1, 4],   256, 4, 2)),
    (112, rows(K32, [4, 16],  128, 4, 2)),
    (113, rows(K32, [8, 16],  64,  8, 1)),
    (114, rows(K32, [16, 32], 64,  8, 1)),

    (120, rows(N16, [1, 16],  256, 8, 2)),
    (121, rows(N16, [1, 32],  256, 8, 2)),
    (122, rows(N16, [1, 128], 256, 8, 2)),
    (123, rows(N16, [4, 64],  128, 8, 2)),

    (130, rows(N32, [1, 8],   256, 4, 2)),
    (131, rows(N32, [1, 16],  256, 4, 2)),
    (132, rows(N32, [1, 64],  256, 4, 2)),
    (133, rows(N32, [4, 32],  128, 4, 2)),

    (140, rows(K4,  [1, 16],  128, 4, 1)),
    (141, rows(K4,  [1, 8],   64,  8, 1)),
    (142, rows(K4,  [1, 4],   64,  4, 1)),
    (143, rows(K4,  [1, 4],   256, 4, 1)),
    (144, rows(K4,  [4, 16],  128, 4, 1)),
    (145, rows(K4,  [8, 16],  64,  8, 1)),
];

/// The entries as they are on one device.
pub fn entries(capabilities: &Capabilities, profile: &Profile) -> Vec<Entry<Tiling>> {
    let entry = |&(id, tiling): &(u16, Tiling)| {
        let (name, shape) =
            (tiling.name(), tiling.shape(capabilities.subgroup_sizes[1].clamp(4, 128)));
        let model = profile.coefficients(&tiling, &shape, capabilities);
        Entry {
            id,
            name,
            selector: selector(&tiling),
            restrictions: restrictions(&tiling),
            shape,
            model,
            payload: tiling,
        }
    };
    TILINGS.iter().map(entry).collect()
}

fn selector(tiling: &Tiling) -> Selector {
    let any = Selector::default();
    match tiling.method {
        Method::Registers { dot4, .. } => {
            Selector { arithmetic: if dot4 { Types::INT8 } else { Types::F32 }, ..any }
        }
        Method::Matrices { side, integer, .. } => Selector {
            arithmetic: if integer { Types::INT8 } else { Types::F16 },
            features: if side == 8 { Features::MATRIX_8X8 } else { Features::MATRIX_16X16 },
            ..any
        },
        Method::Rows { k_major, bits, .. } => {
            let halves = Types::F16 | Types::BF16;
            let b = match (k_major, bits) {
                (_, 32) => Types::F32,
                (false, _) => Types::F32.complement(),
                (true, 16) => halves,
                (true, _) => (Types::F32 | halves).complement(),
            };
            let layout = if k_major { Layouts::K_MAJOR } else { Layouts::MN_MAJOR };
            Selector { types: [Types::all(), b], layouts: [Layouts::all(), layout], ..any }
        }
        Method::Plain => any,
    }
}

fn restrictions(tiling: &Tiling) -> Restrictions {
    let [rows, _, step] = tiling.tile.map(u64::from);
    let mut restrictions = Restrictions { max_k0: MAX_STEPS * step, ..Restrictions::default() };
    if let Method::Rows { threads, cols, .. } = tiling.method {
        // Each tile of rows reads all of B again. At worst, an invocation takes 4 elements a turn.
        restrictions.sizes[0] = 0..=4 * rows;
        restrictions.max_k0 = MAX_STEPS * u64::from(4 * threads / (tiling.tile[1] / cols));
    }
    restrictions
}
