// The last stage of an update: both layers' biases and the hidden units' running means, from the parts that the
// earlier stages left. The inputs are the visible slots and the outputs the hidden units.

@group(0) @binding(0) var<storage, read_write> biases: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> means: array<vec4f>;
@group(0) @binding(4) var<storage> slot_sums: array<vec4f>;
@group(0) @binding(5) var<storage> activity_sums: array<mat2x4f>;
@group(0) @binding(6) var<storage> visible_shifts: array<vec4f>;
@group(0) @binding(7) var<storage> hidden_shifts: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    let quad = own_quad(at);
    let group = at.thread / LANES;
    var gradient = vec4f();
    var shift = vec4f();
    var excess = vec4f();
    if quad < call.first_bias {
        for (var block = group; block < call.activity_blocks; block += GROUPS) {
            gradient += slot_sums[block * quads(call.inputs) + quad];
        }
        for (var word = group; word < words(call.outputs); word += GROUPS) {
            shift += visible_shifts[word * quads(call.inputs) + quad];
        }
    } else {
        for (var block = group; block < call.activity_blocks; block += GROUPS) {
            let sums = activity_sums[block * quads(call.outputs) + quad - call.first_bias];
            gradient += sums[0];
            excess += sums[1];
        }
        for (var block = group; block < call.gradient_blocks; block += GROUPS) {
            shift += hidden_shifts[block * quads(call.outputs) + quad - call.first_bias];
        }
    }
    let totals = sum_over_groups(at, gradient, shift);
    workgroupBarrier();
    let total_excess = sum_over_groups(at, excess, vec4f())[0];
    if at.thread < LANES {
        let index = 32u * words(call.inputs) * quads(call.outputs) + quad;
        biases[quad] += ascend(index, biases[quad], totals[0], vec4f(), 0.0) - totals[1];
        means[quad] += call.slide * total_excess;
    }
}
