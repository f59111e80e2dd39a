//! Finds this program again, whatever an upgrade has done to its file since it started.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The path from which this process was started. It may hold a newer program by now, or none.
pub fn own() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux adds this to the name of a program whose file has been replaced or deleted.
    let original = path.to_str().and_then(|name| name.strip_suffix(" (deleted)")).filter(|_| !path.exists());
    Ok(original.map_or_else(|| path.clone(), PathBuf::from))
}

/// What to run in order to start `binary`. That is another path only if it is this program, and has been removed.
pub fn runnable(binary: &Path) -> PathBuf {
    if binary.exists() {
        return binary.to_owned();
    }
    match own() {
        Ok(own) if own == binary && cfg!(target_os = "linux") => "/proc/self/exe".into(),
        Ok(own) if own == binary => own.file_name().unwrap_or_default().into(),
        _ => binary.to_owned(),
    }
}
