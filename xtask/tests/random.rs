//! Random problems, each on a random candidate.

mod common;

use common::*;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use wgemm::DType::*;
use wgemm::{
    Activation, Argument, Axis, BinaryOp, DType, Engine, Gate, GateLayout, Math, Matrix, Of,
    PostOp, Preferences, Sums, Table,
};
use xtask::case::{Case, Data, block_formats, shape};
use xtask::chain::Link;
use xtask::check::{Breadth, algorithms};
use xtask::grouping::Grouping;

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
fn with_blocks(mut case: Case, dtype: DType, blocks: u64, along_n: bool) -> Case {
    let ([a, b, c], length) = (case.matrices, blocks * dtype.block_len());
    let resized = |matrix: Matrix, dtype, last: [u64; 2]| {
        Matrix::new(dtype, [&matrix.shape()[..matrix.shape().len() - 2], &last].concat())
    };
    let ([_, m, _, k], rows_of_a, n) = (case.sizes(), shape(&a)[4], shape(&b)[5]);
    if along_n {
        case.gating = None;
        case.matrices = [a, resized(b, dtype, [k, length]), resized(c, c.dtype(), [m, length])];
        (case.tables, case.post_ops, case.computes_scales) = (Vec::new(), Vec::new(), false);
    } else {
        let weights = resized(b, dtype, [n, length]).transposed();
        case.matrices = [resized(a, a.dtype(), [rows_of_a, length]), weights, c];
        let is_of_c = |argument| matches!(argument, Argument::Bias | Argument::Scale(Of::C));
        case.tables.retain(|&(argument, ..)| is_of_c(argument));
    }
    case.ranges.retain(|&(axis, _)| axis != if along_n { Axis::N } else { Axis::K });
    case.offsets[1] = case.offsets[1] % 2 * dtype.block_len();
    case
}

/// C becomes a narrow type whose scales are computed.
fn compute_scales(random: &mut fastrand::Rng, case: &mut Case) {
    let (c, group) = (case.matrices[2], 4 << random.u8(..4));
    let dtype = [F8E4M3, F8E5M2, F4E2M1, S8][random.usize(..4)];
    let mut shape = c.shape().to_vec();
    shape[c.shape().len() - 1] = case.size(Axis::N).div_ceil(group);
    let scale_type = [E8M0, F8E4M3, F32][random.usize(..3)];
    let table = Table::Groups(view(random, scale_type, &shape, false), [1, group]);
    case.tables
        .retain(|(it, ..)| !matches!(it, Argument::Scale(Of::C) | Argument::ZeroPoint(Of::C)));
    case.tables.push((Argument::Scale(Of::C), table, None));
    case.matrices[2] = Matrix::strided(dtype, c.shape(), c.strides());
    case.computes_scales = true;
}

/// Without each optional part for which `kept` is false. A failure shrinks to the parts that it needs.
fn simplified(mut case: Case, kept: [bool; 32]) -> Case {
    let mut keeps = kept.into_iter();
    let mut keep = || keeps.next().unwrap();
    case.tables.retain(|_| keep());
    case.computes_scales &= case.tables.iter().any(|table| table.0 == Argument::Scale(Of::C));
    case.permutes &= keep();
    case.post_ops.retain(|_| keep());
    case.sums = case.sums.filter(|_| keep());
    case.offsets = case.offsets.map(|offset| if keep() { offset } else { 0 });
    case.beta = if keep() { case.beta } else { 0.0 };
    case.one_buffer &= keep();
    case.invariant &= keep();
    case.math = if keep() { case.math } else { Math::Strict };
    case.data = if keep() { case.data } else { Data::Ordinary };
    case.ranges.retain(|_| keep());
    case.following = case.following.map(|multiple| multiple.filter(|_| keep()));
    case
}

fn any_case(seed: u64, has_stack: bool) -> impl Strategy<Value = Case> {
    let formats = prop::sample::select(Vec::from_iter(block_formats()));
    let blocks = prop::option::weighted(0.25, (formats, 1..4u64, prop::bool::weighted(0.25)));
    (any::<u64>().no_shrink(), blocks, prop::array::uniform32(prop::bool::weighted(0.95))).prop_map(
        move |(drawn, blocks, kept)| {
            let case = simplified(random_case(drawn ^ seed, has_stack), kept);
            blocks.map_or(case.clone(), |(dtype, blocks, along_n)| {
                with_blocks(case, dtype, blocks, along_n)
            })
        },
    )
}

/// Routes or groups, with the shapes of A, B, C and the results.
fn stacked(random: &mut fastrand::Rng, [m, n, k]: [u64; 3]) -> (Option<Grouping>, [Vec<u64>; 4]) {
    let (stack, used) =
        ([1, random.u64(2..6), random.u64(6..40)][random.usize(..3)], random.u64(1..5));
    let rows_of_a = if random.bool() { m } else { m * used };
    let grouped = |axis| Grouping::Grouped { axis, sizes: None };
    let (grouping, [a, c, results]) = match random.u8(..6) {
        0 | 1 => (Grouping::Routed { used, weights: None }, [rows_of_a, m * used, m * used]),
        2 => (
            Grouping::Routed { used, weights: Some([F32, F16][random.usize(..2)]) },
            [rows_of_a, m, m * used],
        ),
        3 | 4 => (grouped(Axis::M), [m; 3]),
        _ => (grouped(Axis::K), [m; 3]),
    };
    let [of_b, of_c] = if grouping == grouped(Axis::K) { [1, stack] } else { [stack, 1] };
    (Some(grouping), [[1, a, k], [of_b, k, n], [of_c, c, n], [stack, results, n]].map(Vec::from))
}

fn random_case(seed: u64, has_stack: bool) -> Case {
    let random = &mut fastrand::Rng::with_seed(seed);
    let pick = |random: &mut fastrand::Rng, types: &[DType]| types[random.usize(..types.len())];
    let size = |random: &mut fastrand::Rng| {
        [1, random.u64(2..9), 16 * random.u64(1..5), random.u64(17..70)][random.usize(..4)]
    };
    let (m, n, k) = (size(random), size(random), size(random) * [1, 1, 16][random.usize(..3)]);
    let batch = Vec::from_iter((0..[0, 0, 1, 2, 4][random.usize(..5)]).map(|_| random.u64(1..4)));
    let (grouping, mut shapes) = match has_stack {
        true => stacked(random, [m, n, k]),
        false => (None, [[m, k], [k, n], [m, n], [m, n]].map(|last| [&batch[..], &last].concat())),
    };
    let batch_axes = shapes[0].len() - 2;
    let gating = (random.u8(..4) == 0).then(|| {
        let layouts = [GateLayout::TwoMatrices, GateLayout::Halves, GateLayout::Interleaved];
        ([Gate::SWIGLU, Gate::GPT_OSS][random.usize(..2)], layouts[random.usize(..3)])
    });
    let mut biased = shapes[3].clone();
    if gating.is_some_and(|(_, layout)| layout != GateLayout::TwoMatrices) {
        (shapes[1][batch_axes + 1], biased[batch_axes + 1]) = (2 * n, 2 * n);
    }
    let inputs = [F32, F16, F16, BF16, S8, U8, S8, S4, U4, F16, S2, U2, F8E4M3, F8E5M2, F4E2M1];
    let types = [
        pick(random, &inputs),
        pick(random, &inputs),
        pick(random, &[F32, F16, BF16, S32, S8, U8, F32, F8E4M3, F8E5M2, F4E2M1]),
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
        let shape = thinned(random, &shapes[i], if i < 2 && !has_stack { batch_axes } else { 0 });
        view(random, types[i], &shape, i < 2)
    }));
    (case.grouping, case.gating) = (grouping, gating);
    for of in [Of::A, Of::B, Of::C] {
        let kinds = [
            (Argument::Scale(of), &[F32, F16, BF16, F16, E8M0, F8E4M3][..]),
            (Argument::ZeroPoint(of), &[S32, S8, U8, S4, U4, U2, F16, F32]),
            (Argument::Offset(of), &[F32, F16, BF16]),
        ];
        for (argument, types) in kinds.into_iter().take(if of == Of::C { 2 } else { 3 }) {
            let owner = case.matrices[of as usize];
            let (dtype, mut shape) = (pick(random, types), thinned(random, owner.shape(), 6));
            let (may_end_short, mut groups) = (random.u8(..3) == 0, [1; 2]);
            for (axis, group) in (batch_axes..).zip(&mut groups) {
                let in_halves = of == Of::B
                    && axis > batch_axes
                    && matches!(gating, Some((_, GateLayout::Halves)));
                let suits = |group: &u64| match in_halves {
                    true => n.is_multiple_of(*group),
                    false => may_end_short || shape[axis].is_multiple_of(*group),
                };
                let drawn = [1, 3, 16, 32].into_iter().filter(suits).rfind(|_| random.bool());
                *group = if shape[axis] == 1 { owner.shape()[axis] } else { drawn.unwrap_or(1) };
                shape[axis] = shape[axis].div_ceil(*group);
            }
            let matrix = view(random, dtype, &shape, true);
            let table = match (random.u8(..10), argument) {
                (0, Argument::Scale(_)) => Table::Host(dtype),
                (0, _) if !dtype.is_float() => Table::Host(dtype),
                (1, _) | (2, Argument::Scale(_) | Argument::ZeroPoint(_)) => match may_end_short {
                    true => Table::Groups(matrix, groups),
                    false => matrix.into(),
                },
                _ => continue,
            };
            case.tables.push((argument, table, None));
        }
    }
    if random.u8(..8) == 0 {
        compute_scales(random, &mut case);
    }
    let operand = |random: &mut fastrand::Rng, shape: &[u64]| {
        let dtype = pick(random, &[F32, F16, BF16, S32, S8, U4, F8E4M3, F4E2M1]);
        let shape = thinned(random, shape, 6);
        view(random, dtype, &shape, true)
    };
    let side = |random: &mut fastrand::Rng| operand(random, &shapes[3]);
    case.tables
        .extend(random.bool().then(|| (Argument::Bias, operand(random, &biased).into(), None)));
    for _ in 0..random.u8(..3) {
        let binary =
            PostOp::Binary(BinaryOp::ALL[random.usize(..BinaryOp::ALL.len())], side(random));
        let sum = PostOp::Sum { scale: 0.5, zero_point: 1, dtype: None };
        let select = PostOp::Select { condition: side(random), otherwise: side(random) };
        let sum = if case.sums_rows() { PostOp::Relu } else { sum };
        let (dtype, stored) =
            (pick(random, &[F32, F16, BF16, S8]), &shapes[3][usize::from(case.picks_matrices())..]);
        let store = PostOp::Store(view(random, dtype, stored, false));
        let gradient = PostOp::Gradient(Activation::Swish(1.0), side(random));
        let options =
            [binary, binary, sum, select, PostOp::Gelu, PostOp::Clip(-1.0, 2.0), store, gradient];
        case.post_ops.push(match options.get(random.usize(..=options.len())) {
            Some(&op) => Link::BuiltIn(op),
            None => Link::Function(2, vec![side(random), side(random)]),
        });
    }
    case.beta = [0.0, 0.0, 1.0, -0.5][random.usize(..4)];
    case.sums = [None, None, None, Some(Sums::RowsOfA), Some(Sums::ColumnsOfB)][random.usize(..5)];
    case.offsets = [0; 3].map(|_| [0, 0, 32, random.u64(1..9)][random.usize(..4)]);
    case.one_buffer = random.u8(..5) == 0;
    case.data = if random.u8(..3) == 0 { Data::Wild } else { Data::Ordinary };
    case.math = [Math::Strict, Math::Int8, Math::F16, Math::Split][random.usize(..4)];
    case.invariant = random.u8(..6) == 0;
    let axes = [Axis::Batch, Axis::M, Axis::N, Axis::K]
        .into_iter()
        .skip(usize::from(has_stack || batch_axes == 0));
    for axis in Vec::from_iter(axes.filter(|_| random.u8(..7) == 0)) {
        let is_in_buffer = random.bool();
        case.sizes_in_buffers.extend(is_in_buffer.then_some(axis));
        // From half of the size, so that a range needs few kernels.
        case.ranges.push((axis, if is_in_buffer { 0 } else { case.size(axis).div_ceil(2) }));
    }
    for of in [0, 2].into_iter().filter(|_| !case.ranges.is_empty()) {
        case.following[of] = [None, None, Some(1), Some(8)][random.usize(..4)];
    }
    case.permutes = random.u8(..8) == 0 && case.ranges.iter().all(|&(axis, _)| axis != Axis::K);
    case.permutes &= !case.cuts_k();
    case.sums = case.sums.filter(|_| !has_stack && gating.is_none());
    case
}

/// Each case runs on one candidate, drawn by main loop first so that all of them get their turn.
/// PROPTEST_CASES and PROPTEST_RNG_SEED widen the search.
fn random_cases(engine: &Engine, seed: u64, cases: u32, strategy: impl Strategy<Value = Case>) {
    let defaults = ProptestConfig::default();
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { defaults.cases } else { cases };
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
        .run(&(strategy, any::<prop::sample::Index>(), any::<prop::sample::Index>()), property)
        .unwrap();
}

#[test]
fn random_cases_on_a_recommended_device() {
    random_cases(&engine(), 1, 14, any_case(1, false));
}

#[test]
fn random_cases_on_default_limits() {
    random_cases(&bare_engine(), 2, 14, any_case(2, false));
}

#[test]
fn random_cases_in_small_windows() {
    random_cases(&cramped_engine(4096), 3, 14, any_case(3, false));
}

#[test]
fn random_cases_in_one_buffer_on_the_web() {
    let in_one_buffer = any_case(4, false).prop_map(|case| Case { one_buffer: true, ..case });
    random_cases(&web_engine(32 << 10), 4, 14, in_one_buffer);
}

#[test]
fn random_stacks_on_a_recommended_device() {
    random_cases(&engine(), 5, 8, any_case(5, true));
}

#[test]
fn random_stacks_in_small_windows_on_the_web() {
    random_cases(&web_engine(16 << 10), 6, 8, any_case(6, true));
}
