//! Where users keep credentials, and where services listen that act for them. Each driver adds its products' logins.

use laneway_core::model::{Config, Vars, check::obstacle::DOCKER_SOCKETS, environment::is_secret_name};

use crate::drivers;

// Each path starts with `~`, with a variable that moves it, or with one of the `XDG_DIRS`.
const USER_CREDENTIALS: &str = "
    ~/.ssh ~/.gnupg $GNUPGHOME ~/.password-store $PASSWORD_STORE_DIR {data}/keyrings {data}/kwalletd
    {config}/sops/age $SOPS_AGE_KEY_FILE {config}/op ~/.vault-token ~/.pgpass $PGPASSFILE $SSH_AUTH_SOCK

    ~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_CONFIG_FILE $AWS_WEB_IDENTITY_TOKEN_FILE ~/.s3cfg ~/.boto
    {config}/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS ~/.azure $AZURE_CONFIG_DIR ~/.oci ~/.aliyun
    ~/.kube $KUBECONFIG {config}/doctl {config}/hcloud {config}/rclone $RCLONE_CONFIG ~/.fly/config.yml
    ~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json ~/.databrickscfg {config}/.wrangler/config
    {data}/com.vercel.cli/auth.json {config}/netlify/config.json {config}/configstore/firebase-tools.json

    ~/.git-credentials {config}/git/credentials ~/.netrc $NETRC {config}/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml
    {config}/hub {config}/glab-cli $GLAB_CONFIG_DIR ~/.docker/config.json $DOCKER_CONFIG/config.json
    {config}/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json $REGISTRY_AUTH_FILE
    {config}/helm/registry/config.json ~/.pypirc {data}/uv/credentials ~/.gem/credentials {data}/gem/credentials
    ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
    {config}/dart/pub-credentials.json {cache}/huggingface/token {cache}/huggingface/stored_tokens
    $HF_HOME/token $HF_HOME/stored_tokens

    ~/.dsh/.credentials.yaml $DSH_HOME/.credentials.yaml";
/// Where other services listen that run commands or sign for the user. Only the sockets at or in these paths count.
const SERVICES: &str = "
    $DOCKER_HOST ~/.docker/run ~/.docker/desktop/docker.sock
    $CONTAINER_HOST /run/podman $XDG_RUNTIME_DIR/podman $XDG_RUNTIME_DIR/systemd/private
    $XDG_RUNTIME_DIR/gnupg $XDG_RUNTIME_DIR/keyring $XDG_RUNTIME_DIR/gcr $XDG_RUNTIME_DIR/openssh_agent";
/// The directories in which programs keep their files, and all the places where each may be.
const XDG_DIRS: [(&str, &[&str]); 3] = [
    ("{config}", &["~/.config", "$XDG_CONFIG_HOME", "~/Library/Application Support", "$APPDATA"]),
    ("{data}", &["~/.local/share", "$XDG_DATA_HOME"]),
    ("{cache}", &["~/.cache", "$XDG_CACHE_HOME"]),
];

/// Where a user with this `env` may have credentials. A path may start with `~`.
pub fn credentials(env: &Vars) -> impl Iterator<Item = String> {
    templates().filter_map(|template| fill(&template, env))
}

/// Where that user may have the sockets of services that act for them, but for those of tmux.
pub fn service_sockets(env: &Vars) -> impl Iterator<Item = String> {
    expand_xdg_dirs(DOCKER_SOCKETS).chain(expand_xdg_dirs(SERVICES)).filter_map(|it| fill(&it, env))
}

/// The credentials that are an agent's login. `is_owner` chooses the agents, by their products' ids.
pub fn logins(env: &Vars, is_owner: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
    let chosen = drivers::logins().filter(move |(owner, _)| is_owner(owner));
    chosen.flat_map(|(_, paths)| expand_xdg_dirs(paths)).filter_map(|template| fill(&template, env))
}

/// The credentials that a secret variable names. A job has such a variable only if the user has passed it on.
pub fn paths_in_secrets(env: &Vars) -> impl Iterator<Item = String> {
    let secret = templates().filter(|it| variable_of(it).is_some_and(|(name, _)| is_secret_name(name)));
    secret.filter_map(|template| fill(&template, env))
}

/// The credentials that a job's own environment does not lead to: the key files of the `config`'s products, what its
/// settings move, and what the variables name that are withheld from `env`.
pub fn credentials_not_in_env(config: &Config, env: &Vars) -> Vec<String> {
    let mut paths: Vec<_> = paths_in_secrets(env).collect();
    for product in config.products.iter().chain(config.lane_products.values()) {
        paths.extend(product.traits.key_file.clone());
        if !product.env.0.is_empty() {
            let movable = templates().filter(|template| variable_of(template).is_some());
            paths.extend(movable.filter_map(|template| fill(&template, &product.env)));
        }
    }
    paths
}

fn templates() -> impl Iterator<Item = String> {
    drivers::logins().map(|(_, paths)| paths).chain([USER_CREDENTIALS]).flat_map(expand_xdg_dirs)
}

fn expand_xdg_dirs(paths: &str) -> impl Iterator<Item = String> {
    paths.split_whitespace().flat_map(|path| {
        match XDG_DIRS.iter().find_map(|(base, places)| Some((places, path.strip_prefix(base)?))) {
            Some((places, rest)) => places.iter().map(|place| format!("{place}{rest}")).collect(),
            None => vec![path.to_owned()],
        }
    })
}

/// `template` with the value of its variable, unless that is not set.
fn fill(template: &str, env: &Vars) -> Option<String> {
    match variable_of(template) {
        Some((name, rest)) => Some(format!("{}{rest}", env.get(name)?)),
        None => Some(template.to_owned()),
    }
}

/// The variable that `template` starts with, and what follows that.
fn variable_of(template: &str) -> Option<(&str, &str)> {
    let template = template.strip_prefix('$')?;
    Some(template.split_at(template.find('/').unwrap_or(template.len())))
}
