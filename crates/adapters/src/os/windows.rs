//! Files, named pipes and services on Windows.

use std::{io, path::Path};

use interprocess::local_socket::{GenericNamespaced, Name, ToNsName, tokio::Stream, traits::StreamCommon};
use laneway_core::base::id::fingerprint;

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub const SHELL: &str = "cmd.exe";

/// Gives the [`SHELL`] a command line to run. It strips the outer quotes, and knows no escapes.
pub fn pass_to_shell(shell: &mut tokio::process::Command, line: &str) {
    shell.raw_arg(format!("/d /s /c \"{line}\""));
}

/// A directory in the user's profile inherits the profile's private access list.
pub fn make_private(_directory: &Path) -> io::Result<()> {
    Ok(())
}

/// Making a symbolic link takes a privilege that most users lack.
pub fn link_in(_directory: &cap_std::fs::Dir, _original: &Path, _name: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Users have no numbers here.
pub fn user_id() -> Option<u32> {
    None
}

/// NTFS journals a file's name along with its contents.
pub fn sync_directory(_directory: &Path) -> io::Result<()> {
    Ok(())
}

/// Only an administrator may flush a volume, so this is left to the system, which does it within seconds.
pub fn sync_files(_directory: &Path) -> io::Result<()> {
    Ok(())
}

/// Calls `action` with the name of the pipe that stands for the socket `file` in `directory`.
pub async fn with_socket_name<T>(
    directory: &Path,
    file: &str,
    action: impl AsyncFnOnce(Name<'static>) -> io::Result<T>,
) -> io::Result<T> {
    action(pipe_name(directory, file).to_ns_name::<GenericNamespaced>()?).await
}

/// What a client in another language connects to.
pub fn socket_address(directory: &Path, file: &str) -> String {
    format!(r"\\.\pipe\{}", pipe_name(directory, file))
}

/// Whether a server has the pipe at `path`, which ends with it.
pub fn is_listening(path: &Path) -> bool {
    path.exists()
}

/// The process at the other end of `stream`.
pub fn peer_of(stream: &Stream) -> Option<u32> {
    stream.peer_creds().ok()?.pid()
}

/// Gives an HTTP client the system's TLS, which takes its certificates from the system alone.
#[cfg(feature = "chat")]
pub fn with_tls(client: reqwest::ClientBuilder, _roots: Option<&str>) -> io::Result<reqwest::ClientBuilder> {
    Ok(client.tls_backend_native())
}

/// Sets up a child to outlive this process and its console.
pub fn detach(command: &mut tokio::process::Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Here the parent has seen to that, in [`detach`].
pub fn leave_terminal() {}

/// Resolves when this process is asked to end.
pub async fn terminated() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

fn pipe_name(directory: &Path, file: &str) -> String {
    format!("laneway-{}", fingerprint([&*directory.to_string_lossy(), file]))
}
