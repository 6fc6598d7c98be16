"""The two-parameter logistic model: P = logistic(a(θ − b))."""

from ogive.engine.models.rasch import Rasch


class TwoPL(Rasch):
    """The Rasch model's curve, with a slope for each item."""

    name = "2pl"
    parameter_names = ("a", "b")
    family = None
