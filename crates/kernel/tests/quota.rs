//! The limit on live launches. It holds for a whole process, so this test has one of its own.

use pollster::block_on;
use wgemm_kernel::*;

const COUNT: &str = "
@group(0) @binding(0) var<storage, read_write> total: u32;

@compute @workgroup_size(1)
fn count() { total += 1u; }";

#[test]
fn seventy_thousand_launches_in_a_pass_all_run_or_get_an_error() {
    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
    let runtime = Runtime::new(&device, &queue);
    let kernel = BinaryKernel::new(COUNT, "count").unwrap().realize(&runtime).unwrap();
    let total = runtime.storage(4).unwrap();
    let launch = |count: u32| {
        let args = [Arg::buffer("total", total.slice(..))];
        runtime.submit(|pass| (0..count).try_for_each(|_| kernel.parallel_for(pass, 1, &args)))
    };
    let counted = || block_on(runtime.download::<u32>(total.slice(..))).unwrap()[0];

    let ran = match launch(70_000) {
        Ok(()) => 70_000,
        Err(error) => {
            assert_eq!(error, LaunchError::TooManyLive { limit: 50_000 });
            0
        }
    };
    assert_eq!(counted(), ran);

    // Launches that were dropped, or that have run, make room for others.
    for round in 1..=2 {
        launch(35_000).unwrap();
        assert_eq!(counted(), ran + round * 35_000);
    }
}
