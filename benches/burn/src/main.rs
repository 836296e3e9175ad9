//! Times Burn's matmul on wgemm's headline sizes: Vulkan with SPIR-V, autotuned, on a warm clock.
//!
//! Run it with `cargo run --release` in this folder.

use std::time::{Duration, Instant};

use burn::tensor::{DType, Device, DeviceKind, Distribution, Tensor};

const HEADLINE: &str = include_str!("../../headline.txt");

/// Copies of B take turns up to this many bytes, so that weights come from memory.
const ROTATION_BYTES: usize = 256 << 20;

fn main() {
    let device = Device::vulkan(DeviceKind::default());
    println!("{:<14} {:>4} {:>12} {:>10}", "name", "type", "µs", "error");
    for size in HEADLINE.lines().filter_map(Size::parse) {
        for (dtype, label) in [(DType::F32, "f32"), (DType::F16, "f16")] {
            let (micros, error) = measure(&device, &size, dtype);
            println!("{:<14} {label:>4} {micros:>12.1} {error:>10.1e}", size.name);
        }
    }
}

struct Size {
    name: &'static str,
    batch: usize,
    m: usize,
    n: usize,
    k: usize,
    b_transposed: bool,
}

impl Size {
    fn parse(line: &'static str) -> Option<Self> {
        let (dims, name) = line.strip_prefix("--")?.rsplit(' ').next()?.split_once('n')?;
        let (a, b) = dims.split_once(':')?;
        let from_last = |dims: &str, i: usize| dims.rsplit('x').nth(i)?.parse::<usize>().ok();
        Some(Self {
            name: name.trim_matches('"'),
            batch: from_last(a, 2).unwrap_or(1),
            m: from_last(a, 1)?,
            n: from_last(b, 0)?,
            k: from_last(a, 0)?,
            b_transposed: line.contains("--wtag=ba") || line.contains("--wtag=acb"),
        })
    }
}

/// Returns the median microseconds of one product, and the relative error of C's first row.
fn measure(device: &Device, size: &Size, dtype: DType) -> (f64, f64) {
    let Size { batch, m, n, k, .. } = *size;
    let random = |shape: [usize; 3]| {
        Tensor::<3>::random(shape, Distribution::Uniform(-1.0, 1.0), (device, dtype))
    };
    let a = random([batch, m, k]);
    let copies: Vec<Tensor<3>> = (0..(ROTATION_BYTES / (batch * n * k * dtype.size()))
        .clamp(1, 32))
        .map(|_| match size.b_transposed {
            true => random([batch, n, k]).swap_dims(1, 2),
            false => random([batch, k, n]),
        })
        .collect();
    let error = first_row_error(&a, &copies[0]);

    let run = |calls: usize| {
        let start = Instant::now();
        for b in copies.iter().cycle().take(calls) {
            drop(a.clone().matmul(b.clone()));
        }
        device.sync().expect("the device was lost");
        start.elapsed().as_secs_f64() / calls as f64
    };
    let calls = ((0.03 / run(4)) as usize).clamp(2, 1000);
    let warming = Instant::now();
    while warming.elapsed() < Duration::from_secs(2) {
        run(calls);
    }
    let mut seconds: Vec<f64> = (0..7).map(|_| run(calls)).collect();
    seconds.sort_by(f64::total_cmp);
    (seconds[seconds.len() / 2] * 1e6, error)
}

/// Compares up to 64 elements of C's first row with sums in f64.
fn first_row_error(a: &Tensor<3>, b: &Tensor<3>) -> f64 {
    let read = |tensor: Tensor<3>, rows: usize, cols: usize| -> Vec<f64> {
        let block = tensor.slice([0..1, 0..rows, 0..cols]);
        block.into_data().iter::<f64>().collect()
    };
    let [_, k, n] = b.dims();
    let cols = n.min(64);
    let row = read(a.clone(), 1, k);
    let weights = read(b.clone(), k, cols);
    let got = read(a.clone().matmul(b.clone()), 1, cols);
    let exact = |j: usize| (0..k).map(|i| row[i] * weights[i * cols + j]).sum::<f64>();
    let wrong: f64 = (0..cols).map(|j| (got[j] - exact(j)).powi(2)).sum();
    let whole: f64 = (0..cols).map(|j| exact(j).powi(2)).sum();
    (wrong / whole).sqrt()
}
