import pytest
from google.api_core.exceptions import BadRequest, NotFound

VIEWER = "roles/bigquery.dataViewer"
PRIVILEGES = "`engine-tests.region-us.INFORMATION_SCHEMA.OBJECT_PRIVILEGES`"


def granted(run, table, view=PRIVILEGES):
    return run(f"""
        SELECT privilege_type, grantee FROM {view}
        WHERE object_schema = '{run.dataset.split(".")[1]}' AND object_name = '{table}' ORDER BY 1, 2
    """)


@pytest.fixture(autouse=True)
def table(run):
    run(f"""
        CREATE TABLE t (x INT64);
        GRANT `{VIEWER}` ON TABLE `{{d}}.t` TO 'user:a@example.com', "group:b@example.com"
    """)


@pytest.mark.parametrize(
    "view",
    [
        PRIVILEGES,
        "`engine-tests`.`region-us`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES",
        "`engine-tests.region-us`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES",
        "`region-us`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES",
    ],
)
def test_the_view_and_the_api_show_what_is_granted_and_not_revoked(run, view):
    run(f"""EXECUTE IMMEDIATE "REVOKE `{VIEWER}` ON TABLE t FROM 'group:b@example.com'" """)
    assert granted(run, "t", view) == [(VIEWER, "user:a@example.com")]
    assert run.client.get_iam_policy(f"{run.dataset}.t")[VIEWER] == {"user:a@example.com"}


def test_grants_follow_a_rename_and_end_with_a_drop(run):
    run("ALTER TABLE t RENAME TO u; CREATE TABLE t (x INT64)")
    assert (len(granted(run, "u")), granted(run, "t")) == (2, [])
    run("DROP TABLE u; CREATE TABLE u (x INT64)")
    assert granted(run, "u") == []


def test_row_access_policies_follow_a_rename(run):
    assert run("""
        INSERT t VALUES (1), (2);
        CREATE ROW ACCESS POLICY p ON t GRANT TO ('allUsers') FILTER USING (x = 1);
        ALTER TABLE t RENAME TO u;
        SELECT x FROM u
    """) == [(1,)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"SELECT * FROM {PRIVILEGES}", "needs WHERE"),
        (f"SELECT * FROM {PRIVILEGES} WHERE object_name = 't'", "needs WHERE"),
        (f"SELECT * FROM {PRIVILEGES} WHERE object_name = 't' OR object_schema = 'd'", "needs WHERE"),
        ("SELECT * FROM INFORMATION_SCHEMA.OBJECT_PRIVILEGES", "region qualifier"),
        (f"GRANT `{VIEWER}` ON TABLE t TO 'a@example.com'", "Invalid grantee"),
        (f"GRANT `{VIEWER}` ON VIEW t TO 'user:a@example.com'", "not a view"),
        (f"GRANT `{VIEWER}` ON SCHEMA d TO 'user:a@example.com'", "takes only"),
        (f"GRANT `{VIEWER}` ON TABLE missing TO 'user:a@example.com'", "Not found"),
        (f"BEGIN TRANSACTION; GRANT `{VIEWER}` ON TABLE t TO 'user:a@example.com'", "in a transaction"),
    ],
)
def test_refusals(run, script, message):
    with pytest.raises((BadRequest, NotFound), match=message):
        run(script)
