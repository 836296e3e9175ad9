//! The catalog's entries. An id is for ever: saved choices refer to it.

use wgemm_catalog::{Entry, Features, Layouts, Restrictions, Selector, Types};

use super::{Method, Profile, Tiling};
use crate::Capabilities;

pub const PLAIN: u16 = 1;

/// Some drivers silently leave a shader's loops after 65,535 turns in all.
const MAX_STEPS: u64 = 32768;

/// Every entry can cover this much of K in one workgroup.
pub const UNSPLIT_K: u64 = 4 * MAX_STEPS;

const fn tiles(tile: [u32; 3], sums: [u32; 2]) -> Tiling {
    Tiling { tile, method: Method::Registers { sums, dot4: false, buffers: 2, peel: true } }
}

const fn dot4(tile: [u32; 3], sums: [u32; 2]) -> Tiling {
    Tiling { tile, method: Method::Registers { sums, dot4: true, buffers: 2, peel: true } }
}

const fn matrices(side: u32, tile: [u32; 3], subgroups: [u32; 2], span: u32) -> Tiling {
    Tiling {
        tile,
        method: Method::Matrices { side, subgroups, span, integer: false, buffers: 1, peel: true },
    }
}

const fn integer_matrices(side: u32, tile: [u32; 3], subgroups: [u32; 2], span: u32) -> Tiling {
    Tiling {
        tile,
        method: Method::Matrices { side, subgroups, span, integer: true, buffers: 1, peel: true },
    }
}

const fn x(mut t: Tiling, b: u32, p: bool) -> Tiling {
    match &mut t.method {
        Method::Registers { buffers, peel, .. } | Method::Matrices { buffers, peel, .. } => {
            *buffers = b;
            *peel = p;
        }
        _ => {}
    }
    t
}

/// B's layout and whether its elements have 32 bits.
type Stream = (bool, bool);
const K32: Stream = (true, true);
const K16: Stream = (true, false);
const N32: Stream = (false, true);
const N16: Stream = (false, false);

const fn rows(
    (k_major, wide): Stream,
    [m, n]: [u32; 2],
    threads: u32,
    cols: u32,
    unroll: u32,
) -> Tiling {
    let depth = if k_major && !wide { 8 } else { 4 };
    let step = threads / (n / cols) * depth * unroll;
    Tiling { tile: [m, n, step], method: Method::Rows { threads, cols, unroll, k_major, wide } }
}

#[rustfmt::skip]
const TILINGS: &[(u16, Tiling)] = &[
    (PLAIN, Tiling { tile: [8, 32, 4], method: Method::Plain }),
    (2, tiles([128, 128, 8], [16, 8])),
    (3, x(tiles([128, 128, 8], [16, 8]), 2, false)),
    (4, x(tiles([128, 128, 8], [16, 8]), 1, true)),
    (5, tiles([128, 128, 8], [8, 16])),
    (6, x(tiles([128, 128, 8], [8, 16]), 2, false)),
    (7, tiles([128, 256, 8], [8, 16])),
    (8, x(tiles([128, 256, 8], [8, 16]), 2, false)),
    (9, tiles([256, 128, 8], [16, 8])),
    (10, x(tiles([256, 128, 8], [16, 8]), 2, false)),
    (11, x(tiles([256, 128, 16], [16, 8]), 1, true)),
    (12, tiles([128, 128, 8], [8, 8])),
    (13, tiles([128, 128, 16], [8, 8])),
    (14, x(tiles([128, 128, 16], [8, 8]), 2, false)),
    (15, tiles([128, 64, 8], [8, 8])),
    (16, x(tiles([128, 64, 8], [8, 8]), 2, false)),
    (17, tiles([128, 64, 16], [8, 8])),
    (18, tiles([64, 128, 16], [8, 8])),
    (19, tiles([64, 64, 16], [8, 4])),
    (20, tiles([64, 64, 16], [8, 8])),
    (21, tiles([32, 128, 16], [8, 4])),
    (22, tiles([32, 64, 32], [4, 4])),
    (23, tiles([32, 32, 16], [4, 4])),
    (24, tiles([16, 64, 32], [4, 4])),
    (25, tiles([16, 128, 32], [4, 4])),
    (26, tiles([16, 128, 16], [8, 4])),
    (27, dot4([128, 128, 32], [16, 8])),
    (28, dot4([128, 64, 32], [8, 8])),
    (29, dot4([128, 64, 64], [8, 8])),
    (30, dot4([32, 32, 16], [4, 4])),
    (31, matrices(16, [128, 256, 32], [2, 4], 2)),
    (32, x(matrices(16, [128, 256, 32], [2, 4], 2), 1, false)),
    (33, matrices(16, [128, 256, 32], [2, 4], 1)),
    (34, matrices(16, [256, 128, 32], [4, 2], 1)),
    (35, matrices(16, [128, 256, 32], [4, 4], 1)),
    (36, x(matrices(16, [128, 256, 16], [2, 4], 1), 2, false)),
    (37, matrices(16, [128, 128, 32], [2, 2], 2)),
    (38, x(matrices(16, [128, 128, 32], [2, 2], 2), 1, false)),
    (39, x(matrices(16, [128, 128, 32], [2, 2], 1), 2, false)),
    (40, x(matrices(16, [128, 128, 32], [2, 2], 1), 2, true)),
    (41, matrices(16, [128, 128, 64], [2, 2], 2)),
    (42, x(matrices(16, [128, 128, 64], [2, 2], 2), 1, false)),
    (43, matrices(16, [128, 128, 64], [2, 4], 1)),
    (44, matrices(16, [128, 128, 32], [2, 4], 2)),
    (45, x(matrices(16, [128, 128, 32], [2, 4], 1), 2, false)),
    (46, matrices(16, [64, 128, 64], [2, 2], 2)),
    (47, matrices(16, [64, 128, 32], [2, 2], 2)),
    (48, matrices(16, [64, 64, 64], [2, 2], 2)),
    (49, matrices(16, [64, 64, 32], [2, 2], 2)),
    (50, matrices(16, [32, 64, 128], [1, 4], 1)),
    (51, matrices(16, [32, 32, 128], [2, 2], 1)),
    (52, matrices(16, [16, 64, 64], [1, 4], 1)),
    (53, matrices(16, [16, 64, 128], [1, 4], 1)),
    (54, matrices(16, [16, 64, 256], [1, 4], 1)),
    (55, matrices(16, [16, 32, 128], [1, 2], 1)),
    (56, integer_matrices(16, [128, 128, 64], [2, 4], 1)),
    (57, x(integer_matrices(16, [128, 128, 64], [2, 4], 1), 1, false)),
    (58, integer_matrices(16, [128, 128, 32], [2, 4], 2)),
    (59, integer_matrices(16, [128, 64, 64], [2, 2], 2)),
    (60, integer_matrices(16, [64, 64, 64], [2, 2], 2)),
    (61, matrices(8, [64, 64, 16], [2, 2], 2)),
    (62, matrices(8, [32, 32, 32], [2, 2], 2)),
    (63, integer_matrices(8, [32, 32, 32], [2, 2], 2)),
    (64, rows(K16, [1, 16], 128, 4, 1)),
    (65, rows(K16, [1, 16], 128, 4, 2)),
    (66, rows(K16, [1, 16], 128, 4, 4)),
    (67, rows(K16, [1, 8], 128, 4, 2)),
    (68, rows(K16, [1, 4], 128, 4, 1)),
    (69, rows(K16, [1, 4], 128, 4, 2)),
    (70, rows(K16, [1, 4], 64, 4, 2)),
    (71, rows(K16, [1, 8], 128, 8, 1)),
    (72, rows(K16, [1, 16], 64, 8, 1)),
    (73, rows(K16, [4, 16], 128, 4, 1)),
    (74, rows(K16, [8, 16], 128, 4, 1)),
    (75, rows(K32, [1, 16], 128, 4, 2)),
    (76, rows(K32, [1, 8], 128, 4, 2)),
    (77, rows(K32, [1, 4], 128, 4, 2)),
    (78, rows(K32, [4, 16], 128, 4, 2)),
    (79, rows(K32, [8, 32], 128, 8, 1)),
    (80, rows(K32, [16, 16], 128, 4, 1)),
    (81, rows(K32, [16, 64], 128, 4, 2)),
    (82, rows(K32, [8, 64], 128, 8, 1)),
    (83, rows(N16, [1, 64], 128, 8, 2)),
    (84, rows(N16, [4, 64], 128, 8, 1)),
    (85, rows(N32, [1, 64], 128, 4, 2)),
    (86, rows(N32, [4, 64], 128, 4, 1)),
];

/// The entries as they are on one device.
pub fn entries(capabilities: &Capabilities, profile: &Profile) -> Vec<Entry<Tiling>> {
    let entry = |&(id, tiling): &(u16, Tiling)| {
        let (name, shape) =
            (tiling.name(), tiling.shape(capabilities.subgroup_sizes[1].clamp(4, 128)));
        let model = profile.coefficients(&name, &tiling, &shape);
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
        Method::Rows { k_major, wide, .. } => Selector {
            types: [Types::all(), if wide { Types::F32 } else { Types::F32.complement() }],
            layouts: [Layouts::all(), if k_major { Layouts::K_MAJOR } else { Layouts::MN_MAJOR }],
            ..any
        },
        Method::Plain => any,
    }
}

fn restrictions(tiling: &Tiling) -> Restrictions {
    let [rows, _, step] = tiling.tile.map(u64::from);
    let mut restrictions = Restrictions { max_k0: MAX_STEPS * step, ..Restrictions::default() };
    if let Method::Rows { .. } = tiling.method {
        // Each tile of rows reads all of B again. A narrow load can halve the step.
        restrictions.sizes[0] = 0..=4 * rows;
        restrictions.max_k0 /= 2;
    }
    restrictions
}
