import pytest

TESTS = """
import pytest

@pytest.fixture(scope="module")
def sample(shared):
    pytest.skip("in a fixture")

def test_reads(shared):
    assert (shared / "ga4").is_dir()

def test_skips_in_its_body(shared):
    pytest.skip("in the body")

@pytest.mark.skip(reason="by a mark")
def test_is_marked(shared): ...

def test_skips_through_a_fixture(sample): ...

def test_needs_no_data():
    pytest.skip("unrelated")
"""
WHOLE_FILE = "import pytest\npytest.skip('a whole file', allow_module_level=True)"


@pytest.mark.parametrize(
    ("ci", "beside", "outcomes"),
    [
        ("true", "shared/ga4", {"passed": 1, "failed": 1, "errors": 3, "skipped": 1}),
        ("true", "shared/renamed", {"errors": 5, "skipped": 1}),
        ("true", "other", {"skipped": 6}),
        ("", "shared/ga4", {"passed": 1, "skipped": 5}),
    ],
)
def test_ci_may_not_skip_a_test_of_data_that_is_there(pytester, monkeypatch, ci, beside, outcomes):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("BQTOOLS_TEST_DATA", raising=False)
    (pytester.path / beside).mkdir(parents=True)
    checkout = pytester.mkdir("checkout")
    for name, text in {"pytest.ini": "", "test_some.py": TESTS, "test_whole.py": WHOLE_FILE}.items():
        (checkout / name).write_text(text)

    result = pytester.runpytest(checkout, "-p", "tests.support.reference_data", "--continue-on-collection-errors")

    result.assert_outcomes(**outcomes)
    assert result.ret == (1 if "errors" in outcomes else 0)
