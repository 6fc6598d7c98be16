"""All that can be said of records under one set of parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import sici

from ogive.engine.arrays import Floats, Mask
from ogive.engine.curves import RowFinder
from ogive.engine.parameters import Parameters
from ogive.engine.responses import Item, Responses
from ogive.engine.scoring import modes
from ogive.engine.scoring.eap import Scorer, Scores
from ogive.engine.scoring.pointwise import Pointwise


@dataclass(frozen=True, eq=False)
class Assessment:
    scores: Scores
    above: Floats
    swayed: Mask


class Assessor:
    def __init__(
        self, parameters: Parameters, items: Sequence[Item], thresholds: ArrayLike = ()
    ) -> None:
        self.scorer = Scorer(parameters, items)
        self.parameters = parameters
        self._finder = RowFinder(parameters.index, items)
        self._thresholds = np.array(thresholds)

    def pointwise(self, responses: Responses, averaged: bool = False) -> Pointwise:
        return Pointwise(self.parameters, self._finder, responses, averaged)

    def estimate(self, responses: Responses, method: str) -> Scores:
        scores = self.scorer.score(responses)
        if method == "eap":
            return scores
        theta, se = modes.maximise(
            method, self.pointwise(responses), self.parameters.population, scores.theta, scores.se
        )
        return replace(scores, theta=theta, se=se)

    def assess(self, responses: Responses) -> Assessment:
        scores = self.scorer.score(responses)
        above = np.zeros((len(responses), len(self._thresholds)))
        for part in self.scorer.posteriors(responses):
            steps = (part.nodes - self._thresholds[:, None]) / (part.nodes[1] - part.nodes[0])
            above[part.records] = ((0.5 + sici(np.pi * steps)[0] / np.pi) @ part.weights).T
        return Assessment(scores, above, np.zeros(len(responses), bool))
