//! Kinds of input that have broken other GPU GEMMs. Unless a test says otherwise, C starts as NaN,
//! and NaN lies between the elements of every float operand.

mod common;

use common::*;
use pollster::block_on;
use wgemm::DType::{F32, S8};
use wgemm::{Argument, Error, GemmArgs, GemmDesc, Location, Matrix, Of, Preferences};
use xtask::check::Breadth::{All, Chosen, Families};
use xtask::oracle::Oracle;
use xtask::placed::Placed;

const TYPES: &str = "f32,f16,bf16,s8:s8:s32,u8:s8:u8,u8:u4:s8,f16:s4:f16,f32:u8:bf16";

#[test]
fn smaller_than_a_tile() {
    check(&engine(), "--dt=f32,f16 1x1:1x1 4x4:4x2", Families);
}

#[test]
fn k_is_no_multiple_of_a_load() {
    check(
        &bare_engine(),
        &format!("--dt={TYPES} 16x6:6x16 16x126:126x16 --wtag=ba 16x126:126x16"),
        Chosen,
    );
}

#[test]
fn the_last_fragment_overhangs() {
    check(&engine(), "--dt=f16 --bia-dt=undef,f16 17x32:32x64", Families);
}

#[test]
fn old_nan_in_c_and_nan_beside_the_data() {
    let engine = engine();
    let names = check(&engine, "65x4:4x65 8x4096:4096x8", Families);
    assert!(names.iter().any(|name| name.contains("+split")));
    check(
        &engine,
        "--dt=f32,f16 --strides=48x1:1x48:40x1 33x44:44x36 --strides=1x40:40x1:40x1 36x41:41x36",
        Families,
    );
    // Beta is declared, but zero in this call.
    let zero = case("20x20:20x20");
    let plan = engine.plan(&zero.desc().beta()).unwrap();
    Placed::new(&engine, &Oracle::new(&zero), 0).unwrap().verify(&plan).unwrap();
}

#[test]
fn nan_or_infinity_in_a_reaches_only_its_row() {
    let engine = engine();
    for (line, bad) in [("20x37:37x20", f64::NAN), ("--dt=f16:f16:f32 20x37:37x20", f64::INFINITY)]
    {
        let poison = |argument, tensor: &mut xtask::oracle::Tensor| {
            if argument == Argument::A {
                tensor.set([0, 0, 0, 0, 19, 36], bad)
            }
        };
        for c in run_with(&engine, &case(line), poison) {
            assert!(c.iter().enumerate().all(|(i, value)| value.is_finite() == (i / 20 != 19)));
        }
    }
}

#[test]
fn every_run_gives_the_same_bits() {
    let (engine, case) = (engine(), case("4x8192:8192x64"));
    let oracle = Oracle::new(&case);
    for algorithm in
        xtask::check::algorithms(&engine, &case, Preferences::default(), &Families).unwrap()
    {
        let plan =
            engine.plan_with(&case.desc(), &Preferences::default().algorithm(algorithm)).unwrap();
        let placed = Placed::new(&engine, &oracle, 0).unwrap();
        let run = || placed.verify(&plan).and_then(|_| placed.read(Argument::C)).unwrap();
        let first = run();
        assert!((1..20).all(|_| run() == first));
    }
}

#[test]
fn a_thousand_calls_share_a_submit() {
    for engine in [engine(), bare_engine()] {
        let (runtime, one) = (engine.runtime(), Matrix::new(F32, [1, 1]));
        let plan = engine.plan(&GemmDesc::new(one, one, one).unaligned(Of::C)).unwrap();
        let inputs = Vec::from_iter((0..1000u16).map(|i| runtime.upload(&[f32::from(i)]).unwrap()));
        let c = runtime.storage(4000).unwrap();
        let call = |(i, a): (u16, _)| {
            GemmArgs::new(a, &inputs[2], Location::at(&c, i.into())).alpha(f32::from(i))
        };
        runtime
            .submit(|pass| (0..).zip(&inputs).try_for_each(|input| plan.record(pass, &call(input))))
            .unwrap();
        let got: Vec<f32> = block_on(runtime.download(c.slice(..))).unwrap();
        assert_eq!(got, Vec::from_iter((0..1000).map(|i| (2 * i * i) as f32)));
    }
}

#[test]
fn an_empty_c_records_nothing() {
    let engine = bare_engine();
    for case in cases("1x64:64x0 0x4:4x4 0x4x4:1x4x4") {
        let oracle = Oracle::new(&case);
        let bound = engine
            .plan(&case.desc())
            .unwrap()
            .bind(&Placed::new(&engine, &oracle, 0).unwrap().args());
        assert_eq!(bound.unwrap().dispatches(), 0);
    }
    // The sums of A's rows do not depend on N.
    check(&engine, "--sum-ab=a 3x64:64x0", Chosen);
}

#[test]
fn k_is_zero() {
    let engine = bare_engine();
    expect(
        &engine,
        "--beta=0.5 2x0:0x2",
        &[(Argument::C, &[2.0, 4.0, 6.0, 8.0])],
        &[1.0, 2.0, 3.0, 4.0],
    );
    check(
        &engine,
        "--dt=u8:s8:f16 --bia-dt=f32 --attr-zero-points=src:common:3 --attr-scales=wei:per_ocic --sum-ab=b 5x0:0x7",
        All,
    );
}

#[test]
fn past_the_dispatch_limit() {
    let engine = bare_engine();
    check(&engine, "65536x1x1:65536x1x1", Chosen);
    let plain = ["plain".to_owned()];
    assert_eq!(
        check(&engine, "560001x1:1x17", xtask::check::Breadth::Named(plain.to_vec())),
        plain
    );
}

#[test]
fn past_and_at_the_binding_limit() {
    let lines = "--wtag=ab,ba 1x4096:4096x8193 --wtag=ba --offsets=0:4:0 1x4096:4096x8192";
    check(&bare_engine(), lines, Chosen);
}

#[test]
fn windows_along_every_axis() {
    let lines = "
        --stag=ab,ba --wtag=ab,ba 70x90:90x80
        --reset --beta=1 --sum-ab=a 9x3x20x30:9x1x30x20 --reset --strides=4000x1:3000x1:5000x1 3x4:4x5
        --reset --dt=s8:u4:s8 --attr-scales=wei:per_ocic:f16:48x1+dst:per_ocic:f32:1x3 --attr-zero-points=src:per_tensor:s8:1x32 41x1152:1152x99
        --reset --dt=f16:q4_0:f16 3x16384:16384x5
        --reset --dt=f16 --attr-post-ops=add:f32:3+add:f16:3+add:s4:3+add:f32:3+add:u8:3+add:f32:3+mul:f32:3 61x8:8x63";
    check(&cramped_engine(8192), lines, Chosen);
}

#[test]
fn a_cap_that_the_device_cannot_meet_says_what_would_do() {
    let (engine, desc) = (cramped_engine(8192), case("2x4000:4000x8").desc());
    let capped = |bytes| engine.plan_with(&desc, &Preferences::default().max_scratch(bytes));
    let Err(Error::ScratchCap { cap: 0, needed }) = capped(0) else { panic!("K must be cut") };
    assert!(capped(needed).is_ok() && capped(needed - 1).is_err());
}

#[test]
fn long_k() {
    let engine = bare_engine();
    check(&engine, "1x500000:500000x1", Chosen);
    let plain =
        engine.planner().rank(&case("1x500000:500000x1").desc(), &Preferences::default()).unwrap();
    let plain = plain.candidates.iter().filter(|candidate| candidate.algorithm.id().entry == 1);
    assert!(plain.map(|candidate| candidate.estimate.k0).max() <= Some(1 << 17));
}

#[test]
fn small_workgroup_memory() {
    let engine = bare_engine();
    check(&engine, "512x512:512x512", Chosen);
    check(
        &engine,
        &format!("--dt={TYPES} --wtag=ba 1x512:512x512 2x512:512x512 64x512:512x64"),
        Chosen,
    );
}

#[test]
fn too_many_bindings() {
    let line = "--dt=u8:s8:f32 --attr-scales=src:per_dim_0+wei:per_oc --attr-zero-points=src:per_dim_0:u8+wei:per_oc:s8
        --bia-dt=f32 --attr-post-ops=add:f32:per_tensor 20x64:64x24";
    let engine = bare_engine();
    assert!(engine.plan(&case(line).desc()).unwrap().outline().to_string().contains("gather"));
    check(&engine, line, Families);
}

#[test]
fn alike_descriptions_get_their_own_results() {
    let lines = "--attr-post-ops=relu,relu:0.5,relu:0.25,elu:0.5,swish:0.5 8x8:8x8 --bia-dt=f32 --bia_mask=1,2 --attr-post-ops= 8x8:8x8";
    check(&engine(), lines, Chosen);
}

#[test]
fn groups_against_tiles() {
    let lines = "--wtag=ba --dt=s8:s8:f32,f16:u4:f16
        --attr-scales=wei:per_ocic:f32:16x1 --attr-zero-points=wei:per_ocic:u4:32x1 20x64:64x20
        --attr-scales=wei:per_ocic:f32:32x1 3x544:544x20
        --attr-scales=wei:per_ocic:f32:7x2 --attr-zero-points=src:per_tensor:s8:1x1 3x35:35x20";
    let names = check(&engine(), lines, Families);
    assert!(
        names.iter().any(|name| name.contains("+split"))
            && names.iter().any(|name| !name.contains("+split"))
    );
}

#[test]
fn broadcast_quantized_weights() {
    let line = "--dt=f32:u4:f32 --attr-scales=wei:per_ocic:f16:32x1 --attr-zero-points=wei:per_ocic:u4:32x1 2x5x64:1x64x24";
    check(&bare_engine(), line, Chosen);
}

#[test]
fn packed_bits_that_spell_nan() {
    let engine = engine();
    for case in cases("--wtag=ba --dt=f16:u4:f32,u8:s8:s32 4x64:64x16") {
        let spell = |_, tensor: &mut xtask::oracle::Tensor| {
            if tensor.guard == 0 && !tensor.dtype().is_float() {
                tensor.bytes = [0x01, 0x7C, 0xFF, 0xFF].repeat(tensor.bytes.len() / 4);
            }
        };
        assert!(run_with(&engine, &case, spell).concat().iter().all(|value| value.is_finite()));
    }
}

#[test]
fn one_column_with_an_epilogue() {
    check(&engine(), "--bia-dt=f32 --bia_mask=1 --attr-post-ops=gelu_tanh 4x3:3x1 4096x3:3x1", All);
}

#[test]
fn nothing_passes_through_a_narrower_type() {
    let engine = engine();
    expect(
        &engine,
        "--dt=f16 1x4:4x1",
        &[(Argument::A, &[16.0]), (Argument::B, &[2250.0, 2250.0, -2250.0, -2250.0])],
        &[0.0],
    );
    let identity = Vec::from_iter((0..256).map(|i| f64::from(i % 17 == 0)));
    expect(
        &engine,
        "16x16:16x16",
        &[(Argument::A, &[70000.0]), (Argument::B, &identity)],
        &[70000.0; 256],
    );
    let all = [
        (Argument::A, &[127.0][..]),
        (Argument::B, &[127.0]),
        (Argument::C, &[2.0]),
        (Argument::Bias, &[4.0]),
    ];
    expect(&engine, "--dt=s8:s8:s32 1x4099:4099x1", &all[..2], &[66_112_771.0]);
    expect(
        &engine,
        "--dt=s8:s8:s32 --alpha=-3 --beta=1 --bia-dt=s32 1x4099:4099x1",
        &all,
        &[-198_338_307.0],
    );
    expect(&engine, "--dt=s8:s8:s32 --alpha=64 1x4099:4099x1", &all[..2], &[i32::MAX.into()]);
}

#[test]
fn activations_do_not_overflow() {
    let engine = bare_engine();
    let through = |op: &str, values: [f64; 2]| {
        let edit = |argument, tensor: &mut _| {
            fill(tensor, |_, col| if argument == Argument::B { values[col as usize] } else { 1.0 })
        };
        run_with(&engine, &case(&format!("--attr-post-ops={op} 1x1:1x2")), edit).remove(0)
    };
    assert_eq!(through("tanh", [-100.0, 100.0]), [-1.0, 1.0]);
    assert_eq!(through("logistic", [-1e30, 1e30]), [0.0, 1.0]);
    for op in ["gelu_erf", "gelu_tanh", "mish", "swish:2", "soft_relu:1"] {
        let c = through(op, [-14.0, 1e4]);
        assert!(c[0].abs() < 2e-5 && c[1] == 1e4, "{op}: {c:?}");
    }
}

#[test]
fn awkward_strides() {
    let lines = "
        --strides=32x1::,0x1:: 1x4:4x3
        --strides=5x1:: --offsets=1:0:0 2x3:3x4
        --reset --strides=0x1:: 20x8:8x20
        --strides=0x8x1:: 3x20x8:3x8x20
        --strides=80x2:88x2:96x2 20x20:20x20
        --strides=::2x3 3x5:5x2
        --reset --stag=acbd --wtag=acbd --dtag=acbd 2x3x2x4:2x3x4x4";
    check(&bare_engine(), lines, Chosen);
}

#[test]
fn an_awkward_view_does_not_fall_to_the_plain_kernel() {
    let engine = bare_engine();
    let plan = engine
        .plan(&case("--strides=1024x2:1024x2:1024x2 --offsets=1:1:1 512x512:512x512").desc())
        .unwrap();
    assert!(engine.planner().name(plan.algorithm().id()).starts_with("tiles"));
}

#[test]
fn neighbours_in_one_word() {
    let line =
        "--dt=f16,f32:f32:bf16,s8:s8:s8 --strides=::9x1,::20x2 --offsets=0:0:1 --beta=1 5x8:8x7";
    check(&bare_engine(), line, Chosen);
    check(&engine(), line, Chosen);
}

#[test]
fn one_buffer_for_all() {
    check(&bare_engine(), "--one-buffer 4x4:4x4 --bia-dt=f32 --sum-ab=b 4x4096:4096x4", Families);
}

#[test]
fn inputs_may_share_bytes_and_blocks_may_share_a_matrix() {
    let engine = bare_engine();
    let runtime = engine.runtime();
    let old = Vec::from_iter((0..96 * 96).map(|i| (i % 7 - 3) as f32));
    let (whole, gram) = (runtime.upload(&old).unwrap(), runtime.storage(4 * 96 * 96).unwrap());
    let block = |[row, col]: [u64; 2], shape: [u64; 2]| {
        Matrix::strided(F32, shape, [96, 1]).at(Location::at(&whole, row * 96 + col))
    };

    let mut encoder = runtime.device().create_command_encoder(&Default::default());
    let square = Matrix::new(F32, [96, 96]);
    engine
        .gemm(&mut encoder, square.at(&whole), square.transposed().at(&whole), square.at(&gram))
        .unwrap();
    // The update of blocked LU, at a boundary that is not aligned.
    let (a, b, c) = (block([33, 0], [63, 33]), block([0, 33], [33, 63]), block([33, 33], [63, 63]));
    engine.gemm_scaled(&mut encoder, -1.0, a, b, 1.0, c).unwrap();
    let overlapping = engine.gemm(&mut encoder, block([33, 1], [63, 33]), b, c);
    assert_eq!(overlapping, Err(Error::Overlap { output: Argument::C, other: Argument::A }));
    runtime.queue().submit([encoder.finish()]);

    let [whole, gram]: [Vec<f32>; 2] =
        [whole, gram].map(|buffer| block_on(runtime.download(buffer.slice(..))).unwrap());
    for (i, j) in (0..96).flat_map(|i| (0..96).map(move |j| (i, j))) {
        let update: f32 =
            (0..33).filter(|_| i >= 33 && j >= 33).map(|k| old[i * 96 + k] * old[k * 96 + j]).sum();
        assert_eq!(whole[i * 96 + j], old[i * 96 + j] - update);
        assert_eq!(
            gram[i * 96 + j],
            (0..96).map(|k| old[i * 96 + k] * old[j * 96 + k]).sum::<f32>()
        );
    }
}

#[test]
fn a_post_op_operand_may_be_exactly_c() {
    let engine = bare_engine();
    let (runtime, matrix) = (engine.runtime(), Matrix::new(S8, [3, 3]));
    let desc = GemmDesc::new(matrix, matrix, matrix)
        .post_op(wgemm::PostOp::Binary(wgemm::BinaryOp::Mul, matrix))
        .aliased();
    let (ones, c) = (
        runtime.upload(&[1i8; 9]).unwrap(),
        runtime.upload(&[1i8, 2, 3, 4, 5, 6, 7, 8, 9]).unwrap(),
    );
    runtime
        .submit(|pass| {
            engine.plan(&desc)?.record(pass, &GemmArgs::new(&ones, &ones, &c).post_op(0, &c))
        })
        .unwrap();
    assert_eq!(
        block_on(runtime.download::<i8>(c.slice(..))).unwrap(),
        [3, 6, 9, 12, 15, 18, 21, 24, 27, 0, 0, 0]
    );
}

#[test]
fn tuning_holds_only_for_its_own_alignment() {
    let engine = bare_engine();
    let lines = "--dt=f16 64x64:64x64 --offsets=1:1:1 64x64:64x64 --offsets=0 --strides=65x1:65x1:65x1 64x64:64x64";
    let descs = Vec::from_iter(cases(lines).iter().map(|case| case.desc()));
    let chosen =
        || Vec::from_iter(descs.iter().map(|desc| engine.plan(desc).unwrap().algorithm().id()));
    let before = chosen();

    // With the model's choices excluded, the winner of tuning is one that it would not make.
    let names = before.iter().map(|&id| engine.planner().name(id));
    let entries = names.map(|name| name.split('+').next().unwrap().to_owned());
    let options = std::collections::BTreeSet::from_iter(entries)
        .into_iter()
        .fold(options(), |options, entry| options.exclude(entry));
    let flags =
        xtask::device::DeviceFlags { limits: xtask::device::Limits::Default, ..Default::default() };
    let other = flags.engine(options).unwrap();
    let tuned = other.tune(&descs[0], &Preferences::default(), std::time::Duration::from_secs(2));
    engine.import_tuning(&other.export_tuning()).unwrap();

    let winner = tuned.unwrap()[0].algorithm.id();
    assert!(!before.contains(&winner));
    assert_eq!(chosen(), [winner, before[1], before[2]]);
}

#[test]
fn ranged_sizes_are_right_in_every_kind_of_type() {
    let lines = "--dt=f16,bf16:bf16:f32,u8:s8:s32,f16:u4:f16,f16:q4_0:f32,f32:q4_k:f32 --wtag=ba
        --range=m:1 --range=n:40 --range=k:256 20x512:512x48";
    check(&engine(), lines, Chosen);
}

#[test]
fn whatever_is_ranked_for_a_range_can_be_planned() {
    let engine = bare_engine();
    for case in cases("--range=k:0 8x512:512x16 --reset --range=m:0 --wtag=ba 40x512:512x16") {
        for candidate in
            engine.planner().rank(&case.desc(), &Preferences::default()).unwrap().candidates
        {
            let named = Preferences::default().algorithm(candidate.algorithm);
            engine.planner().outline(&case.desc(), &named).unwrap();
        }
        check_case(&engine, &case, Families);
    }
}
