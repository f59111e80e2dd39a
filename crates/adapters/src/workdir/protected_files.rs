//! Protected paths: what they held before the worker began, and what differs now.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use laneway_core::{
    Error, Result,
    base::limits::PROTECTED_FILES,
    model::{CheckName, Evidence, WorkdirSpec},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{file_kind::NEVER_SOURCE, git::lossy, job_workdir::JobWorkdir};
use crate::{
    disk::{blocking, load_json, save_json},
    drivers::is_placeholder,
    home::Home,
    logs::LogFiles,
    paths::checkout_root,
};

/// How many differences are named.
const MAX_NAMED: usize = 50;

/// A job's protected paths, and the file in which they are noted where no worker can write.
#[derive(Clone)]
pub(crate) struct Baseline {
    cwd: PathBuf,
    paths: Vec<PathBuf>,
    renewals: u32,
    file: PathBuf,
}

/// Paths are relative, so that they hold in any copy of the checkout.
#[derive(Default, Serialize, Deserialize)]
struct SavedBaseline {
    /// How far above the job's directory the checkout's top is.
    height: usize,
    /// The `.gitignore` of each directory, from that top. The worker's own say nothing about what is protected.
    rules: BTreeMap<PathBuf, String>,
    digests: BTreeMap<String, String>,
    /// The files that checks have made there.
    #[serde(rename = "litter")]
    made_by_checks: BTreeSet<String>,
    /// The paths that were looked at. A follow-up can name more.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// The plan's count of renewals when the paths were noted.
    #[serde(default)]
    renewals: u32,
}

impl Baseline {
    /// The baseline of the job that runs in `workdir`, if it has protected paths.
    pub(super) fn of(workdir: &JobWorkdir<'_>) -> Option<Self> {
        let (plan, file) = (workdir.spec.plan.as_ref()?, Self::file_of(workdir.home, workdir.spec)?);
        Some(Self { cwd: workdir.cwd.clone(), paths: plan.protect.clone(), renewals: plan.renewals, file })
    }

    /// The file that notes the protected paths of `spec`, if it has any.
    pub fn file_of(home: &Home, spec: &WorkdirSpec) -> Option<PathBuf> {
        let plan = spec.plan.as_ref().filter(|plan| !plan.protect.is_empty())?;
        Some(LogFiles::new(home).baseline(plan.baseline_job.unwrap_or(spec.job)))
    }

    /// Takes note of the paths that no earlier attempt has.
    pub(super) async fn take(mut self) -> Result<()> {
        blocking(move || {
            let earlier = self.file.exists().then(|| self.load()).transpose()?;
            let earlier = earlier.filter(|notes| notes.renewals >= self.renewals);
            if let Some(notes) = &earlier {
                // Notes that list no paths are of all that their job named.
                self.paths.retain(|path| !notes.paths.is_empty() && !notes.paths.contains(path));
                if self.paths.is_empty() {
                    return Ok(());
                }
            }
            if let Some(path) = self.paths.iter().map(|it| self.cwd.join(it)).find(|it| !it.exists()) {
                let reason = "there is no such file or directory (patterns are not expanded)".into();
                return Err(Error::Path { path, role: "a protected path", reason });
            }
            let height =
                checkout_root(&self.cwd).map_or(0, |root| self.cwd.iter().count() - root.iter().count());
            let first = SavedBaseline { height, renewals: self.renewals, ..Default::default() };
            let mut notes = earlier.unwrap_or(first);
            let top = self.top(&notes);
            let read = |directory: &Path| {
                let text = lossy(&fs::read(top.join(directory).join(".gitignore")).ok()?);
                Some(notes.rules.entry(directory.to_owned()).or_insert(text).clone())
            };
            for (name, digest) in self.digests(top, read)? {
                notes.digests.entry(name).or_insert(digest);
            }
            notes.paths.extend_from_slice(&self.paths);
            self.save(&notes)
        })
        .await?
    }

    pub(super) async fn compare(self) -> Evidence {
        let compare = move || {
            let (_, changed, added) = self.differences()?;
            Ok(changed.into_iter().chain(added.iter().map(|name| format!("added: {name}"))).collect())
        };
        evidence(blocking(compare).await.flatten())
    }

    /// Compares the paths after the checks. What has been added since the last comparison is the checks' own, and never
    /// counts again.
    pub(super) async fn compare_after_checks(self) -> Evidence {
        let compare = move || {
            let (mut notes, changed, added) = self.differences()?;
            if !added.is_empty() {
                notes.made_by_checks.extend(added);
                self.save(&notes)?;
            }
            Ok(changed.into_iter().map(|change| format!("{change}, while the checks ran")).collect())
        };
        evidence(blocking(compare).await.flatten())
    }

    /// The notes, what has become of the files in them, and the names of new ones.
    fn differences(&self) -> Result<(SavedBaseline, Vec<String>, Vec<String>)> {
        let notes = self.load()?;
        let mut now = self.digests(self.top(&notes), |directory| notes.rules.get(directory).cloned())?;
        let change = |(name, was): (&String, &String)| match now.remove(name) {
            None => Some(format!("deleted: {name}")),
            Some(digest) => (digest != *was).then(|| format!("changed: {name}")),
        };
        let changed = notes.digests.iter().filter_map(change).collect();
        let added = now.into_keys().filter(|name| !notes.made_by_checks.contains(name)).collect();
        Ok((notes, changed, added))
    }

    /// The digest of each protected file.
    /// Files that the `rules` of a directory above them ignore are left out, unless they are named themselves.
    fn digests(
        &self,
        top: &Path,
        mut rules: impl FnMut(&Path) -> Option<String>,
    ) -> Result<BTreeMap<String, String>> {
        let from = |base: &Path, path: &Path| PathBuf::from_iter(path.strip_prefix(base).unwrap_or(path));
        let mut matchers = BTreeMap::<PathBuf, Option<Gitignore>>::new();
        let mut is_ignored = |path: &Path, is_dir| {
            let verdict = |directory: &Path| {
                let build = || matcher(directory, &rules(directory)?);
                let matcher = matchers.entry(directory.to_owned()).or_insert_with(build).as_ref()?;
                let found = matcher.matched(path, is_dir);
                (!found.is_none()).then(|| found.is_ignore())
            };
            NEVER_SOURCE.iter().chain(&[".git"]).any(|name| path.ends_with(name))
                || is_placeholder(top, path)
                || path.ancestors().skip(1).find_map(verdict) == Some(true)
        };
        let mut digests = BTreeMap::new();
        for named in self.paths.iter().map(|path| self.cwd.join(path)).filter(|named| named.exists()) {
            let walk = walkdir::WalkDir::new(&named).into_iter();
            for entry in walk.filter_entry(|it| {
                it.depth() == 0 || !is_ignored(&from(top, it.path()), it.file_type().is_dir())
            }) {
                let entry = entry.map_err(Error::io("list", &named))?;
                if !entry.file_type().is_dir() {
                    let digest = digest(entry.path()).map_err(Error::io("read", entry.path()))?;
                    digests.insert(from(&self.cwd, entry.path()).to_string_lossy().into_owned(), digest);
                }
                if digests.len() > PROTECTED_FILES {
                    let text =
                        format!("over {PROTECTED_FILES} files are protected; name smaller directories");
                    return Err(Error::Usage(text));
                }
            }
        }
        Ok(digests)
    }

    fn top(&self, notes: &SavedBaseline) -> &Path {
        self.cwd.ancestors().nth(notes.height).unwrap_or(&self.cwd)
    }

    fn load(&self) -> Result<SavedBaseline> {
        load_json(&self.file).map_err(Error::io("read", &self.file))
    }

    /// A power cut must not let a second look take the worker's changes for the original.
    fn save(&self, notes: &SavedBaseline) -> Result<()> {
        save_json(&self.file, notes).map_err(Error::io("write", &self.file))
    }
}

fn evidence(changes: Result<Vec<String>>) -> Evidence {
    let name = CheckName::Protection;
    match changes {
        Ok(changes) if changes.is_empty() => Evidence::new(name, true, "unchanged", ""),
        Ok(changes) => {
            let outcome = format!("{} changed; put back what was there", changes.len());
            Evidence::new(name, false, outcome, changes[..changes.len().min(MAX_NAMED)].join("\n"))
        }
        Err(error) => Evidence::new(name, false, "", "").blocked(error, "Mend that, or protect other paths."),
    }
}

fn matcher(directory: &Path, rules: &str) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(directory);
    for line in rules.trim_start_matches('\u{feff}').lines() {
        // Git passes over a line that is no pattern too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}

/// The digest of a link's target, and of the contents of a regular file. Reading anything else could block.
fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let (is_link, is_file) = (path.symlink_metadata()?.is_symlink(), path.is_file());
    hasher.update([u8::from(is_link), u8::from(is_file)]);
    if is_link {
        hasher.update(path.read_link()?.as_os_str().as_encoded_bytes());
    }
    if is_file {
        let (mut file, mut chunk) = (File::open(path)?, vec![0; 64 * 1024]);
        while let count @ 1.. = io::Read::read(&mut file, &mut chunk)? {
            hasher.update(&chunk[..count]);
        }
    }
    Ok(hasher.finalize().iter().take(16).map(|byte| format!("{byte:02x}")).collect())
}
