// Where a tile's part of one operand lies. Loaders and stores find their addresses through this.

// The start of the tile's matrix in the binding. K_GROUP neighbours along K share an entry or a block, and
// it is zero for an operand that groups do not cut.
fn origin(tile: Tile) -> u32 {
    if K_GROUP == 0u {
        return base(tile, chosen_view());
    } else {
        return base(tile, chosen_view()) + tile.k_origin / K_GROUP * view().column_stride;
    }
}

// The operand's own row for a row of the tile that is in bounds. Under routing, ROWS_SHARING rows of the
// product may be one of the operand's. It is zero for an operand that has no rows of the product. B's rows
// are the product's columns.
fn stored_row(tile: Tile, row: u32) -> u32 {
    if HAS_GATES_ONLY {
        return row / 2u;
    } else if ROWS_SHARING == 0u {
        return row;
    } else if GATHERS_ROWS {
        return listed_row(tile, row) / ROWS_SHARING;
    } else {
        return row / ROWS_SHARING;
    }
}
