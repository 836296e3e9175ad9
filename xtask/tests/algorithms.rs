//! Every candidate, on fixed problems and on random ones.

mod common;

use std::collections::BTreeSet;

use common::*;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use wgemm::DType::*;
use wgemm::{Argument, BinaryOp, DType, Engine, Matrix, Of, PostOp, Preferences, Sums, Table};
use xtask::case::Case;
use xtask::check::{Breadth, algorithms};
use xtask::oracle::Oracle;
use xtask::placed::Placed;

#[test]
fn every_entry_that_the_device_can_run() {
    let lines = "
        --stag=ab --wtag=ab 132x40:40x136 3x1100:1100x40
        --stag=ba --wtag=ba 3x1100:1100x40
        --reset --dt=f16 --wtag=ab,ba 3x1104:1104x40
        --reset --dt=f16:u4:f16 --wtag=ba 3x1120:1120x40
        --reset --dt=u8:s8:s32 --wtag=ba 68x112:112x68";
    let (engine, mut ran) = (engine(), BTreeSet::new());
    for case in cases(lines) {
        let (names, planner) = (
            algorithms(&engine, &case, Preferences::default(), &Breadth::All).unwrap(),
            engine.planner(),
        );
        let new = names
            .iter()
            .map(|algorithm| planner.name(algorithm.id()))
            .filter(|name| !name.contains('+') && ran.insert(name.clone()));
        check_case(&engine, &case, Breadth::Named(new.collect()));
    }
    let side = |name: &str| {
        name.strip_prefix("matrix").map(|rest| if rest.starts_with('8') { 8 } else { 16 })
    };
    for name in engine.planner().entry_names().filter(|name| side(name).is_none()) {
        assert!(ran.contains(name), "{name} did not run");
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn cooperative_matrices_in_every_layout() {
    let lines = "--dt=f16 --stag=ab,ba --wtag=ab,ba 72x88:88x80 --stag=ab 37x45:45x35 --dt=s8:u8:s32 --attr-zero-points=src:common:-128:s8 33x1100:1100x35";
    let engine = engine();
    for case in cases(lines) {
        let all = algorithms(&engine, &case, Preferences::default(), &Breadth::All).unwrap();
        let tensor = all.iter().filter(|algorithm| {
            algorithm.uses_tensor_ops() && algorithm.id().repacks == 0 && algorithm.id().slices == 1
        });
        let names = Vec::from_iter(tensor.map(|algorithm| engine.planner().name(algorithm.id())));
        assert!(!check_case(&engine, &case, Breadth::Named(names.to_vec())).is_empty());
    }
}

/// K holds two staggered stretches, whole slabs after them, and a ragged one.
#[test]
#[ignore = "needs cooperative matrices"]
fn tiles_walk_all_of_k_in_orders_of_their_own() {
    let lines = "--dt=f16:f16:f32 --stag=ba --wtag=ab 136x1160:1160x200
        --reset --dt=f16 --wtag=ba --sum-ab=a 136x1160:1160x200
        --reset --dt=f16:q4_0:f32 136x1184:1184x200";
    let engine = engine();
    let two_passes = match engine.planner().capabilities().has_matrices(16) {
        true => "matrix16-128x256x64",
        false => "matrix8-32x64x32",
    };
    for case in cases(lines) {
        let names = [two_passes, "tiles-32x32x16"].map(String::from);
        assert_eq!(check_case(&engine, &case, Breadth::Named(names.to_vec())).len(), 2);
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn inputs_share_a_buffer_on_every_main_loop() {
    let engine = engine();
    let runtime = engine.runtime();
    // 0x3c00 is 1 in f16, and its nibbles in u4 are 0, 0, 12 and 3.
    let (inputs, c) =
        (runtime.upload(&[0x3c00u16; 4096]).unwrap(), runtime.storage(16384).unwrap());
    let args = || wgemm::GemmArgs::new(&inputs, &inputs, &c);
    let calls = [
        ("--dt=f16:f16:f32 --bia-dt=f16", args().bias(&inputs), 65.0),
        ("--dt=f16:f16:f32 --attr-post-ops=add:f16:per_tensor", args().post_op(0, &inputs), 65.0),
        (
            "--dt=f16:u4:f32 --wtag=ba --attr-scales=wei:per_ocic:f16:32x1",
            args().scale(Of::B, &inputs),
            240.0,
        ),
    ];
    for (flags, args, expected) in calls {
        let case = case(&format!("{flags} 64x64:64x64"));
        let families =
            algorithms(&engine, &case, Preferences::default(), &Breadth::Families).unwrap();
        assert!(families.iter().any(|algorithm| algorithm.uses_tensor_ops()));
        for algorithm in families {
            let plan = engine
                .plan_with(&case.desc(), &Preferences::default().algorithm(algorithm))
                .unwrap();
            runtime.submit(|pass| plan.record(pass, &args)).unwrap();
            let got = pollster::block_on(runtime.download::<f32>(c.slice(..))).unwrap();
            assert_eq!(got, [expected; 4096], "{flags}");
        }
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn integer_sums_on_matrix_units_stay_exact_at_the_extremes() {
    let data = [(Argument::A, &[255.0][..]), (Argument::B, &[255.0])];
    expect(&engine(), "--dt=u8:u8:s32 --wtag=ba 1x4099:4099x1", &data, &[4099.0 * 255.0 * 255.0]);
}

#[test]
fn a_repack_nests_a_child_that_splits_k() {
    let (engine, case) =
        (bare_engine(), case("--dt=f16 --wtag=ba --offsets=1:1:1 32x4099:4099x32"));
    let all = algorithms(&engine, &case, Preferences::default(), &Breadth::All).unwrap();
    let nested = all
        .into_iter()
        .find(|algorithm| algorithm.id().repacks == 3 && algorithm.id().slices > 1)
        .unwrap();
    let plan = engine.plan_with(&case.desc(), &Preferences::default().algorithm(nested)).unwrap();
    let tree = plan.scratch_layout().to_string();
    assert!(
        ["Packed(A)", "Packed(B)", "Child", "Partials"].iter().all(|piece| tree.contains(piece)),
        "{tree}"
    );
    Placed::new(&engine, &Oracle::new(&case), 0).unwrap().verify(&plan).unwrap();
    engine.check_scratch(&plan).unwrap();
}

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
        max_shrink_iters: 0,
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
                any::<u64>().prop_map(move |drawn| edit(random_case(drawn ^ seed))),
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
