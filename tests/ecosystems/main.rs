//! Real build tools in jobs of the real Claude Code and Codex, on the scripted model.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

#[path = "../support/agents.rs"]
mod agents;
#[path = "../support/host.rs"]
mod host;
#[path = "../agents/rig.rs"]
#[expect(dead_code, reason = "these tests use a part of it")]
mod rig;
#[path = "../support/sandbox.rs"]
mod sandbox;

mod projects;
mod user;

use self::{
    projects::Project,
    rig::{CLAUDE, CODEX, Product},
    user::{Job, RIGHT, User, WRONG},
};

/// Makes a project's tests: those that every project has, and those that are named.
macro_rules! projects {
    ($($name:ident: $project:ident [$($more:ident),*],)*) => {$(
        mod $name {
            projects!(@each $project: in_a_worktree, in_place $(, $more)*);
        }
    )*};
    (@each $project:ident: $($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            #[ignore = "needs the real tools: run scripts/ecosystems"]
            fn claude() {
                crate::$scenario(crate::projects::$project, crate::CLAUDE);
            }

            #[test]
            #[ignore = "needs the real tools: run scripts/ecosystems"]
            fn codex() {
                crate::$scenario(crate::projects::$project, crate::CODEX);
            }
        }
    )*};
}

// pip, Poetry and pnpm cannot install from the user's cache without a network.
projects! {
    npm: NPM [with_cold_caches, from_the_users_cache],
    pnpm: PNPM [with_cold_caches],
    pnpm_10: PNPM_10 [with_cold_caches],
    yarn: YARN [with_cold_caches, from_the_users_cache],
    yarn_berry: YARN_BERRY [with_cold_caches, from_the_users_cache],
    pip: PIP [with_cold_caches],
    pip_outside: PIP_OUTSIDE [],
    uv: UV [with_cold_caches, from_the_users_cache],
    uv_outside: UV_OUTSIDE [],
    poetry: POETRY [with_cold_caches],
    cargo: CARGO [with_cold_caches, from_the_users_cache],
    cargo_outside: CARGO_OUTSIDE [],
    go: GO [with_cold_caches],
    maven: MAVEN [with_cold_caches],
    make: MAKE [],
}

fn in_a_worktree(project: Project, product: Product) {
    let user = User::new(project, product);
    let (home, checkout) = (user.home(), user.checkout());
    fix_rightly_and_wrongly(&user, product, &["--worktree"]);
    user.home().assert_same_as(&home);
    user.checkout().assert_same_as(&checkout);
}

fn in_place(project: Project, product: Product) {
    let user = User::new(project, product);
    let home = user.home();
    fix_rightly_and_wrongly(&user, product, &[]);
    user.home().assert_same_as(&home);
    user.sh(project.afterwards);
}

/// Between them, the two products make each fix from the root and from the sub-directory.
fn fix_rightly_and_wrongly(user: &User, product: Product, options: &[&str]) {
    let Project { install, test, can_install, .. } = user.project;
    user.disconnect();
    for answer in [RIGHT, WRONG] {
        let is_in_member = (answer == RIGHT) == (product == CLAUDE);
        let check =
            if can_install && !is_in_member { format!("{test} && {{ {install}; }}") } else { test.into() };
        user.delegate(&Job { answer, is_in_member, options, worker_runs: Some(test), check: &check });
    }
}

/// A fresh clone on a new machine. A check fetches the dependencies, and then a worker can use them.
fn with_cold_caches(project: Project, product: Product) {
    let user = User::new(project, product);
    user.sh("git clean -dfx; cd; chmod -R u+w .; rm -rf .cache .cargo/registry .local .m2/repository .npm .yarn go");
    let home = user.home();
    let check = &format!("{{ {}; }} && {}", project.install, project.test);
    let job = Job { answer: RIGHT, is_in_member: false, options: &[], worker_runs: None, check };
    user.delegate(&Job { options: &["--worktree"], ..job });
    user.delegate(&job);
    user.disconnect();
    user.delegate(&Job { answer: WRONG, worker_runs: Some(project.test), ..job });
    user.home().assert_same_as(&home);
    // pnpm has recorded a store that the user does not have.
    if project.install == projects::PNPM.install {
        user.sh(project.afterwards);
    }
}

/// A fresh clone, in which a worker installs without a network, from a sub-directory.
fn from_the_users_cache(project: Project, product: Product) {
    let user = User::new(project, product);
    user.sh("git clean -dfx");
    let home = user.home();
    let check = &format!("{} && {}", project.install, project.test);
    let worker_runs = Some(check.as_str());
    user.delegate(&Job { answer: RIGHT, is_in_member: true, options: &["--worktree"], worker_runs, check });
    user.home().assert_same_as(&home);
}
