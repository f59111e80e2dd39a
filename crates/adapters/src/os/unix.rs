//! Files, sockets and services on Linux and macOS.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::Path,
};

use interprocess::local_socket::{GenericFilePath, Name, ToFsName, tokio::Stream};
use tokio::signal::unix::{SignalKind, signal};

/// A socket's address holds about this many bytes of path.
const SOCKET_PATH_BYTES: usize = 100;

pub const SHELL: &str = "/bin/sh";

/// Gives the [`SHELL`] a command line to run.
pub fn pass_to_shell(shell: &mut tokio::process::Command, line: &str) {
    shell.args(["-c", "--", line]);
}

/// Closes a directory to other users, unless it is one that everybody shares, like `/tmp`.
pub fn make_private(directory: &Path) -> io::Result<()> {
    let mode = fs::metadata(directory)?.permissions().mode();
    if mode & 0o077 == 0 || mode & 0o1000 != 0 {
        return Ok(());
    }
    fs::set_permissions(directory, Permissions::from_mode(0o700))
}

/// Makes `name` in `directory` a symbolic link to `original`.
pub fn link_in(directory: &cap_std::fs::Dir, original: &Path, name: &Path) -> io::Result<()> {
    directory.symlink_contents(original, name)
}

/// The number of the user who runs this.
pub fn user_id() -> Option<u32> {
    Some(rustix::process::getuid().as_raw())
}

/// Makes the names in a directory survive a power cut.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    File::open(directory)?.sync_all()
}

/// Makes all that has been written below `directory` survive a power cut. A call for each file would take far longer.
pub fn sync_files(directory: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(directory)?)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    sync_directory(directory)
}

/// Calls `action` with the name of the socket `file` in `directory`.
pub async fn with_socket_name<T>(
    directory: &Path,
    file: &str,
    action: impl AsyncFnOnce(Name<'static>) -> io::Result<T>,
) -> io::Result<T> {
    let path = directory.join(file);
    if path.as_os_str().len() <= SOCKET_PATH_BYTES || !cfg!(target_os = "linux") {
        return action(path.to_fs_name::<GenericFilePath>()?).await;
    }
    let handle = File::open(directory)?;
    let short_path = format!("/proc/self/fd/{}/{file}", handle.as_raw_fd());
    action(short_path.to_fs_name::<GenericFilePath>()?).await
}

/// Whether a server has the socket at `path`, whose file may have outlived it.
pub fn is_listening(path: &Path) -> bool {
    std::os::unix::net::UnixStream::connect(path).is_ok()
}

/// The process at the other end of `stream`, unless this one cannot see it.
pub fn peer_of(Stream::UdSocket(stream): &Stream) -> Option<u32> {
    stream.inner().peer_cred().ok()?.pid()?.try_into().ok().filter(|pid| *pid != 0)
}

/// Gives an HTTP client TLS that trusts the system's certificates, and those in the file `roots`.
#[cfg(feature = "chat")]
#[expect(deprecated, reason = "ring lacks only post-quantum key exchange; Cargo.toml says why it is chosen")]
pub fn with_tls(client: reqwest::ClientBuilder, roots: Option<&str>) -> io::Result<reqwest::ClientBuilder> {
    use std::sync::Arc;

    use rustls::pki_types::{CertificateDer, pem::PemObject};
    use rustls_platform_verifier::Verifier;

    let read = |path| CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>();
    let read =
        |path| read(path).map_err(|error| io::Error::other(format!("the certificates in {path}: {error}")));
    let roots = roots.map_or(Ok(Vec::new()), read)?;
    // The provider is not installed for the whole process, since that choice is an embedder's.
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier::new_with_extra_roots(roots, Arc::clone(&provider)).map_err(io::Error::other)?;
    let config = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config =
        config.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(client.tls_backend_preconfigured(config.with_no_client_auth()))
}

/// Sets up a child to outlive this process. Here the child sees to that, in [`leave_terminal`].
pub fn detach(_command: &mut tokio::process::Command) {}

/// Takes this process out of its parent's session, beyond the reach of Ctrl-C and hang-ups.
pub fn leave_terminal() {
    // This fails only for a group's leader, which is a service that someone runs in the foreground.
    let _ = rustix::process::setsid();
}

/// What a client in another language connects to.
pub fn socket_address(directory: &Path, file: &str) -> String {
    directory.join(file).display().to_string()
}

/// Resolves when this process is asked to end.
pub async fn terminated() {
    let signals = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
    let [Ok(mut terminate), Ok(mut interrupt)] = signals else { return std::future::pending().await };
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
}
