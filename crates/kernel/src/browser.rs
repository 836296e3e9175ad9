//! What a browser's WebGPU offers, and wgpu does not pass on.

use js_sys::{JSON, Promise, Reflect};
use wasm_bindgen::prelude::{JsCast, JsValue, wasm_bindgen};
use wasm_bindgen_futures::JsFuture;
use wgpu::{BindGroupLayoutEntry, BindingType, BufferBindingType};

use crate::program::layout_entries;
use crate::{BinaryKernel, Runtime};

/// `GPUShaderStage.COMPUTE`.
const COMPUTE_STAGE: u32 = 4;

#[wasm_bindgen]
extern "C" {
    type Device;

    #[wasm_bindgen(method, catch, js_name = createShaderModule)]
    fn shader_module(this: &Device, descriptor: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = createBindGroupLayout)]
    fn bind_group_layout(this: &Device, descriptor: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = createPipelineLayout)]
    fn pipeline_layout(this: &Device, descriptor: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = createComputePipelineAsync)]
    fn pipeline_async(this: &Device, descriptor: &JsValue) -> Result<Promise, JsValue>;
}

pub fn hints(device: &wgpu::Device) -> Option<[String; 2]> {
    let info = Reflect::get(device.as_webgpu()?, &"adapterInfo".into()).ok()?;
    let text = |name: &str| Reflect::get(&info, &name.into()).ok()?.as_string();
    Some([text("vendor")?, text("architecture")?])
}

/// Has the browser compile a kernel on a thread of its own, and gives the pipeline. While that lives, wgpu's
/// request for the same one finds it ready. Without this, the request would hold up the browser's whole
/// queue of GPU commands, and with it the page's drawing.
///
/// If anything fails here, it fails again in wgpu's request, and is reported there.
pub async fn compile_in_background(runtime: &Runtime, binary: &BinaryKernel) -> Option<JsValue> {
    let device: &Device = runtime.device().as_webgpu()?.unchecked_ref();
    let (code, scalar_binding) = binary.for_browser().ok()?;
    let entries = layout_entries(binary, Some(scalar_binding));
    // The future is made before any wait, so that the promise never fails with nobody listening.
    let request = |_: &wgpu::Device| {
        request_pipeline(device, &code, binary.name(), &entries).map(JsFuture::from)
    };
    runtime.capture_async(request).await.ok()?.ok()?.await.ok()
}

fn request_pipeline(
    device: &Device,
    code: &str,
    entry_point: &str,
    entries: &[BindGroupLayoutEntry],
) -> Result<Promise, JsValue> {
    let entries = Vec::from_iter(entries.iter().filter_map(entry_as_json)).join(",");
    let bindings =
        device.bind_group_layout(&JSON::parse(&format!(r#"{{"entries":[{entries}]}}"#))?)?;
    let groups = js_sys::Array::of1(&bindings).into();
    let layout = device.pipeline_layout(&object([("bindGroupLayouts", groups)])?)?;
    let module = device.shader_module(&object([("code", code.into())])?)?;
    let compute = object([("module", module), ("entryPoint", entry_point.into())])?;
    device.pipeline_async(&object([("layout", layout), ("compute", compute)])?)
}

fn entry_as_json(entry: &BindGroupLayoutEntry) -> Option<String> {
    let BindingType::Buffer { ty, min_binding_size, .. } = entry.ty else { return None };
    let ty = match ty {
        BufferBindingType::Uniform => "uniform",
        BufferBindingType::Storage { read_only: true } => "read-only-storage",
        BufferBindingType::Storage { read_only: false } => "storage",
    };
    let buffer =
        format!(r#"{{"type":"{ty}","minBindingSize":{}}}"#, min_binding_size.map_or(0, u64::from));
    let binding = entry.binding;
    Some(format!(r#"{{"binding":{binding},"visibility":{COMPUTE_STAGE},"buffer":{buffer}}}"#))
}

fn object<const N: usize>(members: [(&str, JsValue); N]) -> Result<JsValue, JsValue> {
    let object = js_sys::Object::new();
    for (name, value) in members {
        Reflect::set(&object, &name.into(), &value)?;
    }
    Ok(object.into())
}
