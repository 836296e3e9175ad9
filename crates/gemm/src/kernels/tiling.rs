//! The payload of a catalog entry: which main loop, at which sizes.

use serde::{Deserialize, Serialize};
use wgemm_catalog::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tiling {
    /// A workgroup's rows and columns, and its step along K.
    pub tile: [u32; 3],
    pub method: Method,
}

/// The tiled methods keep `ahead` slabs on their way from memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Method {
    /// Each invocation keeps `sums` rows and columns. With `dot4` it multiplies packed bytes.
    /// Workgroup memory holds `buffers` slabs.
    Registers { sums: [u32; 2], dot4: bool, buffers: u32, ahead: u32 },
    /// A grid of `subgroups` multiplies fragments of `side`, and hands `span` of them over at a
    /// time. With `integer` it folds its sums into i32 while they are still exact. A slab goes
    /// through workgroup memory in one or two `passes`, each of an even number of fragments.
    Matrices { side: u32, subgroups: [u32; 2], span: u32, integer: bool, ahead: u32, passes: u32 },
    /// Each of `threads` invocations takes `cols` columns of all rows, with `unroll` loads of each
    /// in flight. `k_major` is the layout of B, and `bits` is the size of element that it is made
    /// for. The entries with the fewest take all narrower types.
    Rows { threads: u32, cols: u32, unroll: u32, k_major: bool, bits: u32 },
    /// One quad for each invocation.
    Plain,
}

impl Tiling {
    /// Profiles are keyed by this, so a kernel that changes much should get another.
    pub fn name(&self) -> String {
        let family = match self.method {
            Method::Registers { dot4, .. } => if dot4 { "dot4" } else { "tiles" }.into(),
            Method::Matrices { side, integer, .. } => {
                format!("matrix{side}{}", if integer { "i" } else { "" })
            }
            Method::Rows { k_major, bits, .. } => {
                format!("rows{bits}{}", if k_major { 'k' } else { 'n' })
            }
            Method::Plain => return "plain".into(),
        };
        let [m, n, k] = self.tile;
        format!("{family}-{m}x{n}x{k}")
    }

    /// Its shape where subgroups have at most `subgroup_size` invocations. Workgroup memory is the
    /// most over all layouts, and mirrors the arrays in `loops/`.
    pub fn shape(&self, subgroup_size: u32) -> Shape {
        let [m, n, k] = self.tile;
        let (threads, workgroup_bytes) = match self.method {
            Method::Registers { sums, dot4, buffers, .. } => {
                let depth = if dot4 { k / 4 } else { k };
                (m / sums[0] * (n / sums[1]), buffers * depth * (m + 4 + n + 4) * 4)
            }
            Method::Matrices { subgroups: [down, across], .. } => {
                let layouts = [[false, false], [false, true], [true, false], [true, true]];
                (
                    down * across * subgroup_size,
                    layouts
                        .map(|k_major| self.matrix_memory(k_major).1)
                        .into_iter()
                        .fold(0, u32::max),
                )
            }
            Method::Rows { threads, cols, .. } => {
                let lanes_n = n / cols;
                (threads, 16 * (threads / lanes_n) * (self.meeting_quads() * lanes_n + 1))
            }
            Method::Plain => (m * n / 4, 0),
        };
        Shape { tile: self.tile, threads, workgroup_bytes }
    }

    /// Cooperative matrices, with these layouts of A and B: the floats that pad each row of the
    /// block through which sums leave, and all the workgroup memory. Padding spreads rows over the
    /// banks, but is not worth a workgroup fewer on a unit that has 48 KiB.
    pub fn matrix_memory(&self, k_major: [bool; 2]) -> (u32, u32) {
        let Method::Matrices { side, subgroups: [down, across], span, passes, .. } = self.method
        else {
            return (0, 0);
        };
        let k = self.tile[2] / passes;
        let slab =
            |i: usize| 2 * (self.tile[i] * k + 8 * if k_major[i] { self.tile[i] } else { k });
        let bytes =
            |padding: u32| slab(0) + slab(1) + 4 * side * down * (side * across * span + padding);
        let padding = if (48 << 10) / bytes(8) == (48 << 10) / bytes(0) { 8 } else { 0 };
        (padding, bytes(padding))
    }

    /// Few rows: how many of an invocation's quads go through workgroup memory at a time.
    pub fn meeting_quads(&self) -> u32 {
        match self.method {
            Method::Rows { threads, cols, .. } => {
                let lanes_k = threads / (self.tile[1] / cols);
                (self.tile[0] * cols / 4).min(256 / threads).min(lanes_k)
            }
            _ => 0,
        }
    }
}
