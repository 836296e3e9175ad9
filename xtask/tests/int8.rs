//! `Math::Int8`, on a device without matrices.

mod common;

use common::*;
use wgemm::{Argument, Math, Preferences};
use xtask::case::block_formats;
use xtask::check::Breadth::Named;

const ROWS: &str = "packedrows-2x16x1024";
const TILES: &str = "packed-16x64x128";

#[test]
fn activations_that_8_bits_hold_give_the_exact_product() {
    // Each group of 32 has whole codes up to 127, and a power of two for its scale.
    let code =
        |row: u64, k: u64| if k % 32 == 5 { -127.0 } else { ((row * 7 + k * 13) % 120) as f64 };
    let activation = |row: u64, k: u64| code(row, k) * 0.5f64.powi((k / 32) as i32);
    let weight = |k: u64, column: u64| ((k * 5 + column * 3) % 15) as f64 - 7.0;
    let exact = |row, column| (0..80).map(|k| activation(row, k) * weight(k, column)).sum::<f64>();
    let expected = Vec::from_iter((0..15).map(|index| exact(index / 5, index % 5)));

    let (engine, case) = (bare_engine(), case("--dt=f32:s4:f32 --wtag=ba --math=int8 3x80:80x5"));
    let results = run_with(&engine, &case, |argument, tensor| match argument {
        Argument::A => fill(tensor, activation),
        Argument::B => fill(tensor, weight),
        _ => {}
    });
    assert!(results.iter().all(|result| *result == expected), "{results:?}");
}

#[test]
fn every_block_format_keeps_the_bound_on_wild_data() {
    let engine = bare_engine();
    for (dtype, entry) in block_formats().zip([ROWS, TILES].into_iter().cycle()) {
        let k = 1024 + dtype.block_len();
        let line = format!("--dt=bf16:{dtype}:f32 --math=int8 --data=wild 3x{k}:{k}x21");
        assert_eq!(check(&engine, &line, Named(vec![entry.into()])), [entry]);
    }
}

#[test]
fn tables_and_a_k_that_ends_inside_a_group() {
    let lines = "--math=int8 --wtag=ba --data=wild
        --dt=f16:u4:f32 --attr-scales=wei:per_ocic:f32:64x1 --attr-zero-points=wei:per_ocic:u4:64x1 3x192:192x21
        --dt=f32:u8:f32 --attr-scales=wei:per_oc --attr-zero-points=wei:common:3:u8 3x75:75x21
        --attr-zero-points= --attr-offsets=wei:per_ocic:bf16:32x1 3x75:75x21
        --dt=f16:f4_e2m1:f32 --attr-offsets= --attr-scales=wei:per_ocic:e8m0:32x1 3x96:96x21";
    let ran = check(&bare_engine(), lines, Named(vec![ROWS.into(), TILES.into()]));
    assert_eq!(ran.len(), 8);
}

#[test]
fn activations_are_quantized_only_when_asked() {
    let engine = bare_engine();
    let desc = case("--dt=f16:q4_k:f16 512x1024:1024x1024").desc();
    let is_offered = |desc| {
        let candidates = engine.planner().rank(&desc, &Preferences::default()).unwrap().candidates;
        candidates.iter().any(|it| engine.planner().name(it.algorithm.id()).starts_with("packed"))
    };
    assert!(is_offered(desc.clone().math(Math::Int8)));
    assert!(!is_offered(desc.clone().math(Math::Int8).invariant()));
    assert!(!is_offered(desc));
}
