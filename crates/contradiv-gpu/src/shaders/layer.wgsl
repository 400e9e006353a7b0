// One layer of the RBM: its logits, and its states drawn and packed.

@group(0) @binding(2) var<storage> biases: array<vec4f>;
// The logits at beta 0.
@group(0) @binding(3) var<storage> reference: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> states: array<u32>;

var<workgroup> drawn: array<atomic<u32>, BLOCK_ROWS>;

fn find_logits(at: Place) {
    if at.thread < BLOCK_ROWS {
        atomicStore(&drawn[at.thread], 0u);
    }
    let bias = biases[call.first_bias + own_quad(at)];
    multiply(at);
    for (var depth = 0u; depth < DEPTH; depth++) {
        sums[depth] += bias;
    }
}

fn tempered(at: Place, logits: vec4f) -> vec4f {
    return call.beta * logits + (1.0 - call.beta) * reference[call.first_bias + own_quad(at)];
}

fn draw(at: Place, depth: u32, probabilities: vec4f) {
    let is_on = uniforms(own_row(at, depth), own_quad(at)) < select(vec4f(), probabilities, is_output(own_quad(at)));
    let bits = select(vec4u(), vec4u(1u, 2u, 4u, 8u), is_on);
    let nibble = bits.x | bits.y | bits.z | bits.w;
    atomicOr(&drawn[depth * GROUPS + at.thread / LANES], nibble << (4u * (at.thread % LANES)));
}

// Stores what was drawn for the rows from `first` on.
fn store_states(at: Place, first: u32) {
    workgroupBarrier();
    let row = at.tile.y * BLOCK_ROWS + at.thread;
    if at.thread < BLOCK_ROWS && first <= row && row < call.rows {
        states[(row - first) * words(call.outputs) + at.tile.x] = atomicLoad(&drawn[at.thread]);
    }
}
