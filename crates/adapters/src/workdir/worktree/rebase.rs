//! Merges a worktree's work onto a newer state of its checkout.

use laneway_core::{
    Result,
    model::{RebasedWork, Snapshot, Worktree, worktree::JOB_COPY_SUFFIX},
    ports::Rebase,
};

use super::WorktreeRef;
use crate::workdir::git::{Git, Merge, fields, lossy};

/// Merges the work that `worktree` has on record onto `base`, unless that has the files of its present one.
pub async fn rebase(git: Git, worktree: &Worktree, base: &Snapshot) -> Result<Option<Rebase>> {
    if git.tree_of(&base.commit).await? == git.tree_of(&worktree.base.commit).await? {
        return Ok(None);
    }
    let work = worktree.capture.as_ref().map_or(&worktree.base.commit, |capture| &capture.commit);
    let mut merge = git.merge(&worktree.base.commit, &base.commit, work).await?;
    add_job_copies(&git, &mut merge, &base.commit, work).await?;
    // What an earlier rebase left is still to be resolved.
    let earlier = worktree.capture.iter().flat_map(|capture| &capture.unresolved);
    let mut conflicts: Vec<_> = merge.conflicts.into_iter().chain(earlier.cloned()).collect();
    conflicts.sort_unstable();
    conflicts.dedup();
    let recording = git.record(&base.commit, &merge.tree, &conflicts).await?;
    let commit = recording.capture.commit.clone();
    WorktreeRef::Rebased.set(&git, &worktree.name, &commit).await?;
    Ok(Some((RebasedWork { commit, conflicts }, recording)))
}

/// Where git can write no conflict markers, as in a binary file, it keeps the version of `base`. This adds that of
/// `work` beside it, as a conflict of its own.
async fn add_job_copies(git: &Git, merge: &mut Merge, base: &str, work: &str) -> Result<()> {
    let marked = git.unresolved(base, &merge.tree, &merge.conflicts).await?;
    if marked.len() == merge.conflicts.len() {
        return Ok(());
    }
    let compare = git.command(["diff-tree", "-r", "-z", "--diff-filter=MT", &merge.tree, work]);
    let changes: Vec<_> = fields(&git.bytes(compare, &[]).await?).map(lossy).collect();
    let mut entries = String::new();
    for [change, name] in changes.as_chunks().0 {
        if let [_, mode, _, object, _] = change.split(' ').collect::<Vec<_>>()[..]
            && merge.conflicts.contains(name)
            && !marked.contains(name)
        {
            let own = format!("{name}{JOB_COPY_SUFFIX}");
            entries.extend([mode, " ", object, "\t", &own, "\0"]);
            merge.conflicts.push(own);
        }
    }
    git.reset_index(&merge.tree).await?;
    git.bytes(git.command(["update-index", "-z", "--index-info"]), entries.as_bytes()).await?;
    merge.tree = git.stage::<&str>([]).await?;
    Ok(())
}
