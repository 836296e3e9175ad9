//! all-MiniLM-L6-v2 on wgemm.

mod files;
mod forward;
mod rows;
mod weights;

use anyhow::{Context, Result, anyhow};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};
use wgemm::Engine;

pub use self::files::Files;
use self::forward::Forward;
use self::rows::RowKernels;
use self::weights::Weights;

/// The model's card cuts longer inputs here.
const MAX_TOKENS: usize = 256;

pub struct Model {
    engine: Engine,
    tokenizer: Tokenizer,
    weights: Weights,
    kernels: RowKernels,
}

impl Model {
    pub fn load(engine: &Engine, files: &Files, int8: bool) -> Result<Self> {
        let tokenizer = tokenizers::from_file(&files.tokenizer).map_err(|error| anyhow!(error));
        Ok(Self {
            engine: engine.clone(),
            tokenizer: tokenizer
                .with_context(|| format!("cannot read {}", files.tokenizer.display()))?,
            weights: Weights::load(engine.runtime(), files, int8)?,
            kernels: RowKernels::new(engine.runtime())?,
        })
    }

    /// One vector of unit length for each sentence. They run as one padded batch, in one submit.
    pub fn embed(&self, sentences: &[String]) -> Result<Vec<Vec<f32>>> {
        let (mut truncation, mut options) = (TruncationParams::default(), EncodeOptions::default());
        truncation.max_length = MAX_TOKENS;
        (options.padding, options.truncation) = (Override::Off, truncation.into());
        let encode = |sentence: &String| {
            let encodings = self
                .tokenizer
                .encode(sentence.as_str(), &options)
                .wait()
                .map_err(|error| anyhow!(error))?;
            Ok(encodings[0].ids().to_vec())
        };
        let tokens: Vec<Vec<u32>> = sentences.iter().map(encode).collect::<Result<_>>()?;
        let Some(longest) = tokens.iter().map(Vec::len).max() else { return Ok(Vec::new()) };

        let forward =
            Forward::plan(&self.engine, &self.weights, tokens.len() as u64, longest as u64)?;
        let pooled = forward.run(&self.kernels, &tokens)?;
        let unit = |vector: &[f32]| {
            let length = cosine(vector, vector).sqrt();
            vector.iter().map(|x| x / length).collect()
        };
        Ok(pooled.chunks(self.weights.config.hidden_size as usize).map(unit).collect())
    }
}

/// The cosine of two vectors of unit length.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
