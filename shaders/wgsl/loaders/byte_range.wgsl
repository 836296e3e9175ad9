// Loads a range of bytes from a block, with the binding's aligned loads of WORDS words.
//
// A block's address counts units of one, two or four bytes, which is all the alignment that its format has.
// Its ranges may then start anywhere in a load, and their words are picked out of two. If BLOCKS_ARE_ALIGNED,
// every range starts on a load, and that work folds away.

const UNIT_BYTES = BITS / 8u;
const LOAD_UNITS = 4u * WORDS / UNIT_BYTES;
// How late in its first load a range may start.
const LATEST_START = u32(!BLOCKS_ARE_ALIGNED) * (LOAD_UNITS - 1u);
const RANGE_LOADS = (LONGEST_RANGE / UNIT_BYTES + LATEST_START + LOAD_UNITS - 1u) / LOAD_UNITS;

struct ByteRange {
    // What was loaded, and two spare words for `word_at` to look past the end.
    words: array<u32, RANGE_LOADS * WORDS + 2u>,
    // The unit of the first load at which the range starts.
    start: u32,
}

// The `length` bytes at `offset` in the block at `at`. `length` is a constant.
fn fetch_range(at: u32, offset: u32, length: u32) -> ByteRange {
    return fetch_range_past(at + offset / UNIT_BYTES, 0u, length);
}

// The same where `offset` is a whole number of loads. Such ranges of one block share their arithmetic.
// Vectors under 16 wide use loads of one word, so an offset may be any multiple of the piece's width.
fn fetch_range_past(at: u32, offset: u32, length: u32) -> ByteRange {
    let units = length / UNIT_BYTES;
    var range: ByteRange;
    #pragma unroll
    for (var i = 0u; i < RANGE_LOADS; i++) {
        if i * LOAD_UNITS < units + LATEST_START {
            // A load that only a late start needs goes no further than the range does.
            let index = select((at + units - 1u) / LOAD_UNITS, at / LOAD_UNITS + i, i * LOAD_UNITS < units);
            let loaded = load(index + offset / UNIT_BYTES / LOAD_UNITS);
            #pragma unroll
            for (var w = 0u; w < WORDS; w++) {
                range.words[i * WORDS + w] = loaded[w];
            }
        }
    }
    if !BLOCKS_ARE_ALIGNED {
        range.start = at % LOAD_UNITS;
    }
    return range;
}

// The unit that holds the byte at `offset`.
fn fetch_unit(at: u32, offset: u32) -> ByteRange {
    return fetch_range(at, offset, UNIT_BYTES);
}

// That byte, at the bottom of a word, and above it the rest of the unit.
fn rest_of_unit(range: ByteRange, offset: u32) -> u32 {
    return word_at(range, 0u) >> (offset % UNIT_BYTES * 8u);
}

// Two words of a range, from word `index` of it, counting from the word in which it starts.
fn words_from(range: ByteRange, index: u32) -> vec2u {
    // naga would copy the array for each index that is not a literal. This copies it once.
    var words = range.words;
    var pair = vec2u(words[index], words[index + 1u]);
    if LATEST_START >= LANES {
        pair = select(pair, vec2u(pair.y, words[index + 2u]), range.start >= LANES);
    }
    return pair;
}

// The four bytes at `offset` in a range. `offset` is a constant, and a whole number of units.
fn word_at(range: ByteRange, offset: u32) -> u32 {
    let pair = words_from(range, offset / 4u);
    if UNIT_BYTES == 4u {
        return pair.x;
    } else if UNIT_BYTES == 2u {
        let straddling = (pair.x >> 16u) | (pair.y << 16u);
        let by_start = select(vec2u(pair.x, straddling), vec2u(straddling, pair.y), offset % 4u == 2u);
        return select(by_start.x, by_start.y, range.start % 2u == 1u);
    } else {
        // The offset is at most one past a word, so the bytes lie in the pair. The product is a shift to
        // the left by up to 32 bits, which a shift itself cannot do.
        let start = range.start % 4u * 8u;
        return ((pair.x >> (offset % 4u * 8u)) >> start) + pair.y * ((0x01000000u >> start) << (8u - offset % 4u * 8u));
    }
}

// The f16 that a range starts with.
fn half_in(range: ByteRange) -> f32 {
    return unpack2x16float(word_at(range, 0u)).x;
}

// The first 8 bytes of a range.
fn word_pair(range: ByteRange) -> vec2u {
    return vec2u(word_at(range, 0u), word_at(range, 4u));
}

// The first 16 bytes of a range.
fn range_words(range: ByteRange) -> vec4u {
    return vec4u(word_at(range, 0u), word_at(range, 4u), word_at(range, 8u), word_at(range, 12u));
}

// What a small block needs: a header, and some of the codes that follow it.
struct HeaderAndCodes {
    header: ByteRange,
    codes: ByteRange,
}

// `offset` counts from the end of the header. A vector that is the whole block fetches both as one range.
fn fetch_header_and_codes(at: u32, header_bytes: u32, offset: u32, code_bytes: u32) -> HeaderAndCodes {
    if VECTOR_WIDTH == BLOCK_LENGTH {
        let whole = fetch_range(at, 0u, header_bytes + code_bytes);
        return HeaderAndCodes(whole, whole);
    } else {
        let header = fetch_range(at, 0u, header_bytes);
        return HeaderAndCodes(header, fetch_range(at + header_bytes / UNIT_BYTES, offset, code_bytes));
    }
}

// The four bytes at `offset` in the codes that were fetched.
fn word_of_codes(block: HeaderAndCodes, header_bytes: u32, offset: u32) -> u32 {
    return word_at(block.codes, offset + select(0u, header_bytes, VECTOR_WIDTH == BLOCK_LENGTH));
}
