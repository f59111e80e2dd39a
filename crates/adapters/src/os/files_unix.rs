//! What copying and replacing files needs, on Linux and macOS.

use std::{
    ffi::OsStr,
    fs::{self, Metadata, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileTypeExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

pub use std::os::unix::fs::symlink;

/// The path that git means by these bytes.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// When anything about a file last changed, in nanoseconds since 1970. No program can set this time.
pub fn changed_at(file: &Metadata) -> i64 {
    file.ctime().saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec())
}

/// The number that tells a file from another that has taken its name.
pub fn inode(file: &Metadata) -> u64 {
    file.ino()
}

pub fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.file_type().is_socket())
}

/// Whether this user could write to an existing path, outside any sandbox.
pub fn can_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// Lets a directory's owner list and change it.
pub fn grant_owner_access(directory: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.mode() & 0o700 == 0o700 {
        return Ok(());
    }
    fs::set_permissions(directory, Permissions::from_mode(metadata.mode() | 0o700))
}

/// The permissions for a `new` file that replaces an `old` one: the old ones, and executable if the new one is.
pub fn inherited_permissions(old: &Metadata, new: &Metadata) -> Permissions {
    let (mode, is_executable) = (old.mode() & 0o777, new.mode() & 0o100 != 0);
    Permissions::from_mode(match (mode & 0o100 != 0, is_executable) {
        (false, true) => mode | (mode & 0o444) >> 2,
        (true, false) => mode & 0o666,
        _ => mode,
    })
}

/// A file's permissions, as [`set_mode`] takes them.
pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o777
}

/// Gives a file these permission bits.
pub fn set_mode(file: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(file, Permissions::from_mode(mode))
}
