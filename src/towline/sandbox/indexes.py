"""The operator's choice of package indexes, copied key by key so that no login comes along."""

import configparser
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import tomlkit

from towline.errors import BadSetup
from towline.sandbox.addresses import Endpoint

T = TypeVar("T")

PIP_KEYS = re.compile(r"(extra-)?index-url|no-index|find-links|trusted-host|cert|(default-)?timeout|retries")
NPM_KEYS = re.compile(r"(@[\w.-]+:)?registry|cafile|strict-ssl|replace-registry-host|omit-lockfile-registry-resolved")
UV_KEYS = re.compile(
    r"index|(extra-)?index-url|index-strategy|find-links|native-tls|system-certs|allow-insecure-host"
    r"|python-install-mirror|pip|name|url|default|explicit|format"
)
CARGO_KEYS = re.compile(r"(source|registries)(\.[^.]+(\.(registry|replace-with|index|protocol))?)?|http(\.cainfo)?")
MIRROR_KEYS = ("id", "mirrorOf", "url", "blocked")


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _parsed(paths: Iterable[str | Path | None], parse: Callable[[str], T]) -> Iterator[T]:
    for path in map(Path, filter(None, paths)):
        try:
            yield parse(without_login(path.read_text("utf-8-sig")))
        except OSError:
            continue
        except (ValueError, configparser.Error, ElementTree.ParseError):
            # The parser's own message could quote a password.
            raise BadSetup(f"{path} is not valid, so its package index cannot be used. Repair it.") from None


def _config_folder(environ: Mapping[str, str], home: Path) -> Path:
    return Path(environ.get("XDG_CONFIG_HOME") or home / ".config")


def pip_variables(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    own = [home / ".pip/pip.conf", _config_folder(environ, home) / "pip/pip.conf", environ.get("PIP_CONFIG_FILE")]
    list(_parsed(["/etc/xdg/pip/pip.conf", "/etc/pip.conf", *own], parser.read_string))
    return {
        "PIP_" + key.upper().replace("-", "_"): " ".join(value.split())
        for section in ("global", "install")
        if section in parser
        for key, value in parser.items(section)
        if PIP_KEYS.fullmatch(key.replace("_", "-"))
    }


def npm_settings(environ: Mapping[str, str], home: Path) -> dict[str, str]:
    own = environ.get("NPM_CONFIG_USERCONFIG") or home / ".npmrc"
    files = _parsed(["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", own], str.splitlines)
    pairs = (line.partition("=") for lines in files for line in lines)
    return {key.strip(): value.strip() for key, _, value in pairs if NPM_KEYS.fullmatch(key.strip())}


def _pruned(value: Any, keep: Callable[[tuple[str, ...]], object], at: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {key: _pruned(item, keep, (*at, key)) for key, item in value.items() if keep((*at, key))}
    return [_pruned(item, keep, at) for item in value] if isinstance(value, list) else value


def _toml(paths: Iterable[str | Path | None], keep: Callable[[tuple[str, ...]], object]) -> str:
    merged = {key: value for document in _parsed(paths, tomllib.loads) for key, value in document.items()}
    return tomlkit.dumps(_pruned(merged, keep))


def uv_config(environ: Mapping[str, str], home: Path) -> str:
    paths = ("/etc/uv/uv.toml", _config_folder(environ, home) / "uv/uv.toml", environ.get("UV_CONFIG_FILE"))
    return _toml(paths, lambda keys: UV_KEYS.fullmatch(keys[-1]))


def cargo_config(environ: Mapping[str, str], home: Path) -> str:
    folder = Path(environ.get("CARGO_HOME") or home / ".cargo")
    return _toml([folder / "config.toml", folder / "config"], lambda keys: CARGO_KEYS.fullmatch(".".join(keys)))


def maven_settings(home: Path, proxy: Endpoint | None) -> str:
    settings = ElementTree.Element("settings")
    mirrors, proxies = (ElementTree.SubElement(settings, name) for name in ("mirrors", "proxies"))

    def add(parent: ElementTree.Element, tag: str, fields: Mapping[str, str | None]) -> None:
        element = ElementTree.SubElement(parent, tag)
        for name, text in fields.items():
            if text:
                ElementTree.SubElement(element, name).text = text.strip()

    for document in _parsed([home / ".m2/settings.xml", "/etc/maven/settings.xml"], ElementTree.fromstring):
        for mirror in document.iterfind("{*}mirrors/{*}mirror"):
            add(mirrors, "mirror", {name: mirror.findtext("{*}" + name) for name in MIRROR_KEYS})
    # From 3.9, Maven ignores the JVM's proxy properties.
    for protocol in ("http", "https") if proxy else ():
        assert proxy
        place = {"host": proxy.host, "port": str(proxy.port), "nonProxyHosts": "localhost|127.*"}
        add(proxies, "proxy", {"id": f"towline-{protocol}", "protocol": protocol, **place})
    return ElementTree.tostring(settings, encoding="unicode")
