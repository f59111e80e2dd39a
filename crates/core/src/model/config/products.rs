//! The config's `products` and `workers`: which products there are, and the settings that all of them take.

use std::collections::HashSet;

use super::{
    Product, Protocol,
    acp::{self, rows},
    alias::product_meant,
    api, children,
    reader::{Mistakes, Node},
    recipe,
};
use crate::{Authority, ProductId, base::text};

pub(super) fn products(root: &Node, custom: &[ProductId]) -> Vec<Product> {
    let mut products = built_in();
    products.retain(|product| !custom.contains(&product.id));
    products.extend(custom.iter().map(|id| Product::new(id.clone(), Protocol::Custom)));
    for (name, node) in root.get("products").members() {
        // A user's own description must go on working when a later Laneway comes to know that product.
        products.retain(|it| !(yields_to_config(it) && it.id.as_str().eq_ignore_ascii_case(name)));
        products.extend(described(name, &node, &products));
    }
    let mut configured = HashSet::new();
    for (name, node) in root.get("workers").members() {
        let id = name.parse().ok().map(|id| product_meant(id, &products));
        match products.iter_mut().find(|product| Some(&product.id) == id.as_ref()) {
            Some(product) if !configured.insert(product.id.clone()) => {
                node.mistake(format!("is a second entry for `{}`; merge the two", product.id));
            }
            Some(product) => settings(&node, product),
            None => node.mistake(no_such_product(name, &products)),
        }
    }
    for (key, id) in children::PROGRAMS {
        let product = products.iter_mut().find(|it| it.id.as_str() == id && it.cli_path.is_none());
        if let Some(product) = product {
            product.cli_path = root.get("supa").get(key).text();
        }
    }
    products
}

fn built_in() -> Vec<Product> {
    let named = |id, label: &str, protocol| Product {
        label: label.into(),
        ..Product::new(ProductId::built_in(id), protocol)
    };
    let first = [Product::claude(), Product::codex(), named("google", "Antigravity", Protocol::Agy)];
    let all = first.into_iter().chain(rows::built_in()).chain([named("aider", "aider", Protocol::Aider)]);
    all.map(|product| Product { is_built_in: true, ..product }).collect()
}

fn yields_to_config(product: &Product) -> bool {
    product.is_built_in && !matches!(product.protocol, Protocol::Claude | Protocol::Codex)
}

/// Reads the entry of `products` called `name`. Mistakes inside it stay with the product, and stop only that.
fn described(name: &str, node: &Node, others: &[Product]) -> Option<Product> {
    let id: ProductId = name.parse().map_err(|error| node.mistake(error)).ok()?;
    if id.machine().is_some() {
        node.mistake("a product's id has no `@`; give its lane a `host` instead");
        return None;
    }
    let is_reserved = id == Product::none().id || id.lane().is_reserved();
    if is_reserved || others.iter().any(|other| other.id == id) {
        node.mistake("this id belongs to another product; choose a different one");
        return None;
    }
    let mistakes = Mistakes::default();
    let node = node.reporting_to(&mistakes);
    let mut product = Product::new(id, Protocol::Skipped(Vec::new()));
    if node.get("enabled").flag() == Some(false) {
        return Some(Product { enabled: false, ..product });
    }

    product.label = node.get("label").text().unwrap_or(product.label);
    product.tool = node.get("tool").text().unwrap_or(product.tool);
    check_tool(&node.get("tool"), &product.tool, others);
    let protocol = if node.get("acp").is_set() {
        Protocol::Acp(acp::agent(&node).into())
    } else if node.get("api").is_set() {
        // It has no tools, and its packets should not ask it for files.
        product.authority = Authority::ReadOnly;
        Protocol::Chat(api::endpoint(&node).into())
    } else {
        Protocol::Command(recipe::recipe(&node).into())
    };
    let mistakes = mistakes.into_inner();
    product.protocol = if mistakes.is_empty() { protocol } else { Protocol::Skipped(mistakes) };
    Some(product)
}

fn check_tool(node: &Node, tool: &str, others: &[Product]) {
    const OWN_TOOLS: [&str; 4] =
        ["check_external_job", "resume_external_job", "control_external_job", "worker_config"];
    let name = tool.strip_prefix("delegate_").unwrap_or(tool);
    let well_formed = (2..=31).contains(&name.len())
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'_');
    if !well_formed {
        node.mistake("must be 2 to 31 lower-case letters, digits or `_`, starting with a letter");
    } else if OWN_TOOLS.contains(&tool)
        || tool.starts_with("supa_")
        || others.iter().any(|other| other.tool == tool)
    {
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
        let key = product.protocol.login_variable().filter(|_| matches!(product.protocol, Protocol::Chat(_)));
        if key.is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            value.mistake("would put a key in the config; export the variable, or use `keyFile`");
        }
        product.env.0.extend(value.required().word().map(|value| (name.to_owned(), value)));
    }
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
