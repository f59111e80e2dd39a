//! Finds the git checkout that a directory is in, and takes a snapshot of it.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use laneway_core::{
    Result,
    base::{id::fingerprint, text::head},
    model::{Config, Project, Snapshot, Vars},
};

use super::{git::Git, worktree::WorktreeRef};
use crate::{guards::known_paths, home::Home, now, paths};

/// A checkout, and where its repository is.
#[derive(Debug, Clone)]
pub(super) struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Checkout {
    /// The checkout whose top is `root`. Git refuses one that belongs to another user.
    pub async fn at(root: &Path, env: &Vars) -> Result<Self> {
        let git = Git::for_queries(root, env)?;
        let places =
            git.line(&["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]).await?;
        let [git_dir, common_dir] = places.lines().collect::<Vec<_>>()[..] else {
            return Err(git.failed("the path of its repository has a line break in it"));
        };
        Ok(Self { root: root.into(), git_dir: git_dir.into(), common_dir: common_dir.into() })
    }

    pub fn of(Snapshot { root, git_dir, common_dir, .. }: &Snapshot) -> Self {
        Self { root: root.clone(), git_dir: git_dir.clone(), common_dir: common_dir.clone() }
    }

    /// The directory `subdir` of the checkout as of `commit`, with no word on when that was.
    pub fn into_snapshot(self, commit: String, subdir: &Path) -> Snapshot {
        let Self { root, git_dir, common_dir } = self;
        Snapshot {
            root,
            subdir: subdir.into(),
            git_dir,
            common_dir,
            commit,
            taken_at: Default::default(),
            branch: None,
        }
    }

    /// The user's own index, which is only ever read.
    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Whether there is only a repository, as on a machine that another one's checkout was sent to.
    pub fn is_bare(&self) -> bool {
        self.root == self.git_dir
    }
}

/// The project of `directory`. It is asked for each job, so it starts no git.
pub(super) fn project(directory: &Path, projects_dir: &Path, config: &Config, env: &Vars) -> Project {
    // A lane's own directory is no part of a checkout that happens to lie around it, such as a home under git.
    let lanes = projects_dir.parent().filter(|lanes| directory.starts_with(lanes));
    let checkout = paths::checkout_root(directory)
        .filter(|root| lanes.is_none_or(|lanes| root.starts_with(lanes)) && !is_ignored(directory, root));
    let root = checkout.unwrap_or(directory);
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    // Tools put this path in scripts and in lists of paths, so it holds nothing that would need quoting.
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let id = fingerprint([root.as_os_str().as_encoded_bytes()]);
    let data_dir = projects_dir.join(format!("{}-{}", head(&name, 24), head(&id, 10)));
    let extra_hidden = known_paths::credentials_not_in_env(config, env);
    Project { root: root.into(), is_checkout: checkout.is_some(), data_dir, repo: None, extra_hidden }
}

fn is_ignored(directory: &Path, root: &Path) -> bool {
    let holders = directory.ancestors().skip(1).take_while(|holder| holder.starts_with(root));
    let mut rules = holders.map(|holder| holder.join(".gitignore")).filter(|file| file.is_file());
    let verdict = |file: PathBuf| {
        let found = Gitignore::new(file).0.matched_path_or_any_parents(directory, true).map(drop);
        (!found.is_none()).then(|| found.is_ignore())
    };
    rules.find_map(verdict).unwrap_or(false)
}

/// The checkout of `directory` as it is now, which git keeps for the worktrees with these `names`.
pub(super) async fn snapshot(
    home: &Home,
    directory: &Path,
    names: &[&str],
    env: &Vars,
) -> Result<Option<Snapshot>> {
    let Some(root) = paths::checkout_root(directory) else { return Ok(None) };
    let (inner, taken_at) = (directory.strip_prefix(root).unwrap_or(directory), now());
    let checkout = Checkout::at(root, env).await?;
    let git = Git::on(root, &checkout, home, env)?;
    git.load_index(&checkout.index())?;
    // Work in an ignored directory would show in no diff.
    let name = Path::new(".").join(inner);
    if directory != root && git.ask([Path::new("check-ignore"), Path::new("--quiet"), &name]).await?.succeeded
    {
        return Ok(None);
    }
    let stage = async {
        let mut listing = git.diff_index(&[]).await?;
        listing.leave_out_large(root);
        git.stage(listing.changed()).await
    };
    let (tree, heads) =
        tokio::try_join!(stage, git.line(&["rev-parse", "--revs-only", "HEAD", "HEAD^{tree}"]))?;
    let commit = match heads.split_once('\n') {
        Some((head, head_tree)) if head_tree == tree => head.to_owned(),
        head => git.commit(&tree, head.map(|(head, _)| head), "Uncommitted changes").await?,
    };
    for name in names {
        WorktreeRef::Base.set(&git, name, &commit).await?;
    }
    Ok(Some(Snapshot { taken_at, ..checkout.into_snapshot(commit, inner) }))
}
