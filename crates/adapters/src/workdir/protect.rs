//! Protected paths: what they held before the worker began, and what differs now.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use laneway_core::{
    Error,
    base::limits,
    model::{
        check::{CheckName, Evidence},
        workdir::WorkdirSpec,
    },
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{blocking, checkout::root_of, generated::NEVER_SOURCE};
use crate::{files, home::Home, logs::LogFiles};

/// How many differences are named.
const NAMED: usize = 50;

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
struct Notes {
    /// How far above the job's directory the checkout's top is.
    height: usize,
    /// The `.gitignore` of each directory, from that top. The worker's own say nothing about what is protected.
    rules: BTreeMap<PathBuf, String>,
    digests: BTreeMap<String, String>,
    /// The files that checks have made there.
    litter: BTreeSet<String>,
    /// The paths that were looked at. A follow-up can name more.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// The plan's count of renewals when they were.
    #[serde(default)]
    renewals: u32,
}

impl Baseline {
    /// The baseline of `workdir_spec`, whose files are really in `cwd`.
    pub(super) fn of(home: &Home, workdir_spec: &WorkdirSpec, cwd: &Path) -> Option<Self> {
        let (plan, file) = (workdir_spec.plan.as_ref()?, Self::file_of(home, workdir_spec)?);
        Some(Self { cwd: cwd.to_owned(), paths: plan.protect.clone(), renewals: plan.renewals, file })
    }

    /// The file that notes the protected paths of `workdir_spec`, if it has any.
    pub fn file_of(home: &Home, workdir_spec: &WorkdirSpec) -> Option<PathBuf> {
        let plan = workdir_spec.plan.as_ref().filter(|plan| !plan.protect.is_empty())?;
        Some(LogFiles::new(home).baseline(plan.since.unwrap_or(workdir_spec.job)))
    }

    /// Takes note of the paths that no earlier attempt has.
    pub(super) async fn take(mut self) -> Result<(), Error> {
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
            if let Some(path) = self.paths.iter().map(|path| self.cwd.join(path)).find(|path| !path.exists())
            {
                let reason = "there is no such file or directory (patterns are not expanded)".into();
                return Err(Error::Path { path, role: "a protected path", reason });
            }
            let height = root_of(&self.cwd).map_or(0, |root| self.cwd.iter().count() - root.iter().count());
            let mut notes = earlier.unwrap_or(Notes { height, renewals: self.renewals, ..Notes::default() });
            let top = self.top(&notes);
            let read = |directory: &Path| {
                let text = String::from_utf8_lossy(&fs::read(top.join(directory).join(".gitignore")).ok()?)
                    .into_owned();
                Some(notes.rules.entry(directory.to_owned()).or_insert(text).clone())
            };
            let mut digests = self.digests(top, read)?;
            digests.append(&mut notes.digests);
            notes.digests = digests;
            notes.paths.extend_from_slice(&self.paths);
            self.save(&notes)
        })
        .await
    }

    pub(super) async fn compare(self) -> Evidence {
        evidence(
            blocking(move || {
                self.look().map(|(_, changed, added)| {
                    changed.into_iter().chain(added.iter().map(|name| format!("added: {name}"))).collect()
                })
            })
            .await,
        )
    }

    /// Compares them after the checks. What has been added since the last comparison is the checks' own, and never counts again.
    pub(super) async fn compare_after_checks(self) -> Evidence {
        let look = move || {
            let (mut notes, changed, added) = self.look()?;
            if !added.is_empty() {
                notes.litter.extend(added);
                self.save(&notes)?;
            }
            Ok(changed.into_iter().map(|change| format!("{change}, while the checks ran")).collect())
        };
        evidence(blocking(look).await)
    }

    /// The notes, what has become of the files in them, and the names of new ones.
    fn look(&self) -> Result<(Notes, Vec<String>, Vec<String>), Error> {
        let notes = self.load()?;
        let mut now = self.digests(self.top(&notes), |directory| notes.rules.get(directory).cloned())?;
        let change = |(name, was): (&String, &String)| match now.remove(name) {
            None => Some(format!("deleted: {name}")),
            Some(digest) => (digest != *was).then(|| format!("changed: {name}")),
        };
        let changed = notes.digests.iter().filter_map(change).collect();
        let added = now.into_keys().filter(|name| !notes.litter.contains(name)).collect();
        Ok((notes, changed, added))
    }

    /// Files that the `rules` of a directory above them ignore are left out, unless they are named themselves.
    fn digests(
        &self,
        top: &Path,
        mut rules: impl FnMut(&Path) -> Option<String>,
    ) -> Result<BTreeMap<String, String>, Error> {
        let from =
            |base: &Path, path: &Path| path.strip_prefix(base).unwrap_or(path).iter().collect::<PathBuf>();
        let mut matchers = BTreeMap::<PathBuf, Option<Gitignore>>::new();
        let mut is_ignored = |path: &Path, is_dir| {
            let verdict = |directory: &Path| {
                let matcher = matchers
                    .entry(directory.to_owned())
                    .or_insert_with(|| matcher(directory, &rules(directory)?));
                let found = matcher.as_ref()?.matched(path, is_dir);
                (!found.is_none()).then(|| found.is_ignore())
            };
            NEVER_SOURCE.iter().chain(&[".git"]).any(|name| path.ends_with(name))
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
                if digests.len() > limits::PROTECTED_FILES {
                    let limit = limits::PROTECTED_FILES;
                    return Err(Error::Usage(format!(
                        "over {limit} files are protected; name smaller directories"
                    )));
                }
            }
        }
        Ok(digests)
    }

    fn top(&self, notes: &Notes) -> &Path {
        self.cwd.ancestors().nth(notes.height).unwrap_or(&self.cwd)
    }

    fn load(&self) -> Result<Notes, Error> {
        files::load(&self.file).map_err(Error::io("read", &self.file))
    }

    /// A power cut must not let a second look take the worker's changes for the original.
    fn save(&self, notes: &Notes) -> Result<(), Error> {
        files::save_synced(&self.file, notes).map_err(Error::io("write", &self.file))
    }
}

fn evidence(changes: Result<Vec<String>, Error>) -> Evidence {
    match changes {
        Ok(changes) if changes.is_empty() => Evidence::new(CheckName::Protection, true, "unchanged", ""),
        Ok(changes) => {
            let outcome = format!("{} changed; put back what was there", changes.len());
            Evidence::new(
                CheckName::Protection,
                false,
                outcome,
                changes[..changes.len().min(NAMED)].join("\n"),
            )
        }
        Err(error) => Evidence::new(CheckName::Protection, false, "", "")
            .blocked(error, "Mend that, or protect other paths."),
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

/// Of a link's target, and of the contents of a regular file. Reading anything else could block.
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
