//! `web-glue NAME.wasm FOLDER` writes `NAME.js` and `NAME_bg.wasm`, which a page can import.

fn main() -> anyhow::Result<()> {
    let [_, wasm, folder] = &Vec::from_iter(std::env::args())[..] else {
        anyhow::bail!("usage: web-glue NAME.wasm FOLDER");
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(wasm).web(true)?.omit_default_module_path(false);
    bindgen.remove_name_section(true).generate(folder)
}
