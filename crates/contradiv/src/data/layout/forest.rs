//! Which sites the `tree` family joins.

use serde::{Deserialize, Serialize};

/// For each [site](super::sites), its parent among the sites, unless it is a root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Forest(pub(crate) Vec<Option<usize>>);

impl Forest {
    /// The sites, each after its parent. Any that no root leads to are left out.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut children = vec![Vec::new(); self.0.len()];
        for (site, parent) in self.0.iter().enumerate() {
            parent.and_then(|parent| children.get_mut(parent)).into_iter().for_each(|own| own.push(site));
        }
        let (mut order, mut waiting) =
            (Vec::new(), Vec::from_iter((0..self.0.len()).filter(|&site| self.0[site].is_none())));
        while let Some(site) = waiting.pop() {
            order.push(site);
            waiting.append(&mut children[site]);
        }
        order
    }

    /// Whether it has so many sites, and no circle.
    pub(crate) fn spans(&self, sites: usize) -> bool {
        self.0.len() == sites && self.order().len() == sites
    }
}
