//! Writes a worktree's changes to its checkout: all of them or none, and never to the user's index.
//!
//! It is a three-way merge with the checkout as it is now. So changes that are there already merge cleanly,
//! and an apply that was cut short is finished by doing it again.

use std::{collections::HashSet, fs::File, path::Path};

use laneway_core::{Error, environment::Vars, id::fingerprint, limits, worktree::Worktree};

use super::{
    blocking,
    git::{Git, fields, lossy},
};
use crate::home::Home;

pub(super) async fn apply(home: &Home, worktree: &Worktree, env: &Vars) -> Result<(), Error> {
    let (base, Some(capture)) = (&worktree.base, &worktree.capture) else { return Ok(()) };
    let lock = lock(home, &base.root).await?;
    let git = Git::on(&base.root, &base.root, base, home, env)?;
    git.copy_index(&base.git_dir).await?;
    let before = git.stage().await?;
    let ours = git.commit(&before, Some(&base.commit), "The checkout").await?;

    let merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", &ours, &capture.commit];
    let merged = git.run(git.command(merge), &[], usize::MAX).await?;
    let mut printed = fields(&merged.bytes).map(lossy);
    let after =
        printed.next().ok_or_else(|| git.failed("it could not merge; the worktree's commits may be gone"))?;
    let changes = changes(&git, &before, &after).await?;
    let mut conflicts: Vec<_> = printed.collect();
    if merged.is_yes {
        conflicts.extend(obstacles(&git, &base.root, &changes).await?);
    }
    if !merged.is_yes || !conflicts.is_empty() {
        conflicts.truncate(limits::ARTIFACTS);
        return Err(Error::Conflict { files: conflicts });
    }

    let Err(error) = switch(&git, &lock, &before, &after).await else { return Ok(()) };
    undo(&git, &lock, &changes, &after).await?;
    Err(error)
}

/// One path that differs between two trees.
struct Change {
    /// What the first tree has there, as `update-index --index-info` takes it.
    was: String,
    status: char,
    path: Vec<u8>,
}

async fn changes(git: &Git, from: &str, to: &str) -> Result<Vec<Change>, Error> {
    let raw = git.bytes(git.command(["diff-tree", "-r", "-z", "--no-renames", from, to]), &[]).await?;
    let mut fields = fields(&raw);
    let change = || {
        let (header, path) = (lossy(fields.next()?), fields.next()?.to_vec());
        let [mode, _, object, _, status] = header.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Change { was: format!("{mode} {object}"), status: status.chars().next()?, path })
    };
    Ok(std::iter::from_fn(change).collect())
}

/// The ignored files that stand where the changes need room. Git would overwrite them without a word.
async fn obstacles(git: &Git, root: &Path, changes: &[Change]) -> Result<Vec<String>, Error> {
    let with = |status| {
        changes.iter().filter(move |change| change.status == status).map(|change| lossy(&change.path))
    };
    let deleted: HashSet<_> = with('D').collect();
    let mut obstacles = Vec::new();
    for added in with('A') {
        let is_file = |path: &&Path| root.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
        let file =
            Path::new(&added).ancestors().find(is_file).map(|path| path.to_string_lossy().into_owned());
        obstacles.extend(file.filter(|file| !deleted.contains(file)));
        if root.join(&added).is_dir() {
            let inside = git.command(["--literal-pathspecs", "ls-files", "-z", "--others", "--", &added]);
            obstacles.extend(fields(&git.bytes(inside, &[]).await?).map(lossy));
        }
    }
    obstacles.dedup();
    Ok(obstacles)
}

/// Has git change the files from one tree to another. It holds the lock until it is done, even if we die.
async fn switch(git: &Git, lock: &File, from: &str, to: &str) -> Result<(), Error> {
    git.refresh().await?;
    let mut switch = git.command(["read-tree", "-m", "-u", from, to]);
    switch.stdin(lock.try_clone().map_err(|error| git.failed(error))?);
    git.bytes(switch, &[]).await.map(drop)
}

/// Takes back the `made` changes that a failed switch got to. A file that someone has edited since stays.
async fn undo(git: &Git, lock: &File, made: &[Change], after: &str) -> Result<(), Error> {
    let now = git.stage().await?;
    let unlike = changes(git, &now, after).await?;
    let others: HashSet<_> =
        unlike.iter().filter(|change| change.status != 'A').map(|change| &change.path).collect();
    let ours = made.iter().filter(|change| !others.contains(&change.path));
    let entries: Vec<_> =
        ours.flat_map(|Change { was, path, .. }| [was.as_bytes(), b"\t", path, b"\0"].concat()).collect();
    git.bytes(git.command(["update-index", "-z", "--index-info"]), &entries).await?;
    let target = git.line(&["write-tree"]).await?;
    git.line(&["read-tree", &now]).await?;
    switch(git, lock, &now, &target).await
}

async fn lock(home: &Home, checkout: &Path) -> Result<File, Error> {
    let path = home.run().join(format!("{}.apply", fingerprint([checkout.as_os_str().as_encoded_bytes()])));
    blocking(move || {
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.and_then(|file| file.lock().map(|()| file)).map_err(Error::io("lock", &path))
    })
    .await
}
