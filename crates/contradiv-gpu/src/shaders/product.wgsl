// The product of rows of bits with a matrix, by the method of the Four Russians: the 16 sums of every four matrix rows
// go in a table, and one look-up then serves four bits. The kernel supplies `locate` and `input_word`.

@group(0) @binding(0) var<storage> matrix: array<vec4f>;

var<private> sums: array<vec4f, DEPTH>;

fn four_rows(at: Place, word: u32) -> mat4x4f {
    let stride = quads(call.outputs);
    let first = (32u * word + 4u * (at.thread / 32u)) * stride + own_quad(at);
    return mat4x4f(matrix[first], matrix[first + stride], matrix[first + 2u * stride], matrix[first + 3u * stride]);
}

// Each group writes a quarter of one nibble's sums.
fn tabulate(at: Place, rows: mat4x4f) {
    let group = at.thread / LANES;
    let high = select(vec4f(), rows[2], (group & 1u) != 0u) + select(vec4f(), rows[3], (group & 2u) != 0u);
    let entry = 4u * group * LANES + at.thread % LANES;
    table[entry] = high;
    table[entry + LANES] = high + rows[0];
    table[entry + 2u * LANES] = high + rows[1];
    table[entry + 3u * LANES] = high + rows[1] + rows[0];
}

// Leaves the thread's share of the product in `sums`, and the table free.
fn multiply(at: Place) {
    var places: array<u32, DEPTH>;
    var next_bits: array<u32, DEPTH>;
    for (var depth = 0u; depth < DEPTH; depth++) {
        places[depth] = locate(min(own_row(at, depth), call.rows - 1u));
        next_bits[depth] = input_word(places[depth], 0u);
    }
    var next_rows = four_rows(at, 0u);
    let count = words(call.inputs);
    for (var word = 0u; word < count; word++) {
        tabulate(at, next_rows);
        var bits = next_bits;
        // The next word's loads are under way while this one is added up.
        let ahead = min(word + 1u, count - 1u);
        next_rows = four_rows(at, ahead);
        for (var depth = 0u; depth < DEPTH; depth++) {
            next_bits[depth] = input_word(places[depth], ahead);
        }
        workgroupBarrier();
        for (var depth = 0u; depth < DEPTH; depth++) {
            for (var nibble = 0u; nibble < 8u; nibble++) {
                let subset = (bits[depth] >> (4u * nibble)) & 15u;
                if subset != 0u {
                    sums[depth] += table[(16u * nibble + subset) * LANES + at.thread % LANES];
                }
            }
        }
        workgroupBarrier();
    }
}
