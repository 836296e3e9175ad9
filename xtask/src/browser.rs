//! What `rigs/web.mts` calls, once this crate is built for WebGPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::wasm_bindgen;
use wgemm::{
    DType, Engine, EngineOptions, GemmDesc, HostMatrix, Matrix, Preferences, recommend, wgpu,
};

use crate::check::{self, Checker, Scope, Tally};
use crate::list;

#[wasm_bindgen]
extern "C" {
    /// Prints a line on the terminal.
    #[wasm_bindgen(js_namespace = rig)]
    fn print(line: &str);

    /// Makes the next shader module invalid, as a compiler that cannot take it would.
    #[wasm_bindgen(js_namespace = rig, js_name = breakNextShader)]
    fn break_next_shader();

    /// How many pipelines have been made at once, with no `createComputePipelineAsync` before.
    #[wasm_bindgen(js_namespace = rig, js_name = compiledInForeground)]
    fn compiled_in_foreground() -> u32;
}

/// It crosses into the browser as JSON.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Verify(Verify),
    /// Check that WebGPU's late errors reach somebody.
    Errors,
}

#[derive(Serialize, Deserialize)]
pub struct Verify {
    /// The text of a list.
    pub problems: String,
    pub scope: Scope,
    pub max_scratch: u64,
    pub command: String,
    pub default_limits: bool,
    pub excluded: Vec<String>,
}

/// Carries out a [`Request`], and says whether all went well.
#[wasm_bindgen]
pub async fn run(request: String) -> bool {
    std::panic::set_hook(Box::new(|panic| print(&panic.to_string())));
    let outcome = match serde_json::from_str(&request) {
        Ok(Request::Verify(request)) => verify(request).await,
        Ok(Request::Errors) => errors().await.map(|()| true),
        Err(error) => Err(error.into()),
    };
    outcome.unwrap_or_else(|error| {
        print(&format!("error: {error:#}"));
        false
    })
}

pub async fn engine(default_limits: bool, options: EngineOptions) -> Result<Engine> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let fastest = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter = wgpu::Instance::default().request_adapter(&fastest).await?;
    let mut descriptor = wgpu::DeviceDescriptor::default();
    if !default_limits {
        recommend(&adapter, &mut descriptor);
    }
    let (device, queue) = adapter.request_device(&descriptor).await?;
    Ok(Engine::new_async(&adapter, &device, &queue, options).await?)
}

async fn verify(request: Verify) -> Result<bool> {
    let options = EngineOptions::default().protect_scratch();
    let options = request.excluded.iter().fold(options, EngineOptions::exclude);
    let engine = engine(request.default_limits, options).await?;
    print(&check::describe(engine.planner().capabilities()));

    let preferences = Preferences::default().max_scratch(request.max_scratch);
    let (problems, mut tally) = (list::parse(&request.problems)?, Tally::default());
    for (listed, breadth) in problems.iter().zip(&request.scope.breadths(&engine, &problems)) {
        let checker = Checker { engine: &engine, preferences, breadth, execute: &check::submit };
        let outcomes = checker.listed(listed, &request.command).await;
        outcomes.into_iter().filter_map(|outcome| tally.add(outcome)).for_each(|line| print(&line));
    }
    print(&tally.to_string());
    Ok(tally.is_success())
}

async fn errors() -> Result<()> {
    let engine = engine(false, EngineOptions::default()).await?;
    let (runtime, any) = (engine.runtime(), Preferences::default());
    let uncaptured = Arc::new(AtomicBool::new(false));
    let flag = uncaptured.clone();
    runtime.device().on_uncaptured_error(Arc::new(move |_| flag.store(true, Ordering::Relaxed)));
    let heard_uncaptured = async || -> Result<bool> {
        runtime.download::<u32>(runtime.storage(4)?.slice(..)).await?;
        Ok(uncaptured.swap(false, Ordering::Relaxed))
    };

    let word = runtime.storage(4)?;
    let overrun = |_: &wgpu::Device| runtime.queue().write_buffer(&word, 4, &[0; 4]);
    ensure!(runtime.capture_async(overrun).await.is_err(), "`capture_async` missed an error");
    ensure!(!heard_uncaptured().await?, "an error that was captured was also raised");
    runtime.capture(overrun)?;
    ensure!(heard_uncaptured().await?, "`capture` kept an error from `uncapturederror`");

    let row = Matrix::new(DType::F32, [1, 64]);
    engine.plan_async(&GemmDesc::new(row, Matrix::new(DType::F32, [64, 64]), row), &any).await?;
    ensure!(compiled_in_foreground() == 0, "async planning held up the GPU's queue to compile");

    // Plain planning cannot know that its kernel failed. Async planning finds that out later.
    let square = Matrix::new(DType::F32, [64, 64]);
    let desc = GemmDesc::new(square, square, square);
    break_next_shader();
    let broken = engine.plan(&desc)?.algorithm();
    ensure!(heard_uncaptured().await?, "a kernel failed to build, and nobody was told");
    // Its pipeline raises an error too, which may come later.
    while heard_uncaptured().await? {}
    let sound = engine.plan_checked_async(&desc, &any).await.context("after a broken kernel")?;
    ensure!(sound.algorithm() != broken, "async planning took a kernel that failed to build");
    ensure!(engine.plan(&desc)?.algorithm() == sound.algorithm(), "the failure was forgotten");

    break_next_shader();
    let ones = HostMatrix::new(&[1i8; 9], [3, 3]);
    ensure!(
        engine.matmul_async(ones, ones).await? == [3; 9],
        "the short road took a broken kernel"
    );
    ensure!(!heard_uncaptured().await?, "async calls let an error go to `uncapturederror`");
    print("errors reach the caller or `uncapturederror`");
    Ok(())
}
