//! What the caller's own post-op may be. These need no device.

use wgemm::{
    Capabilities, DType::F32, GemmDesc, Matrix, Planner, PostOpFunction, Preferences, Profile,
};

/// The kernel that runs a function with no operands.
fn kernel(wgsl: &str) -> String {
    let (square, device) = (Matrix::new(F32, [8, 8]), Capabilities::default());
    let desc =
        GemmDesc::new(square, square, square).function(&PostOpFunction::new(wgsl).unwrap(), []);
    let planner = Planner::new(device.clone(), Profile::for_device(&device));
    let source =
        planner.outline(&desc, &Preferences::default()).unwrap().shaders().unwrap().remove(0);
    wgemm::kernel::BinaryKernel::new(&source, "main").unwrap_or_else(|error| panic!("{error}"));
    source
}

#[test]
fn what_is_not_allowed_is_refused_with_its_line() {
    let bodies = [
        ("loop {}", "a loop"),
        ("for (var i = 0; i < 3; i++) {}", "a loop"),
        ("workgroupBarrier();", "a barrier"),
        ("switch 1 { default {} }", "`switch`"),
        ("_ = vec2f(x)[u32(x)];", "an index that is not a constant"),
        ("var pair = vec2f(); pair[u32(x)] = 1.0;", "an index that is not a constant"),
        ("var many: array<f32, 4>;", "a type other than"),
        ("_ = mat2x2f(x, x, x, x);", "a type other than"),
        ("_ = modf(x);", "a type other than"),
        ("_ = dpdx(x);", "this expression"),
        ("_ = subgroupAdd(x);", "this statement"),
        ("discard;", "this statement"),
        ("_ = params.alpha;", "params"),
        ("let y: u32 = x;", "u32"),
    ];
    for (body, reason) in bodies {
        let error =
            PostOpFunction::new(&format!("fn f(x: f32) -> f32 {{\r\n\n{body}\nreturn x;\n}}"))
                .unwrap_err();
        assert!(error.line == 3 && error.reason.contains(reason), "{body}: {error}");
    }

    let modules = [
        ("\nvar<private> state: f32; fn f(x: f32) -> f32 { return x; }", 2, "a global"),
        ("\noverride a = 1.0; fn f(x: f32) -> f32 { return x; }", 2, "an override"),
        ("fn g() -> f32 { return 1; } fn f(x: f32) -> f32 {\nreturn g(); }", 2, "a call"),
        ("fn g() { loop {} }\nfn f(x: f32) -> f32 { return x; }", 2, "a second function"),
        ("@compute @workgroup_size(1) fn main() {}", 1, "not an entry point"),
        ("", 1, "one function"),
        ("fn f(x: f32) {}", 1, "its result must be f32"),
        ("fn f(x: f32, t: vec2f) -> f32 { return x; }", 1, "may be a vec3u"),
        (
            "fn f(x: f32, a: f32, b: f32, c: f32, d: f32, e: f32) -> f32 { return x; }",
            1,
            "the limit is 4",
        ),
        (&"\n".repeat(1 << 20), 4097, "the limit is 4096"),
    ];
    for (text, line, reason) in modules {
        let error = PostOpFunction::new(text).unwrap_err();
        assert!(error.line == line && error.reason.contains(reason), "{reason}: {error}");
    }
}

#[test]
fn text_that_could_overflow_a_stack_is_refused() {
    let returning = |value: String| format!("fn f(x: f32) -> f32 {{ return {value}; }}");
    let texts = [
        returning("(".repeat(2000) + "x" + &")".repeat(2000)),
        returning("(".repeat(4000)),
        returning("- ".repeat(2000) + "x"),
        returning("~".repeat(4000) + "1"),
        returning("x+".repeat(2000) + "x"),
        returning("abs(".repeat(800) + "x" + &")".repeat(800)),
        returning("vec2f(x)".to_owned() + &".xy".repeat(1300) + ".x"),
        returning("x/*;/**/;*/+".repeat(300) + "x"),
        format!(
            "fn f(x: f32) -> f32 {{ let t = x > 0; {} {{}} return x; }}",
            "if t{}else ".repeat(360)
        ),
        format!(
            "fn f(x: f32) -> f32 {{ let t = x > 0; {} {{}} return x; }}",
            "if t{}\u{200E}else ".repeat(280)
        ),
    ];
    for text in texts {
        let refusal = PostOpFunction::new(&text).expect_err(&text[..50]);
        assert!(["too long", "deep"].iter().any(|it| refusal.reason.contains(it)), "{refusal}");
    }
    let commented = format!("// é {0}\r{1} /* {0} */", "({".repeat(99), returning("x".into()));
    PostOpFunction::new(&commented).unwrap();
    let chains = "if x > 0 { or_else += 1; } else if x < 0 { or_else -= 1; }".repeat(12);
    PostOpFunction::new(&format!(
        "fn f(x: f32) -> f32 {{ var or_else = x; {chains} return or_else; }}"
    ))
    .unwrap();
}

#[test]
fn no_name_or_comment_of_the_callers_reaches_a_kernel() {
    let source = kernel(
        "\u{FEFF}const secret_scale = vec2f(2.0, -0.5); // } secret
        alias Secret = f32;
        fn main(params: Secret, thread: vec3u) -> f32 {
            var secret_pair = secret_scale;
            let secret_pointer = &secret_pair;
            (*secret_pointer).y += f32(thread.z);
            if params > 0.0 && thread.x != 3 || params < -9.0 { secret_pair = secret_pair.yx; }
            return dot(secret_pair, vec2(params, 1e-40));
        }",
    );
    assert!(!source.to_lowercase().contains("secret"));
}

#[test]
fn built_in_math_means_what_it_does_outside_a_kernel() {
    let calls = "abs(x) acos(x) acosh(x) asin(x) asinh(x) atan(x) atan2(x,x) atanh(x) ceil(x) clamp(x,x,x) cos(x) cosh(x)
        degrees(x) distance(v,v) dot(v,v) exp(x) exp2(x) floor(x) fma(x,x,x) fract(x) inverseSqrt(x) ldexp(x,2) length(v)
        log(x) log2(x) max(x,x) min(x,x) mix(x,x,x) normalize(v).x cross(v,v).x pow(x,x) radians(x) reflect(v,v).x
        round(x) saturate(x) sign(x) sin(x) sinh(x) smoothstep(0,1,x) sqrt(x) step(x,x) tan(x) tanh(x) trunc(x)
        f32(countOneBits(u)) f32(reverseBits(u)) f32(firstLeadingBit(u)) f32(extractBits(u,u,u)) unpack2x16float(u).x
        f32(pack2x16float(v.xy)) f32(any(v>v)) f32(all(v>v)) f32(~u>>u) f32(-2147483648/i32(u)) f32(!(x%x>x))";
    let terms = String::from_iter(calls.split_whitespace().map(|call| format!("sum += {call};")));
    // A function of the kernel's with the same name would take other arguments, and not validate.
    kernel(&format!(
        "fn f(x: f32) -> f32 {{ let v = vec3(x); let u = u32(x); var sum = x; {terms} return sum; }}"
    ));
}

#[test]
fn its_text_is_in_the_line_that_keys_tuning() {
    let line = |text: &str| {
        let square = Matrix::new(F32, [8, 8]);
        GemmDesc::new(square, square, square)
            .function(&PostOpFunction::new(text).unwrap(), [])
            .to_string()
    };
    let [once, twice] =
        ["x", "x + x"].map(|value| line(&format!("fn f(x: f32) -> f32 {{ return {value}; }}")));
    assert_ne!(once, twice);
    assert_eq!(once.split(' ').count(), twice.split(' ').count());
}
