//! Finding a product's program.

use std::path::{Path, PathBuf};

use laneway_core::{
    Failure, FailureKind,
    base::text,
    model::{
        config::{Product, Protocol, recipe::Bin},
        environment::Vars,
    },
};
use walkdir::WalkDir;

use crate::paths;

/// Where installers put programs. A host that was not started from a shell often lacks these on its `PATH`.
const USUAL_PLACES: [&str; 12] = [
    "~/.local/bin",
    "~/.claude/local",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.cargo/bin",
    "~/.volta/bin",
    "~/.opencode/bin",
    "%APPDATA%/npm",
    "%LOCALAPPDATA%/agy/bin",
    "%LOCALAPPDATA%/Programs/OpenAI/Codex/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
];

/// Fails for a product that takes no jobs.
pub(super) fn usable(product: &Product) -> Result<(), Failure> {
    let id = &product.id;
    match &product.protocol {
        Protocol::Skipped(mistakes) if !mistakes.is_empty() => {
            let message = format!("the description of {id} needs fixing: {}", text::listed(mistakes));
            Err(Failure::new(FailureKind::Config, message))
        }
        Protocol::Skipped(_) => Err(disabled(&format!("products.{id}"))),
        _ if !product.enabled => Err(disabled(&format!("workers.{id}"))),
        _ => Ok(()),
    }
}

/// The absolute path of `product`'s program: its `cliPath`, else the newest under its install roots, else the
/// first on `PATH` or in a usual place.
pub(super) fn program(product: &Product, env: &Vars) -> Result<PathBuf, Failure> {
    let setting = format!("`workers.{}.cliPath`", product.id);
    if let Some(path) = &product.cli_path {
        let path = paths::expand(path, env);
        let found = match path.parent().zip(path.file_name()).filter(|_| path.is_absolute()) {
            Some((directory, name)) => paths::first_in([directory.to_owned()], name.as_ref()),
            None => paths::on_path(&path, env),
        };
        let message = || format!("there is no program at {}; correct or remove {setting}", path.display());
        return found.ok_or_else(|| Failure::new(FailureKind::CliMissing, message()));
    }
    let bin = bin(&product.protocol);
    let found = bin.as_ref().and_then(|bin| {
        let names = || bin.names.iter().map(Path::new);
        let usual = || USUAL_PLACES.iter().map(|place| paths::expand(place, env));
        newest_under_roots(bin, env)
            .or_else(|| names().find_map(|name| paths::on_path(name, env)))
            .or_else(|| names().find_map(|name| paths::first_in(usual(), name)))
    });
    found.ok_or_else(|| {
        let hint = bin.and_then(|bin| bin.hint).map(|hint| format!(" ({hint})")).unwrap_or_default();
        let message = format!("{} was not found; install it{hint}, or set {setting}", product.label);
        Failure::new(FailureKind::CliMissing, message)
    })
}

fn bin(protocol: &Protocol) -> Option<Bin> {
    // The roots are where the vendors' desktop apps keep a copy for each version.
    let (name, roots, hint): (&str, &[&str], &str) = match protocol {
        Protocol::Claude => {
            ("claude", &["%APPDATA%/Claude/claude-code"], "npm install -g @anthropic-ai/claude-code")
        }
        Protocol::Codex => (
            "codex",
            &["%LOCALAPPDATA%/OpenAI/Codex/bin", "%USERPROFILE%/.codex/plugins"],
            "npm install -g @openai/codex",
        ),
        Protocol::Agy => ("agy", &[], "see antigravity.google"),
        Protocol::Aider => ("aider", &[], "pipx install aider-chat"),
        Protocol::Acp(agent) => return Some(agent.bin.clone()),
        Protocol::Command(recipe) => return Some(recipe.bin.clone()),
        Protocol::Chat(_) | Protocol::Custom | Protocol::Skipped(_) => return None,
    };
    let roots = roots.iter().map(ToString::to_string).collect();
    Some(Bin { names: vec![name.into()], roots, file: name.into(), depth: 2, hint: Some(hint.into()) })
}

fn newest_under_roots(bin: &Bin, env: &Vars) -> Option<PathBuf> {
    let roots = bin.roots.iter().map(|root| paths::expand(root, env)).filter(|root| root.is_absolute());
    let entries = roots.flat_map(|root| WalkDir::new(root).follow_links(true).max_depth(bin.depth)).flatten();
    let directories = entries.filter(|entry| entry.file_type().is_dir());
    let programs = directories.filter_map(|entry| paths::first_in([entry.into_path()], bin.file.as_ref()));
    programs.max_by_key(|program| program.metadata().ok()?.modified().ok())
}

fn disabled(section: &str) -> Failure {
    Failure::new(
        FailureKind::Disabled,
        format!("this product is switched off; set `{section}.enabled` to true"),
    )
}
