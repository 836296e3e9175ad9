// Stores to the main loop's `shared_tile` of halves. An element of it is SHARED_WIDTH halves: four where
// the driver can load a fragment through a pointer to vectors, and else one.

fn store_shared(index: u32, quad_of_halves: vec4<f16>) {
    var values = quad_of_halves;
    if SWAPS_MIDDLE {
        // B's codes decode in pairs, as (0, 2) and (1, 3). Any order along K will do, if A has it too.
        values = values.xzyw;
    }
    if SHARED_WIDTH == 4u {
        shared_tile[index] = values;
    } else {
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            shared_tile[index + i] = values[i];
        }
    }
}
