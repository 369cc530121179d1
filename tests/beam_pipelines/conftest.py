from tests.support.s3_server import bucket, only_options  # noqa: F401
