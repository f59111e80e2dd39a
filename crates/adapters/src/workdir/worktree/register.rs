//! Makes git work in a slot: it is listed as a worktree of the repository, and its submodules are repositories.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result, model::Worktree};

use super::{Slot, mirror::FillKind};
use crate::{
    disk::{delete, lock},
    os,
    paths::{dir_entries, entries},
    toolchains::{TableSection, section},
    workdir::{JobWorkdir, checkout::Checkout, git::Git},
};

static GITS_OWN: TableSection = TableSection::new(|| section(include_str!("git_files.txt"), "own"));

/// Has the repository list `slot`, with `worktree`'s base as its head. Gives its git directory.
pub(super) async fn register(
    job: &JobWorkdir<'_>,
    worktree: &Worktree,
    slot: &Slot,
    pass: FillKind,
) -> Result<PathBuf> {
    let (checkout, pointer) = (Checkout::of(&worktree.base), slot.files.join(".git"));
    // Git fails if it lists the worktrees while another is half made.
    let _lock = lock(slot.directory.with_file_name("registration.lock")).await?;
    unregister(&checkout, slot)?;
    // Git has accepted a slot that was filled before, and adding it again takes only a few small files.
    let known = if pass == FillKind::First { None } else { make_git_dir(&checkout, worktree) };
    let git_dir = match known {
        Some(git_dir) => git_dir,
        None => add_with_git(job, worktree, slot).await?,
    };
    let point = || {
        // If a power cut left this empty in a listed worktree, the user's git would fail in the whole repository.
        fs::File::options().write(true).open(git_dir.join("commondir"))?.sync_data()?;
        write_path(&git_dir.join("gitdir"), &pointer)?;
        delete(&pointer)?;
        fs::write(&pointer, [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        link_filter_files(&checkout.git_dir, &git_dir)
    };
    point().map_err(Error::io("write", &pointer))?;
    Ok(git_dir)
}

/// Makes the git directory of `worktree` as git would, unless the repository needs more in it than a head.
fn make_git_dir(checkout: &Checkout, worktree: &Worktree) -> Option<PathBuf> {
    let Checkout { git_dir: own, common_dir, .. } = checkout;
    let list = common_dir.join("worktrees");
    let special =
        [common_dir.join("reftable"), own.join("config.worktree"), own.join("info/sparse-checkout")];
    // This process is not confined, so it follows no link that a worker may have made.
    if special.iter().any(|path| path.exists()) || !list.symlink_metadata().ok()?.is_dir() {
        return None;
    }
    let git_dir = list.join(worktree.opener.to_string());
    fs::create_dir(&git_dir).ok()?;
    let files = [("HEAD", format!("{}\n", worktree.base.commit)), ("commondir", "../..\n".into())];
    files.iter().try_for_each(|(name, text)| fs::write(git_dir.join(name), text)).ok()?;
    Some(git_dir)
}

/// Has git make the git directory of `worktree`. It adds a worktree only in an empty directory, so this one is added
/// beside the slot's files.
async fn add_with_git(job: &JobWorkdir<'_>, worktree: &Worktree, slot: &Slot) -> Result<PathBuf> {
    let drafts = slot.meta_path("draft");
    let draft = drafts.join(worktree.opener.to_string());
    delete(&drafts).and_then(|()| fs::create_dir(&drafts)).map_err(Error::io("make", &drafts))?;
    let git = Git::on(&drafts, &Checkout::of(&worktree.base), job.home, &job.spec.env.vars)?;
    let mut add = git.without_index(["worktree", "add", "--force", "--no-checkout", "--detach"]);
    add.arg(&draft).arg(&worktree.base.commit);
    git.bytes(add, &[]).await?;
    git_dir_of(&draft).map_err(Error::io("read", &draft))
}

/// Has the repository forget `slot`, however far it had got with it.
pub(super) fn unregister(checkout: &Checkout, slot: &Slot) -> Result<()> {
    let list = checkout.common_dir.join("worktrees");
    for git_dir in entries(&list) {
        let is_slots = |path: PathBuf| path.starts_with(&slot.directory) || path.starts_with(&slot.files);
        if read_path(&git_dir.join("gitdir")).is_ok_and(is_slots) {
            delete(&git_dir).map_err(Error::io("delete", &git_dir))?;
        }
    }
    Ok(())
}

/// Makes `copy` a repository that shares the objects and refs of the one in the directory `original`, with a head
/// and an index of its own. Gives the directory that it shares.
pub(super) fn share_repository(original: &Path, copy: &Path) -> io::Result<PathBuf> {
    let (theirs, ours) = (git_dir_of(original)?, copy.join(".git"));
    let shared = dunce::canonicalize(theirs.join(read_path(&theirs.join("commondir")).unwrap_or_default()))?;
    let head = fs::read(theirs.join("HEAD"))?;
    fs::create_dir(&ours)?;
    fs::write(ours.join("HEAD"), head)?;
    write_path(&ours.join("commondir"), &shared)?;
    if theirs.join("index").exists() {
        fs::copy(theirs.join("index"), ours.join("index"))?;
    }
    link_filter_files(&theirs, &ours).map(|()| shared)
}

/// Links what other programs keep in the git directory `from` into `to`. A filter such as git-crypt has its key there.
fn link_filter_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in dir_entries(from) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_gits = GITS_OWN.contains(&name.as_str())
            || !name.starts_with(char::is_lowercase)
            || ["config.", "gc.", "sharedindex.", "fsmonitor"].iter().any(|start| name.starts_with(start))
            || name.ends_with(".lock");
        if !is_gits {
            os::files::symlink(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}

/// The git directory of the checkout whose top is `top`.
fn git_dir_of(top: &Path) -> io::Result<PathBuf> {
    let git = top.join(".git");
    if git.is_dir() {
        return Ok(git);
    }
    let line = fs::read(git)?;
    let path = line.strip_prefix(b"gitdir:").ok_or(io::ErrorKind::InvalidData)?;
    Ok(top.join(os::files::path_of(path.trim_ascii())))
}

fn read_path(file: &Path) -> io::Result<PathBuf> {
    Ok(os::files::path_of(fs::read(file)?.trim_ascii_end()))
}

fn write_path(file: &Path, path: &Path) -> io::Result<()> {
    fs::write(file, [path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}
