//! C's scales as an output.

mod common;

use common::*;
use wgemm::{Argument, Of, Preferences};
use xtask::case::Case;
use xtask::check::Breadth::Families;
use xtask::oracle::Oracle;
use xtask::placed::Placed;

/// The scales and the elements of one row with these values, from a plan with no scratch.
fn quantized(types: &str, policy: &str, values: &[f64]) -> [Vec<f64>; 2] {
    let line =
        format!("--dt=f32:f32:{types} --attr-scales=dst:{policy}:1x4 1x1:1x{}", values.len());
    let (engine, case) = (bare_engine(), Case { alpha: Some(1.0), ..case(&line) });
    let oracle = Oracle::with_data(&case, |argument, tensor| match argument {
        Argument::A => fill(tensor, |_, _| 1.0),
        Argument::B => fill(tensor, |_, column| values[column as usize]),
        _ => {}
    });
    let plan = engine.plan_with(&case.desc(), &Preferences::default().max_scratch(0)).unwrap();
    let placed = Placed::new(&engine, &oracle, 0).unwrap();
    placed.verify(&plan).unwrap();
    [Argument::Scale(Of::C), Argument::C].map(|output| {
        oracle.tensors[&output].after_call(placed.read(output).unwrap()).unwrap().line([0; 6], 5)
    })
}

#[test]
fn microscaling_gives_the_largest_element_the_largest_exponent() {
    let values = [1.0, -20.0, 3.0, 31.0, 0.0, 0.0, 0.0, 0.0, 0.25, 0.125];
    let [scales, c] = quantized("f4_e2m1", "mx:e8m0", &values);
    assert_eq!(scales, [4.0, 0.0, 0.0625]);
    assert_eq!(c, [0.0, -4.0, 1.0, 6.0, 0.0, 0.0, 0.0, 0.0, 4.0, 2.0]);
}

#[test]
fn other_scales_make_the_largest_element_the_largest_value() {
    let [scales, c] = quantized("f4_e2m1", "dynamic_fp:f8_e4m3", &[9.0, -3.0, 1.5, 0.0, 1e-9]);
    assert_eq!(scales, [1.5, 2f64.powi(-9)]);
    assert_eq!(c, [6.0, -2.0, 1.0, 0.0, 0.0]);
}

#[test]
fn a_group_that_is_not_finite_gets_a_nan() {
    for policy in ["mx:e8m0", "dynamic_fp:f32"] {
        let [scales, _] = quantized("s8", policy, &[1.0, f64::INFINITY, 1.0, 1.0, 1.0]);
        assert!(scales[0].is_nan() && scales[1] > 0.0, "{scales:?}");
    }
}

#[test]
fn every_main_loop_serves_and_windows_keep_groups_whole() {
    let line = "--dt=f16:f16:f8_e4m3 --attr-scales=dst:mx:e8m0:1x32 --dtag=ba 12x64:64x200";
    check(&engine(), line, Families);
    check(&cramped_engine(4096), line, Families);
}

#[test]
fn windows_line_up_with_every_tables_groups() {
    let line = "--dt=f16:s8:f8_e4m3 --attr-scales=wei:per_oc:f32:1x129+dst:mx:e8m0:1x32 20x4:4x256";
    check(&cramped_engine(4096), line, Families);
}
