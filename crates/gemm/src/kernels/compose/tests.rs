use super::Source;

fn words(source: Source) -> String {
    Vec::from_iter(source.finish(false).unwrap().split_whitespace()).join(" ")
}

#[test]
fn a_namespace_renames_what_it_declares_and_nothing_else() {
    let mut source = Source::default();
    for name in ["a", "a_scale"] {
        source.namespace(name).constant("SIZE", 2).declare("struct Pair { get: u32 }");
    }
    source.namespace("a_scale").declare("fn get(pair: Pair) -> u32 { return SIZE + shared(); }");
    source.namespace("a").declare("fn read() -> u32 { return scale_get(other.SIZE); } // Pair");
    source.global().declare("fn shared() {}\nfn unused() {}\nfn main() { a_read(); }");
    let wgsl = words(source);
    assert!(
        wgsl.contains(
            "fn a_scale_get(pair: AScalePair) -> u32 { return A_SCALE_SIZE + shared(); }"
        )
    );
    assert!(wgsl.contains("fn a_read() -> u32 { return a_scale_get(other.SIZE); }"));
    assert!(!wgsl.contains("unused") && !wgsl.contains("const A_SIZE") && !wgsl.contains("APair"));
}

#[test]
fn aliases_nest_and_directives_come_first_and_once() {
    let mut source = Source::default();
    source.global().alias("Pair", "vec2<Sum>").alias("Sum", "f16");
    source.global().declare("fn main() { var Sums: Pair; }\r\nenable f16;\r\nenable f16;");
    assert_eq!(words(source), "enable f16; fn main() { var Sums: vec2<f16>; }");
}

#[test]
fn only_the_branch_that_constants_choose_is_kept() {
    let branches = |size: u32| {
        let mut source = Source::default();
        source.global().constant("SIZE", size).declare(
            "const TWICE = 2u * SIZE;
fn main() {
    if SIZE == 1u {
        one();
    } else if TWICE == 4u {
        let x = two();
    } else if x {
        three();
    } else {
        four();
    }
    if SIZE > 9u {
        never();
    }
}",
        );
        words(source)
    };
    assert_eq!(branches(1), "fn main() { one(); }");
    assert_eq!(branches(2), "fn main() { { let x = two(); } }");
    assert_eq!(branches(3), "fn main() { if x { three(); } else { four(); } }");
}

#[test]
fn loops_unroll_where_they_ask_to() {
    let mut source = Source::default();
    source.global().constant("SIZE", [3, 0]).declare(
        "fn main() {
    #pragma unroll
    for (var i = 1u; i < SIZE.x; i++) {
        #pragma unroll
        for (var j = 0u; j < SIZE.y; j++) {
            never();
        }
        for (var k = 0u; k < 2u; k++) {
        }
    }
}",
    );
    let turn = |i| format!("{{ let i = {i}u; for (var k = 0u; k < 2u; k++) {{ }} }}");
    assert_eq!(words(source), format!("fn main() {{ {} {} }}", turn(1), turn(2)));
}
