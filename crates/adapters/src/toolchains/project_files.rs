//! Finds the files that show which tools a job may use.

use std::path::{Path, PathBuf};

use laneway_core::base::layout;

use super::{JobDirs, TABLE, TableSection, section};
use crate::paths::dir_entries;

static KNOWN_FILES: TableSection = TableSection::new(|| section(TABLE, "project files"));
/// Directories of other people's code, or of output.
const PASSED_OVER: [&str; 5] = ["build", "node_modules", "target", "vendor", "venv"];
/// How far below a job's directory projects are looked for, and in how many directories.
const DEPTH: usize = 2;
const DIRECTORIES: usize = 128;

/// The known project files in a job's directory, above it as far as the top, and a little way below it.
pub struct ProjectFiles(Vec<(PathBuf, &'static str)>);

impl ProjectFiles {
    pub fn of(dirs: &JobDirs) -> Self {
        let mut found = Vec::new();
        let mut queue = vec![(dirs.cwd.clone(), 0)];
        let mut next = 0;
        while let Some((directory, depth)) = queue.get(next).filter(|_| next < DIRECTORIES).cloned() {
            next += 1;
            let mut below = Vec::new();
            for entry in dir_entries(&directory) {
                let name = entry.file_name();
                let name = name.to_string_lossy();
                if let Some(file_name) = KNOWN_FILES.iter().find(|file_name| **file_name == name) {
                    found.push((directory.clone(), *file_name));
                } else if depth < DEPTH
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !name.starts_with('.')
                    && !PASSED_OVER.contains(&&*name)
                    && !(dirs.is_lane_dir && depth == 0 && name == layout::JOBS)
                {
                    below.push((entry.path(), depth + 1));
                }
            }
            below.sort();
            queue.extend(below);
        }
        for directory in dirs.cwd.ancestors().skip(1).take_while(|it| it.starts_with(&dirs.top)) {
            let files = KNOWN_FILES.iter().filter(|file_name| directory.join(file_name).exists());
            found.extend(files.map(|file_name| (directory.to_owned(), *file_name)));
        }
        found.sort();
        Self(found)
    }

    /// The directories that hold `file_name`, each before those below it.
    pub fn with(&self, file_name: &'static str) -> impl Iterator<Item = &Path> {
        debug_assert!(KNOWN_FILES.contains(&file_name));
        self.0.iter().filter(move |(_, found)| *found == file_name).map(|(directory, _)| directory.as_path())
    }

    pub fn has(&self, file_name: &'static str) -> bool {
        self.with(file_name).next().is_some()
    }
}
