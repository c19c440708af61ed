import json
from pathlib import Path

import pytest
from pydantic import ValidationError
from werkzeug.wrappers import Response

from bqtools.files.ingest import list_files
from bqtools.files.source import Files
from bqtools.stores.objects import StoreError
from tests.support.servers import use_dummy_keys

KEYS = [
    "daily/2025-01-01.json",
    "daily/2025-01-01/a b+c#d%20[é]?.json",
    "daily/2025-01-02/a.json.gz",
    "daily/2025-01-02/tmp/b.json",
    "daily/2025-02-01.json",
    "daily_old/a.json",
    "other.json",
]


def contents(files, root=Path()):
    return {file.name: file.open()[1].read().decode() for file in list_files(files, root)}


@pytest.fixture(params=["s3", "gs", "local"])
def listing(request, tmp_path, monkeypatch):
    """Lists the same files in each store. Cloud Storage's XML API is close enough to S3 for moto to serve it."""
    base, options = "./", {}
    if request.param == "local":
        for key in [*KEYS, "daily/.DS_Store"]:
            (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / key).write_text(key)
    else:
        bucket = request.getfixturevalue("bucket")
        for key in KEYS:
            bucket.put(key, key.encode(), ACL="public-read")
        base, options = f"{request.param}://{bucket.name}/", {"endpoint": bucket.endpoint}
        account = {"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": True}
        monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps(account))

    def names(*prefixes, **more):
        found = contents(Files(url=[base + prefix for prefix in prefixes], **options, **more), tmp_path)
        assert list(found.values()) == list(found)
        return list(found)

    return names


def test_a_path_is_a_plain_text_prefix_and_patterns_narrow_it(listing):
    assert listing("") == KEYS
    assert listing("daily") == KEYS[:6]
    assert listing("daily/") == KEYS[:5]
    assert listing("daily/2025-01") == KEYS[:4]
    assert listing("daily/2025-01-01", "daily/2025-01-01/", "other.json") == [*KEYS[:2], "other.json"]
    assert listing("nothing") == []
    assert listing("daily/", include="*.gz") == [KEYS[2]]
    assert listing("", include=["a.json*", "b.json"], exclude="tmp/*") == [KEYS[2], KEYS[5]]


def test_local_names_do_not_depend_on_where_the_project_is(tmp_path):
    for folder in ("project/in", "beside"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.json").write_text("{}")
    urls = ["in/", "./in/a", f"file://{tmp_path}/project/in", "../beside/"]
    assert list(contents(Files(url=urls), tmp_path / "project")) == ["../beside/a.json", "in/a.json"]


def test_a_large_object_is_streamed_whole(bucket):
    content = "0123456789" * 300_000
    bucket.put("a", content.encode())
    assert contents(Files(url=f"s3://{bucket.name}", endpoint=bucket.endpoint)) == {"a": content}


def test_an_aws_profile_gives_the_keys_and_the_region(bucket, tmp_path, monkeypatch):
    profile = "[profile exports]\naws_access_key_id = from-profile\naws_secret_access_key = dummy\nregion = eu-north-1"
    (tmp_path / "config").write_text(profile)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_PROFILE", "exports")
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    for options, region in [({}, "eu-north-1"), ({"region": "ap-south-1"}, "ap-south-1")]:
        contents(Files(url=f"s3://{bucket.name}", **options))
        _, credential = bucket.s3.requests[-1].headers["Authorization"].split("Credential=")
        assert credential.split("/")[:3:2] == ["from-profile", region]


def test_a_missing_bucket_or_folder_is_an_error(bucket, tmp_path):
    with pytest.raises(StoreError, match=r"Cannot list s3://missing/a/.*NoSuchBucket"):
        contents(Files(url="s3://missing/a/", endpoint=bucket.endpoint))
    with pytest.raises(StoreError, match="typo does not exist"):
        contents(Files(url="typo/"), tmp_path)


@pytest.mark.parametrize("scheme", ["s3", "az"])
def test_a_refusal_repeats_no_secret(receiver, monkeypatch, scheme):
    use_dummy_keys(monkeypatch)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "dummy")
    monkeypatch.setenv("AZURE_STORAGE_SAS_KEY", "sv=1&sig=hush")
    body = "<?xml?><Error><Code>SignatureDoesNotMatch</Code><Request>x-amz-security-token:hush</Request></Error>"
    receiver.replies.append(Response(body, 403))
    with pytest.raises(StoreError, match=r"403.*SignatureDoesNotMatch") as raised:
        contents(Files(url=f"{scheme}://bucket/", endpoint=receiver.url))
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "s3://id:hush@bucket/a"}, "credentials come from the environment"),
        ({"url": "az://container/a?sv=1&sig=hush"}, "credentials come from the environment"),
        ({"url": "s3://bucket", "endpoint": "https://id:hush@example.com"}, "remove the credentials"),
        ({"url": "ftp://host/a"}, "use s3://bucket/path"),
        ({"url": "gs://bucket/*.json"}, "plain prefix"),
        ({"url": "gs://bucket//a"}, "remove the empty"),
        ({"url": []}, "at least 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValidationError, match=message) as raised:
        Files(**options)
    assert "hush" not in raised.value.errors()[0]["msg"]
