// Sorts the rows of a routed product by their matrices, for `schedulers/grouped_rows.wgsl`. It writes to `c` where
// each matrix's rows end, and after those a list of the rows. A row whose route names no matrix is left out.
//
// A workgroup takes one matrix, and each of its threads a stretch of the rows. The list keeps their order, so it
// is the same on every run.

// For each thread: the rows in its stretch that belong to earlier matrices, and to this one.
var<workgroup> counts: array<vec2u, THREADS>;

fn route(row: u32) -> u32 {
    return routes_load(routes_view().offset + row).x;
}

// Replaces each thread's counts with the sum of its own and all before them.
fn add_up_counts() {
    for (var reach = 1u; reach < THREADS; reach *= 2u) {
        workgroupBarrier();
        let earlier = select(vec2u(), counts[max(thread, reach) - reach], thread >= reach);
        workgroupBarrier();
        counts[thread] += earlier;
    }
    workgroupBarrier();
}

fn sort(matrix: u32, rows: u32) {
    let length = (rows + THREADS - 1u) / THREADS;
    let stretch = min(vec2u(thread, thread + 1u) * length, vec2u(rows));
    var own = vec2u();
    for (var row = stretch.x; row < stretch.y; row++) {
        own += vec2u(u32(route(row) < matrix), u32(route(row) == matrix));
    }
    counts[thread] = own;
    add_up_counts();

    let totals = counts[THREADS - 1u];
    var place = totals.x + counts[thread].y - own.y;
    for (var row = stretch.x; row < stretch.y && own.y != 0u; row++) {
        if route(row) == matrix {
            c_store(c_view().offset + params.batches + place, vec4u(row));
            place++;
        }
    }
    if thread == 0u {
        c_store(c_view().offset + matrix, vec4u(totals.x + totals.y));
    }
}

fn run(workgroup_number: u32) {
    let rows = sizes_of_call().m;
    if workgroup_number < params.batches {
        sort(workgroup_number, rows);
    }
}
