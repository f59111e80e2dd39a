//! Reads what has been done in a worktree: the work that its diff holds, and the changes that no diff can.

use std::{collections::HashSet, fs, path::PathBuf, sync::Arc};

use laneway_core::{
    Error, Result,
    base::limits,
    model::{RecordedDiff, Vars, Worktree, check::diff_involvement::is_dependency_file},
};

use super::{
    Slot, WorktreeRef,
    changes::Changes,
    conflicts,
    fill::index_of,
    latest,
    manifest::{Difference, Manifest},
    outside_diff::{self, SetAsideFiles},
    packages,
};
use crate::{
    disk::{blocking, delete, in_parallel, touch, wait_until_past},
    drivers::is_placeholder,
    home::Home,
    workdir::{
        checkout::Checkout,
        file_kind::{FileKind, is_binary},
        git::{Git, lossy},
        private_index::IndexDiff,
    },
};

/// The slot's note of the commit that holds all of its work, and of the changes that this was made from.
const RECORD: &str = "recorded";

/// A worktree's files, as git's objects.
pub(in crate::workdir) struct WorktreeScan<'a> {
    pub git: Git,
    pub worktree: &'a Worktree,
    slot: Slot,
    manifest: Arc<Manifest>,
    /// The names that had changed before the tree was made.
    changes: Arc<Changes>,
    tree: String,
    /// The files in which the tree may differ from the base.
    pub staged: HashSet<PathBuf>,
    /// The new files among the staged ones.
    untracked: Vec<PathBuf>,
    /// The changes that the tree does not hold, less caches.
    outside_diff: Vec<Difference>,
}

impl<'a> WorktreeScan<'a> {
    /// Reads `worktree`. There is none unless this machine has its latest files.
    pub async fn read(home: &Home, worktree: &'a Worktree, env: &Vars) -> Result<Option<Self>> {
        let Some(mut scan) = Self::begin(home, worktree, env).await? else { return Ok(None) };
        scan.finish().await.map(|()| Some(scan))
    }

    /// Reads `worktree` like [`Self::read`], unless its files are known to be just those of `commit`.
    pub async fn read_if_unlike(
        home: &Home,
        worktree: &'a Worktree,
        env: &Vars,
        commit: Option<&str>,
    ) -> Result<Option<Self>> {
        let Some(mut scan) = Self::begin(home, worktree, env).await? else { return Ok(None) };
        if commit.is_some_and(|commit| scan.is_recorded_as(commit)) {
            return Ok(None);
        }
        scan.finish().await.map(|()| Some(scan))
    }

    /// Whether `worktree` holds any work that has not been recorded.
    pub async fn is_dirty(home: &Home, worktree: &'a Worktree, env: &Vars) -> Result<bool> {
        let Some(mut scan) = Self::begin(home, worktree, env).await? else { return Ok(false) };
        let recorded = WorktreeRef::Here.read(&scan.git, worktree).await?;
        if scan.is_recorded_as(&recorded) {
            return Ok(false);
        }
        scan.finish().await?;
        Ok(scan.work_outside_diff().next().is_some() || scan.differs_from(&recorded).await?)
    }

    /// Finds the names that have changed, which takes no git.
    async fn begin(home: &Home, worktree: &'a Worktree, env: &Vars) -> Result<Option<Self>> {
        let Some(slot) = Slot::find(home, worktree)?.filter(|slot| slot.is_filled_for(worktree)) else {
            return Ok(None);
        };
        slot.check_is_real()?;
        outside_diff::recover(&slot)?;
        let own_slot = slot.clone();
        let walk = blocking(move || {
            let manifest = Manifest::load(&own_slot);
            let changes = in_parallel(|| Changes::find(&manifest, &own_slot.files));
            (Arc::new(manifest), Arc::new(changes))
        });
        let git = Git::on(&slot.files, &Checkout::of(&worktree.base), home, env)?;
        let ((manifest, changes), latest, here) =
            tokio::try_join!(walk, latest(&git, worktree), WorktreeRef::Here.read(&git, worktree))?;
        let (tree, staged, untracked, outside_diff) = Default::default();
        let scan = Self { git, worktree, slot, manifest, changes, tree, staged, untracked, outside_diff };
        Ok((latest == here).then_some(scan))
    }

    /// Has git make a tree of the files.
    async fn finish(&mut self) -> Result<()> {
        self.git.load_index(&index_of(&self.slot))?;
        if !self.is_on_branch() {
            self.git.reset_index(&self.worktree.base.commit).await?;
            self.git.refresh().await?;
        }
        let (mut listing, differences) = self.compare(&self.changes).await?;
        listing.untracked.extend(self.ignored_since_rebase(&listing).await?);
        self.stage(listing.changed().cloned().collect()).await?;
        self.outside_diff = self.outside_diff_among(differences, &listing);
        self.untracked = listing.untracked;
        Ok(())
    }

    /// The new files of the work that the rules of its new base ignore. They are part of it all the same.
    async fn ignored_since_rebase(&self, listing: &IndexDiff) -> Result<Vec<PathBuf>> {
        let Worktree { base, rebased: Some(rebased), .. } = self.worktree else { return Ok(Vec::new()) };
        let mut added = self.git.changed_files(&base.commit, &rebased.commit, &["--diff-filter=A"]).await?;
        let listed: HashSet<_> = listing.untracked.iter().collect();
        let is_file =
            |name: &PathBuf| self.slot.files.join(name).symlink_metadata().is_ok_and(|it| !it.is_dir());
        added.retain(|name| !listed.contains(name) && is_file(name));
        Ok(added)
    }

    /// Whether the worktree starts from a branch. Its slot's index is then always the base, and its manifest has each
    /// tracked file under git's name for it.
    fn is_on_branch(&self) -> bool {
        self.worktree.base.branch.is_some()
    }

    /// Whether nothing has been touched since all of the work was recorded as `commit`.
    fn is_recorded_as(&self, commit: &str) -> bool {
        fs::read_to_string(self.slot.meta_path(RECORD)).is_ok_and(|note| note == self.record_note(commit))
    }

    fn record_note(&self, commit: &str) -> String {
        format!("{commit} {}", self.changes.fingerprint())
    }

    /// Whether the scanned tree differs from `commit`'s.
    pub async fn differs_from(&self, commit: &str) -> Result<bool> {
        Ok(self.git.tree_of(commit).await? != self.tree)
    }

    /// The changed files that are in no diff, and that no tool would make again.
    pub fn work_outside_diff(&self) -> impl Iterator<Item = &PathBuf> {
        self.outside_diff.iter().filter(|it| it.kind == FileKind::Work).map(|it| &it.name)
    }

    /// The new files that the scan found, less those that a tool would make again.
    pub fn added(&self) -> impl Iterator<Item = &PathBuf> {
        self.untracked
            .iter()
            .chain(self.work_outside_diff().filter(|name| self.manifest.stamp(name).is_none()))
    }

    /// Takes out the [added](Self::added) files other than `kept`. The worktree must be read again afterwards.
    pub fn take_out_all_but(&self, kept: &HashSet<String>) {
        let others = self.added().filter(|name| !kept.contains(&*name.to_string_lossy()));
        outside_diff::take_out(&self.slot, others);
    }

    /// Makes the worktree what the checkout would be once the work has been applied, unless it is that already. The
    /// changes that no diff holds are taken out, with what checks have built on them.
    pub async fn set_aside(&self, has_setup: bool) -> Result<Option<SetAsideFiles<'_>>> {
        // Whether the ignored files that the worktree began with are the checkout's, and not those that `setup` made.
        let copies_ignored =
            !self.manifest.entries.is_empty() && !Checkout::of(&self.worktree.base).is_bare() && !has_setup;
        let keeps_packages = self.keeps_packages(copies_ignored).await?;
        if self.never_applied(&self.outside_diff, copies_ignored, keeps_packages).is_empty() {
            return Ok(None);
        }
        let (listing, differences) = self.compare(&self.find_changes().await?).await?;
        let outside_diff = self.outside_diff_among(differences, &listing);
        let names = self.never_applied(&outside_diff, copies_ignored, keeps_packages);
        touch(&self.slot.files, &self.staged);
        // It is not left to a thread, since a cancellation must not put files back while it still moves them.
        outside_diff::set_aside(&self.slot, &self.worktree.base.root, &self.manifest, names).map(Some)
    }

    /// Looks again after the checks. What they added is not the worker's, and is taken out. What they changed, as a
    /// formatter does, stays. Says whether the tree has changed.
    pub async fn rescan(&mut self) -> Result<bool> {
        let changes = self.find_changes().await?;
        if changes == self.changes {
            return Ok(false);
        }
        let (listing, changed) = self.take_out_newer_among(&changes).await?;
        let before = self.tree.clone();
        self.stage(listing.modified).await?;
        self.changes = changes;
        mark_unchanged(&self.slot, &changed).map(|()| self.tree != before)
    }

    /// Takes out the files that checks have added.
    pub async fn take_out_newer(&self) -> Result<()> {
        self.take_out_newer_among(&self.find_changes().await?).await.map(drop)
    }

    /// Takes out the files that checks have added. Gives how the rest differs, and the ignored files that they changed.
    async fn take_out_newer_among(&self, changes: &Arc<Changes>) -> Result<(IndexDiff, Vec<PathBuf>)> {
        let (listing, differences) = self.compare(changes).await?;
        let earlier: HashSet<_> = self.outside_diff.iter().map(|it| &it.name).collect();
        let later = self.outside_diff_among(differences, &listing).into_iter();
        let later = later.filter(|it| it.kind == FileKind::Work && !earlier.contains(&it.name));
        let (changed, added): (Vec<_>, Vec<_>) =
            later.map(|it| it.name).partition(|name| self.manifest.stamp(name).is_some());
        let untracked = listing.untracked.iter().filter(|name| !earlier.contains(name));
        outside_diff::take_out(&self.slot, untracked.chain(&added));
        Ok((listing, changed))
    }

    /// Describes the scanned tree, and keeps nothing.
    pub async fn describe(&self) -> Result<RecordedDiff> {
        self.git.record(&self.worktree.base.commit, &self.tree, conflicts(self.worktree)).await
    }

    /// Makes the scanned tree the worktree's result.
    pub async fn record(&self) -> Result<RecordedDiff> {
        let recording = self.describe().await?;
        WorktreeRef::set_result(&self.git, self.worktree, &recording.capture.commit).await?;
        if !self.is_on_branch() {
            self.git.save_index(&index_of(&self.slot))?;
        }
        if self.work_outside_diff().next().is_none() {
            // Without the note, the worktree is only read again.
            let _ = fs::write(self.slot.meta_path(RECORD), self.record_note(&recording.capture.commit));
        }
        Ok(recording)
    }

    async fn find_changes(&self) -> Result<Arc<Changes>> {
        outside_diff::recover(&self.slot)?;
        let (manifest, top) = (Arc::clone(&self.manifest), self.slot.files.clone());
        blocking(move || Arc::new(in_parallel(|| Changes::find(&manifest, &top)))).await
    }

    /// How the files differ from the index and from the manifest. What came from the checkout is nobody's work.
    async fn compare(&self, changes: &Arc<Changes>) -> Result<(IndexDiff, Vec<Difference>)> {
        // Whatever is written after git has read a file must show in its stamp.
        wait_until_past(changes.newest(), &self.slot.directory).await;
        let scope = if self.is_on_branch() { changes.few_names(&self.staged) } else { None };
        let list = async {
            match scope.as_deref() {
                Some([]) => Ok(IndexDiff::default()),
                Some(names) => self.git.diff_files(names).await,
                None => self.git.diff_index(&[]).await,
            }
        };
        let (manifest, changes, top) =
            (Arc::clone(&self.manifest), Arc::clone(changes), self.slot.files.clone());
        let compare = blocking(move || manifest.differences_among(&top, &changes));
        let (mut listing, differences) = tokio::try_join!(list, compare)?;
        listing.modified.retain(|name| !self.manifest.is_unchanged(&self.slot.files, name));
        if self.is_on_branch() {
            // A submodule is at the commit that the user has checked out, which need not be the branch's.
            listing.modified.retain(|name| !self.slot.files.join(name).join(".git").exists());
        }
        listing.untracked.retain(|name| self.manifest.stamp(name).is_none());
        listing.leave_out_over(&self.slot.files, limits::NEW_FILES_BYTES, limits::NEW_FILES_BYTES);
        Ok((listing, differences))
    }

    async fn stage(&mut self, names: Vec<PathBuf>) -> Result<()> {
        self.tree = self.git.stage(&names).await?;
        self.staged.extend(names);
        Ok(())
    }

    fn outside_diff_among(&self, mut differences: Vec<Difference>, listing: &IndexDiff) -> Vec<Difference> {
        let (top, tracked) = (&self.slot.files, listing.tracked());
        let staged: HashSet<_> =
            self.staged.iter().chain([&self.worktree.base.subdir]).flat_map(|it| it.ancestors()).collect();
        differences.retain(|Difference { name, .. }| {
            let spelt = name.as_os_str().as_encoded_bytes();
            !staged.contains(&**name) && !tracked.contains(spelt) && !is_placeholder(top, name)
        });
        for change in differences.iter_mut().filter(|it| it.kind == FileKind::Work) {
            let path = top.join(&change.name);
            // A program that has been linked has no name to know it by.
            let is_file = || path.symlink_metadata().is_ok_and(|it| it.is_file());
            if path.extension().is_none() && is_file() && is_binary(&path) {
                change.kind = FileKind::Output;
            }
        }
        differences
    }

    /// Whether the packages that the worker has installed are those that the user would install after `apply`.
    async fn keeps_packages(&self, copies_ignored: bool) -> Result<bool> {
        let top = &self.slot.files;
        let installed =
            self.outside_diff.iter().filter(|it| it.kind == FileKind::Dependency).map(|it| &*it.name);
        if installed.clone().any(|file| packages::is_non_editable_install(top, file)) {
            return Ok(false);
        }
        let manifests: Vec<_> = self.staged.iter().filter(|name| is_dependency_file(name)).collect();
        if !copies_ignored || manifests.is_empty() {
            return Ok(!copies_ignored);
        }
        let mut compare = self.git.command(["--literal-pathspecs", "diff-tree", "--patch"]);
        compare.args(["--no-ext-diff", "--no-textconv", "--text"]);
        compare.args([&self.worktree.base.commit, &self.tree, "--"]).args(manifests);
        Ok(packages::are_declared(top, &lossy(&self.git.bytes(compare, &[]).await?), installed))
    }

    /// Those of `all` that the checkout would lack if it ran the checks.
    fn never_applied(&self, all: &[Difference], copies_ignored: bool, keeps_packages: bool) -> Vec<PathBuf> {
        let counts = |it: &&Difference| match it.kind {
            FileKind::Work => true,
            FileKind::Output => copies_ignored || self.manifest.stamp(&it.name).is_none(),
            FileKind::Dependency => !keeps_packages,
            FileKind::Cache => false,
        };
        all.iter().filter(counts).map(|it| it.name.clone()).collect()
    }
}

/// Deletes the note of what `slot` was last recorded as, which holds only with the manifest of that time.
pub(super) fn forget_record(slot: &Slot) -> Result<()> {
    delete(&slot.meta_path(RECORD)).map_err(Error::io("delete", &slot.meta_path(RECORD)))
}

/// Runs `setup`, and has what that changes in `slot` count as part of what the worktree began with.
pub(in crate::workdir) async fn accept_changes_of<T>(
    slot: &Slot,
    setup: impl Future<Output = T>,
) -> Result<T> {
    let differences = || {
        let slot = slot.clone();
        blocking(move || in_parallel(|| Manifest::load(&slot).differences(&slot.files)))
    };
    // After a rebase, the job's own work is there already.
    let work: HashSet<_> = differences().await?.into_iter().map(|difference| difference.name).collect();
    let outcome = setup.await;
    let names = differences().await?.into_iter().map(|difference| difference.name);
    mark_unchanged(slot, &names.filter(|name| !work.contains(name)).collect::<Vec<_>>()).map(|()| outcome)
}

fn mark_unchanged(slot: &Slot, names: &[PathBuf]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut manifest = Manifest::load(slot);
    names.iter().for_each(|name| manifest.mark_unchanged(&slot.files, name));
    manifest.save(slot)
}
