//! A read-only directory inside a writable one, which Landlock cannot express.

use std::{
    ffi::CString,
    io,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::Path,
    process::Command,
    sync::OnceLock,
};

use rustix::{
    fs::{Mode, OFlags, StatVfsMountFlags},
    mount::{MountFlags, MountPropagationFlags},
    process::{getegid, geteuid},
    thread::UnshareFlags,
};

/// Has `command` see `directory` as read-only, if this system lets it have mounts of its own.
pub fn freeze(command: &mut tokio::process::Command, directory: &Path) {
    static WORKS: OnceLock<bool> = OnceLock::new();
    let works = WORKS.get_or_init(|| {
        let mut trial = Command::new(super::SHELL);
        remount(trial.args(["-c", ":"]), directory).and_then(|()| trial.status()).is_ok()
    });
    if *works {
        // It fails only for a directory that is gone.
        let _ = remount(command.as_std_mut(), directory);
    }
}

#[expect(
    unsafe_code,
    reason = "only the child may have its mounts changed, so it happens between fork and exec"
)]
fn remount(command: &mut Command, directory: &Path) -> io::Result<()> {
    let path = CString::new(directory.as_os_str().as_bytes())?;
    // A namespace may not drop the restrictions that the mount came with.
    let kept = StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC;
    let kept = MountFlags::from_bits_truncate((rustix::fs::statvfs(directory)?.f_flag & kept).bits() as u32);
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
            rustix::io::write(
                rustix::fs::open(*file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
                line.as_bytes(),
            )?;
        }
        rustix::mount::mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        rustix::mount::mount_bind_recursive(&*path, &*path)?;
        Ok(rustix::mount::mount_remount(&*path, MountFlags::BIND | MountFlags::RDONLY | kept, c"")?)
    };
    // SAFETY: the closure makes system calls on what was prepared above. It neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
    Ok(())
}
