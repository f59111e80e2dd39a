//! The build output that a job in a sub-directory of the user's checkout may write outside that directory.

use std::path::{Path, PathBuf};

use super::{Context, JobDirs, TABLE, TableSection, cargo, section, tool_dir::ToolDir};
use crate::{
    os::run_git,
    paths::{entries, keep_outermost},
};

static OUTPUTS: TableSection = TableSection::new(|| section(TABLE, "outputs"));
/// Tools' directories of installed packages.
const DEPENDENCIES: [&str; 3] = [".tox", ".venv", "node_modules"];
/// Files at the top of a workspace, in which building one member builds others.
const WORKSPACES: [&str; 7] =
    ["Cargo.toml", "go.work", "package-lock.json", "pnpm-lock.yaml", "pom.xml", "uv.lock", "yarn.lock"];
/// The directory that a tool makes at the top of a workspace, by the file that it keeps there.
const INSTALL_DIR_BY_LOCK_FILE: [(&str, &str); 4] = [
    ("package-lock.json", "node_modules"),
    ("pnpm-lock.yaml", "node_modules"),
    ("uv.lock", ".venv"),
    ("yarn.lock", "node_modules"),
];
/// Cargo marks a `target` for backup programs only if it makes the directory itself.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub fn outside_cwd(context: &Context<'_>) -> Vec<PathBuf> {
    let JobDirs { cwd, output_root, .. } = context.dirs;
    if cwd == output_root {
        return Vec::new();
    }
    let mut paths = make_missing(context);
    paths.extend(ignored_outputs(context));
    // A link could lead anywhere.
    paths.retain(|path| path.starts_with(output_root) && !path.starts_with(cwd));
    paths.retain(|path| dunce::canonicalize(path).is_ok_and(|real| real == *path));
    keep_outermost(&mut paths);
    paths
}

/// Makes what a workspace's tool would make above `cwd`, since a sandbox can only allow what exists.
fn make_missing(context: &Context<'_>) -> Vec<PathBuf> {
    let dirs = context.dirs;
    let Ok(top) = ToolDir::open(&dirs.top) else { return Vec::new() };
    let name_in = |root: &Path, name: &str| root.strip_prefix(&dirs.top).unwrap_or(root).join(name);
    let mut paths = Vec::new();

    for (file_name, name) in INSTALL_DIR_BY_LOCK_FILE {
        for name in above(context, file_name).map(|root| name_in(root, name)) {
            top.make_directory(&name);
            // Git lists no empty directory as ignored.
            if entries(&top.join(&name)).next().is_none() {
                paths.push(top.join(name));
            }
        }
    }
    if let Some(root) = cargo::workspace_above(context).filter(|root| root.starts_with(&dirs.output_root)) {
        let (target, lock) = (name_in(root, "target"), name_in(root, "Cargo.lock"));
        if !top.has(&target) {
            top.write(&target.join("CACHEDIR.TAG"), CACHE_TAG);
        }
        if !top.has(&lock) {
            top.write(&lock, "version = 3\n");
        }
        paths.extend([top.join(lock)].into_iter().filter(|lock| lock.is_file()));
        paths.extend([top.join(target)].into_iter().filter(|target| has_cache_tag(target)));
    }
    paths
}

/// The directories above `cwd`, within the job's `output_root`, that hold `file_name`.
fn above<'a>(context: &'a Context<'_>, file_name: &'static str) -> impl Iterator<Item = &'a Path> {
    let JobDirs { cwd, output_root, .. } = context.dirs;
    let roots = context.projects.with(file_name);
    roots.filter(move |root| cwd.starts_with(root) && cwd != root && root.starts_with(output_root))
}

/// The directories of output that git ignores, and tracks nothing in: those beside the way down to `cwd`, and those
/// of its workspace's other members. Those members' packages are not among them.
fn ignored_outputs(context: &Context<'_>) -> Vec<PathBuf> {
    let top = &*context.dirs.top;
    let is_kept = |name: &str| !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG");
    let env = context.user.env.0.iter().filter(|(name, _)| is_kept(name)).collect();
    let args = ["ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard"];
    let Some(listing) = run_git(top, &args, &env) else { return Vec::new() };

    let workspaces: Vec<_> = WORKSPACES.iter().flat_map(|file_name| above(context, file_name)).collect();
    let is_output = |directory: &&str| {
        let (holder, name) = directory.rsplit_once('/').unwrap_or(("", directory));
        let (path, is_above) = (top.join(directory), context.dirs.cwd.starts_with(top.join(holder)));
        if DEPENDENCIES.contains(&name) {
            return is_above;
        }
        // Agents and editors keep their settings in hidden directories.
        !holder.split('/').any(|part| part.starts_with('.'))
            && (is_above || workspaces.iter().any(|workspace| path.starts_with(workspace)))
            && (OUTPUTS.contains(&name) || !name.starts_with('.') && has_cache_tag(&path))
    };
    let listing = String::from_utf8_lossy(&listing);
    let directories = listing.split('\0').filter_map(|path| path.strip_suffix('/'));
    directories.filter(is_output).map(|directory| top.join(directory)).collect()
}

fn has_cache_tag(directory: &Path) -> bool {
    directory.join("CACHEDIR.TAG").is_file()
}
