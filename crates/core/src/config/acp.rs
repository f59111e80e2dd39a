//! Agents that speak the Agent Client Protocol, as data.

use serde::{Deserialize, Serialize};

use super::{
    Product,
    reader::Node,
    recipe::{self, Bin},
};

/// How to run one of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    /// How to find its program.
    pub bin: Bin,
}

pub(super) fn built_in() -> Vec<Product> {
    Vec::new()
}

/// Reads an entry of `products` that has the key `acp`.
pub(super) fn agent(node: &Node) -> Agent {
    node.only(&["enabled", "label", "tool", "bin", "acp"]);
    Agent { bin: recipe::bin(node.get("bin").required()) }
}
