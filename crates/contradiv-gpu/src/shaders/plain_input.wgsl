// Rows of bits that lie one after another.

@group(0) @binding(1) var<storage> input: array<u32>;

fn locate(row: u32) -> u32 {
    return row * words(call.inputs);
}

fn input_word(place: u32, word: u32) -> u32 {
    return input[place + word];
}
