// The second stage of an update: each weight's gradient and step, so that the whole gradient never exists in memory.
// The rows are the visible slots, and the inputs are the rows of the first stage.

@group(0) @binding(4) var<storage, read_write> weights: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> transposed: array<f32>;
@group(0) @binding(6) var<storage> means: array<vec4f>;
@group(0) @binding(7) var<storage> activity_sums: array<mat2x4f>;
@group(0) @binding(8) var<storage> unit_sizes: array<vec4f>;
// What centring takes from the biases: a part from each word of hidden units, and from each block of slots.
@group(0) @binding(9) var<storage, read_write> visible_shifts: array<f32>;
@group(0) @binding(10) var<storage, read_write> hidden_shifts: array<vec4f>;

var<workgroup> lane_shifts: array<f32, BLOCK_ROWS * LANES>;

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    let quad = own_quad(at);
    let slots = 32u * words(call.rows);
    let centering = f32(call.slide != 0.0);
    let hidden_means = centering * means[call.first_bias + quad];
    let l1 = call.l1 + call.sparsity * unit_sizes[quad];
    var bias_gradient = vec4f();
    for (var block = 0u; block < call.activity_blocks; block++) {
        bias_gradient += activity_sums[block * quads(call.outputs) + quad][0];
    }
    multiply(at);
    var hidden_shift = vec4f();
    for (var depth = 0u; depth < DEPTH; depth++) {
        let slot = own_row(at, depth);
        var change = vec4f();
        if slot < call.rows {
            let index = slot * quads(call.outputs) + quad;
            let mean = centering * means[slot / 4u][slot % 4u];
            change = ascend(index, weights[index], sums[depth] - mean * bias_gradient, l1, call.l2);
            let moved = weights[index] + change;
            weights[index] = moved;
            for (var unit = 0u; unit < 4u; unit++) {
                transposed[(4u * quad + unit) * slots + slot] = moved[unit];
            }
            hidden_shift += mean * change;
        }
        lane_shifts[depth * THREADS + at.thread] = dot(change, hidden_means);
    }
    let totals = sum_over_groups(at, hidden_shift, vec4f());
    if at.thread < LANES {
        hidden_shifts[at.tile.y * quads(call.outputs) + quad] = totals[0];
    }
    let slot = at.tile.y * BLOCK_ROWS + at.thread;
    if at.thread < BLOCK_ROWS && slot < call.rows {
        var shift = 0.0;
        for (var lane = 0u; lane < LANES; lane++) {
            shift += lane_shifts[at.thread * LANES + lane];
        }
        visible_shifts[at.tile.x * slots + slot] = shift;
    }
}
