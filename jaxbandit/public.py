"""Every public name."""

from jaxbandit.analysis.compare import Comparison, compare
from jaxbandit.analysis.logs.advice import Recommendation, Split
from jaxbandit.analysis.logs.recommend import recommend
from jaxbandit.analysis.storage.archive import load, load_state, save, save_state
from jaxbandit.analysis.sweep import Sweep, sweep
from jaxbandit.core.protocols import Hold, Observation, Spec, Tally
from jaxbandit.core.pytree import dataclass, number, static
from jaxbandit.engine.contract import ContractError, check_policy
from jaxbandit.engine.programs import compiler_options
from jaxbandit.engine.result import Result
from jaxbandit.engine.rollout import rollout
from jaxbandit.engine.simulate import simulate
from jaxbandit.environments.arms import BernoulliArms, GaussianArms
from jaxbandit.environments.auction import CoalitionAuction
from jaxbandit.environments.base import Environment
from jaxbandit.environments.beta import Beta, ComplementaryBeta
from jaxbandit.environments.discrete import Discrete
from jaxbandit.environments.law import ValueLaw
from jaxbandit.environments.laws import Bernoulli, Kumaraswamy, TruncatedExponential, Uniform
from jaxbandit.environments.markets import Markets
from jaxbandit.estimators.rewards import estimate_rewards, reward_bounds
from jaxbandit.estimators.summary import BidSummary
from jaxbandit.policies.base import Policy
from jaxbandit.policies.exp3 import EXP3
from jaxbandit.policies.gradient import GradientBandit
from jaxbandit.policies.greedy import EpsilonGreedy, ExploreThenCommit
from jaxbandit.policies.greedy_grid import GreedyGrid
from jaxbandit.policies.imed import IMED
from jaxbandit.policies.index import IndexPolicy
from jaxbandit.policies.local_greedy import LocalGreedy
from jaxbandit.policies.markets import CombinatorialUCB, EvenSplit, PooledMarkets
from jaxbandit.policies.osub import OSUB
from jaxbandit.policies.pooled_greedy import PooledGreedy
from jaxbandit.policies.simple import FixedArm, RandomArm
from jaxbandit.policies.thompson import Thompson
from jaxbandit.policies.ucb import KLUCB, MOSS, UCB1, UCBV

__all__ = [
    "EXP3",
    "IMED",
    "KLUCB",
    "MOSS",
    "OSUB",
    "UCB1",
    "UCBV",
    "Bernoulli",
    "BernoulliArms",
    "Beta",
    "BidSummary",
    "CoalitionAuction",
    "CombinatorialUCB",
    "Comparison",
    "ComplementaryBeta",
    "ContractError",
    "Discrete",
    "Environment",
    "EpsilonGreedy",
    "EvenSplit",
    "ExploreThenCommit",
    "FixedArm",
    "GaussianArms",
    "GradientBandit",
    "GreedyGrid",
    "Hold",
    "IndexPolicy",
    "Kumaraswamy",
    "LocalGreedy",
    "Markets",
    "Observation",
    "Policy",
    "PooledGreedy",
    "PooledMarkets",
    "RandomArm",
    "Recommendation",
    "Result",
    "Spec",
    "Split",
    "Sweep",
    "Tally",
    "Thompson",
    "TruncatedExponential",
    "Uniform",
    "ValueLaw",
    "check_policy",
    "compare",
    "compiler_options",
    "dataclass",
    "estimate_rewards",
    "load",
    "load_state",
    "number",
    "recommend",
    "reward_bounds",
    "rollout",
    "save",
    "save_state",
    "simulate",
    "static",
    "sweep",
]
