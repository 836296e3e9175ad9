//! Calls into Microsoft's libraries.
#![allow(unsafe_code)]

use windows::Win32::Foundation::FILETIME;
use windows::Win32::Graphics::Direct3D::Dxc::{
    CLSID_DxcCompiler, DXC_CP_UTF8, DxcBuffer, DxcCreateInstance, IDxcCompiler3, IDxcResult,
};
use windows::Win32::Graphics::Direct3D::Fxc::{D3DCOMPILE_ENABLE_STRICTNESS, D3DCompile};
use windows::Win32::System::Threading::{GetCurrentThread, GetThreadTimes};
use windows::core::{HSTRING, PCWSTR, s};

pub fn fxc(source: &[u8]) -> Result<(), String> {
    let (mut code, mut messages) = (None, None);
    // SAFETY: the pointers are valid for the call, and a blob holds as many bytes as it says.
    unsafe {
        let outcome = D3DCompile(
            source.as_ptr().cast(),
            source.len(),
            s!("kernel"),
            None,
            None,
            s!("main"),
            s!("cs_5_1"),
            D3DCOMPILE_ENABLE_STRICTNESS,
            0,
            &mut code,
            Some(&mut messages),
        );
        outcome.map_err(|error| match messages {
            Some(blob) => text(blob.GetBufferPointer().cast(), blob.GetBufferSize()),
            None => error.to_string(),
        })
    }
}

pub fn dxc(source: &[u8]) -> Result<(), String> {
    const FLAGS: &str = "-E main -T cs_6_6 -HV 2018 -no-warnings -Ges -enable-16bit-types";
    let flags = Vec::from_iter(FLAGS.split(' ').map(HSTRING::from));
    let flags = Vec::from_iter(flags.iter().map(|flag| PCWSTR(flag.as_ptr())));
    let source =
        DxcBuffer { Ptr: source.as_ptr().cast(), Size: source.len(), Encoding: DXC_CP_UTF8.0 };
    // SAFETY: the source and the flags outlive the call, and a blob holds as many bytes as it says.
    let compile = || unsafe {
        let compiler: IDxcCompiler3 = DxcCreateInstance(&CLSID_DxcCompiler)?;
        let result: IDxcResult = compiler.Compile(&source, Some(&flags), None)?;
        let blob = result.GetErrorBuffer()?;
        Ok((result.GetStatus()?, text(blob.GetBufferPointer().cast(), blob.GetBufferSize())))
    };
    let (status, messages) = compile().map_err(|error: windows::core::Error| error.to_string())?;
    // wgpu-hal takes any message for a failure.
    if status.is_ok() && messages.is_empty() { Ok(()) } else { Err(messages) }
}

/// The CPU time that this thread has used.
pub fn thread_seconds() -> f64 {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is this thread's own, and the pointers are valid for the call.
    unsafe {
        GetThreadTimes(GetCurrentThread(), &mut created, &mut exited, &mut kernel, &mut user)
    }
    .expect("a thread may read its own times");
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (ticks(kernel) + ticks(user)) as f64 * 1e-7
}

/// # Safety
///
/// Unless `length` is zero, `start` must point to that many bytes.
unsafe fn text(start: *const u8, length: usize) -> String {
    // SAFETY: the caller's promise is the same.
    let bytes =
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } };
    String::from_utf8_lossy(bytes).trim_end_matches('\0').into()
}
