//! The hosts that package managers fetch from: the public registries, and the user's own mirrors.
//!
//! Only the user's variables and files count. A job could write a project's, and so choose its own hosts.

use std::path::PathBuf;

use laneway_core::model::{NetworkHost, Vars};

use super::{TABLE, TableSection, read, section, user::UserDirs};

static PUBLIC: TableSection = TableSection::new(|| section(TABLE, "public registries"));
/// A variable names a mirror if its name begins with one of these tools,
static VAR_PREFIXES: TableSection = TableSection::new(|| section(TABLE, "variable prefixes"));
/// and has one of these words in it. So does the key of a mirror in a file.
const MIRROR_WORDS: [&str; 8] =
    ["DISTURL", "FIND_LINKS", "GOPROXY", "GOSUMDB", "HOSTED_URL", "INDEX", "MIRROR", "REGISTRY"];
/// In these files the user names a mirror's key, and any address but a proxy's is a mirror.
const FILES_WITH_ARBITRARY_KEYS: [&str; 4] = [".bunfig.toml", ".condarc", "init.gradle", "init.gradle.kts"];

/// The public registries, and the mirrors that the user's environment and settings name.
pub(crate) fn registries(env: &Vars) -> impl Iterator<Item = NetworkHost> + use<> {
    PUBLIC.iter().filter_map(|name| name.parse().ok()).chain(named_sources(env))
}

/// The user's own mirrors.
pub fn mirrors(env: &Vars) -> Vec<NetworkHost> {
    named_sources(env).into_iter().filter(|host| !PUBLIC.contains(&host.name())).collect()
}

fn named_sources(env: &Vars) -> Vec<NetworkHost> {
    let names_mirror = |name: &str| {
        let name = name.to_ascii_uppercase();
        VAR_PREFIXES.iter().any(|tool| name.starts_with(tool))
            && MIRROR_WORDS.iter().any(|word| name.contains(word))
    };
    let variables = env.0.iter().filter(|(name, _)| names_mirror(name));
    let mut mirrors: Vec<_> = variables.flat_map(|(_, value)| hosts_in(value)).collect();
    for file in settings_files(&UserDirs::new(env)) {
        let text = read::text(&file);
        let lines = read::outside_xml_comments(&text).flat_map(str::lines);
        let has_free_keys = FILES_WITH_ARBITRARY_KEYS.iter().any(|name| file.ends_with(name));
        mirrors.extend(lines.filter(|line| is_about_a_source(line, has_free_keys)).flat_map(hosts_in));
    }
    mirrors
}

fn settings_files(user: &UserDirs<'_>) -> impl Iterator<Item = PathBuf> + use<> {
    static IN_HOME: TableSection = TableSection::new(|| section(TABLE, "settings in the home"));
    let in_config = ["pip/pip.conf", "pnpm/config.yaml", "pnpm/rc", "pypoetry/config.toml", "uv/uv.toml"];
    let cargo = user.path_or("CARGO_HOME", ".cargo");
    let movable = [
        user.npmrc(),
        user.path("PIP_CONFIG_FILE").unwrap_or_else(|| "/etc/pip.conf".into()),
        user.path("GOENV").unwrap_or_else(|| user.config("go/env")),
        cargo.join("config"),
        cargo.join("config.toml"),
    ];
    let in_home = Vec::from_iter(IN_HOME.iter().map(|name| user.home.join(name)));
    in_home.into_iter().chain(in_config.map(|name| user.config(name))).chain(movable)
}

/// Whether a line's addresses are places to fetch from: its key says so, or it has none and goes on with a list.
fn is_about_a_source(line: &str, has_free_keys: bool) -> bool {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_ascii_uppercase();
    let Some((before, _)) = line.split_once("://") else { return false };
    let key = before.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '+').replace('-', "_");
    let first_word = key.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty());
    let is_proxy = key.contains("PROXY") || matches!(first_word, Some("HTTP" | "HTTPS"));
    let is_source = (has_free_keys && !is_proxy)
        || first_word.is_none_or(|word| ["URL", "SETURL", "MAVEN"].contains(&word))
        || key.trim_end().ends_with("<URL>")
        || MIRROR_WORDS.iter().any(|word| key.contains(word));
    // The address of an XML schema may stand on a line of its own.
    is_source && !line.contains("\">") && !["#", ";", "//"].iter().any(|start| line.starts_with(start))
}

fn hosts_in(text: &str) -> impl Iterator<Item = NetworkHost> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',|<>()".contains(c));
    let urls = words.filter(|word| word.contains("http://") || word.contains("https://"));
    urls.filter_map(|url| url.parse().ok())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_users_mirrors_are_found_and_no_other_address() {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                ".npmrc",
                "\u{feff}# registry=https://old.example\r\n@shop:registry=http://localhost:4873/\r\n\
                 https-proxy=http://proxy.example:3128\r\ninit-author-url=https://me.example\r\n",
            ),
            (".config/pip/pip.conf", "[global]\nextra-index-url =\n  https://me:secret@pip.example/simple\n"),
            (".cargo/config.toml", "[source.m]\nregistry = 'sparse+https://cargo.example/index/'\n"),
            (
                ".condarc",
                "custom_channels:\n  bio: https://conda.example\nproxy_servers:\n  http: http://proxy.example\n",
            ),
            (".bunfig.toml", "[install.scopes]\nshop = \"https://bun.example/\"\n"),
            (".gradle/init.gradle", "repositories { maven { url 'https://gradle.example/all' } }\n"),
            (".config/go/env", "GOPROXY=https://go.example,https://go2.example|direct\n"),
            (
                ".m2/settings.xml",
                "<settings xmlns=\"http://schema.example/1\">\n<!--\n<url>http://old.example</url>\n-->\n\
                 http://schema.example/2\">\n<sonar.host.url>http://localhost:9000</sonar.host.url>\n\
                 <mirror><url>https://maven.example/all</url>",
            ),
        ] {
            fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
            fs::write(home.path().join(name), text).unwrap();
        }
        let env = Vars::from_iter([
            ("HOME", home.path().to_str().unwrap()),
            ("PIP_CONFIG_FILE", "~/none"),
            ("UV_DEFAULT_INDEX", "https://uv.example/simple"),
            ("npm_config_proxy", "http://proxy.example"),
            ("DOCKER_REGISTRY", "https://docker.example"),
        ]);
        let mut mirrors: Vec<_> = registries(&env).skip(PUBLIC.len()).map(|it| it.to_string()).collect();
        mirrors.sort();
        assert_eq!(
            mirrors.join(" "),
            "bun.example cargo.example conda.example go.example go2.example gradle.example localhost:4873 \
             maven.example pip.example uv.example"
        );
    }
}
