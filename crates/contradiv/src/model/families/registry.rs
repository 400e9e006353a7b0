//! Finding a family by its tag.

use std::{collections::BTreeMap, fmt, sync::Arc};

use super::{
    bernoulli::Bernoulli,
    direct::{pairwise, synchrony, tree},
    drelu::DoubleRelu,
    filters::{
        extreme::xca,
        whitened::{gaussian, logistic, student_t},
    },
    hmm::Hmm,
    mixture::Mixture,
    unigauss::UniGauss,
};
use crate::{
    data::layout::Layout,
    model::expert::{Expert, spec::ExpertSpec},
    support::error::{Error, Result, quoted},
};

type Factory = dyn Fn(&ExpertSpec, &Layout) -> Result<Arc<dyn Expert>> + Send + Sync;

/// The families that training and loading know. The default holds the built-in ones.
#[derive(Clone)]
pub struct Registry(BTreeMap<String, Arc<Factory>>);

impl Registry {
    /// Adds a family. `build` makes a bank of the given size over the given columns, or says why it cannot.
    #[must_use]
    pub fn with<E: Expert>(
        mut self,
        kind: &str,
        build: impl Fn(&ExpertSpec, &Layout) -> Result<E> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(kind.to_lowercase(), Arc::new(move |spec, layout| Ok(Arc::new(build(spec, layout)?))));
        self
    }

    pub(crate) fn build(&self, spec: &ExpertSpec, layout: &Layout) -> Result<Arc<dyn Expert>> {
        let build = self.0.get(spec.kind()).ok_or_else(|| {
            let known = self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Error::options(format_args!("{} is not a known kind of expert; use one of {known}", quoted(spec.kind())))
        })?;
        build(spec, layout)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self(BTreeMap::new())
            .with("bernoulli", Bernoulli::new)
            .with("drelu", DoubleRelu::new)
            .with("gaussian", gaussian)
            .with("hmm", Hmm::new)
            .with("logistic", logistic)
            .with("mixture", Mixture::new)
            .with("pairwise", pairwise)
            .with("student-t", student_t)
            .with("synchrony", synchrony)
            .with("tree", tree)
            .with("unigauss", UniGauss::new)
            .with("xca", xca)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}
