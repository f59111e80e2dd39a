//! Every tool that keeps its cache under `XDG_CACHE_HOME`.

use std::path::Path;

use super::{Context, JobEnv};

/// Where tools keep programs and models that they have downloaded, and how deep each of those lies.
const DOWNLOADS: [(&str, usize); 9] = [
    ("Cypress", 1),
    ("huggingface/hub", 1),
    ("ms-playwright", 1),
    ("node-gyp", 1),
    ("node/corepack/lastKnownGood.json", 0),
    ("node/corepack/v1", 2),
    ("opencode/bin", 1),
    ("prisma", 2),
    ("torch/hub", 2),
];

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    env.set("XDG_CACHE_HOME", context.caches.path());
    let theirs = context.user.path_or("XDG_CACHE_HOME", ".cache");
    for (name, depth) in DOWNLOADS {
        match depth {
            0 => context.caches.copy(&theirs.join(name), Path::new(name)),
            _ => context.caches.link_entries(&theirs.join(name), Path::new(name), depth),
        }
    }
}
