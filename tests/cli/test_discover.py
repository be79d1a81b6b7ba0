import shutil
import subprocess
import sys
from pathlib import Path

from tests.cli.console import as_json, towline
from towline.operations import inventory


def checkout(folder, repo, *, worktree=False):
    folder.mkdir(parents=True)
    (folder / ".git").write_text("gitdir: elsewhere") if worktree else (folder / ".git").mkdir()
    (folder / "towline.toml").write_text(f'repo = "{repo}"\n[forge]\napi_url = "https://forge.test"\n')
    return folder


def listed(*words):
    return {each["name"]: Path(each["config"]).parent for each in as_json("list", *words)["repositories"]}


def test_only_real_checkouts_are_registered_and_each_once(stock):
    root = stock.folder
    real = checkout(root / "code/widgets", "acme/widgets")
    (root / "code/alias").symlink_to(real)
    checkout(root / "code/zz/second-clone", "acme/widgets")
    checkout(root / "code/tree", "acme/tree", worktree=True)
    for place in ("code/node_modules/x", ".hidden/x", "1/2/3/4/5/6/7", "state/repos/workspace"):
        checkout(root / place, "acme/unwanted")
    (checkout(root / "code/broken", "acme/broken") / "towline.toml").write_text("mentoin = 1")
    said = towline("list", "--discover", root)
    assert "Registered acme/widgets" in said and "second-clone" in said and "unknown key mentoin" in said
    assert listed("--discover", root) == {"acme/widgets": real}

    shutil.rmtree(root / "code/zz")
    real.rename(moved := root / "code/moved")
    assert "missing" in towline("list")
    assert listed("--discover", root) == {"acme/widgets": moved}


def test_settings_that_came_with_a_clone_cannot_send_the_token_elsewhere(stock):
    for name, text in (("theirs", '[forge]\napi_url = "https://forge.test"\n'), ("plain", "")):
        (folder := stock.folder / "clones" / name).mkdir(parents=True)
        (folder / "towline.toml").write_text(text)
        for words in (["init"], ["remote", "add", "origin", f"https://github.com/acme/{name}"], ["add", "."]):
            subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    assert "came with the clone" in towline("list", "--discover", stock.folder / "clones")
    assert list(listed()) == ["acme/plain"]


def test_a_huge_tree_is_cut_short_with_a_note(stock, monkeypatch):
    monkeypatch.setattr(inventory, "MAX_FOLDERS", 2)
    checkout(stock.folder / "a/b/c", "acme/deep")
    assert "Stopped after 2 folders" in towline("list", "--discover", stock.folder)


def test_simultaneous_registrations_in_a_new_home_all_survive(stock, monkeypatch):
    monkeypatch.setenv("TOWLINE_HOME", str(stock.folder / "new"))
    wanted = {f"acme/{name}": checkout(stock.folder / name, f"acme/{name}") for name in "abc"}
    command = [sys.executable, "-m", "towline", "list", "--discover"]
    assert [each.wait() for each in [subprocess.Popen([*command, place]) for place in wanted.values()]] == [0, 0, 0]
    assert listed() == wanted
