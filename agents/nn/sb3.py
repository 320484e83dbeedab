"""A model that Stable-Baselines3 saved, as a network. Such a file is a pickle, and runs code."""

import io
import math
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from agents.bots.bargaining import Bargaining, past_offer_fields
from agents.nn.spec import Spec
from agents.user_code import snapshot
from agents.user_code.running import described
from tabletop.errors import InputError
from tabletop.schema import checked_flag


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
        policy, features = self.policy, self.policy.extract_features(observations)
        for_actor, for_critic = features if isinstance(features, tuple) else (features, features)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(for_actor))
        return logits, policy.value_net(policy.mlp_extractor.forward_critic(for_critic))[:, 0]


def _normalizer(file: Path, data: Any, statistics: Path | None) -> VecNormalize | None:
    """A model that saw normalised observations does not hold the statistics, but shows that it did:
    it keeps its last ones, and the game's own never leave -1 to 1."""
    if statistics is None:
        if data.get("_last_original_obs") is not None and abs(data["_last_obs"]).max() > 1:
            raise InputError(
                f"{file} was trained under VecNormalize; keep its statistics with "
                f"env.save('FILE.pkl'), and name it sb3:{file}:normalize=FILE.pkl"
            )
        return None
    try:
        normalizer = pickle.loads(snapshot.read(statistics))
    except Exception as error:
        raise InputError(f"cannot read {statistics}: {described(error)}") from error
    shape = data["observation_space"].shape
    if not isinstance(normalizer, VecNormalize) or normalizer.observation_space.shape != shape:
        raise InputError(f"{statistics} holds no VecNormalize for the observations of {file}")
    return normalizer


def load_sb3(
    file: Path, spec: Spec, counter_offers: bool = False, statistics: Path | None = None
) -> tuple[Sb3Network, Spec]:
    """Return the network, and the spec of its actions: with whole offers, or without.

    `MaskablePPO.load` would reseed the global generators, so this builds the policy alone.
    """
    if not zipfile.is_zipfile(file):
        problem = "is not a zip file" if file.exists() else "does not exist"
        raise InputError(f"{file} {problem}; name a file that model.save() wrote")
    try:
        with torch.random.fork_rng(devices=[]):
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
            return Sb3Network(policy, _normalizer(file, data, statistics)).eval(), each
    raise InputError(
        f"{file} has observations of shape {found[0]} and {found[1]} actions, but {spec.game} "
        f"has ({spec.observation_size},) and {spec.num_actions}"
    )
