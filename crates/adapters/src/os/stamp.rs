//! Tells that a file has changed, without reading it.

use std::{fs::Metadata, io, path::Path};

use filetime::FileTime;
use serde::{Deserialize, Serialize};

use super::files;

/// Changes whenever its file does, even if that file's times are set back. Times are in nanoseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileStamp {
    pub changed_at: i64,
    pub written_at: i64,
    size: u64,
    inode: u64,
}

impl FileStamp {
    /// Whether a file that was stamped at `stamped` is sure to get another stamp if it changes after `time`. The system's
    /// clock for that is coarse, and some file systems count in whole seconds or in pairs of them.
    pub fn is_old_enough(stamped: i64, time: i64) -> bool {
        const SECOND: i64 = 1_000_000_000;
        let slack = if stamped % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        stamped < time.saturating_sub(slack)
    }

    /// Whether a directory with this stamp is sure to have another once a name in it changes after `time`. On Windows a
    /// directory's stamp changes late.
    pub fn is_settled(self, time: i64) -> bool {
        cfg!(unix) && Self::is_old_enough(self.changed_at, time)
    }

    pub fn of(file: &Metadata) -> Self {
        let written = FileTime::from_last_modification_time(file);
        Self {
            changed_at: files::changed_at(file),
            written_at: nanoseconds(written.unix_seconds(), written.nanoseconds().into()),
            size: file.len(),
            inode: files::inode(file),
        }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|file| Self::of(&file))
    }

    /// [`Self::at`] for the names in one directory. That is twice as fast as by their whole paths.
    #[cfg(unix)]
    #[allow(
        clippy::useless_conversion,
        clippy::unnecessary_fallible_conversions,
        reason = "the types differ by system"
    )]
    pub fn within(directory: &Path) -> io::Result<impl Fn(&str) -> Option<Self> + use<>> {
        let directory = std::fs::File::open(directory)?;
        Ok(move |name: &str| {
            let file = rustix::fs::statat(&directory, name, rustix::fs::AtFlags::SYMLINK_NOFOLLOW).ok()?;
            Some(Self {
                changed_at: nanoseconds(file.st_ctime.into(), file.st_ctime_nsec.try_into().ok()?),
                written_at: nanoseconds(file.st_mtime.into(), file.st_mtime_nsec.try_into().ok()?),
                size: file.st_size.try_into().ok()?,
                inode: file.st_ino.into(),
            })
        })
    }

    /// A listing is faster on Windows, and a directory's own stamp changes late there.
    #[cfg(windows)]
    pub fn within(_directory: &Path) -> io::Result<fn(&str) -> Option<Self>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn nanoseconds(seconds: i64, rest: i64) -> i64 {
    seconds.saturating_mul(1_000_000_000).saturating_add(rest)
}
