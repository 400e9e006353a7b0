// Draws each column of each row from the logits of its slots. A column of one slot may be binary.

@group(0) @binding(0) var<storage> field: array<f32>;
// The first slot, and the number of categories or else 0.
@group(0) @binding(1) var<storage> columns: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> states: array<atomic<u32>>;

fn category(first: u32, count: u32, share: f32) -> u32 {
    var highest = field[first];
    for (var index = 1u; index < count; index++) {
        highest = max(highest, field[first + index]);
    }
    var total = 0.0;
    for (var index = 0u; index < count; index++) {
        total += exp(field[first + index] - highest);
    }
    var chosen = 0u;
    var below = 0.0;
    for (var index = 0u; index < count; index++) {
        let mass = exp(field[first + index] - highest);
        chosen = select(chosen, index, below <= share * total && mass > 0.0);
        below += mass;
    }
    return chosen;
}

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    let row = own_row(at, 0u);
    let column = own_quad(at);
    if row >= call.rows || column >= call.inputs {
        return;
    }
    let first_word = row * words(call.outputs);
    let share = uniforms(row, column).x;
    var slot = columns[column].x;
    if columns[column].y > 0u {
        slot += category(32u * first_word + slot, columns[column].y, share);
    } else if share >= sigmoid(vec4f(field[32u * first_word + slot])).x {
        return;
    }
    atomicOr(&states[first_word + slot / 32u], 1u << (slot % 32u));
}
