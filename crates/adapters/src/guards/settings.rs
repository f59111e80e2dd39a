//! Finds the files through which a job could have the user's git or agent run a command.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use laneway_core::{
    base::layout,
    model::{Project, Vars},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{files::MissingPaths, git_config, named_paths};
use crate::{
    drivers, nanoseconds, now,
    os::{self, FileStamp},
    paths::{self, dir_entries, entries, top_of},
    toolchains::{TableSection, read_text, section},
};

/// A project's settings that no driver names, since they are other programs'.
const IN_PROJECT: [&str; 4] = [".cursor/cli.json", ".gemini/commands", ".husky", ".vscode/mcp.json"];
static USER_SETTINGS: TableSection =
    TableSection::new(|| section(include_str!("settings.txt"), "user's settings"));
/// The hooks that git runs for a person. `core.hooksPath` may name a directory with other files in it.
const HOOKS: &str = "applypatch-msg commit-msg post-applypatch post-checkout post-commit post-index-change post-merge \
    post-rewrite pre-applypatch pre-auto-gc pre-commit pre-merge-commit pre-push pre-rebase prepare-commit-msg \
    reference-transaction sendemail-validate";
/// Tools fill these directories, and nobody works in them. The same goes for names that start with a dot.
const TOOLS_OWN: [&str; 5] = ["__pycache__", "node_modules", "target", "vendor", "venv"];
/// How many directories are looked through for other repositories and projects, nearest first.
const DIRECTORIES: usize = 2000;
/// How deep git follows includes.
const INCLUDE_DEPTH: usize = 10;

/// Where a job can write. All paths are real.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct WritablePaths {
    pub(super) cwd: PathBuf,
    roots: Vec<PathBuf>,
    /// The roots that are no tool's caches.
    places: Vec<PathBuf>,
    /// What the user has named for writing.
    named: Vec<PathBuf>,
    /// The variables that say where the user's settings and git are.
    pub(super) env: Vars,
    /// What earlier searches have found in each directory, with the stamp that it had.
    #[serde(skip)]
    listings: Mutex<HashMap<PathBuf, (FileStamp, Listing)>>,
}

/// What a search for nested projects needs of one directory.
#[derive(Clone, Default)]
struct Listing {
    has_settings: bool,
    subdirectories: Vec<PathBuf>,
}

/// A file or directory of settings, which need not exist. No part of its path but the last is a link.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct SettingsPath {
    pub path: PathBuf,
    /// The directory whose setting it is. Without that it means nothing.
    pub owner: PathBuf,
    pub kind: SettingKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum SettingKind {
    GitConfig,
    /// A file that names a git directory.
    GitPointer,
    Other,
}

impl WritablePaths {
    /// The paths of a job in `cwd` which can write to `roots`.
    pub fn new(cwd: &Path, roots: &[PathBuf], project: Option<&Project>, env: &Vars) -> Self {
        let roots: Vec<_> = roots.iter().filter_map(|root| paths::resolve(root)).collect();
        let is_ours =
            |root: &PathBuf| !cwd.starts_with(root) && root.iter().any(|it| it == layout::PROJECT_DIRS);
        let is_generated = |root: &PathBuf| root != cwd && TOOLS_OWN.iter().any(|name| root.ends_with(name));
        let places = roots.iter().filter(|root| !is_ours(root) && !is_generated(root)).cloned().collect();
        let named = project.map_or_else(Vec::new, |project| {
            let top = if cwd.starts_with(&project.data_dir) { top_of(cwd) } else { &project.root };
            named_paths(project.repo.iter().flat_map(|repo| &repo.write), project, top, env)
        });
        let variables = users_settings().map(|(name, ..)| name);
        let variables = variables.chain(["GIT_CONFIG_GLOBAL", "PATH", "USERPROFILE"]);
        let env = variables.filter_map(|name| Some((name, env.get(name)?))).collect();
        Self { cwd: cwd.to_owned(), roots, places, named, env, listings: Mutex::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// Whether the job can write to `directory`, or to anything in it.
    pub(super) fn touches(&self, directory: &Path) -> bool {
        self.roots.iter().any(|root| directory.starts_with(root) || root.starts_with(directory))
    }

    /// Whether the job needs all of the directory `path` for its work.
    pub(super) fn needs_all_of(&self, path: &Path) -> bool {
        self.roots.iter().chain([&self.cwd]).chain(&self.named).any(|it| it.starts_with(path))
    }

    /// The user's own settings, and those of the job's directory and of the directories above it.
    pub(super) fn nearby(&self) -> BTreeSet<SettingsPath> {
        let mut search = SettingsSearch::new(self, LinkPolicy::Follow);
        let global = self.env.get("GIT_CONFIG_GLOBAL").map(PathBuf::from);
        let xdg = paths::path_from(&self.env, "XDG_CONFIG_HOME", "~/.config").join("git/config");
        let top = top_of(&self.cwd);
        for config in global.into_iter().chain([xdg, paths::expand("~/.gitconfig", &self.env)]) {
            search.git_config(&config, top, INCLUDE_DEPTH);
        }
        for (variable, default, names) in users_settings() {
            if let Some(directory) = paths::resolve(&paths::path_from(&self.env, variable, default)) {
                names.split(' ').for_each(|name| search.add(&directory, name.as_ref(), SettingKind::Other));
            }
        }
        for directory in self.cwd.ancestors().filter(|it| it.starts_with(top) || self.contains(it)) {
            search.project(directory);
        }
        search.found
    }

    /// The settings of the repositories and projects further down, and of other places that the job can write to.
    pub(super) fn nested(&self, links: LinkPolicy) -> BTreeSet<SettingsPath> {
        let mut search = SettingsSearch::new(self, links);
        let mut queue: VecDeque<_> = self.places.iter().cloned().collect();
        let mut seen = BTreeSet::new();
        let first_parts = search.names.iter().filter_map(|name| name.iter().next());
        let signs: HashSet<_> = first_parts.chain([".git".as_ref()]).map(OsStr::to_owned).collect();
        while let Some(directory) = queue.pop_front().filter(|_| seen.len() < DIRECTORIES) {
            if !seen.insert(directory.clone()) {
                continue;
            }
            let Listing { has_settings, subdirectories } = self.listing(&directory, &signs);
            queue.extend(subdirectories.into_iter().filter(|path| !is_lanes_jobs(path)));
            if has_settings {
                search.project(&directory);
            }
        }
        search.found
    }

    /// Lists `directory`, unless its stamp shows that it has the same names as the last time. `signs` are the names
    /// that settings start with.
    fn listing(&self, directory: &Path, signs: &HashSet<OsString>) -> Listing {
        let (time, stamp) = (nanoseconds(now()), directory.metadata().ok().map(|it| FileStamp::of(&it)));
        if let Some((_, listing)) = self.listings.lock().get(directory).filter(|(was, _)| Some(*was) == stamp)
        {
            return listing.clone();
        }
        let mut listing = Listing::default();
        for entry in dir_entries(directory) {
            let name = entry.file_name();
            listing.has_settings |= signs.contains(&name);
            let is_skipped =
                name.as_encoded_bytes().starts_with(b".") || TOOLS_OWN.iter().any(|it| name == *it);
            if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.subdirectories.push(entry.path());
            }
        }
        if let Some(stamp) = stamp.filter(|stamp| stamp.is_settled(time)) {
            self.listings.lock().insert(directory.to_owned(), (stamp, listing.clone()));
        }
        listing
    }

    /// Whether `path` is the `.git` of a worktree that Laneway has made for the job. That file is not the user's.
    pub(super) fn is_worktrees_pointer(&self, path: &Path) -> bool {
        self.cwd.iter().any(|part| part == layout::PROJECT_DIRS) && path == top_of(&self.cwd).join(".git")
    }

    /// The file `name` in the git directory of the job's checkout.
    pub(super) fn in_git(&self, name: &str) -> PathBuf {
        top_of(&self.cwd).join(".git").join(name)
    }

    /// The settings of the repositories that the index names, however deep. `git status` runs git in each.
    pub(super) fn of_submodules(&self) -> BTreeSet<SettingsPath> {
        let (mut search, top) = (SettingsSearch::new(self, LinkPolicy::Stop), top_of(&self.cwd));
        let listing = os::run_git(top, &["ls-files", "--stage", "-z"], &self.env).unwrap_or_default();
        for entry in listing.split(|byte| *byte == 0).filter(|it| it.starts_with(b"160000 ")) {
            let name = entry.splitn(2, |byte| *byte == b'\t').last().unwrap_or_default();
            if let Ok(directory) = dunce::canonicalize(top.join(os::files::path_of(name))) {
                search.repository(&directory);
            }
        }
        search.found
    }

    /// What the link `path` in a setting leads to, if the job can write there.
    pub(super) fn link_targets(&self, path: &Path) -> BTreeSet<SettingsPath> {
        let mut search = SettingsSearch::new(self, LinkPolicy::Stop);
        search.add_real(path, SettingKind::Other);
        search.found
    }
}

/// Whether a search goes on to what links and configs name. One that a job has left could name any of the user's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkPolicy {
    Follow,
    Stop,
}

struct SettingsSearch<'a> {
    writable: &'a WritablePaths,
    links: LinkPolicy,
    /// The settings that a project can have.
    names: Vec<PathBuf>,
    missing: MissingPaths,
    found: BTreeSet<SettingsPath>,
}

impl<'a> SettingsSearch<'a> {
    fn new(writable: &'a WritablePaths, links: LinkPolicy) -> Self {
        // A `.env` is the project's own file first.
        let names = drivers::trust::all_settings().filter(|name| *name != ".env");
        let names = names.map(PathBuf::from).chain(IN_PROJECT.map(PathBuf::from)).collect();
        Self { writable, links, names, missing: MissingPaths::default(), found: BTreeSet::new() }
    }

    fn project(&mut self, directory: &Path) {
        self.repository(directory);
        let is_home = || paths::real_user_home(&self.writable.env).is_some_and(|home| home == directory);
        // There these names are the user's own settings, among which agents keep their state.
        if self.writable.contains(directory) && !is_home() {
            self.names.clone().iter().for_each(|name| self.add(directory, name, SettingKind::Other));
        }
    }

    fn repository(&mut self, top: &Path) {
        let git = top.join(".git");
        if git.is_dir() && !git.is_symlink() {
            return self.git_directory(&git, top);
        }
        if git.symlink_metadata().is_err() {
            return;
        }
        self.insert(SettingsPath { path: git.clone(), owner: top.to_owned(), kind: SettingKind::GitPointer });
        let pointer = read_text(&git);
        let named = pointer.strip_prefix("gitdir: ").map_or(git, |path| top.join(path.trim_end()));
        if let Some(git) = dunce::canonicalize(named).ok().filter(|_| self.links == LinkPolicy::Follow) {
            // A linked worktree has the hooks and the config of its repository.
            let common = dunce::canonicalize(git.join(read_text(&git.join("commondir")).trim_end()));
            self.git_directory(&common.unwrap_or(git), top);
        }
    }

    fn git_directory(&mut self, git: &Path, top: &Path) {
        self.add(git, "hooks".as_ref(), SettingKind::Other);
        self.add(git, "commondir".as_ref(), SettingKind::GitPointer);
        for name in ["config", "config.worktree"] {
            self.add(git, name.as_ref(), SettingKind::GitConfig);
            self.named_by_config(&git.join(name), top, INCLUDE_DEPTH);
        }
        if !self.writable.contains(git) {
            return;
        }
        for worktree in directories_in(&git.join("worktrees")) {
            self.add(&worktree, "commondir".as_ref(), SettingKind::GitPointer);
            self.add(&worktree, "config.worktree".as_ref(), SettingKind::GitConfig);
        }
        // A submodule's name may have slashes in it.
        let mut modules = directories_in(&git.join("modules"));
        while let Some(module) = modules.pop() {
            if module.join("HEAD").exists() {
                self.git_directory(&module, top);
            } else {
                modules.extend(directories_in(&module));
            }
        }
    }

    fn git_config(&mut self, file: &Path, top: &Path, depth: usize) {
        self.add_path(file, SettingKind::GitConfig);
        self.named_by_config(file, top, depth);
    }

    fn named_by_config(&mut self, file: &Path, top: &Path, depth: usize) {
        if self.links == LinkPolicy::Stop || depth == 0 {
            return;
        }
        let (config, env) = (read_text(file), &self.writable.env);
        for directory in git_config::hook_directories(&config).map(|it| top.join(paths::expand(it, env))) {
            HOOKS.split(' ').for_each(|name| self.add_path(&directory.join(name), SettingKind::Other));
        }
        for name in git_config::includes(&config) {
            self.git_config(&file.with_file_name("").join(paths::expand(name, env)), top, depth - 1);
        }
    }

    /// Adds a path that a config names. Any part of it that the job can write may come to be a link.
    fn add_path(&mut self, path: &Path, kind: SettingKind) {
        let path = paths::resolve_dot_dots(path);
        let owner = self.writable.roots.iter().find(|root| path.starts_with(root) && path != **root);
        match owner.and_then(|owner| Some((owner, path.strip_prefix(owner).ok()?))) {
            Some((owner, name)) => self.add(owner, name, kind),
            None => self.add_real(&path, kind),
        }
    }

    /// Adds the setting `name` of the real directory `owner`, or else the link on the way to it.
    fn add(&mut self, owner: &Path, name: &Path, kind: SettingKind) {
        let (path, owner) = (owner.join(name), owner.to_owned());
        let is_absent = self.missing.lacks(&owner, &path);
        match if is_absent { None } else { first_link(&owner, &path) } {
            None => self.insert(SettingsPath { path, owner, kind }),
            Some(link) => {
                self.insert(SettingsPath { path: link, owner, kind: SettingKind::Other });
                if self.links == LinkPolicy::Follow {
                    self.add_real(&path, kind);
                }
            }
        }
    }

    fn add_real(&mut self, path: &Path, kind: SettingKind) {
        if let Some(path) = paths::resolve(path).filter(|real| !self.writable.cwd.starts_with(real)) {
            self.insert(SettingsPath { owner: path.with_file_name(""), path, kind });
        }
    }

    fn insert(&mut self, setting: SettingsPath) {
        let SettingsPath { path, owner, .. } = &setting;
        // Permission to write to a whole project, or to its `.git`, is not meant for these.
        let is_named = |named: &PathBuf| {
            named.starts_with(path) || (path.starts_with(named) && !owner.starts_with(named))
        };
        if self.writable.contains(path) && !self.writable.named.iter().any(is_named) {
            self.found.insert(setting);
        }
    }
}

/// Each variable that moves a directory of the user's settings, where that is otherwise, and the names in it.
fn users_settings() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let rows = USER_SETTINGS.iter().filter_map(|row| row.split_once(": "));
    rows.filter_map(|(place, names)| place.split_once(' ').map(|(name, default)| (name, default, names)))
}

pub(crate) fn is_in_git_directory(path: &Path) -> bool {
    path.iter().any(|part| part == ".git")
}

/// The first link on the way from `owner` to `path`, which may be `path` itself.
pub(super) fn first_link(owner: &Path, path: &Path) -> Option<PathBuf> {
    path.ancestors().take_while(|it| *it != owner).filter(|it| it.is_symlink()).last().map(Path::to_owned)
}

fn directories_in(directory: &Path) -> Vec<PathBuf> {
    let is_plain = |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_dir());
    if is_plain(directory) { entries(directory).filter(|it| is_plain(it)).collect() } else { Vec::new() }
}

/// Whether `directory` holds the packets and artifacts of a lane's jobs, which are no projects.
fn is_lanes_jobs(directory: &Path) -> bool {
    directory.ends_with(layout::JOBS)
        && entries(directory).next().is_some_and(|job| layout::out(&job).is_dir())
}
