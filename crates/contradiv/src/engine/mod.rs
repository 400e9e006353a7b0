//! What runs a product: samplers, exact sums, the backends that hold chains, the plan that chooses among them, and
//! inference with them.

pub(crate) mod backend;
pub(crate) mod context;
pub(crate) mod exact;
pub(crate) mod inference;
pub(crate) mod observer;
pub(crate) mod plan;
pub(crate) mod sampler;
