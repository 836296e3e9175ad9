// Copies one run of any view to an aligned place. A slice is LANES runs.
fn prepare(line: u32, slice: u32, thread: u32) {
    let run = slice * LANES + lane(thread).y;
    if line < params.m && run * RUN_A < params.k {
        let words = fetch_a(vec2u(line, run * RUN_A), vec2u(), params.k, true, true).words;
        store_c(line_start(line, RUN_A) + run, vec4u(words[0], words[1], words[2], words[3]));
    }
}
