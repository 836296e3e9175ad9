//! With `GemmDesc::invariant`, a row of C has the same bits wherever it is computed.

mod common;

use common::*;
use wgemm::{Argument, Capabilities, Engine, wgpu};
use xtask::case::{Case, Data};
use xtask::oracle::{Oracle, Tensor};
use xtask::placed::Placed;

/// It plans as for a GPU, so that it takes any cooperative matrices that the adapter has.
fn gpu_engine() -> Engine {
    let real = engine();
    let adapter = xtask::stand_in::adapter(Capabilities {
        device_type: wgpu::DeviceType::DiscreteGpu,
        ..real.planner().capabilities().clone()
    });
    Engine::with_options(&adapter, real.runtime().device(), real.runtime().queue(), options())
        .unwrap()
}

/// The rows of a verified C, and whether matrix units made them.
fn rows(
    engine: &Engine,
    case: &Case,
    edit: impl Fn(Argument, &mut Tensor),
) -> (Vec<Vec<f64>>, bool) {
    let oracle = Oracle::with_data(&Case { alpha: Some(1.0), ..case.clone() }, edit);
    let (plan, placed) =
        (engine.plan(&case.desc()).unwrap(), Placed::new(engine, &oracle, 0).unwrap());
    placed.verify(&plan).unwrap_or_else(|fault| panic!("{}: {fault}", case.desc()));
    let c = oracle.tensors[&Argument::C].after_call(placed.read(Argument::C).unwrap()).unwrap();
    let [batch, m, ..] = case.sizes();
    let rows = (0..batch * m).map(|i| c.line([0, 0, 0, i / m, i % m, 0], 5));
    (rows.collect(), plan.algorithm().uses_tensor_ops())
}

/// Every third row is the same one. The others are of every size, and so may need the wide path.
#[test]
fn a_row_has_the_same_bits_at_any_m_in_any_place_among_any_others() {
    let engine = gpu_engine();
    let has_matrices = !engine.planner().capabilities().matrix_sides.is_empty();
    for types in ["f32", "bf16:bf16:f32", "f16:f16:f32", "f16:q4_k:f32"] {
        let sized =
            |sizes: &str| case(&format!("--invariant --dt={types} --wtag=acb {sizes}:1x1280x72"));
        let single = Oracle::new(&sized("1x1x1280"));
        let edit = |argument, tensor: &mut Tensor| match argument {
            Argument::A => {
                let [.., batch, m, k] = xtask::case::shape(&tensor.matrix);
                for (i, k) in (0..batch * m).step_by(3).flat_map(|i| (0..k).map(move |k| (i, k))) {
                    let value = single.tensors[&argument].get([0, 0, 0, 0, 0, k]);
                    tensor.set([0, 0, 0, i / m, i % m, k], value);
                }
            }
            Argument::B => tensor.bytes.clone_from(&single.tensors[&argument].bytes),
            _ => {}
        };
        let (alone, on_matrices) = rows(&engine, &single.case, edit);
        assert_eq!(on_matrices, has_matrices && types.starts_with("f16"), "{types}");
        for sizes in ["1x7x1280", "1x130x1280", "3x20x1280"] {
            let (together, _) = rows(&engine, &Case { data: Data::Wild, ..sized(sizes) }, edit);
            assert!(together.iter().step_by(3).all(|row| *row == alone[0]), "{types} {sizes}");
        }
    }
}

#[test]
fn a_matrix_by_its_transpose_is_exactly_symmetric() {
    let engine = gpu_engine();
    for case in cases("--invariant --dt=f32,f16:f16:f32 --wtag=ba 136x1280:1280x136") {
        let a = Oracle::new(&case).tensors.remove(&Argument::A).unwrap();
        let edit = |argument, tensor: &mut Tensor| {
            if argument == Argument::B {
                fill(tensor, |k, n| a.get([0, 0, 0, 0, n, k]));
            }
        };
        let (c, _) = rows(&engine, &case, edit);
        assert!((0..136).all(|i| (0..i).all(|j| c[i][j] == c[j][i])), "{}", case.desc());
    }
}

/// Their sums are exact, so A and B may be exchanged for some M and not for others.
#[test]
fn integer_products_apply_their_scales_in_one_order() {
    let lines = "--invariant --dt=s8:s8:f32 --attr-scales=src:per_dim_0:f32+wei:per_oc:f32
        64x256:256x16 --dtag=ba 64x256:256x32";
    check(&bare_engine(), lines, xtask::check::Breadth::Chosen);
}

/// A row of 7,900 bytes fits a binding of 8,192 alone, and two do not.
#[test]
fn a_line_that_nearly_fills_a_binding_is_cut_alike_for_any_m() {
    let line = "--invariant --wtag=ba 2x1975:1975x1";
    check(&cramped_engine(8192), line, xtask::check::Breadth::Chosen);
}
