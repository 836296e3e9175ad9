//! Metal and DX12 cannot run here, so their kernels go as far as naga takes them.

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::{planner, product};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use wgemm::DType::*;
use wgemm::{BinaryOp, Capabilities, GemmDesc, Math, Matrix, Of, PostOp, Preferences, Sums, Table};

/// Between them, these reach every line of the templates.
fn covering() -> Vec<GemmDesc> {
    let column_major = |dtype, [m, k]: [u64; 2]| Matrix::new(dtype, [k, m]).transposed();
    let groups = |dtype, n: u64| Matrix::new(dtype, [n, 8]).transposed();
    let mut descs = Vec::new();
    for (m, b_is_nk) in [(1, true), (1, false), (320, true)] {
        let of = |types| product(types, [m, 320, 1024], b_is_nk);
        descs.extend([[F32; 3], [F16; 3], [S8, S8, S32]].map(of));
        descs.push(
            of([F16, U4, BF16]).scale(Of::B, groups(F16, 320)).zero_point(Of::B, groups(U4, 320)),
        );
        descs.push(
            of([U8, S4, S8])
                .scale(Of::A, Matrix::new(F32, [m, 8]))
                .zero_point(Of::A, Table::Host(U8)),
        );
    }
    for blocks in [Q4_0, Q5_0, Q8_0, Q4K, Q5K, Q6K] {
        descs.extend([1, 320].map(|m| product([F16, blocks, F32], [m, 320, 1024], true)));
    }
    descs.push(product([F32, BF16, F32], [320, 320, 512], false).math(Math::Split));
    descs.push(product([F32; 3], [320, 320, 512], false).math(Math::F16));
    descs.push(product([S8, U8, S32], [33, 33, 0], false).beta().bias(Matrix::new(F32, [33])));
    descs.push(
        product([F16; 3], [99, 99, 99], false)
            .beta()
            .sums(Sums::RowsOfA, Matrix::new(F32, [99, 1])),
    );
    descs.push(
        GemmDesc::new(
            column_major(F16, [96, 64]),
            Matrix::new(F16, [3, 1, 64, 96]),
            Matrix::new(U8, [3, 2, 96, 96]),
        )
        .beta()
        .aliased(),
    );

    descs.push(product([F16; 3], [64; 3], true).sums(Sums::ColumnsOfB, Matrix::new(F32, [1, 64])));

    use PostOp::*;
    let unary = [
        Relu,
        LeakyRelu(0.5),
        Elu(1.0),
        Gelu,
        GeluTanh,
        Swish(1.0),
        Mish,
        Logistic,
        HardSigmoid(0.2, 0.5),
        HardSwish(0.2, 0.5),
        SoftRelu(1.0),
        Linear(1.0, 1.0),
        Clip(0.0, 1.0),
        Pow(1.0, 2.0),
        Tanh,
        Exp,
        Log,
        Sqrt,
        Square,
        Abs,
        Round,
        Sum { scale: 1.0, zero_point: 0, dtype: None },
    ];
    let binary = BinaryOp::ALL.iter().map(|&op| Binary(op, Matrix::new(BF16, [35])));
    let bare = product([F32, F32, S8], [35, 35, 32], false)
        .scale(Of::C, Table::Host(F32))
        .zero_point(Of::C, Matrix::scalar(S32));
    descs.push(unary.into_iter().fold(bare.clone(), GemmDesc::post_op));
    descs.push(binary.fold(bare, GemmDesc::post_op));
    descs
}

/// Every entry that the device can run, on its first descriptions; and every description, on the
/// best algorithm of each main loop and route. Each is validated, and fits the device.
fn modules(
    capabilities: Capabilities,
    allowed: naga::valid::Capabilities,
) -> Vec<(String, naga::Module, ModuleInfo)> {
    let planner = planner(capabilities.clone());
    let (mut sources, mut entries) = (BTreeSet::new(), BTreeMap::new());
    for desc in covering() {
        let mut kinds = BTreeSet::new();
        for candidate in planner.rank(&desc, &Preferences::default()).unwrap().candidates {
            let (id, name) = (candidate.algorithm.id(), planner.name(candidate.algorithm.id()));
            let uses: &mut u32 = entries.entry(id.entry).or_default();
            if kinds.insert((name.split(['-', '+']).next().unwrap().to_owned(), id.repacks))
                || (*uses < 2 && id.slices == 1)
            {
                *uses += 1;
                let outline = planner
                    .outline(&desc, &Preferences::default().algorithm(candidate.algorithm))
                    .unwrap();
                sources.extend(outline.shaders().unwrap());
            }
        }
    }
    assert!(sources.len() > 60, "{} shaders", sources.len());

    let module = |source: String| {
        // Past the device's immediates, the kernel crate makes the scalars a uniform.
        let source = format!("{source}\n{}", wgemm::kernel::PRELUDE);
        let text = if source.contains("post9") {
            source.replace("var<immediate>", "@group(0) @binding(20) var<uniform>")
        } else {
            source
        };
        let module = naga::front::wgsl::parse_str(&text)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
        let info = Validator::new(ValidationFlags::all(), allowed).validate(&module);
        let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared
            .map(|(_, global)| {
                module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16)
            })
            .sum();
        assert!(bytes <= capabilities.limits.max_compute_workgroup_storage_size);
        assert!(
            module.entry_points[0].workgroup_size[0]
                <= capabilities.limits.max_compute_workgroup_size_x
        );
        (text, module, info)
    };
    sources.into_iter().map(module).collect()
}

fn bindings(module: &naga::Module) -> impl Iterator<Item = naga::ResourceBinding> {
    module.global_variables.iter().filter_map(|(_, global)| global.binding)
}

#[test]
fn metal_variants_translate_to_msl() {
    use naga::back::msl;
    let mut with_matrices = 0;
    for (text, module, info) in modules(common::apple(), msl::supported_capabilities()) {
        let target = |at: naga::ResourceBinding| {
            (
                at,
                msl::BindTarget {
                    buffer: Some(at.binding as u8),
                    mutable: true,
                    ..Default::default()
                },
            )
        };
        let resources = msl::EntryPointResources {
            resources: bindings(&module).map(target).collect(),
            immediates_buffer: Some(29),
            sizes_buffer: Some(30),
        };
        let options = msl::Options {
            lang_version: (2, 3),
            per_entry_point_map: [("main".into(), resources)].into(),
            ..Default::default()
        };
        let (code, translation) =
            msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(translation.entry_point_names.iter().all(Result::is_ok));

        // Metal's matrices load only through pointers to scalars, and have no operators.
        if code.contains("simdgroup_multiply_accumulate") {
            with_matrices += 1;
            assert!(text.contains("slab_a: array<f16") && text.contains("slab_b: array<f16"));
            for (handle, function) in module.functions.iter() {
                for (expression, kind) in function.expressions.iter() {
                    let ty = info[handle][expression].ty.inner_with(&module.types);
                    assert!(!matches!(
                        (kind, ty),
                        (
                            naga::Expression::Binary { .. },
                            naga::TypeInner::CooperativeMatrix { .. }
                        )
                    ));
                }
            }
        }
    }
    assert!(with_matrices > 10);
}

#[test]
fn dx12_variants_translate_to_hlsl() {
    use naga::back::hlsl;
    let with_fxc =
        Capabilities { features: wgemm::wgpu::Features::IMMEDIATES, ..common::integrated() };
    for (capabilities, shader_model) in
        [(common::integrated(), hlsl::ShaderModel::V6_4), (with_fxc, hlsl::ShaderModel::V5_1)]
    {
        for (_, module, info) in modules(capabilities, hlsl::supported_capabilities()) {
            let options = hlsl::Options {
                shader_model,
                immediates_target: Some(Default::default()),
                ..Default::default()
            };
            let (mut code, pipeline) = (String::new(), Default::default());
            let written = hlsl::Writer::new(&mut code, &options, &pipeline)
                .write(&module, &info, None)
                .unwrap();
            assert!(
                written.entry_point_names.iter().all(Result::is_ok)
                    && code.contains("[numthreads(")
            );
        }
    }
}

#[test]
fn variants_with_16x16_matrices_are_valid() {
    let modules = modules(common::h200(), naga::valid::Capabilities::all());
    assert!(modules.iter().filter(|(text, ..)| text.contains("coop_mat16x16")).count() > 10);
}

#[test]
fn default_limits_need_no_feature() {
    use naga::valid::Capabilities as Naga;
    modules(Capabilities::default(), Naga::IMMEDIATES);
}

#[test]
fn matrix_kernels_fit_or_give_way_at_every_subgroup_size() {
    let desc = product([F16; 3], [512; 3], false);
    for sizes in [[4, 4], [8, 32], [32, 64], [64, 64], [4, 128]] {
        let capabilities =
            Capabilities { subgroup_sizes: sizes, matrix_sides: vec![8, 16], ..common::h200() };
        let planner = planner(Capabilities { limits: Default::default(), ..capabilities });
        for candidate in
            planner.rank(&desc, &Preferences::default().max_scratch(0)).unwrap().candidates
        {
            let outline = planner
                .outline(&desc, &Preferences::default().algorithm(candidate.algorithm))
                .unwrap();
            let source = outline.shaders().unwrap().remove(0);
            let threads =
                wgemm::kernel::BinaryKernel::new(&source, "main").unwrap().workgroup_size()[0];
            assert!(threads <= 256);
            if candidate.algorithm.uses_tensor_ops() {
                assert!(threads.is_multiple_of(sizes[1]));
                assert_eq!(source.contains("return subgroup <"), sizes[0] != sizes[1]);
            }
        }
    }
}
