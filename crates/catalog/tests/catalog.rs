//! Matching, the model's inputs and derived values, and fitting.

use std::collections::HashSet;

use wgemm_catalog::*;

const HARDWARE: Hardware = Hardware {
    units: 10,
    dies: 1,
    bandwidth: 200e3,
    launch_us: 3.0,
    stage_us: 3.0,
    stage_bandwidth: 400e3,
    throttle: 1.25,
};
const SHAPE: Shape = Shape { tile: [64, 32, 16], threads: 128, workgroup_bytes: 8192 };
const MODEL: Coefficients = Coefficients {
    resident: 4,
    step_us: 0.2,
    tile_us: 0.5,
    step_latency_us: 0.5,
    tile_latency_us: 2.0,
    memory_efficiency: 0.8,
};

fn entry(id: u16) -> Entry<()> {
    let (selector, restrictions) = Default::default();
    Entry {
        id,
        name: format!("entry-{id}"),
        selector,
        restrictions,
        shape: SHAPE,
        model: MODEL,
        payload: (),
    }
}

fn problem(batch: u64, m: u64, n: u64, k: u64) -> Problem {
    Problem::f32(Sizes { batch, m, n, k })
}

fn rank(entries: Vec<Entry<()>>, problem: Problem, limits: Limits) -> Ranking {
    Catalog::new(entries).unwrap().rank(&Evaluator::new(HARDWARE), &[problem], &limits)
}

#[test]
fn derived_values_are_those_worked_out_on_paper() {
    let derived =
        Evaluator::new(HARDWARE).derive(&SHAPE, &MODEL, problem(2, 130, 100, 1000).sizes, 4);
    assert_eq!((derived.workgroups, derived.padded, derived.k0), ([3, 4, 4], [192, 128], 256));
    assert_eq!((derived.threads, derived.threads_per_unit), (96 * 128, 512));
    assert_eq!((derived.thread_capacity, derived.min_threads_to_fill), (5120, 1280));
    assert_eq!((derived.full_waves, derived.partial_waves), (2, 2));
}

#[test]
fn each_input_moves_the_score() {
    let (evaluator, base) = (Evaluator::new(HARDWARE), problem(1, 512, 512, 512));
    let time = |evaluator: Evaluator, problem: Problem| {
        evaluator.estimate(&SHAPE, &MODEL, &problem, 1, &Stages::default()).time_us
    };
    let start = time(evaluator, base);
    for larger in [
        problem(2, 512, 512, 512),
        problem(1, 1024, 512, 512),
        problem(1, 512, 1024, 512),
        problem(1, 512, 512, 1024),
    ] {
        assert!(time(evaluator, larger) > 1.7 * start);
    }
    assert!(time(evaluator, Problem { beta: 1.0, ..base }) > start);
    assert!(time(Evaluator::new(Hardware { units: 20, ..HARDWARE }), base) < 0.7 * start);
    assert!(time(Evaluator::new(Hardware { dies: 4, ..HARDWARE }), base) > start);
    assert!(time(Evaluator { effective: true, ..evaluator }, base) < start);

    // One workgroup past a wave costs a whole partial wave.
    let wave = time(evaluator, problem(40, 64, 32, 512));
    assert_eq!(
        evaluator.derive(&SHAPE, &MODEL, problem(40, 64, 32, 512).sizes, 1).partial_waves,
        0
    );
    assert!(
        time(evaluator, problem(41, 64, 32, 512)) - wave
            > 5.0 * (wave - time(evaluator, problem(39, 64, 32, 512)))
    );

    let stages = Stages { launches: 2, traffic: 400_000, streamed: 400_000, scratch: 0 };
    let derived = evaluator.derive(&SHAPE, &MODEL, base.sizes, 1);
    let staged = evaluator.score(&SHAPE, &MODEL, &base, &derived, &stages);
    assert_eq!(staged, evaluator.estimate(&SHAPE, &MODEL, &base, 1, &stages));
    assert_eq!((staged.stages_us, staged.k0), (9.0, 512));
}

#[test]
fn a_rejected_entry_says_why() {
    let reason = |change: fn(&mut Entry<()>)| {
        let mut entry = entry(1);
        change(&mut entry);
        let limits = Limits {
            features: Features::MATRIX_8X8,
            threads: 256,
            workgroup_bytes: 16384,
            scratch: 0,
            tensor_ops: false,
        };
        rank(vec![entry], problem(1, 64, 64, 64), limits).rejected[0].1.to_string()
    };
    assert_eq!(reason(|e| e.selector.features = Features::F16), "the device lacks F16");
    assert_eq!(
        reason(|e| e.selector.features = Features::MATRIX_8X8),
        "tensor operations are not allowed"
    );
    assert_eq!(reason(|e| e.selector.arithmetic = Types::INT8), "it multiplies in INT8");
    assert_eq!(
        reason(|e| e.selector.types[1] = Types::F16 | Types::BF16),
        "it takes B as F16, BF16"
    );
    assert_eq!(reason(|e| e.selector.layouts[1] = Layouts::K_MAJOR), "it takes B as K_MAJOR");
    assert_eq!(reason(|e| e.restrictions.alignment[0] = 32), "it needs A aligned to 32 bytes");
    assert_eq!(reason(|e| e.restrictions.sizes[0] = 1..=8), "it takes M from 1 to 8");
    assert_eq!(reason(|e| e.shape.threads = 512), "it needs 512 invocations in a workgroup");
    assert_eq!(
        reason(|e| e.shape.workgroup_bytes = 20000),
        "it needs 20000 bytes of workgroup memory"
    );
    assert_eq!(reason(|e| e.restrictions.max_k0 = 32), "it needs 32768 bytes of scratch");
}

#[test]
fn a_deep_problem_splits_and_has_a_fallback() {
    let config =
        rank(vec![entry(1)], problem(1, 64, 32, 65536), Limits::default()).config().unwrap();
    let id = config.algorithm.id();
    assert!(id.slices >= 10);
    assert_eq!(config.algorithm.scratch_size(), u64::from(id.slices) * 64 * 32 * 4);
    assert_eq!(
        config.fallback,
        Some(AlgorithmDesc::new(AlgorithmId { slices: 1, ..id }, false, 0))
    );
}

#[test]
fn an_id_keeps_its_meaning_when_entries_are_added() {
    let deep = problem(1, 64, 32, 65536);
    let chosen = rank(vec![entry(7)], deep, Limits::default()).candidates[0];
    let grown = Catalog::new(vec![entry(9), entry(3), entry(7)]).unwrap();
    let again = |id| grown.evaluate(&Evaluator::new(HARDWARE), &[deep], &Limits::default(), id);
    assert_eq!(again(chosen.algorithm.id()), Ok(chosen));
    assert_eq!(
        again(AlgorithmId { entry: 8, ..chosen.algorithm.id() }),
        Err(Rejection::UnknownEntry)
    );
    assert!(
        Catalog::new(vec![entry(7), entry(7)]).is_err() && Catalog::new(vec![entry(0)]).is_err()
    );
}

#[test]
fn all_three_parts_of_a_description_count() {
    let id = AlgorithmId { entry: 1, slices: 1, repacks: 0 };
    let new = AlgorithmDesc::new;
    let all = [
        AlgorithmDesc::default(),
        new(id, false, 0),
        new(id, true, 0),
        new(id, false, 4),
        new(id, false, 0),
    ];
    assert_eq!(HashSet::from(all).len(), 4);
    assert_eq!(AlgorithmDesc::default().id(), AlgorithmId::AUTO);
}

#[test]
fn sizes_at_the_extremes_do_not_panic() {
    for size in [0, 1, 1 << 40, u64::MAX - 16] {
        assert!(
            !rank(vec![entry(1)], problem(size, size, size, size), Limits::default())
                .candidates
                .is_empty()
        );
    }
}

#[test]
fn fitting_recovers_the_model_behind_its_samples() {
    let evaluator = Evaluator::new(HARDWARE);
    let mut samples = Vec::new();
    for batch in [1, 10, 20, 30, 40, 50, 80, 400] {
        for k in [16, 256, 4096] {
            let (problem, stages) = (problem(batch, 64, 32, k), Stages::default());
            let time_us = evaluator.estimate(&SHAPE, &MODEL, &problem, 1, &stages).time_us;
            samples.push(Sample { problem, slices: 1, stages, time_us });
        }
    }
    let prior = Coefficients { resident: 1, step_us: 1.0, step_latency_us: 0.1, ..MODEL };
    let fitted = evaluator.fit(&SHAPE, &prior, &samples);
    assert_eq!(fitted.resident, 4);
    assert!(evaluator.error(&SHAPE, &fitted, &samples).sqrt() < 0.02, "{fitted:?}");
}

#[test]
fn a_callers_own_types_and_features_select_and_are_named() {
    const F64: Types = Types::own(0);
    const WGMMA: Features = Features::own(31).union(Features::OTHER_MATRICES);
    let selector = Selector { arithmetic: F64, features: Features::own(31), ..Selector::default() };
    let on_matrices = Selector { features: WGMMA, ..Selector::default() };
    let entries =
        || vec![Entry { selector, ..entry(1) }, Entry { selector: on_matrices, ..entry(2) }];
    let (single, limits) =
        (problem(1, 64, 64, 16), Limits { features: WGMMA, ..Limits::default() });

    let both = rank(entries(), Problem { arithmetic: F64, ..single }, limits).candidates;
    assert_eq!(Vec::from_iter(both.iter().map(|it| it.algorithm.uses_tensor_ops())), [false, true]);
    let (_, reason) = rank(entries(), single, limits).rejected[0];
    assert_eq!(
        reason.explain(&OwnNames { types: &["f64"], features: &[] }),
        "it multiplies in f64"
    );
    let (_, reason) = rank(entries(), single, Limits::default()).rejected[0];
    assert_eq!(reason.to_string(), "the device lacks own 31");
}
