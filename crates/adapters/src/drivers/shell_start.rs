//! What a shell reads before each command in the sandboxes of Claude Code and Codex, so that its tools reach
//! the hosts that the job may.
//!
//! On Linux such a command has a network of its own, with nothing in it but the product's proxy.

use laneway_core::{base::text, ports::driver::Launch};

/// Both products have tools bypass the proxy for private addresses too, which a mirror may have. Yarn, Node and
/// Maven each have a setting of their own for a proxy.
const PROXY: &str = r#"export NO_PROXY=localhost,127.0.0.1,::1
export no_proxy=$NO_PROXY npm_config_noproxy=$NO_PROXY NPM_CONFIG_NOPROXY=$NO_PROXY
export YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTP_PROXY" NODE_USE_ENV_PROXY=1
export MAVEN_OPTS="$MAVEN_OPTS -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${HTTP_PROXY##*:}"
export MAVEN_OPTS="$MAVEN_OPTS -Daether.connector.http.useSystemProperties=true"
"#;

/// The lines for `bash` and `zsh`.
pub fn script(launch: &Launch) -> String {
    if !cfg!(target_os = "linux") {
        return String::new();
    }
    let local = launch.network.iter().filter(|host| host.local_port().is_some());
    let hosts = local.map(ToString::to_string).collect::<Vec<_>>().join(" ");
    match &launch.laneway_path {
        // `read` returns once the ports are open. The sandbox ends the forwarder along with the command.
        Some(binary) if !hosts.is_empty() => {
            let binary = text::shell_word(&binary.to_string_lossy());
            format!("{PROXY}{{ {binary} forward {hosts} </dev/null 2>/dev/null & }} | read -r _\n")
        }
        _ => PROXY.into(),
    }
}

/// The line that reads `file`, if there is one.
pub fn include(file: &str) -> String {
    format!("if [ -f {0} ]; then . {0}; fi\n", text::shell_word(file))
}
