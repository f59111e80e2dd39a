//! Where the user keeps tools' caches and settings.

use std::path::PathBuf;

use laneway_core::model::Vars;

use crate::paths;

/// The user's own environment, before any of it is changed.
pub struct UserDirs<'a> {
    pub env: &'a Vars,
    pub home: PathBuf,
}

impl<'a> UserDirs<'a> {
    pub fn new(env: &'a Vars) -> Self {
        Self { env, home: paths::user_home(env).unwrap_or_default() }
    }

    pub fn path(&self, variable: &str) -> Option<PathBuf> {
        self.env.get(variable).map(|path| self.expand(path))
    }

    /// The path in a variable, or else `default` in the home.
    pub fn path_or(&self, variable: &str, default: &str) -> PathBuf {
        self.path(variable).unwrap_or_else(|| self.home.join(default))
    }

    pub fn npmrc(&self) -> PathBuf {
        self.path("NPM_CONFIG_USERCONFIG").unwrap_or_else(|| self.path_or("npm_config_userconfig", ".npmrc"))
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        paths::expand(path, self.env)
    }

    pub fn cache(&self, name: &str) -> PathBuf {
        self.xdg_or_native(self.path_or("XDG_CACHE_HOME", ".cache"), "Library/Caches", name)
    }

    pub fn config(&self, name: &str) -> PathBuf {
        self.xdg_or_native(self.path_or("XDG_CONFIG_HOME", ".config"), "Library/Application Support", name)
    }

    pub fn data(&self, name: &str) -> PathBuf {
        self.xdg_or_native(self.path_or("XDG_DATA_HOME", ".local/share"), "Library", name)
    }

    /// On macOS some tools follow the XDG layout, and others the system's.
    fn xdg_or_native(&self, xdg: PathBuf, library: &str, name: &str) -> PathBuf {
        let (xdg, native) = (xdg.join(name), self.home.join(library).join(name));
        if !xdg.exists() && native.exists() { native } else { xdg }
    }
}
