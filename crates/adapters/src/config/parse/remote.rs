//! Lanes and tiers on other machines.
//!
//! A product on another machine is a product of its own, such as `gpt@buildbox`. So it has its own login, quota,
//! cap and threads, and nothing that schedules work needs to know where it runs.

use std::collections::BTreeMap;

use laneway_core::{
    ProductId,
    base::id::is_safe_host,
    model::{Config, Product},
};

use super::{Node, products::no_such_product};

/// The product that the `worker` and `host` of a lane or a tier name.
pub(super) fn product_of(node: &Node, products: &[Product]) -> Option<ProductId> {
    let host = node.get("host").text();
    let id = Product::meant(node.get("worker").required().parsed()?, products);
    if products.iter().all(|product| product.id != id.local()) {
        node.get("worker").mistake(no_such_product(id.local().as_str(), products));
    }
    if !cfg!(feature = "remote") && (id.machine().is_some() || host.is_some()) {
        node.mistake("is on another machine, and this build of Laneway lacks the Cargo feature `remote`");
    }
    let Some(host) = host else { return Some(id) };
    if !is_safe_host(&host) {
        node.get("host")
            .mistake("must be a name that `ssh` knows, such as `buildbox`; put ports and keys in its config");
    } else if id.machine().is_some_and(|machine| machine != host) {
        node.get("host").mistake(format!("disagrees with `{id}`; keep one of them"));
    }
    format!("{}@{host}", id.local()).parse().ok()
}

/// Where `laneway` is on each machine that says.
pub(super) fn laneway_paths(node: &Node) -> BTreeMap<String, String> {
    let program = |(name, node): (&str, Node)| Some((name.to_owned(), node.get("laneway").text()?));
    node.members().into_iter().filter_map(program).collect()
}

/// Adds a product for each pair of product and machine that a lane or a tier names.
pub(super) fn add_products(config: &mut Config) {
    let of_tiers = config.tiers().filter_map(|tier| tier.route.product());
    let named: Vec<_> = config.lanes.iter().map(|lane| &lane.product).chain(of_tiers).cloned().collect();
    for id in named {
        let missing_on = id.machine().filter(|_| config.product(&id).is_none());
        let Some((machine, local)) = missing_on.zip(config.product(&id.local())) else { continue };
        // Paths, arguments and variables are that machine's to set.
        config.products.push(Product {
            label: format!("{} on {machine}", local.label),
            tool: local.tool.clone(),
            traits: local.traits.clone(),
            authority: local.authority,
            max_concurrent: local.max_concurrent,
            ..Product::new(id, local.protocol.clone())
        });
    }
}
