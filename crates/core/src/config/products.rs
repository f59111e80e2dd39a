//! The config's `products` and `workers`: which products there are, and the settings that all of them take.

use super::{Product, Protocol, acp, reader::Node, recipe};
use crate::{Authority, ProductId, text};

/// Antigravity's id. Its settings are accepted, but it has no driver.
pub(super) const RESERVED: &str = "google";

pub(super) fn products(root: &Node, custom: &[ProductId]) -> Vec<Product> {
    let mut products = vec![Product::claude(), Product::codex()];
    products.extend(acp::built_in());
    products.retain(|product| !custom.contains(&product.id));
    products.extend(custom.iter().map(|id| Product::new(id.clone(), Protocol::Custom)));
    for (name, node) in root.get("products").members() {
        products.extend(recipe::product(name, &node, &products));
    }
    for (name, node) in root.get("workers").members() {
        match products.iter_mut().find(|product| product.id.as_str().eq_ignore_ascii_case(name)) {
            Some(product) => settings(&node, product),
            None if name == RESERVED => {}
            None => node.mistake(no_such_product(name, &products)),
        }
    }
    products
}

pub(super) fn no_such_product(name: &str, products: &[Product]) -> String {
    let known = text::listed(products.iter().map(|product| &product.id));
    format!("`{name}` is not a product; use one of {known}, or describe it under `products`")
}

fn settings(node: &Node, product: &mut Product) {
    use Authority::{Full, ReadOnly, Workspace};

    node.only(&[
        "enabled",
        "cliPath",
        "extraArgs",
        "authority",
        "permissionMode",
        "sandboxMode",
        "approvalPolicy",
        "passEnv",
        "env",
        "maxConcurrent",
    ]);
    product.enabled &= node.get("enabled").flag().unwrap_or(true);
    product.cli_path = node.get("cliPath").text();
    product.extra_args = node.get("extraArgs").words();
    product.pass_env = node.get("passEnv").words();
    product.max_concurrent = node.get("maxConcurrent").count(1..=10_000).unwrap_or(product.max_concurrent);
    for (name, value) in node.get("env").members() {
        if name.is_empty() || name.contains(['=', '\0']) {
            value.mistake("is not a variable's name");
        }
        product.env.0.extend(value.required().word().map(|value| (name.to_owned(), value)));
    }

    // Claude's stricter modes refuse every write when nobody is there to ask.
    let permission_modes = [
        ("acceptEdits", Workspace),
        ("auto", Workspace),
        ("bypassPermissions", Full),
        ("default", ReadOnly),
        ("dontAsk", ReadOnly),
        ("manual", ReadOnly),
        ("plan", ReadOnly),
    ];
    let sandbox_modes =
        [("read-only", ReadOnly), ("workspace-write", Workspace), ("danger-full-access", Full)];
    let levels = [
        node.get("authority").choice(&Authority::NAMES),
        node.get("permissionMode").choice(&permission_modes),
        node.get("sandboxMode").choice(&sandbox_modes),
    ];
    let mut levels = levels.into_iter().flatten();
    product.authority = levels.next().unwrap_or_default();
    if levels.any(|level| level != product.authority) {
        node.mistake("`authority`, `permissionMode` and `sandboxMode` disagree; keep one of them");
    }
}
