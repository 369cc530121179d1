import io
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tfnmt.errors import UserError
from tfnmt.storage.files import Storage
from tfnmt.storage.options import split_s3_options
from tfnmt.storage.urls import url_of


def test_a_path_object_still_names_its_bucket():
    assert url_of(Path("s3://bucket/a b/c@d")) == url_of("S3://bucket/a b/c@d")
    assert url_of(Path("s3://bucket/run")) == "s3://bucket/run"
    assert not any(map(url_of, ["C://corpus", "notes:/a", "./s3://a", "s3"]))


def test_the_options_mean_what_they_mean_to_beam():
    from apache_beam.io.aws.clients.client_options import get_client_kwargs
    from apache_beam.options.pipeline_options import PipelineOptions, S3Options

    flags = ["--s3_endpoint_url", "http://127.0.0.1:1", "--aws_endpoint_url=http://127.0.0.1:2"]
    flags += ["--aws_access_key_id=a", "--s3_secret_access_key=b=", "--s3_disable_ssl"]
    flags += ["--aws_session_token", "c", "--s3_region_name=d", "--s3_verify=e.pem"]
    others = ("--runner", "DirectRunner", "--job_name=s3_test")
    expected = get_client_kwargs(PipelineOptions(flags), S3Options)
    assert split_s3_options([*others[:2], *flags, others[2]]) == (expected, others)


def test_a_file_reads_and_seeks_as_one_in_memory(bucket, monkeypatch):
    monkeypatch.setattr("tfnmt.storage.s3._READ_BYTES", 64)
    draw = random.Random(0)
    for size in (0, 1, 64, 300):
        content = draw.randbytes(size)
        Storage().write(f"{bucket.url}/file", content)
        with Storage().open(f"{bucket.url}/file") as file:
            twin = io.BytesIO(content)
            for _ in range(8):
                offset, count = draw.randint(0, size), draw.choice([-1, 1, 70, 500])
                move = draw.choice([(offset,), (-offset, os.SEEK_END), (0, os.SEEK_CUR)])
                assert (file.seek(*move), file.read(count)) == (twin.seek(*move), twin.read(count))


def test_a_file_that_is_replaced_while_it_is_read_is_not_mixed(bucket):
    with Storage().open(bucket.put("file", b"old")) as file:
        bucket.put("file", b"new")
        with pytest.raises(UserError, match="replaced meanwhile"):
            file.read()


def test_a_writer_that_fails_leaves_no_file(bucket):
    with pytest.raises(KeyboardInterrupt), Storage().create(f"{bucket.url}/file") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not bucket.contents()


def test_a_passing_fault_is_tried_again(bucket, monkeypatch):
    monkeypatch.delenv("AWS_MAX_ATTEMPTS")
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: bucket.revive())
    bucket.is_dead = True
    Storage().write(f"{bucket.url}/file", b"whole")
    assert bucket.contents() == {"file": b"whole"}


def test_local_work_imports_neither_beam_nor_a_cloud_library(sample_data):
    script = f"""
import sys, tfnmt.commands.translate, tfnmt.commands.train, tfnmt.workflows.run
from tfnmt.data.prepared import PreparedData
PreparedData.open({str(sample_data.folder)!r})
assert not {{"apache_beam", "boto3", "botocore"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
