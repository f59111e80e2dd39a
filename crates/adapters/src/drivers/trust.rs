//! Whether a worker gets what its project would have it run: skills, MCP servers and hooks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Event,
    driver::{Launch, Link},
    project::Trust,
    text,
};

/// Whether the user has trusted the project, in Laneway's config or in the product itself.
///
/// `found` are the project's files that only a trusted worker loads. If they are left out, the first job says so.
/// `is_trusted_by_product` is given the job's directory in the user's own checkout.
pub fn is_trusted(
    launch: &Launch,
    link: &dyn Link,
    found: &[PathBuf],
    is_trusted_by_product: impl FnOnce(&Path) -> bool,
) -> bool {
    let Some(Trust { project, directory, worker_written }) = launch.trust.as_deref() else { return false };
    let label = &launch.product.label;
    if !project.repo.as_ref().is_some_and(|repo| repo.trusted) && !is_trusted_by_product(directory) {
        if !found.is_empty() && is_first_time(&project.store, launch.product.id.local().as_str()) {
            let line = project.config_line("trusted", &true.into());
            let text = format!(
                "{label} left out {}, since this project is not trusted; trust it in {label} itself, or add {line} \
                 to the config",
                names(found)
            );
            link.emit(Event::Warning { text });
        }
        return false;
    }
    if !worker_written.is_empty() {
        let text = format!(
            "{label} left out the project's skills, MCP servers and hooks, since a worker wrote {}; read that, and \
             commit it or take it back",
            names(worker_written)
        );
        link.emit(Event::Warning { text });
    }
    worker_written.is_empty()
}

fn names(paths: &[PathBuf]) -> String {
    text::listed(paths.iter().map(|path| path.to_string_lossy()))
}

/// Notes in the project's `store` that this product's warning has been given.
fn is_first_time(store: &Path, product: &str) -> bool {
    let note = store.join(format!("untrusted-{product}"));
    !note.exists() && {
        // If it cannot be noted, it is said again.
        let _ = fs::create_dir_all(store).and_then(|()| fs::write(&note, ""));
        true
    }
}
