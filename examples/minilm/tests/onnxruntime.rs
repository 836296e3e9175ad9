//! Compares with onnxruntime's stored embeddings. It downloads the model, and needs an adapter.

use minilm::{Files, Model, cosine};

#[test]
fn embeddings_agree_with_onnxruntime() {
    let stored: Vec<(String, Vec<f32>)> =
        serde_json::from_str(include_str!("expected.json")).unwrap();
    let (sentences, expected): (Vec<_>, Vec<_>) = stored.into_iter().unzip();
    let (engine, files) = (wgemm::Engine::request().unwrap(), Files::from_hub().unwrap());
    let [exact, quantized] = [false, true]
        .map(|int8| Model::load(&engine, &files, int8).unwrap().embed(&sentences).unwrap());

    assert_eq!(exact.concat().len(), expected.concat().len());
    let differences = Vec::from_iter(
        exact.concat().into_iter().zip(expected.concat()).map(|(got, want)| (got - want).abs()),
    );
    let cosines =
        Vec::from_iter(quantized.iter().zip(&expected).map(|(got, want)| cosine(got, want)));
    println!(
        "largest difference {:e}, int8 cosines {cosines:?}",
        differences.iter().copied().fold(0.0, f32::max)
    );
    assert!(differences.iter().all(|&difference| difference <= 1e-4));
    assert!(cosines.iter().all(|&cosine| cosine >= 0.99));
}
