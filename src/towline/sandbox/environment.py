"""A job's variables and home folder, built from nothing."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from towline.errors import BadSetup
from towline.sandbox import indexes
from towline.sandbox.addresses import Endpoint
from towline.settings.model import SandboxSettings
from towline.text.secrets import remember_variables

DAEMON_SECRETS = (
    *("TOWLINE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("TOWLINE_WEBHOOK_SECRET", "TOWLINE_DATABASE_URL"),
)
# Carried over together with the files and folders that they name.
WITH_PATHS = re.compile(
    r"(NIX_)?SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CA(INFO|PATH)|PIP_CERT"
    r"|CARGO_HTTP_CAINFO|(?i:npm_config_cafile)|LD_LIBRARY_PATH"
    r"|(PIP|UV)_(FIND_LINKS|(EXTRA_)?INDEX_URL)|UV_(DEFAULT_)?INDEX"
    r"|(JAVA|MAVEN|M2|GRADLE|RUSTUP|VOLTA)_HOME|GOROOT|(PYENV|RBENV|DOTNET)_ROOT|(ASDF|MISE)_DATA_DIR"
)
PLAIN = re.compile(
    r"LANG|LC_ALL|TZ|(PYENV|RBENV)_VERSION|RUSTUP_(TOOLCHAIN|AUTO_INSTALL)"
    r"|PIP_(NO_INDEX|TRUSTED_HOST|(DEFAULT_)?TIMEOUT|RETRIES)"
    r"|UV_(INDEX_STRATEGY|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_TIMEOUT|PYTHON_INSTALL_MIRROR)"
    r"|(?i:npm_config_(registry|strict_ssl))|YARN_(NPM_)?REGISTRY(_SERVER)?|COREPACK_(NPM_REGISTRY|INTEGRITY_KEYS)"
    r"|CARGO_REGISTRIES_\w+_(INDEX|PROTOCOL)|GO(PROXY|SUMDB|NOSUMDB|NOPROXY|PRIVATE|TOOLCHAIN)"
)
PROXIES = re.compile(r"(?i)(https?|all|no)_proxy")
# These look in the home folder unless told otherwise, and a job's home is not the operator's.
USUAL_PLACES = {
    "RUSTUP_HOME": ".rustup",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}
CACHES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "POETRY_CACHE_DIR": "poetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "CONDA_PKGS_DIRS": "conda",
    "npm_config_cache": "npm",
    "COREPACK_HOME": "corepack",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "MAVEN_USER_HOME": "maven-wrapper",
    "GRADLE_USER_HOME": "gradle",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
}
FIXED = {
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "SHELL": "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh",
    "USER": "agent",
    "LOGNAME": "agent",
    "GIT_TERMINAL_PROMPT": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "npm_config_update_notifier": "false",
    # A hard link would let an edit in one workspace change the cache, and with it every other workspace.
    "UV_LINK_MODE": "copy",
    "GOFLAGS": "-modcacherw",  # Or the cache could not be deleted.
}


class Environment:
    def __init__(
        self,
        settings: SandboxSettings,
        environ: Mapping[str, str],
        home: Path,
        proxy: Endpoint | None,
        forbidden: Sequence[str],
    ) -> None:
        secrets = (*forbidden, *(environ.get(name, "") for name in DAEMON_SECRETS))
        self._forbidden = [secret.strip() for secret in secrets if secret.strip()]
        self._java = _java_options(settings, proxy)
        self._chosen = _chosen(settings.env, environ)
        self._refuse_secrets(self._chosen)
        remember_variables({**environ, **self._chosen})
        usual = {name: str(home / place) for name, place in USUAL_PLACES.items() if os.access(home / place, os.R_OK)}
        carried = {
            name: indexes.without_login(value)
            for name, value in (usual | indexes.pip_variables(environ, home) | dict(environ)).items()
            if WITH_PATHS.fullmatch(name) or PLAIN.fullmatch(name) or (not proxy and PROXIES.fullmatch(name))
        }
        self._base = FIXED | {name: value for name, value in carried.items() if not self._holds_secret(value)}
        if proxy:
            ways = {"HTTP_PROXY": f"http://{proxy}", "HTTPS_PROXY": f"http://{proxy}"}
            ways["NO_PROXY"] = "127.0.0.1,localhost,::1"
            self._base |= ways | {name.lower(): value for name, value in ways.items()} | {"NODE_USE_ENV_PROXY": "1"}
        npm = indexes.npm_settings(environ, home)
        named = [npm.get("cafile", ""), *(value for name, value in self._base.items() if WITH_PATHS.fullmatch(name))]
        parts = (part for value in named for part in re.split(r":(?!//)|[\s,]+(?=/|\w+://)", value))
        self.paths = [Path(path) for part in parts if (path := part.removeprefix("file://")).startswith("/")]
        """What those settings point to."""
        self._cargo = self._safe(indexes.cargo_config(environ, home))
        self._files = {
            ".gitconfig": "[user]\nname = Towline\nemail = towline@localhost\n",
            ".npmrc": self._safe("".join(f"{key}={value}\n" for key, value in npm.items())),
            ".config/uv/uv.toml": self._safe(indexes.uv_config(environ, home)),
            ".m2/settings.xml": self._safe(indexes.maven_settings(home, proxy)),
        }

    def variables(self, path: str, home: Path, cache: Path, extra: Mapping[str, str]) -> dict[str, str]:
        self._refuse_secrets(extra)
        places = {"PATH": path, "HOME": str(home)} | {name: str(cache / folder) for name, folder in CACHES.items()}
        variables = self._base | places | self._chosen | dict(extra)
        # The JVM reads neither HOME nor the proxy variables.
        java = [f'"-Duser.home={home}"', f'"-Dmaven.repo.local={cache / "maven"}"', *self._java]
        variables["JAVA_TOOL_OPTIONS"] = " ".join([*java, variables.get("JAVA_TOOL_OPTIONS", "")]).strip()
        return variables

    def files(self, home: Path, cache: Path, cargo: Path) -> dict[Path, str]:
        store = cache / "pnpm"
        pnpm = {".config/pnpm/rc": f"store-dir={store}\n", ".config/pnpm/config.yaml": f"storeDir: {store}\n"}
        files = {home / name: text for name, text in (self._files | pnpm).items()} | {
            cargo / "config.toml": self._cargo
        }
        return {path: text for path, text in files.items() if text}

    def _safe(self, text: str) -> str:
        return "" if self._holds_secret(text) else text

    def _holds_secret(self, value: str) -> bool:
        return any(secret in value if len(secret) >= 8 else secret == value for secret in self._forbidden)

    def _refuse_secrets(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            if self._holds_secret(value):
                raise _kept_out(name)


def _kept_out(name: str) -> BadSetup:
    return BadSetup(f"{name} holds Towline's own token or secret, which no job may have. Take it out of sandbox.env.")


def _chosen(entries: Sequence[str], environ: Mapping[str, str]) -> dict[str, str]:
    chosen = {}
    for name, is_set, value in (entry.partition("=") for entry in entries):
        if not is_set and name in DAEMON_SECRETS:
            raise _kept_out(name)
        if is_set or name in environ:
            chosen[name] = value if is_set else environ[name]
    return chosen


def _java_options(settings: SandboxSettings, proxy: Endpoint | None) -> list[str]:
    options = []
    if proxy:
        options += [f"-D{way}.proxyHost={proxy.host} -D{way}.proxyPort={proxy.port}" for way in ("http", "https")]
    # A heap may grow to a quarter of the machine before garbage is taken seriously, which could be past our bound.
    share = 50 * settings.memory_mb * 2**20 / (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return [*options, f"-XX:MaxRAMPercentage={share:.2f}"] if share < 25 else options
