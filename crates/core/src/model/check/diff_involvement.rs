//! Looks in a job's diff for a sign that the work itself has kept a check from running.

use std::path::Path;

use super::obstacle::Obstacle;
use crate::base::text::has_word;

/// The files in which projects name their dependencies.
const DEPENDENCY_FILES: [&str; 11] = [
    "bun.lock",
    "package-lock.json",
    "package.json",
    "Pipfile",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "uv.lock",
    "yarn.lock",
];

/// What a diff has to do with an obstacle.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiffInvolvement {
    /// The diff has nothing to do with it, or declares a dependency which has yet to be installed.
    None,
    /// The diff adds the missing module, where that is not found.
    AddsModuleElsewhere,
    /// The diff takes away a file or lines with that name, and adds none.
    Removes,
    /// The diff adds this many lines with that name, or changes a file of that name.
    Mentions(usize),
}

impl DiffInvolvement {
    /// The trace of `obstacle` in the patch `diff`.
    pub fn of(obstacle: &Obstacle, diff: &str) -> Self {
        let Some(name) = obstacle.subject() else { return Self::None };
        let is_missing = matches!(obstacle, Obstacle::Missing(_));
        let modules = [format!("{name}.py"), format!("{name}/__init__.py")];
        let (mut added, mut is_removed, mut is_changed, mut is_misplaced) = (0, false, false, false);
        for file in diff.split("\ndiff --git ") {
            let (header, hunks) = file.split_once("\n@@").unwrap_or((file, ""));
            let title = header.lines().next().unwrap_or_default();
            let path = Path::new(title.rsplit_once(" b/").unwrap_or_default().1);
            let lines =
                |sign| hunks.lines().filter(|line| line.starts_with(sign) && has_word(line, &name)).count();
            // A module may be named after the package that it imports.
            is_misplaced |= header.contains("\nnew file")
                && modules.iter().any(|it| path.ends_with(it))
                && lines('+') == 0;
            if is_missing && is_dependency_file(path) && lines('+') > lines('-') {
                return Self::None;
            }
            added += lines('+');
            let is_gone = header.contains("\ndeleted file") || header.contains("\nrename from");
            is_removed |= lines('-') > 0 || (is_gone && has_word(title, &name));
            is_changed |= has_word(title, &name);
        }
        match added {
            _ if is_missing && is_misplaced => Self::AddsModuleElsewhere,
            0 if is_removed => Self::Removes,
            0 if !is_changed => Self::None,
            _ => Self::Mentions(added),
        }
    }
}

/// Whether a change to the file `path` can call for other packages.
pub fn is_dependency_file(path: &Path) -> bool {
    DEPENDENCY_FILES.iter().any(|name| path.ends_with(name))
        || path.to_string_lossy().contains("requirements")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_lines_and_names_point_at_the_work() {
        let diff = "diff --git a/t.sh b/t.sh\n@@ -1 +1,2 @@\n pytest -q\n+jestt\n-mocha\n\
                    diff --git a/lib/slug.py b/lib/slug.py\nnew file mode 100644\n@@ -0,0 +1 @@\n+import idna\n\
                    diff --git a/app/redis.py b/app/redis.py\nnew file mode 100644\n@@ -0,0 +1 @@\n+import redis\n\
                    diff --git a/app/idna.py b/app/idna.py\nnew file mode 100644\n\
                    diff --git a/old.sh b/old.sh\ndeleted file mode 100644\n\
                    diff --git a/requirements.txt b/requirements.txt\n@@ -0,0 +1 @@\n+idna==3.7\n";
        for (name, trace) in [
            ("./t.sh", DiffInvolvement::Mentions(0)),
            ("jestt", DiffInvolvement::Mentions(1)),
            ("redis", DiffInvolvement::Mentions(1)),
            ("jest", DiffInvolvement::None),
            ("pytest", DiffInvolvement::None),
            ("idna", DiffInvolvement::None),
            ("mocha", DiffInvolvement::Removes),
            ("old.sh", DiffInvolvement::Removes),
            ("slug", DiffInvolvement::AddsModuleElsewhere),
        ] {
            assert_eq!(DiffInvolvement::of(&Obstacle::Missing(name.into()), diff), trace, "{name}");
        }
    }
}
