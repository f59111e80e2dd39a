//! The projects. Each has a source file that sets `ANSWER` to 0, and a test that prints it and wants 42.

/// Commands are for `sh`. `$PROJECTS` is the directory of the scripts that write the projects.
#[derive(Clone, Copy)]
pub struct Project {
    /// What the user's shell sets, in this order. `$TOOLS` is where `scripts/tools` installs.
    pub env: &'static [(&'static str, &'static str)],
    /// Writes the project's files, and the user's settings.
    pub create: &'static str,
    /// Fetches the dependencies.
    pub install: &'static str,
    /// Whether a job can run `install` too. It cannot write to an environment of the user's.
    pub can_install: bool,
    /// Runs the tests, from the root or from `member`.
    pub test: &'static str,
    /// The sub-directory that holds the source.
    pub member: &'static str,
    /// The source, in `member`.
    pub source: &'static str,
    /// A command of the user's that must succeed after jobs in place, on the code as they left it.
    pub afterwards: &'static str,
}

pub const NPM: Project = Project {
    env: &[],
    create: "sh -e $PROJECTS/node.sh 1.0.0",
    install: "npm install --no-audit",
    can_install: true,
    test: "npm test --workspace app",
    member: "packages/lib",
    source: "index.js",
    afterwards: "npm install --no-audit --offline",
};

pub const PNPM: Project = Project {
    create: "sh -e $PROJECTS/node.sh 'workspace:*'; echo 'packages: [packages/*]' >pnpm-workspace.yaml",
    install: "pnpm install",
    test: "pnpm --filter app test",
    afterwards: "pnpm --filter app add is-number@7.0.0",
    ..NPM
};

pub const PNPM_10: Project = Project { env: &[("PATH", "$TOOLS/pnpm-10/node_modules/.bin:$PATH")], ..PNPM };

pub const YARN: Project = Project {
    env: &[
        ("PATH", "$TOOLS/yarn/node_modules/.bin:$PATH"),
        ("YARN_REGISTRY", "$NPM_REGISTRY"),
        // For root, Yarn would keep its cache outside the scratch home.
        ("XDG_CACHE_HOME", "$HOME/.cache"),
    ],
    install: "yarn install",
    test: "yarn workspace app test",
    afterwards: "yarn install --offline",
    ..NPM
};

/// Plug'n'Play, which loads packages straight from the user's cache.
pub const YARN_BERRY: Project = Project {
    env: &[
        ("PATH", "$TOOLS/yarn-berry/node_modules/.bin:$PATH"),
        ("YARN_NPM_REGISTRY_SERVER", "$NPM_REGISTRY"),
    ],
    create: "sh -e $PROJECTS/node.sh 'workspace:*'; echo 'enableTelemetry: false' >~/.yarnrc.yml",
    afterwards: "yarn workspace app test | grep 'answer is'",
    ..YARN
};

/// An active `.venv`, whose editable install is a `.pth` file.
pub const PIP: Project = Project {
    env: &[("VIRTUAL_ENV", "$PROJECT/.venv"), ("PATH", "$VIRTUAL_ENV/bin:$PATH")],
    create: "sh -e $PROJECTS/python.sh setuptools==80.9.0 setuptools.build_meta",
    install: "[ -d $VIRTUAL_ENV/bin ] || python3 -m venv $VIRTUAL_ENV; $VIRTUAL_ENV/bin/pip install --editable .",
    can_install: true,
    test: "python -m shop.check",
    member: "src/shop",
    source: "__init__.py",
    afterwards: "python -m shop.check | grep 'answer is'",
};

/// An environment in the user's home that is not active, whose editable install is a finder. The user has a
/// `sitecustomize` too.
pub const PIP_OUTSIDE: Project = Project {
    env: &[("PYTHONPATH", "$HOME/python")],
    create: r#"sh -e $PROJECTS/python.sh setuptools==80.9.0 setuptools.build_meta
        printf '[tool.setuptools]\npackages = ["shop"]\npackage-dir.shop = "src/shop"\n' >>pyproject.toml
        mkdir ~/python; echo 'MINE = True' >~/python/sitecustomize.py"#,
    install: "python3 -m venv ~/env; ~/env/bin/pip install --editable .; ls ~/env/lib/*/*/__editable__*finder.py",
    can_install: false,
    test: "~/env/bin/python -c 'from sitecustomize import MINE; import shop.check'",
    afterwards: "~/env/bin/python -m shop.check | grep 'answer is'",
    ..PIP
};

pub const UV: Project = Project {
    env: &[("PATH", "$TOOLS/uv/exposed:$PATH"), ("UV_PYTHON_DOWNLOADS", "never")],
    create: "sh -e $PROJECTS/python.sh hatchling==1.27.0 hatchling.build",
    install: "uv sync",
    test: "uv run python -m shop.check",
    afterwards: "uv run --offline python -m shop.check | grep 'answer is'",
    ..PIP
};

pub const UV_OUTSIDE: Project =
    Project { env: &[UV.env[0], UV.env[1], ("UV_PROJECT_ENVIRONMENT", "$HOME/env")], ..UV };

/// Poetry keeps the environment in the user's cache.
pub const POETRY: Project = Project {
    env: &[("PATH", "$TOOLS/poetry/exposed:$PATH")],
    create: "sh -e $PROJECTS/python.sh poetry-core poetry.core.masonry.api; poetry config keyring.enabled false",
    install: "poetry install",
    test: "poetry run python -m shop.check",
    afterwards: "poetry run python -m shop.check | grep 'answer is'",
    ..PIP
};

pub const CARGO: Project = Project {
    env: &[],
    create: "sh -e $PROJECTS/cargo.sh",
    install: "cargo test --no-run",
    can_install: true,
    test: "cargo test --quiet -- --nocapture",
    member: "crates/shop",
    source: "src/main.rs",
    afterwards: "cargo test --no-run --verbose 2>&1 | grep 'Fresh itoa'",
};

pub const CARGO_OUTSIDE: Project = Project { env: &[("CARGO_TARGET_DIR", "$HOME/target")], ..CARGO };

pub const GO: Project = Project {
    env: &[
        ("PATH", "$TOOLS/go/bin:$PATH"),
        ("GOPROXY", "file://$REGISTRY"),
        ("GOSUMDB", "off"),
        ("GOTOOLCHAIN", "local"),
    ],
    create: "sh -e $PROJECTS/go.sh",
    install: "go mod download github.com/google/go-cmp",
    can_install: true,
    test: "go test -v -vet=off ./...",
    member: "shop",
    source: "shop.go",
    afterwards: "go mod verify",
};

pub const MAVEN: Project = Project {
    // Java would take the home from the system's list of users.
    env: &[("MAVEN_OPTS", "-Duser.home=$HOME -XX:TieredStopAtLevel=1")],
    create: "sh -e $PROJECTS/maven.sh",
    install: "mvn --batch-mode --quiet test -Dmaven.test.failure.ignore",
    can_install: true,
    test: "mvn --batch-mode --quiet test",
    member: "shop",
    source: "src/main/java/Shop.java",
    afterwards: "mvn --batch-mode --offline test | grep 'answer is'",
};

pub const MAKE: Project = Project {
    env: &[],
    create: "sh -e $PROJECTS/make.sh",
    install: "make build/shop",
    can_install: true,
    test: r#"make -C "$(git rev-parse --show-toplevel)" test"#,
    member: "src",
    source: "shop.c",
    afterwards: "make test | grep 'answer is'",
};
