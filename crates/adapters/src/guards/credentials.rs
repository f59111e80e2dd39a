//! Finds the credentials and records on this machine that a job must not read.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use laneway_core::{
    base::{paths::join_inner, text::has_word},
    model::{Product, Project, Sandbox, Vars},
    ports::driver::Guards,
};

use super::{known_paths, named_paths};
use crate::{
    drivers,
    home::{HIDDEN_PREFIXES, HOME_MIRRORS, Home},
    os,
    paths::{self, entries, sockets_at},
    toolchains,
};

/// Everybody can read these, and leaving one file out of them would take a rule for each of the others.
const NEVER_HIDDEN_DIRS: [&str; 2] = ["/gnu/store", "/nix/store"];
/// Git's own way to pass `-c` on. Codex would drop a `GIT_CONFIG_KEY_0` for its name.
const GIT_OPTIONS: &str = "GIT_CONFIG_PARAMETERS";

/// A worker, or a command of Laneway's for a job.
pub(crate) struct GuardedProcess<'a> {
    pub product: Option<&'a Product>,
    pub project: &'a Project,
    /// Where the job works.
    pub cwd: &'a Path,
    /// The top of the job's worktree, if it has one.
    pub top: Option<&'a Path>,
}

impl GuardedProcess<'_> {
    /// What the process cannot read. Changes `env` so that git does without the keys.
    pub fn apply_guards(&self, home: &Home, env: &mut Vars) -> Guards {
        let guards = self.guards(home.outermost_home(), env);
        // A commit that is to be signed would fail.
        let options = env.0.entry(GIT_OPTIONS.into()).or_default();
        *options = format!("{options} 'commit.gpgsign=false' 'tag.gpgsign=false'").trim_start().into();
        guards
    }

    fn guards(&self, home: &Path, env: &Vars) -> Guards {
        let elsewhere = self.project.extra_hidden.iter().map(|path| home.join(paths::expand(path, env)));
        let named = absolute_paths(known_paths::credentials(env), env).chain(elsewhere);
        let named = named.chain(toolchains::settings_with_logins(env)).filter(|path| path.exists());
        let named: Vec<_> = named.chain(service_sockets(env)).unique().collect();
        let (allowed, own) = (self.allowed(&named, env), self.own_logins(env));
        let user_home = paths::user_home(env).and_then(|home| paths::resolve(&home)).unwrap_or_default();

        let mut found = Guards::default();
        for path in named.iter().filter_map(|path| paths::resolve(path)) {
            // A variable may name any directory, and whoever gave the job its own meant it to be read.
            if own.contains(&path) || self.cwd.starts_with(&path) || user_home.starts_with(&path) {
                continue;
            }
            hide_except(path, &allowed, &mut found);
        }
        // Claude Code makes these as it starts, and a change in the list would replace its worker.
        if let Some(product) = self.product
            && matches!(product.traits.sandbox, Sandbox::Own(own) if own.makes_login_files)
        {
            let own = logins_of(product, env).filter_map(|it| paths::resolve(&it));
            found.hidden.extend(own.filter(|path| !allowed.iter().any(|it| path.starts_with(it))));
        }
        // A worktree has copies of the project's files.
        let copy = |path: &PathBuf| Some(join_inner(self.top?, path.strip_prefix(&self.project.root).ok()?));
        let copies = found.hidden.iter().filter_map(copy).filter(|it| it.exists() && !it.is_symlink());
        found.hidden.extend(copies.collect::<Vec<_>>());

        let in_home = entries(home).chain([home.join(HOME_MIRRORS)]);
        let records = in_home.filter(|path| is_home_private(path, home) && !self.cwd.starts_with(path));
        found.hidden.extend(records.filter_map(|path| paths::resolve(&path)));
        paths::keep_outermost(&mut found.hidden);
        found
    }

    /// What the user has let the process read. Permission to write opens only the `credentials` that it names itself.
    fn allowed(&self, credentials: &[PathBuf], env: &Vars) -> Vec<PathBuf> {
        let mut allowed = readable(self.project, env);
        if let Some(repo) = &self.project.repo {
            let real: Vec<_> = credentials.iter().filter_map(|path| paths::resolve(path)).collect();
            let writable = named_paths(&repo.write, self.project, &self.project.root, env);
            allowed.extend(writable.into_iter().filter(|path| real.iter().any(|it| path.starts_with(it))));
        }
        let in_secrets = absolute_paths(known_paths::paths_in_secrets(env), env);
        allowed.extend(in_secrets.filter_map(|path| paths::resolve(&path)));
        allowed
    }

    /// What a product inside the OS sandbox signs in with. The others do so outside their sandboxes.
    fn own_logins(&self, env: &Vars) -> Vec<PathBuf> {
        let is_confined = |it: &&Product| !it.traits.has_own_sandbox();
        let Some(product) = self.product.filter(is_confined) else { return Vec::new() };
        // A recipe may run another agent, and then has that one's directory for its state.
        let state = drivers::state_directories(product, env);
        let is_state = |path: &PathBuf| path.parent().is_some_and(|it| state.iter().any(|state| state == it));
        let in_state = absolute_paths(known_paths::logins(env, |_| true), env)
            .filter(|it| is_state(it) || state.contains(it));
        logins_of(product, env).chain(in_state).filter_map(|path| dunce::canonicalize(path).ok()).collect()
    }
}

/// Whether `path` is one of the records in Laneway's `home`, which no job may be allowed to read.
pub(crate) fn is_home_private(path: &Path, home: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path == home.join(HOME_MIRRORS)
        || (path.parent() == Some(home) && HIDDEN_PREFIXES.iter().any(|start| name.starts_with(start)))
}

/// The real paths that the entry of `project` lets its jobs read.
pub(crate) fn readable(project: &Project, env: &Vars) -> Vec<PathBuf> {
    named_paths(project.repo.iter().flat_map(|repo| &repo.read), project, &project.root, env)
}

/// Hides all of `path` but what is `allowed`, and the files that its links lead to.
fn hide_except(path: PathBuf, allowed: &[PathBuf], found: &mut Guards) {
    if allowed.iter().any(|it| path.starts_with(it)) {
        return found.readable.push(path);
    }
    let is_split = allowed.iter().any(|it| it.starts_with(&path));
    for entry in entries(&path) {
        if !entry.is_symlink() && is_split {
            hide_except(entry, allowed, found);
        } else if entry.is_symlink()
            && let Some(file) = dunce::canonicalize(entry).ok().filter(|it| it.is_file())
        {
            hide_except(file, allowed, found);
        }
    }
    // A variable may name `/dev/null`.
    let can_hide = path.is_file() || path.is_dir() || os::files::is_socket(&path);
    if !is_split && can_hide && !NEVER_HIDDEN_DIRS.iter().any(|it| path.starts_with(it)) {
        found.hidden.push(path);
    }
}

/// The sockets through which a job could have Docker, tmux or the like act for the user, outside any sandbox.
fn service_sockets(env: &Vars) -> impl Iterator<Item = PathBuf> {
    let tmux =
        os::user_id().map(|id| paths::path_from(env, "TMUX_TMPDIR", "/tmp").join(format!("tmux-{id}")));
    // A dead socket of tmux must be replaced by the next server. Calling any of the others could start its service.
    let of_tmux = tmux.into_iter().flat_map(|it| sockets_at(&it)).filter(|it| os::is_listening(it));
    let others = absolute_paths(known_paths::service_sockets(env), env).flat_map(|place| sockets_at(&place));
    others.filter(|socket| os::files::can_write(socket)).chain(of_tmux)
}

fn logins_of(product: &Product, env: &Vars) -> impl Iterator<Item = PathBuf> {
    absolute_paths(known_paths::logins(env, |owner| owner == product.id.local().as_str()), env)
}

/// The absolute paths among `names`. `KUBECONFIG` is a list.
fn absolute_paths(names: impl Iterator<Item = String>, env: &Vars) -> impl Iterator<Item = PathBuf> {
    let listed = names.flat_map(|name| std::env::split_paths(&name).collect::<Vec<_>>());
    listed.map(|path| paths::expand(&path.to_string_lossy(), env)).filter(|it| it.is_absolute())
}

/// What must be allowed for a read of `named` to succeed, if it is among what is `hidden`.
pub(crate) fn hidden_ancestor_of(named: &Path, hidden: &[PathBuf]) -> Option<PathBuf> {
    let real = paths::resolve(&paths::resolve_dot_dots(named))?;
    hidden.iter().find(|path| real.starts_with(path)).cloned()
}

/// The first of what is `hidden` that a command or its output names in `text`.
pub(crate) fn named_in(text: &str, hidden: &[PathBuf], cwd: &Path, env: &Vars) -> Option<PathBuf> {
    let spelled_out = hidden.iter().find(|path| has_word(text, &path.to_string_lossy()));
    let words = text.split(|c: char| c.is_whitespace() || "\"'`‘’:,;=<>()|&".contains(c));
    let mut named = words.filter(|word| word.contains('/')).map(|word| cwd.join(paths::expand(word, env)));
    spelled_out.cloned().or_else(|| named.find_map(|path| hidden_ancestor_of(&path, hidden)))
}
