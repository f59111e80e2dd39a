//! The config's `products` and `workers`: which products there are, and the settings that all of them take.

use std::collections::HashSet;

use laneway_core::{
    Authority, ProductId,
    base::text,
    model::{Product, Protocol},
};

use super::{Findings, Node, children};
use crate::drivers;

pub(super) fn products(root: &Node, custom: &[Product]) -> Vec<Product> {
    let mut products = drivers::built_in_products().to_vec();
    for product in custom {
        let replaced = products.iter().position(|it| it.id == product.id).map(|index| products.remove(index));
        products.push(Product { alias: replaced.and_then(|it| it.alias), ..product.clone() });
    }
    for (name, node) in root.get("products").members() {
        // A user's own description must go on working when a later Laneway comes to know that product.
        products.retain(|it| {
            !it.is_built_in || it.traits.is_always_listed || !it.id.as_str().eq_ignore_ascii_case(name)
        });
        products.extend(parse_product(name, &node, &products));
    }
    let mut configured = HashSet::new();
    for (name, node) in root.get("workers").members() {
        let id = name.parse().ok().map(|id| Product::meant(id, &products));
        match products.iter_mut().find(|product| Some(&product.id) == id.as_ref()) {
            Some(product) if !configured.insert(product.id.clone()) => {
                node.mistake(format!("is a second entry for `{}`; merge the two", product.id));
            }
            Some(product) => settings(&node, product),
            None => node.mistake(no_such_product(name, &products)),
        }
    }
    for (key, id) in children::OLD_PATH_KEYS {
        let program = root.get("supa").get(key);
        if let Some(product) = products.iter_mut().find(|it| it.id.as_str() == id && it.cli_path.is_none()) {
            product.cli_path = program.text();
        }
    }
    products
}

/// Reads the entry of `products` called `name`. Mistakes inside it stay with the product, and stop only that.
fn parse_product(name: &str, node: &Node, others: &[Product]) -> Option<Product> {
    let id: ProductId = name.parse().map_err(|error| node.mistake(error)).ok()?;
    if id.machine().is_some() {
        node.mistake("a product's id has no `@`; give its lane a `host` instead");
        return None;
    }
    let is_reserved = id == Product::no_worker().id || id.lane().is_reserved();
    if is_reserved || others.iter().any(|other| other.id == id) {
        node.mistake("this id belongs to another product; choose a different one");
        return None;
    }
    let findings = Findings::default();
    let node = node.reporting_to(&findings);
    let mut product = Product::new(id, Protocol::skipped(&[]));
    if node.get("enabled").flag() == Some(false) {
        return Some(Product { enabled: false, ..product });
    }

    product.label = node.get("label").text().unwrap_or(product.label);
    product.tool = node.get("tool").text().unwrap_or(product.tool);
    check_tool(&node.get("tool"), &product.tool, others);
    let described = drivers::with_configured_protocol(&node, product.clone());
    let mistakes = node.into_mistakes();
    if mistakes.is_empty() {
        return Some(described);
    }
    Some(Product { protocol: Protocol::skipped(&mistakes), authority: described.authority, ..product })
}

fn check_tool(node: &Node, tool: &str, others: &[Product]) {
    const OWN_TOOLS: [&str; 4] =
        ["check_external_job", "resume_external_job", "control_external_job", "worker_config"];
    let name = tool.strip_prefix("delegate_").unwrap_or(tool);
    let well_formed = (2..=31).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
    let is_own = OWN_TOOLS.contains(&tool) || tool.starts_with("supa_");
    if !well_formed {
        node.mistake("must be 2 to 31 lower-case letters, digits or `_`, starting with a letter");
    } else if is_own || others.iter().any(|it| it.tool == tool) {
        node.mistake(format!("`{tool}` is already a tool; choose another name"));
    }
}

pub(super) fn no_such_product(name: &str, products: &[Product]) -> String {
    let known = text::listed(products.iter().map(|product| &product.id));
    format!("`{name}` is not a product; use one of {known}, or describe it under `products`")
}

/// Adds the variables in `node` to those that are set for `product`'s workers.
pub(super) fn variables(node: &Node, product: &mut Product) {
    for (name, value) in node.members() {
        if name.is_empty() || name.contains(['=', '\0']) {
            value.mistake("is not a variable's name");
        }
        // A description names the variable of its key so that the key stays out of this file.
        let key = product.traits.login_variable.as_ref().filter(|_| !product.protocol.settings.is_null());
        if key.is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            value.mistake("would put a key in the config; export the variable, or use `keyFile`");
        }
        product.env.0.extend(value.required().raw_string().map(|value| (name.to_owned(), value)));
    }
}

fn settings(node: &Node, product: &mut Product) {
    use Authority::{Full, ReadOnly, Workspace};

    node.ignore(&["approvalPolicy"]);
    product.enabled &= node.get("enabled").flag().unwrap_or(true);
    product.cli_path = node.get("cliPath").text();
    product.extra_args = node.get("extraArgs").strings();
    product.pass_env = node.get("passEnv").strings();
    product.max_concurrent = node.get("maxConcurrent").count(1..=10_000).unwrap_or(product.max_concurrent);
    variables(&node.get("env"), product);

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
    product.authority = levels.next().unwrap_or(product.authority);
    if levels.any(|level| level != product.authority) {
        node.mistake("`authority`, `permissionMode` and `sandboxMode` disagree; keep one of them");
    }
}
