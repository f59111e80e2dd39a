//! The real Codex on another machine: the real sshd, in a network namespace, at the end of a cable that can be cut.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    rig::{CODEX, LONG_COMMAND, Rig, answer, assert_has, assert_mentions},
    sandbox::{LANEWAY, eventually, signal},
};

/// The lane `far`, on the machine `buildbox`. Only that machine has Codex and its login.
struct Network {
    rig: Rig,
    cable: String,
    services: Vec<Child>,
}

impl Network {
    /// `number` tells its cable from those of other tests.
    fn new(number: u8) -> Self {
        let mut rig = Rig::new(CODEX);
        let far_env: String = rig
            .env
            .iter()
            .filter(|(name, _)| *name != "LANEWAY_HOME")
            .map(|(name, value)| format!(" '{name}={value}'"))
            .collect();
        let near = [("LANEWAY_HOME", "home"), ("HOME", "user"), ("PATH", "bin")];
        rig.sandbox.env =
            near.map(|(name, path)| (name.to_owned(), rig.path(path).display().to_string())).into();
        rig.product = "far";
        let mut network = Self { rig, cable: format!("laneway{number}"), services: Vec::new() };
        let (root, cable) = (network.rig.path("").display().to_string(), network.cable.clone());
        let (port, home) = (
            network.rig.agents.url.rsplit(':').next().unwrap().to_owned(),
            network.rig.agents.home.display().to_string(),
        );

        shell(&format!(
            "cd {root}; for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done"
        ));
        let address = format!("192.0.2.{}", 4 * number + 2);
        network.rig.write("known_hosts", format!("{address} {}", network.rig.read("host_key.pub")));
        let files = [
            (
                "sshd_config",
                format!(
                    "HostKey {root}host_key\nAuthorizedKeysFile {root}user_key.pub\nStrictModes no\nPidFile none\nSetEnv HOME={home}\n"
                ),
            ),
            (
                "ssh_config",
                format!(
                    "Host buildbox\nHostName {address}\nIdentityFile {root}user_key\nUserKnownHostsFile {root}known_hosts\n"
                ),
            ),
            (
                "ssh.sh",
                format!(
                    "#!/bin/sh\nexec /usr/bin/ssh -F {root}ssh_config -o ServerAliveInterval=1 -o ConnectTimeout=2 \"$@\"\n"
                ),
            ),
            ("laneway.sh", format!("#!/bin/sh\nexec env -i{far_env} {LANEWAY} \"$@\"\n")),
        ];
        files.iter().for_each(|(name, text)| network.rig.write(name, text));
        shell(&format!("cd {root}; cp ssh.sh bin/ssh; cp laneway.sh far-laneway"));
        for program in ["bin/ssh", "far-laneway"] {
            fs::set_permissions(network.rig.path(program), fs::Permissions::from_mode(0o755)).unwrap();
        }

        let sshd =
            network.serve(&format!("unshare --net /usr/sbin/sshd -D -f {root}sshd_config -E {root}sshd.log"));
        eventually("sshd", || network.rig.read("sshd.log").contains("Server listening").then_some(()));
        let inside = format!("nsenter --target {sshd} --net");
        shell(&format!(
            "ip link add {cable} type veth peer name eth0 netns {sshd}; ip address add 192.0.2.{}/30 dev {cable}
             {inside} ip address add {address}/30 dev eth0; {inside} ip link set eth0 up; {inside} ip link set lo up",
            4 * number + 1
        ));
        network.plug("up");
        // The model stays within that machine's reach while the cable is cut.
        let socket = network.rig.agents.root.join("model.sock").display().to_string();
        network.serve(&format!("socat UNIX-LISTEN:{socket},fork TCP:127.0.0.1:{port}"));
        network.serve(&format!("{inside} socat TCP-LISTEN:{port},bind=127.0.0.1,fork UNIX-CONNECT:{socket}"));

        let config = json!({
            "lanes": [{ "id": "far", "worker": "gpt", "host": "buildbox" }],
            "hosts": { "buildbox": { "laneway": format!("{root}far-laneway") } },
        });
        network.rig.write("home/config.json", config.to_string());
        network
    }

    fn serve(&mut self, command: &str) -> u32 {
        let service =
            Command::new("sh").args(["-c", &format!("exec {command}")]).stdin(Stdio::null()).spawn().unwrap();
        let pid = service.id();
        self.services.push(service);
        pid
    }

    fn plug(&self, state: &str) {
        shell(&format!("ip link set {} {state}", self.cable));
    }

    /// Starts a job that runs until it is released.
    fn begin(&self) -> String {
        let id = self.rig.submit(&format!("{LONG_COMMAND} @@say finished"));
        self.rig.wait_for_command(&id);
        id
    }

    fn assert_done_once(&self, id: &str) {
        assert_has(
            &self.rig.wait(id),
            json!({ "status": "completed", "resultText": "finished", "attempts": 1 }),
        );
        assert_eq!((self.rig.read("project/effects").as_str(), self.rig.model_requests()), ("done\n", 2));
        let log = self.rig.text(&["--json", "logs", id]);
        let entries: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
        assert!(entries.iter().zip(1..).all(|(entry, seq)| entry["seq"] == seq), "{log}");
        assert_eq!(entries.last().unwrap()["type"], "end");
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let _ = self.rig.command(&["daemon", "stop"]).output();
        for service in &mut self.services {
            let _ = service.kill();
            let _ = service.wait();
        }
    }
}

#[track_caller]
fn shell(script: &str) {
    let output = Command::new("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

#[test]
#[ignore = "needs root: run scripts/remote"]
fn codex_works_on_that_machines_login_and_its_work_comes_back() {
    let network = Network::new(1);
    let rig = &network.rig;
    rig.check_out(&[("file", b"old\n")]);
    let task = "WORD=plum @@shell echo new >file; cd ~/.dsh/workers/.guests/*/side-*/jobs/ext-1/out && echo report >report.txt @@limits 40 10";
    let job = rig.run_with(&["--worktree", "--check", "grep -q new file"], task);
    assert_has(&job, json!({ "status": "completed", "verdict": "verified", "worker": "gpt@buildbox" }));
    assert_eq!(rig.read("user/.dsh/workers/far/jobs/ext-1/out/report.txt"), "report\n");
    assert_mentions(answer(&rig.json(&["resume", "ext-1", "@@recall WORD"])), "plum");
    rig.text(&["apply", "ext-2"]);
    assert_eq!(rig.read("project/file"), "new\n");

    let plans = rig.json(&["quota"]);
    let read = plans.as_array().unwrap().iter().filter(|plan| !plan["reading"].is_null());
    assert_eq!(read.map(|plan| &plan["product"]).collect::<Vec<_>>(), ["gpt@buildbox"]);
    assert_eq!(rig.json(&["doctor"])["ready"], json!(["gpt@buildbox"]));
}

#[test]
#[ignore = "needs root: run scripts/remote"]
fn a_link_that_is_cut_mid_turn_costs_nothing() {
    let network = Network::new(2);
    let id = network.begin();
    network.plug("down");
    eventually("the loss to show", || {
        network.rig.text(&["show", &id]).contains("cannot reach buildbox").then_some(())
    });
    network.rig.release();
    eventually("the turn to end", || (network.rig.model_requests() == 2).then_some(()));
    assert_has(&network.rig.json(&["show", &id]), json!({ "status": "running" }));
    network.plug("up");
    network.assert_done_once(&id);
}

#[test]
#[ignore = "needs root: run scripts/remote"]
fn a_killed_daemon_costs_nothing() {
    let network = Network::new(3);
    let id = network.begin();
    signal(network.rig.daemon().unwrap(), "KILL");
    network.rig.release();
    eventually("the turn to end", || (network.rig.model_requests() == 2).then_some(()));
    network.assert_done_once(&id);
}

#[test]
#[ignore = "needs root: run scripts/remote"]
fn cancel_leaves_no_process_there() {
    let network = Network::new(4);
    let id = network.begin();
    assert_has(&network.rig.json(&["cancel", &id]), json!({ "status": "canceled" }));
    assert!(
        !network
            .rig
            .processes()
            .iter()
            .any(|(_, command)| command.contains("-e release") || command.contains("app-server"))
    );
    network.rig.stop();
}

#[test]
#[ignore = "needs root: run scripts/remote"]
fn an_unknown_host_key_is_refused() {
    let network = Network::new(5);
    network.rig.write("known_hosts", "");
    let job = network.rig.run("Hello.");
    assert_has(&job, json!({ "status": "blocked", "failureKind": "unreachable" }));
    assert_mentions(&job["lastError"], "Host key verification failed");
    assert_eq!(network.rig.model_requests(), 0);
}
