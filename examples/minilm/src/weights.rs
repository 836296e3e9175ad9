//! A BERT encoder's weights, from safetensors to the device.

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};
use wgemm::kernel::Runtime;
use wgemm::wgpu::Buffer;
use wgemm::{DType, LinearWeights, Quantized};

use crate::Files;

/// How many 8-bit weights share a scale.
const GROUP: u64 = 128;

#[derive(serde::Deserialize)]
pub struct Config {
    pub hidden_size: u64,
    pub intermediate_size: u64,
    pub num_attention_heads: u64,
    num_hidden_layers: usize,
    pub layer_norm_eps: f32,
}

pub struct Weights {
    pub config: Config,
    /// Looked up on the host.
    words: Vec<f32>,
    positions: Vec<f32>,
    segments: Vec<f32>,
    pub embedding_norm: Norm,
    pub layers: Vec<Layer>,
}

pub struct Layer {
    /// Queries, keys and values, side by side.
    pub qkv: Linear,
    pub mix: Linear,
    pub mix_norm: Norm,
    pub up: Linear,
    pub down: Linear,
    pub down_norm: Norm,
}

pub struct Linear {
    pub weights: LinearWeights,
    pub bias: Buffer,
}

pub struct Norm {
    pub gain: Buffer,
    pub shift: Buffer,
}

impl Weights {
    pub fn load(runtime: &Runtime, files: &Files, int8: bool) -> Result<Self> {
        let read = |path: &std::path::Path| {
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let config: Config =
            serde_json::from_slice(&read(&files.config)?).context("config.json is not a BERT's")?;
        let bytes = read(&files.weights)?;
        let file = SafeTensors::deserialize(&bytes).context("model.safetensors is damaged")?;
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        ensure!(
            width > 0
                && width.is_multiple_of(config.num_attention_heads)
                && config.num_hidden_layers > 0,
            "config.json has no layers, or heads that do not divide its width"
        );

        let tensor = |name: &str| -> Result<Vec<f32>> {
            let tensor = file.tensor(name)?;
            ensure!(tensor.dtype() == Dtype::F32, "{name} is {}, not F32", tensor.dtype());
            Ok(tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
        };
        let norm = |name: &str| -> Result<Norm> {
            let [gain, shift] = ["weight", "bias"].map(|part| -> Result<_> {
                Ok(runtime.upload(&tensor(&format!("{name}.LayerNorm.{part}"))?)?)
            });
            Ok(Norm { gain: gain?, shift: shift? })
        };
        let layer = |index: usize| -> Result<Layer> {
            let prefix = format!("encoder.layer.{index}");
            let linear = |names: &[&str], shape: [u64; 2]| -> Result<Linear> {
                let joined = |part: &str| {
                    names
                        .iter()
                        .map(|name| tensor(&format!("{prefix}.{name}.{part}")))
                        .collect::<Result<Vec<_>>>()
                };
                let values = joined("weight")?.concat();
                let weights = match int8 {
                    true => Quantized::new(&values, shape, DType::S8, GROUP)?.upload(runtime)?,
                    false => LinearWeights::upload(runtime, &values, shape)?,
                };
                Ok(Linear { weights, bias: runtime.upload(&joined("bias")?.concat())? })
            };
            Ok(Layer {
                qkv: linear(
                    &["attention.self.query", "attention.self.key", "attention.self.value"],
                    [3 * width, width],
                )?,
                mix: linear(&["attention.output.dense"], [width, width])?,
                mix_norm: norm(&format!("{prefix}.attention.output"))?,
                up: linear(&["intermediate.dense"], [wide, width])?,
                down: linear(&["output.dense"], [width, wide])?,
                down_norm: norm(&format!("{prefix}.output"))?,
            })
        };
        Ok(Self {
            words: tensor("embeddings.word_embeddings.weight")?,
            positions: tensor("embeddings.position_embeddings.weight")?,
            segments: tensor("embeddings.token_type_embeddings.weight")?,
            embedding_norm: norm("embeddings")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            config,
        })
    }

    /// The sum of a token's three embeddings.
    pub fn embedding(&self, token: u32, position: usize) -> Result<Vec<f32>> {
        let width = self.config.hidden_size as usize;
        let rows =
            [(&self.words, token as usize), (&self.positions, position), (&self.segments, 0)];
        rows.into_iter().try_fold(vec![0.0; width], |sum, (table, row)| {
            let row = table
                .chunks_exact(width)
                .nth(row)
                .context("the tokenizer does not belong to these weights")?;
            Ok(sum.iter().zip(row).map(|(sum, x)| sum + x).collect())
        })
    }
}
