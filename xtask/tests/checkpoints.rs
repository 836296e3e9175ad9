//! `LinearWeights` on layers that `data/checkpoints.py` packed with their makers' own code.

mod common;

use common::*;
use wgemm::DType::*;
use wgemm::half::f16;
use wgemm::{Argument, Awq, Engine, Gptq, LinearWeights, Matrix, Table};

const OUTPUTS: u64 = 32;
const INPUTS: u64 = 128;

/// A layer's tensors, and its product.
fn read(name: &str) -> (Vec<u8>, Vec<f32>) {
    let path = format!("{}/tests/data/checkpoints/{name}.bin", env!("CARGO_MANIFEST_DIR"));
    let mut tensors = std::fs::read(path).unwrap();
    let product = tensors.split_off(tensors.len() - 4 * OUTPUTS as usize);
    (tensors, bytemuck::pod_collect_to_vec(&product))
}

/// The next `count` elements of a file.
fn take<T: bytemuck::Pod>(bytes: &mut &[u8], count: u64) -> Vec<T> {
    bytemuck::pod_collect_to_vec(bytes.split_off(..count as usize * size_of::<T>()).unwrap())
}

fn product(engine: &Engine, weights: &LinearWeights, outputs: u64) -> Vec<f32> {
    let runtime = engine.runtime();
    let a = Vec::from_iter((0..INPUTS).map(|k| ((k * 37 % 61) as f32 - 30.0) / 16.0));
    let (a, c) = (runtime.upload(&a).unwrap(), runtime.storage(4 * outputs).unwrap());
    let desc = weights.desc(Matrix::new(F32, [1, INPUTS]), Matrix::new(F32, [1, outputs]));
    let plan = engine.plan(&desc).unwrap();
    runtime.submit(|pass| plan.record(pass, &weights.args(&a, &c))).unwrap();
    pollster::block_on(runtime.download(c.slice(..))).unwrap()
}

fn assert_product(engine: &Engine, weights: &LinearWeights, expected: &[f32], name: &str) {
    let got = product(engine, weights, expected.len() as u64);
    let tolerance = 1e-5 * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    assert!(got.iter().zip(expected).all(|(x, y)| (x - y).abs() < tolerance), "{name}: {got:?}");
}

#[test]
fn mlx_and_fp8_layers_multiply_in_place() {
    let engine = bare_engine();
    let groups = |dtype, size| Table::Buffer(Matrix::new(dtype, [OUTPUTS, INPUTS / size]));
    let layers = [
        ("mlx_affine_2", U2, groups(F16, 32)),
        ("mlx_affine_4", U4, groups(F16, 32)),
        ("mlx_affine_8", U8, groups(F16, 32)),
        ("mlx_mxfp4_4", F4E2M1, groups(E8M0, 32)),
        ("mlx_mxfp8_8", F8E4M3, groups(E8M0, 32)),
        ("mlx_nvfp4_4", F4E2M1, groups(F8E4M3, 16)),
        ("fp8", F8E4M3, Table::Groups(Matrix::new(F32, [2, 3]), [24, 48])),
    ];
    for (name, dtype, table) in layers {
        let (tensors, expected) = read(name);
        let (file, codes) =
            (engine.runtime().upload(&tensors).unwrap(), Matrix::new(dtype, [OUTPUTS, INPUTS]));
        let tables = file.slice(codes.buffer_size()..);
        let mut weights = LinearWeights::new(codes, &file).scales(table, tables);
        if name.contains("affine") {
            weights = weights.offsets(table, tables.slice(table.matrix().buffer_size()..));
        }
        assert_product(&engine, &weights, &expected, name);
    }
}

#[test]
fn gptq_layers_unpack_with_act_order_and_without() {
    let engine = bare_engine();
    for bits in [2, 4, 8] {
        let (tensors, expected) = read(&format!("gptq_{bits}"));
        let (rest, words) =
            (&mut &tensors[..], |count: u64| count * OUTPUTS * u64::from(bits) / 32);
        let (qweight, qzeros) = (&take(rest, words(INPUTS)), &take(rest, words(4)));
        let (scales, g_idx) = (&take(rest, 4 * OUTPUTS), take(rest, INPUTS));
        let (shape, g_idx) = ([OUTPUTS, INPUTS], Some(&g_idx[..]));
        let layer =
            Gptq { shape, bits, group_size: 32, is_v2: false, qweight, qzeros, scales, g_idx };

        let weights = layer.unpack().unwrap();
        assert_eq!(weights.permutation().is_some(), bits == 4);
        assert_product(&engine, &weights.upload(engine.runtime()).unwrap(), &expected, "GPTQ");
        let faulty = [
            Gptq { bits: 3, ..layer },
            Gptq { group_size: 0, ..layer },
            Gptq { shape: [u64::MAX, 2], ..layer },
            Gptq { qweight: &qweight[1..], ..layer },
            Gptq { g_idx: Some(&[0; INPUTS as usize]), ..layer },
        ];
        assert!(faulty.iter().all(|layer| layer.unpack().is_err()));
    }
}

#[test]
fn awq_layers_unpack() {
    let (engine, (tensors, expected)) = (bare_engine(), read("awq"));
    let rest = &mut &tensors[..];
    let (qweight, qzeros) = (&take(rest, INPUTS * OUTPUTS / 8), &take(rest, 4 * OUTPUTS / 8));
    let scales: &Vec<f16> = &take(rest, 4 * OUTPUTS);
    let layer = Awq { shape: [OUTPUTS, INPUTS], group_size: 32, qweight, qzeros, scales };
    let weights = layer.unpack().unwrap().upload(engine.runtime()).unwrap();
    assert_product(&engine, &weights, &expected, "AWQ");
}

#[test]
fn an_expert_is_a_part_of_its_stacks_buffers() {
    let (engine, (tensors, expected)) = (bare_engine(), read("mlx_mxfp4_4"));
    let file = engine.runtime().upload(&tensors).unwrap();
    let stack = LinearWeights::new(Matrix::new(F4E2M1, [4, 8, INPUTS]), &file)
        .scales(Matrix::new(E8M0, [4, 8, 4]), file.slice(OUTPUTS * INPUTS / 2..));
    let third = stack.expert(2).unwrap();
    assert_product(&engine, &third, &expected[16..24], "expert");
    assert!(stack.expert(4).is_err() && third.expert(0).is_err());
    assert!(stack.clone().scales(Matrix::new(E8M0, [2, 8, 4]), &file).expert(3).is_err());

    let (argument, _, location) = third.operands().next().unwrap();
    assert_eq!(
        (argument, location.slice().buffer(), location.offset()),
        (Argument::B, &file, 16 * INPUTS)
    );
}
