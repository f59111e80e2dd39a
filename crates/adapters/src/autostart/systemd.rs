//! The start at login on Linux: a systemd user unit.

use std::path::PathBuf;

use super::{Autostart, DaemonStart, Result, remove_file, write_file};

pub(super) async fn install(entry: &Autostart<'_>, start: &DaemonStart) -> Result<String> {
    let file = unit_file(entry)?;
    let is_new = !file.exists();
    write_file(&file, &unit(start))?;
    // `enable` also has systemd read the file again.
    let enabled = entry.run("systemctl", &["--user", "enable", &unit_name(entry)]).await;
    if enabled.is_err() && is_new {
        remove_file(&file)?;
    }
    enabled.map(|()| file.display().to_string())
}

pub(super) async fn uninstall(entry: &Autostart<'_>) -> Result<Option<String>> {
    let file = unit_file(entry)?;
    if !file.exists() {
        return Ok(None);
    }
    entry.run("systemctl", &["--user", "disable", &unit_name(entry)]).await?;
    remove_file(&file)
}

fn unit_name(entry: &Autostart) -> String {
    format!("{}.service", entry.name)
}

fn unit_file(entry: &Autostart) -> Result<PathBuf> {
    let config = match entry.env.get("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute()) {
        Some(config) => config,
        None => entry.user_home()?.join(".config"),
    };
    Ok(config.join("systemd/user").join(unit_name(entry)))
}

fn unit(DaemonStart { program, home, path }: &DaemonStart) -> String {
    // Only a command line expands variables.
    let program = quoted(&program.replace('$', "$$"));
    let (home, path) = (quoted(&format!("LANEWAY_HOME={home}")), quoted(&format!("PATH={path}")));
    format!(
        r#"# Written by `laneway daemon install`. `laneway daemon uninstall` removes it.
[Unit]
Description=Laneway's daemon
StartLimitIntervalSec=5min
StartLimitBurst=5

[Service]
# systemd refuses a program whose path has a quote or a backslash, and takes any argument.
ExecStart=/bin/sh -c 'exec "$$0" daemon run' {program}
Environment={home}
Environment={path}
# The daemon exits by itself when it is idle, or when the home has one already. Only a killed one is started again.
Restart=on-abnormal
RestartSec=5
# Keepers and their workers outlive the daemon, and it outlives a worker that runs out of memory.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"#
    )
}

/// `text` as one word in a unit's file, where `%` starts a specifier.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
