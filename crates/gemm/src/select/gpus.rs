//! The compute units and bandwidth of well-known GPUs, which wgpu does not report.
//!
//! The figures are the makers' specifications. A chip that is sold in several sizes under one name
//! has its largest, since a guess that is too high costs less than one that is too low.

/// Words of the adapter's name; compute units; and GB/s. A unit is a core on Apple's GPUs, an SM on
/// NVIDIA's, a CU on AMD's and an Xe core on Intel's.
type Model = (&'static str, u32, u32);

#[rustfmt::skip]
const APPLE: &[Model] = &[
    ("M1", 8, 68),   ("M1 Pro", 16, 200), ("M1 Max", 32, 400), ("M1 Ultra", 64, 800),
    ("M2", 10, 100), ("M2 Pro", 19, 200), ("M2 Max", 38, 400), ("M2 Ultra", 76, 800),
    ("M3", 10, 100), ("M3 Pro", 18, 150), ("M3 Max", 40, 400), ("M3 Ultra", 80, 819),
    ("M4", 10, 120), ("M4 Pro", 20, 273), ("M4 Max", 40, 546),
    ("M5", 10, 153), ("M5 Pro", 20, 307), ("M5 Max", 40, 614),
];

#[rustfmt::skip]
const GEFORCE: &[Model] = &[
    ("1050", 6, 112),  ("1060", 10, 192), ("1070", 15, 256), ("1080", 20, 320), ("1080 Ti", 28, 484),
    ("1650", 14, 128), ("1660", 22, 192), ("1660 SUPER", 22, 336), ("1660 Ti", 24, 288),
    ("2060", 30, 336), ("2070", 36, 448), ("2080", 46, 448), ("2080 Ti", 68, 616),

    ("3050", 20, 224), ("3060", 28, 360), ("3070", 46, 448), ("3080", 68, 760), ("3090", 82, 936),
    ("3060 Ti", 38, 448), ("3070 Ti", 48, 608), ("3080 Ti", 80, 912),
    ("3050 Laptop", 20, 192), ("3060 Laptop", 30, 336), ("3070 Laptop", 40, 448),
    ("3080 Laptop", 48, 448), ("3070 Ti Laptop", 46, 448), ("3080 Ti Laptop", 58, 512),

    ("4060", 24, 272), ("4070", 46, 504), ("4080", 76, 717), ("4090", 128, 1008),
    ("4060 Ti", 34, 288), ("4070 SUPER", 56, 504), ("4070 Ti", 60, 504), ("4070 Ti SUPER", 66, 672),
    ("4050 Laptop", 20, 192), ("4060 Laptop", 24, 256), ("4070 Laptop", 36, 256),
    ("4080 Laptop", 58, 432), ("4090 Laptop", 76, 576),

    ("5050", 20, 320), ("5060", 30, 448), ("5070", 48, 672), ("5080", 84, 960), ("5090", 170, 1792),
    ("5060 Ti", 36, 448), ("5070 Ti", 70, 896),
    ("5060 Laptop", 26, 384), ("5070 Laptop", 36, 384), ("5070 Ti Laptop", 46, 672),
    ("5080 Laptop", 60, 896), ("5090 Laptop", 82, 896),
];

#[rustfmt::skip]
const RADEON: &[Model] = &[
    ("RX 570", 32, 224),  ("RX 580", 36, 256),  ("RX 5600", 36, 288), ("RX 5700", 40, 448),
    ("RX 6600", 32, 256), ("RX 6650", 32, 280), ("RX 6700", 40, 384), ("RX 6750", 40, 432),
    ("RX 6800", 72, 512), ("RX 6900", 80, 512), ("RX 6950", 80, 576),
    ("RX 7600", 32, 288), ("RX 7700", 54, 432), ("RX 7800", 60, 624),
    ("RX 7900 GRE", 80, 576), ("RX 7900 XT", 84, 800), ("RX 7900 XTX", 96, 960),
    ("RX 9060", 32, 320), ("RX 9070", 64, 640),
    ("680M", 12, 102), ("760M", 8, 120), ("780M", 12, 120), ("880M", 12, 120), ("890M", 16, 128),
    ("8060S", 40, 256),
];

#[rustfmt::skip]
const ARC: &[Model] = &[
    ("A380", 8, 186),  ("A580", 24, 512), ("A750", 28, 512), ("A770", 32, 560),
    ("B570", 18, 380), ("B580", 20, 456), ("130V", 7, 136),  ("140V", 8, 136),
];

const BRANDS: [(&str, &[Model]); 4] =
    [("Apple", APPLE), ("GeForce", GEFORCE), ("Radeon", RADEON), ("Arc", ARC)];

/// The compute units and GB/s of the model that has the most of its words in `name`.
pub fn find(name: &str) -> Option<(u32, u32)> {
    let has = |word: &str| {
        name.split(|c: char| !c.is_alphanumeric()).any(|own| own.eq_ignore_ascii_case(word))
    };
    let (_, models) = BRANDS.into_iter().find(|(brand, _)| has(brand))?;
    let matching = models.iter().filter(|(words, ..)| words.split(' ').all(has));
    let best = matching.max_by_key(|(words, ..)| words.split(' ').count());
    best.map(|&(_, units, bandwidth)| (units, bandwidth))
}
