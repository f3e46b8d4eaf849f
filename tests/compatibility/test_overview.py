"""Today's overview of a cluster that has released brokers in it."""

from brokers import eventually


def test_a_released_node_is_listed_and_the_node_behind_it_answers(chain):
    def answered():
        nodes = chain["new-1"].get("/overview")["nodes"]
        # The session with new-2 begins a moment after the links are up.
        return all(each["state"] != "silent" for each in nodes) and nodes

    nodes = eventually(answered, "every node to have a session")
    assert [(each["node"], each["state"], "summary" in each) for each in nodes] == [
        ("new-1", "up", True),
        ("new-2", "up", True),
        ("old-1", "older", False),
        ("old-2", "older", False),
    ]
    refusal = chain["new-1"].get("/overview/memory?node=old-1")
    assert (refusal["status"], "earlier release" in refusal["detail"]) == (422, True)
