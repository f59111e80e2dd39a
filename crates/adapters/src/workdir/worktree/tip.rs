//! Fills a slot with a branch's tip: that commit's files, and the checkout's ignored files and submodules.
//!
//! The manifest says which blob each file is. So git writes only those that have changed since the slot's last use,
//! however far the branch is from the checkout.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result};

use super::{
    WorktreeRef,
    fill::{CopyResult, Filling},
    manifest::Manifest,
    mirror::{FillKind, MirrorResult},
    outside_diff,
    wanted::{TrackedFile, WantedFiles},
};
use crate::{
    disk::{blocking, delete, has_plain_parents, touch, wait_until_past},
    os::{FileStamp, files::path_of},
    workdir::{
        file_kind::{is_dependencies, is_never_source},
        git::{Git, fields, is_object, nul_terminated},
    },
};

const IGNORE_FILE: &str = ".gitignore";

/// Makes the slot's files those of the base, and then of `commit`. The index is left as the base.
pub(super) async fn fill(filling: &Filling<'_>, commit: &str) -> Result<CopyResult> {
    let Filling { git, worktree, slot, pass, .. } = *filling;
    let base = &worktree.base.commit;
    let (tracked, ignored, known) =
        tokio::try_join!(tracked_files(filling), filling.ignored_in_checkout(), filling.lock_manifest())?;
    let root = worktree.base.root.clone();
    let ignored = also_ignored_by(git, &tracked, &root, ignored).await?;
    if pass == FillKind::Rebase {
        delete_earlier_work(filling).await?;
    }
    let mut copied = filling
        .copy(ignored, known, move |mirror, known| {
            mirror.keep_only(&WantedFiles::new(&tracked, &root, mirror.rules), known)
        })
        .await?;
    write_missing(filling, &mut copied).await?;
    copied.manifest.save(slot)?;
    if commit != base {
        git.line(&["read-tree", "--reset", "-u", commit]).await?;
    }
    take_out_no_longer_ignored(filling, &copied.manifest).await?;
    if commit != base {
        git.reset_index(base).await?;
    }
    Ok(copied)
}

/// Takes out the job's ignored files that the rules of its new base do not ignore. They would pass for its work.
async fn take_out_no_longer_ignored(
    Filling { git, worktree, slot, .. }: &Filling<'_>,
    manifest: &Manifest,
) -> Result<()> {
    let base = &worktree.base.commit;
    let Some(earlier) = slot.state.base.as_ref().filter(|it| is_object(it) && *it != base) else {
        return Ok(());
    };
    if git.changed_files(earlier, base, &[]).await?.iter().any(|name| name.ends_with(IGNORE_FILE)) {
        let untracked = git.diff_index(&[]).await?.untracked;
        outside_diff::take_out(slot, untracked.iter().filter(|name| manifest.stamp(name).is_none()));
    }
    Ok(())
}

/// Has the index hold the base, and gives its entries, less those that a sparse checkout leaves out.
async fn tracked_files(Filling { git, worktree, .. }: &Filling<'_>) -> Result<Vec<TrackedFile>> {
    git.reset_index(&worktree.base.commit).await?;
    let listing = git.bytes(git.command(["ls-files", "-z", "-v", "--stage"]), &[]).await?;
    let root = worktree.base.root.clone();
    blocking(move || {
        let is_left_out = |entry: &[u8], file: &TrackedFile| {
            entry[0].eq_ignore_ascii_case(&b'S') && root.join(&file.name).symlink_metadata().is_err()
        };
        let parse = |entry: &[u8]| TrackedFile::parse(entry.get(2..)?).filter(|it| !is_left_out(entry, it));
        fields(&listing).filter_map(parse).collect()
    })
    .await
}

/// Those of the checkout's `ignored` files that the branch ignores too, or that no diff would hold anyway. The others
/// are the user's untracked files, as far as the branch is concerned.
async fn also_ignored_by(
    git: &Git,
    tracked: &[TrackedFile],
    root: &Path,
    mut ignored: Vec<PathBuf>,
) -> Result<Vec<PathBuf>> {
    if ignored.is_empty() {
        return Ok(ignored);
    }
    // The slot still has the rules of its last job, so the branch's are written elsewhere.
    let rules_dir = git.scratch.path().join("rules");
    fs::create_dir(&rules_dir).map_err(Error::io("make", &rules_dir))?;
    let in_rules_dir = |args: &[&str]| {
        let mut command = git.command(args);
        command.env("GIT_WORK_TREE", &rules_dir).current_dir(&rules_dir);
        command
    };
    let holders: HashSet<_> = ignored.iter().flat_map(|name| name.ancestors()).collect();
    let rule_files = tracked.iter().map(|file| &file.name).filter(|name| {
        name.ends_with(IGNORE_FILE) && name.parent().is_some_and(|holder| holders.contains(holder))
    });
    git.bytes(in_rules_dir(&CHECK_OUT), &nul_terminated(rule_files)).await?;

    // A name that starts with a colon would pass for a pattern, and some rules are for directories only.
    let is_directory = |name: &Path| root.join(name).symlink_metadata().is_ok_and(|it| it.is_dir());
    let spelt = |name: &PathBuf| {
        let relative = Path::new(".").join(name);
        if is_directory(name) { relative.join("") } else { relative }
    };
    let ask = in_rules_dir(&["check-ignore", "--no-index", "-z", "--stdin"]);
    let answer = git.run(ask, &nul_terminated(ignored.iter().map(spelt)), usize::MAX).await?;
    let matched: HashSet<_> = fields(&answer.bytes).map(path_of).collect();
    let own_rules: HashSet<_> = ignored.iter().filter(|name| name.ends_with(IGNORE_FILE)).cloned().collect();
    ignored.retain(|name| {
        matched.contains(&Path::new(".").join(name))
            || own_rules.contains(&name.join(IGNORE_FILE))
            || is_dependencies(&root.join(name))
            || is_never_source(&root.join(name))
    });
    Ok(ignored)
}

/// Deletes the files of the work so far that the new base lacks. Git writes those again that are still part of it.
async fn delete_earlier_work(Filling { git, worktree, slot, .. }: &Filling<'_>) -> Result<()> {
    let earlier = WorktreeRef::Here.read(git, worktree).await?;
    for name in git.changed_files(&earlier, &worktree.base.commit, &["--diff-filter=D"]).await? {
        let path = slot.files.join(&name);
        if has_plain_parents(&slot.files, &name) && path.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
            delete(&path).map_err(Error::io("delete", &path))?;
        }
    }
    Ok(())
}

const CHECK_OUT: [&str; 5] = ["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"];

/// Has git write the tracked files that the slot lacks or has in another version, and notes all in the manifest.
async fn write_missing(filling: &Filling<'_>, copied: &mut CopyResult) -> Result<()> {
    let Filling { git, worktree, slot, .. } = *filling;
    let top = &slot.files;
    let CopyResult { manifest, report, .. } = copied;
    let MirrorResult { missing, unverified, unreadable, has_new_ignored, .. } = report;
    if !unverified.is_empty() || !filling.is_index_known {
        git.refresh().await?;
        let modified: HashSet<_> = git.diff_index(&[]).await?.modified.into_iter().collect();
        for file in unverified.drain(..) {
            if modified.contains(&file.name) {
                delete(&top.join(&file.name)).map_err(Error::io("delete", &top.join(&file.name)))?;
                missing.push(file);
            } else {
                manifest.confirm_blob(&file.name, file.blob);
            }
        }
    }
    // What the user has built since the last job is of other sources than these, and must not look up to date.
    let mut written = Vec::new();
    if *has_new_ignored && filling.pass != FillKind::First {
        written = manifest.blobs_unlike(&worktree.base.root);
        touch(top, written.iter().map(|file| &file.name));
    }
    if !missing.is_empty() {
        let mut command = git.command(CHECK_OUT);
        command.arg("--index");
        git.bytes(command, &nul_terminated(missing.iter().map(|file| &file.name))).await?;
        unreadable.retain(|name| missing.iter().all(|file| file.name != *name));
    }
    written.append(missing);
    let mut newest = 0;
    for TrackedFile { name, blob } in written {
        if let Some(stamp) = FileStamp::at(&top.join(&name)) {
            manifest.insert_blob(&name, blob, stamp);
            newest = newest.max(stamp.changed_at);
        }
    }
    wait_until_past(newest, &slot.directory).await;
    Ok(())
}
