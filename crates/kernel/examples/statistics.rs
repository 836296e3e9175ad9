//! Finds the largest of some numbers and their histogram, with two entry points of one module.

use std::error::Error;

use pollster::block_on;
use wgemm_kernel::{Arg, BinaryKernel, ProgramList, Runtime, wgpu};

const SOURCE: &str = "
    struct Scalars { count: u32 }
    var<immediate> scalars: Scalars;
    @group(0) @binding(0) var<storage, read> values: array<u32>;
    @group(0) @binding(1) var<storage, read_write> largest: atomic<u32>;
    @group(0) @binding(2) var<storage, read_write> bins: array<atomic<u32>, 8>;

    struct Place {
        @builtin(workgroup_id) id: vec3u,
        @builtin(num_workgroups) grid: vec3u,
        @builtin(local_invocation_index) local: u32,
    }

    @compute @workgroup_size(64)
    fn find_largest(at: Place) {
        let i = invocation_index(at.id, at.grid, at.local, 64u);
        if i < scalars.count { atomicMax(&largest, values[i]); }
    }

    @compute @workgroup_size(64)
    fn count(at: Place) {
        let i = invocation_index(at.id, at.grid, at.local, 64u);
        if i < scalars.count { atomicAdd(&bins[8u * values[i] / (atomicLoad(&largest) + 1u)], 1u); }
    }";

fn main() -> Result<(), Box<dyn Error>> {
    let binary = BinaryKernel::new(SOURCE, "find_largest")?;
    for parameter in binary.parameters() {
        println!("{} takes `{}`, {}", binary.name(), parameter.name(), parameter.ty());
    }

    let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = block_on(adapter.request_device(&Default::default()))?;
    let runtime = Runtime::new(&device, &queue);
    let mut programs = ProgramList::new(&runtime);
    let find_largest = programs.realize(&binary)?;
    let count = programs.realize(&binary.sibling("count")?)?;
    println!("2 kernels from {} module", programs.modules_built());

    let squares: Vec<u32> = (0..1000).map(|i| i * i).collect();
    let (values, largest, bins) =
        (runtime.upload(&squares)?, runtime.storage(4)?, runtime.storage(32)?);
    let values = Arg::buffer("values", values.slice(..));
    let largest = Arg::buffer("largest", largest.slice(..));
    let length = Arg::u32("count", 1000);
    runtime.submit(|pass| {
        find_largest.parallel_for(pass, 1000, &[values, largest, length])?;
        count.parallel_for(
            pass,
            1000,
            &[values, largest, Arg::buffer("bins", bins.slice(..)), length],
        )
    })?;
    println!("{:?}", block_on(runtime.download::<u32>(bins.slice(..)))?);
    Ok(())
}
