"""Every algorithm learns the values and actions that are known in closed form, and says so truly.

The rows come from fixtures/learning.
"""

from rlconform.core.verdict import conclude


def test_learns_values(learning_judge, value_row):
    conclude(learning_judge.values(value_row))


def test_learns_best_action(learning_judge, action_row):
    conclude(learning_judge.actions(action_row))


def test_remembers_within_an_episode(learning_judge, memory_row):
    conclude(learning_judge.memory(memory_row))


def test_learns_from_stored_data(learning_judge, offline_row):
    conclude(learning_judge.offline(offline_row))


def test_reports_true_figures(learning_judge, figure_row):
    conclude(learning_judge.figures(figure_row))


def test_follows_its_schedule(learning_judge, schedule_row):
    conclude(learning_judge.schedule(schedule_row))


def test_clips_gradients(learning_judge, clipping_row):
    conclude(learning_judge.clipping(clipping_row))


def test_objects_to_unknown_key(learning_judge, key_row):
    conclude(learning_judge.unknown_key(key_row))
