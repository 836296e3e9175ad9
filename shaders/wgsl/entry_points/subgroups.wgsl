// The entry point of a kernel that uses subgroups.

// This thread's index in its workgroup, its subgroup's, and its own in that subgroup.
var<private> thread: u32;
var<private> subgroup: u32;
var<private> lane_in_subgroup: u32;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) local_index: u32,
    @builtin(subgroup_id) subgroup_index: u32,
    @builtin(subgroup_invocation_id) lane_index: u32,
) {
    thread = local_index;
    subgroup = subgroup_index;
    lane_in_subgroup = lane_index;
    run(params.first_workgroup + workgroup_index(id, grid));
}
