use super::{Source, expression};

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

#[test]
fn constant_expressions_have_the_values_that_naga_gives_them() {
    const DECLARED: &str = "const SIZE = vec2u(24u, 5u); const YES = true; const EIGHT = 8.0;";
    let constant = |name: &str| match name {
        "SIZE" => Some([24, 5]),
        "YES" => Some([1; 2]),
        _ => expression::evaluate("8.0", &|_| None).filter(|_| name == "EIGHT"),
    };
    for text in [
        "100u - SIZE.x - 3u * SIZE.y + 7u",
        "SIZE.x / 4u / 2u % 2u",
        "(SIZE * 3u + vec2u(1u, 2u))[u32(YES)]",
        "1u << (32u - countLeadingZeros(SIZE.x - 1u))",
        "(0x1Fu >> countTrailingZeros(SIZE[0])) | 8u",
        "(SIZE.x & 12u) ^ 9u",
        "!YES || (SIZE.x <= 24u && SIZE.y >= 6u)",
        "!(SIZE.x < 24u) && SIZE.y + 1u > 5u && u32(EIGHT) != 0u",
        "select(min(SIZE.x, 9u), max(SIZE.y, 2u), SIZE.x == 24u)",
        "select(1u, 128 * u32(i32(!false)), YES)",
    ] {
        let module =
            naga::front::wgsl::parse_str(&format!("{DECLARED} const value = u32({text});"));
        let module = module.unwrap();
        let (_, last) =
            module.constants.iter().find(|(_, it)| it.name.as_deref() == Some("value")).unwrap();
        let [ours, _] = expression::evaluate(text, &constant).unwrap();
        let ours = naga::Expression::Literal(naga::Literal::U32(ours));
        assert_eq!(module.global_expressions[last.init], ours, "{text}");
    }
    for text in
        ["1.5", "-1", "1u - 2u", "1u / 0u", "abs(1u)", "SIZE[2]", "(1u", "1u 2u", "OTHER", ""]
    {
        assert_eq!(expression::evaluate(text, &constant), None, "{text}");
    }
}
