"""A minibatch of one row turns RecurrentPPO's weights into NaN (cell sb3-newest)."""

from sb3_contrib import RecurrentPPO

model = RecurrentPPO("MlpLstmPolicy", "CartPole-v1", n_steps=17, batch_size=8, n_epochs=1).learn(17)
print("the weights hold a NaN:", any(weight.isnan().any() for weight in model.policy.parameters()))
