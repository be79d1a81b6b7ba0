from towline.core import labels


def present(desk):
    return {label["name"]: label["color"] for label in desk.api("GET ~/labels?per_page=100")}


def test_sync_makes_every_label_that_towline_knows_once(desk):
    desk.configure('[triage]\nareas = ["API", "docs"]')
    assert "would create area/api" in desk("labels", "sync", "--dry-run") and not desk.writes()
    desk("labels", "sync")
    known = {*labels.STOPPING, *labels.FOR_ENDING.values(), labels.MASTER, *(f"kind/{kind}" for kind in labels.KINDS)}
    known |= {"agent/in-progress", "agent/needs-info", "agent/failed", "auto-merge", "no-auto", "area/api", "area/docs"}
    assert present(desk).keys() == known
    assert "0 created, 0 updated" in desk("labels", "sync", "--update") and len(desk.writes()) == len(known)


def test_a_persons_colours_stay_until_update_and_other_labels_always(desk):
    desk.configure()
    for name in ("Kind/Bug", "theirs"):
        desk.api("POST ~/labels", {"name": name, "color": "123456"})
    assert "--update would also reset the colour and description of kind/bug" in desk("labels", "sync")
    assert "would update kind/bug" in desk("labels", "sync", "--update", "--dry-run")
    assert present(desk)["Kind/Bug"] == "123456" and "kind/bug" not in present(desk)
    desk("labels", "sync", "--update")
    assert (present(desk)["Kind/Bug"], present(desk)["theirs"]) == ("d73a4a", "123456")
