//! A linear layer with 4-bit weights, a bias, GELU and a residual, planned once for any number of
//! tokens up to 64.

use wgemm::DType::{F32, U4};
use wgemm::{Axis, BinaryOp, Engine, LinearWeights, Matrix, PostOp, Quantized};

const WIDTH: u64 = 256;
const MAX_TOKENS: u64 = 64;

fn main() -> wgemm::Result<()> {
    let engine = Engine::request()?;
    let runtime = engine.runtime();
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise =
        |count: u64, size: f32| Vec::from_iter((0..count).map(|_| size * (random.f32() - 0.5)));
    let weights = noise(WIDTH * WIDTH, 0.2);
    let (bias, input) =
        (runtime.upload(&noise(WIDTH, 1.0))?, runtime.upload(&noise(MAX_TOKENS * WIDTH, 2.0))?);

    let tokens = Matrix::new(F32, [MAX_TOKENS, WIDTH]);
    let layer = |weights: LinearWeights, count: u64| -> wgemm::Result<Vec<f32>> {
        let desc = (weights.desc(tokens, tokens))
            .bias(Matrix::new(F32, [WIDTH]))
            .post_op(PostOp::Gelu)
            .post_op(PostOp::Binary(BinaryOp::Add, tokens))
            .range(Axis::M, 1..=MAX_TOKENS);
        let plan = engine.plan(&desc)?;

        let output = runtime.storage(F32.bytes(count * WIDTH))?;
        let args =
            weights.args(&input, &output).bias(&bias).post_op(1, &input).size(Axis::M, count);
        runtime.submit(|pass| plan.record(pass, &args))?;
        Ok(pollster::block_on(runtime.download(output.slice(..)))?)
    };

    let exact = layer(LinearWeights::upload(runtime, &weights, [WIDTH, WIDTH])?, 5)?;
    let quantized = layer(Quantized::new(&weights, [WIDTH, WIDTH], U4, 32)?.upload(runtime)?, 5)?;
    let norm = |values: &mut dyn Iterator<Item = f32>| values.map(|x| x * x).sum::<f32>().sqrt();
    let error = norm(&mut exact.iter().zip(&quantized).map(|(a, b)| a - b))
        / norm(&mut exact.iter().copied());
    println!("4-bit weights change the output by {:.1}%", 100.0 * error);
    Ok(())
}
