//! Routed and grouped products. `random.rs` has more.

mod common;

use common::*;
use wgemm::{Argument, Preferences};
use xtask::check::Breadth::{Chosen, Families, Named};
use xtask::oracle::{Method, Oracle, Tensor};
use xtask::placed::Placed;

/// C from a plan with no scratch. A's rows hold 1, 2, 3 and so on, matrix `i` of B is all 10ⁱ, and C starts at −1.
fn result(line: &str, indices: &[f64]) -> Vec<f64> {
    let (engine, case) = (bare_engine(), case(&format!("--alpha=1 --beta=1 {line}")));
    let oracle = Oracle::with_data(&case, |argument, tensor: &mut Tensor| {
        for point in Vec::from_iter(tensor.lines(0)) {
            let [.., matrix, row, _] = point;
            let value = match argument {
                Argument::A => row as f64 + 1.0,
                Argument::B => 10f64.powi(matrix as i32),
                Argument::Routes | Argument::GroupEnds => indices[(matrix + row) as usize],
                Argument::RouteWeights => 0.5,
                _ => -1.0,
            };
            tensor.set(point, value);
        }
    });
    let plan = engine.plan_with(&case.desc(), &Preferences::default().max_scratch(0)).unwrap();
    let placed = Placed::new(&engine, &oracle, 0).unwrap();
    placed.verify(&plan).unwrap();
    let c = oracle.tensors[&Argument::C].after_call(placed.read(Argument::C).unwrap()).unwrap();
    c.lines(0).map(|point| c.get(point)).collect()
}

#[test]
fn a_route_that_names_no_expert_leaves_its_row_and_adds_nothing() {
    let routes = [2.0, -1.0, 3.0, 1.0];
    assert_eq!(result("--routed=2 2x1:3x1x1", &routes), [99.0, -1.0, -1.0, 19.0]);
    assert_eq!(result("--routed=2 4x1:3x1x1:4x1", &routes), [99.0, -1.0, -1.0, 39.0]);
    assert_eq!(result("--routed=2 --route-weights=f32 2x1:3x1x1", &routes), [49.0, 9.0]);
}

#[test]
fn ends_are_clamped_and_what_no_group_has_is_left() {
    assert_eq!(result("--grouped=0:3 4x1:3x1x1", &[-7.0, 1.0, 3.0]), [9.0, 199.0, 299.0, -1.0]);
    assert_eq!(result("--grouped=0:2 2x1:2x1x1", &[1.0, 1e9]), [0.0, 19.0]);
    assert_eq!(result("--grouped=1:3 1x9:9x1", &[2.0, 2.0, 1e9]), [1.0, -1.0, 6.0]);
}

#[test]
fn the_judge_fails_a_write_to_a_row_that_no_group_has() {
    let oracle = Oracle::new(&case("--grouped=0:1:0 1x1:1x1x1"));
    let (mut c, method) = (oracle.tensors[&Argument::C].clone(), Method { tensor_ops: false });
    assert!(oracle.judge(c.bytes.clone(), method).is_ok());
    c.set([0; 6], 0.0);
    assert!(oracle.judge(c.bytes, method).unwrap_err().contains("no matrix"));
}

#[test]
fn no_window_of_k_moves_an_end_that_is_rounded() {
    // The scales of B need windows along K, and only those shorter than A's groups would fit.
    let line = "--dt=s8 --grouped=1:2:20+44 --attr-scales=src:6:f16:1x32+wei:6:f32:1x1 1x4x64:1x64x64:2x4x64";
    let outline = |binding| {
        cramped_engine(binding).planner().outline(&case(line).desc(), &Default::default())
    };
    assert!(matches!(outline(5000), Err(wgemm::Error::Limit { .. })));
    check(&cramped_engine(10_000), line, Chosen);
}

#[test]
fn a_stack_may_be_larger_than_a_binding() {
    let lines = "--data=wild --wtag=acb --bia-dt=f32 --grouped=0:9 20x32:9x32x12
        --grouped= --routed=2 --route-weights=,f32 6x32:9x32x12
        --reset --grouped=1:9 12x32:32x24";
    check(&cramped_engine(4096), lines, Chosen);
}

#[test]
fn every_main_loop_gathers_sorted_rows() {
    let line = "--data=wild --dt=f16:f16:f32 --wtag=acb --routed=2 40x96:3x96x24";
    let names = check(&engine(), line, Families);
    assert!(names.iter().filter(|name| name.ends_with("+sort")).count() >= 2, "{names:?}");
}

#[test]
fn a_last_group_along_k_keeps_a_tables_short_group() {
    let line = "--grouped=1:2 --attr-scales=wei:per_ocic:f32:4x1 1x10:10x1";
    // Each scale is −1.
    assert_eq!(result(line, &[5.0, 10.0]), [-5.0, -7.0]);
}

#[test]
fn the_plain_kernel_sums_experts_from_several_bindings() {
    let names = check(
        &cramped_engine(4096),
        "--routed=2 --route-weights=f32 2x32:9x32x12",
        Named(vec!["plain".into()]),
    );
    assert_eq!(names.len(), 1);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn one_tokens_copy_serves_all_of_its_experts() {
    let (engine, line) = (engine(), "--data=wild --math=split --routed=8 1x64:8x64x64");
    check(&engine, line, best_of(&engine, line, "matrix"));
}
