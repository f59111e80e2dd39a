//! Files that hold both what installing needs and what publishing needs. A job cannot read those, and gets a copy with
//! the logins for the user's own mirrors alone.

use std::{
    io,
    path::{Path, PathBuf},
};

use laneway_core::model::{NetworkHost, Vars};
use serde_json::json;

use super::{Context, JobEnv, read, registries::mirrors, tool_dir::ToolDir, user::UserDirs};

const NPMRC: &str = "npmrc";
const NETRC: &str = "netrc";
/// Yarn 1 reads `~/.npmrc` whatever it is told, and stops if it cannot.
const YARN_PRELOAD: &str = "const fs = require('fs'), readFile = fs.readFile;
if (/yarn/.test(process.argv[1])) fs.readFile = (path, ...rest) => readFile(path === ORIGINAL ? COPY : path, ...rest);
";

/// The user's settings that a job cannot read, because of logins in them that it has no need of.
pub(crate) fn settings_with_logins(env: &Vars) -> impl Iterator<Item = PathBuf> {
    let user = UserDirs::new(env);
    [user.npmrc(), user.home.join(".npmrc")].into_iter().filter(|file| {
        let text = read::text(file);
        text.lines().any(|line| npm_login(line).is_some())
            && npmrc_for(&text, &mirrors(env)).len() < text.len()
    })
}

pub fn set_up(Context { user, dirs, projects, .. }: &Context<'_>, env: &mut JobEnv) -> io::Result<()> {
    // No job can write here. An agent's own servers and hooks get these variables too, outside its sandbox.
    let tool_dir = || ToolDir::open(&dirs.caches);
    let npmrc = user.npmrc();
    if dirs.hides(&npmrc) && settings_with_logins(user.env).any(|file| file == npmrc) {
        let tool_dir = tool_dir()?;
        tool_dir.write_like(&npmrc, NPMRC.as_ref(), &npmrc_for(&read::text(&npmrc), &mirrors(user.env)));
        env.set("npm_config_userconfig", tool_dir.join(NPMRC));
        if projects.has("yarn.lock") {
            redirect_yarn(user, &tool_dir, env);
        }
    }
    let netrc = user.path_or("NETRC", ".netrc");
    if dirs.hides(&netrc) {
        let tool_dir = tool_dir()?;
        tool_dir.write_like(&netrc, NETRC.as_ref(), &netrc_for(&read::text(&netrc), &mirrors(user.env)));
        env.set("NETRC", tool_dir.join(NETRC));
    }
    Ok(())
}

/// Cargo's `credentials` without the token for crates.io, which only publishing needs.
pub fn cargo_credentials(file: &Path) -> String {
    let registries = read::toml(file, &["registries"]);
    let token = |(name, entry): (&str, &toml_edit::Item)| {
        // A string of JSON is one of TOML too.
        Some(format!("registries.{}.token = {}\n", json!(name), json!(entry.get("token")?.as_str()?)))
    };
    let tables = registries.as_table_like().into_iter().flat_map(|table| table.iter());
    tables.filter(|(name, _)| *name != "crates-io").filter_map(token).collect()
}

fn redirect_yarn(user: &UserDirs<'_>, tool_dir: &ToolDir, env: &mut JobEnv) {
    let quoted = |path: PathBuf| json!(path.to_string_lossy());
    let (original, copy) = (quoted(user.home.join(".npmrc")), quoted(tool_dir.join(NPMRC)));
    let script = tool_dir.join("npmrc.cjs");
    tool_dir
        .write("npmrc.cjs".as_ref(), &format!("const ORIGINAL = {original}, COPY = {copy};\n{YARN_PRELOAD}"));
    let options = user.env.get("NODE_OPTIONS").unwrap_or_default();
    env.set("NODE_OPTIONS", format!("--require {} {options}", quoted(script)));
}

fn npmrc_for(text: &str, mirrors: &[NetworkHost]) -> String {
    let is_default = |line: &str| line.split('=').next().is_some_and(|key| key.trim() == "registry");
    let default = text.lines().rfind(|line| is_default(line)).and_then(|line| line.split("//").nth(1));
    let is_kept = |line: &&str| {
        // A login that names no registry is for the default one.
        npm_login(line).is_none_or(|address| is_mirror(address.or(default).unwrap_or_default(), mirrors))
    };
    text.split_inclusive('\n').filter(is_kept).collect()
}

/// For a line with a login, the address of its registry if it names one.
fn npm_login(line: &str) -> Option<Option<&str>> {
    let key = line.split('=').next()?.trim_start_matches(['#', ';', ' ', '\t']).trim_end();
    let is_login = ["_auth", "_authToken", "_password"].iter().any(|name| key.ends_with(name));
    is_login.then(|| key.strip_prefix("//"))
}

fn netrc_for(text: &str, mirrors: &[NetworkHost]) -> String {
    let words: Vec<_> =
        text.lines().filter(|it| !it.starts_with('#')).flat_map(str::split_whitespace).collect();
    let entries = words.chunk_by(|_, next| !["default", "machine", "macdef"].contains(next));
    let kept = entries.filter(|entry| matches!(entry, ["machine", host, ..] if is_mirror(host, mirrors)));
    kept.map(|entry| entry.join(" ") + "\n").collect()
}

fn is_mirror(address: &str, mirrors: &[NetworkHost]) -> bool {
    let name = address.split([':', '/']).next().unwrap_or_default().trim();
    name.parse::<NetworkHost>().is_ok_and(|host| mirrors.iter().any(|mirror| mirror.name() == host.name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_logins_for_mirrors_are_kept() {
        let mirrors = ["mirror.example:8080".parse().unwrap()];
        let kept = "registry=https://mirror.example:8080/\n//mirror.example:8080/:_authToken=a\n_auth = b\nfund=false\n";
        let dropped = "//registry.npmjs.org/:_authToken=c\n; //other.example/:_password=d\n";
        assert_eq!(npmrc_for(&format!("{dropped}{kept}"), &mirrors), kept);
        assert_eq!(npmrc_for("_authToken=a\n", &mirrors), "");

        let netrc = "machine git.example login a password b\nmachine mirror.example\n login c\n password d\ndefault password e";
        assert_eq!(netrc_for(netrc, &mirrors), "machine mirror.example login c password d\n");
    }
}
