// Products of a quad of A by a 4×4 block of B, in registers.

alias FourByFour = array<vec4<Operand>, 4>;

// The rows along K of a block, given the quads in which B is stored.
fn rows_along_k(lines: FourByFour) -> FourByFour {
    var rows = lines;
    if B_K_MAJOR {
        #pragma unroll
        for (var i = 0u; i < 4u; i++) {
            rows[i] = vec4(lines[0][i], lines[1][i], lines[2][i], lines[3][i]);
        }
    }
    return rows;
}

fn add_block_product(sum: vec4<Operand>, row: vec4<Operand>, block: FourByFour) -> vec4<Operand> {
    var result = sum;
    #pragma unroll
    for (var i = 0u; i < 4u; i++) {
        result = multiply_add(row[i], block[i], result);
    }
    return result;
}
