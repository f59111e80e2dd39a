//! Mounts that only one program sees, for what Landlock cannot express.

use std::{
    ffi::CString,
    io,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::Command,
    sync::LazyLock,
};

use rustix::{
    fs::{Mode, OFlags, StatVfsMountFlags},
    mount::{MountFlags, MountPropagationFlags},
    process::{getegid, geteuid},
    thread::UnshareFlags,
};

use super::Mount;

/// Whether this system lets a program have mounts of its own.
pub fn can_mount() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let mut trial = Command::new(super::SHELL);
        let mounts = [Mount::ReadOnly(std::env::temp_dir())];
        mount(trial.args(["-c", ":"]), &mounts).and_then(|()| trial.status()).is_ok()
    });
    *WORKS
}

/// Has `command` make these mounts, in order, before its program starts, or else fail to start.
#[expect(
    unsafe_code,
    reason = "only the child may have its mounts changed, so it happens between fork and exec"
)]
pub fn mount(command: &mut Command, mounts: &[Mount]) -> io::Result<()> {
    let name = |path: &Path| CString::new(path.as_os_str().as_bytes());
    let prepare = |mount: &Mount| match mount {
        Mount::Bind { from, to } => Ok((Some(name(from)?), name(to)?, None)),
        Mount::ReadOnly(path) => Ok((Some(name(path)?), name(path)?, Some(read_only_flags(path)?))),
        Mount::Hide(path) if path.is_dir() => Ok((None, name(path)?, None)),
        // A device cannot be opened on a mount that allows none.
        Mount::Hide(path) => {
            let null = Path::new("/dev/null");
            Ok((Some(name(null)?), name(path)?, Some(read_only_flags(null)? | MountFlags::NODEV)))
        }
    };
    // A socket may have gone since it was found, and then needs no cover.
    let is_there = |mount: &&Mount| !matches!(mount, Mount::Hide(path) if !path.exists());
    let mounts = mounts.iter().filter(is_there).map(prepare).collect::<io::Result<Vec<_>>>()?;
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let identity = [
        (c"/proc/self/setgroups", "deny".to_owned()),
        (c"/proc/self/uid_map", format!("{user} {user} 1")),
        (c"/proc/self/gid_map", format!("{group} {group} 1")),
    ];
    let enter = move || {
        let as_user = if user == 0 { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
        // SAFETY: the table of descriptors is not among what is unshared.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS | as_user) }?;
        for (file, line) in identity.iter().filter(|_| user != 0) {
            let file = rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, line.as_bytes())?;
        }
        rustix::mount::mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        for (from, to, flags) in &mounts {
            match from {
                Some(from) => rustix::mount::mount_bind_recursive(&**from, &**to)?,
                None => rustix::mount::mount(c"tmpfs", &**to, c"tmpfs", MountFlags::RDONLY, c"mode=0")?,
            }
            if let Some(flags) = flags {
                rustix::mount::mount_remount(&**to, *flags, c"")?;
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes system calls on what was prepared above. It neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

/// A namespace may not drop the restrictions that a mount came with, so they are named again.
fn read_only_flags(path: &Path) -> io::Result<MountFlags> {
    let kept = StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC;
    let kept = MountFlags::from_bits_truncate((rustix::fs::statvfs(path)?.f_flag & kept).bits() as u32);
    Ok(MountFlags::BIND | MountFlags::RDONLY | kept)
}
