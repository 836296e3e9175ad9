//! Gates, stored values, gradients and the caller's functions. `random.rs` has more.

mod common;

use common::*;
use wgemm::{Argument, Preferences};
use xtask::check::Breadth::{Chosen, Families, Named};
use xtask::oracle::{Method, Oracle};

/// The one row of C from the plain kernel, where A is 1.
fn row(line: &str, data: &[(Argument, &[f64])]) -> Vec<f64> {
    let edit = |argument, tensor: &mut _| match data.iter().find(|(name, _)| *name == argument) {
        Some((_, values)) => fill(tensor, |_, column| values[column as usize]),
        None if argument == Argument::A => fill(tensor, |_, _| 1.0),
        None => {}
    };
    run_on(&bare_engine(), &case(line), &Named(vec!["plain".into()]), edit).remove(0)
}

#[test]
fn each_layout_pairs_its_own_columns() {
    let b: (_, &[f64]) = (Argument::B, &[2.0, -3.0, 5.0, 7.0]);
    assert_eq!(row("--gated=relu 1x1:1x4", &[b]), [10.0, 0.0]);
    assert_eq!(row("--gated=relu --gate-layout=interleaved 1x1:1x4", &[b]), [-6.0, 35.0]);
    let two = [
        b,
        (Argument::Up, &[4.0, 6.0]),
        (Argument::Bias, &[1.0, 4.0]),
        (Argument::UpBias, &[0.5, 0.25]),
    ];
    assert_eq!(row("--gated=relu --gate-layout=two --bia-dt=f32 1x1:1x2", &two), [13.5, 6.25]);
}

#[test]
fn a_clamped_gate_cuts_off_gates_above_and_up_values_on_both_sides() {
    // With an alpha of zero, the logistic is a half.
    let b: (_, &[f64]) = (Argument::B, &[9.0, -9.0, -9.0, 9.0]);
    assert_eq!(row("--gated=clamped:0:7 1x1:1x4", &[b]), [3.5 * -6.0, -4.5 * 8.0]);
}

#[test]
fn every_main_loop_reads_twins() {
    check(
        &engine(),
        "--data=wild --gated=swish --gate-layout=two --dt=f16:f16:f32 --wtag=ba 12x72:72x22",
        Families,
    );
    check(&bare_engine(), "--gated=geglu --dt=f16 3x40:40x48", Families);
}

#[test]
fn halves_may_be_larger_than_a_binding() {
    check(
        &cramped_engine(4096),
        "--gated=swish --wtag=acb --routed=2 --bia-dt=f32 3x32:2x32x200",
        Chosen,
    );
}

#[test]
fn a_gated_product_computes_scales_with_no_scratch() {
    let (engine, case) = (
        bare_engine(),
        case("--gated=swish --dt=f16:f16:f8_e4m3 --attr-scales=dst:mx:e8m0:1x32 3x16:16x128"),
    );
    let plan = engine.plan_with(&case.desc(), &Preferences::default().max_scratch(0)).unwrap();
    xtask::placed::Placed::new(&engine, &Oracle::new(&case), 0).unwrap().verify(&plan).unwrap();
}

#[test]
fn each_gradient_is_its_activations_slope() {
    let activations =
        "relu relu:0.25 elu:0.5 gelu_erf gelu_tanh swish:1.5 mish logistic hardsigmoid:0.25:0.5
        hardswish:0.25:0.5 soft_relu:2 clip:-1:2 tanh";
    let inputs = [-3e38, -200.0, -9.0, -3.0, -1.5, -0.75, -1e-3, 0.125, 1.0, 2.5, 6.0, 30.0, 3e38];
    for name in activations.split_whitespace() {
        let line = format!("--attr-post-ops=gradient:f32:{name} 1x1:1x13");
        let slopes = row(&line, &[(Argument::B, &[1.0; 13]), (Argument::PostOp(0), &inputs)]);
        assert!(
            slopes.iter().all(|slope| slope.is_finite()) && slopes[7] > 0.1,
            "{name}: {slopes:?}"
        );
    }
}

#[test]
fn at_a_corner_a_gradient_is_that_of_the_flat_side() {
    let data: [(_, &[f64]); 2] =
        [(Argument::B, &[3.0; 3]), (Argument::PostOp(0), &[0.0, 1.0, 6.0])];
    assert_eq!(row("--attr-post-ops=gradient:f32:clip:0:6 1x1:1x3", &data), [0.0, 3.0, 0.0]);
    assert_eq!(row("--attr-post-ops=gradient:f32:relu 1x1:1x3", &data), [0.0, 3.0, 3.0]);
}

#[test]
fn the_judge_fails_a_value_that_was_not_stored() {
    let oracle = Oracle::new(&case("--attr-post-ops=store:f32+relu 2x2:2x2"));
    let before = oracle.tensors[&Argument::PostOp(0)].bytes.clone();
    assert!(
        oracle
            .judge_stored(0, before, Method { tensor_ops: false })
            .unwrap_err()
            .contains("should be")
    );
}

#[test]
fn a_function_sees_the_callers_position_through_transposes_and_windows() {
    let chain = "--attr-post-ops=wgsl:stripes:s8.per_tensor:f32";
    check(
        &cramped_engine(4096),
        &format!("{chain} 2x3x50x8:1x1x8x40 90x8:8x3 --routed=2 9x8:3x8x70"),
        Chosen,
    );
}
