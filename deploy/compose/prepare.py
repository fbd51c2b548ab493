"""Runs before Airflow starts, each time: makes the bucket, the login and the database's tables."""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import boto3

s3, bucket = boto3.client("s3"), urlsplit(os.environ["AVF_STORE"]).netloc
if bucket not in (found["Name"] for found in s3.list_buckets()["Buckets"]):
    s3.create_bucket(Bucket=bucket)

passwords = Path(os.environ["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE"])
passwords.touch(mode=0o600)
passwords.write_text(json.dumps({"admin": os.environ["AVF_ADMIN_PASSWORD"]}))

subprocess.run(["airflow", "db", "migrate"], check=True)
