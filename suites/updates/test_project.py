"""A project's own update clears its gradients, keeps its rows apart, and keeps its targets."""

from rlconform.core.verdict import conclude
from rlconform.project.trainings import judged_on_scripts
from rlconform.questions.scripted.update import check_update


def test_training_update_is_sound(probes, project_algorithm, pytestconfig):
    seed = pytestconfig.option.rl_seed
    conclude(judged_on_scripts(probes, project_algorithm, seed, check_update))
