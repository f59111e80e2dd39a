//! Reads just enough of a config of git's to know what it can have git run.

use crate::toolchains::{TableSection, section};

static HARMLESS: TableSection =
    TableSection::new(|| section(include_str!("settings.txt"), "harmless git keys"));

/// A line that is neither a comment nor a section's header alone.
#[derive(PartialEq, Eq)]
struct Entry<'a> {
    header: &'a str,
    line: &'a str,
}

/// Whether two configs differ only in what cannot have git run anything. In doubt they differ in more.
pub fn run_the_same(one: &str, other: &str) -> bool {
    let matters = |entry: &Entry<'_>| !entry.is_harmless();
    entries(one).filter(matters).eq(entries(other).filter(matters))
}

/// Those entries of `config` that cannot have git run anything.
pub fn without_commands(config: &str) -> String {
    let harmless = entries(config).filter(|entry| entry.is_harmless() && is_header(entry.header));
    harmless.map(|Entry { header, line }| format!("{header}\n\t{line}\n")).collect()
}

/// The directories that `config` names for hooks.
pub fn hook_directories(config: &str) -> impl Iterator<Item = &str> {
    entries(config).filter(|it| it.is("core", "hookspath")).map(|entry| entry.value())
}

/// The files that `config` includes, on whatever condition.
pub fn includes(config: &str) -> impl Iterator<Item = &str> {
    let is_include = |entry: &Entry<'_>| entry.is("include", "path") || entry.is("includeif", "path");
    entries(config).filter(is_include).map(|entry| entry.value())
}

fn entries(config: &str) -> impl Iterator<Item = Entry<'_>> {
    let mut header = "";
    config.lines().map(str::trim).filter_map(move |line| {
        if line.starts_with('[') {
            header = line;
        }
        (!is_header(line) && !line.is_empty() && !line.starts_with(['#', ';']))
            .then_some(Entry { header, line })
    })
}

/// Whether `line` is a section's header alone. An entry may follow one on the same line.
fn is_header(line: &str) -> bool {
    line.starts_with('[') && line.find(']') == Some(line.len() - 1)
}

impl<'a> Entry<'a> {
    fn is(&self, section: &str, key: &str) -> bool {
        let own_section = self.header.split([']', ' ', '\t', '.']).next().unwrap_or_default();
        let own_key = self.line.split('=').next().unwrap_or_default().trim();
        own_section.trim_start_matches('[').eq_ignore_ascii_case(section) && own_key.eq_ignore_ascii_case(key)
    }

    fn value(&self) -> &'a str {
        let value = self.line.split_once('=').unwrap_or_default().1.trim();
        let quoted = value.strip_prefix('"').and_then(|rest| rest.split('"').next());
        quoted.or_else(|| value.split(['#', ';']).next()).unwrap_or_default().trim()
    }

    fn is_harmless(&self) -> bool {
        let mut rows = HARMLESS.iter().filter_map(|row| row.split_once(": "));
        let is_listed = rows.any(|(section, keys)| keys.split(' ').any(|key| self.is(section, key)));
        // Git gives each submodule the way to its files.
        let is_submodules = self.is("core", "worktree") && self.value().starts_with("../../../");
        // After a backslash the next line is no header, and `ext::` starts a command.
        (is_listed || is_submodules) && !self.line.ends_with('\\') && !self.line.contains("::")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "[core]\n\tbare = false\n\thooksPath = \"my hooks\" # Ours.\n[includeIf \"gitdir:~/\"]\npath=../a;b\n";

    #[test]
    fn only_everyday_changes_are_harmless() {
        let everyday = "[remote \"up\"]\n\turl = git@host:a.git\n[branch \"a\"]\n\tremote = up\n# Mine.\n";
        assert!(run_the_same(OWN, &format!("{OWN}{everyday}")) && run_the_same("", everyday));
        for more in [
            "[core]\nfsmonitor = x",
            "[CORE] pager = x",
            "[user][core]pager=[x]",
            "[alias]\nname = !x",
            "[remote \"a\"]\nurl = ext::x",
            "[remote \"a\"]\nuploadpack = x",
            "[submodule \"a\"]\nupdate = !x",
            "[core]\nbare = \\\n[user]\nname = x",
        ] {
            assert!(!run_the_same(OWN, &format!("{OWN}{more}")), "{more}");
            assert!(run_the_same("", &without_commands(&format!("{more}\nname = x\nbare = x"))), "{more}");
        }
        assert_eq!(without_commands(OWN), "[core]\n\tbare = false\n");
        assert!(!run_the_same(OWN, ""));
    }

    #[test]
    fn hooks_and_includes_are_found() {
        assert_eq!(Vec::from_iter(hook_directories(OWN).chain(includes(OWN))), ["my hooks", "../a"]);
    }
}
