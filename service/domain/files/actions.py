"""Reading a file for the caller, where nothing of it is stored."""

from ogive.service.domain.banks import items
from ogive.service.domain.files.ratings import rating_files
from ogive.service.domain.files.ratings.schemas import RatingFileOptions, ReadRatings
from ogive.service.domain.services import Services
from ogive.service.kit.files.upload import Upload


def read_ratings(
    services: Services, bank_id: str, upload: Upload, options: RatingFileOptions
) -> ReadRatings:
    """Read an Angoff panel's spreadsheet against the bank's items."""
    with services.reading(bank_id) as (connection, bank):
        catalogue = items.catalogue(connection, bank)
    return rating_files.read(upload, options, catalogue, services.settings.max_json_bytes)
