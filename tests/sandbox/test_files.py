import os
import venv

import pytest

from tests.sandbox.props import write
from towline.errors import BadSetup
from towline.sandbox import Mount

pytestmark = pytest.mark.anyio
SAYS = "#!/bin/sh\ncat $(dirname $(readlink -f $0))/../lib/word\n"


@pytest.fixture
def on_path(monkeypatch):
    return lambda *folders: monkeypatch.setenv("PATH", ":".join([*map(str, folders), os.environ["PATH"]]))


def everything_under(folder):
    return f"find {folder}/ -type f -exec cat {{}} +"


async def test_a_job_sees_its_workspace_and_nothing_beside_it(make, sh, home, workspace, tmp_path):
    write(tmp_path, {"operator/.ssh/key": "secret", "other-clone/file": "secret", "clone/file": "mine"})
    (workspace / "link").symlink_to(home / ".ssh/key")
    done = await sh(make(), f"cat file link; {everything_under(tmp_path)}; test ! -e /etc/shadow")
    assert (done.stdout, done.ok) == ("mine", True)


async def test_only_the_workspace_the_cache_and_scratch_space_are_writable(make, sh, tmp_path):
    shown, mounted = (write(tmp_path / name, {"file": ""}) for name in ("shown", "mounted"))
    places = f"/ /usr /etc /etc/passwd /proc/sys/kernel/core_pattern {shown} {mounted} /workspace /cache /tmp ~"
    script = f"for place in {places}; do test -w $place && echo $place; done"
    sandbox, job = make(read=[shown]), {"mounts": [Mount(mounted)]}
    assert (await sh(sandbox, script, **job)).stdout.split() == ["/workspace", "/cache", "/tmp", "/home/agent"]
    assert "/workspace" not in (await sh(sandbox, script, writable=False, **job)).stdout


async def test_a_job_has_no_privilege_and_no_sight_of_other_processes(make, sh):
    done = await sh(
        make(), "whoami; grep CapEff /proc/$$/status; echo /proc/[0-9]*; ls /proc/$$/fd; readlink /proc/1/fd/2"
    )
    assert done.stdout.split() == ["agent", "CapEff:", "0" * 16, "/proc/1", "/proc/2", "0", "1", "2"]


async def test_a_cache_outlasts_a_job_and_the_home_does_not(either, sh, tmp_path):
    await sh(either, "mkdir -p $UV_CACHE_DIR; echo cached > $UV_CACHE_DIR/f; echo home > ~/f", cache=tmp_path / "cache")
    assert (await sh(either, "cat $UV_CACHE_DIR/f ~/f", cache=tmp_path / "cache")).stdout == "cached\n"
    assert (await sh(either, "cat $UV_CACHE_DIR/f ~/f")).stdout == ""


@pytest.mark.parametrize(
    ("prefix", "mark", "credentials"),
    [
        (".cargo", "env", "credentials.toml"),
        (".cargo", "env", "config.toml"),
        (".nvm/versions/node/v22.0.0", "include/node/node.h", "etc/npmrc"),
        (".pyenv", "shims/python", ".git/config"),
        ("miniconda3", "conda-meta/history", ".condarc"),
        ("apache-maven", "bin/m2.conf", "conf/settings.xml"),
        ("sdk/go", "pkg/tool/compile", ".netrc"),
        ("projects/shop", "README", "deploy/key.pem"),
    ],
)
async def test_a_toolchain_in_the_home_works_without_its_credentials(
    make, sh, home, on_path, prefix, mark, credentials
):
    write(home / prefix, {"bin/tool": SAYS, "lib/word": "works", mark: "", credentials: 'token = "secret"'})
    write(home, {"diary": "secret"})
    on_path(home / prefix / "bin")
    done = await sh(make(), f"tool; echo; {everything_under(home)}; cat /.cargo/*")
    assert done.stdout.startswith("works\n") and "secret" not in done.stdout


async def test_personal_folders_on_the_path_bring_only_what_their_links_need(make, sh, home, on_path):
    tool = write(home / ".local/share/pipx/venvs/tool", {"bin/tool": SAYS, "lib/word": "works"})
    write(home, {"bin/mine": "#!/bin/sh\necho mine", "stuff/lone": "#!/bin/sh\necho lone", "stuff/diary": "secret"})
    write(home, {"diary": "secret", ".local/share/opencode/auth.json": "secret", ".local/bin/x": "", "lib/x": "secret"})
    (home / ".local/bin/tool").symlink_to(tool / "bin/tool")
    (home / "bin/lone").symlink_to("../stuff/lone")
    on_path(home / ".local/bin", home / "bin", home, ".")
    done = await sh(make(), f"mine; lone; tool; {everything_under(home)}")
    assert done.stdout.startswith("mine\nlone\nworks") and "secret" not in done.stdout


async def test_an_active_venv_works(make, sh, home, on_path):
    venv.create(home / "env", symlinks=True)
    on_path(home / "env/bin")
    assert (await sh(make(), "python -c 'import ssl, sys; print(sys.prefix)'")).stdout == f"{home}/env\n"


async def test_pythons_that_uv_installed_are_on_the_path(make, sh, home):
    write(home / ".local/share/uv/python/cpython-3.99", {"bin/python3.99": SAYS, "lib/word": "works"})
    assert (await sh(make(), "python3.99")).stdout == "works"


async def test_hidden_paths_stay_hidden_inside_a_toolchain_under_any_name(make, sh, home, on_path):
    files = {"bin/tool": SAYS, "lib/word": "works", "lib/state/db": "secret", "lib/key.pem": "secret"}
    real = write(home / "v1", {**files, "conda-meta/x": "", "lib/state/mirror/pack": "lent"})
    (current := home / "current").symlink_to(real)
    on_path(current / "bin")
    sandbox = make(hidden=[current / "lib/state", real / "lib/key.pem", real / "lib/not-yet"])
    script = f"tool; {everything_under(current)}; {everything_under(real)}"
    done = await sh(sandbox, script, mounts=[Mount(real / "lib/state/mirror")])
    assert done.stdout.startswith("works") and "lent" in done.stdout and "secret" not in done.stdout
    write(real, {"lib/not-yet/db": "secret"})
    assert "secret" not in (await sh(sandbox, script)).stdout


async def test_a_toolchain_inside_a_hidden_folder_is_left_out(make, sh, home, on_path):
    checkout = write(home / "checkout", {".venv/bin/tool": SAYS, ".venv/lib/word": "secret"})
    on_path(checkout / ".venv/bin")
    done = await sh(make(hidden=[checkout]), f"echo $PATH; {everything_under(checkout)}")
    assert "checkout" not in done.stdout and "secret" not in done.stdout


async def test_read_shows_what_it_names_and_no_credentials_within(make, sh, home):
    write(home, {"data/rows": "rows", "data/.env": "secret", "data/state/db": "secret", "data/.npmrc": "+named"})
    write(home, {"checkout/fixture": "+fixture", "checkout/other": "secret"})
    read = [home / "data", home / "data/.npmrc", home / "checkout/fixture"]
    sandbox = make(read=read, hidden=[home / "data/state", home / "checkout"])
    done = await sh(sandbox, f"cd {home}; cat data/rows data/.env data/state/db data/.npmrc checkout/*")
    assert done.stdout == "rows+named+fixture"


async def test_read_refuses_what_is_missing_or_hidden(make, home):
    with pytest.raises(BadSetup, match=r"sandbox\.read: .*typo does not exist"):
        await make(read=[home / "typo"]).probe()
    with pytest.raises(BadSetup, match="must stay out of a job's sight"):
        await make(read=[home], hidden=[home]).probe()
