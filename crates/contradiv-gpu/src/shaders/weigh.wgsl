// Draws the hidden layer at a new beta, and adds each thread's share of the change in log f to a total of its own.

// A whole number and the rest, so that small increments are not rounded away against a large total.
@group(0) @binding(5) var<storage, read_write> increments: array<vec2f>;

// What softplus adds to max(x, 0). Taken apart, large logits lose no digits to the difference between two betas.
fn softplus_excess(logits: vec4f) -> vec4f {
    return log(1.0 + exp(-abs(logits)));
}

fn visible_slope(at: Place, row: u32) -> f32 {
    let lane = at.thread % LANES;
    var slope = 0.0;
    for (var word = at.tile.x; word < words(call.inputs); word += words(call.outputs)) {
        let bits = (vec4u(input_word(locate(row), word)) >> (4u * lane + vec4u(0u, 1u, 2u, 3u))) & vec4u(1u);
        slope += dot(vec4f(bits), biases[word * LANES + lane] - reference[word * LANES + lane]);
    }
    return slope;
}

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    find_logits(at);
    for (var depth = 0u; depth < DEPTH; depth++) {
        let row = own_row(at, depth);
        // A padding unit's logit is 0, so it adds nothing.
        let logits = sums[depth];
        if row < call.rows {
            let slope = visible_slope(at, row) + dot(max(logits, vec4f()), vec4f(1.0));
            let excess = softplus_excess(call.beta * logits) - softplus_excess(call.last_beta * logits);
            let increment = (call.beta - call.last_beta) * slope + dot(excess, vec4f(1.0));
            let index = row * quads(call.outputs) + own_quad(at);
            let rest = increments[index].y + increment;
            increments[index] = vec2f(increments[index].x + round(rest), rest - round(rest));
        }
        draw(at, depth, sigmoid(call.beta * logits));
    }
    store_states(at, 0u);
}
