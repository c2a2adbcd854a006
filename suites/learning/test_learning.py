"""Every algorithm learns the values and actions that are known in closed form, and says so truly.

The rows come from fixtures/learning.
"""

from rlconform.core.verdict import conclude


def test_learns_values(tutor, value_study):
    conclude(tutor.values(value_study))


def test_learns_best_action(tutor, action_study):
    conclude(tutor.actions(action_study))


def test_remembers_within_an_episode(tutor, memory_study):
    conclude(tutor.memory(memory_study))


def test_learns_from_stored_data(tutor, offline_study):
    conclude(tutor.offline(offline_study))


def test_reports_true_figures(tutor, figure_study):
    conclude(tutor.figures(figure_study))


def test_follows_its_schedule(tutor, schedule_study):
    conclude(tutor.schedule(schedule_study))


def test_clips_gradients(tutor, clipping_study):
    conclude(tutor.clipping(clipping_study))


def test_objects_to_unknown_key(tutor, key_study):
    conclude(tutor.unknown_key(key_study))
