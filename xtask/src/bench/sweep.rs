//! Random problems, to find the kinds of work that nobody has timed.

use std::str::FromStr;

use fastrand::Rng;
use wgemm::DType::{self, Q4_0, Q4_1, Q4K, Q5_0, Q5_1, Q5K, Q6K, Q8_0};

/// The list is fixed, so that a seed always gives the same problems.
const BLOCK_FORMATS: [DType; 8] = [Q4_0, Q5_0, Q8_0, Q4K, Q5K, Q6K, Q4_1, Q5_1];

/// Each of the batch, M, N and K is log-uniform up to this.
const LARGEST_SIZE: f64 = 4e6;
/// Problems past either limit are drawn again.
const MOST_ELEMENTS: f64 = 6.4e7;
const MOST_MULTIPLY_ADDS: f64 = 5e10;

/// The group of the integer weights' scales.
const GROUP: u64 = 32;

const EPILOGUES: [&str; 5] = [
    "",
    "--bia-dt=f32 --bia_mask=4",
    "--bia-dt=f32 --bia_mask=4 --attr-post-ops=gelu_erf",
    "--attr-post-ops=add:f16:per_tensor",
    "--beta=1",
];

/// `COUNT[:SEED]`.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    count: u16,
    seed: u64,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (count, seed) = text.split_once(':').unwrap_or((text, "0"));
        let sweep = count.parse().ok().zip(seed.parse().ok());
        let fault = || format!("it must be COUNT or COUNT:SEED, with a count up to {}", u16::MAX);
        sweep.map(|(count, seed)| Self { count, seed }).ok_or_else(fault)
    }
}

impl Sweep {
    /// Its problems, as the lines of a list.
    pub fn list(self) -> String {
        let mut rng = Rng::with_seed(self.seed);
        (0..self.count).map(|_| problem(&mut rng)).collect()
    }
}

fn problem(rng: &mut Rng) -> String {
    let block = BLOCK_FORMATS[rng.usize(..BLOCK_FORMATS.len())];
    let scales = format!("--attr-scales=wei:per_ocic:f16:{GROUP}x1");
    // Each with what K must be a multiple of.
    let kinds = [
        ("f32".into(), 1),
        ("f16".into(), 1),
        ("bf16".into(), 1),
        ("s8:s8:s32".into(), 1),
        (format!("f16:u4:f16 {scales}"), GROUP),
        (format!("f16:{block}:f16"), block.block_len()),
        (format!("f32:{block}:f32"), block.block_len()),
    ];
    let (types, granule): &(String, u64) = &kinds[rng.usize(..kinds.len())];

    let mut layout = || if rng.bool() { "abc" } else { "acb" };
    let (a, b, c) = (layout(), layout(), layout());
    // Quantized weights run along K.
    let b = if *granule > 1 { "acb" } else { b };
    let epilogue = EPILOGUES[rng.usize(..EPILOGUES.len())];
    let [batch, m, n, k] = sizes(rng, *granule);
    format!(
        "--reset --dt={types} --stag={a} --wtag={b} --dtag={c} {epilogue} {batch}x{m}x{k}:{batch}x{k}x{n}\n"
    )
}

/// The batch, M, N and K.
fn sizes(rng: &mut Rng, granule: u64) -> [u64; 4] {
    loop {
        let mut sizes = [0; 4].map(|_| LARGEST_SIZE.powf(rng.f64()) as u64);
        sizes[3] = sizes[3].next_multiple_of(granule);
        let [batch, m, n, k] = sizes.map(|size| size as f64);
        if batch * (m * k + k * n + m * n) <= MOST_ELEMENTS
            && batch * m * n * k <= MOST_MULTIPLY_ADDS
        {
            return sizes;
        }
    }
}
