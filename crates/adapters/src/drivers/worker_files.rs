//! A directory for what Laneway writes for one worker's process.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use laneway_core::{Failure, FailureKind, model::Vars};

use crate::{
    home::{HOME_MIRRORS, WORKER_FILES},
    os::{self, tree},
};

/// One process's directory in Laneway's home, where no confined worker can write. Dropping it deletes it.
#[derive(Default)]
pub struct WorkerFiles(PathBuf);

impl WorkerFiles {
    /// A keeper's workers take turns with one name, so each clears away what a killed one has left.
    pub fn new(home: &Path, env: &Vars) -> Self {
        Self::within(&home.join(WORKER_FILES), env)
    }

    /// One that no other worker can read.
    pub fn for_mirrors(home: &Path, env: &Vars) -> Self {
        Self::within(&home.join(HOME_MIRRORS), env)
    }

    fn within(directory: &Path, env: &Vars) -> Self {
        let name = env.get(tree::TAG).map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned);
        let path = directory.join(name);
        let _ = fs::remove_dir_all(&path);
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes the file `name`, with the directories above it, and gives its path.
    pub fn write(&self, name: &str, text: &str) -> Result<PathBuf, Failure> {
        let path = self.0.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.map_err(|error| unwritable(&path, &error)).map(|()| path)
    }

    /// Writes a script that can be run, and gives its path.
    pub fn write_program(&self, name: &str, text: &str) -> Result<PathBuf, Failure> {
        let path = self.write(name, text)?;
        os::files::set_mode(&path, 0o700).map_err(|error| unwritable(&path, &error)).map(|()| path)
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(FailureKind::Error, format!("cannot write {}: {error}", path.display()))
}

impl Drop for WorkerFiles {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
