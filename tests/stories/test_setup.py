"""`init` and `doctor` beside a running daemon."""

import json


def test_they_work_beside_a_running_daemon_and_write_nothing_to_the_forge(world):
    before = (world.dir / "towline.toml").read_text()
    assert "unchanged" in world.cli("init", "--yes")
    found = {each["check"]: each for each in json.loads(world.cli("doctor", "--json", "--trial"))["findings"]}
    assert "a daemon is running" in found["store"]["detail"] and "passes on main" in found["check"]["detail"]
    assert not world.writes() and (world.dir / "towline.toml").read_text() == before
