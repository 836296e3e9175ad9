//! Results worked out on paper. The reference judges each of them too, so it is checked as well.

mod common;

use common::*;
use wgemm::Argument::{self, Bias, PostOp, Scale, ZeroPoint};
use wgemm::Of;
use xtask::check::Breadth::{Chosen, Families};
use xtask::oracle::Tensor;

const A: Argument = Argument::A;
const B: Argument = Argument::B;
const C: Argument = Argument::C;

#[test]
fn the_order_of_scales_bias_beta_post_ops_and_output() {
    // Group 0: (10-2)(3-1) + (6-2)(-1-1) = 8, times 0.5 × 4 = 16.
    // Group 1: (4-2)(5+1) + (3-2)(2+1) = 15, times 2 × 0.25 = 7.5. Alpha makes 23.5 into 47.
    // 47 + 5 + 0.5 × 8 = 56; linear: 13; sum: 13 + 2 × (8 - 3) = 23; times 3: 69.
    // 69 / 2 + 10 = 44.5, and the tie goes to 44.
    let line = "--dt=u8:s8:s8 --alpha=2 --beta=0.5 --bia-dt=f32
        --attr-scales=src:per_tensor:f32:1x2+wei:per_ocic:f16:2x1+dst:host_scalar:2
        --attr-zero-points=src:common:2+wei:per_ocic:s8:2x1+dst:common:10
        --attr-post-ops=linear:0.25:-1+sum:2:3+mul:bf16 1x4:4x1";
    let data: [(Argument, &[f64]); 8] = [
        (A, &[10.0, 6.0, 4.0, 3.0]),
        (B, &[3.0, -1.0, 5.0, 2.0]),
        (C, &[8.0]),
        (Scale(Of::A), &[0.5, 2.0]),
        (Scale(Of::B), &[4.0, 0.25]),
        (ZeroPoint(Of::B), &[1.0, -1.0]),
        (Bias, &[5.0]),
        (PostOp(2), &[3.0]),
    ];
    expect(&engine(), line, &data, &[44.0]);
}

#[test]
fn post_ops_apply_in_their_order() {
    let (engine, data) = (bare_engine(), [(A, &[1.0][..]), (B, &[-3.0, 2.0])]);
    expect(&engine, "--attr-post-ops=relu+linear:2:1 1x1:1x2", &data, &[1.0, 5.0]);
    expect(&engine, "--attr-post-ops=linear:2:1+relu 1x1:1x2", &data, &[0.0, 5.0]);
    expect(&engine, "--attr-post-ops=pow:2:3+round 1x1:1x2", &data, &[-54.0, 16.0]);
    // The old byte 0xFE is -2 as s8, and 254 as u8.
    expect(
        &engine,
        "--dt=f32:f32:s8 --attr-post-ops=sum:0.25:2:u8 1x1:1x2",
        &[data[0], data[1], (C, &[-2.0])],
        &[60.0, 65.0],
    );
}

#[test]
fn conversion_is_to_nearest_even_and_saturates() {
    let tiny = 0.5f64.powi(24);
    let cases: [(&str, [f64; 4], [f64; 4]); 6] = [
        ("s8", [0.5, 1.5, -2.5, -300.0], [0.0, 2.0, -2.0, -128.0]),
        ("u8", [-7.0, 254.5, 255.5, 3.5], [0.0, 254.0, 255.0, 4.0]),
        ("s32", [3e9, -3e9, 2.5, -3.5], [2147483647.0, -2147483648.0, 2.0, -4.0]),
        ("bf16", [257.0, 259.0, -257.5, 1.0], [256.0, 260.0, -258.0, 1.0]),
        ("f16", [2049.0, 2051.0, 65519.0, -65520.0], [2048.0, 2052.0, 65504.0, f64::NEG_INFINITY]),
        (
            "f16",
            [0.5 * tiny, 1.5 * tiny, 2.5 * tiny, 1023.5 * tiny],
            [0.0, 2.0 * tiny, 2.0 * tiny, 1024.0 * tiny],
        ),
    ];
    let engine = bare_engine();
    for (dtype, given, expected) in cases {
        expect(
            &engine,
            &format!("--dt=f32:f32:{dtype} 1x1:1x4"),
            &[(A, &[1.0]), (B, &given)],
            &expected,
        );
    }
}

#[test]
fn an_exact_sum_brings_a_bias_back_into_the_range_of_s32() {
    let data = [(A, &[-100.0][..]), (B, &[10.0, -10.0]), (Bias, &[2147483904.0, -2147483904.0])];
    let line = "--dt=s8:s8:s32 --bia-dt=f32 1x1:1x2";
    expect(&bare_engine(), line, &data, &[2147482904.0, -2147482904.0]);
}

#[test]
fn whole_factors_that_cancel_stay_exact() {
    let data = [(A, &[127.0][..]), (B, &[127.0]), (C, &[4_128_941.0])];
    let line = "--dt=s8:s8:s32 --alpha=999983 --beta=-1000003 1x256:256x1";
    expect(&bare_engine(), line, &data, &[419_769.0]);
}

#[test]
fn an_integer_sum_wraps_and_so_does_the_reference() {
    let data = [(A, &[255.0][..]), (B, &[255.0])];
    let wrapped = f64::from((140_000u64 * 255 * 255) as i32);
    expect(&bare_engine(), "--dt=u8:u8:s32 1x140000:140000x1", &data, &[wrapped]);
}

#[test]
fn whole_powers_are_exact_and_zero_has_no_inverse() {
    let (engine, data) = (bare_engine(), [(A, &[1.0][..]), (B, &[0.0, 1107.0, -2.0])]);
    expect(&engine, "--attr-post-ops=pow:1:2 1x1:1x3", &data, &[0.0, 1_225_449.0, 4.0]);
    let data = [data[0], (B, &[0.0, 4.0, -2.0])];
    expect(&engine, "--attr-post-ops=pow:1:-1 1x1:1x3", &data, &[f64::INFINITY, 0.25, -0.5]);
}

#[test]
fn an_alpha_of_zero_leaves_the_product_out() {
    let data = [(A, &[f64::NAN][..]), (B, &[1.0]), (C, &[3.0, -5.0])];
    expect(&bare_engine(), "--alpha=0 --beta=1 1x4:4x2", &data, &[3.0, -5.0]);
}

#[test]
fn nan_passes_through_post_ops_and_becomes_zero_in_an_integer() {
    let engine = bare_engine();
    for op in ["max:f32:per_tensor", "min:f32:per_tensor", "relu", "clip:0:1"] {
        // The first NaN is in the product, and the second in the operand.
        let edit = |argument, tensor: &mut Tensor| match argument {
            B => fill(tensor, |_, col| [f64::NAN, 1.0][col as usize]),
            PostOp(_) => fill(tensor, |_, col| [1.0, f64::NAN][col as usize]),
            _ => {}
        };
        for c in run_with(&engine, &case(&format!("--attr-post-ops={op} 1x1:1x2")), edit) {
            assert!(c[0].is_nan() && c[1].is_nan() == op.contains("f32"), "{op}: {c:?}");
        }
    }
    expect(&engine, "--dt=f32:f32:s8 1x1:1x1", &[(A, &[f64::NAN])], &[0.0]);
}

#[test]
fn four_bit_elements_fill_the_low_half_of_a_byte_first() {
    let engine = bare_engine();
    for (dtype, expected) in [("u4", 9.0 + 10.0 * 2.0), ("s4", -7.0 + 10.0 * 2.0)] {
        let edit = |argument, tensor: &mut Tensor| match argument {
            B => tensor.bytes[0] = 0x29,
            _ => fill(tensor, |_, col| [1.0, 10.0][col as usize]),
        };
        assert_eq!(
            run_with(&engine, &case(&format!("--dt=f32:{dtype}:f32 1x2:2x1")), edit)[0],
            [expected]
        );
    }
}

#[test]
fn every_post_op_in_chains_of_32_with_12_buffers() {
    let chains = [
        "add:f32:1+mul:f16:2+sub:bf16:3+div:s8+min:u8:2+max:s32:1+prelu:2+add:s4:3+add:u4:2+mul:f32+sub:f16:1+add:f32:3
         +relu:0.5+elu:1+gelu_erf+linear:2:0.5+gelu_tanh+swish:1+mish+clip:-3:3+tanh+exp+log+abs+sqrt+square
         +logistic+soft_relu:2+hardswish:0.5:0.25+hardsigmoid:0.5:0.25+pow:2:-1.5+sum:0.5",
        "round+ge:s8:3+add:s8:3+gt:s8:2+add:s8:3+le:s8:1+add:s8:3+lt:s8:3+add:s8:3+eq:s8:3+add:s8:3+ne:s8:3+add:s8:3",
    ];
    let engine = bare_engine();
    for (chain, length) in chains.into_iter().zip([32, 13]) {
        let case = case(&format!(
            "--attr-post-ops={} 21x40:40x23",
            chain.replace(char::is_whitespace, "")
        ));
        assert_eq!((case.post_ops.len(), case.desc().operands().count()), (length, 3 + 12));
        check_case(&engine, &case, Chosen);
    }
}

#[test]
fn each_activation_alone() {
    let ops = "relu:0.1,elu:0.7,gelu_erf,gelu_tanh,swish:1.5,mish,logistic,hardsigmoid:0.2:0.5,hardswish:0.2:0.5,soft_relu:-2,tanh,exp,log,sqrt,pow:2:0.5";
    check(&bare_engine(), &format!("--attr-post-ops={ops} 32x4:4x32"), Chosen);
}

#[test]
fn sum_ab_goes_with_a_bias_and_accumulates() {
    let lines = "--bia-dt=f32 --beta=1 --sum-ab=a,b --dt=f16,u8:s4:f32 2x33x70:1x70x35 --dt=f32 --stag=ba --dtag=ba 64x300:300x40";
    check(&engine(), lines, Families);
}

#[test]
fn sum_ab_is_fused_into_tiled_kernels() {
    let engine = engine();
    for case in cases(
        "--dt=f16 --sum-ab=a,b --beta=0.5 --stag=abc --wtag=abc 2x70x44:2x44x72 --beta=0 --stag=ba --wtag=ba --dtag=ba 72x40:40x40",
    ) {
        let whole = wgemm::Preferences::default().max_scratch(0);
        for algorithm in xtask::check::algorithms(&engine, &case, whole, &Families).unwrap() {
            let (name, outline) = (
                engine.planner().name(algorithm.id()),
                engine.planner().outline(&case.desc(), &whole.algorithm(algorithm)),
            );
            if outline.unwrap().to_string().contains("with sum_ab") {
                check_case(&engine, &case, xtask::check::Breadth::Named(vec![name]));
            } else {
                assert!(!name.starts_with("tiles"), "{}", case.desc());
            }
        }
    }
}

#[test]
fn the_f16_math_mode_and_split_math() {
    check(
        &engine(),
        "--dt=f32,bf16 --attr-fpmath=f16 40x72:72x48 --reset --math=split --dt=f32,f32:bf16:f32,bf16 --wtag=ba 33x70:70x35",
        Families,
    );
}

#[test]
#[ignore = "needs cooperative matrices"]
fn split_math_keeps_rows_of_any_size() {
    let (engine, case) = (engine(), case("--math=split --alpha=1 32x64:64x32"));
    assert!(check_case(&engine, &case, Families).iter().any(|name| name.contains("split-math")));
    let edit = |argument, tensor: &mut Tensor| {
        let old = tensor.clone();
        let size = |line: u64| 10f64.powi(line as i32 - 14);
        fill(tensor, |row, col| {
            old.get([0, 0, 0, 0, row, col]) * size(if argument == A { row } else { col })
        });
    };
    assert!(run_with(&engine, &case, edit).concat().iter().all(|value| value.is_normal()));
}

#[test]
fn a_subnormal_f16_scale_is_kept() {
    let line = "--dt=f16:s8:f32 --wtag=ba --attr-scales=wei:per_ocic:f16:32x1 1x64:64x1";
    let scale = 2f64.powi(-20);
    let data = [(Argument::A, &[1.0][..]), (Argument::B, &[127.0]), (Scale(Of::B), &[scale])];
    expect(&engine(), line, &data, &[64.0 * 127.0 * scale]);
}
