//! What copying and replacing files needs, on Windows.

use std::{
    fs::{Metadata, Permissions},
    io,
    os::windows::fs::{MetadataExt, symlink_dir, symlink_file},
    path::{Path, PathBuf},
};

/// Windows counts time in steps of 100 nanoseconds, and was this far in 1970.
const UNIX_EPOCH: i64 = 116_444_736_000_000_000;

/// Makes a link, which takes Developer Mode or an administrator.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let is_directory = link.as_ref().with_file_name("").join(&target).is_dir();
    if is_directory { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// The path that git means by these bytes.
pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// When a file was last written, in nanoseconds since 1970.
pub fn changed_at(file: &Metadata) -> i64 {
    (file.last_write_time().cast_signed() - UNIX_EPOCH).saturating_mul(100)
}

/// A listing gives no number for a file, so only its time and size tell it from another.
pub fn inode(_file: &Metadata) -> u64 {
    0
}

/// Services listen on named pipes here, which are no files.
pub fn is_socket(_path: &Path) -> bool {
    false
}

/// Whether this user could write to an existing path, as far as its attributes say.
pub fn can_write(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| !file.permissions().readonly())
}

/// A directory's attributes keep nobody out.
pub fn grant_owner_access(_directory: &Path, _metadata: &Metadata) -> io::Result<()> {
    Ok(())
}

/// The permissions for a new file that replaces an `old` one.
pub fn inherited_permissions(old: &Metadata, _new: &Metadata) -> Permissions {
    old.permissions()
}

/// A file gets its permissions from its directory here.
pub fn mode(_file: &Metadata) -> u32 {
    0
}

/// There are no permissions to give a file.
pub fn set_mode(_file: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}
