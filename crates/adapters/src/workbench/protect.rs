//! Protected paths: what they held before the worker began, and what differs now.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use laneway_core::{Error, check::Evidence, inspection::Inspection, limits};
use sha2::{Digest, Sha256};

use super::blocking;
use crate::{files, home::Home};

/// What this check is called.
pub(super) const NAME: &str = "protected paths";
/// How many differences are named.
const NAMED: usize = 50;
/// What merely running tests leaves beside them, in a project that does not ignore it.
const CACHES: [&str; 3] = [".git", ".pytest_cache", "__pycache__"];

/// The digest of each file, under its path from the job's directory.
type Digests = BTreeMap<String, String>;

/// A job's protected paths, and the file in which their digests are kept where no worker can write.
pub(super) struct Baseline {
    cwd: PathBuf,
    paths: Vec<PathBuf>,
    file: PathBuf,
}

impl Baseline {
    pub fn of(home: &Home, inspection: &Inspection) -> Option<Self> {
        let plan = inspection.plan.as_ref().filter(|plan| !plan.protect.is_empty())?;
        let file = home.logs().join(format!("{}.protected.json", plan.since.unwrap_or(inspection.job)));
        Some(Self { cwd: inspection.cwd.clone(), paths: plan.protect.clone(), file })
    }

    /// Takes note of the files, unless an earlier attempt has.
    pub async fn take(self) -> Result<(), Error> {
        blocking(move || {
            if self.file.exists() {
                return Ok(());
            }
            if let Some(path) = self.paths.iter().map(|path| self.cwd.join(path)).find(|path| !path.exists())
            {
                let reason = "there is no such file or directory (patterns are not expanded)".into();
                return Err(Error::Path { path, role: "a protected path", reason });
            }
            // A power cut must not let a second look take the worker's changes for the original.
            files::save_synced(&self.file, &self.digests()?).map_err(Error::io("write", &self.file))
        })
        .await
    }

    pub async fn compare(self) -> Evidence {
        let (passed, outcome, output) = match blocking(move || self.differences()).await {
            Ok(changes) if changes.is_empty() => (true, "unchanged".into(), String::new()),
            Ok(changes) => {
                let outcome = format!("{} changed; put back what was there", changes.len());
                (false, outcome, changes[..changes.len().min(NAMED)].join("\n"))
            }
            Err(error) => (false, "could not be compared".into(), error.to_string()),
        };
        Evidence { name: NAME.into(), passed, outcome, output }
    }

    fn differences(&self) -> Result<Vec<String>, Error> {
        let saved = fs::read(&self.file).map_err(Error::io("read", &self.file))?;
        let before: Digests = serde_json::from_slice(&saved).map_err(Error::io("read", &self.file))?;
        let now = self.digests()?;
        let changed = before.iter().filter_map(|(name, was)| {
            // A file that has since been ignored is still protected.
            match now.get(name).cloned().or_else(|| digest(&self.cwd.join(name)).ok()) {
                None => Some(format!("deleted: {name}")),
                Some(digest) => (digest != *was).then(|| format!("changed: {name}")),
            }
        });
        let added =
            now.keys().filter(|name| !before.contains_key(*name)).map(|name| format!("added: {name}"));
        Ok(changed.chain(added).collect())
    }

    /// Files that git would ignore are left out, unless they are named themselves.
    fn digests(&self) -> Result<Digests, Error> {
        let mut digests = Digests::new();
        for top in self.paths.iter().map(|path| self.cwd.join(path)).filter(|top| top.exists()) {
            let mut walk = ignore::WalkBuilder::new(&top);
            walk.hidden(false).ignore(false).git_global(false);
            walk.filter_entry(|entry| !CACHES.iter().any(|cache| entry.file_name() == *cache));
            for entry in walk.build() {
                let entry = entry.map_err(Error::io("list", &top))?;
                if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
                    let name: PathBuf =
                        entry.path().strip_prefix(&self.cwd).unwrap_or(entry.path()).iter().collect();
                    let digest = digest(entry.path()).map_err(Error::io("read", entry.path()))?;
                    digests.insert(name.to_string_lossy().into_owned(), digest);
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
