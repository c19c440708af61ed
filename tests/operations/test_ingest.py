def test_a_store_that_fails_is_reported_and_the_other_flows_go_on(space):
    (space.folder / "in").mkdir()
    (space.folder / "in" / "2026-01-01.json").write_text("{}")
    flow = {"source": None, "transform": None, "actions": []}
    space.write(lost=flow | {"files": {"url": "nowhere/"}}, found=flow | {"files": {"url": "in/"}}, no_files={})

    told = []
    lost, found = results = space.project.ingest(on_result=told.append)
    assert told == results
    assert (lost.report, found.report.landed, found.errors) == (None, 1, [])
    assert "nowhere" in lost.errors[0]

    lost_json, found_json = space.json("ingest", exit_code=1)
    assert lost_json == {"flow": "lost", "error": lost.errors[0]}
    assert (found_json["flow"], found_json["listed"], found_json["landed"]) == ("found", 1, 0)
