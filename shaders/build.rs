//! Lists the files under `wgsl/`, so that a new one needs no line anywhere else.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=wgsl");
    let mut paths = Vec::new();
    collect("", &mut paths)?;
    paths.sort();
    let entry = |path: &String| {
        format!(
            r#"({path:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/wgsl/", {path:?}))),"#
        )
    };
    let table = format!("&[{}]", String::from_iter(paths.iter().map(entry)));
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("files.rs"), table)
}

/// Adds the paths of the WGSL files in a folder, which is empty or ends with a slash.
fn collect(folder: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(Path::new("wgsl").join(folder))? {
        let entry = entry?;
        let path = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            collect(&format!("{path}/"), paths)?;
        } else if path.ends_with(".wgsl") {
            paths.push(path);
        }
    }
    Ok(())
}
