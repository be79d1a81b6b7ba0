"""Real package managers install from an index on loopback, and then again from the repository's cache alone."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.parts import need
from tests.sandbox.props import PYTHON, serving, write

pytestmark = pytest.mark.anyio


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return data.getvalue()


class Index:
    """Its name means something only to our proxy, so a tool that finds it has obeyed the proxy settings."""

    def __init__(self):
        self.files, self.seen = {}, []


@pytest.fixture
async def index():
    index = Index()
    async with serving(index.files, index.seen) as port:
        index.url, index.listed = f"http://index.test:{port}", [f"127.0.0.1:{port}"]
        yield index


@pytest.fixture
def prove(make, sh, index, tmp_path):
    async def prove(first, again=None, **job):
        sandbox = make(hosts=index.listed)
        for script in filter(None, (first, again)):
            index.seen.clear()
            done = await sh(sandbox, script, cache=tmp_path / "cache", merge_output=True, **job)
            assert done.ok and "answer 42" in done.stdout, done.stdout
            assert bool(index.seen) == (script is first)

    return prove


@pytest.fixture
def wheel(index):
    index.files["/simple/toy/"] = '<a href="/toy-1.0-py3-none-any.whl">toy-1.0-py3-none-any.whl</a>'
    index.files["/toy-1.0-py3-none-any.whl"] = zipped(
        {
            "toy.py": "def main(): print('answer', 6 * 7)",
            "toy-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy\nVersion: 1.0\n",
            "toy-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "toy-1.0.dist-info/entry_points.txt": "[console_scripts]\ntoy = toy:main\n",
            "toy-1.0.dist-info/RECORD": "",
        }
    )


async def test_pip_without_a_venv(prove, index, home, wheel, monkeypatch):
    ours = Path(sys.executable).parent
    monkeypatch.setenv("PATH", ":".join(folder for folder in os.get_exec_path() if Path(folder) != ours))
    need("pip", "install pip")
    write(home, {".pip/pip.conf": f"[global]\nindex-url={index.url}/simple\nextra-index-url=\ntrusted-host=index.test"})
    install = "PIP_BREAK_SYSTEM_PACKAGES=1 pip install toy && toy"
    await prove(install, "toy", keep_pip_installs=True)


async def test_uv(prove, index, home, workspace, wheel, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    write(home, {".config/uv/uv.toml": f'[[index]]\nurl = "{index.url}/simple"\ndefault = true'})
    write(workspace, {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["toy"]'})
    await prove(f"uv run --python {PYTHON} toy", f"rm -r .venv; uv run --python {PYTHON} --offline toy")


@pytest.fixture
def node_project(index, home, workspace):
    package = {"name": "toy", "version": "1.0.0"}
    tarball = tarred({"package/package.json": json.dumps(package), "package/index.js": "module.exports = 6 * 7"})
    release = package | {"dist": {"tarball": f"{index.url}/toy.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}}
    index.files["/toy.tgz"] = tarball
    index.files["/toy"] = json.dumps({"name": "toy", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}})
    write(home, {".npmrc": f"registry={index.url}/\n"})
    test = "node -e \"console.log('answer ' + require('toy'))\""
    write(workspace, {"package.json": json.dumps({"dependencies": {"toy": "1"}, "scripts": {"test": test}})})


async def test_npm(prove, node_project):
    need("npm", "install Node.js")
    await prove("npm install --no-audit && npm test", "npm ci --offline --no-audit && npm test")


async def test_cargo(prove, index, home, workspace):
    need("cargo", "install Rust")
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = tarred({"toy-1.0.0/Cargo.toml": manifest.format("toy"), "toy-1.0.0/src/lib.rs": "pub const N: u8 = 42;"})
    entry = {"name": "toy", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    index.files["/config.json"] = json.dumps({"dl": f"{index.url}/crates"})
    index.files |= {"/3/t/toy": json.dumps(entry), "/crates/toy/1.0.0/download": crate}
    source = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+{index.url}/"'
    write(home, {".cargo/config.toml": source})
    write(workspace, {"Cargo.toml": manifest.format("app") + '[dependencies]\ntoy = "1"'})
    write(workspace, {"src/main.rs": 'fn main() {} #[test] fn answers() { println!("answer {}", toy::N) }'})
    await prove("cargo test -- --nocapture", "cargo test --offline -- --nocapture")


MOJO = """
public class Check extends org.apache.maven.plugin.AbstractMojo {
    public void execute() { System.out.println("answer " + 6 * 7); }
}
"""
PLUGIN = """
<plugin><groupId>toy</groupId><artifactId>check</artifactId><version>1</version><goalPrefix>toy</goalPrefix>
<mojos><mojo><goal>check</goal><implementation>Check</implementation><language>java</language>
<instantiationStrategy>per-lookup</instantiationStrategy></mojo></mojos></plugin>
"""
POM = """
<project><modelVersion>4.0.0</modelVersion><groupId>toy</groupId><artifactId>{}</artifactId><version>1</version>{}
</project>
"""
BUILD = """
<packaging>pom</packaging><build><plugins><plugin><groupId>toy</groupId><artifactId>check</artifactId>
<version>1</version><executions><execution><phase>test</phase><goals><goal>check</goal></goals></execution></executions>
</plugin></plugins></build>
"""


async def test_maven(prove, index, home, workspace, tmp_path):
    """Maven's own plugins are downloads too, so the project's test step is a plugin built here."""
    version = subprocess.check_output([need("mvn", "install Maven"), "-B", "-v"], text=True)
    libraries = Path(re.search("Maven home: (.*)", version)[1]) / "lib"
    source = write(tmp_path / "plugin", {"Check.java": MOJO})
    subprocess.run([need("javac", "install a JDK"), "-cp", f"{libraries}/*", "Check.java"], cwd=source, check=True)
    jar = zipped({"Check.class": (source / "Check.class").read_bytes(), "META-INF/maven/plugin.xml": PLUGIN})
    index.files |= {"/toy/check/1/check-1.jar": jar, "/toy/check/1/check-1.pom": POM.format("check", "")}
    index.files["/org/codehaus/plexus/plexus-utils/1.1/plexus-utils-1.1.jar"] = zipped({})  # Added to every plugin.
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{index.url}</url></mirror>"
    write(home, {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    write(workspace, {"pom.xml": POM.format("app", BUILD)})
    await prove("mvn -B test", "mvn -B --offline test")
