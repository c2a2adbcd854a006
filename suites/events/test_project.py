"""The metrics of a project's algorithms and training commands reach TensorBoard."""

from rlconform.core.verdict import conclude, not_run
from rlconform.project.commands import logs_of
from rlconform.project.trainings import judged, require_library
from rlconform.questions.events.folders import judge_folder
from rlconform.questions.events.jobs import judge_algorithm


def test_training_logs(probes, project_training):
    require_library(project_training, "logs")

    def judge(plan):
        return judge_algorithm(probes, plan.recipe, project_training.logs_through)

    conclude(judged(probes, project_training, judge))


def test_command_logs(probes, project_command):
    if not project_command.logs:
        raise not_run("logs", "the command has no {logs}", "Pass {logs} as its log folder.")
    with logs_of(probes, project_command) as folder:
        conclude(judge_folder(project_command.name, folder))
