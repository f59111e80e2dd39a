//! `codex` as another name for `gpt`, unless the user has something of their own by that name.
//!
//! It applies to what someone typed, and never to an id from a record.

use super::{Config, Product};
use crate::{LaneId, ProductId};

const ALIAS: &str = "codex";

/// The product that `typed` means among `products`, on the same machine.
pub(super) fn product_meant(typed: ProductId, products: &[Product]) -> ProductId {
    if is_free_alias(typed.local().as_str(), products) { typed.renamed(&Product::codex().id) } else { typed }
}

fn is_free_alias(name: &str, products: &[Product]) -> bool {
    name == ALIAS && products.iter().all(|product| product.id.as_str() != ALIAS)
}

impl Config {
    /// The product that `typed` means. It need not exist.
    pub fn product_meant(&self, typed: ProductId) -> ProductId {
        product_meant(typed, &self.products)
    }

    /// The lane that `typed` means. It need not exist.
    pub fn lane_meant(&self, typed: LaneId) -> LaneId {
        if is_free_alias(typed.as_str(), &self.products) && self.lane(&typed).is_none() {
            Product::codex().id.lane()
        } else {
            typed
        }
    }
}
