//! The catalog's entries. An id is for ever: saved choices refer to it.

use super::MainLoop;
use super::fragments::Fragments;
use super::gemv::Gemv;
use super::grid::Grid;
use super::mma::Mma;
use super::naive::Naive;
use super::packed::MADE_FOR;
use super::packed_rows::PackedRows;
use super::packed_tiles::PackedTiles;
use super::shallow::Shallow;
use super::simt::Simt;
use super::sliced::Sliced;
use super::staged_gemv::StagedGemv;
use super::tiny::Tiny;
use crate::format::DType::{self, F16, F32, Q4_0, Q4K, Q8_0, S8};

/// The id of the entry that accepts every problem.
pub const NAIVE: u16 = 1;

#[rustfmt::skip]
pub const ENTRIES: &[(u16, &dyn MainLoop)] = &[
    (NAIVE, &Naive),

    // Tile, register tile, buffers, prefetch depth.
    (10, &simt([128, 128, 8],  [16, 8], 2, 1)),
    (11, &simt([128, 64, 16],  [8, 8],  1, 1)),
    (12, &simt([64, 128, 16],  [8, 8],  1, 1)),
    (13, &simt([64, 64, 16],   [8, 4],  1, 1)),
    (14, &simt([32, 128, 16],  [8, 4],  1, 1)),
    (15, &simt([32, 64, 16],   [4, 4],  1, 2)),
    (16, &simt([32, 32, 16],   [4, 4],  1, 1)),

    (30, &dot4([128, 64, 32], [8, 8], 2)),
    (31, &dot4([32, 32, 16],  [4, 4], 1)),

    // Tile, subgroups, prefetch depth, passes.
    (40, &mma(MMA_16X16, [128, 128, 32], [2, 2], 1, 1)),
    (41, &mma(MMA_16X16, [128, 128, 64], [2, 4], 1, 1)),
    (42, &mma(MMA_16X16, [128, 64, 32],  [2, 2], 1, 1)),
    (43, &mma(MMA_16X16, [64, 128, 64],  [2, 4], 3, 1)),
    (44, &mma(MMA_16X16, [64, 64, 128],  [2, 4], 2, 1)),
    (45, &mma(MMA_16X16, [64, 64, 64],   [2, 2], 2, 1)),
    (46, &mma(MMA_16X16, [64, 64, 32],   [2, 2], 1, 1)),
    (47, &mma(MMA_16X16, [32, 64, 64],   [1, 4], 4, 1)),
    (48, &mma(MMA_16X16, [32, 32, 256],  [2, 2], 2, 1)),
    (49, &mma(MMA_16X16, [32, 32, 64],   [2, 2], 2, 1)),
    (50, &mma(MMA_16X16, [16, 64, 64],   [1, 4], 4, 1)),
    (51, &mma(MMA_16X16, [128, 256, 64], [2, 4], 1, 2)),
    (52, &mma(MMA_16X16, [256, 128, 64], [4, 2], 1, 2)),
    (53, &mma(MMA_16X16, [192, 128, 64], [4, 2], 1, 2)),
    (54, &mma(MMA_16X16, [64, 128, 128], [2, 4], 2, 2)),
    (55, &Mma { prefetch_depths: [1, 2], ..mma(MMA_16X16, [48, 128, 64], [1, 4], 1, 2) }),
    (56, &mma(MMA_16X16, [96, 128, 64],  [1, 4], 1, 2)),
    (57, &mma(MMA_16X16, [16, 128, 64],  [1, 4], 2, 1)),

    (60, &mma(MMA_16X16_INTEGER, [128, 128, 64], [2, 4], 1, 1)),
    (61, &mma(MMA_16X16_INTEGER, [64, 64, 64],   [2, 2], 1, 1)),
    (62, &mma(MMA_16X16_INTEGER, [16, 64, 64],   [1, 4], 2, 1)),
    (63, &mma(MMA_16X16_INTEGER, [128, 128, 128], [2, 4], 1, 2)),
    (64, &mma(MMA_16X16_INTEGER, [64, 128, 128],  [2, 4], 1, 2)),

    (70, &mma(MMA_8X8, [64, 64, 16], [2, 2], 1, 1)),
    (71, &mma(MMA_8X8, [32, 32, 32], [2, 2], 1, 1)),
    (72, &mma(MMA_8X8_INTEGER, [32, 32, 32], [2, 2], 1, 1)),
    (73, &mma(MMA_8X8, [32, 64, 32], [2, 2], 1, 2)),

    // Rows and columns, threads, a thread's columns, register tiles in flight.
    (101, &gemv(K_MAJOR_F16, [1, 4],   256, 4, 2)),
    (102, &gemv(K_MAJOR_F16, [4, 16],  128, 4, 1)),
    (103, &gemv(K_MAJOR_F16, [8, 16],  64,  8, 1)),
    (104, &gemv(K_MAJOR_F16, [1, 8],   64,  8, 1)),
    (105, &gemv(K_MAJOR_F16, [1, 32],  128, 4, 1)),

    (110, &gemv(K_MAJOR_F32, [1, 16],  128, 4, 2)),
    (111, &gemv(K_MAJOR_F32, [1, 4],   256, 4, 2)),
    (112, &gemv(K_MAJOR_F32, [4, 16],  128, 4, 2)),
    (113, &gemv(K_MAJOR_F32, [8, 16],  64,  8, 1)),
    (114, &gemv(K_MAJOR_F32, [16, 32], 64,  8, 1)),

    (120, &gemv(N_MAJOR_F16, [1, 16],  256, 8, 2)),
    (121, &gemv(N_MAJOR_F16, [1, 32],  256, 8, 2)),
    (122, &gemv(N_MAJOR_F16, [1, 128], 256, 8, 2)),
    (123, &gemv(N_MAJOR_F16, [4, 64],  128, 8, 2)),

    (130, &gemv(N_MAJOR_F32, [1, 8],   256, 4, 2)),
    (131, &gemv(N_MAJOR_F32, [1, 16],  256, 4, 2)),
    (132, &gemv(N_MAJOR_F32, [1, 64],  256, 4, 2)),
    (133, &gemv(N_MAJOR_F32, [4, 32],  128, 4, 2)),

    (140, &gemv(K_MAJOR_4_BIT, [1, 16],  128, 4, 1)),
    (141, &gemv(K_MAJOR_4_BIT, [1, 8],   64,  8, 1)),
    (142, &gemv(K_MAJOR_4_BIT, [1, 4],   64,  4, 1)),
    (143, &gemv(K_MAJOR_4_BIT, [1, 4],   256, 4, 1)),
    (144, &gemv(K_MAJOR_4_BIT, [4, 16],  128, 4, 1)),
    (145, &gemv(K_MAJOR_4_BIT, [8, 16],  64,  8, 1)),
    (146, &gemv(K_MAJOR_4_BIT, [2, 16],  128, 4, 1)),

    // Rows and columns, subgroups, a subgroup's depth, its buffers.
    (150, &sliced(MMA_16X16, F16, [16, 64], 4, 64, 2)),
    (151, &sliced(MMA_16X16, F16, [16, 32], 8, 64, 2)),
    (152, &sliced(MMA_16X16, F16, [32, 64], 4, 64, 2)),
    (153, &sliced(MMA_16X16, F16, [32, 32], 8, 64, 2)),

    (160, &sliced(MMA_16X16, Q4K,  [16, 112], 8, 64,  2)),
    (161, &sliced(MMA_16X16, Q4K,  [16, 64],  4, 128, 1)),
    (162, &sliced(MMA_16X16, Q4K,  [16, 32],  8, 64,  2)),
    (163, &sliced(MMA_16X16, Q8_0, [16, 112], 8, 128, 1)),
    (164, &sliced(MMA_16X16, Q4K,  [32, 112], 8, 64,  2)),
    (165, &sliced(MMA_16X16, Q8_0, [32, 64],  4, 128, 1)),

    (170, &sliced(MMA_16X16_INTEGER, S8, [16, 64], 4, 64, 2)),
    (171, &sliced(MMA_16X16_INTEGER, S8, [32, 64], 4, 64, 2)),

    (180, &sliced(MMA_8X8, F16, [8, 32],  4, 64, 2)),
    (181, &sliced(MMA_8X8, Q4K, [16, 24], 4, 64, 2)),
    (182, &sliced(MMA_8X8_INTEGER, S8, [8, 32], 4, 64, 2)),

    (190, &Shallow { fragments: MMA_16X16, tile: [128, 128, 64] }),
    (191, &Shallow { fragments: MMA_16X16, tile: [128, 128, 128] }),
    (192, &Shallow { fragments: MMA_16X16, tile: [256, 32, 32] }),
    (193, &Shallow { fragments: MMA_16X16, tile: [256, 128, 64] }),
    (195, &Shallow { fragments: MMA_8X8, tile: [32, 64, 64] }),

    (200, &Tiny),

    // Tile, threads, a thread's columns.
    (210, &staged(F32, [16, 64, 128], 128, 4)),
    (211, &staged(F16, [16, 64, 128], 128, 4)),
    (212, &staged(Q4K, [16, 64, 128], 128, 4)),
    (213, &staged(Q4K, [8, 64, 256],  128, 4)),

    (220, &PackedTiles { tile: [128, 64, 64], register_tile: [8, 8] }),
    (221, &PackedTiles { tile: [64, 64, 64],  register_tile: [8, 4] }),
    (222, &PackedTiles { tile: [16, 64, 128], register_tile: [4, 4] }),

    // Rows and columns, threads, a thread's columns.
    (230, &packed_rows([1, 8],  64,  8)),
    (231, &packed_rows([2, 16], 128, 4)),
    (232, &packed_rows([4, 16], 128, 4)),
    (233, &packed_rows([8, 16], 128, 4)),
];

pub fn by_id(id: u16) -> &'static dyn MainLoop {
    let found = ENTRIES.iter().find(|(known, _)| *known == id);
    found.expect("a kernel is configured from an entry").1
}

const fn simt(tile: [u32; 3], register_tile: [u32; 2], buffers: u32, prefetch_depth: u32) -> Simt {
    Simt { tile, register_tile, dot4: false, buffers, prefetch_depth }
}

const fn dot4(tile: [u32; 3], register_tile: [u32; 2], buffers: u32) -> Simt {
    Simt { tile, register_tile, dot4: true, buffers, prefetch_depth: 1 }
}

const MMA_16X16: Fragments = Fragments { side: 16, integer: false };
const MMA_16X16_INTEGER: Fragments = Fragments { side: 16, integer: true };
const MMA_8X8: Fragments = Fragments { side: 8, integer: false };
const MMA_8X8_INTEGER: Fragments = Fragments { side: 8, integer: true };

const fn mma(
    fragments: Fragments,
    tile: [u32; 3],
    subgroups: [u32; 2],
    prefetch_depth: u32,
    passes: u32,
) -> Mma {
    Mma { tile, fragments, subgroups, prefetch_depths: [prefetch_depth; 2], passes }
}

const fn sliced(
    fragments: Fragments,
    made_for: DType,
    [rows, columns]: [u32; 2],
    subgroups: u32,
    depth: u32,
    buffers: u32,
) -> Sliced {
    Sliced { fragments, made_for, rows, columns, subgroups, depth, buffers }
}

/// Whether B is K-major, and the type that the entry is made for.
type Weights = (bool, DType);
const K_MAJOR_F32: Weights = (true, F32);
const K_MAJOR_F16: Weights = (true, F16);
const K_MAJOR_4_BIT: Weights = (true, Q4_0);
const N_MAJOR_F32: Weights = (false, F32);
const N_MAJOR_F16: Weights = (false, F16);

const fn gemv(
    (k_major, made_for): Weights,
    [rows, columns]: [u32; 2],
    threads: u32,
    thread_columns: u32,
    in_flight: u32,
) -> Gemv {
    Gemv { grid: Grid { k_major, made_for, rows, columns, threads, thread_columns }, in_flight }
}

const fn staged(
    made_for: DType,
    [rows, columns, depth]: [u32; 3],
    threads: u32,
    thread_columns: u32,
) -> StagedGemv {
    StagedGemv {
        grid: Grid { k_major: true, made_for, rows, columns, threads, thread_columns },
        depth,
    }
}

const fn packed_rows([rows, columns]: [u32; 2], threads: u32, thread_columns: u32) -> PackedRows {
    let grid = Grid { k_major: true, made_for: MADE_FOR, rows, columns, threads, thread_columns };
    PackedRows { grid }
}
