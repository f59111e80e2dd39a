//! Finding a product's program.

use std::path::{Path, PathBuf};

use laneway_core::{
    Failure, FailureKind,
    config::{Product, Protocol, recipe::Bin},
    environment::Vars,
    text,
};
use walkdir::WalkDir;

use crate::paths;

/// Where installers put programs. A host that was not started from a shell often lacks these on its `PATH`.
const USUAL_PLACES: [&str; 8] = [
    "~/.local/bin",
    "~/.claude/local",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "%APPDATA%/npm",
    "/opt/homebrew/bin",
    "/usr/local/bin",
];

/// Fails for a product that takes no jobs.
pub(super) fn usable(product: &Product) -> Result<(), Failure> {
    let id = &product.id;
    match &product.protocol {
        Protocol::Skipped(mistakes) if !mistakes.is_empty() => {
            let message = format!("the recipe of {id} needs fixing: {}", text::listed(mistakes));
            Err(Failure::new(FailureKind::Config, message))
        }
        Protocol::Skipped(_) => Err(disabled(&format!("products.{id}"))),
        _ if !product.enabled => Err(disabled(&format!("workers.{id}"))),
        _ => Ok(()),
    }
}

/// The absolute path of `product`'s program.
pub(super) fn program(product: &Product, env: &Vars) -> Result<PathBuf, Failure> {
    let setting = format!("`workers.{}.cliPath`", product.id);
    if let Some(path) = &product.cli_path {
        let path = paths::expand(path, env);
        let found =
            if path.is_absolute() { path.is_file().then(|| path.clone()) } else { on_path(&path, env) };
        let message = || format!("there is no program at {}; correct or remove {setting}", path.display());
        return found.ok_or_else(|| Failure::new(FailureKind::CliMissing, message()));
    }
    let built_in = |name: &str| {
        let usual = USUAL_PLACES.iter().map(|place| paths::expand(place, env));
        on_path(name.as_ref(), env).or_else(|| first_in(usual, name.as_ref()))
    };
    let described = |bin: &Bin| {
        newest_under_roots(bin, env).or_else(|| bin.names.iter().find_map(|name| on_path(name.as_ref(), env)))
    };
    let (found, hint) = match &product.protocol {
        Protocol::Claude => (built_in("claude"), Some("npm install -g @anthropic-ai/claude-code")),
        Protocol::Codex => (built_in("codex"), Some("npm install -g @openai/codex")),
        Protocol::Acp(agent) => (described(&agent.bin), agent.bin.hint.as_deref()),
        Protocol::Command(recipe) => (described(&recipe.bin), recipe.bin.hint.as_deref()),
        Protocol::Custom | Protocol::Skipped(_) => (None, None),
    };
    found.ok_or_else(|| {
        let hint = hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
        let message = format!("{} was not found; install it{hint}, or set {setting}", product.label);
        Failure::new(FailureKind::CliMissing, message)
    })
}

fn on_path(name: &Path, env: &Vars) -> Option<PathBuf> {
    first_in(std::env::split_paths(env.get("PATH")?), name)
}

/// A relative directory is passed over, since it would let the working directory choose the program.
fn first_in(directories: impl Iterator<Item = PathBuf>, name: &Path) -> Option<PathBuf> {
    let path = std::env::join_paths(directories.filter(|directory| directory.is_absolute())).ok()?;
    which::which_in_global(name, Some(path)).ok()?.next()
}

fn newest_under_roots(bin: &Bin, env: &Vars) -> Option<PathBuf> {
    let roots = bin.roots.iter().map(|root| paths::expand(root, env)).filter(|root| root.is_absolute());
    let entries = roots.flat_map(|root| WalkDir::new(root).follow_links(true).max_depth(bin.depth + 1));
    let matches = entries.flatten().filter(|it| it.file_type().is_file() && it.file_name() == &*bin.file);
    matches.max_by_key(|entry| entry.metadata().ok()?.modified().ok()).map(|entry| entry.into_path())
}

fn disabled(section: &str) -> Failure {
    Failure::new(
        FailureKind::Disabled,
        format!("this product is switched off; set `{section}.enabled` to true"),
    )
}
