// What every kernel shares. A workgroup is 32 groups of 8 lanes. It covers one word of 32 units, four to a lane, for
// DEPTH rows to a group. DEPTH is set where the kernel is compiled.

const LANES = 8u;
const GROUPS = 32u;
const THREADS = LANES * GROUPS;
const BLOCK_ROWS = GROUPS * DEPTH;

// The same fields as `Arguments` in kernel.rs, which explains them.
struct Arguments {
    key_low: u32,
    key_high: u32,
    rows: u32,
    inputs: u32,
    outputs: u32,
    first_bias: u32,
    last_beta: f32,
    beta: f32,
    feed: u32,
    data_rows: u32,
    activity_blocks: u32,
    gradient_blocks: u32,
    rule: u32,
    rate: f32,
    l1: f32,
    l2: f32,
    sparsity: f32,
    mean_correction: f32,
    square_correction: f32,
    slide: f32,
}

var<immediate> call: Arguments;

struct Place {
    @builtin(local_invocation_index) thread: u32,
    // The word, and the block of rows.
    @builtin(workgroup_id) tile: vec3u,
}

var<workgroup> table: array<vec4f, 1024>;

fn words(units: u32) -> u32 {
    return (units + 31u) / 32u;
}

fn quads(units: u32) -> u32 {
    return words(units) * LANES;
}

// Which four units are the thread's.
fn own_quad(at: Place) -> u32 {
    return at.tile.x * LANES + at.thread % LANES;
}

fn own_row(at: Place, depth: u32) -> u32 {
    return at.tile.y * BLOCK_ROWS + depth * GROUPS + at.thread / LANES;
}

// False for the outputs that only pad a word.
fn is_output(quad: u32) -> vec4<bool> {
    return 4u * quad + vec4u(0u, 1u, 2u, 3u) < vec4u(call.outputs);
}

// Adds two values over the groups of each lane, in a fixed order. Only the first group gets the sums.
fn sum_over_groups(at: Place, first: vec4f, second: vec4f) -> mat2x4f {
    table[at.thread] = first;
    table[THREADS + at.thread] = second;
    workgroupBarrier();
    var totals = mat2x4f();
    if at.thread < LANES {
        for (var group = 0u; group < GROUPS; group++) {
            let other = group * LANES + at.thread;
            totals += mat2x4f(table[other], table[THREADS + other]);
        }
    }
    return totals;
}

// Four numbers strictly between 0 and 1, by the hash `pcg4d` (Jarzynski and Olano 2020).
fn uniforms(row: u32, index: u32) -> vec4f {
    var state = mixed(vec4u(row, call.key_low, index, call.key_high) * 1664525u + 1013904223u);
    state = mixed(state ^ (state >> vec4u(16u)));
    return (vec4f(state >> vec4u(9u)) + 0.5) / 8388608.0;
}

fn mixed(state: vec4u) -> vec4u {
    let x = state.x + state.y * state.w;
    let y = state.y + state.z * x;
    let z = state.z + x * y;
    return vec4u(x, y, z, state.w + y * z);
}

// WGSL leaves an overflow's result open, so none may happen.
fn sigmoid(logits: vec4f) -> vec4f {
    return 1.0 / (1.0 + exp(min(-logits, vec4f(80.0))));
}
