# set name = binding.name
# set atomic = binding.element == "atomic<u32>"
@group(0) @binding({{ binding.index }}) var<storage, {{ binding.access }}> {{ name }}: array<{{ binding.element }}>;

# if binding.hosts
// WebGPU forbids writable bindings that overlap, so a call may put `{{ name }}` inside the binding of
// another operand, its host. A host's elements are never wider than its guest's.
//
// There is at most one branch for a load: with one for each host, SwiftShader's compiler runs out of
// memory. So every host is read, and all but the right one at their first element.
fn load_{{ name }}_from_host(index: u32) -> {{ binding.value }} {
    var value = {{ binding.value }}();
# for host in binding.hosts
    {
        let is_host = params.{{ name }}_host == {{ host.index }}u;
        let first = {{ host.parts | length }}u * index;
        let loaded = {{ binding.value }}(
# for part in host.parts
# if host.atomic
            atomicLoad(&{{ host.name }}[select(0u, first + {{ loop.index0 }}u, is_host)]),
# else
            {{ host.name }}[select(0u, first + {{ loop.index0 }}u, is_host)],
# endif
# endfor
        );
        value = select(value, loaded, is_host);
    }
# endfor
    return value;
}

# endif
fn load_{{ name }}(index: u32) -> {{ binding.value }} {
# if atomic
    return atomicLoad(&{{ name }}[index]);
# elif not binding.hosts
    return {{ name }}[index];
# elif binding.value == "u32"
    let is_own = params.{{ name }}_host == {{ binding.index }}u;
    return select(load_{{ name }}_from_host(index), {{ name }}[select(0u, index, is_own)], is_own);
# else
    var value: {{ binding.value }};
    if params.{{ name }}_host == {{ binding.index }}u {
        value = {{ name }}[index];
    } else {
        value = load_{{ name }}_from_host(index);
    }
    return value;
# endif
}
# if binding.is_output and not atomic

fn store_{{ name }}(index: u32, value: {{ binding.value }}) {
# for host in binding.hosts
    if params.{{ name }}_host == {{ host.index }}u {
# for part in host.parts
# if host.atomic
        atomicStore(&{{ host.name }}[{{ loop.length }}u * index + {{ loop.index0 }}u], value{{ part }});
# else
        {{ host.name }}[{{ loop.length }}u * index + {{ loop.index0 }}u] = value{{ part }};
# endif
# endfor
    }
# endfor
# if binding.hosts
    if params.{{ name }}_host == {{ binding.index }}u {
        {{ name }}[index] = value;
    }
# else
    {{ name }}[index] = value;
# endif
}
# endif

