//! What Rust says of a kernel, against what naga finds in its shader.

use std::collections::HashMap;

use naga::{AddressSpace, Module, TypeInner};

use super::mainloop::ENTRIES;
use super::{Arguments, Body, KernelConfig, Placement, Scalars, names, pack};
use crate::DType::*;
use crate::*;

fn planner(backend: wgpu::Backend) -> Planner {
    let capabilities = Capabilities {
        backend,
        features: wgpu::Features::all(),
        limits: wgpu::Limits { max_compute_workgroup_storage_size: 48 << 10, ..Default::default() },
        subgroup_sizes: [32, 32],
        matrix_sides: vec![8, 16],
        ..Default::default()
    };
    Planner::new(capabilities.clone(), Profile::for_device(&capabilities))
}

fn parse(config: &KernelConfig) -> Module {
    naga::front::wgsl::parse_str(&(config.wgsl().unwrap() + kernel::PRELUDE)).unwrap()
}

fn workgroup_bytes(module: &Module) -> u32 {
    let shared =
        module.global_variables.iter().filter(|(_, it)| it.space == AddressSpace::WorkGroup);
    shared.map(|(_, it)| module.types[it.ty].inner.size(module.to_ctx())).sum()
}

#[test]
fn each_entry_declares_the_most_workgroup_memory_that_its_shaders_have() {
    let planner = planner(wgpu::Backend::Vulkan);
    let matrix = |dtype, [rows, columns]: [u64; 2], transposed| match transposed {
        true => Matrix::new(dtype, [columns, rows]).transposed(),
        false => Matrix::new(dtype, [rows, columns]),
    };
    let mut found = HashMap::new();
    // Scales in groups take memory, or a range guard that does. Some entries need a short K.
    let kinds = [
        ([F32, F32], 512, false),
        ([F16, F16], 32, false),
        ([BF16, BF16], 512, false),
        ([F16, S8], 512, true),
        ([S8, S8], 512, false),
        ([S8, S8], 512, true),
        ([F16, Q4K], 512, false),
    ];
    for (([a, b], k, has_scales), layouts) in
        kinds.into_iter().flat_map(|it| (0..4).map(move |i| (it, i)))
    {
        let (a, b) = (matrix(a, [4, k], layouts & 1 != 0), matrix(b, [k, 512], layouts & 2 != 0));
        let mut desc = GemmDesc::new(a, b, Matrix::new(F32, [4, 512]));
        if has_scales {
            desc = desc.scale(Of::B, Matrix::new(F32, [4, 512]));
        } else if b.dtype() == Q4K {
            desc = desc.math(Math::Int8);
        }
        for &(entry, _) in ENTRIES {
            let named =
                Preferences::default().algorithm(AlgorithmId { entry, slices: 1, repacks: 0 });
            if let Ok(outline) = planner.outline(&desc, &named) {
                let most = found.entry(entry).or_insert(0);
                let product = outline.kernels.iter().find(|it| matches!(it.body, Body::Product(_)));
                *most = workgroup_bytes(&parse(product.unwrap())).max(*most);
            }
        }
    }
    let differing = planner.entries().iter().filter_map(|entry| {
        let (declared, found) = (entry.shape.workgroup_bytes, found.get(&entry.id).copied());
        (found != Some(declared)).then_some((&entry.name, declared, found))
    });
    assert_eq!(Vec::from_iter(differing), []);
}

#[test]
fn each_value_is_packed_where_naga_puts_its_member() {
    let [a, b, c] = [[2, 1, 8, 8], [1, 3, 8, 8], [2, 3, 8, 8]].map(|shape| Matrix::new(F32, shape));
    let post_ops = [PostOp::Relu, PostOp::Clip(0.25, 0.5)];
    let desc = GemmDesc::new(a, b, c).scale(Of::A, Table::Host(F32)).aliased();
    let desc = post_ops.into_iter().fold(desc, GemmDesc::post_op);
    let outline = planner(wgpu::Backend::BrowserWebGpu).outline(&desc, &Preferences::default());
    let config = &outline.unwrap().kernels[0];

    let placements = [100, 200, 300, 400].map(|offset| Placement { offset, ..Default::default() });
    let arguments = Arguments {
        scalars: Scalars { first_workgroup: 7, k0: 8, sums_beta: 9.0, ..Default::default() },
        stack_window: Default::default(),
        size_limits: &[],
        views: &[],
        placements: &placements,
        words: &[10, 20, 30, 40],
        batch_extents: [5, 6, 1, 1],
        numbers: &post_ops.map(|op| op.numbers().unwrap_or_default()),
    };
    let mut packed = Default::default();
    pack(&config.fields(), &arguments, &mut packed);

    let module = parse(config);
    let (_, params) =
        module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("Params")).unwrap();
    let TypeInner::Struct { members, span } = &params.inner else { panic!("{params:?}") };
    let word_of = |name: &str| {
        let member = members.iter().find(|member| member.name.as_deref() == Some(name));
        packed[member.unwrap_or_else(|| panic!("no {name}")).offset as usize / 4]
    };
    assert_eq!((4 * packed.len() as u32, packed[0]), (*span, 7));
    assert_eq!(
        ["k0", "sums_beta", "numbers_1"].map(word_of),
        [8, 9f32.to_bits(), 0.25f32.to_bits()]
    );
    assert_eq!(["a", "b", "c", "batch_extents"].map(word_of), [100, 200, 300, 5]);
    assert_eq!(["b_host_binding", names(Argument::Scale(Of::A)).operand].map(word_of), [20, 40]);
}
