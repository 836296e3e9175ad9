// The entry point of a kernel that does not use subgroups.

// This thread's index in its workgroup.
var<private> thread: u32;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    thread = local_index;
    run(params.first_workgroup + workgroup_index(id, grid));
}
