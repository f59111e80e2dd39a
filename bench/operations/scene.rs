//! A home and a project, at the usual size or at ten times that.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::{
    agents::write,
    measure::count,
    rig::{commit_packed, fill, locate},
    sandbox::{LANEWAY, Sandbox},
};

/// A scene has 1,000 jobs, 16 lanes, 1,000 notes and a checkout `large` of 1,000 files, each times its scale. The project
/// itself is a checkout of one file. The lane `far` is on another machine, which is this one behind a script.
pub struct Scene {
    pub sandbox: Sandbox,
    pub scale: usize,
}

impl Scene {
    pub fn new(scale: usize) -> Self {
        let scene = Self { sandbox: Sandbox::empty(), scale };
        let Self { sandbox, .. } = &scene;
        let mut lanes: Vec<_> =
            (0..16 * scale).map(|n| json!({ "id": format!("l{n}"), "worker": "stand-in" })).collect();
        lanes.push(json!({ "id": "far", "worker": "stand-in", "host": "box" }));
        let supa = json!({ "mode": "root", "ladder": [{ "worker": "stand-in" }] });
        sandbox.configure(json!({ "lanes": lanes, "supa": supa }));

        fs::create_dir_all(sandbox.path("far/.cargo/bin")).unwrap();
        fs::create_dir_all(sandbox.path("far/threads")).unwrap();
        symlink(LANEWAY, sandbox.path("far/.cargo/bin/laneway")).unwrap();
        symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/ssh.sh"), sandbox.path("bin/ssh"))
            .unwrap();
        symlink(locate("git"), sandbox.path("bin/git")).unwrap();

        scene.write_project();
        fill(sandbox, scene.sized(1000));
        sandbox.text(&["daemon", "stop"]);
        scene
    }

    /// How many there are here of something large, of which there are usually `usual`.
    pub fn sized(&self, usual: usize) -> usize {
        count(usual) * self.scale
    }

    fn write_project(&self) {
        let project = self.sandbox.path("project");
        write(&project.join(".gitignore"), "/large\n/.dsh-supa\n/started\n");
        for n in 0..self.sized(1000) {
            write(&project.join(source(n)), &format!("line of file {n}\n").repeat(100));
        }
        for checkout in ["large", "."] {
            commit_packed(&self.sandbox, checkout);
        }
        let note = |n| {
            let text = format!("Finding {n}: the parser keeps dates in UTC.");
            let note = json!({ "id": format!("n-{n}"), "at": "2027-01-01T00:00:00.000Z", "session": "s", "kind": "finding", "tags": [], "text": text });
            format!("{note}\n")
        };
        write(&project.join(".dsh-supa/context.jsonl"), &(0..self.sized(1000)).map(note).collect::<String>());
    }
}

/// A file of the large checkout, from the project.
pub fn source(n: usize) -> String {
    format!("large/src/{}/{n}.txt", n / 100)
}
