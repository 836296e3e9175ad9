// Reads a table: scales, zero points, offsets, the bias or a post-op's operand. Fetching an entry is apart from
// decoding it, so that a kernel can start the load early and wait for it late.
//
// The table's rows run along ROW_AXIS of a point (m, n, k), and ROW_GROUP neighbours share an entry.
// A group of zero means that it does not vary along that axis. Its columns are described likewise.

fn index_of(tile: Tile, point: vec3u) -> u32 {
    const GROUPS = vec2u(ROW_GROUP, COLUMN_GROUP);
    let at = vec2u(stored_row(tile, point[ROW_AXIS]), point[COLUMN_AXIS]) / max(GROUPS, vec2u(1u));
    // FXC reads the wrong row if the two products are added one by one.
    let offset = dot(select(at, vec2u(), GROUPS == vec2u()), vec2u(view().row_stride, view().column_stride));
    return origin(tile) + offset;
}

// An entry is the word that holds it, and its lane in that word.
fn fetch(tile: Tile, point: vec3u) -> vec2u {
    if IS_IMMEDIATE {
        return vec2u(view(), 0u);
    } else {
        if HAS_TWIN {
            choose_column(point.y);
        }
        let index = index_of(tile, point);
        return vec2u(load(index / LANES).x, index % LANES);
    }
}

fn value(entry: vec2u) -> Value {
    return decode(entry.x, entry.y);
}

// The entries for a quad of C. Past C's edge they repeat the last.
fn fetch_quad(tile: Tile, at: vec2u, k: u32) -> array<vec2u, 4> {
    var entries: array<vec2u, 4>;
    #pragma unroll
    for (var i = 0u; i < 4u; i++) {
        entries[i] = fetch(tile, vec3u(clamp_to_bounds(tile, at + vec2u(0u, i)), k));
    }
    return entries;
}

fn values(entries: array<vec2u, 4>) -> vec4<Value> {
    return vec4(value(entries[0]), value(entries[1]), value(entries[2]), value(entries[3]));
}
