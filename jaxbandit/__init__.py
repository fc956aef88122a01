"""A fast bandit simulator on JAX, built around coalition bidding in second-price auctions."""

from jaxbandit.core.protocols import Hold, Observation, Spec, Tally
from jaxbandit.core.pytree import dataclass, number, static
from jaxbandit.engine.result import Result
from jaxbandit.engine.rollout import rollout
from jaxbandit.engine.simulate import simulate
from jaxbandit.environments.auction import CoalitionAuction
from jaxbandit.environments.base import Environment
from jaxbandit.environments.beta import Beta, ComplementaryBeta
from jaxbandit.environments.discrete import Discrete
from jaxbandit.environments.law import ValueLaw
from jaxbandit.environments.laws import Bernoulli, Kumaraswamy, TruncatedExponential, Uniform
from jaxbandit.estimators.rewards import estimate_rewards, reward_bounds
from jaxbandit.estimators.summary import BidSummary
from jaxbandit.policies.base import Policy
from jaxbandit.policies.exp3 import EXP3
from jaxbandit.policies.greedy_grid import GreedyGrid
from jaxbandit.policies.index import IndexPolicy
from jaxbandit.policies.local_greedy import LocalGreedy
from jaxbandit.policies.osub import OSUB
from jaxbandit.policies.pooled_greedy import PooledGreedy
from jaxbandit.policies.simple import FixedArm, RandomArm
from jaxbandit.policies.ucb import UCB1

__version__ = "0.1.0"

__all__ = [
    "EXP3",
    "OSUB",
    "UCB1",
    "Bernoulli",
    "Beta",
    "BidSummary",
    "CoalitionAuction",
    "ComplementaryBeta",
    "Discrete",
    "Environment",
    "FixedArm",
    "GreedyGrid",
    "Hold",
    "IndexPolicy",
    "Kumaraswamy",
    "LocalGreedy",
    "Observation",
    "Policy",
    "PooledGreedy",
    "RandomArm",
    "Result",
    "Spec",
    "Tally",
    "TruncatedExponential",
    "Uniform",
    "ValueLaw",
    "dataclass",
    "estimate_rewards",
    "number",
    "reward_bounds",
    "rollout",
    "simulate",
    "static",
]

_LATER = {
    "environments.arms": "BernoulliArms GaussianArms",
    "environments.markets": "Markets",
    "policies.ucb": "KLUCB MOSS UCBV",
    "policies.imed": "IMED",
    "policies.thompson": "Thompson",
    "policies.gradient": "GradientBandit",
    "policies.greedy": "EpsilonGreedy ExploreThenCommit",
    "policies.markets": "PooledMarkets EvenSplit CombinatorialUCB",
    "engine.contract": "check_policy",
    "analysis.compare": "compare Comparison",
    "analysis.sweep": "sweep Sweep",
    "analysis.storage": "load save save_state load_state",
    "analysis.logs.recommend": "recommend Recommendation",
}


def __getattr__(name: str) -> object:
    import importlib

    for module, names in _LATER.items():
        if name in names.split():
            return getattr(importlib.import_module(f"jaxbandit.{module}"), name)
    raise AttributeError(name)
