//! Records what a job changes in the checkout that it works in, without writing to the user's repository.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Authority, Error, Result,
    base::{id::fingerprint, layout, limits, text::listed_up_to},
    model::{CapturedFiles, RecordedDiff, Snapshot, WorkdirSpec},
};
use serde::{Deserialize, Serialize};

use super::{
    checkout::Checkout,
    git::{Git, OBJECT_COPIES},
    job_workdir::JobWorkdir,
    transfer::{pack, run_with_pack},
};
use crate::{disk::load_json, home::Home, os::FileStamp};

const UNPACK: [&str; 2] = ["unpack-objects", "-q"];

/// A job that works in its checkout.
pub(super) struct InPlace<'a> {
    home: &'a Home,
    spec: &'a WorkdirSpec,
    checkout: Checkout,
    pub git: Git,
    /// The part of the checkout that the job can write to. Empty means all of it.
    scope: Vec<PathBuf>,
    file: PathBuf,
}

/// How a job found its checkout. Names are text, since they are only compared.
#[derive(Serialize, Deserialize)]
struct StartState {
    /// A commit of the files without the job's change.
    base: String,
    /// The tree that the job's last attempt left, once that has ended.
    left: Option<String>,
    /// What git ignored. The job may change those rules, but it did not make these files.
    ignored: HashSet<String>,
    /// The untracked files that were too large for the commit.
    large: Vec<(String, Option<FileStamp>)>,
}

impl<'a> InPlace<'a> {
    pub async fn open(workdir: &JobWorkdir<'a>) -> Result<Self> {
        let JobWorkdir { home, spec, .. } = *workdir;
        let WorkdirSpec { project, cwd, env, authority, .. } = spec;
        let checkout = Checkout::at(&project.root, &env.vars).await?;
        let git = Git::on_checkout(project, &checkout, home, &env.vars)?;
        let mut scope = Vec::new();
        if *authority < Authority::Full && *cwd != project.root {
            let writable = workdir.add_tools(cwd, *authority, &mut env.vars.clone()).await?;
            let inside = [cwd].into_iter().chain(&writable).flat_map(|it| it.strip_prefix(&project.root));
            scope.extend(inside.map(|name| Path::new(".").join(name)));
        }
        Ok(Self { home, spec, checkout, git, scope, file: file_of(spec) })
    }

    /// Whether the checkout was noted before the turn of `spec`.
    pub fn has_begun(spec: &WorkdirSpec) -> bool {
        file_of(spec).exists()
    }

    /// Takes note of the checkout before an attempt.
    pub async fn begin(&self) -> Result<()> {
        let Self { git, scope, checkout, .. } = self;
        let earlier = load_json::<StartState>(&self.file).ok();
        // An attempt that was cut short may have changed anything since.
        if earlier.as_ref().is_some_and(|earlier| earlier.left.is_none()) {
            return Ok(());
        }
        git.load_index(&checkout.index())?;
        let (mut listing, ignored) = tokio::try_join!(git.diff_index(scope), git.ignored(scope))?;
        let ignored = ignored.iter().map(|name| text_of(name)).collect();
        let start = match earlier {
            Some(StartState { base, left: Some(left), large, .. }) => {
                let mut start = StartState { base, left: None, ignored, large };
                start.base = self.base_with_outside_changes(&start, &left).await?;
                start
            }
            _ => {
                let stamped = |name: PathBuf| (text_of(&name), FileStamp::at(&checkout.root.join(name)));
                let large = listing.leave_out_large(&checkout.root).into_iter().map(stamped).collect();
                let base = git.commit(&git.stage(listing.changed()).await?, None, "The checkout").await?;
                StartState { base, left: None, ignored, large }
            }
        };
        self.save(&start)
    }

    /// What the job has changed so far, and what its user should know of that.
    pub async fn record(&self) -> Result<(RecordedDiff, Vec<String>)> {
        let mut start = self.load()?;
        let (tree, mut missing) = self.stage(&start, &start.base).await?;
        let base = &start.base;
        let recording = match tree {
            Some(tree) => {
                tokio::join!(self.git.record(base, &tree, &[]), self.keep_replaced(base, &tree)).0?
            }
            None => RecordedDiff { capture: CapturedFiles::empty(base.clone()), diff: String::new() },
        };
        start.left = Some(recording.capture.commit.clone());
        self.save(&start)?;
        let root = &self.checkout.root;
        let changed = start.large.iter().filter(|(name, stamp)| FileStamp::at(&root.join(name)) != *stamp);
        missing.extend(changed.map(|(name, _)| name.clone()));
        let names = listed_up_to(limits::NAMED_FILES, missing);
        let text = "too large for the diff, so `undo` leaves them as they are";
        let warning = (!names.is_empty()).then(|| format!("{text}: {names}"));
        Ok((recording, Vec::from_iter(warning)))
    }

    /// The files that differ from the user's index.
    pub async fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        self.git.load_index(&self.checkout.index())?;
        Ok(self.git.diff_index(&self.scope).await?.changed().cloned().collect())
    }

    /// The checkout without the job's change, as a worktree can start from it.
    pub async fn export_base(&self) -> Result<Snapshot> {
        let (base, WorkdirSpec { cwd, env, .. }) = (self.load()?.base, self.spec);
        let shared = Git::in_repository(&self.checkout, self.home, &env.vars)?;
        run_with_pack(&shared, shared.command(UNPACK), pack(&self.git, &[&base], None).await?).await?;
        let inner = cwd.strip_prefix(&self.checkout.root).unwrap_or(Path::new(""));
        Ok(self.checkout.clone().into_snapshot(base, inner))
    }

    /// Copies what the job has replaced, which `undo` brings back. Git wrote nothing that the user's repository had
    /// already, and `git gc` deletes what was only staged there.
    async fn keep_replaced(&self, base: &String, tree: &str) {
        let mut unpack = self.git.command(UNPACK);
        // With no other directory of objects in sight, git writes even those that it could find elsewhere.
        let copies = self.spec.project.data_dir.join(layout::OBJECTS).join(OBJECT_COPIES);
        unpack.env("GIT_OBJECT_DIRECTORY", copies);
        let copy =
            async { run_with_pack(&self.git, unpack, pack(&self.git, &[base], Some(tree)).await?).await };
        if let Err(error) = copy.await {
            tracing::warn!("`git gc` could delete what `undo` needs: {error}");
        }
    }

    /// The job's base with what others have changed since its last attempt `left` the checkout, which is not
    /// the job's to answer for.
    async fn base_with_outside_changes(&self, start: &StartState, left: &str) -> Result<String> {
        let (Some(now), _) = self.stage(start, left).await? else { return Ok(start.base.clone()) };
        let merge = self.git.merge(left, &start.base, &now).await?;
        if !merge.conflicts.is_empty() {
            return Ok(start.base.clone());
        }
        self.git.commit(&merge.tree, None, "The checkout").await
    }

    /// The tree of the files unless they are as in `commit`, and the new files that are too large for it.
    async fn stage(&self, start: &StartState, commit: &str) -> Result<(Option<String>, Vec<String>)> {
        let Self { git, checkout, .. } = self;
        git.load_index(&checkout.index())?;
        git.reset_index(commit).await?;
        let mut listing = git.diff_index(&self.scope).await?;
        let large: HashSet<_> = start.large.iter().map(|(name, _)| name).collect();
        let was_there = |name: &Path| {
            large.contains(&text_of(name)) || name.ancestors().any(|it| start.ignored.contains(&text_of(it)))
        };
        listing.untracked.retain(|name| !was_there(name));
        let too_large =
            listing.leave_out_over(&checkout.root, limits::NEW_FILES_BYTES, limits::NEW_FILES_BYTES);
        let has_changed = listing.changed().next().is_some();
        let tree = if has_changed { Some(git.stage(listing.changed()).await?) } else { None };
        Ok((tree, too_large.iter().map(|name| text_of(name)).collect()))
    }

    fn load(&self) -> Result<StartState> {
        load_json(&self.file).map_err(Error::io("read", &self.file))
    }

    fn save(&self, start: &StartState) -> Result<()> {
        let made = fs::create_dir_all(self.file.with_file_name(""));
        made.and_then(|()| fs::write(&self.file, serde_json::to_vec(start)?))
            .map_err(Error::io("write", &self.file))
    }
}

/// Several homes can share a data directory, so a job is known by its directory.
fn file_of(WorkdirSpec { project, out_dir, .. }: &WorkdirSpec) -> PathBuf {
    project.data_dir.join(layout::START_STATES).join(fingerprint([out_dir.as_os_str().as_encoded_bytes()]))
}

fn text_of(name: &Path) -> String {
    name.to_string_lossy().into_owned()
}
