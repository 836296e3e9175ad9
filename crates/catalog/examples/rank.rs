//! Ranks three imaginary kernels for `M N K` from the command line. It needs no GPU.

use std::error::Error;

use wgemm_catalog::{
    Catalog, Coefficients, Entry, Evaluator, Features, Hardware, Limits, Problem, Restrictions,
    Selector, Shape, Sizes,
};

fn entry(id: u16, name: &str, tile: [u32; 3], step_us: f32, features: Features) -> Entry<()> {
    Entry {
        id,
        name: name.into(),
        selector: Selector { features, ..Selector::default() },
        restrictions: Restrictions::default(),
        shape: Shape { tile, threads: 128, workgroup_bytes: 8192 },
        model: Coefficients {
            resident: 3,
            step_us,
            tile_us: 1.0,
            step_latency_us: 0.6,
            tile_latency_us: 2.0,
            memory_efficiency: 0.9,
        },
        payload: (),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let given: Vec<u64> =
        std::env::args().skip(1).map(|size| size.parse()).collect::<Result<_, _>>()?;
    let [m, n, k] = given.try_into().unwrap_or([256, 256, 16384]);

    let catalog = Catalog::new(vec![
        entry(1, "large", [128, 128, 8], 0.7, Features::empty()),
        entry(2, "small", [32, 32, 16], 0.2, Features::empty()),
        entry(3, "tensor", [128, 128, 32], 0.5, Features::MATRIX_16X16),
    ])?;
    let evaluator = Evaluator::new(Hardware {
        units: 60,
        dies: 1,
        bandwidth: 700e3,
        launch_us: 4.0,
        stage_us: 4.0,
        stage_bandwidth: 1000e3,
        throttle: 1.1,
    });
    let problem = Problem::f32(Sizes { batch: 1, m, n, k });
    let ranking = catalog.rank(&evaluator, &[problem], &Limits::default());

    let name = |id: u16| catalog.entry(id).map_or("", |entry| &entry.name);
    for candidate in &ranking.candidates {
        let (id, scratch) = (candidate.algorithm.id(), candidate.algorithm.scratch_size());
        println!(
            "{} in {} slices, {scratch} bytes: {:.1?}",
            name(id.entry),
            id.slices,
            candidate.estimate
        );
    }
    for (id, reason) in ranking.rejected {
        println!("{}: {reason}", name(id));
    }
    Ok(())
}
