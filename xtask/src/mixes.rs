//! `cargo xtask mixes`: every matrix of real GGUF files, multiplied in place in a buffer of the whole file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wgemm::half::f16;
use wgemm::{DType, Engine, LinearWeights, Matrix, wgpu};

/// One row takes GEMV, and these many take tiles.
const ROWS: [u64; 2] = [1, 20];

/// A matrix, or a stack of them, as `mixes/make.py` lists it.
#[derive(Deserialize)]
struct Listed {
    name: String,
    type_id: u32,
    offset: u64,
    shape: Vec<u64>,
    /// Some of its outputs, counted through the stack, with their products and their terms' total sizes.
    outputs: Vec<usize>,
    products: Vec<f64>,
    sizes: Vec<f64>,
}

/// Checks each file in a folder that `mixes/make.py` has filled.
pub fn run(engine: &Engine, folder: &Path) -> Result<()> {
    let entries =
        std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "gguf"));
    files.sort();
    ensure!(!files.is_empty(), "{} has no GGUF files: run xtask/mixes/make.py", folder.display());
    for path in files {
        let counts = check_file(engine, &path).with_context(|| path.display().to_string())?;
        println!("{}: right, with {counts:?}", path.display());
    }
    Ok(())
}

/// Gives how many matrices it has of each type.
fn check_file(engine: &Engine, path: &Path) -> Result<BTreeMap<&'static str, usize>> {
    let file = engine.runtime().upload(&std::fs::read(path)?)?;
    let matrices: Vec<Listed> =
        serde_json::from_slice(&std::fs::read(path.with_extension("json"))?)?;
    let mut counts = BTreeMap::new();
    for listed in matrices {
        let dtype = DType::from_gguf(listed.type_id);
        let dtype = dtype.with_context(|| format!("wgemm has no type {}", listed.type_id))?;
        for rows in ROWS {
            let checked = check_matrix(engine, &file, &listed, dtype, rows);
            checked.with_context(|| format!("{}, {dtype}, by {rows} rows", listed.name))?;
        }
        *counts.entry(dtype.name()).or_default() += 1;
    }
    Ok(counts)
}

fn check_matrix(
    engine: &Engine,
    file: &wgpu::Buffer,
    listed: &Listed,
    dtype: DType,
    rows: u64,
) -> Result<()> {
    let (runtime, stored) = (engine.runtime(), Matrix::new(dtype, &listed.shape));
    let weights = LinearWeights::new(stored, file.slice(listed.offset..));
    let [.., experts, outputs, inputs] = crate::case::shape(&stored);
    // Row `r` is `r + 1` times the activations of `make.py`, which f16 holds exactly.
    let activation =
        |i: u64| ((i % inputs * 37 % 61) as f32 - 30.0) / 16.0 * (i / inputs + 1) as f32;
    let a = Vec::from_iter((0..rows * inputs).map(activation).map(f16::from_f32));
    let c = Matrix::new(DType::F32, [rows, experts, outputs]).swap_axes(0, 1);

    let plan = engine.plan(&weights.desc(Matrix::new(DType::F16, [rows, inputs]), c))?;
    let (a, product) = (runtime.upload(&a)?, runtime.storage(c.buffer_size())?);
    runtime.submit(|pass| plan.record(pass, &weights.args(&a, &product)))?;
    let product: Vec<f32> = pollster::block_on(runtime.download(product.slice(..)))?;

    for (row, factor) in product.chunks((experts * outputs) as usize).zip(1..) {
        for (i, &output) in listed.outputs.iter().enumerate() {
            let (got, expected) = (f64::from(row[output]) / f64::from(factor), listed.products[i]);
            let is_near = (got - expected).abs() <= listed.sizes[i] / 1024.0;
            ensure!(is_near, "output {output} is {got}, but should be {expected}");
        }
    }
    Ok(())
}
