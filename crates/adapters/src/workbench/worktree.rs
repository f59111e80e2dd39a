//! Makes and removes a job's worktree.

use std::{
    io,
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use laneway_core::{
    Error,
    environment::Vars,
    worktree::{Snapshot, Worktree},
};

use super::{blocking, git::Git, record::Survey};
use crate::home::Home;

/// Where a worktree is filled before it gets its name, so that one which has its name is whole.
const DRAFTS: &str = ".new";

/// The refs of a worktree. They keep git from collecting its commits.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// Its last result, on whichever machine.
    Latest,
    /// What this machine's copy was last known to hold.
    Here,
    /// What the machine with the checkout last said that it holds.
    Sent,
}

impl Mark {
    pub fn of(self, worktree: &Worktree) -> String {
        format!("refs/laneway/{}/{}", worktree.name, ["latest", "here", "sent"][self as usize])
    }

    /// The commit that it stands for, which is the base until it is set.
    pub async fn read(self, git: &Git, worktree: &Worktree) -> Result<String, Error> {
        Ok(git.resolve(&self.of(worktree)).await?.unwrap_or_else(|| worktree.base.commit.clone()))
    }

    pub async fn set(self, git: &Git, worktree: &Worktree, commit: &str) -> Result<(), Error> {
        git.line(&["update-ref", &self.of(worktree), commit]).await.map(drop)
    }
}

/// The top of the checkout that `directory` is in. Git's own answer can be set in the repository's config, and
/// would move the fence.
pub(super) fn root_of(directory: &Path) -> Option<&Path> {
    // Sandboxes leave an empty `.git` wherever they keep a worker from making one.
    directory.ancestors().find(|root| {
        root.join(".git/HEAD").exists()
            || root.join(".git").metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
    })
}

pub(super) async fn snapshot(home: &Home, directory: &Path, env: &Vars) -> Result<Option<Snapshot>, Error> {
    let Some(root) = root_of(directory) else { return Ok(None) };
    let inner = directory.strip_prefix(root).unwrap_or(directory);
    let git = Git::asking(root, env)?;
    let place =
        async |option| git.line(&["rev-parse", "--path-format=absolute", option]).await.map(PathBuf::from);
    let (git_dir, common_dir) = tokio::try_join!(place("--git-dir"), place("--git-common-dir"))?;
    let mut base =
        Snapshot { root: root.into(), inner: inner.into(), git_dir, common_dir, commit: String::new() };

    let git = Git::on(root, root, &base, home, env)?;
    git.copy_index(&base.git_dir).await?;
    // Work in an ignored directory would show in no diff.
    let is_ignored =
        git.command(["check-ignore".as_ref(), "--quiet".as_ref(), Path::new(".").join(inner).as_os_str()]);
    if directory != root && git.run(is_ignored, &[], usize::MAX).await?.is_yes {
        return Ok(None);
    }
    let (tree, head, head_tree) =
        tokio::try_join!(git.stage(), git.resolve("HEAD"), git.resolve("HEAD^{tree}"))?;
    base.commit = match head {
        Some(head) if head_tree.as_ref() == Some(&tree) => head,
        head => git.commit(&tree, head.as_deref(), "Uncommitted changes").await?,
    };
    Ok(Some(base))
}

/// Makes a worktree or, if its job has worked on another machine since, brings it up to date.
pub(super) async fn create(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
    let place = Place::of(worktree)?;
    let git = place.git(home, worktree, env)?;
    let (latest, here) =
        tokio::try_join!(Mark::Latest.read(&git, worktree), Mark::Here.read(&git, worktree))?;
    if !worktree.path.exists() {
        let draft = Path::new(DRAFTS).join(&place.name);
        place.clear(draft.clone()).await?;
        let draft = place.shelf_path.join(draft);
        let mut add = git.plain(["worktree", "add", "--force", "--force", "--detach"]);
        add.arg(&draft).arg(&latest);
        git.bytes(add, &[]).await?;
        let mut rename = git.plain(["worktree", "move", "--force"]);
        rename.arg(draft).arg(&worktree.path);
        git.bytes(rename, &[]).await?;
    } else if latest != here {
        Survey::take(home, worktree, env).await?.switch(&here, &latest).await?;
    }
    if latest != here {
        Mark::Here.set(&git, worktree, &latest).await?;
    }
    let cwd = place.name.join(&worktree.base.inner);
    place.shelf.create_dir_all(&cwd).map_err(Error::io("make", &place.shelf_path.join(&cwd)))
}

pub(super) async fn remove(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
    let place = Place::of(worktree)?;
    place.clear(place.name.clone()).await?;
    if worktree.base.common_dir.exists() {
        let git = place.git(home, worktree, env)?;
        let mut forget = git.plain(["worktree", "remove", "--force"]);
        forget.arg(&worktree.path);
        // This fails for one that git has forgotten already, or never knew.
        let _ = git.bytes(forget, &[]).await;
        let marks =
            [Mark::Latest, Mark::Here, Mark::Sent].map(|mark| format!("delete {}\n", mark.of(worktree)));
        git.bytes(git.plain(["update-ref", "--stdin"]), marks.concat().as_bytes()).await?;
    }
    Ok(())
}

/// A worktree's name in its lane's `worktrees/`. Workers can write to the lane's directory, so no link is trusted.
struct Place {
    shelf: Dir,
    shelf_path: PathBuf,
    name: PathBuf,
}

impl Place {
    fn of(worktree: &Worktree) -> Result<Self, Error> {
        let open = || {
            let split =
                |path: &Path| path.parent().zip(path.file_name()).map(|(a, b)| (a.to_owned(), b.into()));
            let (shelf_path, name) = split(&worktree.path).ok_or(io::ErrorKind::InvalidInput)?;
            let (lane, shelf): (_, PathBuf) = split(&shelf_path).ok_or(io::ErrorKind::InvalidInput)?;
            std::fs::create_dir_all(&lane)?;
            let lane = Dir::open_ambient_dir(lane, ambient_authority())?;
            lane.create_dir_all(shelf.join(DRAFTS))?;
            Ok::<_, io::Error>(Self { shelf: lane.open_dir(shelf)?, shelf_path, name })
        };
        open().map_err(Error::io("make a place for", &worktree.path))
    }

    fn git(&self, home: &Home, worktree: &Worktree, env: &Vars) -> Result<Git, Error> {
        Git::on(&self.shelf_path, &self.shelf_path, &worktree.base, home, env)
    }

    async fn clear(&self, name: PathBuf) -> Result<(), Error> {
        let (shelf, path) = (self.shelf.try_clone(), self.shelf_path.join(&name));
        blocking(move || match shelf.and_then(|shelf| shelf.remove_dir_all(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io("delete", &path)(error)),
            _ => Ok(()),
        })
        .await
    }
}
