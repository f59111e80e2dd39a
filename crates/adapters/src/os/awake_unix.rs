//! Keeps a Linux or macOS machine from sleeping, through the system's own program.

use std::process::Stdio;

use laneway_core::model::Vars;

use crate::paths;

/// The programs to try in turn, each of which keeps the machine awake while it runs the command after its arguments.
#[cfg(target_os = "macos")]
const PROGRAMS: &[(&str, &[&str])] = &[("caffeinate", &["-i"])];
/// A remote login may not block sleep, but may keep the machine from counting as idle. That is the second choice,
/// since some desktops then leave the screen unlocked.
#[cfg(not(target_os = "macos"))]
const PROGRAMS: &[(&str, &[&str])] = &[
    ("systemd-inhibit", &["--what=sleep", "--who=Laneway", "--why=Jobs are unfinished"]),
    ("systemd-inhibit", &["--what=idle", "--who=Laneway", "--why=Jobs are unfinished"]),
];

/// Keeps the machine awake, if it can, until the future is dropped or this process dies. It never resolves.
pub async fn keep_awake(env: &Vars) {
    let env = env.without_secrets();
    for (name, args) in PROGRAMS {
        let Some(program) = paths::on_path(name.as_ref(), &env) else { continue };
        let mut command = super::command(&program, &env);
        command.args(*args).arg("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let Ok(mut child) = command.spawn() else { continue };
        // `cat` ends when this pipe closes, which the system sees to even if this process is killed.
        let _pipe = child.stdin.take();
        if let Ok(status) = child.wait().await {
            tracing::info!("`{name}` does not keep the machine awake: it ended with {status}");
        }
    }
    std::future::pending().await
}
