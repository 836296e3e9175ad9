// The output of a post-op that stores the value so far. The nodes run on quads outside C too, and on sums that the
// range guard will redo. So the node only keeps its bits, and they are stored when C's are.

var<private> kept: vec4u;

fn keep(x: vec4f) {
    kept = encode(x);
}
