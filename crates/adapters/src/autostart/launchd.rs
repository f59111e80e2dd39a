//! The start at login on macOS: a launchd agent. launchd reads the user's agents at each login.

use std::path::PathBuf;

use super::{Autostart, DaemonStart, Result, remove_file, write_file};

pub(super) fn install(entry: &Autostart, start: &DaemonStart) -> Result<String> {
    let file = agent_file(entry)?;
    write_file(&file, &agent(&entry.name, start))?;
    Ok(file.display().to_string())
}

pub(super) fn uninstall(entry: &Autostart) -> Result<Option<String>> {
    remove_file(&agent_file(entry)?)
}

fn agent_file(entry: &Autostart) -> Result<PathBuf> {
    Ok(entry.user_home()?.join(format!("Library/LaunchAgents/{}.plist", entry.name)))
}

/// The agent has no `KeepAlive`, so a daemon that exits stays away. With `AbandonProcessGroup`, its keepers go on.
fn agent(label: &str, DaemonStart { program, home, path }: &DaemonStart) -> String {
    let [program, home, path] = [program, home, path]
        .map(|text| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key>
  <array><string>{program}</string><string>daemon</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>
    <key>LANEWAY_HOME</key><string>{home}</string>
    <key>PATH</key><string>{path}</string>
  </dict>
  <key>RunAtLoad</key><true/>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_add_markup_to_an_agent() {
        let (program, home) = ("/R&D/laneway".into(), "/a \"b\" 50%/</string>".into());
        let agent = agent("laneway-1", &DaemonStart { program, home, path: "/bin".into() });
        assert!(agent.contains("<array><string>/R&amp;D/laneway</string><string>daemon</string>"), "{agent}");
        assert!(agent.contains("<string>/a \"b\" 50%/&lt;/string&gt;</string>\n"), "{agent}");
    }
}
