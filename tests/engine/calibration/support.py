from ogive.engine.calibration.calibrate import prepare
from ogive.engine.calibration.grouping import find_groups
from ogive.engine.calibration.settings import Specification


def prepared_for(responses, model, effect, population=None, anchors=None, groups=None, **models):
    """The objective of the estimator map, in one population unless there are `groups`."""
    specification = Specification.from_options(model, "map", effect, population, anchors, **models)
    grouping = find_groups(responses, groups, equivalent_groups=groups is None)
    return prepare(responses, specification, grouping, False, lambda: None)
