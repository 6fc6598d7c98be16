"""The console's own routes. A page checks the caller, calls actions and fills in a template."""

from ogive.service.console.pages import (
    access,
    archives,
    banks,
    candidates,
    exam_forms,
    items,
    jobs,
    marks,
    overview,
    programme,
    publishing,
    record_changes,
    records,
    security,
    sign_in,
    times,
    uploads,
    versions,
)

_MODULES = (
    *(sign_in, access, banks, overview, programme, candidates, records, marks, record_changes),
    *(items, times, exam_forms, versions, publishing, uploads, jobs, security, archives),
)
ROUTES = [route for module in _MODULES for route in module.pages.routes]
