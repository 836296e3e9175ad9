// What `dense.wgsl` needs where groups cut K, and each matrix of the batch is one group's product.

var<workgroup> shared_range: vec4u;

// The same tile, with its group's K in place of the whole. Its slice of that may be empty.
fn within_group(whole: Tile) -> Tile {
    if thread == 0u {
        shared_range = group_range(min(whole.batch.x, params.batches - 1u), whole.bounds.z).xyxy;
    }
    let range = workgroupUniformLoad(&shared_range);
    var tile = whole;
    tile.k_origin = range.x;
    tile.bounds.z = range.y - range.x;
    tile.k_end = min(tile.k_end, tile.bounds.z);
    return tile;
}
