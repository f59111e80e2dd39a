//! What each command in Claude Code's sandbox starts with.

use std::path::PathBuf;

use laneway_core::{Failure, base::text};

use crate::{
    drivers::{sandbox_stub_files, shell_start, warm::StartContext, worker_files::WorkerFiles},
    os, paths,
    toolchains::read_text,
};

/// The variable that names the file which its shell reads before each command.
pub const ENV_FILE_VAR: &str = "CLAUDE_ENV_FILE";

/// Writes that file.
pub async fn start_file(start: &StartContext<'_>, files: &WorkerFiles) -> Result<PathBuf, Failure> {
    let mut script = shell_start::script(start.launch);
    // The sandbox's placeholders are devices, which `git status` would list and `git add -A` would fail on.
    let ignored = read_text(&users_ignore_file(start).await.unwrap_or_default())
        + &sandbox_stub_files::patterns(&start.turn.cwd, &[".claude/*"]);
    let ignore_file = text::shell_word(&files.write("gitignore", &ignored)?.to_string_lossy());
    script += &format!(
        "export \"GIT_CONFIG_KEY_${{GIT_CONFIG_COUNT:=0}}=core.excludesFile\" \"GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT\"={ignore_file}\n\
         export GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))\n"
    );
    script.extend(start.launch.env.get(ENV_FILE_VAR).map(shell_start::include));
    files.write("start.sh", &script)
}

/// The file of the user's own patterns, which ours replaces.
async fn users_ignore_file(StartContext { launch, turn, .. }: &StartContext<'_>) -> Option<PathBuf> {
    let env = &launch.env;
    let config = env.get("XDG_CONFIG_HOME").map_or_else(|| paths::expand("~/.config", env), PathBuf::from);
    let mut git = os::command(&paths::on_path("git".as_ref(), env)?, env);
    git.args(["config", "--path", "--default"]).arg(config.join("git/ignore")).arg("core.excludesFile");
    let output = git.current_dir(&turn.cwd).kill_on_drop(true).output().await.ok()?;
    Some(turn.cwd.join(os::files::path_of(output.stdout.trim_ascii_end())))
}
