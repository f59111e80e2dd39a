//! Maven: a local repository of the job's own, with links to all that is in the user's.
//!
//! `mvn install` puts the project's own code there, so no worktree shares it.

use std::path::{Path, PathBuf};

use super::{
    Context, JobEnv, read,
    tool_dir::{MirrorMode, ToolDir},
    user::UserDirs,
};

/// What Maven writes beside the versions of an artifact that was installed, not fetched.
const INSTALL_MARKER: &str = "maven-metadata-local.xml";
pub const REPOSITORY: &str = "maven";
const OPTION: &str = "-Dmaven.repo.local=";

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { user, build, .. } = context;
    let ours = build.join(REPOSITORY).to_string_lossy().into_owned();
    // Maven's launcher splits its options at any space, in quotes or not.
    if !context.projects.has("pom.xml") || ours.contains(char::is_whitespace) {
        return;
    }
    let options = user.env.get("MAVEN_OPTS").unwrap_or_default();
    env.set("MAVEN_OPTS", format!("{options} {OPTION}{ours}").trim_start());
    build.mirror(&users_repository(user, options), Path::new(REPOSITORY), mirror_mode);
}

/// Deletes the installed artifacts from the repository in `build`. The user's own are copied again.
pub fn delete_installed(build: &ToolDir) {
    let files = walkdir::WalkDir::new(build.join(REPOSITORY)).into_iter().flatten();
    let records: Vec<_> = files.filter(|file| file.file_name() == INSTALL_MARKER).collect();
    let artifacts = records.iter().filter_map(|it| it.path().parent()?.strip_prefix(build.path()).ok());
    artifacts.for_each(|artifact| build.remove(artifact));
}

fn users_repository(user: &UserDirs<'_>, options: &str) -> PathBuf {
    if let Some(path) = options.split_whitespace().rev().find_map(|option| option.strip_prefix(OPTION)) {
        return path.into();
    }
    let settings = read::text(&user.home.join(".m2/settings.xml"));
    // The settings that Maven comes with have this element in a comment.
    let mut uncommented = read::outside_xml_comments(&settings);
    let configured = uncommented.find_map(|part| part.split_once("<localRepository>")?.1.split('<').next());
    match configured {
        Some(path) => user.expand(&path.trim().replace("${user.home}", "~").replace("${env.", "${")),
        None => user.home.join(".m2/repository"),
    }
}

fn mirror_mode(entry: &walkdir::DirEntry) -> MirrorMode {
    if entry.file_type().is_dir() {
        return MirrorMode::Enter;
    }
    let path = entry.path();
    let is_artifact =
        path.extension().is_some_and(|it| it != "xml" && it != "properties" && it != "repositories");
    // Maven writes in place to its records, and to what it installs or finds a newer snapshot of.
    let is_rewritten = || {
        path.to_string_lossy().contains("-SNAPSHOT")
            || path.ancestors().nth(2).is_some_and(|artifact| artifact.join(INSTALL_MARKER).exists())
    };
    match path.extension() {
        Some(it) if it == "lastUpdated" || it == "lock" || it == "part" => MirrorMode::Skip,
        _ if is_artifact && !is_rewritten() => MirrorMode::Link,
        _ => MirrorMode::Copy,
    }
}
