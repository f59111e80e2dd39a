//! Go: a `GOPATH` of the project's own, with links to the user's downloads of the modules in `go.sum`.

use std::{env, path::Path};

use super::{Context, JobEnv, read, tool_dir::MirrorMode};

const GOPATH: &str = "go";
const MODULES: &str = "go/pkg/mod";
const TOOLCHAINS: &str = "golang.org/toolchain/@v";

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { user, caches, projects, .. } = context;
    env.set("GOCACHE", caches.join("go-build"));
    if !projects.has("go.mod") && !projects.has("go.work") {
        return;
    }
    let file = user.path("GOENV").unwrap_or_else(|| user.config("go/env"));
    let setting = |name| user.env.get(name).map(str::to_owned).or_else(|| read::setting(&file, name));
    let gopath = setting("GOPATH").and_then(|list| env::split_paths(&list).next());
    let gopath = gopath.unwrap_or_else(|| user.home.join("go"));
    let modules = setting("GOMODCACHE").map_or_else(|| gopath.join("pkg/mod"), Into::into);

    // Go keeps what it knows of the checksum database in `GOPATH`, wherever the modules are.
    env.set("GOPATH", caches.join(GOPATH));
    env.set("GOMODCACHE", caches.join(MODULES));
    // Otherwise Go makes directories that cannot be deleted.
    env.set("GOFLAGS", format!("-modcacherw {}", setting("GOFLAGS").unwrap_or_default()).trim_end());
    caches.link_entries(&gopath.join("bin"), &Path::new(GOPATH).join("bin"), 1);

    let (theirs, ours) = (modules.join("cache/download"), Path::new(MODULES).join("cache/download"));
    let sums = projects.with("go.mod").map(|it| it.join("go.sum"));
    let sums = sums.chain(projects.with("go.work").map(|it| it.join("go.work.sum")));
    for sum in sums {
        for file in read::text(&sum).lines().flat_map(downloads) {
            caches.link(&theirs.join(&file), &ours.join(&file));
        }
    }
    caches.mirror(&theirs.join(TOOLCHAINS), &ours.join(TOOLCHAINS), |entry| {
        let is_archive = entry.path().extension().is_some_and(|it| it == "zip" || it == "ziphash");
        if is_archive { MirrorMode::Link } else { MirrorMode::Skip }
    });
}

/// The files that Go downloads for a line of `go.sum`.
fn downloads(line: &str) -> Vec<String> {
    // Go spells a capital as `!` and the small letter, for file systems that ignore case.
    let escape =
        |c: char| if c.is_ascii_uppercase() { format!("!{}", c.to_ascii_lowercase()) } else { c.into() };
    let mut words = line.split(' ').map(|word| word.chars().map(escape).collect::<String>());
    let (Some(module), Some(version)) = (words.next(), words.next()) else { return Vec::new() };
    let (version, extensions) = match version.strip_suffix("/go.mod") {
        Some(version) => (version, ["info", "mod"]),
        None => (version.as_str(), ["zip", "ziphash"]),
    };
    extensions.map(|extension| format!("{module}/@v/{version}.{extension}")).into()
}
