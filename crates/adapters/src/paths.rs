//! Paths as people write them, and where they lead.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use laneway_core::model::Vars;

pub(crate) use laneway_core::base::paths::resolve_dot_dots;

/// The user's home directory, as `env` has it.
pub fn user_home(env: &Vars) -> Option<PathBuf> {
    env.get("HOME").or_else(|| env.get("USERPROFILE")).map(PathBuf::from).or_else(std::env::home_dir)
}

/// The real path of the user's home directory, if that exists.
pub(crate) fn real_user_home(env: &Vars) -> Option<PathBuf> {
    dunce::canonicalize(user_home(env)?).ok()
}

/// DSH's home: `$DSH_HOME`, else `~/.dsh`.
pub fn dsh_home(env: &Vars) -> Option<PathBuf> {
    env.get("DSH_HOME").map(|path| expand(path, env)).or_else(|| Some(user_home(env)?.join(".dsh")))
}

/// Expands `~`, `$VAR`, `${VAR}` and `%VAR%`. A variable that is not set stays as it is written.
pub fn expand(path: &str, env: &Vars) -> PathBuf {
    let mut unix_style = String::new();
    let mut rest = path;
    while let Some((before, after)) = rest.split_once('%') {
        let known = after.split_once('%').filter(|(name, _)| env.get(name).is_some());
        unix_style += before;
        unix_style += known.and_then(|(name, _)| env.get(name)).unwrap_or("%");
        rest = known.map_or(after, |(_, after)| after);
    }
    unix_style += rest;
    let home = || user_home(env).map(|home| home.to_string_lossy().into_owned());
    shellexpand::full_with_context_no_errors(&unix_style, home, |name| env.get(name)).into_owned().into()
}

/// The path that `variable` names, or else `default`.
pub fn path_from(env: &Vars, variable: &str, default: &str) -> PathBuf {
    expand(env.get(variable).unwrap_or(default), env)
}

/// The program `name`, on the `PATH` of `env`.
pub fn on_path(name: &Path, env: &Vars) -> Option<PathBuf> {
    program_in(std::env::split_paths(env.get("PATH")?), name)
}

/// The program `name`, in the first of `directories` that has it.
///
/// On Windows, `name` also finds `name.exe` and npm's `name.cmd`, and never npm's shell script of that name.
/// A relative directory is passed over, since it would let the working directory choose the program.
pub fn program_in(directories: impl IntoIterator<Item = PathBuf>, name: &Path) -> Option<PathBuf> {
    let path = std::env::join_paths(directories.into_iter().filter(|it| it.is_absolute())).ok()?;
    which::which_in_global(name, Some(path)).ok()?.next()
}

/// Where a write to `path` would land, although its last parts may not exist yet.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let mut real = dunce::canonicalize(existing).ok()?;
    real.extend(rest);
    rest.components().all(|part| matches!(part, Component::Normal(_))).then_some(real)
}

/// The real path of the directory `path`, which is made if need be.
pub(crate) fn create_real_dir(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path).or_else(|_| fs::create_dir_all(path).and_then(|()| dunce::canonicalize(path)))
}

/// Sorts `paths`, and drops each that is at or below another.
pub(crate) fn keep_outermost(paths: &mut Vec<PathBuf>) {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
}

/// The top of the checkout that `directory` is in. Git's own answer can be set in the repository's config, and
/// would move the OS sandbox.
pub(crate) fn checkout_root(directory: &Path) -> Option<&Path> {
    let has_pointer = |root: &Path| root.join(".git").metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    directory.ancestors().find(|root| has_git_directory(root) || has_pointer(root))
}

/// Whether `.git` in `directory` is a repository. Sandboxes leave an empty one where a worker may make none.
pub(crate) fn has_git_directory(directory: &Path) -> bool {
    directory.join(".git/HEAD").symlink_metadata().is_ok()
}

/// The top of the checkout that `directory` is in, or else `directory`.
pub(crate) fn top_of(directory: &Path) -> &Path {
    checkout_root(directory).unwrap_or(directory)
}

/// Whether `path` is a directory, and neither it nor any directory on the way to it is a link.
pub(crate) fn is_real_directory(path: &Path) -> bool {
    dunce::canonicalize(path).is_ok_and(|real| real == path && real.is_dir())
}

/// Whether no link is on the way to `path`. Workers can write to a lane's directory, so no link in it is trusted.
pub(crate) fn has_real_parent(path: &Path) -> bool {
    path.parent().is_some_and(is_real_directory)
}

/// The entries of a directory. One that cannot be read has none.
pub(crate) fn dir_entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

/// The paths of those entries of `directory` that can be read.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    dir_entries(directory).map(|entry| entry.path())
}

/// The socket at `path`, or those in that directory. A link in it does not count.
pub(crate) fn sockets_at(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let places = entries(path).filter(|entry| !entry.is_symlink()).chain([path.to_owned()]);
    places.filter(|place| crate::os::files::is_socket(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_variable_expands() {
        let env = Vars::from_iter([("HOME", "/home/u"), ("A", "x")]);
        assert_eq!(expand("~/$A/${A}y/%A%/100%/%B%/$B", &env), PathBuf::from("/home/u/x/xy/x/100%/%B%/$B"));
    }
}
