//! How well an entry suits a problem, beyond what the catalog's selectors and measurements say.

use wgemm_catalog::{self as catalog, Coefficients, Entry, Layouts, Types};

use crate::describe::Of;
use crate::format::DType;
use crate::kernels::{Method, Tiling};
use crate::problem::Problem;

/// Why a kernel cannot run `problem`, whose K is `k`.
pub fn refusal(
    tiling: &Tiling,
    problem: &Problem,
    k: u64,
    split_math: bool,
) -> Option<&'static str> {
    const STRADDLING: &str = "its step along K would straddle two groups";
    const SPILLING: &str = "what it holds would not fit in registers";
    let types = [Of::A, Of::B].map(|of| problem.matrix(of).dtype);
    let step = u64::from(tiling.tile[2]);
    let straddles = |zero_points, step| {
        problem.k_group(zero_points).is_some_and(|group| !group.is_multiple_of(step))
    };
    match tiling.method {
        Method::Plain if !split_math => None,
        _ if k == 0 => Some("K is zero"),
        Method::Matrices { .. } if straddles(false, step) => Some(STRADDLING),
        Method::Matrices { integer: true, .. } if problem.exact_run_in_f32() < step => {
            Some("the zero points are too wide to be exact in f16")
        }
        Method::Matrices { passes: 2, .. } if types.contains(&DType::F32) => Some(SPILLING),
        Method::Matrices { passes: 2, .. } if problem.k_group(false).is_some() => Some(SPILLING),
        Method::Matrices { .. } => None,
        _ if split_math => Some("split math is for matrix units"),
        Method::Registers { .. } if straddles(true, step) => Some(STRADDLING),
        Method::Rows { .. } if straddles(false, 4) => Some(STRADDLING),
        Method::Rows { cols: 8, .. } if tiling.tile[0] == 1 && types[1] == DType::Q6K => {
            Some(SPILLING)
        }
        _ => None,
    }
}

/// Entries are calibrated on aligned operands that need no decoding. This adds what the rest cost,
/// by factors that were read off an H200. `gathers` says whether A and B load an element at a time.
pub fn adjusted(
    entry: &Entry<Tiling>,
    problem: &Problem,
    summary: &catalog::Problem,
    gathers: [bool; 2],
) -> Coefficients {
    let (method, mut model) = (entry.payload.method, entry.model);
    let tile = entry.shape.tile.map(|extent| extent as f32);
    let mut slowdown = 1.0;
    for (i, operand) in summary.operands.iter().enumerate() {
        let (gathers, across) = (gathers[i], operand.layout != Layouts::K_MAJOR);
        // The smaller the tile's other side, the more of a step goes into loading this operand.
        let share = 64.0 / tile[1 - i];
        slowdown += match method {
            Method::Registers { dot4: true, .. } if gathers || across => 1.5 * share,
            Method::Registers { .. } if gathers => 0.15 * share + 0.03,
            // Calibration mixes the two layouts of B.
            Method::Registers { dot4: false, .. } if i == 1 => {
                if across {
                    -0.05
                } else {
                    0.05
                }
            }
            Method::Matrices { .. } if gathers => 2.0 * share,
            Method::Matrices { .. } if operand.ty == Types::BLOCKS => 0.25 * share,
            Method::Matrices { .. } if operand.ty == Types::F32 => 0.4 * share,
            Method::Rows { .. } if i == 1 && gathers => 1.5,
            Method::Rows { .. } if i == 0 && (gathers || across) => 0.1 * tile[0],
            // Minimums need sums of A, which an invocation's columns share.
            Method::Rows { cols, .. } if i == 1 && problem.matrix(Of::B).dtype.has_minimums() => {
                1.0 / cols as f32
            }
            // Its time swings with layouts that calibration mixes, so it counts at its worst.
            Method::Plain => 0.5,
            _ => 0.0,
        };
    }
    model.step_us *= slowdown;
    model.step_latency_us *= slowdown.sqrt();

    if let (Method::Matrices { integer: true, .. }, Some(group)) = (method, problem.k_group(false))
    {
        model.step_us *= 1.0 + 64.0 / group as f32;
    }
    model
}
