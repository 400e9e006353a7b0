// The mean size of each hidden unit's weights, on which the sparsity penalty rests.

@group(0) @binding(0) var<storage> weights: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> unit_sizes: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    var sizes = vec4f();
    for (var slot = at.thread / LANES; slot < call.inputs; slot += GROUPS) {
        sizes += abs(weights[slot * quads(call.outputs) + own_quad(at)]);
    }
    let totals = sum_over_groups(at, sizes, vec4f());
    if at.thread < LANES {
        unit_sizes[own_quad(at)] = totals[0] / f32(call.inputs);
    }
}
