//! Calls whose bindings would overlap, planned as for a browser.

mod common;

use common::*;
use pollster::block_on;
use wgemm::DType::F32;
use wgemm::{GemmArgs, GemmDesc, Location, Matrix, Preferences, Sums};
use xtask::check::Breadth::{Chosen, Families};

const BINDING: u64 = 128 << 20;

#[test]
fn a_residual_in_place_and_close_neighbours_in_each_width() {
    let lines = "--one-buffer --wtag=ba
        --attr-post-ops=add:f32:per_tensor 20x36:36x20
        --dt=f16 --attr-post-ops=add:f16:per_tensor 3x40:40x20 3x40:40x21
        --dt=f16:q4_0:f32 --attr-post-ops= --sum-ab=a 3x64:64x20";
    check(&web_engine(BINDING), lines, Families);
}

#[test]
fn operands_that_fit_a_binding_only_one_by_one() {
    check(&web_engine(16 << 10), "--one-buffer 60x60:60x60", Chosen);
}

/// The update of a Cholesky factorisation: C -= A·Aᵀ, where both are blocks of one matrix.
#[test]
fn blocks_of_one_matrix_and_an_input_given_twice() {
    const SIDE: usize = 40;
    let engine = web_engine(BINDING);
    let runtime = engine.runtime();
    let before = Vec::from_iter((0..SIDE * SIDE).map(|i| (i * i % 11) as f32));
    let mut expected = before.clone();
    for (row, col) in (8..SIDE).flat_map(|row| (8..SIDE).map(move |col| (row, col))) {
        let products = (0..8).map(|k| before[row * SIDE + k] * before[col * SIDE + k]);
        expected[row * SIDE + col] -= products.sum::<f32>();
    }

    let [a, c] = [8, 32].map(|cols| Matrix::strided(F32, [32, cols], [SIDE as u64, 1]));
    let desc = GemmDesc::new(a, a.transposed(), c).beta().aliased();
    for name in ["tiles-32x32x16", "rows32k-16x32x64", "plain"] {
        let candidates = engine.planner().rank(&desc, &Preferences::default()).unwrap().candidates;
        let found = candidates.iter().find(|it| engine.planner().name(it.algorithm.id()) == name);
        let plan =
            engine.plan_with(&desc, &Preferences::default().algorithm(found.unwrap().algorithm));
        let whole = runtime.upload(&before).unwrap();
        let [a, c] = [0, 8].map(|col| Location::at(&whole, 8 * SIDE as u64 + col));
        submit_apart(&engine, &plan.unwrap(), &GemmArgs::new(a, a, c).alpha(-1.0).beta(1.0))
            .unwrap();
        assert_eq!(block_on(runtime.download::<f32>(whole.slice(..))).unwrap(), expected, "{name}");
    }
}

/// Two outputs may share a buffer without `aliased`.
#[test]
fn fused_sums_right_after_c() {
    let engine = web_engine(BINDING);
    let (runtime, square) = (engine.runtime(), Matrix::new(F32, [36, 36]));
    let desc = GemmDesc::new(square, square, square).sums(Sums::RowsOfA, Matrix::new(F32, [36, 1]));
    let candidates = engine.planner().rank(&desc, &Preferences::default()).unwrap().candidates;
    let plans = candidates.iter().map(|it| Preferences::default().algorithm(it.algorithm));
    let fusing = plans.into_iter().find(|named| {
        engine.planner().outline(&desc, named).unwrap().to_string().contains("with sum_ab")
    });
    let plan = engine.plan_with(&desc, &fusing.unwrap()).unwrap();

    let (twos, outputs) =
        (runtime.upload(&[2f32; 36 * 36]).unwrap(), runtime.storage(4 * 37 * 36).unwrap());
    let args = GemmArgs::new(&twos, &twos, &outputs).sums(Location::at(&outputs, 36 * 36), 0.0);
    submit_apart(&engine, &plan, &args).unwrap();
    let got: Vec<f32> = block_on(runtime.download(outputs.slice(..))).unwrap();
    assert_eq!(got, [vec![144.0; 36 * 36], vec![72.0; 36]].concat());
}
