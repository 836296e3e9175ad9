//! The accuracy contract on values of every size, and the range guard that keeps it on matrix units.

mod common;

use common::*;
use wgemm::kernel::{Arg, BinaryKernel};
use wgemm::{Argument, Engine, GemmArgs, Launch, Of, Plan, Preferences};
use xtask::check::Breadth::Families;
use xtask::check::{Checker, algorithms};
use xtask::oracle::{Oracle, Tensor};

/// Checks `line` on one kernel of `family`, whose text has `wrong` in place of `right`.
fn with_fault(
    engine: &Engine,
    line: &str,
    family: &str,
    [right, wrong]: [&str; 2],
) -> anyhow::Result<f64> {
    let (runtime, kernels) = (engine.runtime(), std::sync::OnceLock::new());
    let execute = |_: &Engine, plan: &Plan, args: &GemmArgs<'_>| {
        let bound = plan.bind(args)?;
        let kernels = kernels.get_or_init(|| {
            assert!(bound.launches().iter().any(|it| it.source().contains(right)), "{right}");
            let realize = |launch: &Launch| {
                let source = launch.source().replace(right, wrong);
                BinaryKernel::new(&source, launch.entry_point()).unwrap().realize(runtime).unwrap()
            };
            Vec::from_iter(bound.launches().iter().map(realize))
        });
        runtime.submit(|pass| {
            for (launch, kernel) in bound.launches().iter().zip(kernels) {
                let buffers = launch.buffers().map(|(name, slice)| Arg::buffer(name, slice));
                let args = Vec::from_iter(buffers.chain([Arg::bytes("params", launch.params())]));
                kernel.bind(launch.grid()[0].into(), &args)?.unwrap().record(pass);
            }
            Ok(())
        })
    };
    let (breadth, preferences) = (&best_of(engine, line, family), Preferences::default());
    let checker = Checker { engine, preferences, breadth, execute: &execute };
    pollster::block_on(checker.case(&case(line))).unwrap().remove(0).1
}

#[test]
fn wild_data_with_no_matrix_units() {
    let lines = "--data=wild --dt=f32,f16:f16:f32,bf16 --wtag=ba 5x72:72x20
        --dt=bf16:u4:f32 --attr-scales=wei:per_ocic:f32:32x1 --attr-zero-points=wei:per_ocic:u4:32x1 3x96:96x20
        --dt=s8:s8:f32 --attr-scales=src:per_tensor:f32:1x32+wei:per_ocic:bf16:32x1 3x96:96x20";
    check(&bare_engine(), lines, Families);
}

#[test]
#[ignore = "needs cooperative matrices"]
fn wild_data_in_each_kind_of_block_on_matrix_units() {
    let engine = engine();
    let others = [("f16", "matrix"), ("f16", "sliced"), ("bf16", "matrix")].into_iter().cycle();
    // lavapipe is slow to compile these kernels, so this has one format for each kind of code and of scale.
    let formats =
        ["q4_0", "q5_1", "q8_0", "q4_k", "q6_k", "iq4_xs", "iq2_xxs", "tq1_0", "mxfp4", "nvfp4"];
    for (dtype, (other, family)) in formats.into_iter().zip(others) {
        let line = format!("--data=wild --dt={other}:{dtype}:f32 20x256:256x40");
        check(&engine, &line, best_of(&engine, &line, family));
    }
}

/// K is short in most, which keeps the bound tight.
#[test]
#[ignore = "needs cooperative matrices"]
fn wild_data_in_each_way_into_f16() {
    let engine = engine();
    let problems = [
        ("matrix", "--dt=bf16:bf16:f32 40x24:24x72"),
        ("sliced", "--dt=bf16:bf16:f32 --wtag=ba 12x304:304x40"),
        ("matrix", "--dt=f16:bf16:f32 --stag=ba 40x8:8x40"),
        ("matrix", "--dt=s8:f16:f32 --attr-scales=src:per_tensor:f32:1x32 40x64:64x40"),
        ("sliced", "--dt=f16:u4:f32 --wtag=ba --attr-scales=wei:per_ocic:f32:32x1 12x64:64x40"),
        (
            "sliced",
            "--dt=f16:f8_e4m3:f32 --wtag=ba --attr-scales=wei:per_ocic:f32:32x32 12x64:64x40",
        ),
        (
            "matrix",
            "--dt=f8_e5m2:f4_e2m1:f32 --attr-scales=src:per_tensor:e8m0:1x32+wei:per_ocic:e8m0:32x1 40x32:32x40",
        ),
        (
            "matrix",
            "--dt=bf16:u2:f32 --wtag=ba --attr-scales=wei:per_ocic:bf16:32x1 --attr-offsets=wei:per_ocic:bf16:32x1 --permutation 40x32:32x40",
        ),
        ("matrix", "--attr-fpmath=f16 40x24:24x40"),
        ("matrix", "--math=split 40x24:24x40"),
        ("matrix", "--math=split --dt=f32:q4_0:f32 40x32:32x40"),
    ];
    for (family, problem) in problems {
        let line = format!("--data=wild {problem}");
        check(&engine, &line, best_of(&engine, &line, family));
    }
}

#[test]
fn the_contract_covers_nearly_all_of_the_wild_data() {
    for case in cases("--data=wild --dt=f32,bf16,f16:f16:f32,f32:q6_k:f32 32x256:256x32") {
        assert!(Oracle::draws(&case).all(|oracle| oracle.coverage() > 0.9), "{}", case.desc());
    }
}

#[test]
fn wild_data_shows_a_dropped_term() {
    let fault = ["sizes.k0, sizes.k);", "sizes.k0, sizes.k - 1u);"];
    for line in ["--data=wild 16x4096:4096x16", "--data=wild --dt=f16:q4_0:f16 16x32:32x16"] {
        assert!(with_fault(&bare_engine(), line, "plain", fault).is_err(), "{line}");
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn wild_data_shows_each_disabled_part_of_the_guard() {
    let (engine, line) = (engine(), "--data=wild --dt=bf16:bf16:f32 40x24:24x72");
    let ignores_overflow = ["= everything_fitted(tile);", "= everything_fitted(tile) | true;"];
    let ignores_losses = ["any(error > allowed)", "any(error > allowed + 0x1p99f)"];
    for fault in [ignores_overflow, ignores_losses] {
        assert!(with_fault(&engine, line, "matrix", fault).is_err(), "{fault:?}");
    }
}

/// A kernel that cannot redo a tile is right on any data that never asks it to.
#[test]
#[ignore = "needs cooperative matrices"]
fn ordinary_data_and_softmax_rows_stay_on_the_fast_path() {
    let engine = engine();
    let never_redoes = ["if redoes_tile {", "if redoes_tile && opaque_zero() == 1u {"];
    let run = |data: &str| {
        let line = format!("--data={data} --dt=bf16:bf16:f32 64x1024:1024x64");
        with_fault(&engine, &line, "matrix", never_redoes)
    };
    run("ordinary").unwrap();
    run("softmax").unwrap();
    assert!(run("wild").is_err());
}

/// Each result is 256 equal terms, of which the scaled operand's is outside f16's range.
#[test]
fn scaled_integers_keep_their_size_on_every_main_loop() {
    let engine = engine();
    let problems = [
        (Of::B, "--dt=f16:s8:f32 --wtag=ba --attr-scales=wei:per_ocic:f32:128x1 4x256:256x16"),
        (Of::A, "--dt=s8:f16:f32 --wtag=ba --attr-scales=src:per_tensor:f32:1x128 4x256:256x16"),
    ];
    for (scaled, line) in problems {
        for (half, value) in [(1000.0, 2e-8), (0.0009765625, 1e5), (0.0, 1e5), (2.0, -1e-30)] {
            let edit = |argument, tensor: &mut Tensor| match argument {
                Argument::Scale(_) => fill(tensor, |_, _| value / 100.0),
                Argument::Matrix(of) if of == scaled => fill(tensor, |_, _| 100.0),
                Argument::A | Argument::B => fill(tensor, |_, _| half),
                _ => {}
            };
            let exact = 256.0 * half * value;
            for c in run_with(&engine, &case(&format!("--data=wild {line}")), edit).concat() {
                assert!((c - exact).abs() <= exact.abs() / 1024.0, "{c} for {exact}: {line}");
            }
        }
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn an_infinity_on_matrix_units_reaches_only_its_row_or_column() {
    let (engine, case) = (engine(), case("--dt=bf16:bf16:f32 40x24:24x72"));
    let families = algorithms(&engine, &case, Preferences::default(), &Families).unwrap();
    assert!(families.iter().any(|algorithm| algorithm.uses_tensor_ops()));
    let edit = |argument, tensor: &mut Tensor| match argument {
        Argument::A => tensor.set([0, 0, 0, 0, 3, 7], f64::INFINITY),
        Argument::B => tensor.set([0, 0, 0, 0, 9, 70], f64::NAN),
        _ => {}
    };
    for c in run_with(&engine, &case, edit) {
        assert!(c.iter().enumerate().all(|(i, x)| x.is_finite() == (i / 72 != 3 && i % 72 != 70)));
    }
}

/// d is 118, a sub-block's scale is 37 and its codes are 15. That is 65,490, but in f16 the scale rounds
/// up, and the product is then infinite.
#[test]
#[ignore = "needs cooperative matrices"]
fn a_weight_just_inside_f16s_range_stays_finite() {
    let header = [wgemm::half::f16::from_f32(118.0).to_le_bytes(), [0; 2]].concat();
    let block = [&header[..], &[37; 4], &[0; 8], &[0xFF; 128]].concat();
    let edit = |argument, tensor: &mut Tensor| match argument {
        Argument::B => tensor.bytes = block.repeat(8),
        Argument::A => fill(tensor, |_, k| f64::from(k == 0)),
        _ => {}
    };
    let results = run_with(&engine(), &case("--data=wild --dt=f16:q4_k:f32 4x256:256x8"), edit);
    assert!(results.concat().iter().all(|c| (c - 65490.0).abs() < 64.0));
}
