"""A model that Stable-Baselines3 saved, as a network. Such a file is a pickle, and runs code."""

import io
import math
import pickle
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from agents.bots.bargaining import Bargaining, past_offer_fields
from agents.nn.checks import real_positions
from agents.nn.spec import Spec
from agents.user_code import snapshot
from agents.user_code.running import described, seeded_globals
from tabletop.errors import InputError, for_shell
from tabletop.jit import Array
from tabletop.schema import checked_flag

Statistics = Path | Literal[False] | None
"""The file of a VecNormalize. False says that there was none, and None leaves that to find out."""
WRAP_IT = "write an agents.Bot that calls its predict"


class Sb3Network(nn.Module):
    mean: Tensor
    deviation: Tensor
    clip: float | None = None

    def __init__(self, policy: Any, normalizer: VecNormalize | None = None) -> None:
        super().__init__()
        self.policy = policy
        if normalizer is not None and normalizer.norm_obs:
            statistics: Any = normalizer.obs_rms
            self.register_buffer("mean", torch.tensor(statistics.mean))
            self.register_buffer(
                "deviation", torch.tensor(statistics.var + normalizer.epsilon).sqrt()
            )
            self.clip = normalizer.clip_obs

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        if self.clip is not None:
            scaled = (observations - self.mean) / self.deviation
            observations = scaled.clamp(-self.clip, self.clip).float()
        _, values, _ = self.policy(observations, deterministic=True)
        return self.policy.action_dist.distribution.logits, values.flatten()


def _was_normalised(data: Any, real: Array) -> bool | None:
    """A model does not hold the statistics of VecNormalize, but may hold its last observations.

    A field that is 0 or 1 in `real` ones is often negative once it is normalised.
    """
    if (last := data.get("_last_obs")) is not None:
        flags = np.isin(real, (0, 1)).all(0) & (np.ptp(real, axis=0) > 0)
        return bool((last[:, flags] < 0).mean() > 0.1 or abs(last).max() > 1)
    is_bare = data.get("_last_original_obs") is None and data["observation_space"].high.max() == 1
    return False if is_bare else None


def _normalizer(file: Path, data: Any, statistics: Statistics, real: Array) -> VecNormalize | None:
    normalised = _was_normalised(data, real)
    if statistics is False or (statistics is None and normalised is False):
        return None
    if statistics is None:
        name = f"sb3:{file}:normalize="
        advice = (
            f"keep its statistics with env.save('FILE.pkl'), and name it {for_shell(name)}FILE.pkl"
        )
        if normalised:
            raise InputError(f"{file} was trained under VecNormalize; {advice}")
        problem = f"{file} may have been trained under VecNormalize, and does not tell"
        raise InputError(f"{problem}; {advice}, or else {for_shell(name)}false")
    try:
        normalizer = pickle.loads(snapshot.read(statistics))
    except Exception as error:
        raise InputError(f"cannot read {statistics}: {described(error)}") from error
    shape = data["observation_space"].shape
    if not isinstance(normalizer, VecNormalize) or normalizer.observation_space.shape != shape:
        raise InputError(f"{statistics} holds no VecNormalize for the observations of {file}")
    if normalizer.norm_obs and normalised is False and data.get("_last_obs") is not None:
        raise InputError(f"{file} was trained on plain observations, so leave normalize= out")
    return normalizer


@torch.no_grad()
def _check_plays_as_saved(policy: Any, real: Array, file: Path) -> None:
    """A user's policy may have a `forward` or a `predict` of its own."""
    try:
        chosen = policy.predict(real, deterministic=True)[0]
        logits = Sb3Network(policy)(torch.from_numpy(real))[0].numpy()
        agrees = (logits[np.arange(len(real)), chosen] >= logits.max(1) - 1e-4).all()
    except Exception as error:
        problem = f"Huerta cannot run the policy in {file} ({described(error)})"
        raise InputError(f"{problem}; {WRAP_IT}") from error
    if not agrees:
        raise InputError(f"the policy in {file} predicts other moves than it trains; {WRAP_IT}")


def load_sb3(
    file: Path, spec: Spec, counter_offers: bool = False, statistics: Statistics = None
) -> tuple[Sb3Network, Spec]:
    """Return the network, and the spec of its actions: with whole offers, or without.

    `MaskablePPO.load` would reseed the global generators, so this builds the policy alone.
    """
    if not zipfile.is_zipfile(file):
        problem = "is not a zip file" if file.exists() else "does not exist"
        raise InputError(f"{file} {problem}; name a file that model.save() wrote")
    try:
        with seeded_globals(0):
            data: Any
            data, tensors, _ = load_from_zip_file(io.BytesIO(snapshot.read(file)), device="cpu")
            kind, spaces = data["policy_class"], (data["observation_space"], data["action_space"])
            if not issubclass(kind, MaskableActorCriticPolicy | ActorCriticPolicy):
                raise InputError(f"{file} holds a {kind.__name__}, not MaskablePPO, PPO or A2C")
            policy = kind(*spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(tensors["policy"])
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{file} is no Stable-Baselines3 model: {described(error)}") from error
    found = spaces[0].shape, getattr(spaces[1], "n", None)
    more = math.prod(found[0] or ()) - spec.observation_size
    each_offer = past_offer_fields(spec.rules).size
    offers = max(more, 0) // each_offer if each_offer else 0
    spec = spec.with_bargaining(Bargaining(checked_flag(counter_offers, "counter_offers"), offers))
    for each in (spec, *([spec.with_whole_offers()] if spec.macros else [])):
        if found == ((each.observation_size,), each.num_actions):
            rules = spec.rules.create(**({"offer_history": offers} if offers else {}))
            real = real_positions(rules).observations
            with seeded_globals(0):
                _check_plays_as_saved(policy.eval(), real, file)
            return Sb3Network(policy, _normalizer(file, data, statistics, real)).eval(), each
    raise InputError(
        f"{file} has observations of shape {found[0]} and {found[1]} actions, but {spec.game} "
        f"has ({spec.observation_size},) and {spec.num_actions}"
    )
