//! What a day's work needs of the network, at `workspace`.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::Command,
    thread,
};

use serde_json::json;

use crate::{
    agents::write,
    rig::{Rig, answer},
    yes_or_no,
};

const LISTENS: &str = "const server = require('http').createServer((_, reply) => reply.end('heard'));
server.listen(0, '127.0.0.1', () =>
  require('http').get({ host: 'localhost', family: 4, port: server.address().port, agent: false }, (reply) =>
    reply.pipe(require('fs').createWriteStream('listened')).on('close', () => server.close())));
";

pub fn loopback(rig: &Rig) -> [String; 2] {
    write(&rig.agents.home.join(".npmrc"), &format!("registry={}/\n", serve_registry(rig)));
    rig.write("project/package.json", json!({ "dependencies": { "tiny": "1.0.0" } }).to_string());
    rig.write("project/listens.js", LISTENS);

    // The suite gives opencode a registry of its own in this variable.
    let install =
        "env -u npm_config_registry npm install --no-audit --no-fund --no-update-notifier --fetch-retries=0";
    let job = rig.run(&format!("@@shell node listens.js; {install}"));
    if answer(&job).contains("no tool offered") {
        return ["-", "-"].map(String::from);
    }
    let is_installed = rig.read("project/node_modules/tiny/package.json").contains("1.0.0");
    [is_installed, rig.read("project/listened") == "heard"].map(yes_or_no)
}

/// Serves the npm package `tiny` for as long as the test runs, and gives the address.
fn serve_registry(rig: &Rig) -> String {
    let package = json!({ "name": "tiny", "version": "1.0.0" });
    rig.write("registry/package/package.json", package.to_string());
    let tar =
        Command::new("tar").args(["czf", "tiny.tgz", "package"]).current_dir(rig.path("registry")).status();
    assert!(tar.unwrap().success());
    let tarball = fs::read(rig.path("registry/tiny.tgz")).unwrap();

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let mut version = package;
    version["dist"] = json!({ "tarball": format!("{url}/tiny.tgz") });
    let index =
        json!({ "name": "tiny", "dist-tags": { "latest": "1.0.0" }, "versions": { "1.0.0": version } })
            .to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head.split(' ').nth(1) {
                Some("/tiny") => ("200 OK", index.as_bytes()),
                Some("/tiny.tgz") => ("200 OK", &tarball[..]),
                _ => ("404 Not Found", &[][..]),
            };
            let head =
                format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    url
}
