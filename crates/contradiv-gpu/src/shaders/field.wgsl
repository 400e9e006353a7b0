// The logits of a visible layer with categorical columns, which may straddle words. It clears the states for `pick`.

@group(0) @binding(5) var<storage, read_write> field: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    find_logits(at);
    for (var depth = 0u; depth < DEPTH; depth++) {
        let row = own_row(at, depth);
        if row < call.rows {
            field[row * quads(call.outputs) + own_quad(at)] = tempered(at, sums[depth]);
        }
    }
    store_states(at, 0u);
}
