//! The README's program, for a browser.

use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use wgemm::{Engine, HostMatrix};

/// Multiplies a 2×3 matrix by a 3×2 one on the GPU.
#[wasm_bindgen]
pub async fn multiply(a: Vec<f32>, b: Vec<f32>) -> Result<Vec<f32>, JsError> {
    let engine = Engine::request_async().await?;
    Ok(engine.matmul_async(HostMatrix::new(&a, [2, 3]), HostMatrix::new(&b, [3, 2])).await?)
}
