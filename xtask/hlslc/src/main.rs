//! `hlslc fxc|dxc FILE.hlsl...` compiles `main` in each file, with wgpu-hal's flags.
//!
//! For each it prints `ok FILE SECONDS`, which are seconds of CPU, or `FAIL FILE` and the errors.

#[cfg(windows)]
mod compilers;

use std::process::ExitCode;

#[cfg(windows)]
fn main() -> ExitCode {
    use rayon::prelude::*;

    let args = Vec::from_iter(std::env::args());
    let compile = if args[1] == "fxc" { compilers::fxc } else { compilers::dxc };
    let compiles = |path: &&String| {
        let start = compilers::thread_seconds();
        let source = std::fs::read(path).map_err(|error| error.to_string());
        let outcome = source.and_then(|source| compile(&source));
        match &outcome {
            Ok(()) => println!("ok {path} {:.1}", compilers::thread_seconds() - start),
            Err(messages) => {
                let errors = messages.lines().filter(|line| !line.contains("warning X"));
                println!("FAIL {path}\n{}", Vec::from_iter(errors.take(6)).join("\n"));
            }
        }
        outcome.is_ok()
    };
    let compiled = args[2..].par_iter().with_max_len(1).filter(compiles).count();
    if compiled == args.len() - 2 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(windows))]
fn main() -> ExitCode {
    eprintln!("hlslc is a Windows program. `cargo xtask backends` runs it under Wine.");
    ExitCode::FAILURE
}
