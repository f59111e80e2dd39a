//! A job's worktree: a copy of its checkout, in a slot that is used again and again.

mod cargo;
mod changes;
mod fill;
mod ignored_files;
mod manifest;
mod mirror;
mod outside_diff;
mod packages;
mod pool;
mod rebase;
mod register;
mod relocate;
mod scan;
mod tip;
mod wanted;

use std::{fs, io, path::Path};

use laneway_core::{
    Error, Result,
    base::paths::join_inner,
    model::{Vars, Worktree},
};
use strum::IntoEnumIterator;

pub(super) use self::{
    pool::{Slot, TRIAL, trim},
    rebase::rebase,
    relocate::Relocation,
    scan::{WorktreeScan, accept_changes_of},
};
use super::{JobWorkdir, checkout::Checkout, git::Git};
use crate::{
    disk::{blocking, delete},
    home::Home,
    os,
    paths::has_real_parent,
};

/// The refs of a worktree. They keep git from collecting its commits.
#[derive(Clone, Copy, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub(super) enum WorktreeRef {
    /// What the worktree starts from.
    Base,
    /// The worktree's work as a rebase left it.
    Rebased,
    /// The worktree's last result, on whichever machine.
    Latest,
    /// What this machine's copy was last known to hold.
    Here,
    /// What the machine with the checkout last said that it holds.
    Sent,
}

impl WorktreeRef {
    /// The commit that the ref stands for, which is the base until it is set.
    pub async fn read(self, git: &Git, worktree: &Worktree) -> Result<String> {
        Ok(git.resolve(&self.of(&worktree.name)).await?.unwrap_or_else(|| worktree.base.commit.clone()))
    }

    pub async fn set(self, git: &Git, worktree: &str, commit: &str) -> Result<()> {
        git.line(&["update-ref", &self.of(worktree), commit]).await.map(drop)
    }

    /// Makes `commit` the result of `worktree`, as this machine has it.
    pub async fn set_result(git: &Git, worktree: &Worktree, commit: &str) -> Result<()> {
        let updates =
            [Self::Latest, Self::Here].map(|it| format!("update {} {commit}\n", it.of(&worktree.name)));
        git.bytes(git.without_index(["update-ref", "--stdin"]), updates.concat().as_bytes()).await.map(drop)
    }

    fn of(self, worktree: &str) -> String {
        format!("refs/laneway/{worktree}/{self}")
    }
}

/// The commit that the files of `worktree` should be.
pub(super) async fn latest(git: &Git, worktree: &Worktree) -> Result<String> {
    let latest = WorktreeRef::Latest.read(git, worktree).await?;
    let Some(rebased) = &worktree.rebased else { return Ok(latest) };
    // A rebase takes effect with the job's record. Until there is a result on the new base, the ref is an older one.
    Ok(if is_on_base(git, &latest, worktree).await? { latest } else { rebased.commit.clone() })
}

/// Whether `commit` is work on the base that `worktree` has now.
pub(super) async fn is_on_base(git: &Git, commit: &str, worktree: &Worktree) -> Result<bool> {
    Ok(git.resolve(&format!("{commit}^")).await?.as_ref() == Some(&worktree.base.commit))
}

/// The files in which the last rebase of `worktree` left conflict markers.
pub(super) fn conflicts(worktree: &Worktree) -> &[String] {
    worktree.rebased.as_ref().map_or(&[], |rebased| &rebased.conflicts)
}

/// Makes a worktree, or brings it up to date with a rebase or with work on another machine. Also gives what its
/// user should know.
pub(super) async fn open(job: &JobWorkdir<'_>, worktree: &Worktree) -> Result<(Slot, Vec<String>)> {
    let JobWorkdir { home, spec, .. } = *job;
    let (own_home, own_worktree) = (home.clone(), worktree.clone());
    let mut slot = blocking(move || Slot::claim(&own_home, &own_worktree)).await??;
    let (env, checkout) = (&spec.env.vars, Checkout::of(&worktree.base));
    if slot.state.base.is_some() {
        outside_diff::recover(&slot)?;
    }
    let mut warnings = Vec::new();
    if slot.is_filled_for(worktree) {
        slot.check_is_real()?;
        bring_in_remote_work(&Git::on(&slot.files, &checkout, home, env)?, worktree).await?;
        if spec.recopies_ignored && worktree.pool.is_some() && !checkout.is_bare() && checkout.root.exists() {
            slot.mark_outdated()?;
        }
    }
    if !slot.is_filled_for(worktree) {
        let commit = fill::fill(job, worktree, &mut slot, &mut warnings).await?;
        if commit != worktree.base.commit {
            WorktreeRef::set_result(&Git::in_repository(&checkout, home, env)?, worktree, &commit).await?;
        }
        slot.sync().await?;
        slot.save()?;
    }
    let cwd = join_inner(&slot.files, &worktree.base.subdir);
    let files = cap_std::fs::Dir::open_ambient_dir(&slot.files, cap_std::ambient_authority());
    files.and_then(|files| files.create_dir_all(&worktree.base.subdir)).map_err(Error::io("make", &cwd))?;
    if !worktree.name.starts_with(TRIAL)
        && let Err(error) = link(&worktree.path, &slot.files)
    {
        let files = slot.files.display();
        warnings.push(format!("the worktree is at {files}, since no link to it could be made: {error}"));
    }
    Ok((slot, warnings))
}

/// Brings in the work that the job has done on another machine, and keeps other edits.
async fn bring_in_remote_work(git: &Git, worktree: &Worktree) -> Result<()> {
    let (latest, here) = tokio::try_join!(latest(git, worktree), WorktreeRef::Here.read(git, worktree))?;
    if latest == here {
        return Ok(());
    }
    git.reset_index(&here).await?;
    git.refresh().await?;
    git.line(&["read-tree", "-m", "-u", &here, &latest]).await?;
    WorktreeRef::set_result(git, worktree, &latest).await
}

pub(super) async fn remove(home: &Home, worktree: &Worktree, env: &Vars) -> Result<()> {
    release(home, worktree)?;
    let checkout = Checkout::of(&worktree.base);
    if checkout.common_dir.exists() {
        let git = Git::in_repository(&checkout, home, env)?;
        let deletions = WorktreeRef::iter().map(|it| format!("delete {}\n", it.of(&worktree.name)));
        git.bytes(git.without_index(["update-ref", "--stdin"]), deletions.collect::<String>().as_bytes())
            .await?;
    }
    Ok(())
}

/// Takes a worktree's name and slot from it. Of the files in the slot, it deletes only copies of `.env`.
pub(super) fn release(home: &Home, worktree: &Worktree) -> Result<()> {
    let slot = Slot::find(home, worktree)?;
    if worktree.path.is_symlink() && has_real_parent(&worktree.path) {
        delete(&worktree.path).map_err(Error::io("delete", &worktree.path))?;
    }
    let Some(slot) = slot else { return Ok(()) };
    register::unregister(&Checkout::of(&worktree.base), &slot)?;
    slot.release(home, worktree)
}

/// Has `name`, in a lane's directory, lead to `files`.
fn link(name: &Path, files: &Path) -> io::Result<()> {
    if name == files || name.read_link().is_ok_and(|target| target == files) {
        return Ok(());
    }
    fs::create_dir_all(name.with_file_name(""))?;
    if !has_real_parent(name) {
        return Err(io::Error::other("a link stands on the way to it"));
    }
    let _ = fs::remove_file(name);
    os::files::symlink(files, name)
}
