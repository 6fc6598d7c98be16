"""The operator's settings, read from OGIVE_* environment variables."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, HttpUrl, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

MIB = 2**20

_SCHEMES = "sqlite", "postgres", "postgresql", "postgresql+psycopg"
HostPattern = Annotated[str, Field(pattern=r"^[\w.*:-]+$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="OGIVE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("ogive-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    root_path: Annotated[str, Field(pattern=r"^(/[A-Za-z0-9_.~-]+)*$")] = ""

    public_origin: Annotated[str, Field(pattern=r"^https?://[\w.:\[\]-]+$")] | None = None
    webhook_urls: Annotated[tuple[HttpUrl, ...], NoDecode] = ()
    webhook_secret: SecretStr | None = None
    webhook_hosts: Annotated[tuple[HostPattern, ...], NoDecode] = ()

    max_json_bytes: PositiveInt = 64 * MIB
    max_upload_bytes: PositiveInt = 1024 * MIB
    max_cache_bytes: PositiveInt = 512 * MIB
    max_batch_records: PositiveInt = 1_000_000
    max_queued_jobs: PositiveInt = 100
    max_requests_per_second: PositiveInt = 20_000

    drain_seconds: Annotated[int, Field(ge=0)] = 5

    @field_validator("database_url")
    @classmethod
    def _name_a_supported_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            parsed = make_url(url.get_secret_value())
        except (ArgumentError, ValueError):
            parsed = URL.create("")
        supported = parsed.drivername in _SCHEMES
        if not supported or parsed.database in (None, "", ":memory:"):
            raise ValueError("must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")
        return url

    @field_validator("webhook_urls", "webhook_hosts", mode="before")
    @classmethod
    def _split_at_commas(cls, urls: object) -> object:
        return urls.replace(",", " ").split() if isinstance(urls, str) else urls

    @field_validator("webhook_secret")
    @classmethod
    def _be_a_signing_key(cls, secret: SecretStr | None) -> SecretStr | None:
        base64_key = r"(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
        if secret and not re.fullmatch(base64_key, secret.get_secret_value()):
            raise ValueError("must be 24 bytes or more in base64, as from: openssl rand -base64 32")
        return secret

    @model_validator(mode="after")
    def _sign_webhooks(self) -> Self:
        if self.webhook_urls and self.webhook_secret is None:
            raise ValueError("OGIVE_WEBHOOK_URLS needs OGIVE_WEBHOOK_SECRET to sign with")
        return self

    @property
    def database(self) -> URL:
        """The database's URL, which by default names an SQLite file in the data folder."""
        if self.database_url is None:
            return URL.create("sqlite", database=str(self.data_dir.resolve() / "ogive.db"))
        url = make_url(self.database_url.get_secret_value())
        return url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg")

    @property
    def admin_key_file(self) -> Path:
        """Where the operator's key is kept, unless OGIVE_ADMIN_KEY gives it."""
        return self.data_dir.resolve() / "admin.key"
