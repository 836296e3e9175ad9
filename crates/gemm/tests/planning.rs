//! What is chosen, on devices that the tests only describe.

mod common;

use std::collections::HashSet;
use std::fmt::Write;

use common::{planner, product};
use wgemm::DType::*;
use wgemm::*;

fn headline(dtype: DType) -> Vec<(&'static str, GemmDesc)> {
    let of = |sizes, b_is_nk| product([dtype; 3], sizes, b_is_nk);
    let heads = |shape: [u64; 2]| Matrix::new(dtype, [192, shape[0], shape[1]]);
    vec![
        ("square", of([4096; 3], false)),
        ("square_nt", of([4096; 3], true)),
        ("square_large", of([8192; 3], false)),
        ("square_small", of([1024; 3], false)),
        ("ragged", of([4095, 4097, 4093], true)),
        ("prefill", of([512, 14336, 4096], true)),
        ("batch_decode", of([16, 14336, 4096], true)),
        ("decode", of([1, 14336, 4096], true)),
        ("deep", of([64, 64, 65536], true)),
        (
            "attention",
            GemmDesc::new(heads([384, 64]), heads([384, 64]).transposed(), heads([384, 384])),
        ),
    ]
}

#[test]
fn rankings() {
    let devices = [
        ("h200", common::h200()),
        ("apple", common::apple()),
        ("integrated", common::integrated()),
        ("cpu", common::cpu()),
    ];
    for (device, capabilities) in devices {
        let (planner, mut text) = (planner(capabilities), String::new());
        for (dtype, (name, desc)) in [F32, F16]
            .into_iter()
            .flat_map(|dtype| headline(dtype).into_iter().map(move |line| (dtype, line)))
        {
            let candidates = planner.rank(&desc, &Preferences::default()).unwrap().candidates;
            let best = candidates[..2].iter().map(|best| {
                format!("{} {:.0} µs", planner.name(best.algorithm.id()), best.estimate.time_us)
            });
            writeln!(text, "{dtype} {name}: {}", Vec::from_iter(best).join(", then ")).unwrap();
        }
        insta::assert_snapshot!(device, text);
    }
}

#[test]
fn preferences_hold_and_scratch_sizes_are_exact() {
    let planner = planner(common::h200());
    for (name, desc) in [F32, F16].into_iter().flat_map(headline) {
        let none = Preferences::default().max_scratch(0).tensor_ops(false);
        let algorithm = planner.outline(&desc, &none).unwrap().algorithm();
        assert!(algorithm.scratch_size() == 0 && !algorithm.uses_tensor_ops(), "{name}");

        let ranking =
            planner.rank(&desc.clone().math(Math::Split), &Preferences::default()).unwrap();
        assert_eq!(ranking.config().unwrap().fallback.unwrap().scratch_size(), 0);
        for algorithm in ranking.candidates.iter().map(|candidate| candidate.algorithm) {
            let outline = planner.outline(
                &desc.clone().math(Math::Split),
                &Preferences::default().algorithm(algorithm),
            );
            assert_eq!(outline.unwrap().algorithm(), algorithm, "{name}");
            assert!(algorithm.id().repacks != 0 || algorithm.scratch_size() <= 32 << 20);
        }
    }
}

#[test]
fn sixteen_bit_and_quantized_weights_reach_the_matrix_units_with_no_copy() {
    let planner = planner(common::h200());
    let products = [
        ([BF16; 3], Math::Strict),
        ([BF16, Q4K, BF16], Math::Strict),
        ([F32, Q4K, F32], Math::F16),
        ([F32, Q4K, F32], Math::Split),
        ([F32, F16, F32], Math::Split),
        ([F32, BF16, F32], Math::Split),
    ];
    for (types, math) in products {
        let desc = product(types, [512, 14336, 4096], true).math(math);
        let algorithm = planner.outline(&desc, &Preferences::default()).unwrap().algorithm();
        // A's copy has at most two halves for each element, and 16 bytes for each row.
        assert!(algorithm.uses_tensor_ops(), "{desc}");
        assert!(algorithm.scratch_size() <= 512 * (4 * 4096 + 16), "{desc}");
    }
}

/// Version 0.1.0 could store each of these in tuning results.
#[test]
fn stored_algorithms_still_plan() {
    let planner = planner(common::h200());
    let stored = [
        (BF16, Math::Split, "matrix16-128x256x64+split-math"),
        (F32, Math::Split, "matrix16-256x128x64+split-math"),
        (F32, Math::F16, "matrix16-128x128x32"),
        (BF16, Math::F16, "matrix16-64x64x32+repack-a+repack-b"),
        (BF16, Math::Strict, "tiles-64x128x16+repack-b"),
    ];
    for (dtype, math, name) in stored {
        let desc = product([dtype; 3], [512, 1024, 1023], true).math(math);
        let id = planner.find(name).unwrap();
        let outline = planner.outline(&desc, &Preferences::default().algorithm(id));
        assert_eq!(outline.expect(name).algorithm().id().entry, id.entry);
    }
}

#[test]
fn matrices_without_hardware_are_listed_but_not_chosen() {
    let candidates = planner(common::cpu())
        .rank(&product([F16; 3], [512; 3], false), &Preferences::default())
        .unwrap()
        .candidates;
    let tensor_ops =
        Vec::from_iter(candidates.iter().map(|candidate| candidate.algorithm.uses_tensor_ops()));
    assert!(tensor_ops.is_sorted() && tensor_ops.contains(&true) && !tensor_ops[0]);
}

#[test]
fn problems_are_normalised() {
    let problem = |a, b, c| {
        let outline = planner(common::h200())
            .outline(&GemmDesc::new(a, b, c), &Preferences::default())
            .unwrap();
        outline.to_string().split("stages").next().unwrap().to_owned()
    };
    let f32 = |shape: &[u64]| Matrix::new(F32, shape);
    assert!(
        problem(f32(&[6, 5, 1, 64]), f32(&[64, 99]), f32(&[6, 5, 1, 99]))
            .contains("batch [], M 30, N 99")
    );
    assert!(
        problem(f32(&[2, 3, 4, 40, 8]), f32(&[2, 3, 4, 8, 50]), f32(&[2, 3, 4, 40, 50]))
            .contains("batch [24], M 40")
    );
    let swapped = problem(f32(&[40, 8]), f32(&[8, 50]), f32(&[50, 40]).transposed());
    assert!(swapped.contains("M 50, N 40") && swapped.contains("from B"));
}

#[test]
fn huge_problems_are_windows_of_one_plan() {
    let planner = planner(Capabilities {
        limits: wgpu::Limits { max_buffer_size: 1 << 40, ..Default::default() },
        ..Default::default()
    });
    let outline =
        |sizes| planner.outline(&product([F32; 3], sizes, false), &Preferences::default());
    assert!(outline([400, 400, 1_100_000]).unwrap().algorithm().scratch_size() <= 32 << 20);
    // Nothing in a plan is kept for each tile or window.
    let [small, large] = [[2000; 3], [20_000; 3]].map(|sizes| outline(sizes).unwrap());
    assert!(
        large.shaders().unwrap().len() <= 2
            && format!("{large:?}").len() < 2 * format!("{small:?}").len()
    );
    assert!(matches!(outline([400_000; 3]), Err(Error::Limit { .. })));
    // One column of B spans nearly a whole binding.
    for (n, k) in
        (447_380..447_400).map(|n| (n, 76)).chain((33_554_000..33_554_200).map(|n| (n, 2)))
    {
        outline([1, n, k]).unwrap();
    }
}

#[test]
fn a_changing_m_needs_few_pipelines() {
    for capabilities in [
        common::h200(),
        common::apple(),
        common::integrated(),
        common::cpu(),
        Capabilities::default(),
    ] {
        let planner = planner(capabilities);
        for (dtype, b_is_nk) in [(F32, false), (F32, true), (F16, false), (F16, true)] {
            let (mut algorithms, mut shaders) = (HashSet::new(), HashSet::new());
            for m in 1..=512 {
                let outline = planner
                    .outline(
                        &product([dtype; 3], [m, 1024, 1024], b_is_nk),
                        &Preferences::default(),
                    )
                    .unwrap();
                if algorithms.insert((outline.algorithm().id(), m.ilog2())) {
                    shaders.extend(outline.shaders().unwrap());
                }
            }
            assert!(
                shaders.len() <= 16,
                "{} {dtype}: {}",
                planner.capabilities().name,
                shaders.len()
            );
        }
    }
}

#[test]
fn a_small_kernel_and_its_outline_read_well() {
    let planner = planner(Capabilities::default());
    let with = |name| Preferences::default().algorithm(planner.find(name).unwrap());
    assert!(["tiles", "plain+split", "plain+fast"].iter().all(|name| planner.find(name).is_err()));
    let nested = planner.outline(
        &product([F16; 3], [40, 40, 4099], true).bias(Matrix::new(F32, [40])),
        &with("tiles-32x32x16+split4+repack-a+repack-b"),
    );
    insta::assert_snapshot!("outline", nested.unwrap());
    let plain = planner.outline(&product([F32; 3], [8; 3], false), &with("plain")).unwrap();
    insta::assert_snapshot!("plain_kernel", plain.shaders().unwrap()[0]);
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

#[test]
fn sums_run_apart_from_a_product_whose_partial_sums_are_cut() {
    let [a, b] = [[200, 200, 1024], [200, 1024, 256]].map(|shape| Matrix::new(F16, shape));
    let desc = GemmDesc::new(a, b, Matrix::new(F8E4M3, [200, 200, 256]))
        .computed_scales(Matrix::new(E8M0, [200, 200, 8]))
        .sums(Sums::RowsOfA, Matrix::new(F32, [200, 200, 1]));
    let outline = planner(common::h200()).outline(&desc, &Preferences::default()).unwrap();
    let text = outline.to_string();
    assert!(text.contains("windows of") && !text.contains("with sum_ab"), "{text}");
}

#[test]
fn a_repack_spares_the_binding_of_a_permutation() {
    let [of_a, of_b] = [[16, 2], [2, 64]];
    let desc = product([U8, U4, F16], [16, 64, 256], true)
        .scale(Of::A, Matrix::new(F32, of_a))
        .zero_point(Of::A, Matrix::new(U8, of_a))
        .scale(Of::B, Matrix::new(F16, of_b))
        .zero_point(Of::B, Matrix::new(U4, of_b))
        .bias(Matrix::new(F32, [64]))
        .permutation();
    let outline = planner(Capabilities::default()).outline(&desc, &Preferences::default());
    assert!(outline.unwrap().to_string().contains("repack"));
}

#[test]
fn a_host_scale_is_guarded_as_an_f32_whatever_its_type() {
    let [of_f16, of_f32] = [F16, F32].map(|dtype| {
        let desc = product([F16, U4, F32], [256, 1024, 1024], true)
            .scale(Of::B, Table::Host(dtype))
            .offset(Of::B, Matrix::new(F16, [8, 1024]));
        let outline = planner(common::h200()).outline(&desc, &Preferences::default()).unwrap();
        assert!(outline.algorithm().uses_tensor_ops());
        outline.shaders().unwrap()
    });
    assert!(of_f16 == of_f32);
}
