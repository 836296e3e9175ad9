//! The command line itself: lists, the judge and the reports.

mod common;

use std::process::Command;

use common::*;
use wgemm::DType::F32;
use wgemm::{Argument, GemmDesc, Matrix, Of};
use xtask::list::{Reader, parse};
use xtask::oracle::{GUARD, Method, Oracle};
use xtask::placed::Placed;

fn xtask(args: &str, variables: &[(&str, &str)]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(args.split_whitespace())
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_judge_fails_a_wrong_unwritten_or_stray_element() {
    // This C is too large to compare whole.
    let (engine, case) = (bare_engine(), case("--strides=::520x1 500x16:16x512"));
    let oracle = Oracle::new(&case);
    let placed = Placed::new(&engine, &oracle, 0).unwrap();
    placed.verify(&engine.plan(&case.desc()).unwrap()).unwrap();
    let (before, right) = (&oracle.tensors[&Argument::C].bytes, placed.read(Argument::C).unwrap());
    let judge = |element: isize, bytes: Option<[u8; 4]>| {
        let (mut changed, at) = (right.clone(), GUARD.checked_add_signed(4 * element).unwrap());
        changed[at..at + 4]
            .copy_from_slice(bytes.as_ref().map_or(&before[at..at + 4], |bytes| bytes));
        oracle.judge(changed, Method { tensor_ops: false }).unwrap_err()
    };
    let last = 499 * 520 + 511;
    let nearly = 1.001 * f32::from_le_bytes(right[GUARD + 4 * last..][..4].try_into().unwrap());
    assert!(
        judge(last as isize, Some(nearly.to_le_bytes())).starts_with("C[0, 0, 0, 0, 499, 511] is")
    );
    assert_eq!(judge(123 * 520 + 321, None), "C[0, 0, 0, 0, 123, 321] was not written");
    for stray in [-1, 512, last as isize + 1] {
        assert_eq!(
            judge(stray, Some([0; 4])),
            format!("C was written outside its elements, at byte {}", 4 * stray)
        );
    }
}

#[test]
fn the_judge_fails_one_dropped_term_and_a_wrong_groups_scale() {
    let engine = bare_engine();
    let faults = [
        ("8x65536:65536x8", Argument::A, [0, 0, 0, 0, 7, 65535]),
        ("--dt=f16 8x4096:4096x8", Argument::A, [0, 0, 0, 0, 0, 4095]),
        (
            "--dt=f16:u4:f16 --attr-scales=wei:per_ocic:f16:128x1 8x4096:4096x8",
            Argument::Scale(wgemm::Of::B),
            [0, 0, 0, 0, 31, 7],
        ),
    ];
    for (line, argument, point) in faults {
        let (case, mut neighbour) = (case(line), point);
        neighbour[4] -= u64::from(argument != Argument::A);
        let right = Oracle::new(&case);
        let wrong = Oracle::with_data(
            &xtask::case::Case { alpha: Some(right.alpha), ..case.clone() },
            |name, tensor| {
                if name == argument {
                    tensor
                        .set(point, if name == Argument::A { 0.0 } else { tensor.get(neighbour) });
                }
            },
        );
        let placed = Placed::new(&engine, &wrong, 0).unwrap();
        placed.verify(&engine.plan(&case.desc()).unwrap()).unwrap();
        assert!(
            right.judge(placed.read(Argument::C).unwrap(), Method { tensor_ops: true }).is_err(),
            "{line}"
        );
    }
}

fn lines(text: &str) -> Vec<String> {
    parse(text).unwrap().iter().map(|listed| format!("{listed} {:?}", listed.name)).collect()
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = lines("--dt=f16,bf16 --wtag=ba 2x3:3x4n\"a #1\"\n--reset 1x2x3:5x3x4_n\"b*2\"");
    assert_eq!(
        clean,
        [
            "--dt=f16 --wtag=ba 2x3:3x4 Some(\"a #1\")",
            "--dt=bf16 --wtag=ba 2x3:3x4 Some(\"a #1\")",
            "--dt=f32 1x2x3:5x3x4 Some(\"b*2\")",
        ]
    );
    let untidy = "\u{FEFF}# a 5\" comment\r\n\r\n\t--dt=F16,\\\r\n  BF16\t--wtag=ba \\\r\n 2X3:3X4n\"a #1\" # more\r\n  \r\n--reset\r1x2x3:5x3x4_n\"b*2\"  \r\n";
    assert_eq!(lines(untidy), clean);
}

#[test]
fn a_malformed_line_is_named_and_a_lacking_one_is_skipped() {
    let error = |text: &str| parse(text).unwrap_err().to_string();
    assert_eq!(error("\n--dt=f17\n2x3:3x4"), "the list:2: --dt=f17: `f17` is not a type");
    assert_eq!(error("2x3:4x4"), "the list:1: 2x3:4x4: A has 3 columns, but B has 4 rows");
    assert_eq!(error("2x3"), "the list:1: `2x3` is not a problem, such as 64x32:32x16");
    assert_eq!(error("--colour=red"), "the list:1: `--colour` is not a flag of a problem");
    assert_eq!(parse("--dt=f64 2x3:3x4").unwrap()[0].case, Err("wgemm has no type f64".into()));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("loop.txt"), "2x3:3x4\n--batch=loop.txt").unwrap();
    let error = Reader::new([])
        .words(&[format!("--batch={}", folder.path().join("loop.txt").display())])
        .unwrap_err();
    assert!(
        error.to_string().contains("loop.txt:2") && error.to_string().ends_with("includes itself")
    );
}

#[test]
fn an_absurd_list_is_refused_with_its_limit() {
    let error = |text: &str| parse(text).unwrap_err().to_string();
    for offset in [u64::MAX, 100_000_000_000] {
        assert!(error(&format!("--offsets={offset}:0:0 2x3:3x4")).contains("268435456"));
    }
    let list = |value: &str| [value; 200].join(",");
    let lists = format!("--dt={} --stag={} --wtag={} 2x3:3x4", list("f32"), list("ab"), list("ab"));
    assert!(error(&lists).contains("200000"));

    let folder = tempfile::tempdir().unwrap();
    for i in 0..=30 {
        let includes =
            if i < 30 { format!("--batch={0}.txt --batch={0}.txt", i + 1) } else { "".into() };
        std::fs::write(folder.path().join(format!("{i}.txt")), includes).unwrap();
    }
    let first = format!("--batch={}", folder.path().join("0.txt").display());
    assert!(Reader::new([]).words(&[first]).unwrap_err().to_string().contains("1000"));
}

#[test]
fn a_sweep_is_valid_problems_that_its_seed_decides() {
    let list = |sweep: &str| sweep.parse::<xtask::bench::Sweep>().unwrap().list();
    let planner = xtask::preset::Preset::H200.planner();
    let problems = cases(&list("200:5"));
    assert_eq!(problems.len(), 200);
    for case in problems {
        planner.outline(&case.desc(), &Default::default()).unwrap();
    }
    assert!(list("200:5").starts_with(&list("3:5")) && list("3:5") != list("3:6"));
}

#[test]
fn a_logged_description_replays() {
    let list = "--dt=u8:s4:bf16 --stag=acb --bia-dt=f16 --bia_mask=5 --beta=0.5 --sum-ab=b --one-buffer --offsets=1:0:1
        --attr-scales=src:per_tensor:f16:1x32+wei:host_scalar:2+dst:common:2 --attr-zero-points=wei:per_ocic:u4:64x1
        --attr-post-ops=relu:0.1+add:s8:6+prelu:4+sum:2:1:bf16+gelu_erf+clip:-1:1 3x8x128:1x128x24
        --reset --invariant --range=m:1 --range=k:64 --strides=200x1:: --attr-scales=wei:per_ocic:f16:32x1 8x128:128x24
        --reset --math=split 2x3:3x4 --reset --attr-fpmath=f16 --dt=f32:q6_k:f32 2x256:256x4
        --reset --routed=2 --route-weights=,f16 --bia-dt=f32 --attr-post-ops=mul:f32:1 1x3x8:4x8x6
        --reset --grouped=0:4 1x3x8:4x8x6 --grouped=1:4 1x3x8:1x8x6";
    for original in cases(list) {
        assert_eq!(case(&original.desc().to_string()).desc(), original.desc());
    }
    let [a, b, c] = [[4, 8], [8, 6], [4, 6]].map(|shape| Matrix::new(F32, shape));
    let strided_tables = GemmDesc::new(a, b, c)
        .scale(Of::B, Matrix::new(F32, [6, 2]).transposed())
        .bias(Matrix::strided(F32, [4, 6], [16, 2]));
    assert_eq!(case(&strided_tables.to_string()).desc(), strided_tables);

    let (_, output) = xtask("verify 2x3:3x4", &[("RUST_LOG", "wgemm=debug")]);
    assert!(
        output.contains("--reset --dt=f32:f32:f32 --strides=3x1:4x1:4x1 2x3:3x4:2x4 # "),
        "{output}"
    );
}

#[test]
fn verify_counts_and_fails_when_nothing_passed() {
    let (passed, output) = xtask("verify --limits=default 2x3:3x4 --dt=f64 2x3:3x4", &[]);
    assert!(passed && output.ends_with("1 passed, 0 failed, 1 skipped\n"), "{output}");
    assert!(!xtask("verify --limits=default --dt=f64 2x3:3x4", &[]).0);
    let (passed, output) = xtask("verify --adapter=no-such-card 2x3:3x4", &[]);
    assert!(!passed && output.contains("There are:\n  "), "{output}");
}

/// lavapipe's 8×8 matrices need subgroups of 8, which it has at this width alone. At the others,
/// the kernels that use subgroups must give way. Another adapter ignores the variable.
#[test]
#[ignore = "needs cooperative matrices"]
fn matrix_kernels_run_or_give_way_at_each_of_lavapipes_widths() {
    let named = "verify --algorithm=matrix8-32x32x32,matrix16-32x32x64 --dt=f16 40x72:72x48";
    for width in ["128", "256", "512"] {
        let variables = [("LP_NATIVE_VECTOR_WIDTH", width)];
        let (_, output) = xtask(named, &variables);
        assert!(output.contains(" 0 failed"), "{width}: {output}");
        assert!(width != "256" || !output.contains("\n0 passed"), "{output}");
        let (passed, output) = xtask("verify --dt=f16 40x72:72x48", &variables);
        assert!(passed, "{width}: {output}");
    }
}

#[test]
fn bench_writes_json_and_a_chart_in_which_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let [json, svg] = ["out.json", "out.svg"].map(|name| folder.path().join(name));
    let args = format!(
        "bench --limits=default --dt=f32 --json={} --svg={} 16x16:16x16n<a&b>",
        json.display(),
        svg.display()
    );
    let (passed, output) = xtask(&args, &[]);
    assert!(passed && output.contains("TFLOP/s"), "{output}");

    let rows: serde_json::Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
    let keys = Vec::from_iter(rows[0].as_object().unwrap().keys());
    assert_eq!(
        keys,
        [
            "algorithm",
            "cublas_us",
            "floor_us",
            "name",
            "problem",
            "scratch_bytes",
            "tuned_us",
            "us"
        ]
    );
    assert!(
        rows[0]["name"] == "<a&b>"
            && rows[0]["us"].as_f64() > Some(0.0)
            && rows[0]["tuned_us"].is_null()
    );
    assert!(std::fs::read_to_string(svg).unwrap().contains(">&lt;a&amp;b&gt;, f32<"));
}

#[test]
fn bench_draws_a_line_through_problems_that_differ_only_in_their_rows() {
    let folder = tempfile::tempdir().unwrap();
    let svg = folder.path().join("out.svg");
    let problems = "--dt=f32 16x8:8x8 1x8:8x8 4x8:8x8";
    let (passed, output) = xtask(&format!("bench --svg={} {problems}", svg.display()), &[]);
    assert!(passed, "{output}");
    let chart = std::fs::read_to_string(svg).unwrap();
    let has_even_steps = regex_lite::Regex::new(r#"points="56.0,\S+ 316.0,\S+ 576.0,"#).unwrap();
    assert!(has_even_steps.is_match(&chart), "{chart}");
}

#[test]
fn a_sweep_lists_the_worst_first() {
    let (passed, output) = xtask("bench --limits=default --sweep=40:1 --match=^.{0,16}$", &[]);
    assert!(passed, "{output}");
    let table = output.lines().skip_while(|line| !line.contains("× floor")).skip(1);
    let ratios = table.map_while(|line| line.split_whitespace().next()?.parse::<f32>().ok());
    let ratios = Vec::from_iter(ratios);
    assert!(ratios.len() > 1 && ratios.is_sorted_by(|a, b| a >= b), "{output}");
}

#[test]
fn explain_writes_each_back_ends_files_without_an_adapter() {
    let starts: [(_, _, &[u8]); 4] = [
        ("apple", "metal", b"// language: metal"),
        ("dx12-fxc", "hlsl", b"struct NagaConstants"),
        ("amd", "spv", &0x0723_0203u32.to_le_bytes()),
        ("web", "wgsl", b"struct View"),
    ];
    for (device, extension, start) in starts {
        let folder = tempfile::tempdir().unwrap();
        let args =
            format!("explain --as={device} --emit={}/new 8x65536:65536x8", folder.path().display());
        let (passed, output) = xtask(&args, &[("WGPU_BACKEND", "noop")]);
        assert!(passed, "{output}");
        let files = Vec::from_iter(
            std::fs::read_dir(folder.path().join("new")).unwrap().map(|it| it.unwrap().path()),
        );
        // The product and its reduction.
        assert_eq!(files.len(), 2);
        for file in files {
            assert!(
                file.extension().unwrap() == extension
                    && std::fs::read(&file).unwrap().starts_with(start),
                "{file:?}"
            );
        }
    }
}

#[test]
fn explain_shows_the_problem_stages_ranking_rejections_and_shader() {
    let (passed, output) = xtask("explain --limits=default --wgsl --dt=f32 8x1x4096:1x4096x4", &[]);
    assert!(passed);
    for part in [
        "problem: batch [], M 4, N 8, K 4096",
        "stages:",
        "scratch: ",
        "ranking",
        "dot4-32x32x16: it multiplies in INT8",
        "@compute",
    ] {
        assert!(output.contains(part), "{part} is not in {output}");
    }
}
