// Half a Gibbs step: a layer of binary units given the other layer.

@compute @workgroup_size(THREADS)
fn main(at: Place) {
    find_logits(at);
    for (var depth = 0u; depth < DEPTH; depth++) {
        draw(at, depth, sigmoid(tempered(at, sums[depth])));
    }
    store_states(at, 0u);
}
