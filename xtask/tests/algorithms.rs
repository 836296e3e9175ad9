//! Every candidate, on fixed problems.

mod common;

use std::collections::BTreeSet;

use common::*;
use wgemm::{Argument, Of, Preferences};
use xtask::check::{Breadth, Scope, algorithms};
use xtask::oracle::Oracle;
use xtask::placed::Placed;

#[test]
fn every_entry_that_the_device_can_run() {
    let problems = xtask::list::parse(include_str!("../src/backends/entries.txt")).unwrap();
    let (engine, mut ran) = (engine(), BTreeSet::new());
    for (listed, breadth) in problems.iter().zip(Scope::EachEntry.breadths(&engine, &problems)) {
        ran.extend(check_case(&engine, listed.case.as_ref().unwrap(), breadth));
    }
    let device = engine.planner().capabilities();
    let needs_other_matrices = |name: &str| {
        let mut families = ["matrix", "sliced", "shallow"].into_iter();
        let rest = families.find_map(|family| name.strip_prefix(family));
        rest.is_some_and(|rest| !device.has_matrices(if rest.starts_with('8') { 8 } else { 16 }))
    };
    for name in engine.planner().entry_names().filter(|name| !needs_other_matrices(name)) {
        assert!(ran.contains(name), "{name} did not run");
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn cooperative_matrices_in_every_layout() {
    let lines = "--dt=f16 --stag=ab,ba --wtag=ab,ba 72x88:88x80
        --stag=ab --wtag=ab 37x45:45x35
        --dt=s8:u8:s32 --wtag=ba --attr-zero-points=src:common:-128:s8 33x1100:1100x35";
    let engine = engine();
    for (turn, case) in cases(lines).iter().enumerate() {
        let all = algorithms(&engine, case, Preferences::default(), &Breadth::All).unwrap();
        let tensor = all.iter().map(|it| (it.uses_tensor_ops(), it.id()));
        let direct = tensor.filter(|(uses, id)| *uses && id.repacks == 0 && id.slices == 1);
        let mut names = Vec::from_iter(direct.map(|(_, id)| engine.planner().name(id)));
        // Entries differ only in their constants, so they take turns.
        names.sort();
        let every = names.len().clamp(1, 6);
        let names = names.into_iter().skip(turn % every).step_by(every).collect();
        assert!(!check_case(&engine, case, Breadth::Named(names)).is_empty());
    }
}

/// K holds two staggered spans, whole K tiles after them, and a ragged one.
#[test]
#[ignore = "needs cooperative matrices"]
fn tiles_walk_all_of_k_in_orders_of_their_own() {
    let lines = "--dt=f16:f16:f32 --stag=ba --wtag=ab 136x1160:1160x200
        --reset --dt=f16 --wtag=ba --sum-ab=a 136x1160:1160x200
        --reset --dt=f16:q4_0:f32 136x1184:1184x200";
    let engine = engine();
    let two_passes = match engine.planner().capabilities().has_matrices(16) {
        true => "matrix16-128x256x64",
        false => "matrix8-32x64x32",
    };
    for case in cases(lines) {
        let names = [two_passes, "tiles-32x32x16"].map(String::from);
        assert_eq!(check_case(&engine, &case, Breadth::Named(names.to_vec())).len(), 2);
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn inputs_share_a_buffer_on_every_main_loop() {
    let engine = engine();
    let runtime = engine.runtime();
    // 0x3c00 is 1 in f16, and its nibbles in u4 are 0, 0, 12 and 3.
    let (inputs, c) =
        (runtime.upload(&[0x3c00u16; 4096]).unwrap(), runtime.storage(16384).unwrap());
    let args = || wgemm::GemmArgs::new(&inputs, &inputs, &c);
    let calls = [
        ("--dt=f16:f16:f32 --bia-dt=f16", args().bias(&inputs), 65.0),
        ("--dt=f16:f16:f32 --attr-post-ops=add:f16:per_tensor", args().post_op(0, &inputs), 65.0),
        (
            "--dt=f16:u4:f32 --wtag=ba --attr-scales=wei:per_ocic:f16:32x1",
            args().scale(Of::B, &inputs),
            240.0,
        ),
    ];
    for (flags, args, expected) in calls {
        let case = case(&format!("{flags} 64x64:64x64"));
        let families =
            algorithms(&engine, &case, Preferences::default(), &Breadth::Families).unwrap();
        assert!(families.iter().any(|algorithm| algorithm.uses_tensor_ops()));
        for algorithm in families {
            let plan = engine
                .plan_with(&case.desc(), &Preferences::default().algorithm(algorithm))
                .unwrap();
            runtime.submit(|pass| plan.record(pass, &args)).unwrap();
            let got = pollster::block_on(runtime.download::<f32>(c.slice(..))).unwrap();
            assert_eq!(got, [expected; 4096], "{flags}");
        }
    }
}

#[test]
#[ignore = "needs cooperative matrices"]
fn integer_sums_on_matrix_units_stay_exact_at_the_extremes() {
    let data = [(Argument::A, &[255.0][..]), (Argument::B, &[255.0])];
    expect(&engine(), "--dt=u8:u8:s32 --wtag=ba 1x4099:4099x1", &data, &[4099.0 * 255.0 * 255.0]);
}

#[test]
fn a_repack_nests_a_child_that_splits_k() {
    let (engine, case) =
        (bare_engine(), case("--dt=f16 --wtag=ba --offsets=1:1:1 32x4099:4099x32"));
    let all = algorithms(&engine, &case, Preferences::default(), &Breadth::All).unwrap();
    let nested = all
        .into_iter()
        .find(|algorithm| algorithm.id().repacks == 3 && algorithm.id().slices > 1)
        .unwrap();
    let plan = engine.plan_with(&case.desc(), &Preferences::default().algorithm(nested)).unwrap();
    let tree = plan.scratch_layout().to_string();
    assert!(
        ["Packed(A)", "Packed(B)", "Child", "Partials"].iter().all(|piece| tree.contains(piece)),
        "{tree}"
    );
    Placed::new(&engine, &Oracle::new(&case), 0).unwrap().verify(&plan).unwrap();
    engine.check_scratch(&plan).unwrap();
}
