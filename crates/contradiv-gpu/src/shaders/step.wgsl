// The optimisers, by the formulas of `Kernels::ascend` on the CPU.

@group(0) @binding(2) var<storage, read_write> first_moments: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> second_moments: array<vec4f>;

const MOMENTUM = 1u;
const ADAM = 2u;

// The change of four parameters, whose moments lie at `index`.
fn ascend(index: u32, parameters: vec4f, gradient: vec4f, l1: vec4f, l2: f32) -> vec4f {
    var slope = gradient - l2 * parameters;
    var rate = vec4f(call.rate);
    var shrinkage = l1;
    if call.rule == MOMENTUM {
        slope += 0.9 * first_moments[index];
        first_moments[index] = slope;
        shrinkage /= 1.0 - 0.9;
    } else if call.rule == ADAM {
        let mean = 0.9 * first_moments[index] + (1.0 - 0.9) * slope;
        let square = 0.999 * second_moments[index] + (1.0 - 0.999) * slope * slope;
        first_moments[index] = mean;
        second_moments[index] = square;
        rate /= sqrt(square * call.square_correction) + 1e-8;
        slope = mean * call.mean_correction;
    }
    let moved = parameters + rate * slope;
    return select(rate * (slope - sign(moved) * shrinkage), -parameters, abs(moved) < rate * shrinkage);
}
