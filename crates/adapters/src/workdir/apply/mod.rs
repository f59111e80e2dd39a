//! Writes a change to a checkout: all of it or none, and never to the user's index or repository.
//!
//! It is a three-way merge with the checkout as it is now, so changes that are there already merge cleanly.

mod transaction;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use laneway_core::{
    Error, Result,
    base::{id::fingerprint, limits, text::listed_up_to},
    model::Vars,
    ports::ApplySpec,
};

use self::transaction::{FileStep, Transaction, WriteOutcome};
use super::{
    checkout::Checkout,
    git::{Git, fields, nul_terminated},
};
use crate::{
    disk::{blocking, lock},
    home::Home,
    os::files::path_of,
};

/// How often the merge is tried in all, since somebody may save one of its files meanwhile.
const TRIES: usize = 3;
/// What git keeps in its directory during each operation that can be aborted, which would take the change along.
const IN_PROGRESS_FILES: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
];

pub(super) async fn apply(home: &Home, patch: ApplySpec<'_>, env: &Vars) -> Result<()> {
    let checkout = Checkout::at(&patch.project.root, env).await?;
    let name = fingerprint([checkout.root.as_os_str().as_encoded_bytes()]);
    let _lock = lock(home.run().join(format!("{name}.apply"))).await?;
    let journal = home.run().join(format!("{name}.journal"));
    let unfinished = journal.clone();
    blocking(move || Transaction::recover(&unfinished)).await??;
    if let Some((_, operation)) =
        IN_PROGRESS_FILES.iter().find(|(file, _)| checkout.git_dir.join(file).exists())
    {
        let (root, advice) = (checkout.root.display(), "finish or abort that first");
        return Err(Error::CheckoutBusy(format!("{root} is in the middle of a {operation}; {advice}")));
    }
    let git = Git::on_checkout(patch.project, &checkout, home, env)?;
    for commit in [patch.from, patch.to] {
        if git.resolve(&format!("{commit}^{{tree}}")).await?.is_none() {
            return Err(git.failed("the job's files are no longer on record; its diff is, for `git apply`"));
        }
    }
    for _ in 0..TRIES {
        git.load_index(&checkout.index())?;
        if try_once(&git, patch, &journal).await? == WriteOutcome::Written {
            return Ok(());
        }
    }
    let text = "its files keep being saved in the checkout; stop what does that, and try again";
    Err(Error::CheckoutBusy(text.into()))
}

/// Merges `patch` with the checkout as it is now, and writes the result. The checkout's index must have been loaded.
async fn try_once(git: &Git, patch: ApplySpec<'_>, journal: &Path) -> Result<WriteOutcome> {
    let root = &git.work_tree;
    let (mut listing, own) = tokio::try_join!(git.diff_index(&[]), changes(git, patch.from, patch.to))?;
    let own: HashSet<_> = own.into_iter().map(|change| change.name).collect();
    let large = listing.leave_out_large(root);
    let before = git.stage(listing.changed().chain(large.iter().filter(|name| own.contains(*name)))).await?;

    let merge = git.merge(patch.from, &before, patch.to).await?;
    let changes = changes(git, &before, &merge.tree).await?;
    let mut conflicts = merge.conflicts;
    if conflicts.is_empty() {
        conflicts = files_in_the_way(root, &changes);
    }
    if !conflicts.is_empty() {
        conflicts.truncate(limits::LISTED_FILES);
        return Err(Error::Conflict { files: conflicts });
    }
    check_is_within(patch, &changes)?;
    if changes.is_empty() {
        return Ok(WriteOutcome::Written);
    }

    // Each step notes its file first, so that the comparison after it vouches for what the step has seen.
    let steps: Vec<_> = changes.iter().map(|it| FileStep::new(root, &it.name, it.status != 'D')).collect();
    let saved: HashSet<_> = git.diff_index(&[]).await?.modified.into_iter().collect();
    let is_saved = |(change, step): (&ChangedFile, &FileStep)| match change.status {
        'A' => step.replaces_a_file(),
        _ => saved.contains(&change.name),
    };
    if changes.iter().zip(&steps).any(is_saved) {
        return Ok(WriteOutcome::SavedMeanwhile);
    }

    let transaction = Transaction::begin(journal, root)?;
    let written =
        nul_terminated(changes.iter().filter(|change| change.status != 'D').map(|change| &change.name));
    let prepare = async {
        git.line(&["read-tree", &merge.tree]).await?;
        let mut write = git.command(["checkout-index", "-z", "--stdin", "--prefix"]);
        write.arg(transaction.new_files().join(""));
        git.bytes(write, &written).await
    };
    let prepared = prepare.await;
    blocking(move || match prepared {
        Ok(_) => transaction.commit(steps),
        Err(error) => transaction.roll_back().and(Err(error)),
    })
    .await?
}

/// One file that differs between two trees.
struct ChangedFile {
    status: char,
    name: PathBuf,
}

/// The files that differ between two trees. A submodule is left out, since only its own repository can move it.
async fn changes(git: &Git, from: &str, to: &str) -> Result<Vec<ChangedFile>> {
    let compare = ["diff-tree", "-r", "-z", "--no-renames", "--name-status", "--ignore-submodules", from, to];
    let output = git.bytes(git.command(compare), &[]).await?;
    let fields: Vec<_> = fields(&output).collect();
    let change = |[status, name]: &[&[u8]; 2]| ChangedFile { status: status[0].into(), name: path_of(name) };
    Ok(fields.as_chunks().0.iter().map(change).collect())
}

/// The files that are in no tree, such as ignored ones, and stand where the changes need room.
fn files_in_the_way(root: &Path, changes: &[ChangedFile]) -> Vec<String> {
    let with = |status| changes.iter().filter(move |it| it.status == status).map(|it| &*it.name);
    let deleted: HashSet<_> = with('D').collect();
    let mut in_the_way = Vec::new();
    for added in with('A') {
        let is_file = |name: &&Path| root.join(name).symlink_metadata().is_ok_and(|it| !it.is_dir());
        if let Some(file) = added.ancestors().filter(is_file).last() {
            in_the_way.push(file.to_owned());
            continue;
        }
        let inside = walkdir::WalkDir::new(root.join(added)).into_iter().flatten();
        let inside = inside.filter(|entry| !entry.file_type().is_dir());
        in_the_way.extend(inside.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())));
    }
    in_the_way.retain(|name| !deleted.contains(&**name));
    in_the_way.dedup();
    in_the_way.iter().map(|name| name.display().to_string()).collect()
}

fn check_is_within(ApplySpec { project, within, .. }: ApplySpec<'_>, changes: &[ChangedFile]) -> Result<()> {
    let Some(within) = within else { return Ok(()) };
    let outside = changes.iter().filter(|change| !project.root.join(&change.name).starts_with(within));
    match listed_up_to(limits::NAMED_FILES, outside.map(|change| change.name.display())) {
        names if names.is_empty() => Ok(()),
        names => Err(Error::Forbidden(format!(
            "the change reaches outside this session's workspace, to {names}; a person can do it with `laneway`"
        ))),
    }
}
