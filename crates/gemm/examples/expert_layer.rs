//! A mixture-of-experts layer with its router, bound once and recorded as one sequence. The host never learns which
//! experts a token meets. The result is checked against the CPU.

use wgemm::DType::F32;
use wgemm::kernel::{Arg, BinaryKernel};
use wgemm::{Engine, Gate, GateLayout, LinearWeights, Matrix, Sequence};

const TOKENS: u64 = 12;
const WIDTH: u64 = 64;
const HIDDEN: u64 = 32;
const EXPERTS: u64 = 8;
/// How many experts a token meets.
const USED: u64 = 2;

/// Picks each token's experts, and weighs them by a softmax of their logits.
const ROUTER: &str = "
    struct Scalars { tokens: u32, experts: u32, used: u32 }
    var<immediate> scalars: Scalars;
    @group(0) @binding(0) var<storage, read_write> logits: array<f32>;
    @group(0) @binding(1) var<storage, read_write> routes: array<i32>;
    @group(0) @binding(2) var<storage, read_write> weights: array<f32>;

    @compute @workgroup_size(64)
    fn route(@builtin(global_invocation_id) id: vec3u) {
        if id.x >= scalars.tokens { return; }
        let row = id.x * scalars.experts;
        let first = id.x * scalars.used;
        for (var i = first; i < first + scalars.used; i++) {
            var best = row;
            for (var other = row; other < row + scalars.experts; other++) {
                if logits[other] > logits[best] { best = other; }
            }
            routes[i] = i32(best - row);
            weights[i] = logits[best];
            logits[best] = -3e38;
        }
        let top = weights[first];
        var sum = 0.0;
        for (var i = first; i < first + scalars.used; i++) { sum += exp(weights[i] - top); }
        for (var i = first; i < first + scalars.used; i++) { weights[i] = exp(weights[i] - top) / sum; }
    }";

/// Each is stored `[outputs, inputs]`, after any axis of experts.
struct Weights {
    router: Vec<f32>,
    /// An expert's gate rows come before its up rows.
    gate_up: Vec<f32>,
    down: Vec<f32>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |count: u64| Vec::from_iter((0..count).map(|_| 0.5 * random.f32() - 0.25));
    let (router, gate_up, down) =
        (draw(EXPERTS * WIDTH), draw(EXPERTS * 2 * HIDDEN * WIDTH), draw(EXPERTS * WIDTH * HIDDEN));
    let (weights, tokens) = (Weights { router, gate_up, down }, draw(TOKENS * WIDTH));

    let got = on_gpu(&weights, &tokens)?;
    let expected = tokens.chunks(WIDTH as usize).flat_map(|token| on_cpu(&weights, token));
    let error =
        got.iter().zip(expected).map(|(got, expected)| (got - expected).abs()).fold(0.0, f32::max);
    println!("{TOKENS} tokens through {USED} of {EXPERTS} experts, off by at most {error:e}");
    assert!(error < 1e-5);
    Ok(())
}

/// The tokens, each plus what its experts make of it.
fn on_gpu(weights: &Weights, tokens: &[f32]) -> Result<Vec<f32>, Box<dyn std::error::Error>> {
    let engine = Engine::request()?;
    let runtime = engine.runtime();
    let router = LinearWeights::upload(runtime, &weights.router, [EXPERTS, WIDTH])?;
    let gate_up = LinearWeights::upload(runtime, &weights.gate_up, [EXPERTS, 2 * HIDDEN, WIDTH])?;
    let down = LinearWeights::upload(runtime, &weights.down, [EXPERTS, WIDTH, HIDDEN])?;

    let [state, logits, hidden] = [[TOKENS, WIDTH], [TOKENS, EXPERTS], [TOKENS * USED, HIDDEN]]
        .map(|shape| Matrix::new(F32, shape));
    let score = engine.plan(&router.desc(state, logits))?;
    let route = BinaryKernel::new(ROUTER, "route")?.realize(runtime)?;
    let expand = engine
        .plan(&gate_up.desc(state, hidden).routed(USED).gated(Gate::SWIGLU, GateLayout::Halves))?;
    let project = engine.plan(&down.desc(hidden, state).routed_and_summed(USED, F32).beta())?;

    let (state, logits, hidden) = (
        runtime.upload(tokens)?,
        runtime.storage(logits.buffer_size())?,
        runtime.storage(hidden.buffer_size())?,
    );
    let (routes, route_weights) =
        (runtime.storage(4 * TOKENS * USED)?, runtime.storage(4 * TOKENS * USED)?);
    let route_args = [
        Arg::buffer("logits", logits.slice(..)),
        Arg::buffer("routes", routes.slice(..)),
        Arg::buffer("weights", route_weights.slice(..)),
        Arg::u32("tokens", TOKENS as u32),
        Arg::u32("experts", EXPERTS as u32),
        Arg::u32("used", USED as u32),
    ];

    let mut layer = Sequence::new();
    layer.push(score.bind(&router.args(&state, &logits))?);
    layer
        .push(route.bind(route.workgroups_for(TOKENS), &route_args)?.ok_or("there are no tokens")?);
    layer.push(expand.bind(&gate_up.args(&state, &hidden).routes(&routes))?);
    layer.push(project.bind(
        &down.args(&hidden, &state).routes(&routes).route_weights(&route_weights).beta(1.0),
    )?);

    let mut encoder = runtime.device().create_command_encoder(&Default::default());
    layer.encode(&mut encoder);
    runtime.queue().submit([encoder.finish()]);
    Ok(pollster::block_on(runtime.download(state.slice(..)))?)
}

fn on_cpu(weights: &Weights, token: &[f32]) -> Vec<f32> {
    let mut best = Vec::from_iter(linear(&weights.router, token).into_iter().enumerate());
    best.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    best.truncate(USED as usize);
    let total: f32 = best.iter().map(|(_, logit)| logit.exp()).sum();

    let mut result = token.to_vec();
    for (expert, logit) in best {
        let [gate_up, down] = [&weights.gate_up, &weights.down].map(|stack| {
            let length = stack.len() / EXPERTS as usize;
            &stack[expert * length..][..length]
        });
        let both = linear(gate_up, token);
        let (gates, ups) = both.split_at(HIDDEN as usize);
        let hidden = Vec::from_iter(
            gates.iter().zip(ups).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up),
        );
        for (sum, value) in result.iter_mut().zip(linear(down, &hidden)) {
            *sum += logit.exp() / total * value;
        }
    }
    result
}

fn linear(weights: &[f32], inputs: &[f32]) -> Vec<f32> {
    let dot = |row: &[f32]| row.iter().zip(inputs).map(|(weight, input)| weight * input).sum();
    weights.chunks(inputs.len()).map(dot).collect()
}

#[test]
fn it_agrees_with_the_cpu() {
    main().unwrap();
}
