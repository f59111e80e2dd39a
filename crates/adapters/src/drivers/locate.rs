//! Finding a product's program.

use std::path::{Path, PathBuf};

use laneway_core::{
    Failure, FailureKind,
    model::{Product, ProgramSearch, Vars},
};
use walkdir::WalkDir;

use crate::{config::Node, paths};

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

/// The absolute path of `product`'s program: its `cliPath`, else the newest under its install roots, else the
/// first on `PATH` or in a usual place.
pub fn program(product: &Product, env: &Vars) -> Result<PathBuf, Failure> {
    let setting = format!("`workers.{}.cliPath`", product.id);
    if let Some(path) = &product.cli_path {
        let path = paths::expand(path, env);
        let found = match path.parent().zip(path.file_name()).filter(|_| path.is_absolute()) {
            Some((directory, name)) => paths::program_in([directory.to_owned()], name.as_ref()),
            None => paths::on_path(&path, env),
        };
        let message = || format!("there is no program at {}; correct or remove {setting}", path.display());
        return found.ok_or_else(|| Failure::new(FailureKind::CliMissing, message()));
    }
    let bin = product.traits.bin.as_ref();
    let found = bin.and_then(|bin| {
        let names = || bin.names.iter().map(Path::new);
        let usual = || USUAL_PLACES.iter().map(|place| paths::expand(place, env));
        newest_under_roots(bin, env)
            .or_else(|| names().find_map(|name| paths::on_path(name, env)))
            .or_else(|| names().find_map(|name| paths::program_in(usual(), name)))
    });
    found.ok_or_else(|| {
        let hint = bin.and_then(|bin| bin.hint.as_ref()).map(|hint| format!(" ({hint})")).unwrap_or_default();
        let message = format!("{} was not found; install it{hint}, or set {setting}", product.label);
        Failure::new(FailureKind::CliMissing, message)
    })
}

fn newest_under_roots(bin: &ProgramSearch, env: &Vars) -> Option<PathBuf> {
    let roots = bin.roots.iter().map(|root| paths::expand(root, env)).filter(|root| root.is_absolute());
    let entries = roots.flat_map(|root| WalkDir::new(root).follow_links(true).max_depth(bin.depth)).flatten();
    let directories = entries.filter(|entry| entry.file_type().is_dir());
    let programs = directories.filter_map(|entry| paths::program_in([entry.into_path()], bin.file.as_ref()));
    programs.max_by_key(|program| program.metadata().ok()?.modified().ok())
}

/// Reads the `bin` of an entry in the config's `products`.
pub fn parse_search(node: &Node) -> ProgramSearch {
    let names = if node.is_set() { node.get("names").required().non_empty_strings() } else { Vec::new() };
    if names.iter().any(|name| name.is_empty() || name.contains(['/', '\\'])) {
        node.get("names")
            .mistake("must be bare file names; put a path in `roots` or in the worker's `cliPath`");
    }
    ProgramSearch {
        file: node.get("file").text().or_else(|| names.first().cloned()).unwrap_or_default(),
        names,
        roots: node.get("roots").strings(),
        depth: node.get("depth").count(0..=8).unwrap_or(1),
        hint: node.get("hint").text(),
    }
}
