from tests.parts import need


def test_a_mistake_in_the_set_up_leaves_no_new_issue_behind(desk):
    need("bwrap")
    desk.configure('[agent.review]\ncommand = ["no-such-agent"]')
    assert "no-such-agent" in desk("solve", "--new", "Add a line", code=2)
    assert not desk.writes()
