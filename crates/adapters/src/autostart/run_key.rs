//! The start at login on Windows: a value of the user's `Run` key in the registry.

use super::{Autostart, DaemonStart, Result};

const KEY: &str = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run";

pub(super) async fn install(entry: &Autostart<'_>, start: &DaemonStart) -> Result<String> {
    let line = command_line(start);
    entry.run("reg", &["add", KEY, "/v", &entry.name, "/t", "REG_SZ", "/d", &line, "/f"]).await?;
    Ok(place(entry))
}

pub(super) async fn uninstall(entry: &Autostart<'_>) -> Result<Option<String>> {
    if !entry.output("reg", &["query", KEY, "/v", &entry.name]).await?.status.success() {
        return Ok(None);
    }
    entry.run("reg", &["delete", KEY, "/v", &entry.name, "/f"]).await?;
    Ok(Some(place(entry)))
}

fn place(entry: &Autostart) -> String {
    format!(r"{KEY}\{}", entry.name)
}

/// The value can set no variable, so the home is an argument. Its command gets a console window, so it only starts
/// the daemon, and exits.
fn command_line(DaemonStart { program, home, .. }: &DaemonStart) -> String {
    // A path has no quote in it, but a backslash at its end would escape the closing one.
    let extra_backslash = if home.ends_with('\\') { "\\" } else { "" };
    format!(r#""{program}" daemon start-in "{home}{extra_backslash}""#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_is_one_argument() {
        let line = |home: &str| {
            let program = r"C:\Program Files\laneway.exe".into();
            command_line(&DaemonStart { program, home: home.into(), path: String::new() })
        };
        assert_eq!(line(r"C:\R & D"), r#""C:\Program Files\laneway.exe" daemon start-in "C:\R & D""#);
        assert_eq!(line(r"D:\"), r#""C:\Program Files\laneway.exe" daemon start-in "D:\\""#);
    }
}
