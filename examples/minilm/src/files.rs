//! Where the model is.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const NAMES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

pub struct Files {
    pub config: PathBuf,
    pub tokenizer: PathBuf,
    pub weights: PathBuf,
}

impl Files {
    pub fn in_folder(folder: &Path) -> Self {
        let [config, tokenizer, weights] = NAMES.map(|name| folder.join(name));
        Self { config, tokenizer, weights }
    }

    /// Downloads them into the hub's cache, unless they are there.
    pub fn from_hub() -> Result<Self> {
        let repository =
            hf_hub::HFClientSync::new()?.model("sentence-transformers", "all-MiniLM-L6-v2");
        let fetch = |name: &str| {
            repository
                .download_file()
                .filename(name)
                .send()
                .with_context(|| format!("cannot download {name}"))
        };
        let [config, tokenizer, weights] = NAMES.map(fetch);
        Ok(Self { config: config?, tokenizer: tokenizer?, weights: weights? })
    }
}
