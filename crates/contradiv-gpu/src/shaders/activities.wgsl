// The first stage of an update, over the batch's rows and then the chains: their weighted, centred hidden
// probabilities, and the chains' next hidden states. Workgroups past the last hidden word transpose the visible bits.

@group(0) @binding(1) var<storage> chains: array<u32>;
@group(0) @binding(5) var<storage> data: array<u32>;
// The batch's indices into the data, and then every row's weight.
@group(0) @binding(6) var<storage> feed: array<u32>;
@group(0) @binding(7) var<storage> means: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> activities: array<vec4f>;
// For each block of rows: the sum of all its activities, and of the data's alone.
@group(0) @binding(9) var<storage, read_write> activity_sums: array<mat2x4f>;
@group(0) @binding(10) var<storage, read_write> by_slot: array<u32>;
@group(0) @binding(11) var<storage, read_write> slot_sums: array<f32>;

const IS_CHAIN = 1u << 31u;

fn locate(row: u32) -> u32 {
    if row < call.data_rows {
        return feed[call.feed + row] * words(call.inputs);
    }
    return IS_CHAIN | ((row - call.data_rows) * words(call.inputs));
}

fn input_word(place: u32, word: u32) -> u32 {
    if place < IS_CHAIN {
        return data[place + word];
    }
    return chains[place - IS_CHAIN + word];
}

fn row_weight(row: u32) -> f32 {
    return select(0.0, bitcast<f32>(feed[call.feed + call.data_rows + min(row, call.rows - 1u)]), row < call.rows);
}

// Each group fetches a row, and each thread then reads one slot's bit of all 32.
fn transpose_bits(at: Place) {
    let first_word = (at.tile.x - words(call.outputs)) * LANES;
    let slot = 32u * first_word + at.thread;
    let slots = 32u * words(call.inputs);
    var sum = 0.0;
    for (var depth = 0u; depth < DEPTH; depth++) {
        let row = own_row(at, depth);
        let word = first_word + at.thread % LANES;
        var bits = 0u;
        if row < call.rows && word < words(call.inputs) {
            bits = input_word(locate(row), word);
        }
        // Halves, since a float need not keep every pattern of 32 bits.
        table[at.thread] = vec4f(f32(bits & 0xffffu), f32(bits >> 16u), row_weight(row), 0.0);
        workgroupBarrier();
        var transposed = 0u;
        for (var group = 0u; group < GROUPS; group++) {
            let fetched = table[group * LANES + at.thread / 32u];
            let bit = (u32(select(fetched.x, fetched.y, at.thread % 32u >= 16u)) >> (at.thread % 16u)) & 1u;
            transposed |= bit << group;
            sum += f32(bit) * fetched.z;
        }
        let row_word = at.tile.y * DEPTH + depth;
        if slot < slots && row_word < words(call.rows) {
            by_slot[slot * words(call.rows) + row_word] = transposed;
        }
        workgroupBarrier();
    }
    if slot < slots {
        slot_sums[at.tile.y * slots + slot] = sum;
    }
}

fn activate(at: Place) {
    let quad = own_quad(at);
    let offsets = select(vec4f(), means[call.first_bias + quad], call.slide != 0.0);
    find_logits(at);
    var total = vec4f();
    var of_data = vec4f();
    for (var depth = 0u; depth < DEPTH; depth++) {
        let row = own_row(at, depth);
        let probabilities = sigmoid(tempered(at, sums[depth]));
        draw(at, depth, probabilities);
        let activity = select(vec4f(), row_weight(row) * (probabilities - offsets), is_output(quad));
        if row < call.rows {
            activities[row * quads(call.outputs) + quad] = activity;
        }
        total += activity;
        of_data += select(vec4f(), activity, row < call.data_rows);
    }
    store_states(at, call.data_rows);
    let totals = sum_over_groups(at, total, of_data);
    if at.thread < LANES {
        activity_sums[at.tile.y * quads(call.outputs) + quad] = totals;
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) tile: vec3u) {
    if tile.x < words(call.outputs) {
        activate(Place(thread, tile));
    } else {
        transpose_bits(Place(thread, tile));
    }
}
