"""A recurrent policy cannot be loaded from its own file (cell sb3-newest)."""

import tempfile

from sb3_contrib import RecurrentPPO

policy = RecurrentPPO("MlpLstmPolicy", "CartPole-v1", policy_kwargs={"lstm_hidden_size": 16}).policy
policy.save(file := f"{tempfile.mkdtemp()}/policy.pt")
type(policy).load(file)
