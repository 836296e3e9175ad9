// The subgroups of a main loop on matrix units. Each multiplies fragments of SIDE × SIDE.
//
// A workgroup has room for SUBGROUP_COUNT of the largest subgroups. A driver that picks a smaller size
// makes more of them, and those only help to load and store.
enable f16;
enable wgpu_cooperative_matrix;
// naga asks for workgroup-uniform control flow around matrices, where subgroup-uniform is enough.
diagnostic(off, derivative_uniformity);

fn multiplies() -> bool {
    if SUBGROUP_SIZE_IS_FIXED {
        return true;
    } else {
        return subgroup < SUBGROUP_COUNT;
    }
}

// A subgroup's crew are the threads that fill or empty a buffer of that subgroup's. They are its own if
// SUBGROUPS_WORK_ALONE. Otherwise its size is not known, or it has no barrier, and the workgroup is cut
// into equal crews, which all wait for each other.
const CREW_SIZE = THREADS / SUBGROUP_COUNT;

// The subgroup whose crew this thread is in.
fn crew() -> u32 {
    if SUBGROUPS_WORK_ALONE {
        return subgroup % SUBGROUP_COUNT;
    } else {
        return thread / CREW_SIZE;
    }
}

fn place_in_crew() -> u32 {
    if SUBGROUPS_WORK_ALONE {
        return lane_in_subgroup % CREW_SIZE;
    } else {
        return thread % CREW_SIZE;
    }
}

fn wait_for_crew() {
    if SUBGROUPS_WORK_ALONE {
        subgroupBarrier();
    } else {
        workgroupBarrier();
    }
}
