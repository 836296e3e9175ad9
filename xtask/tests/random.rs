//! Random problems, each on a random candidate.

mod common;

use common::*;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use wgemm::DType::*;
use wgemm::{
    Argument, Axis, BinaryOp, DType, Engine, Math, Matrix, Of, PostOp, Preferences, Sums, Table,
};
use xtask::case::block_formats;
use xtask::case::{Case, Data};
use xtask::check::{Breadth, algorithms};

/// Axes in any order, each perhaps padded, and in an input perhaps with no stride at all.
fn view(random: &mut fastrand::Rng, dtype: DType, shape: &[u64], input: bool) -> Matrix {
    let (mut order, mut strides) = (Vec::from_iter((0..shape.len()).rev()), vec![0; shape.len()]);
    let shuffled = if random.u8(..4) == 0 { shape.len() } else { 2 };
    random.shuffle(&mut order[..shuffled]);
    let mut stride = 1 + u64::from(random.u8(..8) == 0);
    for axis in order {
        strides[axis] = if input && random.u8(..12) == 0 { 0 } else { stride };
        stride = [
            stride * shape[axis],
            stride * shape[axis] + 1,
            (stride * shape[axis]).next_multiple_of(32),
        ][random.usize(..3)];
    }
    Matrix::strided(dtype, shape, strides)
}

/// B becomes a block format, which brings its own layout, and has no tables along K.
fn with_blocks(mut case: Case, dtype: DType, blocks: u64) -> Case {
    let ([a, b, c], k) = (case.matrices, blocks * dtype.block_len());
    let resized = |matrix: Matrix, dtype, rows| {
        Matrix::new(dtype, [&matrix.shape()[..matrix.shape().len() - 2], &[rows, k]].concat())
    };
    let [_, m, n, _] = case.sizes();
    case.matrices = [resized(a, a.dtype(), m), resized(b, dtype, n).transposed(), c];
    case.ranges.retain(|&(axis, _)| axis != Axis::K);
    case.offsets[1] = case.offsets[1] % 2 * dtype.block_len();
    case.tables.retain(|(argument, ..)| {
        !matches!(argument, Argument::Scale(Of::A | Of::B) | Argument::ZeroPoint(Of::A | Of::B))
    });
    case
}

/// Without each optional part for which `kept` is false. A failure shrinks to the parts that it needs.
fn simplified(mut case: Case, kept: [bool; 32]) -> Case {
    let mut keeps = kept.into_iter();
    let mut keep = || keeps.next().unwrap();
    case.tables.retain(|_| keep());
    case.post_ops.retain(|_| keep());
    case.sums = case.sums.filter(|_| keep());
    case.offsets = case.offsets.map(|offset| if keep() { offset } else { 0 });
    case.beta = if keep() { case.beta } else { 0.0 };
    case.one_buffer &= keep();
    case.invariant &= keep();
    case.math = if keep() { case.math } else { Math::Strict };
    case.data = if keep() { case.data } else { Data::Ordinary };
    case.ranges.retain(|_| keep());
    case
}

fn any_case(seed: u64) -> impl Strategy<Value = Case> {
    let formats = prop::sample::select(Vec::from_iter(block_formats()));
    let blocks = prop::option::weighted(0.25, (formats, 1..4u64));
    (any::<u64>().no_shrink(), blocks, prop::array::uniform32(prop::bool::weighted(0.95))).prop_map(
        move |(drawn, blocks, kept)| {
            let case = simplified(random_case(drawn ^ seed), kept);
            blocks.map_or(case.clone(), |(dtype, blocks)| with_blocks(case, dtype, blocks))
        },
    )
}

fn random_case(seed: u64) -> Case {
    let random = &mut fastrand::Rng::with_seed(seed);
    let pick = |random: &mut fastrand::Rng, types: &[DType]| types[random.usize(..types.len())];
    let size = |random: &mut fastrand::Rng| {
        [1, random.u64(2..9), 16 * random.u64(1..5), random.u64(17..70)][random.usize(..4)]
    };
    let (m, n, k) = (size(random), size(random), size(random) * [1, 1, 16][random.usize(..3)]);
    let batch = Vec::from_iter((0..[0, 0, 1, 2, 4][random.usize(..5)]).map(|_| random.u64(1..4)));
    let shapes = [[m, k], [k, n], [m, n]].map(|last| [&batch[..], &last].concat());
    let inputs = [F32, F16, F16, BF16, S8, U8, S8, S4, U4];
    let types = [
        pick(random, &inputs),
        pick(random, &inputs),
        pick(random, &[F32, F16, BF16, S32, S8, U8]),
    ];

    // On the first `axes` axes, some extents become 1.
    let thinned = |random: &mut fastrand::Rng, shape: &[u64], axes: usize| {
        Vec::from_iter(
            shape
                .iter()
                .enumerate()
                .map(|(axis, &extent)| if axis < axes && random.u8(..3) == 0 { 1 } else { extent }),
        )
    };
    let mut case = Case::new([0, 1, 2].map(|i| {
        let shape = thinned(random, &shapes[i], if i < 2 { batch.len() } else { 0 });
        view(random, types[i], &shape, i < 2)
    }));
    for of in [Of::A, Of::B, Of::C] {
        for (argument, types) in [
            (Argument::Scale(of), &[F32, F16, BF16][..]),
            (Argument::ZeroPoint(of), &[S32, S8, U8, S4, U4]),
        ] {
            let (dtype, mut shape) =
                (pick(random, types), thinned(random, case.matrices[of as usize].shape(), 6));
            for extent in &mut shape[batch.len()..] {
                *extent /= [1, 3, 16, 32]
                    .into_iter()
                    .rfind(|&group| extent.is_multiple_of(group) && random.bool())
                    .unwrap_or(1);
            }
            match random.u8(..10) {
                0 => case.tables.push((argument, Table::Host(dtype), None)),
                1 | 2 => {
                    case.tables.push((argument, view(random, dtype, &shape, true).into(), None))
                }
                _ => {}
            }
        }
    }
    let side = |random: &mut fastrand::Rng| {
        let (dtype, shape) =
            (pick(random, &[F32, F16, BF16, S32, S8, U4]), thinned(random, &shapes[2], 6));
        view(random, dtype, &shape, true)
    };
    case.tables.extend(random.bool().then(|| (Argument::Bias, side(random).into(), None)));
    for _ in 0..random.u8(..3) {
        let binary =
            PostOp::Binary(BinaryOp::ALL[random.usize(..BinaryOp::ALL.len())], side(random));
        let sum = PostOp::Sum { scale: 0.5, zero_point: 1, dtype: None };
        case.post_ops
            .push([binary, binary, sum, PostOp::Gelu, PostOp::Clip(-1.0, 2.0)][random.usize(..5)]);
    }
    case.beta = [0.0, 0.0, 1.0, -0.5][random.usize(..4)];
    case.sums = [None, None, None, Some(Sums::RowsOfA), Some(Sums::ColumnsOfB)][random.usize(..5)];
    case.offsets = [0; 3].map(|_| [0, 0, 32, random.u64(1..9)][random.usize(..4)]);
    case.one_buffer = random.u8(..5) == 0;
    case.data = if random.u8(..3) == 0 { Data::Wild } else { Data::Ordinary };
    case.math = [Math::Strict, Math::Int8, Math::F16, Math::Split][random.usize(..4)];
    case.invariant = random.u8(..6) == 0;
    let ranged = [Axis::M, Axis::N, Axis::K].into_iter().filter(|_| random.u8(..10) == 0);
    // From half of the size, so that a range needs few kernels.
    case.ranges = Vec::from_iter(ranged.map(|axis| (axis, case.size(axis).div_ceil(2))));
    case
}

/// Each case runs on one candidate, drawn by main loop first so that all of them get their turn.
/// PROPTEST_CASES and PROPTEST_RNG_SEED widen the search.
fn random_cases(engine: &Engine, seed: u64, edit: fn(Case) -> Case) {
    let defaults = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { defaults.cases } else { 24 };
    let rng_seed =
        if defaults.rng_seed == RngSeed::Random { RngSeed::Fixed(seed) } else { defaults.rng_seed };
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 64,
        ..defaults
    });
    let property = |(case, family, index): (Case, prop::sample::Index, prop::sample::Index)| {
        let outline = engine.planner().outline(&case.desc(), &Preferences::default());
        prop_assume!(!matches!(outline, Err(wgemm::Error::Limit { .. })));
        let names = |breadth| {
            let algorithms = algorithms(engine, &case, Preferences::default(), &breadth).unwrap();
            Vec::from_iter(algorithms.iter().map(|algorithm| engine.planner().name(algorithm.id())))
        };
        let prefix = family.get(&names(Breadth::Families))[..4].to_owned();
        let related = Vec::from_iter(
            names(Breadth::All).into_iter().filter(|name| name.starts_with(&prefix)),
        );
        assert_eq!(
            check_case(engine, &case, Breadth::Named(vec![index.get(&related).clone()])).len(),
            1
        );
        Ok(())
    };
    runner
        .run(
            &(
                any_case(seed).prop_map(edit),
                any::<prop::sample::Index>(),
                any::<prop::sample::Index>(),
            ),
            property,
        )
        .unwrap();
}

#[test]
fn random_cases_on_a_recommended_device() {
    random_cases(&engine(), 1, |case| case);
}

#[test]
fn random_cases_on_default_limits() {
    random_cases(&bare_engine(), 2, |case| case);
}

#[test]
fn random_cases_in_small_windows() {
    random_cases(&cramped_engine(4096), 3, |case| case);
}

#[test]
fn random_cases_in_one_buffer_on_the_web() {
    random_cases(&web_engine(32 << 10), 4, |case| Case { one_buffer: true, ..case });
}
