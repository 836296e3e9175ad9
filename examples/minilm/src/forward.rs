//! One forward pass: seven plans that all layers share, and one scratch buffer for everything.

use std::collections::HashMap;

use anyhow::{Context, Result};
use wgemm::DType::F32;
use wgemm::scratch::{Layout, Registry};
use wgemm::wgpu::ComputePass;
use wgemm::{BinaryOp, Engine, GemmArgs, GemmDesc, Location, Matrix, Of, Plan, PostOp};

use crate::rows::RowKernels;
use crate::weights::{Linear, Weights};

/// The products of a layer in their order, which is also how the registry counts time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Qkv,
    Scores,
    Attend,
    Mix,
    Up,
    Down,
    Pool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    State,
    /// What a step writes.
    Output(Step),
    /// What a step's plan needs for itself.
    Plan(Step),
}

pub struct Forward<'a> {
    engine: &'a Engine,
    weights: &'a Weights,
    sentences: u64,
    length: u64,
    plans: HashMap<Step, Plan>,
    layout: Layout<Piece>,
}

impl<'a> Forward<'a> {
    pub fn plan(
        engine: &'a Engine,
        weights: &'a Weights,
        sentences: u64,
        length: u64,
    ) -> Result<Self> {
        let (config, layer) = (&weights.config, &weights.layers[0]);
        let (width, heads) = (config.hidden_size, config.num_attention_heads);
        let tokens = |width: u64| Matrix::new(F32, [sentences * length, width]);
        // Heads are views of rows of `pitch` elements. Nothing is copied to split or join them.
        let by_head = |pitch: u64| {
            Matrix::strided(
                F32,
                [sentences, heads, length, width / heads],
                [length * pitch, width / heads, pitch, 1],
            )
        };
        let scores = Matrix::new(F32, [sentences, heads, length, length]);
        let [state, wide, qkv] = [width, config.intermediate_size, 3 * width].map(tokens);
        let linear = |linear: &Linear, a: Matrix, c: Matrix| {
            linear.weights.desc(a, c).bias(Matrix::new(F32, &c.shape()[1..]))
        };
        let residual = PostOp::Binary(BinaryOp::Add, state);
        let [per_token, pooled] =
            [length, width].map(|cols| Matrix::new(F32, [sentences, 1, cols]));
        let padding = Matrix::new(F32, [sentences, 1, 1, length]);

        // Each step, its product, and the last step that reads its output.
        let steps = [
            (Step::Qkv, linear(&layer.qkv, state, qkv), Step::Attend),
            (
                Step::Scores,
                GemmDesc::new(by_head(3 * width), by_head(3 * width).transposed(), scores)
                    .bias(padding),
                Step::Attend,
            ),
            (Step::Attend, GemmDesc::new(scores, by_head(3 * width), by_head(width)), Step::Mix),
            (Step::Mix, linear(&layer.mix, state, state).post_op(residual), Step::Mix),
            (Step::Up, linear(&layer.up, state, wide).post_op(PostOp::Gelu), Step::Down),
            (Step::Down, linear(&layer.down, wide, state).post_op(residual), Step::Down),
            (
                Step::Pool,
                GemmDesc::new(per_token, Matrix::new(F32, [sentences, length, width]), pooled),
                Step::Pool,
            ),
        ];
        let (mut plans, mut registry) = (HashMap::new(), Registry::new());
        registry.book(Piece::State, state.buffer_size(), 256)?;
        for (step, desc, last_read) in steps {
            registry.during(step as u32..=last_read as u32).book(
                Piece::Output(step),
                desc.matrix(Of::C).buffer_size(),
                256,
            )?;
            let registrar = registry.during(step as u32..=step as u32);
            plans.insert(step, engine.plan_nested(&desc, registrar, Piece::Plan(step))?);
        }
        Ok(Self { engine, weights, sentences, length, plans, layout: registry.layout() })
    }

    /// The mean of each sentence's last states, end to end.
    pub fn run(&self, kernels: &RowKernels, tokens: &[Vec<u32>]) -> Result<Vec<f32>> {
        let (runtime, config) = (self.engine.runtime(), &self.weights.config);
        let (mut embeddings, mut padding, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        for (sentence, position) in tokens
            .iter()
            .flat_map(|sentence| (0..self.length as usize).map(move |at| (sentence, at)))
        {
            let token = sentence.get(position);
            embeddings.extend(self.weights.embedding(token.copied().unwrap_or(0), position)?);
            padding.push(token.map_or(-1e30f32, |_| 0.0));
            shares.push(token.map_or(0.0, |_| 1.0 / sentence.len() as f32));
        }
        let (embeddings, padding, shares) =
            (runtime.upload(&embeddings)?, runtime.upload(&padding)?, runtime.upload(&shares)?);

        let scratch = runtime.storage(self.layout.size())?;
        let grantor = self.layout.grant(scratch.slice(..))?;
        let state = grantor.piece(&Piece::State).context("there are no tokens")?;
        let output =
            |step| grantor.piece(&Piece::Output(step)).expect("every step's output is booked");
        let product = |pass: &mut ComputePass<'_>, step, args: GemmArgs<'_>| -> Result<()> {
            Ok(self.plans[&step].record(pass, &args.scratch(&grantor))?)
        };
        let (width, heads, rows) =
            (config.hidden_size, config.num_attention_heads, self.sentences * self.length);
        let norm = |pass: &mut ComputePass<'_>, norm, input| {
            kernels.layer_norm(pass, [rows, width], config.layer_norm_eps, norm, [input, state])
        };

        runtime.submit(|pass| {
            norm(pass, &self.weights.embedding_norm, embeddings.slice(..))?;
            for layer in &self.weights.layers {
                let linear = |Linear { weights, bias }: &'a Linear, input, step| {
                    weights.args(input, output(step)).bias(bias)
                };
                let [queries, keys, values] =
                    [0, 1, 2].map(|part| Location::at(output(Step::Qkv), part * width));
                let scores = GemmArgs::new(queries, keys, output(Step::Scores)).bias(&padding);
                product(pass, Step::Qkv, linear(&layer.qkv, state, Step::Qkv))?;
                product(pass, Step::Scores, scores.alpha(((width / heads) as f32).sqrt().recip()))?;
                kernels.softmax(pass, [rows * heads, self.length], output(Step::Scores))?;
                product(
                    pass,
                    Step::Attend,
                    GemmArgs::new(output(Step::Scores), values, output(Step::Attend)),
                )?;
                product(
                    pass,
                    Step::Mix,
                    linear(&layer.mix, output(Step::Attend), Step::Mix).post_op(0, state),
                )?;
                norm(pass, &layer.mix_norm, output(Step::Mix))?;
                product(pass, Step::Up, linear(&layer.up, state, Step::Up))?;
                product(
                    pass,
                    Step::Down,
                    linear(&layer.down, output(Step::Up), Step::Down).post_op(0, state),
                )?;
                norm(pass, &layer.down_norm, output(Step::Down))?;
            }
            product(pass, Step::Pool, GemmArgs::new(&shares, state, output(Step::Pool)))
        })?;
        Ok(pollster::block_on(runtime.download(output(Step::Pool)))?)
    }
}
