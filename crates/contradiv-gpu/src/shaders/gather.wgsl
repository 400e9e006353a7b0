// Starts the chains at rows of the data.

@group(0) @binding(0) var<storage> data: array<u32>;
@group(0) @binding(1) var<storage> feed: array<u32>;
@group(0) @binding(2) var<storage, read_write> chains: array<u32>;

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    let row = own_row(at, 0u);
    let word = own_quad(at);
    let stride = words(call.outputs);
    if row < call.rows && word < stride {
        chains[row * stride + word] = data[feed[call.feed + row] * stride + word];
    }
}
