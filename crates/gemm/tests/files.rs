//! Saved profiles and tuning results. The files in `data/` are version 1 of each format, and must
//! open in every later release: never change them.

mod common;

use wgemm::DType::F16;
use wgemm::{AlgorithmId, Capabilities, FileError, Matrix, PostOp, Profile};

const PROFILE: &str = include_str!("data/profile-1.json");
const TUNING: &str = include_str!("data/tuning-1.json");

fn measured_on() -> Capabilities {
    Capabilities { driver: "NVIDIA 580.178.04".into(), ..common::h200() }
}

#[test]
fn a_profile_of_version_1_opens_whole() {
    let profile = Profile::from_json(PROFILE, &measured_on()).unwrap();
    assert_eq!(profile.hardware().units, 132);
    assert_eq!(profile.to_json(&measured_on()), PROFILE.replace("\r\n", "\n"));
}

#[test]
fn tuning_of_version_1_opens_whole_and_still_applies() {
    let engine = common::noop_engine(Default::default(), Default::default());
    assert_eq!(engine.import_tuning(TUNING).unwrap(), 1);
    let desc = common::product([F16; 3], [8, 64, 4096], true)
        .bias(Matrix::new(F16, [64]))
        .post_op(PostOp::Gelu);
    let tuned = AlgorithmId { entry: 13, slices: 4, repacks: 0 };
    assert_eq!(engine.plan(&desc).unwrap().algorithm().id(), tuned);
    assert_ne!(engine.plan(&desc.clone().unaligned(wgemm::Of::A)).unwrap().algorithm().id(), tuned);
    assert_eq!(
        engine
            .plan_with(&desc, &wgemm::Preferences::default().max_scratch(0))
            .unwrap()
            .algorithm()
            .scratch_size(),
        0
    );
    assert_eq!(engine.export_tuning(), TUNING.replace("\r\n", "\n"));
}

#[test]
fn editors_do_no_harm() {
    let value: serde_json::Value = serde_json::from_str(PROFILE).unwrap();
    for text in [
        format!("\u{FEFF}{}", PROFILE.replace('\n', "\r\n")),
        PROFILE.replace("  ", "\t"),
        value.to_string(),
    ] {
        assert_eq!(
            Profile::from_json(&text, &measured_on()).unwrap(),
            Profile::from_json(PROFILE, &measured_on()).unwrap()
        );
    }
}

#[test]
fn each_fault_has_its_own_error() {
    let error = |text: &str| Profile::from_json(text, &measured_on()).unwrap_err();
    assert!(matches!(error(" \n"), FileError::Empty));
    assert!(matches!(error(&PROFILE[..PROFILE.len() / 2]), FileError::Truncated { .. }));
    assert!(matches!(
        error(&PROFILE.replace("\"units\": 132", "\"units\": 133")),
        FileError::Damaged(_)
    ));
    assert!(matches!(error(&PROFILE.replace("\"units\":", "\"units\";")), FileError::Damaged(_)));
    assert!(matches!(
        error(&PROFILE.replace("\"version\": 1", "\"version\": 2")),
        FileError::Newer { version: 2, .. }
    ));
    assert!(
        matches!(error(TUNING), FileError::Foreign { .. })
            && matches!(error("[]"), FileError::Foreign { .. })
    );
    let upgraded = Capabilities { driver: "NVIDIA 590".into(), ..measured_on() };
    assert!(matches!(Profile::from_json(PROFILE, &upgraded), Err(FileError::Stale { .. })));
}

#[test]
fn the_shipped_profile_is_a_measured_one() {
    for name in ["NVIDIA H200", "NVIDIA H100 80GB HBM3"] {
        let capabilities = Capabilities { name: name.into(), ..common::h200() };
        let (profile, planner) = (
            Profile::for_device(&capabilities).to_json(&capabilities),
            common::planner(capabilities),
        );
        // It has no 8×8 matrices, and calibration leaves `tiny` out.
        let unmeasured = ["matrix8", "sliced8", "shallow8", "tiny"];
        for name in planner.entry_names() {
            let is_measured = profile.contains(&format!("\"{name}\""));
            assert!(is_measured || unmeasured.iter().any(|it| name.starts_with(it)), "{name}");
        }
    }
}

fn in_a_browser(driver: &str, label: &str) -> Capabilities {
    let backend = wgemm::wgpu::Backend::BrowserWebGpu;
    Capabilities { driver: driver.into(), label: label.into(), backend, ..Default::default() }
}

#[test]
fn results_from_an_adapter_without_a_name_open_only_under_their_label() {
    let profile = Profile::from_json(PROFILE, &measured_on()).unwrap();
    let [mine, yours, unlabelled] =
        ["mine", "yours", ""].map(|it| in_a_browser("nvidia ampere", it));
    let saved = profile.to_json(&mine);
    assert_eq!(Profile::from_json(&saved, &mine).unwrap(), profile);
    for other in [yours.clone(), in_a_browser("intel gen-12lp", "mine")] {
        assert!(matches!(Profile::from_json(&saved, &other), Err(FileError::Stale { .. })));
    }
    for text in [&saved, &profile.to_json(&unlabelled)] {
        assert!(matches!(Profile::from_json(text, &unlabelled), Err(FileError::Anonymous)));
    }
    assert!(matches!(yours.adopt(&saved), Err(FileError::Stale { .. })));
    assert!(matches!(yours.adopt(PROFILE), Err(FileError::Stale { .. })));
}

/// Such a file has an empty adapter, and a driver of one space.
#[test]
fn what_a_browser_saved_without_a_label_opens_whole_once_it_is_adopted() {
    let profile = Profile::from_json(PROFILE, &measured_on()).unwrap();
    let (old, mine) =
        (profile.to_json(&in_a_browser(" ", "")), in_a_browser("nvidia ampere", "mine"));
    assert!(matches!(Profile::from_json(&old, &mine), Err(FileError::Stale { .. })));
    assert_eq!(Profile::from_json(&mine.adopt(&old).unwrap(), &mine).unwrap(), profile);
    let changed = old.replace("\"units\": 132", "\"units\": 133");
    assert!(matches!(mine.adopt(&changed), Err(FileError::Damaged(_))));
}
