"""A model that Stable-Baselines3 saved, as a network. Such a file is a pickle, and runs code."""

import io
import math
import zipfile
from pathlib import Path
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from torch import Tensor, nn

from agents.nn.spec import Bargaining, Spec
from agents.user_code import snapshot
from agents.user_code.running import described
from tabletop.errors import InputError
from tabletop.schema import checked_flag


class StockNetwork(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        policy, features = self.policy, self.policy.extract_features(observations)
        for_actor, for_critic = features if isinstance(features, tuple) else (features, features)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(for_actor))
        return logits, policy.value_net(policy.mlp_extractor.forward_critic(for_critic))[:, 0]


def load_stock(file: Path, spec: Spec, counter_offers: bool = False) -> tuple[StockNetwork, Spec]:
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
    each_offer = spec.rules.past_offer_fields.size
    offers = max(more, 0) // each_offer if each_offer else 0
    spec = spec.with_bargaining(Bargaining(checked_flag(counter_offers, "counter_offers"), offers))
    for each in (spec, *([spec.with_whole_offers()] if spec.macros else [])):
        if found == ((each.observation_size,), each.num_actions):
            return StockNetwork(policy).eval(), each
    raise InputError(
        f"{file} has observations of shape {found[0]} and {found[1]} actions, but {spec.game} "
        f"has ({spec.observation_size},) and {spec.num_actions}"
    )
