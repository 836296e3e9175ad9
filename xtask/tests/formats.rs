//! Weight formats: blocks, minifloats and affine codes.

mod common;

use common::*;
use wgemm::Argument::{Offset, Permutation, Scale, ZeroPoint};
use wgemm::{Argument, DType, Of};
use xtask::case::block_formats;
use xtask::check::Breadth::{Chosen, Families, Named};
use xtask::oracle::{Oracle, Tensor};
use xtask::placed::Placed;

const A: Argument = Argument::A;
const B: Argument = Argument::B;

/// `data/blocks.py` made these with ggml's own package: two blocks, then their weights as f32.
#[test]
fn block_formats_decode_as_ggml_does() {
    let engine = bare_engine();
    for dtype in block_formats() {
        let file = std::fs::read(format!("{}/tests/data/{dtype}.bin", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
        let k = 2 * dtype.block_len();
        let (blocks, weights) = file.split_at(dtype.bytes(k) as usize);
        let weights = Vec::from_iter(
            weights.as_chunks().0.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes))),
        );
        let edit = |argument, tensor: &mut Tensor| match argument {
            B => tensor.bytes[..blocks.len()].copy_from_slice(blocks),
            _ => fill(tensor, |row, col| f64::from(row == col)),
        };
        let line = format!("--dt=f32:{dtype}:f32 {k}x{k}:{k}x1");
        for c in run_on(&engine, &case(&line), &Chosen, edit) {
            assert_eq!(c.len(), weights.len());
            assert!(
                c.iter()
                    .zip(&weights)
                    .all(|(got, weight)| (got - weight).abs() <= 1e-6 * weight.abs().max(1.0)),
                "{dtype}"
            );
        }
    }
}

/// The formats share their main loops' code, so each takes a different two of them.
#[test]
fn block_formats_take_turns_on_the_main_loops() {
    let (engine, families) = (engine(), ["tiles", "staged", "tiny", "rows", "plain"]);
    for (index, dtype) in block_formats().enumerate() {
        let other = ["f16", "f32"][index % 2];
        let line = format!("--dt={other}:{dtype}:{other} --attr-scales=wei:per_oc 3x256:256x24");
        check(&engine, &line, best_of(&engine, &line, families[index % families.len()]));
    }
    let lines = "--dt=f16:q4_0:f32 --offsets=0:32:0 1x256:256x21 --dt=f16:mxfp4:f32 1x96:96x21";
    check(&engine, lines, Families);
}

#[test]
fn blocks_may_run_along_n_or_m() {
    let lines = "--wtag=abx --dt=f16:q8_0:f32 2x3x50:2x50x64
        --dt=f32:iq2_s:f32 --range=k:0 --sum-ab=b 20x7:7x256
        --reset --dt=q4_1:f16:f32 --stag=ba 64x9:9x40";
    check(&engine(), lines, Families);
}

/// One row takes whole blocks or several pieces of one, with f16 arithmetic and without.
#[test]
fn one_row_reads_every_block_format_inside_b_and_at_its_edge() {
    let engines = [engine(), bare_engine()];
    for (dtype, engine) in block_formats().zip(engines.iter().cycle()) {
        let line = format!("--data=wild --dt=f16:{dtype}:f16 1x2304:2304x22");
        assert_eq!(check(engine, &line, Named(vec!["rows4k-1x16x1024".into()])).len(), 1);
    }
}

/// No offset in elements takes these off a 16-byte boundary, but a slice of a buffer may.
#[test]
fn blocks_of_whole_words_may_be_unaligned() {
    let engine = engine();
    for case in cases("--dt=f16:q4_k:f32,f16:q5_k:f32 1x2304:2304x22") {
        let plan = engine.plan(&case.desc().unaligned(Of::B)).unwrap();
        Placed::new(&engine, &Oracle::new(&case), 0).unwrap().verify(&plan).unwrap();
    }
}

/// `data/minifloats.py` made these with `ml_dtypes`: the value of each bit pattern, as f32.
fn values_of(dtype: DType) -> Vec<f64> {
    let bytes =
        std::fs::read(format!("{}/tests/data/{dtype}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap();
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect()
}

const MINIFLOATS: [DType; 3] = [DType::F8E4M3, DType::F8E5M2, DType::F4E2M1];

fn are_same(got: &[f64], expected: &[f64]) -> bool {
    let same = |(x, y): (&f64, &f64)| x == y || (x.is_nan() && y.is_nan());
    got.len() == expected.len() && got.iter().zip(expected).all(same)
}

#[test]
fn every_minifloat_decodes_as_ocp_says() {
    for (dtype, engine) in MINIFLOATS.into_iter().zip([engine(), bare_engine(), engine()]) {
        let values = values_of(dtype);
        let edit = |argument, tensor: &mut Tensor| match (argument, dtype) {
            (B, DType::F4E2M1) => tensor.bytes = (0..8).map(|pair| 0x10 + 0x22 * pair).collect(),
            (B, _) => tensor.bytes = (0..=255).collect(),
            _ => fill(tensor, |_, _| 1.0),
        };
        let line = format!("--dt=f16:{dtype}:f32 1x1:1x{}", values.len());
        for c in run_with(&engine, &case(&line), edit) {
            assert!(are_same(&c, &values), "{dtype}: {c:?}");
        }
    }
}

#[test]
fn minifloats_round_to_even_and_saturate() {
    let engine = bare_engine();
    for dtype in MINIFLOATS {
        let all = values_of(dtype);
        let positive =
            Vec::from_iter(all[..all.len() / 2].iter().copied().filter(|x| x.is_finite()));
        let largest = positive[positive.len() - 1];
        let nan = if dtype == DType::F4E2M1 { 0.0 } else { f64::NAN };
        let mut pairs =
            vec![(2.0 * largest, largest), (f64::NEG_INFINITY, -largest), (f64::NAN, nan)];
        for (index, neighbours) in positive.windows(2).enumerate() {
            let tie = neighbours[0].midpoint(neighbours[1]);
            let [under, over] = [(0.999 * tie, neighbours[0]), (-1.001 * tie, -neighbours[1])];
            pairs.extend([under, (tie, neighbours[index % 2]), over]);
        }
        let (inputs, expected): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let edit = |argument, tensor: &mut Tensor| match argument {
            A => fill(tensor, |_, _| 1.0),
            B => fill(tensor, |_, column| inputs[column as usize]),
            _ => {}
        };
        let line = format!("--dt=f32:f32:{dtype} 1x1:1x{}", inputs.len());
        assert!(are_same(&run_on(&engine, &case(&line), &Chosen, edit)[0], &expected), "{dtype}");
    }
}

#[test]
fn a_nan_past_the_end_of_k_stays_out() {
    // The gaps between these lines hold NaNs.
    let lines = "--dt=f16:f8_e4m3:f32,f16:f8_e5m2:f32 --strides=:1x64: 12x37:37x24";
    check(&engine(), lines, Families);
}

#[test]
fn an_offset_is_added_after_the_scale() {
    let tables =
        "--attr-scales=wei:per_oc --attr-zero-points=wei:per_oc:f16 --attr-offsets=wei:per_oc";
    let data = [
        (A, &[1.0, 2.0][..]),
        (B, &[3.0, 1.0]),
        (Scale(Of::B), &[4.0]),
        (ZeroPoint(Of::B), &[0.5]),
        (Offset(Of::B), &[-1.0]),
    ];
    expect(&bare_engine(), &format!("--dt=s8:u2:f32 {tables} 1x2:2x1"), &data, &[9.0 + 2.0 * 1.0]);
}

#[test]
fn the_last_group_may_be_short() {
    let line = "--dt=s8:s8:f32 --attr-scales=wei:per_ocic:f32:2x2 1x3:3x3";
    let data = [(A, &[1.0][..]), (B, &[1.0]), (Scale(Of::B), &[1.0, 10.0, 100.0, 1000.0])];
    expect(&bare_engine(), line, &data, &[102.0, 102.0, 1020.0]);
}

#[test]
fn a_permutation_picks_columns_of_a_and_stays_inside_it() {
    let data = [
        (A, &[1.0, 2.0, 3.0, 4.0][..]),
        (B, &[1.0, 10.0, 100.0, 1000.0]),
        (Permutation, &[2.0, 0.0, -1.0, 1e9]),
    ];
    expect(&engine(), "--dt=f16:f16:f32 --permutation 1x4:4x1", &data, &[4413.0]);
}
