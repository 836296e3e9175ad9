// The scheduler of a product whose rows are in groups, each with a matrix of B. Only the GPU knows their
// sizes, so there are slots for the worst case, and a workgroup whose slot is unused ends at once.
//
// Slots are numbered in one of two ways, whichever has fewer, and neither needs a sum over the groups.
//   By rows     A slot is a row, and is used if a tile starts there.
//   By tiles    Group `g` starts at slot `first row / TILE_M + g`, which leaves room for its ragged tile.
//
// If it GATHERS_ROWS, `stages/sort.wgsl` has made the groups, and has listed the product's rows after their ends.

var<workgroup> shared_rows_and_group: vec4u;
var<workgroup> listed_rows: array<u32, TILE_M>;

// `m` is the count of all rows, here and below.
fn is_by_rows(m: u32) -> bool {
    return m <= m / TILE_M + params.batches;
}

// The first slot of a group that starts at this row.
fn first_slot(group: u32, row: u32, m: u32) -> u32 {
    return select(row / TILE_M + group, row, is_by_rows(m));
}

// The last group that starts no later than a slot, by bisection. Every thread takes the same steps, since FXC
// allows no barrier under a condition that threads have found together.
fn group_of(slot: u32, m: u32) -> u32 {
    var group = 0u;
    for (var count = params.batches; count > 1u; count -= count / 2u) {
        let later = group + count / 2u;
        group = select(group, later, first_slot(later, group_range(later, m).x, m) <= slot);
    }
    return group;
}

// The rows of a group's tile in a slot. There may be none.
fn rows_in_slot(group: u32, slot: u32, m: u32) -> vec2u {
    let rows = group_range(group, m);
    let rows_per_slot = select(TILE_M, 1u, is_by_rows(m));
    let skipped = min(slot - first_slot(group, rows.x, m), m / rows_per_slot + 1u) * rows_per_slot;
    let is_used = skipped % TILE_M == 0u && skipped < rows.y - rows.x;
    return select(vec2u(), vec2u(rows.x + skipped, min(rows.x + skipped + TILE_M, rows.y)), is_used);
}

fn schedule(workgroup_number: u32, sizes: Sizes) -> Tile {
    let slot = slot_of(workgroup_number, sizes);
    let group = group_of(slot.number, sizes.m);
    let rows = rows_in_slot(group, slot.number, sizes.m);
    if GATHERS_ROWS {
        for (var i = thread; i < rows.y - rows.x; i += THREADS) {
            listed_rows[i] = group_ends_load(group_ends_view().offset + params.matrices + rows.x + i).x;
        }
    }
    if thread == 0u {
        shared_rows_and_group = vec4u(rows, group, 0u);
    }
    let found = workgroupUniformLoad(&shared_rows_and_group);
    return with_rows(slot.tile, found.xy, found.z);
}

fn listed_row(tile: Tile, m: u32) -> u32 {
    return listed_rows[m - tile.corner.x];
}
