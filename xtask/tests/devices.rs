//! The kernels of devices that are not here, as far as Rust alone can check them.
//! `cargo xtask backends` gives them to the real compilers.

use naga::valid::{Capabilities as Naga, ValidationFlags, Validator};
use wgemm::wgpu::Features;
use wgemm::{Capabilities, Planner, Preferences, Profile};
use xtask::backends::covering::{Covering, unreached};
use xtask::emit::Shader;
use xtask::preset::Preset;

fn presets() -> &'static [Preset] {
    clap::ValueEnum::value_variants()
}

#[test]
fn the_covering_sets_reach_every_line_translate_and_fit_their_devices() {
    let coverings = Vec::from_iter(presets().iter().map(|&preset| Covering::of(preset).unwrap()));
    assert_eq!(unreached(&coverings), [""; 0]);
    assert!(!unreached(&coverings[..1]).is_empty());

    for (preset, covering) in presets().iter().zip(&coverings) {
        let device = preset.capabilities();
        for kernel in &covering.kernels {
            let place = format!("{preset}, {}, {}", kernel.name, kernel.problem);
            let shader = Shader::new(&kernel.wgsl, "main", &device).expect(&place);
            shader.file().expect(&place);
            assert!(!kernel.wgsl.contains("\nalias "), "{place}");

            let module = &shader.module;
            let shared = module
                .global_variables
                .iter()
                .filter(|(_, it)| it.space == naga::AddressSpace::WorkGroup);
            let sizes = Vec::from_iter(
                shared.map(|(_, it)| module.types[it.ty].inner.size(module.to_ctx())),
            );
            // `schedulers/tile.wgsl` has the reason.
            let keeps_alignment = sizes.iter().all(|size| size.is_multiple_of(16));
            assert!(keeps_alignment || !kernel.wgsl.contains("coopLoad"), "{place}");
            let bytes: u32 = sizes.iter().map(|size| size.next_multiple_of(16)).sum();
            assert!(bytes <= device.limits.max_compute_workgroup_storage_size, "{place}");
            assert!(
                module.entry_points[0].workgroup_size[0]
                    <= device.limits.max_compute_workgroup_size_x
            );

            if !device.features.contains(Features::SHADER_F16) {
                let mut validator = Validator::new(ValidationFlags::all(), Naga::IMMEDIATES);
                validator.validate(module).expect(&place);
            }
        }
    }
}

fn chosen(device: Capabilities, line: &str) -> String {
    let planner = Planner::new(device.clone(), Profile::for_device(&device));
    let desc = xtask::list::parse(line).unwrap().remove(0).case.unwrap().desc();
    planner.name(planner.outline(&desc, &Preferences::default()).unwrap().algorithm().id())
}

#[test]
fn a_browser_gets_small_tiles_unless_its_subgroups_rule_out_intel() {
    let on = |subgroup_sizes| {
        chosen(Capabilities { subgroup_sizes, ..Preset::Web.capabilities() }, "4096x4096:4096x4096")
    };
    assert_eq!([on([4, 128]), on([8, 32])], ["tiles-64x64x16"; 2]);
    assert!(["tiles-128x64x16", "tiles-64x128x16"].contains(&on([32, 32]).as_str()));
}

#[test]
fn well_known_gpus_have_their_own_units_and_bandwidth() {
    let names = [
        ("Apple M1", 8, 68),
        ("Apple M4 Max", 40, 546),
        ("NVIDIA GeForce RTX 3070 Ti Laptop GPU", 46, 448),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", 66, 672),
        ("AMD Radeon RX 7900 XT (RADV NAVI31)", 84, 800),
        ("AMD Radeon(TM) 780M Graphics", 12, 120),
        ("Intel(R) Arc(tm) A770 Graphics (DG2)", 32, 560),
        // Its number is a GeForce's too.
        ("NVIDIA RTX 4070 Imaginary Edition", 128, 2000),
    ];
    for (name, units, gigabytes) in names {
        let profile =
            Profile::for_device(&Capabilities { name: name.into(), ..Default::default() });
        let hardware = profile.hardware();
        assert_eq!((hardware.units, hardware.bandwidth), (units, 1e3 * gigabytes as f32), "{name}");
    }
}
