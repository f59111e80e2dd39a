//! Fills a slot: copies the checkout into it, and then has git make it the commit that the worktree starts from.
//! [`tip`] does that for a worktree that starts from a branch.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io,
    path::{Component, Path, PathBuf},
};

use laneway_core::{
    Error, Result,
    base::{limits, text::listed_up_to},
    model::Worktree,
};

use super::{
    Slot, WorktreeRef, cargo,
    ignored_files::rules,
    latest,
    manifest::Manifest,
    mirror::{CopyRule, FillKind, Mirror, MirrorResult},
    outside_diff,
    register::{register, share_repository},
    scan, tip,
};
use crate::{
    disk::{blocking, delete, in_parallel, lock_blocking, touch},
    nanoseconds, now, os,
    paths::{dir_entries, keep_outermost},
    toolchains,
    workdir::{JobWorkdir, checkout::Checkout, git::Git},
};

/// Git reads each copied file once to find it unchanged. That is left to its next use if there are only so many.
const UNREFRESHED_FILES: usize = 200;
/// A directory with more entries than this is no home of a few related projects.
const NEIGHBOURS: usize = 500;

/// A slot that is being filled.
pub(super) struct Filling<'a> {
    job: &'a JobWorkdir<'a>,
    pub worktree: &'a Worktree,
    pub slot: &'a Slot,
    pub pass: FillKind,
    pub git: &'a Git,
    /// Whether git began with the slot's own index, and not with the checkout's.
    pub is_index_known: bool,
}

pub(super) struct CopyResult {
    pub manifest: Manifest,
    pub report: MirrorResult,
    /// Holds the slot's files still while it is being filled, which can outlast the job that asked for it.
    _lock: File,
    shared: Vec<PathBuf>,
    too_large: Vec<PathBuf>,
    env_files: Vec<PathBuf>,
    /// Whether directories of Laneway's own were left out. Git may track some of what is in them.
    omits_home: bool,
}

/// Fills `slot`, and gives the commit that its files are then.
pub(super) async fn fill(
    job: &JobWorkdir<'_>,
    worktree: &Worktree,
    slot: &mut Slot,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let JobWorkdir { home, spec, .. } = *job;
    let (env, checkout) = (&spec.env.vars, Checkout::of(&worktree.base));
    let pass = match (&slot.state.base, slot.files.exists()) {
        (Some(_), true) => FillKind::Rebase,
        _ if slot.meta_path(INDEX).exists() || slot.meta_path(SPARSE_INDEX).exists() => FillKind::Reuse,
        _ => FillKind::First,
    };
    fs::create_dir_all(&slot.files).map_err(Error::io("make", &slot.files))?;
    slot.check_is_real()?;
    let mut git = Git::on(&slot.files, &checkout, home, env)?;
    git.is_index_shared = true;
    // Only the checkout's own index says which files a sparse checkout leaves out.
    let is_sparse = checkout.git_dir.join("info/sparse-checkout").exists();
    let is_index_known = !is_sparse && slot.meta_path(INDEX).exists();
    git.load_index(&if is_index_known { slot.meta_path(INDEX) } else { checkout.index() })?;
    scan::forget_record(slot)?;
    let commit = latest(&git, worktree).await?;
    let filling = Filling { job, worktree, slot, pass, git: &git, is_index_known };
    let files = async {
        match worktree.base.branch {
            Some(_) => tip::fill(&filling, &commit).await,
            None => filling.mirror_checkout(&commit).await,
        }
    };
    let (copied, git_dir) = tokio::try_join!(files, register(job, worktree, slot, pass))?;
    let CopyResult { report, shared, too_large, env_files, .. } = copied;
    git.save_index(&git_dir.join("index"))?;
    let (index, other) = if is_sparse { (SPARSE_INDEX, INDEX) } else { (INDEX, SPARSE_INDEX) };
    git.save_index(&slot.meta_path(index))?;
    delete(&slot.meta_path(other)).map_err(Error::io("delete", &slot.meta_path(other)))?;

    (slot.state.base, slot.state.is_set_up) = (Some(worktree.base.commit.clone()), false);
    (slot.state.shared, slot.state.env_files) = (shared, env_files);
    let named =
        |names: &[PathBuf]| listed_up_to(limits::NAMED_FILES, names.iter().map(|name| name.display()));

    if !too_large.is_empty() {
        let line = spec.project.config_line("omit", &serde_json::json!([too_large[0].to_string_lossy()]));
        let names = named(&too_large);
        warnings.push(format!(
            "too large to copy, so the worktree has links to them, or lacks them if they are build output: {names}. \
             To leave one out, add this to the config: {line}"
        ));
    }
    if !report.unreadable.is_empty() {
        warnings
            .push(format!("not in the worktree, since they cannot be read: {}", named(&report.unreadable)));
    }
    Ok(commit)
}

const INDEX: &str = "index";
/// The index of a sparse checkout's worktree, which is of no use to the next one.
const SPARSE_INDEX: &str = "sparse-index";

/// The index that knows the files of a filled `slot`.
pub(super) fn index_of(slot: &Slot) -> PathBuf {
    Some(slot.meta_path(SPARSE_INDEX)).filter(|index| index.exists()).unwrap_or_else(|| slot.meta_path(INDEX))
}

impl Filling<'_> {
    /// Makes the slot's files the checkout's, and then those of `commit`. The index is left as the base.
    async fn mirror_checkout(&self, commit: &str) -> Result<CopyResult> {
        let Self { worktree, slot, pass, git, is_index_known, .. } = *self;
        let copy = async {
            let (ignored, known) = tokio::try_join!(self.ignored_in_checkout(), self.lock_manifest())?;
            self.copy(ignored, known, |mirror, known| mirror.run(known)).await
        };
        let (mut copied, ()) = tokio::try_join!(copy, git.reset_index(&worktree.base.commit))?;
        let CopyResult { manifest, report, omits_home, .. } = &mut copied;
        manifest.save(slot)?;

        let is_whole =
            !Checkout::of(&worktree.base).is_bare() && !*omits_home && report.unreadable.is_empty();
        let is_as_base = is_whole && pass != FillKind::Rebase && !report.is_after_base;
        let must_move = !is_as_base || commit != worktree.base.commit;
        if must_move || !is_index_known || report.written > UNREFRESHED_FILES {
            git.refresh().await?;
        }
        if must_move {
            let mut unwanted = std::mem::take(&mut report.newer);
            if pass == FillKind::Rebase {
                let earlier = WorktreeRef::Here.read(git, worktree).await?;
                unwanted.extend(git.changed_files(&earlier, commit, &["--diff-filter=D"]).await?);
            }
            reset_files_to(git, commit, manifest, &unwanted).await?;
            manifest.save(slot)?;
            // Build output that has just come from the checkout may be newer than the work.
            touch(&slot.files, git.changed_files(&worktree.base.commit, commit, &["--diff-filter=d"]).await?);
            git.reset_index(&worktree.base.commit).await?;
        }
        Ok(copied)
    }

    /// The checkout's ignored files, with a directory standing for all that is in it.
    pub async fn ignored_in_checkout(&self) -> Result<Vec<PathBuf>> {
        let checkout = Checkout::of(&self.worktree.base);
        if checkout.is_bare() {
            return Ok(Vec::new());
        }
        let git = Git::on(&checkout.root, &checkout, self.job.home, &self.job.spec.env.vars)?;
        git.load_index(&checkout.index())?;
        git.ignored(&[]).await
    }

    /// Waits for any earlier filling of the slot to end, and gives what that has left.
    pub async fn lock_manifest(&self) -> Result<(File, Manifest)> {
        let slot = self.slot.clone();
        blocking(move || Ok((lock_blocking(&slot.meta_path("lock"))?, Manifest::load(&slot)))).await?
    }

    /// Has `walk` bring the slot's files up to date, with the `ignored` ones among them.
    pub async fn copy(
        &self,
        ignored: Vec<PathBuf>,
        (_lock, known): (File, Manifest),
        walk: impl FnOnce(&Mirror<'_>, Manifest) -> Result<Manifest> + Send + 'static,
    ) -> Result<CopyResult> {
        let Self { job: &JobWorkdir { home, spec, .. }, worktree, slot, pass, .. } = *self;
        let checkout = Checkout::of(&worktree.base);
        let repo = spec.project.repo.clone().unwrap_or_default();
        let in_checkout =
            |name| repo.subdir.join(name).components().filter(|it| *it != Component::CurDir).collect();
        let omitted: Vec<PathBuf> = repo.omit.iter().map(in_checkout).collect();
        let lanes = spec.project.data_dir.ancestors().nth(2);
        let ours = lanes.into_iter().chain([home.outermost_home()]);
        let private = ours.filter_map(|path| path.strip_prefix(&checkout.root).ok());
        let private: Vec<_> =
            private.filter(|name| !name.as_os_str().is_empty()).map(Path::to_owned).collect();
        // Nothing that a branch's worktree takes from the checkout is part of its base.
        let base_time =
            if worktree.base.branch.is_some() { i64::MAX } else { nanoseconds(worktree.base.taken_at) };
        let slot = slot.clone();
        blocking(move || {
            let root = &checkout.root;
            if pass == FillKind::Reuse {
                outside_diff::discard(&slot)?;
                for target in toolchains::clear_installed(&slot.build_dir()) {
                    cargo::prune_target(&target).map_err(Error::io("tidy", &target))?;
                }
            }
            let is_env =
                |name: &&PathBuf| name.file_name().is_some_and(|it| it.to_string_lossy().starts_with(".env"));
            let env_files = ignored.iter().filter(is_env).cloned().collect();
            let (rules, too_large) = rules(root, ignored, &omitted, &private);
            let mirror = Mirror {
                source: (!checkout.is_bare()).then_some(root),
                copy: &slot.files,
                rules: &rules,
                pass,
                base_time,
                start_time: nanoseconds(now()),
                report: Default::default(),
            };
            let manifest = in_parallel(|| walk(&mirror, known))?;
            let report = mirror.report.into_inner();
            let shared = set_up_sharing(&checkout, &slot, &rules, &report.repositories);
            if !checkout.is_bare() {
                link_neighbours(root, &slot.files).map_err(Error::io("make links beside", &slot.files))?;
            }
            Ok(CopyResult {
                manifest,
                report,
                _lock,
                shared,
                too_large,
                env_files,
                omits_home: !private.is_empty(),
            })
        })
        .await?
    }
}

/// Has git change the files to those of `commit`. Those that it lacks stay, unless they are `unwanted`: they came
/// from the checkout after its snapshot was taken, or a rebase has dropped them.
async fn reset_files_to(git: &Git, commit: &str, known: &mut Manifest, unwanted: &[PathBuf]) -> Result<()> {
    let (mut listing, unwanted) = (git.diff_index(&[]).await?, unwanted.iter().collect::<HashSet<_>>());
    listing.untracked.retain(|name| unwanted.contains(name));
    listing.leave_out_large(&git.work_tree);
    git.stage(listing.changed()).await?;
    git.line(&["read-tree", "--reset", "-u", commit]).await?;
    let gone = listing.untracked.iter().filter(|name| git.work_tree.join(name).symlink_metadata().is_err());
    gone.for_each(|name| known.mark_unchanged(&git.work_tree, name));
    Ok(())
}

/// Makes the slot's `repositories` work, and gives all that the slot uses in the checkout, relative to its top.
fn set_up_sharing(
    checkout: &Checkout,
    slot: &Slot,
    rules: &HashMap<PathBuf, CopyRule>,
    repositories: &[PathBuf],
) -> Vec<PathBuf> {
    let root = &checkout.root;
    // A `.git` that leads nowhere is no repository in the checkout either.
    let share = |name| share_repository(&root.join(name), &slot.files.join(name)).ok();
    let repositories = repositories.iter().filter_map(share);
    let own = [root.join(".git"), checkout.git_dir.clone(), checkout.common_dir.clone()];
    let inside = repositories.chain(own).filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned()));
    let left = rules.iter().filter(|(_, rule)| **rule != CopyRule::Copied).map(|(name, _)| name.clone());
    let mut shared: Vec<_> =
        inside.chain(left).filter(|name| !name.as_os_str().is_empty() && root.join(name).exists()).collect();
    keep_outermost(&mut shared);
    shared
}

/// Gives the worktree the checkout's neighbours, so that a dependency at `../library` is found.
fn link_neighbours(root: &Path, files: &Path) -> io::Result<()> {
    let Some((theirs, ours)) = root.parent().zip(files.parent().filter(|it| it.ends_with("files"))) else {
        return Ok(());
    };
    let names = |directory| dir_entries(directory).map(|entry| entry.file_name());
    let is_neighbour = |name: &std::ffi::OsString| Some(&**name) != files.file_name();
    let visible =
        names(theirs).filter(|name| is_neighbour(name) && !name.as_encoded_bytes().starts_with(b"."));
    let mut missing: HashSet<_> = visible.take(NEIGHBOURS + 1).collect();
    if missing.len() > NEIGHBOURS {
        missing.clear();
    }
    for name in names(ours).filter(is_neighbour) {
        if !(ours.join(&name).is_symlink() && missing.remove(&name)) {
            delete(&ours.join(name))?;
        }
    }
    // Where links take a privilege, the worktree does without its neighbours.
    let _ = missing.iter().try_for_each(|name| os::files::symlink(theirs.join(name), ours.join(name)));
    Ok(())
}
