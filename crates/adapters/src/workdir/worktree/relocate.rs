//! Points what names the checkout at its worktree: variables, links, and the scripts and settings that tools write.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use laneway_core::{base::paths::join_inner, model::Vars};
use memchr::memmem;

use crate::paths::real_user_home;

/// A larger file is data, not a script or a setting.
const TEXT_BYTES: u64 = 4 << 20;
/// Git's variables that choose a repository. A job that is started from a hook has them.
const GIT_REPO_VARS: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// From a checkout's top to its worktree's.
#[derive(Debug, Clone, Copy, derive_more::Constructor)]
pub(in crate::workdir) struct Relocation<'a> {
    from: &'a Path,
    to: &'a Path,
}

impl<'a> Relocation<'a> {
    /// Whether the checkout is the user's home, or holds it. All their tools and logins are then in there.
    pub fn holds_user_home(&self, env: &Vars) -> bool {
        real_user_home(env).is_some_and(|home| home.starts_with(self.from))
    }

    pub fn env(&self, env: &mut Vars) {
        env.0.retain(|name, _| !GIT_REPO_VARS.contains(&name.as_str()));
        if self.holds_user_home(env) {
            return;
        }
        for value in env.0.values_mut() {
            if let Some(text) = self.text(value.as_bytes()).and_then(|text| String::from_utf8(text).ok()) {
                *value = text;
            }
        }
    }

    /// The new contents of the checkout's file `name`, which has `size` bytes, if they differ.
    pub(super) fn file(&self, name: &Path, size: u64) -> io::Result<Option<Vec<u8>>> {
        // A path as short as `/app` stands in many texts by chance.
        let is_distinct = self.from.iter().count() > 2;
        if size > TEXT_BYTES || !(is_distinct || is_written_by_installer(name)) {
            return Ok(None);
        }
        let bytes = fs::read(self.from.join(name))?;
        Ok(if memchr::memchr(0, &bytes).is_some() { None } else { self.text(&bytes) })
    }

    /// The new target of the checkout's link `name`, if that differs from `target`.
    pub(super) fn link(&self, name: &Path, target: &Path) -> Option<PathBuf> {
        let ups = target.components().filter(|part| *part == Component::ParentDir).count();
        if target.is_relative() && ups < name.iter().count() {
            return None;
        }
        let real = dunce::canonicalize(self.from.join(name)).unwrap_or_else(|_| target.to_owned());
        let inside = target.strip_prefix(self.from).or_else(|_| real.strip_prefix(self.from));
        inside.ok().map(|it| join_inner(self.to, it)).or_else(|| target.is_relative().then(|| real.clone()))
    }

    /// `text` with the worktree's path wherever it has the checkout's, if it has that anywhere.
    fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let [from, to] = [self.from, self.to].map(|path| path.as_os_str().as_encoded_bytes());
        let is_in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || !byte.is_ascii();
        // A path can follow a compiler's option without a space, as in `-I/path`.
        let is_start =
            |before: &[u8]| matches!(before, [.., b'-', _]) || !before.last().is_some_and(is_in_name);
        let is_whole = |at: &usize| {
            is_start(&text[..*at])
                && !text.get(at + from.len()).is_some_and(is_in_name)
                && !text[*at..].starts_with(to)
        };
        let (mut relocated, mut rest) = (Vec::new(), 0);
        for at in memmem::find_iter(text, from).filter(is_whole) {
            relocated.extend([&text[rest..at], to].concat());
            rest = at + from.len();
        }
        (rest > 0).then(|| [&relocated, &text[rest..]].concat())
    }
}

fn is_written_by_installer(name: &Path) -> bool {
    let is_in = |directory| name.parent().is_some_and(|it| it.ends_with(directory));
    let file = name.file_name().unwrap_or_default().to_string_lossy();
    [".bin", "bin", "Scripts", "site-packages"].into_iter().any(is_in)
        || file.starts_with('.')
        || ["CMakeCache.txt", "direct_url.json", "pyvenv.cfg"].contains(&&*file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_path_is_replaced() {
        let relocation = Relocation::new("/src/shop".as_ref(), "/pool/shop".as_ref());
        let text =
            "/src/shop/bin:/src/shop-2:/old/src/shop:/src/shop.bak file:///src/shop -I/src/shop '/src/shop'";
        let expected = "/pool/shop/bin:/src/shop-2:/old/src/shop:/src/shop.bak file:///pool/shop -I/pool/shop '/pool/shop'";
        assert_eq!(relocation.text(text.as_bytes()).as_deref(), Some(expected.as_bytes()));
        assert_eq!(relocation.text(b"/src/shopping"), None);
    }
}
