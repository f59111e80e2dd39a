//! Carries a worktree's files to another machine and back, as packs of git's objects.
//!
//! Only trees travel, and no history. The other machine keeps a bare repository for each checkout, so that a
//! later job sends only what has changed.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
};

use laneway_core::{
    Error, Result,
    base::{id::fingerprint, layout},
    model::{Project, RebasedWork, RecordedDiff, Snapshot, Vars, Worktree},
};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::{
    checkout::Checkout,
    git::{Git, is_object},
    worktree::{self, WorktreeRef},
};
use crate::{home::Home, paths::dir_entries};

/// The file in a bare repository that names the last tree that it was sent.
const LAST_TREE: &str = "last-tree";
/// The message of the commit that stands for a worktree's base. The same tree must always make the same commit.
const BASE_MESSAGE: &str = "The checkout";

/// A worktree's trees, whose ids hold on both machines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct WorktreeTrees {
    /// Stands for the worktree's checkout.
    #[serde(rename = "checkout")]
    checkout_id: String,
    base: String,
    /// What the worktree holds by now, which is not the base if it was begun elsewhere.
    latest: String,
}

/// The repository on the machine that has the checkout.
pub(crate) struct LocalRepository<'a> {
    git: Git,
    worktree: &'a Worktree,
}

impl<'a> LocalRepository<'a> {
    pub fn open(home: &Home, worktree: &'a Worktree, env: &Vars) -> Result<Self> {
        Ok(Self { git: Git::in_repository(&Checkout::of(&worktree.base), home, env)?, worktree })
    }

    pub async fn trees(&self) -> Result<WorktreeTrees> {
        let Snapshot { commit, common_dir, .. } = &self.worktree.base;
        let base = self.git.tree_of(commit).await?;
        let latest = self.git.tree_of(&worktree::latest(&self.git, self.worktree).await?).await?;
        let checkout_id = fingerprint([common_dir.as_os_str().as_encoded_bytes()]);
        Ok(WorktreeTrees { checkout_id, base, latest })
    }

    /// The worktree's trees and what a machine lacks of them, given the last tree that it has of each checkout.
    pub async fn pack(&self, known: &BTreeMap<String, String>) -> Result<(WorktreeTrees, File)> {
        let trees = self.trees().await?;
        let known = match known.get(&trees.checkout_id).filter(|tree| is_object(tree)) {
            Some(tree) => self.git.resolve(&format!("{tree}^{{tree}}")).await?,
            None => None,
        };
        pack(&self.git, &[&trees.base, &trees.latest], known.as_deref()).await.map(|pack| (trees, pack))
    }

    /// Takes in the `tree` that the worker left. The diff is made here, so it is what `apply` will do.
    pub async fn receive(&self, pack: File, tree: &str) -> Result<RecordedDiff> {
        run_with_pack(&self.git, self.git.command(["index-pack", "--stdin", "--strict"]), pack).await?;
        if !is_object(tree) {
            return Err(self.git.failed("the other machine named no tree"));
        }
        let Self { git, worktree } = self;
        let recording = git.record(&worktree.base.commit, tree, worktree::conflicts(worktree)).await?;
        WorktreeRef::Latest.set(git, &worktree.name, &recording.capture.commit).await?;
        Ok(recording)
    }
}

/// The bare repository on the machine that has the worker.
pub(crate) struct RemoteRepository {
    git: Git,
    /// The base of a worktree here, whose `root` is the directory of the repository.
    pub base: Snapshot,
    trees: WorktreeTrees,
}

impl RemoteRepository {
    /// The last tree that each repository in `directory` was sent.
    pub fn last_trees(directory: &Path) -> BTreeMap<String, String> {
        let tree = |entry: &fs::DirEntry| fs::read_to_string(entry.path().join(LAST_TREE)).ok();
        let named = |entry: fs::DirEntry| entry.file_name().into_string().ok().zip(tree(&entry));
        dir_entries(directory).filter_map(named).collect()
    }

    /// The repository in `directory` for `trees`, which is made if need be.
    pub async fn open(home: &Home, directory: &Path, trees: WorktreeTrees, env: &Vars) -> Result<Self> {
        let root = directory.join(&trees.checkout_id);
        fs::create_dir_all(&root).map_err(Error::io("make", &root))?;
        let checkout = Checkout { git_dir: root.clone(), common_dir: root.clone(), root };
        let git = Git::in_repository(&checkout, home, env)?;
        let base = checkout.into_snapshot(trees.base.clone(), Path::new(""));
        if !base.root.join(LAST_TREE).exists() {
            let hash = if trees.base.len() == 64 { "sha256" } else { "sha1" };
            let init = git.without_index(["init", "--quiet", "--bare", &format!("--object-format={hash}")]);
            git.bytes(init, &[]).await?;
        }
        Ok(Self { git, base, trees })
    }

    /// `worktree` as it is known here, at `path` and in the pool of `project`.
    pub async fn localize(&self, worktree: &Worktree, path: PathBuf, project: &Project) -> Result<Worktree> {
        // Until its files have been received, there is nothing to make a commit of.
        let commit = match self.git.resolve(&format!("{}^{{tree}}", self.trees.base)).await? {
            Some(tree) => self.git.commit(&tree, None, BASE_MESSAGE).await?,
            None => self.trees.base.clone(),
        };
        let latest = &self.trees.latest;
        Ok(Worktree {
            path,
            pool: worktree.pool.is_some().then(|| project.data_dir.join(layout::SLOTS)),
            base: Snapshot { subdir: worktree.base.subdir.clone(), commit, ..self.base.clone() },
            // The commit of a rebase is known there only, and its files come as the latest work.
            rebased: worktree.rebased.clone().map(|it| RebasedWork { commit: latest.clone(), ..it }),
            capture: None,
            ..worktree.clone()
        })
    }

    /// Takes in the files of a localized `worktree`, so that a keeper can make it.
    pub async fn receive(&self, pack: File, worktree: &mut Worktree) -> Result<()> {
        let (git, WorktreeTrees { base, latest, .. }) = (&self.git, &self.trees);
        run_with_pack(git, git.command(["index-pack", "--stdin"]), pack).await?;
        let note = self.base.root.join(LAST_TREE);
        fs::write(&note, base).map_err(Error::io("write", &note))?;
        worktree.base.commit = git.commit(base, None, BASE_MESSAGE).await?;
        // The same trees again must not undo work that is here and has not got back yet.
        let sent = WorktreeRef::Sent.read(git, worktree).await?;
        let is_rebased_since =
            worktree.rebased.is_some() && !worktree::is_on_base(git, &sent, worktree).await?;
        if is_rebased_since || git.tree_of(&sent).await? != *latest {
            let commit = git.commit(latest, Some(&worktree.base.commit), "The work so far").await?;
            WorktreeRef::Latest.set(git, &worktree.name, &commit).await?;
            WorktreeRef::Sent.set(git, &worktree.name, &commit).await?;
        }
        Ok(())
    }

    /// The tree of `commit`, and what the other side lacks of it.
    pub async fn pack(&self, commit: &str) -> Result<(String, File)> {
        let tree = self.git.tree_of(commit).await?;
        let pack = pack(&self.git, &[&tree], Some(&self.trees.base)).await?;
        Ok((tree, pack))
    }
}

/// Runs `command` with `pack` as its input.
pub(super) async fn run_with_pack(git: &Git, mut command: Command, mut pack: File) -> Result<()> {
    std::io::Seek::rewind(&mut pack).map_err(|error| git.failed(error))?;
    command.stdin(pack);
    git.bytes(command, &[]).await.map(drop)
}

pub(super) async fn pack(git: &Git, trees: &[&String], known: Option<&str>) -> Result<File> {
    let lines = trees.iter().map(|tree| format!("{tree}\n")).chain(known.map(|tree| format!("^{tree}\n")));
    let file = tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
    let (output, pack) = file.map_err(|error| git.failed(error))?;
    let mut command = git.command(["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"]);
    command.stdout(output);
    git.bytes(command, lines.collect::<String>().as_bytes()).await.map(|_| pack)
}
