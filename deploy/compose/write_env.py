"""Writes new secrets for docker-compose.yaml to .env, which only this user can read."""

import os
import secrets
import sys

NAMES = ("ADMIN_PASSWORD", "POSTGRES_PASSWORD", "S3_ACCESS_KEY", "S3_SECRET_KEY", "JWT_SECRET")

values = {name: secrets.token_hex(32 if name == "JWT_SECRET" else 16) for name in NAMES}
values |= {"API_SECRET": secrets.token_hex(32), "FERNET_KEY": secrets.token_urlsafe(32) + "="}
os.umask(0o077)
try:
    with open(".env", "x") as file:
        file.writelines(f"AVF_{name}={value}\n" for name, value in values.items())
except FileExistsError:
    sys.exit(".env is already there, and the database depends on its secrets: it was left alone.")
print("Wrote .env. Airflow's user is admin, and its password is AVF_ADMIN_PASSWORD there.")
