// What the host gives a kernel.

// Where an operand lies in its binding, in elements.
struct View {
    // Its first element; the strides of its two axes; the stride of the innermost batch axis.
    at: vec4u,
# if deep_batch
    // The strides of the other batch axes, from the inside out.
    outer: vec4u,
# endif
}

struct Params {
# for member in members
    {{ member.name }}: {{ member.type }},
# endfor
}

var<immediate> params: Params;

# for binding in bindings
# include "binding.wgsl"
# endfor
// This workgroup's index on each batch axis, from the inside out.
var<private> batch: vec4u;

fn enter_batch(index: u32) {
# if deep_batch
    let extents = params.batch_extents;
    let rest = vec3u(index) / vec3u(extents.x, extents.x * extents.y, extents.x * extents.y * extents.z);
    batch = vec4u(index, rest) % extents;
# else
    batch.x = index;
# endif
}

// The first element of this workgroup's matrix.
fn origin(view: View) -> u32 {
# if deep_batch
    return view.at.x + batch.x * view.at.w + dot(batch.yzw, view.outer.xyz);
# else
    return view.at.x + batch.x * view.at.w;
# endif
}

