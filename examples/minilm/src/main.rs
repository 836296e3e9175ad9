//! Embeds sentences and prints their similarities.

use std::path::PathBuf;

use clap::Parser;
use minilm::{Files, Model, cosine};

#[derive(Parser)]
#[command(about = "Embeds sentences with all-MiniLM-L6-v2, and prints their similarities")]
struct Flags {
    /// A folder with config.json, tokenizer.json and model.safetensors, in place of the hub's
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
    /// Quantize the weights to 8 bits
    #[arg(long)]
    int8: bool,
    #[arg(default_values = [
        "A cat sleeps on the sofa.",
        "The kitten is napping on the couch.",
        "Matrix multiplication dominates the cost of a transformer.",
    ])]
    sentences: Vec<String>,
}

fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let files = flags.model.map_or_else(Files::from_hub, |folder| Ok(Files::in_folder(&folder)))?;
    let embeddings =
        Model::load(&wgemm::Engine::request()?, &files, flags.int8)?.embed(&flags.sentences)?;
    for (embedding, sentence) in embeddings.iter().zip(&flags.sentences) {
        let row: String =
            embeddings.iter().map(|other| format!("{:6.3} ", cosine(embedding, other))).collect();
        println!("{row} {sentence}");
    }
    Ok(())
}
