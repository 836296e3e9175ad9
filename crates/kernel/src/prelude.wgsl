// A range past the device's dispatch limit is folded into a grid. These undo the fold. The grid
// may overshoot the range, so compare the result with your own count.

// The position of this workgroup in the range, from `workgroup_id` and `num_workgroups`.
fn workgroup_index(id: vec3u, grid: vec3u) -> u32 {
    return id.x + grid.x * (id.y + grid.y * id.z);
}

// The position of this invocation in the range, from `workgroup_id`, `num_workgroups`,
// `local_invocation_index` and the number of invocations in a workgroup.
fn invocation_index(id: vec3u, grid: vec3u, local: u32, workgroup_size: u32) -> u32 {
    return workgroup_index(id, grid) * workgroup_size + local;
}
